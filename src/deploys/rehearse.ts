// Tries a publish on a copy of live: migrate, gate, use the new build, and use the published one.

import { loadModule } from "libpg-query";
import type { Deploy, Hold, Rehearsal } from "../api/deploys.ts";
import { preventsVerified } from "../api/gaps.ts";
import type { Databases } from "../backend/databases.ts";
import { type Connection, isSameDatabase } from "../backend/environments/environments.ts";
import { asHistory, MIGRATIONS, type Migration, pathIn, sqlFilesIn } from "../backend/migration-files.ts";
import { isCarriedTo } from "../backend/moving/carry-live.ts";
import { forCheck } from "../backend/owner/variables.ts";
import { driftIn } from "../backend/schema/compare.ts";
import { applyTogether, build, FileRefused } from "../backend/sql/apply.ts";
import { keepOwnRows, rowChanges, type TableChange } from "../backend/sql/row-changes.ts";
import type { Captured } from "../browser/page-capture.ts";
import type { Checker } from "../gates/checker.ts";
import { splitByAge } from "../gates/old-faults.ts";
import type { Tried } from "../gates/rehearse.ts";
import { messageOf } from "../platform/errors.ts";
import { isConnectionFault } from "../platform/store/database.ts";
import type { Site } from "../preview/builder.ts";
import type { Project } from "../projects/projects.ts";
import type { Tree } from "../projects/tree.ts";
import type { Finding } from "../rls/index.ts";
import { copiesRows, dataStatements } from "./data-statements.ts";
import { faultHold, findingHold, rowHolds } from "./holds.ts";
import { type LiveData, liveDataFor } from "./live-data.ts";
import { mailStateOf, mailWarning, SET_SMTP } from "./mail-warning.ts";
import { RehearsalCopy } from "./rehearsal-copy.ts";
import { providerHolds } from "./site/provider-holds.ts";

export type RehearsalParts = { databases: Databases; checker: Pick<Checker, "rehearse"> };

export type Candidate = {
  project: Project;
  tree: Tree;
  site: Site | undefined;
  /** Whether its public pages are wanted. */
  captures: boolean;
  connection: Connection;
  copiesData: boolean;
  /** Whether the gates have used this very tree. */
  isVerified: boolean;
  /** What visitors have now, on each target. */
  published: Tree[];
  signal: AbortSignal;
};

export type Rehearsed = {
  holds: Hold[];
  rehearsal: Rehearsal;
  check: NonNullable<Deploy["check"]>;
  captured?: Captured;
};

const notChecked = (what: string, error: unknown): Hold => ({
  kind: "not_checked",
  message: `${what} could not be checked: ${messageOf(error)}`,
});

export function migrationFailed({ file, message }: FileRefused): Hold {
  return {
    kind: "migration_failed",
    message: `${pathIn(MIGRATIONS, file as Migration)} fails on live's data: ${message}. Nothing was applied.`,
  };
}

/** Applies the waiting migrations to the copy, and counts what they do to its rows. */
async function migrate(
  copy: RehearsalCopy,
  { waiting, isFirstBuild, source }: LiveData,
): Promise<TableChange[]> {
  if (waiting.length === 0) {
    return [];
  }
  const { database } = await copy.open();
  const kept = source && (await keepOwnRows(database));
  await (isFirstBuild ? build : applyTogether)(database, waiting);
  return kept ? rowChanges(database, kept) : [];
}

/** What the RLS gate finds in the schema that live will have, and doesn't in the one that it has. */
async function gate(
  { project, signal }: Candidate,
  data: LiveData,
  isNewDatabase: boolean,
  trustsNoAddress: boolean,
  { databases }: RehearsalParts,
): Promise<Hold[]> {
  const checks = databases.checks.of(project.accountId);
  const history = [...data.history, ...asHistory(data.waiting)];
  const mayTrust = trustsNoAddress && history.some(({ sql }) => /email/i.test(sql));
  if (!isNewDatabase && data.waiting.length === 0 && !mayTrust) {
    return [];
  }
  const after = await checks.endState(history, signal);
  const errors = after.findings.filter(({ severity }) => severity === "error");
  const before =
    errors.length > 0 && !isNewDatabase ? (await checks.endState(data.history, signal)).findings : [];
  const isOld = ({ code, object, policy }: Finding) =>
    code !== "unproven" &&
    before.some((old) => old.code === code && old.object === object && old.policy === policy);
  const unproven = after.findings.filter(
    ({ code, severity }) => code === "unproven" && severity === "review",
  );
  const trusting = trustsNoAddress ? after.findings.filter(({ code }) => code === "trusts_address") : [];
  const why =
    "trusts an email address, and anyone can sign up with someone else's while addresses aren't confirmed.";
  return [
    ...[...errors.filter((finding) => !isOld(finding)), ...unproven].map(findingHold),
    ...trusting.map(
      ({ object }): Hold => ({ kind: "trusts_address", message: `${object} ${why} ${SET_SMTP}` }),
    ),
  ];
}

/** Uses the new build, and the published ones if the schema moves under them. A fault that live has already holds nothing. */
async function useBuilds(
  candidate: Candidate,
  data: LiveData,
  copies: Record<"before" | "after", RehearsalCopy>,
  { checker }: RehearsalParts,
) {
  const { project, tree, site, published, signal } = candidate;
  const uses = !candidate.isVerified || (data.waiting.length + data.ahead.length > 0 && published.length > 0);
  const added = async (faults: Tried["faults"], old = published[0]) => {
    const known =
      old && faults.length > 0
        ? await checker.rehearse(project, old, {
            lease: copies.before.lease,
            uses: true,
            suspects: faults,
            signal,
          })
        : undefined;
    return splitByAge(faults, known?.faults ?? []).added;
  };
  const tried = await checker.rehearse(project, tree, {
    lease: copies.after.lease,
    site,
    uses,
    captures: candidate.captures,
    signal,
  });
  await copies.after.checkMade();
  const holds = (await added(tried.faults)).map((fault) => faultHold("fault", fault));
  for (const old of data.waiting.length > 0 ? published.filter(({ id }) => id !== tree.id) : []) {
    const { faults } = await checker.rehearse(project, old, {
      lease: copies.after.lease,
      uses: true,
      signal,
    });
    holds.push(...(await added(faults, old)).map((fault) => faultHold("open_tabs", fault)));
  }
  const missing = tried.gaps.filter(preventsVerified);
  // A part that a check can't reach is no reason to hold every publish of that app.
  const unmade = missing.filter(({ kind }) => kind === "skipped" || kind === "not_judged");
  holds.push(...unmade.map(({ message }) => notChecked("The build", message)));
  const faults = tried.faults.map(({ route, file, line, message }) => ({ route, file, line, message }));
  const status = faults.length > 0 ? "failed" : unmade.length > 0 ? "skipped" : "passed";
  const check = { status, faults, ...(status === "skipped" && { note: unmade[0]?.message }) } as const;
  return {
    holds,
    check,
    captured: tried.captured,
    notes: missing.filter((gap) => !unmade.includes(gap)).map(({ message }) => message),
  };
}

/** A hosted database's rows aren't copied, so whatever could change them is asked about. */
async function hostedHolds(
  { project, tree }: Candidate,
  data: LiveData,
  { databases }: RehearsalParts,
): Promise<Hold[]> {
  const { live, waiting } = data;
  if (live.connection.mode === "paste") {
    const files = waiting.map(({ path }) => path).join(", ");
    return waiting.length > 0
      ? [
          {
            kind: "sql_to_run",
            message: `Run these in Supabase's SQL editor, in this order, and then confirm: ${files}.`,
          },
        ]
      : [];
  }
  const isEmpty =
    waiting.length > 0 &&
    (await databases.checks.of(project.accountId).endState(data.history)).tables?.length === 0;
  const clashes = await databases.hosted.clashes(
    project,
    live,
    tree,
    await databases.variables.sealed(project.id, "live"),
  );
  return [
    ...(isEmpty ? [] : dataStatements(waiting)).map(
      (statement): Hold => ({
        kind: "changes_rows",
        message: `This may change or remove rows: ${statement}.`,
      }),
    ),
    ...clashes.map(
      (what): Hold => ({
        kind: "replaces_hosted",
        message: `This replaces ${what}, which was not sent to Supabase from here.`,
      }),
    ),
  ];
}

export async function rehearse(candidate: Candidate, parts: RehearsalParts): Promise<Rehearsed> {
  const { project, tree, connection, copiesData, signal } = candidate;
  const { databases } = parts;
  const { environments, variables } = databases;
  await loadModule();
  const files = sqlFilesIn(tree, MIGRATIONS);
  const now = await environments.of(project.id, "live");
  const data = await environments.withLock(project.id, () =>
    liveDataFor(project, { connection, copiesData, files }, databases),
  );
  const isMove = now.isPublished && !isSameDatabase(now.connection, connection);
  const isHosted = connection.mode !== "embedded";
  const mail = await mailStateOf(data.live, databases);
  const rehearsal: Rehearsal = { migrations: data.waiting.map(({ path }) => path), rows: [], notes: [] };
  const holds: Hold[] = [
    ...driftIn(data).map(findingHold),
    ...(await providerHolds(tree, data.live, databases)),
    ...(isHosted ? await hostedHolds(candidate, data, parts) : []),
  ];
  let check: Rehearsed["check"] = { status: "skipped", faults: [], note: "The migrations must apply first." };
  let captured: Captured | undefined;
  if (isMove) {
    holds.push({
      kind: "moves_database",
      message: (await isCarriedTo(now, connection, databases))
        ? "This moves the live app to Supabase with its users, rows and files, which replace any rows that the app's tables have there. The site is closed while they are copied, and users sign in again with their passwords."
        : "This moves the live app to another database. Its users, rows and files stay in the one that it has now: only an embedded database's go along, and only to a project in your Supabase account that has no users.",
    });
  }
  rehearsal.notes.push(
    ...(isHosted ? ["It was rehearsed on the Supabase project's schema alone, with none of its rows."] : []),
    ...(data.ahead.length > 0
      ? [`Live keeps the migrations that this version lacks: ${data.ahead.join(", ")}.`]
      : []),
    ...[mailWarning(tree, data.live, mail) ?? []].flat(),
  );

  const values = forCheck(await variables.of(project.id, "live"));
  const [before, after] = [0, 1].map(() => new RehearsalCopy(project.id, values, data.copy, databases)) as [
    RehearsalCopy,
    RehearsalCopy,
  ];
  const unlessStopped = (what: string) => (error: unknown) => {
    signal.throwIfAborted();
    return isConnectionFault(error) ? Promise.reject(error) : [notChecked(what, error)];
  };
  const tryOnCopy = async (): Promise<Hold[]> => {
    const changes = await migrate(after, data);
    rehearsal.rows = changes.map(({ table, added, changed, removed }) => ({
      table,
      added,
      changed,
      removed,
    }));
    holds.push(...rowHolds(changes, copiesRows(data.waiting)));
    const used = await useBuilds(candidate, data, { before, after }, parts);
    ({ check, captured } = used);
    rehearsal.notes.push(...used.notes);
    return used.holds;
  };
  const found = await Promise.allSettled([
    gate(candidate, data, isMove || !now.isPublished, mail?.confirmsEmail === false, parts).catch(
      unlessStopped("The database's rules"),
    ),
    // A hosted project may take what the copy of its schema can't.
    tryOnCopy().catch((error) =>
      error instanceof FileRefused && !isHosted
        ? [migrationFailed(error)]
        : unlessStopped("The publish")(error),
    ),
  ]);
  await Promise.all([before.remove(), after.remove()]);
  for (const outcome of found) {
    holds.push(...(outcome.status === "fulfilled" ? outcome.value : await Promise.reject(outcome.reason)));
  }
  return { holds, rehearsal, check, captured };
}
