import { RequestError } from "../platform/errors.ts";
import type { SqlFile } from "../rls/index.ts";
import type { MigrationFile } from "./migration-files.ts";
import type { Row } from "./sql/results.ts";

export const MAX_OWNER_ROWS = 1000;

/** How a database stands against the migrations in git. */
export type Comparison = {
  /** SQL that builds what it holds. */
  history: SqlFile[];
  /** The files that it lacks, and those that were changed after it got them. */
  waiting: MigrationFile[];
  changed: MigrationFile[];
  /** The migrations that it holds and git lacks, by name. */
  ahead: string[];
};

/** The owner's way to a database, past row-level security. Rows never go to an agent. */
export interface Reader {
  /** Runs statements as one transaction, and gives the last one's rows. `asText` keeps values as Postgres prints them. */
  query(sql: string, options?: { asText?: boolean }): Promise<{ rows: Row[]; affected?: number }>;
}

/** One environment's database, in whichever mode. */
export interface Backend extends Reader {
  readonly mode: "embedded" | "oauth" | "paste";
  /** Where the app's client goes, unless that is the app's own origin. */
  readonly hosted?: { url: string; anonKey: string };
  /** For reads that may take long, and must keep no visitor waiting. */
  readonly aside: Reader & {
    /** The rows of one query, read at one moment, as Postgres prints them. */
    pages(columns: string[], from: string): AsyncIterable<(string | null)[][]>;
  };
  compare(files: MigrationFile[], signal?: AbortSignal): Promise<Comparison>;
  /** SQL that builds a check's scratch database. */
  scratchHistory(files: MigrationFile[]): Promise<SqlFile[]>;
}

/** The database certainly didn't take the migration. */
export class NotApplied extends RequestError {}

export class MigrationRefused extends NotApplied {
  /** Postgres's own code. */
  readonly state: string;

  constructor(state: string, message: string) {
    super(409, "migration_failed", message);
    this.state = state;
  }
}

// Constraint, dependency, syntax and state errors name objects. Other classes may quote a stored value.
const NAMES_ONLY = /^(0A|23|25|2B|3F|42|55|57)/;

/** Stored data may hold secrets or instructions, so an error that could quote it is cut to its code. */
export function refusedByPostgres(code: string, message: string): MigrationRefused {
  const reason = NAMES_ONLY.test(code) ? `: ${message.split("\n")[0]?.slice(0, 300).replace(/\.$/, "")}` : "";
  const advice = /^2[23]/.test(code)
    ? " Allow for the rows it already holds: give a new column a default, and mend rows before a constraint or a cast."
    : "";
  return new MigrationRefused(
    code,
    `The database refused the migration with error ${code}${reason}. Nothing was applied.${advice}`,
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
