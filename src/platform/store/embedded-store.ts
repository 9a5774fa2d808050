import { Kysely, PGliteDialect } from "kysely";
import pLimit from "p-limit";
import { fromPglite, PgBoss } from "pg-boss";
import { diskBlobs } from "./blobs.ts";
import type { DataFolder } from "./data-folder.ts";
import { openEmbeddedPostgres } from "./embedded-postgres.ts";
import { migrate } from "./migrate.ts";
import { Notices } from "./notices.ts";
import type { Store } from "./store.ts";
import type { Tables } from "./tables.ts";
import { localLocks } from "./turns.ts";

/** The store of one machine: a Postgres in this process, and files in the data folder. */
export async function openEmbeddedStore(folder: DataFolder): Promise<Store> {
  const pglite = await openEmbeddedPostgres(folder.path("postgres"));
  const connection = fromPglite(pglite);
  const boss = new PgBoss({ db: connection, backend: "pglite", schedule: false });
  boss.on("error", console.error);
  try {
    await migrate((script) => connection.executeSql(script));
    await boss.start();
  } catch (error) {
    await pglite.close();
    throw error;
  }
  return {
    database: new Kysely<Tables>({ dialect: new PGliteDialect({ pglite }) }),
    boss,
    blobs: diskBlobs(folder.path("blobs")),
    keys: diskBlobs(folder.path()),
    inBackground: pLimit(1),
    locks: localLocks(),
    notices: new Notices(),
    async close() {
      await boss.stop({ graceful: false });
      await pglite.close();
    },
  };
}
