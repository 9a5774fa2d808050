import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { RequestError } from "../../platform/errors.ts";
import { persistently, violates } from "../../platform/store/database.ts";
import {
  applyPart,
  type FolderState,
  mayHaveChanged,
  partsOf,
  stateOf,
} from "../../platform/store/folder-parts.ts";
import type { Store } from "../../platform/store/store.ts";
import { blobKey, projectNotFound } from "../../projects/projects.ts";
import type { DatabaseStorage, Replica } from "./database-storage.ts";

export const DATABASE_PARTS = "database";

const MAX_CHANGES = 200;
// Whatever Postgres commits, and each stored file's row, passes through here first.
const WRITE_AHEAD_LOG = "postgres/pg_wal";

/** `isBase` marks the parts of the whole copy that a series starts with. */
export type StoredPart = { name: string; bytes: number; isBase: boolean };

function isWorthStartingOver(parts: StoredPart[]): boolean {
  const changes = parts.filter(({ isBase }) => !isBase);
  const changedMinusBase = parts.reduce((sum, { bytes, isBase }) => sum + (isBase ? -bytes : bytes), 0);
  return parts.length === 0 || changes.length >= MAX_CHANGES || changedMinusBase > 0;
}

/** One database in the shared store: parts in the bucket, and a row that names them and the node that may add more. */
class StoredDatabase {
  readonly #store: Store;
  readonly #projectId: string;

  constructor(store: Store, projectId: string) {
    this.#store = store;
    this.#projectId = projectId;
  }

  async row(): Promise<{ nodeId: string | null; parts: StoredPart[] }> {
    const query = this.#store.database.selectFrom("database_replicas").selectAll();
    const row = await persistently(() => query.where("project_id", "=", this.#projectId).executeTakeFirst());
    return { nodeId: row?.node_id ?? null, parts: (row?.parts ?? []) as StoredPart[] };
  }

  /** Does nothing unless `from` still has it. */
  async move(from: string | null, to: string): Promise<void> {
    await this.#store.database
      .insertInto("database_replicas")
      .values({ project_id: this.#projectId, node_id: to, parts: "[]" })
      .onConflict((conflict) =>
        conflict
          .column("project_id")
          .doUpdateSet({ node_id: to })
          .where("database_replicas.node_id", "is not distinct from", from),
      )
      .execute()
      .catch((error) => {
        throw violates(error, "database_replicas_project_id_fkey") ? projectNotFound(this.#projectId) : error;
      });
  }

  /** Gives `take` every part in order, and again from the first if the series is replaced meanwhile. */
  async read(take: (part: Buffer, index: number) => Promise<void>): Promise<StoredPart[]> {
    const { parts } = await this.row();
    for (const [index, { name }] of parts.entries()) {
      const bytes = await this.#store.blobs.get(this.#keyOf(name));
      if (!bytes && (await this.row()).parts.some((part) => part.name === name)) {
        throw new Error(`The bucket lacks ${this.#keyOf(name)}. Restore it from a backup.`);
      }
      if (!bytes) {
        return this.read(take);
      }
      await take(bytes, index);
    }
    return parts;
  }

  async upload(parts: AsyncIterable<Buffer>, isBase: boolean): Promise<StoredPart[]> {
    const stored: StoredPart[] = [];
    for await (const part of parts) {
      const name = randomUUID();
      await this.#store.blobs.put(this.#keyOf(name), part);
      stored.push({ name, bytes: part.length, isBase });
    }
    return stored;
  }

  /** Holds only if the node has the database and nobody has added to `seen`. */
  async replace(nodeId: string, seen: StoredPart[], parts: StoredPart[]): Promise<void> {
    const { database, blobs } = this.#store;
    const update = database
      .updateTable("database_replicas")
      .set({ parts: JSON.stringify(parts) })
      .where("project_id", "=", this.#projectId)
      .where("node_id", "=", nodeId)
      // The second is for a repeat, after the answer to the first try was lost.
      .where((row) =>
        row(row.cast<string>("parts", "text"), "in", [JSON.stringify(seen), JSON.stringify(parts)]),
      );
    if ((await persistently(() => update.executeTakeFirstOrThrow())).numUpdatedRows === 0n) {
      throw new RequestError(503, "backend_moved", "The database moved to another node. Try again.");
    }
    // What can't be removed now is collected later.
    await Promise.allSettled(
      seen.filter((part) => !parts.includes(part)).map(({ name }) => blobs.remove(this.#keyOf(name))),
    );
  }

  #keyOf(name: string): string {
    return blobKey(this.#projectId, DATABASE_PARTS, name);
  }
}

function replicaOf(stored: StoredDatabase, nodeId: string, dir: string): Replica {
  let parts: StoredPart[] = [];
  let state: FolderState = new Map();
  return {
    isCurrent: async () => existsSync(dir) && (await stored.row()).parts.at(-1)?.name === parts.at(-1)?.name,
    async fetch() {
      await rm(dir, { recursive: true, force: true });
      parts = await stored.read(async (part, index) => {
        if (index === 0) {
          await rm(dir, { recursive: true, force: true });
        }
        await applyPart(dir, part);
      });
      state = parts.length > 0 ? await stateOf(dir) : new Map();
    },
    async save() {
      if (!(await mayHaveChanged(dir, WRITE_AHEAD_LOG, state))) {
        return;
      }
      const isBase = isWorthStartingOver(parts);
      state = isBase ? new Map() : state;
      const added = await stored.upload(partsOf(dir, state), isBase);
      if (added.length > 0) {
        const all = isBase ? added : [...parts, ...added];
        await stored.replace(nodeId, parts, all);
        parts = all;
      }
    },
  };
}

/** One node at a time runs a database, and puts each change in the bucket before it answers. */
export function bucketStorage(store: Store, ownId: string): DatabaseStorage {
  const of = (projectId: string) => new StoredDatabase(store, projectId);

  async function homeOf(projectId: string, unreachable?: string): Promise<string> {
    const { nodeId } = await of(projectId).row();
    if (nodeId && nodeId !== unreachable) {
      return nodeId;
    }
    await of(projectId).move(nodeId, ownId);
    return homeOf(projectId);
  }

  return {
    homeOf,
    exists: async (projectId) => (await of(projectId).row()).parts.length > 0,
    replica: (projectId, dir) => replicaOf(of(projectId), ownId, dir),
    async export(projectId, _dir, take) {
      await of(projectId).read(take);
    },
    async import(projectId, _dir, parts) {
      const stored = of(projectId);
      await stored.replace(
        await homeOf(projectId),
        (await stored.row()).parts,
        await stored.upload(parts, true),
      );
    },
  };
}
