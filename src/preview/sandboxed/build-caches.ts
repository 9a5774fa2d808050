import { constants } from "node:fs";
import { cp, mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { Mount } from "../../platform/sandbox/sandbox.ts";
import type { Recipe } from "../../projects/templates.ts";
import { markUsed } from "../cache/entries.ts";
import type { Install } from "../packages/installs.ts";
import { APP_DIR, type AppRunner, entryOf } from "./app-runner.ts";

const MAX_KEPT = 8;

/** Mounts a subfolder of `dir` at each place where the template's build keeps a cache. */
export async function cacheMounts(dir: string, { build }: Recipe): Promise<Mount[]> {
  const mounts = build.cache.map((path, index) => ({
    source: join(dir, String(index)),
    target: `${APP_DIR}/${path}`,
    writable: true,
  }));
  await Promise.all(mounts.map(({ source }) => mkdir(source, { recursive: true })));
  return mounts;
}

/**
 * A build can write anything to its cache, so only the same project's builds get it again, one at a
 * time. A project's first cache is a copy of the one that the untouched template's build left.
 */
export class BuildCaches {
  readonly #runner: AppRunner;
  /** Those not in use, oldest first. */
  readonly #kept = new Map<string, string>();

  constructor(runner: AppRunner) {
    this.#runner = runner;
  }

  async take(owner: string, install: Install, seed: string | undefined): Promise<string> {
    const kept = this.#kept.get(owner);
    this.#kept.delete(owner);
    if (kept) {
      if (await markUsed([entryOf(kept)])) {
        return kept;
      }
      await this.#runner.remove(kept);
    }
    const dir = await this.#runner.folder(install);
    if (seed) {
      await cp(seed, dir, { recursive: true, verbatimSymlinks: true, mode: constants.COPYFILE_FICLONE });
    }
    return dir;
  }

  keep(owner: string, dir: string): void {
    this.#drop(owner);
    this.#kept.set(owner, dir);
    for (const oldest of [...this.#kept.keys()].slice(0, -MAX_KEPT)) {
      this.#drop(oldest);
    }
  }

  #drop(owner: string): void {
    const dir = this.#kept.get(owner);
    this.#kept.delete(owner);
    if (dir) {
      void this.#runner.remove(dir);
    }
  }
}
