import { isMigration } from "../../backend/migration-files.ts";
import type { Touched } from "../../browser/explore/agenda.ts";
import type { Outline } from "../../preview/builder.ts";
import type { Tree } from "../../projects/tree.ts";
import { scriptsOf } from "../world/app-source.ts";

const MAX_TEXT = 500_000;

/** The scripts that changed, those that name a table which a new migration names, and those that use a helper among them. */
export function touchedBy(tree: Tree, base: Tree | undefined, { symbols }: Outline): Touched {
  const changed = new Set(base ? tree.changesSince(base).map(({ path }) => path) : []);
  const sql = [...changed].filter(isMigration).map((path) => tree.text(path));
  const words = new Set(sql.join(" ").match(/\w+/g));
  const namesTable = (text: string) =>
    [...text.matchAll(/\b(?:from|rpc)\(\s*["'`](\w+)/g)].some(([, name]) => words.has(name as string));
  const files = new Set(
    scriptsOf(tree).flatMap(([path, text]) => (changed.has(path) || namesTable(text) ? [path] : [])),
  );

  const withMarkup = new Set(
    [...symbols.values()].flatMap(({ file, hasMarkup }) => (hasMarkup ? [file] : [])),
  );
  for (const helper of files) {
    for (const { file, uses } of withMarkup.has(helper) ? [] : symbols.values()) {
      if (uses.some((id) => id.startsWith(`${helper}#`))) {
        files.add(file);
      }
    }
  }
  const text = [...files].map((path) => `${path.toLowerCase()}\n${tree.text(path)}`).join("\n");
  return { files: [...files], text: text.slice(0, MAX_TEXT) };
}
