import { constants } from "node:fs";
import { copyFile, mkdir, open, readdir, readFile, rm } from "node:fs/promises";
import { join, relative } from "node:path";
import pLimit from "p-limit";
import { undefinedIfMissing } from "../../platform/errors.ts";

const CONTROL = "postgres/global/pg_control";
const LOG = "postgres/pg_wal";
/** Half of Node's threads for files, so that requests keep some. */
const AT_ONCE = 2;

async function entriesOf(dir: string): Promise<{ path: string; isFolder: boolean }[]> {
  const entries = await readdir(dir, { recursive: true, withFileTypes: true });
  return entries.map((entry) => ({
    path: relative(dir, join(entry.parentPath, entry.name)),
    isFolder: entry.isDirectory(),
  }));
}

/** A file that goes away meanwhile is left out. */
export async function copyFolder(from: string, to: string, skips = (_path: string) => false): Promise<void> {
  const entries = (await entriesOf(from)).filter(({ path }) => !skips(path));
  await mkdir(to, { recursive: true, mode: 0o700 });
  for (const { path } of entries.filter(({ isFolder }) => isFolder)) {
    await mkdir(join(to, path), { recursive: true, mode: 0o700 });
  }
  await pLimit(AT_ONCE).map(
    entries.filter(({ isFolder }) => !isFolder),
    ({ path }) =>
      copyFile(join(from, path), join(to, path), constants.COPYFILE_FICLONE).catch(undefinedIfMissing),
  );
}

/**
 * Copies a database that may be at work, as a base backup does: the log comes last, and repairs whatever changed while
 * the rest was read. That holds unless a checkpoint came in between, and then this gives false.
 */
export async function copyRunning(from: string, to: string): Promise<boolean> {
  await rm(to, { recursive: true, force: true });
  const control = await readFile(join(from, CONTROL));
  await copyFolder(from, to, (path) => path.startsWith(LOG));
  await copyFolder(join(from, LOG), join(to, LOG));
  return control.equals(await readFile(join(from, CONTROL)));
}

export async function syncPath(path: string): Promise<void> {
  const handle = await open(path);
  await handle.sync().finally(() => handle.close());
}

export async function syncFolder(dir: string): Promise<void> {
  const paths = ["", ...(await entriesOf(dir)).map(({ path }) => path)];
  await pLimit(AT_ONCE).map(paths, (path) => syncPath(join(dir, path)));
}
