import { Kysely, PostgresDialect, type PostgresPool } from "kysely";
import pLimit from "p-limit";
import pg from "pg";
import { PgBoss } from "pg-boss";
import { messageOf } from "../errors.ts";
import type { ClusterSettings } from "../settings.ts";
import { isConnectionFault, persistently } from "./database.ts";
import { migrate } from "./migrate.ts";
import { PostgresSession } from "./postgres-session.ts";
import { s3Blobs } from "./s3-blobs.ts";
import type { Store } from "./store.ts";
import type { Tables } from "./tables.ts";

const POOL_SIZE = 8;
const CONNECT_PATIENCE_MS = 5000;
// How often pg-boss looks for jobs whose worker has gone quiet.
const SUPERVISE_SECONDS = 2;

function openPool(config: pg.ClientConfig): pg.Pool {
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  const pool = new pg.Pool({ ...config, types, max: POOL_SIZE });
  // A dropped connection is also an event, which would end the process. The query that it hits reports it.
  pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
  return pool;
}

async function explained<Result>(step: Promise<Result>, fix: string): Promise<Result> {
  try {
    return await step;
  } catch (error) {
    throw new Error(`${fix}: ${messageOf(error) || String(error)}`);
  }
}

function connectionConfig({ databaseUrl, leaseSeconds }: ClusterSettings): pg.ClientConfig {
  return {
    connectionString: databaseUrl,
    application_name: "stagewright",
    connectionTimeoutMillis: 10_000,
    query_timeout: 60_000,
    keepAlive: true,
    // A frozen node must not hold rows for longer than its lease.
    idle_in_transaction_session_timeout: leaseSeconds * 1000,
  };
}

/** Changes nothing. Throws the fix unless both answer, and gives this machine's address as the database sees it. */
export async function checkSharedStore(cluster: ClusterSettings): Promise<string> {
  const session = new PostgresSession(connectionConfig(cluster), cluster.leaseSeconds);
  const blobs = s3Blobs(cluster.s3);
  try {
    const ownAddress = await explained(
      persistently(() => session.ownAddress(), CONNECT_PATIENCE_MS),
      "Check STAGEWRIGHT_DATABASE_URL, which must lead to Postgres 14 or later",
    );
    await explained(
      blobs.get("keys/service-key"),
      `Check that the bucket "${cluster.s3.bucket}" exists, and STAGEWRIGHT_S3_*`,
    );
    return ownAddress;
  } finally {
    blobs.close();
    await session.close();
  }
}

/** The store of several machines: a Postgres server and a bucket. */
export async function openSharedStore(cluster: ClusterSettings): Promise<Store> {
  const { leaseSeconds, s3 } = cluster;
  const ownAddress = await checkSharedStore(cluster);
  const config = connectionConfig(cluster);
  const session = new PostgresSession(config, leaseSeconds);
  const pool = openPool(config);
  const blobs = s3Blobs(s3);
  const connect = () => persistently(() => pool.connect(), CONNECT_PATIENCE_MS);

  async function executeSql(text: string, values?: unknown[]) {
    const client = await connect();
    try {
      const results = [await client.query(text, values)].flat();
      client.release();
      return { rows: results.flatMap(({ rows }) => rows) };
    } catch (error) {
      // A script may have failed inside its transaction.
      client.release(true);
      throw error;
    }
  }

  const boss = new PgBoss({
    db: { executeSql },
    schedule: false,
    superviseIntervalSeconds: SUPERVISE_SECONDS,
    monitorIntervalSeconds: SUPERVISE_SECONDS,
  });
  boss.on("error", (error) =>
    console.error(isConnectionFault(error) ? `The queue waits: ${error.message}` : error),
  );

  async function close(): Promise<void> {
    await boss.stop({ graceful: false });
    await session.close();
    await pool.end();
    blobs.close();
  }

  try {
    await session.take("schema", async () => {
      await migrate(executeSql);
      await boss.start();
    });
    const patientPool = { connect, end: () => pool.end(), options: pool.options } as PostgresPool;
    return {
      database: new Kysely<Tables>({ dialect: new PostgresDialect({ pool: patientPool }) }),
      boss,
      blobs,
      keys: {
        get: (name) => blobs.get(`keys/${name}`),
        put: (name, bytes) => blobs.put(`keys/${name}`, bytes),
      },
      inBackground: pLimit(POOL_SIZE - 2),
      locks: session,
      notices: session.notices,
      shared: { leaseSeconds, ownAddress },
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}
