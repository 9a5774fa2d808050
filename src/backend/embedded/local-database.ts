import pLimit from "p-limit";
import { RequestError } from "../../platform/errors.ts";
import {
  type AppDatabase,
  type Connection,
  checkSendable,
  LONG_STATEMENT_MS,
  type Login,
  type Migrator,
  queryOn,
  SqlError,
} from "../sql/database.ts";
import { BackendProcess } from "./backend-process.ts";
import { checkFormat } from "./clusters.ts";
import { copyRunning } from "./folders.ts";

const COPY_TRIES = 3;

/** As autovacuum would choose them. A crash loses the counts, so a table that was never analysed is due too. */
const DUE = `select pg_stat_force_next_flush();
  select c.oid::regclass::text as name from pg_class c join pg_stat_all_tables s on s.relid = c.oid
  where c.relkind in ('r', 'm') and s.schemaname !~ '^(pg_|information_schema$)' and (
    s.n_dead_tup > 50 + 0.2 * greatest(c.reltuples, 0) or s.n_mod_since_analyze > 50 + 0.1 * greatest(c.reltuples, 0)
    or (c.reltuples < 0 and pg_relation_size(c.oid) > 80000))`;

export type LocalOptions = {
  isDurable: boolean;
  /** Resolves when the process may start. */
  beforeStart?(): Promise<void>;
  /** A process for this folder that has opened nothing yet. */
  started?: BackendProcess;
};

/** PGlite on one folder, in a process that starts with the first use. It has one connection, so callers take turns. */
export class LocalDatabase implements AppDatabase {
  readonly dir: string;
  usedAt = Date.now();
  readonly #options: LocalOptions;
  readonly #turn = pLimit(1);
  #process: BackendProcess | undefined;
  #unused: BackendProcess | undefined;
  #isClosed = false;

  constructor(dir: string, options: LocalOptions) {
    this.dir = dir;
    this.#options = options;
    this.#unused = options.started;
  }

  get isRunning(): boolean {
    return this.#process?.isAlive ?? false;
  }

  get isBusy(): boolean {
    return this.#turn.activeCount + this.#turn.pendingCount > 0;
  }

  use<Outcome>(login: Login, work: (connection: Connection) => Promise<Outcome>): Promise<Outcome> {
    this.usedAt = Date.now();
    return this.#turn(async () => work(connectionTo(await this.#running(), login)));
  }

  migrator(connection: Connection): Migrator {
    return localMigrator(connection);
  }

  /** Callers go on meanwhile, unless checkpoints keep spoiling the copy. */
  async copyTo(target: string): Promise<void> {
    await checkFormat(this.dir);
    // Otherwise the copy has all the log since the last one, and replays it when it starts.
    await this.#ifRunning("checkpoint");
    for (let tries = 0; tries < COPY_TRIES; tries += 1) {
      if (await copyRunning(this.dir, target)) {
        return;
      }
    }
    await this.#turn(() => copyRunning(this.dir, target));
  }

  /** Single-user Postgres has no background workers, so this does their jobs, each in a turn of its own. */
  async tidy({ checkpoint }: { checkpoint: boolean }): Promise<void> {
    for (const { name } of await this.#ifRunning<{ name: string }>(DUE)) {
      await this.#ifRunning(`vacuum (analyze) ${name}`);
    }
    await (checkpoint && this.#ifRunning("checkpoint"));
  }

  /** The next use starts it again. */
  stop(): Promise<void> {
    return this.#turn(async () => {
      // What a failed close leaves, the next start recovers from the log.
      await (this.isRunning && this.#process?.run("close", null).catch(() => undefined));
      await this.#process?.kill();
    });
  }

  async close(): Promise<void> {
    await this.stop();
    await this.kill();
  }

  /** Ends it for good, whatever it is doing. */
  async kill(): Promise<void> {
    this.#isClosed = true;
    await (this.#process ?? this.#unused)?.kill();
    await this.#turn(() => this.#process?.kill());
  }

  #ifRunning<Shape>(script: string): Promise<Shape[]> {
    return this.#turn(() =>
      this.#process?.isAlive
        ? queryOn(connectionTo(this.#process, "admin"), { timeoutMs: LONG_STATEMENT_MS })<Shape>(script)
        : [],
    );
  }

  async #running(): Promise<BackendProcess> {
    if (this.#process?.isAlive) {
      return this.#process;
    }
    await (!this.#isClosed && checkFormat(this.dir).then(this.#options.beforeStart));
    if (this.#isClosed) {
      throw new RequestError(503, "backend_closed", "This database was closed or replaced. Try again.");
    }
    this.#process = this.#unused?.isAlive ? this.#unused : new BackendProcess(this.dir);
    this.#unused = undefined;
    await this.#process.run("open", { isDurable: this.#options.isDurable });
    return this.#process;
  }
}

function connectionTo(child: BackendProcess, first: Login): Connection {
  let login: Login | undefined = first;
  return {
    async exec(script, { timeoutMs, maxRows } = {}) {
      checkSendable(script);
      const answering = child.run("exec", { script, login, maxRows }, timeoutMs);
      login = undefined;
      const { results, failure } = await answering;
      return failure ? Promise.reject(new SqlError(failure)) : results;
    },
  };
}

export function localMigrator(connection: Connection): Migrator {
  const [enter, admin] = ["set session authorization postgres", "set session authorization supabase_admin"];
  const run = (script: string) => connection.exec(script, { timeoutMs: 120_000 });
  return {
    enter,
    leave: `${admin}; reset all`,
    asPostgres: run,
    control: run,
    asSuperuser: (script) => run(`${admin}; ${script}; ${enter}`),
  };
}
