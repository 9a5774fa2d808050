// A killed process can't clean up, so a folder's name tells a later one whose it was.
import { createHash } from "node:crypto";
import { mkdtempSync } from "node:fs";
import { lstat, readdir, rm } from "node:fs/promises";
import { hostname, tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isInACommandLine } from "./process-table.ts";

const LAST_USER_WAIT_MS = 10_000;
const LOOK_MS = 50;

// Containers can share a folder, and a process id means nothing outside its own.
const HOST = createHash("sha256").update(hostname()).digest("hex").slice(0, 4);
const OWNER = new RegExp(`^stagewright-${HOST}-(\\d+)-\\w{6}$`);

/** For `mkdtemp`. It is short, because the path of a socket in the folder may have 107 bytes at most. */
export const OWNED_PREFIX = `stagewright-${HOST}-${process.pid}-`;

/** False for a name that another host or program made. */
export function isOwnerDead(name: string, changedAt: number): boolean {
  const pid = Number(OWNER.exec(name)?.[1]);
  if (!pid) {
    return false;
  }
  if (pid === process.pid) {
    // In a container that was restarted, the service gets the same id again.
    return changedAt < performance.timeOrigin;
  }
  try {
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ESRCH";
  }
}

/** A private folder in the system's temporary one. The caller removes it. */
export function tempFolder(): string {
  return mkdtempSync(join(tmpdir(), OWNED_PREFIX));
}

/** Waits for processes that were given the folder: a browser that is still ending would make it again. */
export async function removeOnceUnused(folder: string): Promise<void> {
  const deadline = Date.now() + LAST_USER_WAIT_MS;
  while (Date.now() < deadline && (await isInACommandLine(folder))) {
    await sleep(LOOK_MS);
  }
  await rm(folder, { recursive: true, force: true, maxRetries: 5 });
}

/** Removes this user's temporary folders whose process has died. */
export async function sweepTempFolders(): Promise<void> {
  for (const name of (await readdir(tmpdir())).filter((name) => OWNER.test(name))) {
    const path = join(tmpdir(), name);
    const stats = await lstat(path).catch(() => undefined);
    const isOurs = stats?.isDirectory() && stats.uid === (process.getuid?.() ?? stats.uid);
    if (stats && isOurs && isOwnerDead(name, stats.mtimeMs)) {
      await rm(path, { recursive: true, force: true }).catch(console.error);
    }
  }
}
