import { extname } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

const scripts = new Map<string, string>();

/** An entry of `page/` with all that it imports, as one script. */
export function pageScript(name: "main" | "recorder" = "main"): string {
  const entry = fileURLToPath(new URL(`./page/${name}${extname(import.meta.url)}`, import.meta.url));
  const script =
    scripts.get(name) ??
    buildSync({ entryPoints: [entry], bundle: true, minify: true, write: false }).outputFiles[0]?.text ??
    "";
  scripts.set(name, script);
  return script;
}
