import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { PGlite, type Transaction } from "@electric-sql/pglite";
import { loadModule } from "libpg-query";
import { refuseAfterPanic } from "../../platform/store/after-panic.ts";
import type { SqlFile } from "../../rls/index.ts";
import { parseMigration } from "../../rls/replay/migration.ts";
import { ReplayError, replayFile, type Standing } from "../../rls/replay/replay.ts";
import { readSql } from "../../rls/shadow/bootstrap.ts";
import { loadExtensions } from "../../rls/shadow/extensions.ts";
import type { Migration } from "../migration-files.ts";
import type { Claims } from "./caller.ts";
import type { Failure } from "./messages.ts";
import type { PostgresError } from "./rest/errors.ts";
import { setupScripts } from "./setup.ts";

const UPGRADE = readFileSync(new URL("./upgrade.sql", import.meta.url), "utf8") + readSql("platform-rules");
const APP_PATH = '"$user", public, extensions';
const START_PARAMS = [...PGlite.defaultStartParams, "-c", "shared_buffers=8MB"];

export async function createCluster(dir: string): Promise<void> {
  const postgres = await PGlite.create(dir, {
    extensions: await loadExtensions(),
    startParams: START_PARAMS,
  });
  for (const script of setupScripts()) {
    await postgres.exec(script);
  }
  await postgres.close();
}

export async function openCluster(dir: string): Promise<PGlite> {
  const extensions = await loadExtensions();
  const postgres = await PGlite.create(dir, {
    extensions,
    username: "supabase_admin",
    startParams: START_PARAMS,
  });
  // The next request starts a new process, which recovers from the log.
  refuseAfterPanic(postgres, () => process.exit(1));
  await upgrade(postgres);
  return postgres;
}

async function upgrade(postgres: PGlite): Promise<void> {
  const version = hash("sha256", UPGRADE);
  const { rows } = await postgres.query(
    "select where obj_description('stagewright'::regnamespace, 'pg_namespace') = $1",
    [version],
  );
  if (rows.length === 0) {
    await postgres.exec(`begin; ${UPGRADE}; comment on schema stagewright is '${version}'; commit`);
  }
}

/** There is one connection. This makes it as good as a new one, so that no caller inherits another's state. */
export async function newSession(postgres: PGlite, role: string, searchPath = APP_PATH): Promise<void> {
  if (postgres.isInTransaction()) {
    await postgres.exec("rollback");
  }
  await postgres.exec(
    `set session authorization supabase_admin; reset all; close all; discard temp; discard sequences; unlisten *;
     select pg_catalog.pg_advisory_unlock_all();
     set timezone = 'UTC'; set max_stack_depth = '200kB'; set search_path = ${searchPath};
     set session authorization ${role}`,
  );
}

/** A visitor's session can become `anon` or `authenticated` and nothing else, whatever SQL it reaches. */
export function sessionFor(postgres: PGlite, { role }: Claims): Promise<void> {
  return newSession(postgres, role === "service_role" ? role : "authenticator");
}

/** Each statement runs with the rights that the gate gave it. */
async function runStatements(transaction: Transaction, file: SqlFile, standing: Standing): Promise<void> {
  await transaction.exec("set session authorization postgres");
  const run = (sql: string) => transaction.exec(sql);
  const asSuperuser = (sql: string) =>
    run(`set session authorization supabase_admin; ${sql}; set session authorization postgres`);
  await replayFile({ asPostgres: run, control: run, asSuperuser }, parseMigration(file), standing);
  await transaction.exec("set session authorization supabase_admin");
}

export function isPostgresError(error: unknown): error is PostgresError {
  return error instanceof Error && "severity" in error && "code" in error;
}

/** What Postgres said, if the error is its own. Any other is thrown on. */
export function failureOf(error: unknown): Failure {
  if (error instanceof ReplayError || isPostgresError(error)) {
    return { code: error.code, message: error.message };
  }
  throw error;
}

/** Runs a file of an author's SQL, and then `last`, in one transaction. */
export async function runScript(
  postgres: PGlite,
  file: SqlFile,
  last?: (transaction: Transaction) => Promise<unknown>,
  standing: Standing = "new",
): Promise<Failure | undefined> {
  await loadModule();
  await newSession(postgres, "supabase_admin");
  return postgres
    .transaction(async (transaction) => {
      // What Realtime adds depends on the tables, and must not stand in a migration's way.
      await transaction.exec(
        "set local event_triggers = off; drop schema if exists stagewright_realtime cascade; set local event_triggers = on",
      );
      await runStatements(transaction, file, standing);
      await transaction.exec("select stagewright.watch_published(); delete from stagewright.changes");
      await last?.(transaction);
    })
    .then(() => undefined, failureOf);
}

/** The migration and its record are one transaction, so the record is the truth after any crash. */
export function applyMigration(
  postgres: PGlite,
  { version, name, sql, hash, standing }: Migration & { hash: string; standing: Standing },
): Promise<Failure | undefined> {
  return runScript(
    postgres,
    { name, sql },
    (transaction) =>
      transaction.query("insert into stagewright.migrations values ($1, $2, $3)", [version, name, hash]),
    standing,
  );
}
