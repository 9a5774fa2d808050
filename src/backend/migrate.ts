import { randomUUID } from "node:crypto";
import { Refusal } from "../platform/errors.ts";
import type { Access } from "../rls/index.ts";
import { type Checks, describeFindings, hashOf } from "./checks.ts";
import { type Entry, pathOf } from "./ledger-records.ts";
import { migrationName } from "./migration-files.ts";
import type { MigrationLedger, Proposal } from "./migration-ledger.ts";

export type MigrationRequest = { name: string; sql: string; access?: Access };

export type Judgement = { repeats: Entry } | { proposal: Proposal };

/** Gates a migration against what the database holds, or finds that this very call was answered before. */
export async function judgeMigration(
  ledger: MigrationLedger,
  checks: Checks,
  request: MigrationRequest & { runId: string; signal: AbortSignal },
): Promise<Judgement> {
  const { sql, access = {}, runId, signal } = request;
  const name = migrationName(request.name);
  const requestHash = hashOf([name, sql.replaceAll("\r\n", "\n").trim(), Object.entries(access).sort()]);
  await ledger.reconcile();

  const { migrations, pending } = ledger;
  const paths = new Set([...migrations, ...pending].map(({ path }) => path));
  const repeats = ledger.entries.findLast(
    (entry) => entry.requestHash === requestHash && entry.status !== "intended" && paths.has(pathOf(entry)),
  );
  if (repeats) {
    return { repeats };
  }

  const history = await ledger.backend.history(migrations, signal);
  const { verdict, findings, openings, recordedSql, types } = await checks
    .of(ledger.project.accountId)
    .migration(history, { sql, access }, signal);
  if (verdict === "reject") {
    const faults = findings.filter(({ severity }) => severity !== "warning");
    throw new Refusal(
      `Verdict: reject. Nothing was applied or saved. Fix these and send the whole migration again:\n${describeFindings(faults)}`,
    );
  }
  const news = findings.filter(({ inHistory }) => !inHistory);
  const judged = { verdict, findings: news, openings, sql: recordedSql ?? sql, types: types ?? null };
  return { proposal: { ...judged, id: randomUUID(), runId, name, requestHash, replaces: null } };
}

export function recordMigration(ledger: MigrationLedger, proposal: Proposal): Promise<Entry> {
  return proposal.verdict === "review"
    ? ledger.hold(proposal)
    : ledger.enter(proposal, (attempt) => ledger.backend.apply(attempt));
}
