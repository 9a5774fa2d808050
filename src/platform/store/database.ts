import type { Kysely } from "kysely";
import pRetry from "p-retry";
import { RequestError } from "../errors.ts";
import type { Tables } from "./tables.ts";

export type Database = Kysely<Tables>;

/** Throws unless the caller may still write. What it read stays true until the transaction ends. */
export type Fence = (transaction: Database) => Promise<void>;

const PATIENCE_MS = 30_000;
// The socket's errors, and Postgres's own for a lost connection, a shutdown and too many clients.
const CONNECTION_CODES =
  /^(ECONN\w+|EPIPE|ETIMEDOUT|E(HOST|NET)UNREACH|ENOTFOUND|EAI_AGAIN|08...|57P0[1235]|25P03|53300)$/;
// pg gives these no code.
const CONNECTION_MESSAGES =
  /^(Connection terminated|Client has encountered|Client was closed|Query read timeout|timeout e)/;

export function violates(error: unknown, constraint: string): boolean {
  return error instanceof Error && "constraint" in error && error.constraint === constraint;
}

export function isConnectionFault(error: unknown): boolean {
  if (!(error instanceof Error)) {
    return false;
  }
  const code = "code" in error ? String(error.code) : "";
  return (
    code === "store_unavailable" || CONNECTION_CODES.test(code) || CONNECTION_MESSAGES.test(error.message)
  );
}

export function storeUnavailable(part: string, cause: string): RequestError {
  return new RequestError(503, "store_unavailable", `${part} can't be used (${cause}). Try again shortly.`);
}

/** Repeats `work` while the connection fails. A try may have taken effect, so repeating must do no harm. */
export function persistently<Result>(work: () => Promise<Result>, patienceMs = PATIENCE_MS): Promise<Result> {
  return pRetry(work, {
    retries: Number.POSITIVE_INFINITY,
    minTimeout: 50,
    maxTimeout: 1000,
    maxRetryTime: patienceMs,
    shouldRetry: ({ error }) => isConnectionFault(error),
  });
}
