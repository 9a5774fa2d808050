import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { sql } from "kysely";
import pLimit from "p-limit";
import pg from "pg";
import { type Fence, isConnectionFault, persistently, storeUnavailable } from "./database.ts";
import { Notices } from "./notices.ts";
import { type Lock, type Locks, Turns } from "./turns.ts";

const CHANNEL = "stagewright";
const LOCK_POLL_MS = 40;

/** `ended` aborts when the connection goes, and its locks with it. */
type Connection = { client: pg.Client; pid: number; ended: AbortController };

function lockLost(): Error {
  return storeUnavailable("The database", "the connection that held this work's lock was lost");
}

/** Each key has a second lock, which a fenced transaction shares and the key's next holder waits for. */
function fenceOf(key: string, { pid }: Connection): Fence {
  return async (transaction) => {
    await sql`select pg_advisory_xact_lock_shared(hashtextextended(${key}, 1))`.execute(transaction);
    const { rows } = await sql`
      select from pg_locks where locktype = 'advisory' and granted and pid = ${pid}
        and (classid::bigint << 32 | objid::bigint) = hashtextextended(${key}, 0)`.execute(transaction);
    if (rows.length === 0) {
      throw lockLost();
    }
  };
}

/**
 * A node's one lasting connection, for advisory locks and for notices. Postgres ends it when it goes
 * quiet for a lease, so a node that dies or freezes holds no lock for longer.
 */
export class PostgresSession implements Locks {
  readonly notices = new Notices((topic) => this.#tell(topic));
  readonly #config: pg.ClientConfig;
  readonly #leaseSeconds: number;
  readonly #pulse: NodeJS.Timeout;
  // Postgres lets a session take its own lock again, so this process's work lines up first.
  readonly #turns = new Turns();
  readonly #oneQueryAtATime = pLimit(1);
  readonly #untold = new Set<string>();
  #connection: Connection | undefined;
  #isClosed = false;

  constructor(config: pg.ClientConfig, leaseSeconds: number) {
    this.#config = config;
    this.#leaseSeconds = leaseSeconds;
    // A failure shows in the work that needs the database. The next beat connects again.
    this.#pulse = setInterval(() => this.#query("select 1").catch(() => {}), 2000).unref();
  }

  /** This machine's address on the network that leads to the database. */
  async ownAddress(): Promise<string> {
    const { client } = (await this.#query("select 1")).connection;
    return (client.connection.stream as Socket).localAddress ?? "127.0.0.1";
  }

  take<Result>(key: string, work: (lock: Lock) => Promise<Result>): Promise<Result> {
    return this.#turns.take(key, async () => {
      const connection = await persistently(() => this.#acquire(key));
      try {
        return await work({ signal: connection.ended.signal, fence: fenceOf(key, connection) });
      } finally {
        await this.#release(key, connection);
      }
    });
  }

  async #acquire(key: string): Promise<Connection> {
    const holder = await this.#waitFor("pg_try_advisory_lock(hashtextextended($1, 0))", key);
    try {
      await this.#waitFor("pg_try_advisory_xact_lock(hashtextextended($1, 1))", key);
      holder.ended.signal.throwIfAborted();
      return holder;
    } catch (error) {
      await this.#release(key, holder);
      throw error;
    }
  }

  async #waitFor(attempt: string, key: string): Promise<Connection> {
    for (;;) {
      const { connection, rows } = await this.#query(`select ${attempt} as done`, [key]);
      if (rows[0]?.done) {
        return connection;
      }
      await sleep(LOCK_POLL_MS);
    }
  }

  async #release(key: string, holder: Connection): Promise<void> {
    if (!holder.ended.signal.aborted) {
      // Ending the connection is the only other way to free the lock.
      await this.#query("select pg_advisory_unlock(hashtextextended($1, 0))", [key]).catch(() =>
        this.#drop(holder),
      );
    }
  }

  async close(): Promise<void> {
    clearInterval(this.#pulse);
    await this.#oneQueryAtATime(async () => {
      this.#isClosed = true;
      await this.#connection?.client.end();
    });
  }

  /** Topics that pile up while the connection is busy go out together. */
  #tell(topic: string): void {
    this.#untold.add(topic);
    if (this.#untold.size === 1) {
      const topics = () => {
        const all = [...this.#untold];
        this.#untold.clear();
        return [all];
      };
      // Watchers look by themselves when a notice is lost.
      this.#query(`select pg_notify('${CHANNEL}', topic) from unnest($1::text[]) topic`, topics).catch(
        () => {},
      );
    }
  }

  #query(text: string, values: unknown[] | (() => unknown[]) = []) {
    return this.#oneQueryAtATime(async () => {
      const parameters = Array.isArray(values) ? values : values();
      if (this.#isClosed) {
        throw new Error("The store is closed.");
      }
      const connection = this.#connection ?? (await this.#connect());
      try {
        return {
          connection,
          rows: (await connection.client.query<{ done?: boolean }>(text, parameters)).rows,
        };
      } catch (error) {
        // A query that Postgres merely refused leaves the session, and others' locks, as they are.
        if (!(error instanceof pg.DatabaseError) || isConnectionFault(error)) {
          this.#drop(connection);
        }
        throw error;
      }
    });
  }

  async #connect(): Promise<Connection> {
    const client = new pg.Client(this.#config);
    const connection: Connection = { client, pid: 0, ended: new AbortController() };
    client.on("error", () => this.#drop(connection));
    try {
      await client.connect();
      const { rows } = await client.query<{ pid: number }>("select pg_backend_pid() as pid");
      connection.pid = rows[0]?.pid ?? 0;
      client.on("notification", ({ processId, payload = "" }) => {
        if (processId !== connection.pid) {
          this.notices.hear(payload);
        }
      });
      await client.query(`set idle_session_timeout = '${this.#leaseSeconds}s'; listen ${CHANNEL}`);
    } catch (error) {
      this.#drop(connection);
      throw error;
    }
    this.#connection = connection;
    return connection;
  }

  #drop(connection: Connection): void {
    connection.client.connection.stream.destroy();
    connection.ended.abort(lockLost());
    if (this.#connection === connection) {
      this.#connection = undefined;
    }
  }
}
