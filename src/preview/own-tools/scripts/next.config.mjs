// An app's type check may take this file in.
// @ts-nocheck
import own from "./own-config";

// Types are checked beside the build, errors are traced through source maps, and `next start` serves it.
export default async function config(...context) {
  const { output, distDir, ...rest } = await (typeof own === "function" ? own(...context) : own);
  return {
    ...rest,
    typescript: { ...rest.typescript, ignoreBuildErrors: true },
    eslint: { ignoreDuringBuilds: true },
    productionBrowserSourceMaps: true,
    images: { ...rest.images, unoptimized: true },
    experimental: { ...rest.experimental, serverSourceMaps: true },
  };
}
