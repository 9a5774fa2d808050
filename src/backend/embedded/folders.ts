import { constants } from "node:fs";
import { copyFile, mkdir, open, readdir, readFile, rm } from "node:fs/promises";
import { basename, join, relative } from "node:path";
import pLimit from "p-limit";
import { undefinedIfMissing } from "../../platform/errors.ts";

const CONTROL = "postgres/global/pg_control";
const LOG = "postgres/pg_wal";
/** The header of a log file's first page has the page's address at 8, and the file's size at 32. */
const LOG_HEADER_BYTES = 40;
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

/** Postgres keeps spent files of its log under the names that it will need next. Their first page still has its old address. */
async function isSpent(file: string): Promise<boolean> {
  const handle = await open(file);
  const { buffer, bytesRead } = await handle
    .read(Buffer.alloc(LOG_HEADER_BYTES))
    .finally(() => handle.close());
  const [high, segment] = [8, 16].map((at) => Number.parseInt(basename(file).slice(at, at + 8), 16));
  const address = buffer.readBigUInt64LE(8);
  const named = (BigInt(high ?? 0) << 32n) + BigInt((segment ?? 0) * buffer.readUInt32LE(32));
  return bytesRead === LOG_HEADER_BYTES && address < named;
}

async function spentIn(log: string): Promise<string[]> {
  const spent: string[] = [];
  for (const name of (await readdir(log)).filter((each) => /^[0-9A-F]{24}$/.test(each))) {
    spent.push(...((await isSpent(join(log, name)).catch(undefinedIfMissing)) ? [name] : []));
  }
  return spent;
}

/**
 * Copies a database that may be at work, as a base backup does: the log comes last, and repairs whatever changed while
 * the rest was read. That holds unless a checkpoint came in between, and then this gives false.
 */
export async function copyRunning(from: string, to: string): Promise<boolean> {
  await rm(to, { recursive: true, force: true });
  const control = await readFile(join(from, CONTROL));
  await copyFolder(from, to, (path) => path.startsWith(LOG));
  const spent = await spentIn(join(from, LOG));
  await copyFolder(join(from, LOG), join(to, LOG), (name) => spent.includes(name));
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
