import { randomUUID } from "node:crypto";
import type { Impact } from "../api/backend.ts";
import { Refusal } from "../platform/errors.ts";
import type { Tree } from "../projects/tree.ts";
import type { Access } from "../rls/index.ts";
import { type Checks, describeFindings, hashOf } from "./checks.ts";
import { impactOf } from "./impact.ts";
import { type Entry, pathOf } from "./ledger-records.ts";
import { MIGRATIONS, migrationName, pathIn } from "./migration-files.ts";
import type { MigrationLedger, Proposal } from "./migration-ledger.ts";

export type MigrationRequest = { name: string; sql: string; access?: Access };

export type Judgement = { repeats: Entry } | { proposal: Proposal; impact(tree: Tree): Promise<Impact> };

/**
 * Gates a migration against what the database holds, or finds that this very call was answered before. With
 * `mayAsk`, a call that was left pending is judged anew, since the user can now be asked.
 */
export async function judgeMigration(
  ledger: MigrationLedger,
  checks: Checks,
  request: MigrationRequest & { runId: string; signal: AbortSignal; mayAsk?: boolean },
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
  const waiting = ledger.waitingFor(runId);
  if (repeats && !(request.mayAsk && repeats.status === "pending" && !waiting.includes(repeats))) {
    return { repeats };
  }

  const history = [
    ...(await ledger.backend.history(migrations, signal)),
    ...waiting.map((entry) => ({ name: pathIn(MIGRATIONS, entry), sql: entry.sql })),
  ];
  const own = checks.of(ledger.project.accountId);
  const result = await own.migration(history, { sql, access }, signal);
  const { verdict, findings, openings, recordedSql, types } = result;
  if (verdict === "reject") {
    const faults = findings.filter(({ severity }) => severity !== "warning");
    throw new Refusal(
      `Verdict: reject. Nothing was applied or saved. Fix these and send the whole migration again:\n${describeFindings(faults)}`,
    );
  }
  const news = findings.filter(({ inHistory }) => !inHistory);
  const judged = { verdict, findings: news, openings, sql: recordedSql ?? sql, types: types ?? null };
  return {
    proposal: { ...judged, id: randomUUID(), runId, name, requestHash, replaces: null },
    impact: async (tree) => impactOf(ledger.backend, tree, await own.endState(history, signal), result),
  };
}

/** What follows a migration that waits for its run's commit must wait too. */
export async function recordMigration(
  ledger: MigrationLedger,
  proposal: Proposal,
  isApproved = false,
): Promise<Entry> {
  if (proposal.verdict === "review" && !isApproved) {
    const same = ledger.entries.find(
      (entry) =>
        entry.requestHash === proposal.requestHash &&
        ledger.pending.some(({ path }) => path === pathOf(entry)),
    );
    return same ?? ledger.hold(proposal);
  }
  return isApproved || ledger.waitingFor(proposal.runId ?? "").length > 0
    ? ledger.holdForCommit(proposal)
    : ledger.enter(proposal, (attempt) => ledger.backend.apply(attempt));
}

/**
 * Applies what waited for the run's commit, and gives the changes that the run's files need: a hosted database
 * chooses its own versions. If one fails, it and those after it are dropped.
 */
export async function applyAtCommit(
  ledger: MigrationLedger,
  checks: Checks,
  runId: string,
): Promise<{ changes: Record<string, string | null>; failure?: Error }> {
  const waiting = ledger.waitingFor(runId);
  const removed = Object.fromEntries(waiting.map((entry) => [pathIn(MIGRATIONS, entry), null]));
  try {
    for (const { atCommit, ...entry } of waiting) {
      await ledger.enter({ ...entry, types: atCommit?.types ?? null }, (attempt) =>
        ledger.backend.apply(attempt),
      );
    }
    return { changes: { ...removed, ...ledger.uncommittedFiles } };
  } catch (error) {
    for (const entry of ledger.waitingFor(runId)) {
      await ledger.forget(entry);
    }
    const types = await checks
      .of(ledger.project.accountId)
      .types(await ledger.backend.history(ledger.migrations));
    const changes = {
      ...removed,
      ...ledger.uncommittedFiles,
      [ledger.project.template.databaseTypes]: types,
    };
    return { changes, failure: error as Error };
  }
}
