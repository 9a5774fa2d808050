import { RequestError } from "../platform/errors.ts";
import type { SqlFile } from "../rls/index.ts";
import type { Migration, MigrationFile } from "./migration-files.ts";

export const MAX_OWNER_ROWS = 1000;

export type Tracked = Pick<Migration, "version" | "name">;
export type Outcome = { version: string; status: "applied" | "saved" };

export type Attempt = {
  /** The same on every try of one migration. */
  id: string;
  migration: Migration;
  /** What git holds before it, oldest first. */
  earlier: Migration[];
  /** Versions that the database already tracked under this name before the first try. */
  namesakes: string[];
};

/** One project's database, in whichever mode. */
export interface Backend {
  readonly mode: "embedded" | "oauth" | "paste";
  /** Tells this database from the others that the project has used. */
  readonly target: string;
  /** How long a migration whose reply was lost may still take effect. */
  readonly doubtMs: number;
  /** Where the app's client goes, unless that is the app's own origin. */
  readonly hosted?: { url: string; anonKey: string };
  /** The owner's SQL, past row-level security. Its rows are the last statement's, and never go to an agent. */
  query(sql: string): Promise<{ rows: Record<string, unknown>[]; affected?: number }>;
  /** SQL that builds what the database holds, given the migrations in git. */
  history(files: MigrationFile[], signal?: AbortSignal): Promise<SqlFile[]>;
  /** The same for a check's scratch database. */
  scratchHistory(files: MigrationFile[]): Promise<SqlFile[]>;
  /** The migrations that the database itself has on record. */
  tracked(): Promise<Tracked[]>;
  /** The versions among `files` that the app's queries will find in place. */
  inEffect(files: Migration[]): Promise<string[]>;
  /** All or nothing. After `NotApplied` it is nothing; after any other error only `tracked` can tell. */
  apply(attempt: Attempt): Promise<Outcome>;
  /** Records SQL that the owner ran by hand. */
  adopt(attempt: Attempt): Promise<Outcome>;
}

/** The database certainly didn't take the migration. */
export class NotApplied extends RequestError {}

// Constraint, dependency, syntax and state errors name objects. Other classes may quote a stored value.
const NAMES_ONLY = /^(0A|23|25|2B|3F|42|55|57)/;

/** Stored data may hold secrets or instructions, so an error that could quote it is cut to its code. */
export function refusedByPostgres(code: string, message: string): NotApplied {
  const reason = NAMES_ONLY.test(code) ? `: ${message.split("\n")[0]?.slice(0, 300)}` : "";
  return new NotApplied(
    409,
    "migration_failed",
    `The database refused the migration with error ${code}${reason}. Nothing was applied. Allow for the rows it already holds: give a new column a default, and mend rows before a constraint or a cast.`,
  );
}

export function schemaChangeRefused(): RequestError {
  const message =
    "This changes the schema, which only a migration may. Ask for the change in a run, so that it is checked and reaches git.";
  return new RequestError(400, "schema_change", message);
}

/** For the owner, who may see all that Postgres said. */
export function queryFailed({ code, message }: { code: string; message: string }): RequestError {
  return code === "SW001"
    ? schemaChangeRefused()
    : new RequestError(400, "query_failed", `${message} (error ${code})`);
}
