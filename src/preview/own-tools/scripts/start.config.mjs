import own from "./own-config";

// These pack the build for one host. Without them it is a client folder and a fetch handler.
const HOST_PLUGIN = /^(nitro|fullstack|vite-plugin-(cloudflare|netlify)|tanstack-nitro|netlify)/;

async function flattened(option) {
  const plugin = await option;
  return Array.isArray(plugin) ? (await Promise.all(plugin.map(flattened))).flat() : [plugin];
}

export default async function config(context) {
  const config = await (typeof own === "function" ? own(context) : own);
  const plugins = await flattened(config.plugins);
  return {
    ...config,
    plugins: plugins.filter((plugin) => plugin && !HOST_PLUGIN.test(plugin.name)),
    build: { ...config.build, outDir: "dist", sourcemap: true, reportCompressedSize: false },
  };
}
