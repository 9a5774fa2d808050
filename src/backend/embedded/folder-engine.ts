import { readdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { undefinedIfMissing } from "../../platform/errors.ts";
import { partsOf } from "../../platform/store/folder-parts.ts";
import { type Engine, isDatabaseId } from "../sql/engine.ts";
import type { Copies } from "./copies.ts";
import { syncFolder, syncPath } from "./folders.ts";
import { Pool, type PoolOptions } from "./pool.ts";

const TIMES = { idleMs: 120_000, liveIdleMs: 60 * 60_000, tidyEveryMs: 2000 };

export async function databaseIds(root: string): Promise<string[]> {
  return ((await readdir(root).catch(undefinedIfMissing)) ?? []).filter(isDatabaseId);
}

/** Each database is a folder, which PGlite runs on this machine. */
export function folderEngine(
  root: string,
  copies: Copies,
  options: Pick<PoolOptions, "maxRunning"> & Partial<PoolOptions>,
): Engine {
  const pool = new Pool({ ...TIMES, ...options });
  const dirOf = (id: string) => join(root, id);
  const filling = (id: string) => (dir: string) => pool.open(dirOf(id)).copyTo(dir);

  async function* partsOfCopy(id: string): AsyncGenerator<Buffer> {
    const still = await copies.make(filling(id));
    try {
      yield* partsOf(still.dir);
    } finally {
      await still.remove();
    }
  }

  async function remove(id: string): Promise<void> {
    await pool.forget(dirOf(id));
    await rm(dirOf(id), { recursive: true, force: true });
  }

  return {
    hasManyConnections: false,
    async create(id, given) {
      const source = given ?? (await copies.empty());
      try {
        await source.stop();
        await syncFolder(source.dir);
        await remove(id);
        await rename(source.dir, dirOf(id));
        await syncPath(root);
      } finally {
        await source.remove();
      }
    },
    open: (id, isLive) => pool.open(dirOf(id), isLive),
    isUp: (id) => pool.open(dirOf(id)).isRunning,
    rest: (id) => pool.open(dirOf(id)).stop(),
    copy: (id) => copies.makeToOpen(filling(id)),
    image: (id) => ({ format: "folder", parts: partsOfCopy(id) }),
    list: () => databaseIds(root),
    remove,
    close: () => pool.close(),
  };
}
