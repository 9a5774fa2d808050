import { randomUUID } from "node:crypto";
import type { PendingDetail } from "../api/backend.ts";
import type { PendingResult } from "../api/database.ts";
import { RequestError } from "../platform/errors.ts";
import { commitOnHead } from "../projects/versions.ts";
import type { Attempt, Outcome } from "./backend.ts";
import { type Checks, describeFindings, hashOf } from "./checks.ts";
import { impactOf } from "./impact.ts";
import { type Entry, pathOf } from "./ledger-records.ts";
import { type MigrationFile, migrationName, PENDING } from "./migration-files.ts";
import type { MigrationLedger, Proposal } from "./migration-ledger.ts";

export function pendingName({ path }: MigrationFile): string {
  return path.slice(PENDING.length + 1, -".sql".length);
}

/** The ledger's word on a pending file. A file that was pushed has none. */
export function entryBehind(ledger: MigrationLedger, file: MigrationFile): Entry | undefined {
  return ledger.entries.find((entry) => pathOf(entry) === file.path && entry.sql === file.sql);
}

function find(ledger: MigrationLedger, name: string): MigrationFile {
  const file = ledger.pending.find((candidate) => pendingName(candidate) === name);
  if (!file) {
    const message = `No SQL named "${name}" is pending. List it with GET /v1/projects/{id}/database.`;
    throw new RequestError(404, "pending_not_found", message);
  }
  return file;
}

export async function pendingDetail(
  ledger: MigrationLedger,
  checks: Checks,
  name: string,
): Promise<PendingDetail> {
  const { sql } = find(ledger, name);
  const history = await ledger.backend.history(ledger.migrations);
  const [before, after] = [await checks.endState(history), await checks.migration(history, { sql })];
  return { sql, ...(await impactOf(ledger.backend, ledger.head, before, after)) };
}

async function promote(
  ledger: MigrationLedger,
  file: MigrationFile,
  judged: Pick<Proposal, "sql" | "types" | "findings" | "openings">,
  send: (attempt: Attempt) => Promise<Outcome>,
): Promise<PendingResult> {
  const requestHash = entryBehind(ledger, file)?.requestHash ?? hashOf(file);
  const origin = {
    id: randomUUID(),
    runId: null,
    name: migrationName(file.name),
    replaces: file.path,
    requestHash,
  };
  const entry = await ledger.enter({ ...judged, ...origin, verdict: "review" }, send);
  return { commit: await ledger.commit(), path: pathOf(entry) };
}

/** The database may have changed since the SQL was held, so it is gated again. A person can't approve a leak. */
export async function approvePending(
  ledger: MigrationLedger,
  checks: Checks,
  name: string,
): Promise<PendingResult> {
  const file = find(ledger, name);
  const history = await ledger.backend.history(ledger.migrations);
  const { verdict, findings, openings, recordedSql, types } = await checks.migration(history, {
    sql: file.sql,
  });
  if (verdict === "reject") {
    const faults = describeFindings(findings.filter(({ severity }) => severity === "error"));
    const message = `The gate rejects this SQL on today's database. Discard it and ask for the change again.\n${faults}`;
    throw new RequestError(409, "migration_rejected", message);
  }
  const judged = { sql: recordedSql ?? file.sql, types: types ?? null, findings, openings };
  return promote(ledger, file, judged, (attempt) => ledger.backend.apply(attempt));
}

export async function markPendingApplied(
  ledger: MigrationLedger,
  checks: Checks,
  name: string,
): Promise<PendingResult> {
  const file = find(ledger, name);
  const { findings = [], openings = {} } = entryBehind(ledger, file) ?? {};
  // SQL that the shadow can't run leaves the types as they are.
  const history = await ledger.backend.history([...ledger.migrations, file]);
  const types = (await checks.endState(history)).tables ? await checks.types(history) : null;
  return promote(ledger, file, { sql: file.sql, types, findings, openings }, (attempt) =>
    ledger.backend.adopt(attempt),
  );
}

export async function discardPending(ledger: MigrationLedger, name: string): Promise<PendingResult> {
  const file = find(ledger, name);
  const message = `Discard the pending migration ${file.name}`;
  return {
    commit: await commitOnHead(ledger.project, message, (head) => head.with({ [file.path]: null })),
    path: null,
  };
}
