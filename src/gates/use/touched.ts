import { isMigration } from "../../backend/migration-files.ts";
import { numbersIn, plainNumber } from "../../browser/agreements/figures.ts";
import type { Touched } from "../../browser/explore/offers.ts";
import type { Outline } from "../../preview/builder.ts";
import type { Tree } from "../../projects/tree.ts";
import { withUsers } from "../symbols.ts";
import { scriptsOf } from "../world/app-source.ts";

const MAX_TEXT = 500_000;

/** A class such as `gap-2` holds no figure. */
function lostNumbers(tree: Tree, base: Tree, changed: Set<string>): string[] {
  const usesIn = (version: Tree) => {
    const texts = scriptsOf(version).flatMap(([path, text]) => (changed.has(path) ? [text] : []));
    return Map.groupBy(numbersIn(texts.join(" ").replace(/[a-z]-\d+/g, "")), plainNumber);
  };
  const kept = usesIn(tree);
  return [...usesIn(base)].flatMap(([number, { length }]) =>
    length > (kept.get(number)?.length ?? 0) ? [number] : [],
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
    lostNumbers: base && lostNumbers(tree, base, changed),
  };
}
