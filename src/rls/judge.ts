import { standInsFor, withStandIns } from "./app/stand-ins.ts";
import { grantsToAdd } from "./catalog/grants.ts";
import { renamesBetween } from "./catalog/layout.ts";
import { affectedBy, changedBetween, nodeOf, printsOf } from "./changes.ts";
import { destructiveChanges } from "./destructive.ts";
import { excuse, excuseOldFaults, type Fault, toFindings, Unappliable, verdictOf } from "./faults.ts";
import { type History, type State, spelledAsInCatalog, withDeclared } from "./history.ts";
import { writtenPasswords } from "./passwords.ts";
import { Places } from "./places.ts";
import { type Examined, examine, type Step } from "./probe/examine.ts";
import { inspect } from "./probe/inspection.ts";
import type { Answer, Job, Progress } from "./process/messages.ts";
import { endingRecursion, isNews, withLeaksBehind, withoutBroken } from "./recursion.ts";
import { gapFindings, reportOf } from "./replay/gaps.ts";
import { type Migration, parseMigration } from "./replay/migration.ts";
import { describeApp } from "./roles/describe.ts";
import type { SqlCheckResult } from "./schemas.ts";
import { modelOf } from "./seed/model.ts";
import type { Shadow } from "./shadow/shadow.ts";
import { generateTypes } from "./shadow/typescript.ts";
import { declarationLines, fromAccess, type Openings } from "./sql/openings.ts";

/** One check, from text to verdict. `tell` hears of each step once the SQL has applied. */
export async function judge(
  shadow: Shadow,
  history: History,
  job: Job,
  tell: (progress: Progress) => Promise<void>,
): Promise<Answer> {
  const source = job.task === "migration" ? job.files.at(-1) : undefined;
  const migration = source && parseMigration(source);
  const before = await history.reach(migration ? job.files.slice(0, -1) : job.files);
  const replay = reportOf(before.skipped, before.files, before.layout.names);
  let gaps = gapFindings(before.skipped, replay, before.files, migration);
  const access = fromAccess(job.access);
  let after: State;
  try {
    after = migration ? await history.add(before, migration, access) : withDeclared(before, access);
  } catch (error) {
    if (!(error instanceof Unappliable)) {
      throw error;
    }
    const findings = toFindings([error.finding, ...gaps]);
    return { result: { verdict: verdictOf(findings), findings, openings: {}, grid: [] } };
  }

  const places = new Places(after.files);
  const destructive = migration ? destructiveChanges(migration, before, after) : [];
  const isJudged = job.task !== "replay" && job.task !== "describe";
  const passwords = isJudged ? writtenPasswords(migration ? [migration] : after.files) : [];
  // A check that is cut short may still be approved, so what is recorded is ready before any probe.
  const record: Pick<SqlCheckResult, "recordedSql" | "types"> = {};
  const resultOf = (faults: Fault[], grid: SqlCheckResult["grid"] = []): SqlCheckResult => {
    const findings = toFindings(
      [...faults, ...destructive, ...passwords, ...gaps].map((fault) => places.locate(fault)),
    );
    const openings = Object.fromEntries([...after.openings].filter(([, list]) => list.length > 0));
    const verdict = verdictOf(findings);
    return {
      verdict,
      findings,
      openings,
      grid,
      ...(replay.skipped.length > 0 && { replay }),
      ...(verdict !== "reject" && record),
    };
  };
  const hasHistory = migration !== undefined && before.files.length > 0;
  let told = -1;
  let stepsKnown = 0;
  const report = ({ faults, ...step }: Step): Promise<void> => {
    stepsKnown = step.total;
    const hasChanged = faults.length !== told;
    told = faults.length;
    const soFar = hasChanged
      ? resultOf(hasHistory ? excuseUntouched(faults, before, after) : faults)
      : undefined;
    return tell({ ...step, soFar });
  };

  await report({ done: 0, total: 1, untried: ["anything"], faults: [] });
  if (job.task === "describe") {
    return { result: resultOf([]), description: describeApp(shadow, after) };
  }
  const types = job.types ? await generateTypes(shadow) : undefined;
  Object.assign(record, types && { types });
  if (migration) {
    const grants = grantsToAdd(after.catalog, after.openings);
    record.recordedSql = recordedText(migration, spelledAsInCatalog(access, after.layout), grants);
  }
  told = -1;
  if (job.task === "replay") {
    return { result: { ...resultOf([]), replay, types } };
  }
  const app = job.code && (await import("./app/read-queries.ts")).readAppUse(job.code);
  const pastRecursion = async (state: State, examined: Examined): Promise<Fault[]> => {
    const { faults } = examined;
    const mends = endingRecursion(modelOf(state.catalog), faults);
    if (mends.length === 0) {
      return faults;
    }
    history.rewind();
    for (const sql of mends) {
      shadow.apply(sql);
    }
    // The time allowed grows with the steps, so those already done must still count.
    const earlier = stepsKnown;
    const reportBoth = ({ done, total, untried, faults: found }: Step): Promise<void> =>
      report({
        done: earlier + done,
        total: earlier + total,
        untried,
        faults: withLeaksBehind(faults, found),
      });
    const mended = await examine(shadow, state, withoutBroken(examined), reportBoth, app, (fault) =>
      isNews(fault, faults),
    );
    return withLeaksBehind(faults, mended.faults);
  };
  const standIns = job.code && standInsFor(job.code, job.files, before.skipped);
  if (standIns) {
    const completed = withDeclared(await history.reach(standIns.files), access);
    // What failed only for want of those tables is tried after all.
    const stillSkipped = new Set(completed.skipped.map(({ file, line }) => `${file}:${line}`));
    gaps = gaps.filter(({ object, file, line }) => object !== `${file}:${line}` || stillSkipped.has(object));
    const examined = await examine(shadow, completed, undefined, report, app);
    const result = withStandIns(resultOf(await pastRecursion(completed, examined), examined.grid), standIns);
    return { result: { ...result, ...(job.types && { tables: tablesOf(after) }) }, examined };
  }
  const examined = await examine(shadow, after, job.known, report, app);
  let faults = migration ? examined.faults : await pastRecursion(after, examined);
  if (hasHistory && verdictOf(faults) !== "accept") {
    history.rewind();
    faults = await excuseHistory(shadow, before, after, [job.known, examined]);
  }
  const result = resultOf(
    hasHistory ? markOldWarnings(faults, before, after, job.known) : faults,
    examined.grid,
  );
  if (job.types) {
    result.tables = tablesOf(after);
  }
  return { result, examined };
}

async function excuseHistory(
  shadow: Shadow,
  before: State,
  after: State,
  [known, examined]: [Examined | undefined, Examined],
): Promise<Fault[]> {
  const old = await examine(shadow, before, isOf(known, before) ? known : examined);
  const renames = [...renamesBetween(before.layout, after.layout)];
  return excuseOldFaults(
    examined.faults,
    old.faults,
    (name) => renames.find(([, to]) => to === name)?.[0] ?? name,
  );
}

/** Until the history has been probed too, a fault is old if the catalog showed it or nothing near it changed. */
function excuseUntouched(faults: Fault[], before: State, after: State): Fault[] {
  if (verdictOf(faults) === "accept") {
    return faults;
  }
  const changed = changedBetween(printsOf(before), printsOf(after));
  const affected = changed && affectedBy(modelOf(after.catalog), changed);
  const isOld = ({ object, involves = [object] }: Fault): boolean =>
    affected !== undefined && !involves.some((label) => affected.has(nodeOf(label)));
  const shown = [...inspect(modelOf(before.catalog), before.openings)];
  return excuseOldFaults(faults, shown, (name) => name).map((fault) =>
    fault.involves && isOld(fault) ? excuse(fault) : fault,
  );
}

function markOldWarnings(faults: Fault[], before: State, after: State, known: Examined | undefined): Fault[] {
  if (faults.every(({ severity, inHistory }) => severity !== "warning" || inHistory)) {
    return faults;
  }
  const changed = changedBetween(printsOf(before), printsOf(after));
  const noted = isOf(known, before) ? known.faults : inspect(modelOf(before.catalog), before.openings);
  const old = new Set([...noted].map(({ message }) => message));
  const isOld = ({ message, involves }: Fault): boolean =>
    old.has(message) || (involves?.every((label) => changed?.has(nodeOf(label)) === false) ?? false);
  return faults.map((fault) => (fault.severity === "warning" && isOld(fault) ? excuse(fault) : fault));
}

function isOf(examined: Examined | undefined, state: State): examined is Examined {
  return examined !== undefined && changedBetween(examined.prints, printsOf(state))?.size === 0;
}

function tablesOf({ catalog }: State): SqlCheckResult["tables"] {
  return catalog.relations
    .filter(({ platform }) => !platform)
    .map(({ label, columns }) => ({
      name: label,
      columns: columns.map(({ name, type, notNull }) => ({ name, type, nullable: !notNull })),
    }));
}

function recordedText(migration: Migration, declared: Openings, grants: string[]): string {
  const last = migration.statements.at(-1);
  const unterminated = last?.end === Buffer.byteLength(migration.sql);
  const sections = [
    declarationLines(
      new Map([...declared].filter(([name, list]) => `${migration.openings.get(name)}` !== `${list}`)),
    ),
    [migration.sql.trim() + (unterminated ? "\n;" : "")],
    grants.length > 0
      ? ["-- Supabase grants nothing by default. These are the grants that the policies need.", ...grants]
      : [],
  ];
  return `${sections
    .map((lines) => lines.join("\n"))
    .filter(Boolean)
    .join("\n\n")}\n`;
}
