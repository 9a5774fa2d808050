import { isMigration } from "../../backend/migration-files.ts";
import { numbersIn, plainNumber } from "../../browser/agreements/figures.ts";
import type { Touched } from "../../browser/explore/offers.ts";
import type { Outline } from "../../preview/builder.ts";
import type { Tree } from "../../projects/tree.ts";
import { withUsers } from "../symbols.ts";
import { scriptsOf } from "../world/app-source.ts";

const MAX_TEXT = 500_000;

/** A class such as `gap-2` holds no figure. */
const figuresIn = (text: string): string[] => numbersIn(text.replace(/[a-z]-\d+/g, "")).map(plainNumber);

/** Each element, and each value that stands in one. */
const markupIn = (text: string): string[] =>
  text.match(/(?<!\w)<[A-Za-z][\w.]*|(?<=>\s{0,80}|^ {0,80})\{[\w.?]+\}/gm) ?? [];

/** What the changed scripts have less often than before. */
function lostFrom(
  base: Tree,
  tree: Tree,
  changed: Set<string>,
  partsOf: (text: string) => string[],
): string[] {
  const usesIn = (version: Tree) => {
    const texts = scriptsOf(version).flatMap(([path, text]) => (changed.has(path) ? [text] : []));
    return Map.groupBy(texts.flatMap(partsOf), (part) => part);
  };
  const kept = usesIn(tree);
  return [...usesIn(base)].flatMap(([part, { length }]) =>
    length > (kept.get(part)?.length ?? 0) ? [part] : [],
  );
}

/** The scripts that changed, those that name a table which a new migration names, and those that use a helper among them. */
export function touchedBy(tree: Tree, base: Tree | undefined, { symbols }: Outline): Touched {
  const changed = new Set(base ? tree.changesSince(base).map(({ path }) => path) : []);
  const sql = [...changed].filter(isMigration).map((path) => tree.text(path));
  const words = new Set(sql.join(" ").match(/\w+/g));
  const namesTable = (text: string) =>
    [...text.matchAll(/\b(?:from|rpc)\(\s*["'`](\w+)/g)].some(([, name]) => words.has(name as string));
  const direct = scriptsOf(tree).flatMap(([path, text]) =>
    changed.has(path) || namesTable(text) ? [path] : [],
  );
  const files = withUsers(direct, symbols);
  const text = [...files].map((path) => `${path.toLowerCase()}\n${tree.text(path)}`).join("\n");
  return {
    files: [...files],
    text: text.slice(0, MAX_TEXT),
    lostNumbers: base && lostFrom(base, tree, changed, figuresIn),
    keepsMarkup: base && lostFrom(base, tree, changed, markupIn).length === 0,
  };
}
