import type { ReplayDatabase } from "../../rls/replay/replay.ts";
import { literal } from "../../rls/sql/quote.ts";
import type { Result } from "./result-reader.ts";
import { type Row, rowsOf } from "./results.ts";

/**
 * A `visitor` can become `anon` or `authenticated` and nothing else, whatever SQL it reaches. The `owner` is
 * Supabase's `postgres`. The `admin` also reaches Auth's tables and the service's own.
 */
export type Login = "visitor" | "owner" | "admin";

export type ExecOptions = { timeoutMs?: number; maxRows?: number };

export interface Connection {
  /** Runs statements, and gives a result for each. It rejects with a `SqlError` when Postgres refuses one. */
  exec(script: string, options?: ExecOptions): Promise<Result[]>;
}

/** Runs an author's SQL with the rights that the gate gave it, between the statements `enter` and `leave`. */
export type Migrator = ReplayDatabase & { enter: string; leave: string };

/** One app's Postgres database, in PGlite or on a server. */
export interface AppDatabase {
  /** `work` gets a session as good as new. A transaction that it leaves open is undone. */
  use<Outcome>(login: Login, work: (connection: Connection) => Promise<Outcome>): Promise<Outcome>;
  /** For a connection of the admin. */
  migrator(connection: Connection): Migrator;
}

export type SqlFailure = { code: string; message: string; detail?: string; hint?: string };

export class SqlError extends Error {
  readonly code: string;
  readonly detail: string | undefined;
  readonly hint: string | undefined;

  constructor({ code, message, detail, hint }: SqlFailure) {
    super(message);
    this.code = code;
    this.detail = detail;
    this.hint = hint;
  }
}

export const LONG_STATEMENT_MS = 10 * 60_000;

export function timedOut(): SqlError {
  return new SqlError({ code: "57014", message: "canceling statement due to statement timeout" });
}

/** The protocol would take a NUL for the end of the script. */
export function checkSendable(script: string): void {
  if (script.includes("\0")) {
    throw new SqlError({ code: "22021", message: 'invalid byte sequence for encoding "UTF8": 0x00' });
  }
}

/** SQL that goes into `sql` as it is. */
export class Fragment {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

function spell(value: unknown): string {
  if (value instanceof Fragment) {
    return value.text;
  }
  if (value === undefined || value === null) {
    return "null";
  }
  return literal(typeof value === "object" ? JSON.stringify(value) : String(value));
}

/** Each value becomes a literal, and an object its JSON. */
export function sql(pieces: TemplateStringsArray, ...values: unknown[]): string {
  return pieces.map((piece, index) => (index === 0 ? piece : spell(values[index - 1]) + piece)).join("");
}

/** The rows of a script's last statement. */
export type Query = <Shape = Row>(script: string) => Promise<Shape[]>;

export function queryOn(connection: Connection, options?: ExecOptions): Query {
  return async <Shape>(script: string) => rowsOf((await connection.exec(script, options)).at(-1)) as Shape[];
}

export function ask<Shape = Row>(
  database: AppDatabase,
  script: string,
  options?: ExecOptions,
): Promise<Shape[]> {
  return database.use("admin", (connection) => queryOn(connection, options)<Shape>(script));
}
