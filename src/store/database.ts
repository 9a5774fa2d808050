import { Kysely, PGliteDialect } from "kysely";
import { fromPglite, PgBoss } from "pg-boss";
import { openEmbeddedPostgres } from "./embedded-postgres.ts";
import { migrate } from "./migrate.ts";
import type { Tables } from "./tables.ts";

export type Database = Kysely<Tables>;

export type Store = { database: Database; boss: PgBoss; close(): Promise<void> };

/** Opens the service's own Postgres, with its schema up to date and its job queue started. */
export async function openStore(dir: string): Promise<Store> {
  const { pglite, close } = await openEmbeddedPostgres(dir);
  const connection = fromPglite(pglite);
  const boss = new PgBoss({ db: connection, backend: "pglite", schedule: false });
  boss.on("error", console.error);
  try {
    await migrate((script) => connection.executeSql(script));
    await boss.start();
  } catch (error) {
    await close();
    throw error;
  }
  return {
    database: new Kysely<Tables>({ dialect: new PGliteDialect({ pglite }) }),
    boss,
    async close() {
      await boss.stop({ graceful: false });
      await close();
    },
  };
}

export function violates(error: unknown, constraint: string): boolean {
  return error instanceof Error && "constraint" in error && error.constraint === constraint;
}
