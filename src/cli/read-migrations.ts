import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { SQL_LIMITS, type SqlFile } from "../rls/index.ts";
import { UsageError } from "./arguments.ts";

/** The SQL that the paths stand for, in the order to apply it. */
export async function readMigrations(paths: string[]): Promise<SqlFile[]> {
  const files: SqlFile[] = [];
  for (const path of paths) {
    const found = await stat(path).catch(() => undefined);
    if (!found) {
      throw new UsageError(`${path} doesn't exist or can't be read. Name a migrations folder or .sql files.`);
    }
    for (const name of found.isDirectory() ? await sqlFilesIn(path) : [path]) {
      // UTF-16 takes up to twice the bytes of the text that the gate measures.
      if ((await stat(name)).size > 2 * SQL_LIMITS.fileBytes) {
        throw new UsageError(
          `${name} is over the limit of ${SQL_LIMITS.fileBytes} bytes. Split it, or leave its data out.`,
        );
      }
      files.push({ name, sql: decode(await readFile(name)) });
    }
  }
  return files;
}

/** A project's root or its `supabase` folder stands for the migrations inside. */
async function sqlFilesIn(folder: string): Promise<string[]> {
  for (const candidate of [join(folder, "supabase", "migrations"), join(folder, "migrations"), folder]) {
    const entries = await readdir(candidate, { withFileTypes: true }).catch(() => []);
    const names = entries
      .filter((entry) => !entry.isDirectory() && /^[^.].*\.sql$/i.test(entry.name))
      .map(({ name }) => name);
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

export function decode(bytes: Buffer): string {
  if ((bytes[0] === 0xff && bytes[1] === 0xfe) || (bytes[0] !== 0 && bytes[1] === 0)) {
    return new TextDecoder("utf-16le").decode(bytes);
  }
  if ((bytes[0] === 0xfe && bytes[1] === 0xff) || (bytes[0] === 0 && bytes[1] !== 0)) {
    return new TextDecoder("utf-16be").decode(bytes);
  }
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    // Not UTF-8, so a Windows code page. SQL's own syntax is ASCII in all of them.
    return new TextDecoder("windows-1252").decode(bytes);
  }
}
