import { randomUUID } from "node:crypto";
import type { Snapshot } from "../../api/backend.ts";
import { RequestError } from "../../platform/errors.ts";
import { partsOf } from "../../platform/store/folder-parts.ts";
import type { Store } from "../../platform/store/store.ts";
import { blobKey } from "../../projects/projects.ts";
import type { Migration } from "../migration-files.ts";

export const SNAPSHOTS = "snapshots";

/** `migrations` are those that the database held. */
export type StoredSnapshot = Snapshot & { parts: number; migrations: Migration[] };
export type SnapshotBudget = { snapshotsPerProject: number; snapshotBytes: number };

/** Whole copies of embedded databases, with their stored files. The oldest go when a project's budget is spent. */
export class Snapshots {
  readonly #store: Store;
  readonly #budget: SnapshotBudget;

  constructor(store: Store, budget: SnapshotBudget) {
    this.#store = store;
    this.#budget = budget;
  }

  /** Newest first. */
  async of(projectId: string): Promise<StoredSnapshot[]> {
    const query = this.#store.database.selectFrom("database_snapshots").select("snapshot");
    const rows = await query.where("project_id", "=", projectId).orderBy("position", "desc").execute();
    return rows.map(({ snapshot }) => snapshot as StoredSnapshot);
  }

  async get(projectId: string, id: string): Promise<StoredSnapshot> {
    const found = (await this.of(projectId)).find((snapshot) => snapshot.id === id);
    if (!found) {
      throw new RequestError(
        404,
        "snapshot_not_found",
        "There is no such snapshot. It may have made room for a newer one.",
      );
    }
    return found;
  }

  /** Nothing may write to the folder meanwhile. Gives nothing if the copy alone is over the budget. */
  async take(
    projectId: string,
    dir: string,
    about: Pick<StoredSnapshot, "before" | "migrations">,
  ): Promise<string | undefined> {
    const { blobs, database } = this.#store;
    const snapshot = { ...about, id: randomUUID(), bytes: 0, parts: 0, createdAt: new Date().toISOString() };
    for await (const part of partsOf(dir)) {
      snapshot.bytes += part.length;
      if (snapshot.bytes > this.#budget.snapshotBytes) {
        await blobs.removeAll(blobKey(projectId, SNAPSHOTS, snapshot.id));
        return undefined;
      }
      await blobs.put(blobKey(projectId, SNAPSHOTS, snapshot.id, String(snapshot.parts++)), part);
    }
    const row = { id: snapshot.id, project_id: projectId, snapshot: JSON.stringify(snapshot) };
    await database.insertInto("database_snapshots").values(row).execute();
    return snapshot.id;
  }

  async *read(projectId: string, { id, parts }: StoredSnapshot): AsyncGenerator<Buffer> {
    for (let index = 0; index < parts; index += 1) {
      const part = await this.#store.blobs.get(blobKey(projectId, SNAPSHOTS, id, String(index)));
      if (!part) {
        throw new RequestError(409, "snapshot_damaged", "A part of this snapshot is missing. Pick another.");
      }
      yield part;
    }
  }

  async remove(projectId: string, id: string): Promise<void> {
    await this.#store.database.deleteFrom("database_snapshots").where("id", "=", id).execute();
    await this.#store.blobs.removeAll(blobKey(projectId, SNAPSHOTS, id));
  }

  async prune(projectId: string): Promise<void> {
    let bytes = 0;
    for (const [index, snapshot] of (await this.of(projectId)).entries()) {
      bytes += snapshot.bytes;
      if (index >= this.#budget.snapshotsPerProject || bytes > this.#budget.snapshotBytes) {
        await this.remove(projectId, snapshot.id);
      }
    }
  }
}
