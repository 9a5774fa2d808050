import { posix } from "node:path";
import type { Tree } from "./tree.ts";

export const SOURCE = /\.([cm]?[jt]sx?|svelte|vue|css)$/;
export const SPECIFIER = /\b(?:from|import|require)\s*\(?\s*["']([^"'\n]+)["']/g;
const ALIASES: [RegExp, string][] = [
  [/^[@~]\//, "src/"],
  [/^[$#]lib\//, "src/lib/"],
];
const ENDINGS = [
  "",
  ".ts",
  ".tsx",
  ".js",
  ".jsx",
  ".mjs",
  ".json",
  "/index.ts",
  "/index.tsx",
  "/index.js",
  "/index.jsx",
];

/** The file that an import finds, by the usual aliases and endings. */
export function importedFile(tree: Tree, importer: string, specifier: string): string | undefined {
  const aliased = ALIASES.reduce((path, [prefix, folder]) => path.replace(prefix, folder), specifier);
  const path = (specifier.startsWith(".") ? posix.join(posix.dirname(importer), specifier) : aliased).replace(
    /\?.*/,
    "",
  );
  return [path, path.replace(/\.jsx?$/, "")]
    .flatMap((stem) => ENDINGS.map((ending) => stem + ending))
    .find((candidate) => tree.files.has(candidate));
}

/** An import of `target`, in the style of `earlier`: with its alias, ending and query. */
export function specifierFor(target: string, importer: string, earlier: string): string {
  const [, spelled = "", query = ""] = /^([^?]*)(.*)$/.exec(earlier) ?? [];
  const hadEnding = /\.([cm]?[jt]sx?|json)$/.test(spelled);
  const path = hadEnding ? target : target.replace(/(\/index)?\.[jt]sx?$/, "");
  const [prefix, folder] = ALIASES.find(([pattern]) => pattern.test(spelled)) ?? [];
  if (prefix && folder && path.startsWith(folder)) {
    return `${prefix.exec(spelled)?.[0]}${path.slice(folder.length)}${query}`;
  }
  const relative = posix.relative(posix.dirname(importer), path);
  return `${/^\.\.(\/|$)/.test(relative) ? "" : "./"}${relative}${query}`;
}
