import { extname } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

const ENTRY = fileURLToPath(new URL(`./page/main${extname(import.meta.url)}`, import.meta.url));

let script: string | undefined;

/** The code in `page/`, as one script. */
export function pageScript(): string {
  script ??= buildSync({ entryPoints: [ENTRY], bundle: true, minify: true, write: false }).outputFiles[0]
    ?.text;
  return script ?? "";
}
