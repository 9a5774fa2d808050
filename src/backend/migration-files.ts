import type { Project } from "../projects/projects.ts";
import type { Tree } from "../projects/tree.ts";
import type { Finding, SqlFile } from "../rls/index.ts";
import { DRIZZLE, drizzleNumber, drizzleVersion, isForPostgres, JOURNAL, readJournal } from "./drizzle.ts";

/** It stands for the whole history, which goes on in Drizzle's folder if the project has one. */
export const MIGRATIONS = "supabase/migrations";
export const PENDING = "supabase/pending";
/** The first line of a migration that an import added, for what the app's original database already had. */
export const STAND_IN = "-- Added on import. The app's original database has this already.";

const FILE_NAME = /^(\d+)(?:[_-]([^/]*))?\.sql$/i;
const TIMESTAMP = /^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)$/;

export type Migration = { version: string; name: string; sql: string };
export type MigrationFile = Migration & { path: string };

export function pathIn(folder: string, { version, name }: Omit<Migration, "sql">): string {
  const isDrizzles = folder === MIGRATIONS && drizzleNumber(version) !== undefined;
  return `${isDrizzles ? DRIZZLE : folder}/${nameOf({ version, name })}.sql`;
}

export function byVersion(a: { version: string }, b: { version: string }): number {
  return Math.sign(Number(rankOf(a.version) - rankOf(b.version)));
}

/** A date with no time, or with no seconds, has its place among that day's timestamps, as Supabase gives it. */
function rankOf(version: string): bigint {
  return BigInt(/^20\d{6,11}$/.test(version) ? version.padEnd(14, "0") : version);
}

export function isMigration(path: string): boolean {
  return [MIGRATIONS, DRIZZLE].some((folder) => path.startsWith(`${folder}/`)) && /\.sql$/i.test(path);
}

function foldersOf(tree: Tree, folder: string): string[] {
  return folder === MIGRATIONS && isForPostgres(tree.text(JOURNAL)) ? [MIGRATIONS, DRIZZLE] : [folder];
}

/** The files of a folder that are named as the Supabase CLI or Drizzle names them, oldest first. */
export function sqlFilesIn(tree: Tree, folder: string): MigrationFile[] {
  const files = foldersOf(tree, folder).flatMap((each) =>
    [...tree.files.keys()].flatMap((path) => {
      const [, number, name = ""] =
        (path.startsWith(`${each}/`) && FILE_NAME.exec(path.slice(each.length + 1))) || [];
      if (number === undefined) {
        return [];
      }
      const sql = tree.text(path) ?? "";
      const version = each === DRIZZLE ? drizzleVersion(number, sql.startsWith(STAND_IN)) : number;
      return [{ path, version, name, sql }];
    }),
  );
  return files.sort(byVersion);
}

/** A finding for each SQL file among the migrations that has no version, and so no place in the history. */
export function unversionedIn(tree: Tree): Finding[] {
  const files = sqlFilesIn(tree, MIGRATIONS);
  const isLoose = (path: string) =>
    foldersOf(tree, MIGRATIONS).includes(path.replace(/\/[^./][^/]*\.sql$/i, "")) &&
    !files.some(
      (file) =>
        file.path === path ||
        (file.sql.startsWith(STAND_IN) && file.name === migrationName(path.replace(/.*\//, ""))),
    );
  return [...tree.files.keys()].filter(isLoose).map((path) => ({
    code: "unproven",
    severity: "review",
    object: path,
    file: path,
    line: 1,
    message: "Its name starts with no version, so it is left out of the history, as Supabase leaves it out.",
    fix: "If it was run on your database, give it a version: 20260131120000_name.sql. Otherwise move it out of this folder.",
  }));
}

/** As the file's name has it. */
export const shownVersion = (version: string): string => drizzleNumber(version) ?? version;

export const nameOf = ({ version, name }: Omit<Migration, "sql">): string =>
  `${shownVersion(version)}_${name}`;

export function asHistory(files: MigrationFile[]): SqlFile[] {
  return files.map(({ path, sql }) => ({ name: path, sql }));
}

/** Whether a file describes the database, and so follows it rather than the code. */
export function isDatabaseFile({ template }: Project, path: string): boolean {
  return (
    [MIGRATIONS, DRIZZLE, PENDING].some((folder) => path.startsWith(`${folder}/`)) ||
    path === template.databaseTypes
  );
}

export function versionAt(time: number): string {
  return new Date(time).toISOString().replace(/\D/g, "").slice(0, 14);
}

/** The time now, or a second past the newest version if the clock hasn't got beyond it. */
export function nextVersion(taken: { version: string }[], now = Date.now()): string {
  const last = taken.toSorted(byVersion).at(-1)?.version ?? "0";
  const number = drizzleNumber(last);
  if (number !== undefined) {
    return drizzleVersion(`${BigInt(number) + 1n}`.padStart(number.length, "0"));
  }
  const newest = `${rankOf(last)}`;
  if (BigInt(versionAt(now)) > BigInt(newest)) {
    return versionAt(now);
  }
  const time = Date.parse(newest.replace(TIMESTAMP, "$1-$2-$3T$4:$5:$6Z"));
  const next = Number.isNaN(time) ? "0" : versionAt(time + 1000);
  return BigInt(next) > BigInt(newest) ? next : String(BigInt(newest) + 1n);
}

/** The version of a new migration, in the folder where the project keeps them. */
export function nextVersionIn(tree: Tree, taken: { version: string }[]): string {
  const next = nextVersion(taken);
  const journal = tree.text(JOURNAL);
  const startsThere = readJournal(journal) && isForPostgres(journal) && drizzleNumber(next) === undefined;
  return startsThere ? drizzleVersion("0000") : next;
}

/** `Créer les Notes` becomes `creer_les_notes`. */
export function migrationName(spelled: string): string {
  const plain = spelled.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const words = plain.replace(/^\d{14}_|\.sql$/g, "").match(/[a-z0-9]+/g) ?? ["migration"];
  return words.join("_").slice(0, 80);
}
