import { wordsWrittenIn } from "../../browser/agreements/broken-values.ts";
import { textKeysIn } from "../../browser/agreements/text-keys.ts";
import type { DataFacts } from "../../browser/explore/request.ts";
import { dataCallsIn, missingPictures, scriptsOf, talliedTables } from "./app-source.ts";
import type { CheckWorld } from "./check-world.ts";
import { numberColumnOf } from "./numbering.ts";

/** The files that may hold what a page shows. */
const SHOWN = /^(src|app|components|lib|public|supabase)\/.*\.(m?[jt]sx?|svelte|vue|json|mdx?|sql)$/;
/** Such a call may write to any table. */
const BY_VARIABLE =
  /(?<!Array|Buffer|storage\s*)\.from\(\s*[\w$.]+( as \w+)?\s*\)\s*\.(insert|upsert|update)\b/;

/** What the explorer needs to know of the app's data, from its schema and its source. */
export async function dataFactsOf(world: CheckWorld): Promise<DataFacts> {
  const { app, population } = world;
  const { tables, links, code } = await world.schema();
  const scripts = scriptsOf(app.tree);
  const calls = dataCallsIn(scripts);
  const isWritten = (table: string) =>
    calls.some(({ target, operation }) => target === table && operation !== "select") ||
    new RegExp(
      String.raw`(\b(update|into)\s+(public\.)?"?|from\(\s*["'\x60])${table.replace(/\W/g, ".")}\b`,
      "i",
    ).test(code) ||
    scripts.some(([, text]) => BY_VARIABLE.test(text));
  const [roles, seeded] = await Promise.all([population.roleNames(), population.seededTables()]);
  // A view or a function of the database may pass the policies of the tables behind it.
  const indirect = Object.keys(links).filter(
    (name) => !name.startsWith("functions/") && tables.every((table) => table.name !== name),
  );
  const texts = [...app.tree.files.keys()].flatMap((path) =>
    SHOWN.test(path) ? (app.tree.text(path) ?? "") : [],
  );
  const isCalled = (name: string) => calls.some(({ target }) => target === name.replace("rpc/", ""));
  return {
    ...{ links, roles, seeded },
    shared: [
      ...tables.filter(({ isPrivate }) => !isPrivate).map(({ name }) => name),
      ...indirect.filter(isCalled),
    ],
    roleTables: (await population.roles()).map(({ object }) => object.replace(/^public\./, "")),
    unwritten: tables.map(({ name }) => name).filter((name) => !isWritten(name)),
    numbered: tables
      .filter(({ name, keys }) => keys.some((key) => numberColumnOf(name, key)))
      .map(({ name }) => name),
    tallied: talliedTables(scripts),
    ownWords: wordsWrittenIn(texts.join("\n")),
    textKeys: textKeysIn(scripts.map(([, text]) => text).join("\n")),
    missingPictures: missingPictures(app.tree),
    hasTables: tables.length > 0,
  };
}
