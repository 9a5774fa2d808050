import { randomUUID } from "node:crypto";
import type { Snapshot } from "../../api/backend.ts";
import { RequestError } from "../../platform/errors.ts";
import type { Store } from "../../platform/store/store.ts";
import { blobKey } from "../../projects/projects.ts";
import type { Copies } from "../embedded/copies.ts";
import type { AppDatabase } from "../sql/database.ts";
import type { Copy, Image, ImageFormat } from "../sql/engine.ts";
import type { Place } from "./environments.ts";
import { type ProjectFiles, versionsIn } from "./project-files.ts";

export const SNAPSHOTS = "snapshots";

const FILE_LIST = "files";
const ALWAYS_KEPT = 2;

/** Why a snapshot was taken. `deployId` is what was live then, and `next` the version of the migration that followed. */
export type SnapshotNote = { before: string; isDaily?: boolean; deployId?: string; next?: string };

/** One with no `format` is a folder that has its files in it. */
export type StoredSnapshot = Snapshot & SnapshotNote & { parts: number; format?: ImageFormat };

type Parts = {
  store: Store;
  copies: Copies;
  files: ProjectFiles;
  budget: { snapshotsPerProject: number; dailySnapshots: number; snapshotBytes: number };
};

/** Stored copies of embedded databases. Files are only named in them, so one of any size can be made. */
export class Snapshots {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Newest first. */
  async of({ projectId, kind }: Place): Promise<StoredSnapshot[]> {
    const query = this.#parts.store.database.selectFrom("database_snapshots").select("snapshot");
    const rows = await query
      .where("project_id", "=", projectId)
      .where("environment", "=", kind)
      .orderBy("position", "desc")
      .execute();
    return rows.map(({ snapshot }) => snapshot as StoredSnapshot);
  }

  async get(place: Place, id: string): Promise<StoredSnapshot> {
    const found = (await this.of(place)).find((snapshot) => snapshot.id === id);
    if (!found) {
      const message = `The ${place.kind} database has no such snapshot. It may have made room for a newer one.`;
      throw new RequestError(404, "snapshot_not_found", message);
    }
    return found;
  }

  /** `image` is of `database`. */
  take(
    place: Place,
    note: SnapshotNote,
    database: AppDatabase,
    { format, parts }: Image,
  ): Promise<StoredSnapshot> {
    const { store, files } = this.#parts;
    const { projectId, kind } = place;
    const snapshot = {
      ...note,
      id: randomUUID(),
      format,
      bytes: 0,
      parts: 0,
      createdAt: new Date().toISOString(),
    };
    const keyOf = (...name: string[]) => blobKey(projectId, SNAPSHOTS, snapshot.id, ...name);
    return files.whileCopying(projectId, async () => {
      try {
        const before = await versionsIn(database);
        for await (const part of parts) {
          snapshot.bytes += part.length;
          await store.blobs.put(keyOf(String(snapshot.parts++)), part);
        }
        const versions = new Set([...before, ...(await versionsIn(database))]);
        await store.blobs.put(keyOf(FILE_LIST), Buffer.from(JSON.stringify([...versions])));
      } catch (error) {
        await store.blobs.removeAll(keyOf()).catch(() => {});
        throw error;
      }
      const row = {
        id: snapshot.id,
        project_id: projectId,
        environment: kind,
        snapshot: JSON.stringify(snapshot),
      };
      await store.database.insertInto("database_snapshots").values(row).execute();
      return snapshot;
    });
  }

  async open(projectId: string, snapshot: StoredSnapshot): Promise<Copy> {
    const { copies, files } = this.#parts;
    const copy = await copies.of({
      format: snapshot.format ?? "folder",
      parts: this.#read(projectId, snapshot),
    });
    await files.takeFromFolder(projectId, copy).catch(async (error) => {
      await copy.remove();
      throw error;
    });
    return copy;
  }

  async filesOf(projectId: string, { id }: StoredSnapshot): Promise<string[]> {
    return JSON.parse(
      (await this.#parts.store.blobs.get(blobKey(projectId, SNAPSHOTS, id, FILE_LIST)))?.toString() ?? "[]",
    );
  }

  async remove(projectId: string, { id }: StoredSnapshot): Promise<void> {
    const { database, blobs } = this.#parts.store;
    await database.deleteFrom("database_snapshots").where("id", "=", id).execute();
    await blobs.removeAll(blobKey(projectId, SNAPSHOTS, id));
  }

  /** Daily ones are counted apart, so that a day of many publishes pushes none out. The newest stay, whatever their size. */
  async prune(place: Place): Promise<void> {
    const { snapshotsPerProject, dailySnapshots, snapshotBytes } = this.#parts.budget;
    for (const [isDaily, snapshots] of Map.groupBy(await this.of(place), (snapshot) =>
      Boolean(snapshot.isDaily),
    )) {
      let bytes = 0;
      for (const [index, snapshot] of snapshots.entries()) {
        bytes += snapshot.bytes;
        const isOver = isDaily
          ? index >= dailySnapshots
          : index >= snapshotsPerProject || bytes > snapshotBytes;
        await (isOver && index >= ALWAYS_KEPT && this.remove(place.projectId, snapshot));
      }
    }
  }

  async *#read(projectId: string, { id, parts }: StoredSnapshot): AsyncGenerator<Buffer> {
    for (let index = 0; index < parts; index += 1) {
      const part = await this.#parts.store.blobs.get(blobKey(projectId, SNAPSHOTS, id, String(index)));
      if (!part) {
        throw new RequestError(409, "snapshot_damaged", "A part of this snapshot is missing. Pick another.");
      }
      yield part;
    }
  }
}
