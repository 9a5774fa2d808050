import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import pg from "pg";
import { persistently } from "./database.ts";
import { Notices } from "./notices.ts";
import { type Locks, Turns } from "./turns.ts";

const CHANNEL = "stagewright";
const LOCK_POLL_MS = 40;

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
  #client: pg.Client | undefined;
  #isClosed = false;

  constructor(config: pg.ClientConfig, leaseSeconds: number) {
    this.#config = config;
    this.#leaseSeconds = leaseSeconds;
    // A failure shows in the work that needs the database. The next beat connects again.
    this.#pulse = setInterval(() => this.#query("select 1").catch(() => {}), 2000).unref();
  }

  /** This machine's address on the network that leads to the database. */
  async ownAddress(): Promise<string> {
    const { client } = await this.#query("select 1");
    return (client.connection.stream as Socket).localAddress ?? "127.0.0.1";
  }

  take<Result>(key: string, work: () => Promise<Result>): Promise<Result> {
    return this.#turns.take(key, async () => {
      const ask = (action: string) => this.#query(`select ${action}(hashtextextended($1, 0)) as done`, [key]);
      while (!(await persistently(() => ask("pg_try_advisory_lock"))).rows[0]?.done) {
        await sleep(LOCK_POLL_MS);
      }
      try {
        return await work();
      } finally {
        // A failure ends the connection, and the lock with it.
        await ask("pg_advisory_unlock").catch(() => {});
      }
    });
  }

  async close(): Promise<void> {
    clearInterval(this.#pulse);
    await this.#oneQueryAtATime(async () => {
      this.#isClosed = true;
      await this.#client?.end();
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
      const client = this.#client ?? (await this.#connect());
      try {
        return { client, rows: (await client.query<{ done?: boolean }>(text, parameters)).rows };
      } catch (error) {
        this.#drop(client);
        throw error;
      }
    });
  }

  async #connect(): Promise<pg.Client> {
    const client = new pg.Client(this.#config);
    client.on("error", () => this.#drop(client));
    try {
      await client.connect();
      const { rows } = await client.query<{ pid: number }>("select pg_backend_pid() as pid");
      client.on("notification", ({ processId, payload = "" }) => {
        if (processId !== rows[0]?.pid) {
          this.notices.hear(payload);
        }
      });
      await client.query(`set idle_session_timeout = '${this.#leaseSeconds}s'; listen ${CHANNEL}`);
    } catch (error) {
      this.#drop(client);
      throw error;
    }
    this.#client = client;
    return client;
  }

  #drop(client: pg.Client): void {
    client.connection.stream.destroy();
    if (this.#client === client) {
      this.#client = undefined;
    }
  }
}
