// An entry is a folder of the cache with a stamp file. The stamp proves that the folder is whole, and its
// time tells every process that shares the cache when the entry was last used.
import { createHash, randomUUID } from "node:crypto";
import { mkdir, mkdtemp, rename, rm, stat, utimes, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { hasCode, PreviewError, undefinedIfMissing } from "../../platform/errors.ts";

const STAMP = ".used";
const DRAFT = ".draft-";
const RESTAMP_MS = 60_000;
const IN_USE_MS = 10 * RESTAMP_MS;

/** Where each kind of entry lives. The last three are inside an install, and go when it goes. */
export const SHELVES = {
  packages: "packages",
  vendor: "vendor",
  extra: "extra",
  seeds: "seeds",
  builds: "builds",
} as const;

class EntryGone extends PreviewError {
  constructor() {
    super("The service's cache folder was deleted meanwhile. That is no fault of the app's: try again.");
  }
}

export function cacheKey(...parts: unknown[]): string {
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex").slice(0, 20);
}

/** Half made or half removed. */
export function isDraft(name: string): boolean {
  return name.includes(DRAFT);
}

/** A folder that lost its stamp, or has yet to get it, counts from its last change. */
export async function lastUse(dir: string): Promise<number | undefined> {
  const stats = await stat(join(dir, STAMP)).catch(() => stat(dir).catch(undefinedIfMissing));
  return stats?.mtimeMs;
}

export function isInUse(usedAt: number): boolean {
  return Date.now() - usedAt < IN_USE_MS;
}

/** Keeps the entries from being collected for some minutes. False if one of them is gone. */
export async function markUsed(dirs: string[]): Promise<boolean> {
  const now = new Date();
  const stamps = await Promise.allSettled(dirs.map((dir) => utimes(join(dir, STAMP), now, now)));
  // A read-only cache can't be stamped, and serves all the same.
  return !stamps.some((stamp) => stamp.status === "rejected" && hasCode(stamp.reason, "ENOENT", "ENOTDIR"));
}

/** Keeps entries that were just used from being collected until `work` settles. */
export function keepUntil(dirs: string[], work: Promise<unknown>): void {
  const timer = setInterval(() => markUsed(dirs), RESTAMP_MS).unref();
  void Promise.allSettled([work]).then(() => clearInterval(timer));
}

/** Like `keepUntil`. If an entry was deleted regardless, what the work found is void, and this rejects. */
export async function relyingOn<T>(dirs: string[], work: Promise<T>): Promise<T> {
  keepUntil(dirs, work);
  await Promise.allSettled([work]);
  if (!(await markUsed(dirs))) {
    throw new EntryGone();
  }
  return work;
}

/** `work` must make the entries that it relies on, if they are missing. */
export function againIfDeleted<T>(work: () => Promise<T>): Promise<T> {
  return work().catch((error: unknown) => (error instanceof EntryGone ? work() : Promise.reject(error)));
}

/** An empty entry whose path is `prefix` and some random letters. */
export async function newEntry(prefix: string): Promise<string> {
  await mkdir(dirname(prefix), { recursive: true });
  const dir = await mkdtemp(prefix);
  await writeFile(join(dir, STAMP), "");
  return dir;
}

/** Fills `dir` unless it is there. It appears whole or not at all, so processes can race and crash safely. */
export async function ensureEntry(dir: string, fill: (draft: string) => Promise<void>): Promise<void> {
  if (await markUsed([dir])) {
    return;
  }
  const draft = await newEntry(dir + DRAFT);
  try {
    await relyingOn([draft], fill(draft));
    await rename(draft, dir).catch(async () => {
      // Either another process was faster, or work that outlived a deletion left a husk here.
      if (!(await markUsed([dir]))) {
        await rm(dir, { recursive: true, force: true, maxRetries: 3 });
        await rename(draft, dir);
      }
    });
  } finally {
    await rm(draft, { recursive: true, force: true, maxRetries: 3 });
  }
}

/** Removes an entry in one step, unless it is in use or gone. Says whether it did. */
export async function removeUnused(dir: string): Promise<boolean> {
  const isUnused = async (path: string) => !isInUse((await lastUse(path)) ?? Date.now());
  const aside = join(dirname(dir), `removed${DRAFT}${randomUUID()}`);
  const move = (from: string, to: string) => rename(from, to).then(() => true, undefinedIfMissing);
  if (!(await isUnused(dir)) || !(await move(dir, aside))) {
    return false;
  }
  // Someone may have stamped it between the look and the move.
  if (!(await isUnused(aside))) {
    await move(aside, dir);
    return false;
  }
  await rm(aside, { recursive: true, force: true, maxRetries: 3 });
  return true;
}
