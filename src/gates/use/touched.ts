import { isMigration } from "../../backend/migration-files.ts";
import type { Touched } from "../../browser/explore/offers.ts";
import type { Outline } from "../../preview/builder.ts";
import type { Tree } from "../../projects/tree.ts";
import { figuresIn, lostParts, markupIn } from "../map/removals.ts";
import { withUsers } from "../symbols.ts";
import { scriptsOf } from "../world/app-source.ts";

const MAX_TEXT = 500_000;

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
  const changedIn = (version: Tree) =>
    scriptsOf(version)
      .flatMap(([path, script]) => (changed.has(path) ? [script] : []))
      .join("\n");
  const [before, after] = [base ? changedIn(base) : "", changedIn(tree)];
  return {
    files: [...files],
    text: text.slice(0, MAX_TEXT),
    lostNumbers: lostParts(before, after, figuresIn),
    keepsMarkup: lostParts(before, after, markupIn).length === 0,
  };
}
