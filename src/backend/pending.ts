import { randomUUID } from "node:crypto";
import type { PendingResult } from "../api/database.ts";
import { RequestError } from "../platform/errors.ts";
import { commitOnHead } from "../projects/versions.ts";
import type { Attempt, Outcome } from "./backend.ts";
import type { Books, Proposal } from "./books.ts";
import { type Checks, describeFindings, hashOf } from "./checks.ts";
import { type Entry, pathOf } from "./ledger.ts";
import { type MigrationFile, migrationName, PENDING } from "./migration-files.ts";

export function pendingName({ path }: MigrationFile): string {
  return path.slice(PENDING.length + 1, -".sql".length);
}

/** The ledger's word on a pending file. A file that was pushed has none. */
export function entryBehind(books: Books, file: MigrationFile): Entry | undefined {
  return books.entries.find((entry) => pathOf(entry) === file.path && entry.sql === file.sql);
}

function find(books: Books, name: string): MigrationFile {
  const file = books.pending.find((candidate) => pendingName(candidate) === name);
  if (!file) {
    const message = `No SQL named "${name}" is pending. List it with GET /v1/projects/{id}/database.`;
    throw new RequestError(404, "pending_not_found", message);
  }
  return file;
}

async function promote(
  books: Books,
  file: MigrationFile,
  judged: Pick<Proposal, "sql" | "types" | "findings" | "openings">,
  send: (attempt: Attempt) => Promise<Outcome>,
): Promise<PendingResult> {
  const requestHash = entryBehind(books, file)?.requestHash ?? hashOf(file);
  const origin = {
    id: randomUUID(),
    runId: null,
    name: migrationName(file.name),
    replaces: file.path,
    requestHash,
  };
  const entry = await books.enter({ ...judged, ...origin, verdict: "review" }, send);
  return { commit: await books.land(), path: pathOf(entry) };
}

/** The database may have changed since the SQL was held, so it is gated again. A person can't approve a leak. */
export async function approvePending(books: Books, checks: Checks, name: string): Promise<PendingResult> {
  const file = find(books, name);
  const history = await books.backend.history(books.migrations);
  const { verdict, findings, openings, recordedSql, types } = await checks.migration(history, {
    sql: file.sql,
  });
  if (verdict === "reject") {
    const faults = describeFindings(findings.filter(({ severity }) => severity === "error"));
    const message = `The gate rejects this SQL on today's database. Discard it and ask for the change again.\n${faults}`;
    throw new RequestError(409, "migration_rejected", message);
  }
  const judged = { sql: recordedSql ?? file.sql, types: types ?? null, findings, openings };
  return promote(books, file, judged, (attempt) => books.backend.apply(attempt));
}

export async function markPendingApplied(books: Books, checks: Checks, name: string): Promise<PendingResult> {
  const file = find(books, name);
  const { findings = [], openings = {} } = entryBehind(books, file) ?? {};
  // SQL that the shadow can't run leaves the types as they are.
  const history = await books.backend.history([...books.migrations, file]);
  const types = (await checks.endState(history)).tables ? await checks.types(history) : null;
  return promote(books, file, { sql: file.sql, types, findings, openings }, (attempt) =>
    books.backend.adopt(attempt),
  );
}

export async function discardPending(books: Books, name: string): Promise<PendingResult> {
  const file = find(books, name);
  const message = `Discard the pending migration ${file.name}`;
  return {
    commit: await commitOnHead(books.project, message, (head) => head.with({ [file.path]: null })),
    path: null,
  };
}
