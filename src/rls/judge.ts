import { Applier, type Migration, parseMigration, refuseEarlyEnumUse } from "./apply.ts";
import { type Catalog, readCatalog } from "./catalog/catalog.ts";
import { grantsToAdd } from "./catalog/grants.ts";
import { readLayout, renamesBetween } from "./catalog/layout.ts";
import { destructiveChanges } from "./destructive.ts";
import { excuseOldFaults, type Fault, toFindings, Unappliable, verdictOf } from "./faults.ts";
import { examine } from "./probe/examine.ts";
import type { Job } from "./process/messages.ts";
import type { SqlCheckResult } from "./schemas.ts";
import type { Shadow } from "./shadow/shadow.ts";
import { generateTypes } from "./shadow/typescript.ts";
import { declarationLines, fromAccess, type Openings } from "./sql/openings.ts";

/** One check, from text to verdict. `onApplied` is told when the SQL has applied and probing starts. */
export async function judge(
  shadow: Shadow,
  job: Job,
  onApplied: () => Promise<void>,
): Promise<SqlCheckResult> {
  try {
    return await judgeAppliable(shadow, job, onApplied);
  } catch (error) {
    if (error instanceof Unappliable) {
      return { verdict: verdictOf([error.finding]), findings: [error.finding], openings: {}, grid: [] };
    }
    throw error;
  }
}

async function judgeAppliable(
  shadow: Shadow,
  job: Job,
  onApplied: () => Promise<void>,
): Promise<SqlCheckResult> {
  const files = job.files.map(parseMigration);
  const migration = job.task === "migration" ? files.at(-1) : undefined;
  const history = migration ? files.slice(0, -1) : files;

  const applier = new Applier(shadow, true);
  const oldOpenings = applyAll(shadow, applier, history, new Map());
  const before = readLayout(shadow);
  let openings = oldOpenings;
  if (migration) {
    refuseEarlyEnumUse(migration);
    applier.endHistory();
    openings = applyAll(shadow, applier, [migration], oldOpenings);
  }
  const after = readLayout(shadow);
  const declared = spelledAsInCatalog(fromAccess(job.access), after.names);
  openings = new Map([...openings, ...declared]);
  await onApplied();

  const types = job.types ? await generateTypes(shadow) : undefined;
  if (job.task === "types") {
    return { verdict: "accept", findings: [], openings: {}, grid: [], types };
  }
  const catalog = readCatalog(shadow);
  const examination = examine(shadow, catalog, openings);
  let faults: Fault[] = examination.faults;
  if (migration && history.length > 0 && verdictOf(faults) !== "accept") {
    applyAll(shadow, new Applier(shadow, true), history, new Map());
    const old = examine(shadow, readCatalog(shadow), oldOpenings).faults;
    const renames = renamesBetween(before, after);
    faults = excuseOldFaults(faults, old, (name) => [...renames].find(([, to]) => to === name)?.[0] ?? name);
  }
  const findings = toFindings([
    ...faults,
    ...(migration ? destructiveChanges(migration, before, after, catalog) : []),
  ]);
  const result: SqlCheckResult = {
    verdict: verdictOf(findings),
    findings,
    openings: Object.fromEntries([...openings].filter(([, list]) => list.length > 0)),
    grid: examination.grid,
    ...(job.types && { tables: tablesOf(catalog) }),
  };
  if (result.verdict === "reject") {
    return result;
  }
  if (migration) {
    const strict = new Applier(shadow, false);
    for (const file of files) {
      strict.apply(file);
    }
    result.recordedSql = recordedText(
      migration,
      declared,
      grantsToAdd(catalog, readCatalog(shadow), openings),
    );
  }
  return types === undefined ? result : { ...result, types };
}

function tablesOf({ relations }: Catalog): SqlCheckResult["tables"] {
  return relations
    .filter(({ platform }) => !platform)
    .map(({ label, columns }) => ({
      name: label,
      columns: columns.map(({ name, type, notNull }) => ({ name, type, nullable: !notNull })),
    }));
}

/** An opening follows its table through a rename and ends when the table is dropped. */
function applyAll(shadow: Shadow, applier: Applier, migrations: Migration[], inForce: Openings): Openings {
  let openings = inForce;
  for (const migration of migrations) {
    const before = openings.size > 0 ? readLayout(shadow) : undefined;
    applier.apply(migration);
    if (!before && migration.openings.size === 0) {
      continue;
    }
    const after = readLayout(shadow);
    const renames = before ? renamesBetween(before, after) : new Map<string, string>();
    const kept = [...openings]
      .map(([name, list]) => [renames.get(name) ?? name, list] as const)
      .filter(([name]) => after.names.has(name) || !before?.names.has(name));
    openings = new Map([...kept, ...spelledAsInCatalog(migration.openings, after.names)]);
  }
  return openings;
}

/** `POSTS` means `posts`, as in SQL, unless a table has exactly that name. */
function spelledAsInCatalog(openings: Openings, names: Set<string>): Openings {
  const spell = (name: string): string =>
    names.has(name) || !names.has(name.toLowerCase()) ? name : name.toLowerCase();
  return new Map([...openings].map(([name, list]) => [spell(name), list]));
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
