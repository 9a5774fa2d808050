import { importedFile, SOURCE, SPECIFIER } from "../../projects/import-paths.ts";
import type { Tree } from "../../projects/tree.ts";

const MAX_LISTED = 40;

/** Lists the imports that found a file before and find none now. `moved` maps a new path to its old one. */
export function brokenImportsNote(before: Tree, after: Tree, moved: Record<string, string> = {}): string {
  const broken = [...after.files.keys()]
    .filter((path) => SOURCE.test(path))
    .flatMap((path) => {
      const text = after.text(path) ?? "";
      return [...text.matchAll(SPECIFIER)]
        .filter(
          ([, specifier = ""]) =>
            !importedFile(after, path, specifier) && importedFile(before, moved[path] ?? path, specifier),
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
