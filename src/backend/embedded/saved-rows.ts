import { readFileSync } from "node:fs";
import type { PGlite } from "@electric-sql/pglite";
import type { SqlFile } from "../../rls/index.ts";
import type { Failure } from "./messages.ts";
import { newSession, runScript } from "./postgres.ts";

const SAVED_ROWS = readFileSync(new URL("./saved-rows.sql", import.meta.url), "utf8");

async function call(postgres: PGlite, expression: string): Promise<unknown> {
  await newSession(postgres, "supabase_admin", "pg_catalog");
  await postgres.exec("set event_triggers = off");
  return (await postgres.query<{ value: unknown }>(`select stagewright_saved.${expression} as value`)).rows[0]
    ?.value;
}

/** Runs the seed, and saves the rows from before and after it. `isUndoable` is false if it changed the schema. */
export async function seed(
  postgres: PGlite,
  file: SqlFile,
): Promise<{ failure?: Failure; isUndoable: boolean }> {
  await newSession(postgres, "supabase_admin", "pg_catalog");
  await postgres.exec(`set event_triggers = off; ${SAVED_ROWS}`);
  await call(postgres, "save('unseeded')");
  const schema = await call(postgres, "schema_stamp()");
  const failure = await runScript(postgres, file);
  await call(postgres, "save('seeded')");
  return { failure, isUndoable: schema === (await call(postgres, "schema_stamp()")) };
}

export async function backToSeed(postgres: PGlite): Promise<void> {
  await call(postgres, "restore('seeded')");
}

/** The copies go too, because they depend on types that the next migration may drop. */
export async function undoSeed(postgres: PGlite): Promise<void> {
  await call(postgres, "restore('unseeded')");
  await call(postgres, "forget('seeded'), stagewright_saved.forget('unseeded')");
}
