import { lstat, readdir } from "node:fs/promises";
import { basename, join } from "node:path";
import { isOwnerDead } from "../../platform/sandbox/owned-folders.ts";
import { isDraft, isInUse, lastUse, removeUnused, SHELVES } from "./entries.ts";

const BLOCK_BYTES = 512;
const INNER_SHELVES: string[] = [SHELVES.extra, SHELVES.seeds, SHELVES.builds];

export type Collected = { removed: number; freedBytes: number };

/** `bytes` leaves out the entries inside it, and `usedAt` takes them in. */
type Entry = { dir: string; bytes: number; usedAt: number; isLeftover: boolean };

// Builds and other collectors change these folders at any moment.
const list = (dir: string) => readdir(dir, { withFileTypes: true }).catch(() => []);

/** One folder at a time, which leaves Node's file threads free for requests. No link is followed. */
async function diskBytes(dir: string, skipped: string[] = []): Promise<number> {
  const children = (await list(dir)).filter(({ name }) => !skipped.includes(name));
  let bytes = 0;
  for (const child of children) {
    const path = join(dir, child.name);
    const stats = await lstat(path).catch(() => undefined);
    bytes += (stats?.blocks ?? 0) * BLOCK_BYTES + (stats?.isDirectory() ? await diskBytes(path) : 0);
  }
  return bytes;
}

/** The entries on some shelves of `parent`, each after those inside it. */
async function entriesIn(parent: string, shelves: string[]): Promise<Entry[]> {
  const entries: Entry[] = [];
  for (const shelf of shelves) {
    const folders = (await list(join(parent, shelf))).filter((child) => child.isDirectory());
    for (const { name } of folders) {
      entries.push(...(await describe(join(parent, shelf, name))));
    }
  }
  return entries;
}

async function describe(dir: string): Promise<Entry[]> {
  const stamped = await lastUse(dir);
  if (stamped === undefined) {
    return [];
  }
  const isLeftover = isDraft(basename(dir)) || isOwnerDead(basename(dir), stamped);
  const shelves = isLeftover ? [] : INNER_SHELVES;
  const inner = await entriesIn(dir, shelves);
  const usedAt = inner.reduce((latest, entry) => Math.max(latest, entry.usedAt), stamped);
  return [...inner, { dir, bytes: await diskBytes(dir, shelves), usedAt, isLeftover }];
}

/** Removes leftovers, and then the least recently used entries until the rest fit or are all in use. */
export async function collectCache(cacheDir: string, budgetBytes: number): Promise<Collected> {
  const entries = await entriesIn(cacheDir, [SHELVES.vendor, SHELVES.packages]);
  const excess = entries.reduce((total, { bytes }) => total + bytes, 0) - budgetBytes;
  const unused = entries
    .filter(({ usedAt }) => !isInUse(usedAt))
    .sort((a, b) => Number(b.isLeftover) - Number(a.isLeftover) || a.usedAt - b.usedAt);
  const collected = { removed: 0, freedBytes: 0 };
  for (const { dir, bytes, isLeftover } of unused) {
    const isWanted = !isLeftover && collected.freedBytes >= excess;
    // One folder that can't be removed must not keep the others.
    if (!isWanted && (await removeUnused(dir).catch(console.error))) {
      collected.removed += 1;
      collected.freedBytes += bytes;
    }
  }
  return collected;
}
