import type { Project } from "../projects/projects.ts";
import type { Tree } from "../projects/tree.ts";
import type { SqlFile } from "../rls/index.ts";

export const MIGRATIONS = "supabase/migrations";
export const PENDING = "supabase/pending";
/** The first line of a migration that an import added, for what the app's original database already had. */
export const STAND_IN = "-- Added on import. The app's original database has this already.";

const FILE_NAME = /^(\d+)(?:[_-]([^/]*))?\.sql$/i;
const TIMESTAMP = /^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)$/;

export type Migration = { version: string; name: string; sql: string };
export type MigrationFile = Migration & { path: string };

export function pathIn(folder: string, { version, name }: Omit<Migration, "sql">): string {
  return `${folder}/${nameOf({ version, name })}.sql`;
}

export function byVersion(a: { version: string }, b: { version: string }): number {
  return Math.sign(Number(BigInt(a.version) - BigInt(b.version)));
}

/** The files of a folder that are named as the Supabase CLI names them, oldest first. */
export function sqlFilesIn(tree: Tree, folder: string): MigrationFile[] {
  const files = [...tree.files.keys()].flatMap((path) => {
    const named = path.startsWith(`${folder}/`) && FILE_NAME.exec(path.slice(folder.length + 1));
    return named ? [{ path, version: named[1] ?? "", name: named[2] ?? "", sql: tree.text(path) ?? "" }] : [];
  });
  return files.sort(byVersion);
}

export const nameOf = ({ version, name }: Omit<Migration, "sql">): string => `${version}_${name}`;

export function asHistory(files: MigrationFile[]): SqlFile[] {
  return files.map(({ path, sql }) => ({ name: path, sql }));
}

/** Whether a file describes the database, and so follows it rather than the code. */
export function isDatabaseFile({ template }: Project, path: string): boolean {
  return (
    [MIGRATIONS, PENDING].some((folder) => path.startsWith(`${folder}/`)) || path === template.databaseTypes
  );
}

export function versionAt(time: number): string {
  return new Date(time).toISOString().replace(/\D/g, "").slice(0, 14);
}

/** The time now, or a second past the newest version if the clock hasn't got beyond it. */
export function nextVersion(taken: { version: string }[], now = Date.now()): string {
  const newest = taken.toSorted(byVersion).at(-1)?.version ?? "0";
  if (BigInt(versionAt(now)) > BigInt(newest)) {
    return versionAt(now);
  }
  const time = Date.parse(newest.replace(TIMESTAMP, "$1-$2-$3T$4:$5:$6Z"));
  const next = Number.isNaN(time) ? "0" : versionAt(time + 1000);
  return BigInt(next) > BigInt(newest) ? next : String(BigInt(newest) + 1n);
}

/** `Créer les Notes` becomes `creer_les_notes`. */
export function migrationName(spelled: string): string {
  const plain = spelled.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const words = plain.replace(/^\d{14}_|\.sql$/g, "").match(/[a-z0-9]+/g) ?? ["migration"];
  return words.join("_").slice(0, 80);
}
