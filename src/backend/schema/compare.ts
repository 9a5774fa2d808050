import { hash } from "node:crypto";
import { loadModule, scanSync } from "libpg-query";
import type { Finding, SqlFile } from "../../rls/index.ts";
import { declarationLines } from "../../rls/sql/openings.ts";
import { plainSql } from "../../rls/sql/statements.ts";
import type { Comparison } from "../backend.ts";
import type { Checks } from "../checks.ts";
import { asHistory, MIGRATIONS, type MigrationFile, nameOf, pathIn } from "../migration-files.ts";
import { type Held, hashOfSql, heldBy } from "../sql/apply.ts";
import { type AppDatabase, ask, sql } from "../sql/database.ts";
import { DESCRIBE, type Described, schemaSql } from "../sql/describe.ts";

/** The version of a schema that a database got whole from another, in place of the migrations that built that. */
export const BASELINE = "0";

/** The same for SQL that differs only in comments, spacing and line ends. The parser's module must be loaded. */
export function digestOf(text: string): string {
  const plain = plainSql(text);
  try {
    const tokens = plain.trim() ? scanSync(plain).tokens : [];
    return hash(
      "sha256",
      JSON.stringify(tokens.map((token) => token.text).filter((word) => !/^(--|\/\*|;$)/.test(word))),
    );
  } catch {
    return hash("sha256", plain);
  }
}

/** Openings are declared in git, and a catalog doesn't keep them. */
export async function openingsFile(
  files: MigrationFile[],
  checks: Checks,
  signal?: AbortSignal,
): Promise<SqlFile> {
  const declares = files.some((file) => /stagewright:/i.test(file.sql));
  const { openings } = await checks.endState(declares ? asHistory(files) : [], signal);
  return { name: "declared openings", sql: declarationLines(new Map(Object.entries(openings))).join("\n") };
}

/** Each file with the migration that it is in the database. One that got another version is known by its SQL. */
function matched(files: MigrationFile[], held: Held[]): Map<MigrationFile, Held> {
  const pairs = new Map<MigrationFile, Held>();
  const free = new Set(held);
  const tests: ((file: MigrationFile, row: Held) => boolean)[] = [
    (file, row) => file.version === row.version && file.name === row.name,
    (file, row) => row.hash === hashOfSql(file.sql),
    (file, row) => file.version === row.version,
  ];
  for (const isSame of tests) {
    for (const file of files.filter((each) => !pairs.has(each))) {
      const row = [...free].find((each) => isSame(file, each));
      if (row) {
        pairs.set(file, row);
        free.delete(row);
      }
    }
  }
  return pairs;
}

export type EmbeddedComparison = Comparison & { isFirstBuild: boolean };

/** With no `checks`, a history that has to be read from the catalog lacks its openings. */
export async function compareEmbedded(
  database: AppDatabase,
  files: MigrationFile[],
  checks?: Checks,
): Promise<EmbeddedComparison> {
  await loadModule();
  const held = await heldBy(database);
  const pairs = matched(files, held);
  const changed: MigrationFile[] = [];
  const history = new Map(held.map((row) => [row, { name: pathIn(MIGRATIONS, row), sql: row.sql }]));
  for (const [file, row] of pairs) {
    const isSame =
      row.hash === hashOfSql(file.sql) || (row.sql !== null && digestOf(row.sql) === digestOf(file.sql));
    if (row.sql === null && isSame) {
      await ask(
        database,
        sql`update stagewright.migrations set sql = ${file.sql} where version = ${row.version} and name = ${row.name}`,
      );
    }
    // An empty one came with the baseline. Git's text is used where it can be, since its comments declare openings.
    if (row.sql !== "" && isSame) {
      history.set(row, { name: file.path, sql: file.sql });
    } else if (row.sql !== "") {
      changed.push(file);
    }
  }
  const known = [...history.values()].filter((file): file is SqlFile => file.sql !== null);
  const isWhole = known.length === held.length;
  const described = isWhole
    ? known
    : [
        {
          name: "the database",
          sql: schemaSql(await ask<Described>(database, `set search_path = pg_catalog; ${DESCRIBE}`)),
        },
      ];
  const needsOpenings = checks && (!isWhole || held.some(({ version }) => version === BASELINE));
  const matchedRows = new Set(pairs.values());
  return {
    history: [...described, ...(needsOpenings ? [await openingsFile([...pairs.keys()], checks)] : [])],
    waiting: files.filter((file) => !pairs.has(file)),
    changed,
    ahead: held.filter((row) => !matchedRows.has(row) && row.version !== BASELINE).map(nameOf),
    isFirstBuild: held.every(({ isBuilding }) => isBuilding),
  };
}

export function driftIn({ changed }: Pick<Comparison, "changed">): Finding[] {
  return changed.map(({ path }) => ({
    code: "drift",
    severity: "error",
    object: path,
    file: path,
    message: "The file was changed after the database got it, and the database holds what it said before.",
    fix: "Put the file back as it was, and make the change in a new migration.",
  }));
}
