import type { PgBoss } from "pg-boss";
import type { Settings } from "../settings.ts";
import type { Blobs } from "./blobs.ts";
import type { DataFolder } from "./data-folder.ts";
import type { Database } from "./database.ts";
import type { Notices } from "./notices.ts";
import type { Locks } from "./turns.ts";

/** Everything that the service keeps, on one machine or for several. Its schema is up to date. */
export type Store = {
  database: Database;
  boss: PgBoss;
  blobs: Blobs;
  /** The service key and the made token. They are kept apart from the database, whose secrets they open. */
  keys: Pick<Blobs, "get" | "put">;
  /** For the steady writes of runs. They line up among themselves, so that a request's query isn't behind them all. */
  inBackground<Result>(query: () => Promise<Result>): Promise<Result>;
  locks: Locks;
  notices: Notices;
  /** Set when other nodes use the store too. */
  shared?: { leaseSeconds: number; ownAddress: string };
  close(): Promise<void>;
};

/** Each kind is loaded on demand, because the other's libraries would only take memory. */
export async function openStore({ cluster }: Pick<Settings, "cluster">, folder: DataFolder): Promise<Store> {
  return cluster
    ? (await import("./shared-store.ts")).openSharedStore(cluster)
    : (await import("./embedded-store.ts")).openEmbeddedStore(folder);
}
