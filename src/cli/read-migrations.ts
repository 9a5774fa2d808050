import { readdir, readFile, stat } from "node:fs/promises";
import { dirname, join, resolve, sep } from "node:path";
import { DRIZZLE, JOURNAL } from "../backend/drizzle.ts";
import { MIGRATIONS, sqlFilesIn, unversionedIn } from "../backend/migration-files.ts";
import { textOf } from "../platform/text.ts";
import { Tree } from "../projects/tree.ts";
import { type Finding, SQL_LIMITS, type SqlFile } from "../rls/index.ts";
import { UsageError } from "./arguments.ts";

/** `root` is the project's folder, if a path is in one. `unversioned` files have no place in its history, as `leftOut` reports. */
export type Migrations = { files: SqlFile[]; unversioned: SqlFile[]; leftOut: Finding[]; root?: string };

/** The SQL that the paths stand for, in the order to apply it. Any of a project's folders stands for its whole history. */
export async function readMigrations(paths: string[]): Promise<Migrations> {
  const all: Migrations = { files: [], unversioned: [], leftOut: [] };
  for (const path of paths) {
    const found = await stat(path).catch(() => undefined);
    if (!found) {
      throw new UsageError(`${path} doesn't exist or can't be read. Name a migrations folder or .sql files.`);
    }
    const project = found.isDirectory() ? await projectAt(path) : undefined;
    if (!project) {
      for (const name of found.isDirectory() ? await plainFolder(path) : [path]) {
        all.files.push({ name, sql: textOf(await bytesOf(name)) });
      }
      // A project whose migrations all lack a version still has its code.
      const root = rootOf(path);
      all.root ??= (await namesIn(join(root, MIGRATIONS))).some(isSql) ? resolve(root) : undefined;
    } else if (project.root !== all.root) {
      all.files.push(...project.files);
      all.unversioned.push(...project.unversioned);
      all.leftOut.push(...project.leftOut);
      all.root = project.root;
    }
  }
  return all;
}

function rootOf(folder: string): string {
  const [inside = ""] =
    /\/(supabase|drizzle)(\/migrations)?$/.exec(resolve(folder).replaceAll(sep, "/")) ?? [];
  return join(folder, inside.replace(/\/\w+/g, "/.."), ".");
}

/** Read as the service reads it. */
async function projectAt(folder: string): Promise<Migrations | undefined> {
  const root = rootOf(folder);
  const read: [string, Buffer][] = [];
  for (const each of [MIGRATIONS, DRIZZLE, dirname(JOURNAL)]) {
    const paths = (await namesIn(join(root, each))).map((name) => `${each}/${name}`);
    for (const path of paths.filter((path) => isSql(path) || path === JOURNAL)) {
      read.push([path, await bytesOf(join(root, path))]);
    }
  }
  const tree = new Tree(read);
  const files = sqlFilesIn(tree, MIGRATIONS).map(({ path, sql }) => ({ name: join(root, path), sql }));
  const leftOut = unversionedIn(tree).map((each) => ({
    ...each,
    object: join(root, each.object),
    file: join(root, each.object),
  }));
  const unversioned = read
    .map(([path, bytes]) => ({ name: join(root, path), bytes }))
    .filter(({ name }) => leftOut.some(({ file }) => file === name))
    .map(({ name, bytes }) => ({ name, sql: textOf(bytes) }));
  return files.length > 0 ? { files, unversioned, leftOut, root: resolve(root) } : undefined;
}

const isSql = (name: string) => /\.sql$/i.test(name);

async function namesIn(folder: string): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
  return entries
    .filter((entry) => !entry.isDirectory() && !entry.name.startsWith("."))
    .map(({ name }) => name);
}

async function bytesOf(name: string): Promise<Buffer> {
  // UTF-16 takes up to twice the bytes of the text that the gate measures.
  if ((await stat(name)).size > 2 * SQL_LIMITS.fileBytes) {
    throw new UsageError(
      `${name} is over the limit of ${SQL_LIMITS.fileBytes} bytes. Split it, or leave its data out.`,
    );
  }
  return readFile(name);
}

async function plainFolder(folder: string): Promise<string[]> {
  for (const candidate of [join(folder, MIGRATIONS), join(folder, "migrations"), folder]) {
    const names = (await namesIn(candidate)).filter(isSql);
    if (names.length > 0) {
      return inVersionOrder(names).map((name) => join(candidate, name));
    }
  }
  throw new UsageError(`${folder} has no .sql files. Name the folder that holds the migrations.`);
}

/** Counters compare as numbers (2 before 10). Timestamps compare as text, since some leave out the time. */
function inVersionOrder(names: string[]): string[] {
  const key = (name: string): string =>
    name
      .toLowerCase()
      .replace(/^(v?)(\d{1,7})(?!\d)/, (_all, _v, count: string) => count.padStart(14, "0"))
      .replaceAll("_", " ");
  return names.toSorted((a, b) => (key(a) < key(b) ? -1 : 1));
}
