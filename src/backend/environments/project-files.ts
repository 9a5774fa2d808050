import { hash } from "node:crypto";
import { existsSync } from "node:fs";
import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { undefinedIfMissing } from "../../platform/errors.ts";
import type { Blobs } from "../../platform/store/blobs.ts";
import { blobKey } from "../../projects/projects.ts";
import type { AppSettings } from "../owner/app-settings.ts";
import { type AppDatabase, ask, sql } from "../sql/database.ts";
import { type AppFiles, filesIn } from "../storage/app-files.ts";

const FILES = "files";
/** A file is stored before the row that names it, and a run or a rehearsal may be working on a copy. */
const GRACE_MS = 6 * 60 * 60_000;
const COPYING_MS = 10 * 60_000;

export async function versionsIn(database: AppDatabase): Promise<string[]> {
  const [row] = await ask<{ all: string[] | null }>(
    database,
    "select json_agg(version) as all from storage.objects",
  );
  return row?.all ?? [];
}

/** The stored files of a project's environments and snapshots, which share those that they have in common. */
export class ProjectFiles {
  readonly #blobs: Blobs;
  readonly #settings: AppSettings;

  constructor(blobs: Blobs, settings: AppSettings) {
    this.#blobs = blobs;
    this.#settings = settings;
  }

  of(projectId: string): AppFiles {
    return filesIn(this.#blobs, blobKey(projectId, FILES), {
      copiedUntil: async () => (await this.#settings.of(projectId)).copiedUntil,
    });
  }

  /** Runs work that copies one of the project's databases. No file that the copy may name is removed with its row. */
  async whileCopying<Outcome>(projectId: string, work: () => Promise<Outcome>): Promise<Outcome> {
    const mark = () => this.#settings.change(projectId, { copiedUntil: Date.now() + COPYING_MS });
    const renewing = setInterval(() => mark().catch(() => {}), COPYING_MS / 2).unref();
    try {
      await mark();
      return await work();
    } finally {
      clearInterval(renewing);
    }
  }

  /** Removes the files that nothing names any more, and gives their number. */
  async sweep(projectId: string, named: () => Promise<Set<string>>, graceMs = GRACE_MS): Promise<number> {
    const listed = await Array.fromAsync(this.#blobs.list(blobKey(projectId, FILES)));
    const old = listed.filter(({ storedAt }) => Date.now() - storedAt.getTime() >= graceMs);
    const needed = old.length > 0 ? await named() : new Set();
    const unused = old.filter(({ key }) => !needed.has(key.slice(key.lastIndexOf("/") + 1)));
    for (const { key } of unused) {
      await this.#blobs.remove(key);
    }
    return unused.length;
  }

  /** A database of format 1 has its files in its folder, each after a line of metadata. It can be cut off and repeated. */
  async takeFromFolder(
    projectId: string,
    { dir, database }: { dir: string; database: AppDatabase },
  ): Promise<void> {
    const folder = join(dir, "storage");
    if (!existsSync(folder)) {
      return;
    }
    for (const { id, bucket_id, name } of await ask(
      database,
      "select id, bucket_id, name from storage.objects",
    )) {
      const stored = await readFile(join(folder, hash("sha256", JSON.stringify([bucket_id, name])))).catch(
        undefinedIfMissing,
      );
      if (stored) {
        const end = stored.indexOf("\n");
        const version = await this.of(projectId).put(stored.subarray(end + 1));
        await ask(
          database,
          sql`set session_replication_role = replica;
          update storage.objects set version = ${version}, metadata = coalesce(metadata, '{}') || ${stored.toString("utf8", 0, end)}::jsonb
          where id = ${id}`,
        );
      }
    }
    await rm(folder, { recursive: true });
  }
}
