import { posix } from "node:path";
import type { Tree } from "../../projects/tree.ts";

const SOURCE = /\.([cm]?[jt]sx?|svelte|vue|css)$/;
const SPECIFIER = /\b(?:from|import|require)\s*\(?\s*["']([^"'\n]+)["']/g;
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
const MAX_LISTED = 40;

function resolves(tree: Tree, importer: string, specifier: string): boolean {
  const aliased = ALIASES.reduce((path, [prefix, folder]) => path.replace(prefix, folder), specifier);
  const path = (specifier.startsWith(".") ? posix.join(posix.dirname(importer), specifier) : aliased).replace(
    /\?.*/,
    "",
  );
  return [path, path.replace(/\.jsx?$/, "")].some((stem) =>
    ENDINGS.some((ending) => tree.files.has(stem + ending)),
  );
}

/** Lists the imports that found a file before and find none now. `moved` maps a new path to its old one. */
export function brokenImportsNote(before: Tree, after: Tree, moved: Record<string, string> = {}): string {
  const broken = [...after.files.keys()]
    .filter((path) => SOURCE.test(path))
    .flatMap((path) => {
      const text = after.text(path) ?? "";
      return [...text.matchAll(SPECIFIER)]
        .filter(
          ([, specifier = ""]) =>
            !resolves(after, path, specifier) && resolves(before, moved[path] ?? path, specifier),
        )
        .map(
          ({ 1: specifier, index }) => `- ${path}:${text.slice(0, index).split("\n").length}: "${specifier}"`,
        );
    });
  const more = broken.length > MAX_LISTED ? [`- and ${broken.length - MAX_LISTED} more`] : [];
  return broken.length > 0
    ? ["\nThese imports are now broken:", ...broken.slice(0, MAX_LISTED), ...more].join("\n")
    : "";
}
