import { RequestError } from "../platform/errors.ts";
import type { AppBackend } from "../preview/app.ts";
import type { SqlFile } from "../rls/index.ts";
import type { Migration, MigrationFile } from "./migration-files.ts";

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
  /** What the app's client talks to. It starts nothing. */
  forVisitors(): AppBackend;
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
