import { readFileSync } from "node:fs";
import type { SqlFile } from "../../rls/index.ts";
import { FileRefused, runFiles } from "../sql/apply.ts";
import { type AppDatabase, ask } from "../sql/database.ts";

const read = (name: string) => readFileSync(new URL(`./${name}.sql`, import.meta.url), "utf8");
const QUIETLY = "set search_path = pg_catalog; set event_triggers = off";

async function call(database: AppDatabase, expression: string): Promise<unknown> {
  return (await ask(database, `${QUIETLY}; select stagewright_saved.${expression} as value`))[0]?.value;
}

/** Runs the seed, and saves the rows from before and after it. `isUndoable` is false if it changed the schema. */
export async function seed(
  database: AppDatabase,
  file: SqlFile,
): Promise<{ failure?: FileRefused; isUndoable: boolean }> {
  await ask(database, `${QUIETLY}; ${read("saved-rows")}`);
  await call(database, "save('unseeded')");
  const schema = await call(database, "schema_stamp()");
  const failure = await runFiles(database, [file], "new").then(
    () => undefined,
    (error) => (error instanceof FileRefused ? error : Promise.reject(error)),
  );
  await call(database, "save('seeded')");
  return { failure, isUndoable: schema === (await call(database, "schema_stamp()")) };
}

export async function backToSeed(database: AppDatabase): Promise<void> {
  await call(database, "restore('seeded')");
}

/** The copies go too, because they depend on types that the next migration may drop. */
export async function undoSeed(database: AppDatabase): Promise<void> {
  await call(database, "restore('unseeded')");
  await call(database, "forget('seeded'), stagewright_saved.forget('unseeded')");
}

/** For a copy of real data, which is too large to save. Gives the function that brings its rows back to what they are now. */
export async function undoable(copy: AppDatabase): Promise<() => Promise<void>> {
  await ask(copy, read("undo-rows"));
  return async () => {
    await ask(copy, "select stagewright_undo.restore()");
  };
}
