import { posix } from "node:path";
import { KIT_DIR } from "../projects/templates.ts";
import type { App } from "./app.ts";

export const NEVER_READ = /(^|\/)(\.env[^/]*|\.git|\.npmrc|node_modules)(\/|$)/i;
const NEVER_PARSED =
  /\.(png|jpe?g|gif|webp|avif|ico|woff2?|ttf|otf|mp[34]|webm|wav|ogg|pdf|zip)$|(^|\/)package-lock\.json$/i;
const SOURCE = /\.([cm]?[jt]sx?|svelte|html|mdx)$/;
const END_OF_A_PATH = /\/([\w-]+)(?:\.\w+)?(?:\?\w+)?["'`]/g;

type Source = Pick<App, "template" | "tree">;

/** The kit's files that are as the template made them and that nothing names. Checking them would find nothing. */
function unusedKit({ template, tree }: Source): Set<string> {
  const unused = new Map<string, string>();
  const toRead: string[] = [];
  for (const [path, bytes] of tree.files) {
    if (path.startsWith(KIT_DIR) && template.tree.files.get(path)?.equals(bytes)) {
      unused.set(posix.parse(path).name, path);
    } else if (SOURCE.test(path)) {
      toRead.push(path);
    }
  }
  for (const path of toRead) {
    const text = tree.text(path) ?? "";
    if (/import\.meta\.glob|import\(\s*`/.test(text)) {
      return new Set();
    }
    for (const [, name = ""] of text.matchAll(END_OF_A_PATH)) {
      const named = unused.get(name);
      if (named) {
        unused.delete(name);
        toRead.push(named);
      }
    }
  }
  return new Set(unused.values());
}

/** What the child processes get of a tree. Of an image or an unused part of the kit they need only the name. */
export function buildFiles(app: Source): Map<string, Uint8Array> {
  const unused = unusedKit(app);
  const files = [...app.tree.files].filter(([path]) => !NEVER_READ.test(path));
  return new Map(
    files.map(([path, bytes]) => [
      path,
      NEVER_PARSED.test(path) || unused.has(path) ? new Uint8Array() : bytes,
    ]),
  );
}
