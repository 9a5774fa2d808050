// Bundles the studio into the folder that the first argument names.
import { copyFile } from "node:fs/promises";
import { join } from "node:path";
import { build } from "esbuild";

const [outdir = ""] = process.argv.slice(2);

await build({
  absWorkingDir: import.meta.dirname,
  entryPoints: { studio: "./main.tsx" },
  outdir: join(outdir, "assets"),
  bundle: true,
  splitting: true,
  minify: true,
  format: "esm",
  target: "es2023",
  jsx: "automatic",
  loader: { ".woff2": "file" },
  define: { "process.env.NODE_ENV": '"production"' },
  logLevel: "warning",
});
await copyFile(join(import.meta.dirname, "index.html"), join(outdir, "index.html"));
await copyFile(join(import.meta.dirname, "icon.svg"), join(outdir, "assets/icon.svg"));
