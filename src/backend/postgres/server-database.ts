import type { Socket } from "node:net";
import pg from "pg";
import { hasCode, RequestError } from "../../platform/errors.ts";
import {
  type AppDatabase,
  ask,
  type Connection,
  checkSendable,
  type ExecOptions,
  type Login,
  type Migrator,
  SqlError,
  timedOut,
} from "../sql/database.ts";
import { type Result, ResultReader } from "../sql/result-reader.ts";
import { IS_BEHIND, WATCH_PUBLISHED } from "../sql/setup.ts";
import { type ServerAdmin, type ServerLogin, unreachable } from "./server-admin.ts";
import { serverMigrator } from "./server-migrator.ts";

const POOL = { max: 6, idleTimeoutMillis: 10_000, connectionTimeoutMillis: 60_000 };
/** In a transaction of its own, so that the script's may choose its isolation. */
const NEW_SESSION = [
  "begin",
  "reset role",
  "reset all",
  "close all",
  "discard temp",
  "discard sequences",
  "commit",
];
/** Each of a visitor's transactions sets its own role. This is more than PostgREST resets, and costs little. */
const NEW_VISITOR = ["reset all"];
const DEFAULT_TIMEOUT_MS = 120_000;
const GRACE_MS = 2000;
const LOOK_MS = 100;
const MAX_REPLY_BYTES = 256 * 2 ** 20;

type Client = pg.PoolClient & { processID: number; connection: { stream: Socket } };

/** One script in the form that `pg` takes for a query of any kind. */
class Script extends ResultReader {
  readonly done = Promise.withResolvers<Result[]>();
  readonly #text: string;

  constructor(text: string, maxRows?: number) {
    super(maxRows);
    this.#text = text;
  }

  submit(connection: pg.Connection): void {
    connection.query(this.#text);
  }

  handleError(error: Error): void {
    const isRefusal = error instanceof pg.DatabaseError && error.severity === "ERROR";
    this.done.reject(
      isRefusal
        ? new SqlError({ ...error, code: error.code ?? "", message: error.message })
        : unreachable(error),
    );
  }

  handleReadyForQuery(): void {
    this.done.resolve(this.results);
  }

  handleEmptyQuery(): void {}

  handleCopyData(): void {}

  handleCopyInResponse(connection: { sendCopyFail(message: string): void }): void {
    connection.sendCopyFail("COPY has no input here");
  }
}

/** A database on the apps' server, reached through its own two logins. */
export class ServerDatabase implements AppDatabase {
  readonly #name: string;
  readonly #admin: ServerAdmin;
  readonly #pools: Record<ServerLogin, pg.Pool>;
  #ready: Promise<void> | undefined;

  constructor(name: string, admin: ServerAdmin) {
    const poolOf = (login: ServerLogin) =>
      new pg.Pool({ ...admin.configFor(name, login), ...POOL })
        .on("error", () => {})
        .on("connect", (client) => client.on("error", () => {}));
    this.#name = name;
    this.#admin = admin;
    this.#pools = { owner: poolOf("owner"), visitor: poolOf("visitor") };
  }

  async use<Outcome>(login: Login, work: (connection: Connection) => Promise<Outcome>): Promise<Outcome> {
    this.#ready ??= this.#upgrade();
    await this.#ready;
    return this.#use(login, work);
  }

  migrator(connection: Connection): Migrator {
    return serverMigrator(connection);
  }

  async close(): Promise<void> {
    await Promise.all(Object.values(this.#pools).map((pool) => pool.end()));
  }

  async #upgrade(): Promise<void> {
    const direct: AppDatabase = { use: (login, work) => this.#use(login, work), migrator: serverMigrator };
    try {
      if ((await ask(direct, IS_BEHIND)).length > 0 && (await this.#admin.upgrade(this.#name))) {
        await ask(direct, WATCH_PUBLISHED);
      }
    } catch (error) {
      this.#ready = undefined;
      throw error;
    }
  }

  async #connect(login: Login): Promise<Client> {
    const pool = this.#pools[login === "visitor" ? "visitor" : "owner"];
    const mended = () => this.#admin.upgrade(this.#name).then(() => pool.connect());
    const client = await pool
      .connect()
      .catch((error) => (hasCode(error, "28P01", "28000") ? mended() : Promise.reject(error)))
      .catch((error) => {
        const message =
          "This app's database is not on the server. See the service's log, or restore a backup.";
        throw hasCode(error, "3D000")
          ? new RequestError(503, "backend_missing", message)
          : unreachable(error);
      });
    return client as Client;
  }

  async #use<Outcome>(login: Login, work: (connection: Connection) => Promise<Outcome>): Promise<Outcome> {
    const client = await this.#connect(login);
    let isNew = true;
    let mayBeInTransaction = false;
    const exec = async (script: string, options: ExecOptions = {}): Promise<Result[]> => {
      checkSendable(script);
      // An aborted transaction takes nothing before its ROLLBACK, so a script gets a timeout only if it asks.
      const timeout = options.timeoutMs ? [`set statement_timeout = ${options.timeoutMs}`] : [];
      const before = [...(isNew ? (login === "visitor" ? NEW_VISITOR : NEW_SESSION) : []), ...timeout];
      isNew = false;
      mayBeInTransaction = true;
      const results = await this.#send(client, [...before, script].join(";"), options);
      mayBeInTransaction = client.getTransactionStatus() !== "I";
      return results.slice(before.length);
    };
    try {
      return await work({ exec });
    } finally {
      const failure =
        mayBeInTransaction &&
        (await client.query("rollback").then(
          () => false,
          () => true,
        ));
      client.release(failure);
    }
  }

  /** An app's function can catch its own timeout, or give more than the service can hold. Then its session is ended. */
  #send(
    client: Client,
    text: string,
    { timeoutMs = DEFAULT_TIMEOUT_MS, maxRows }: ExecOptions,
  ): Promise<Result[]> {
    const script = new Script(text, maxRows);
    const { stream } = client.connection;
    const [startedAt, bytesBefore] = [performance.now(), stream.bytesRead];
    const watchdog = setInterval(() => {
      const isLate = performance.now() - startedAt > timeoutMs + GRACE_MS;
      if (isLate || stream.bytesRead - bytesBefore > MAX_REPLY_BYTES) {
        script.done.reject(
          isLate ? timedOut() : new SqlError({ code: "54000", message: "the reply is larger than 256 MiB" }),
        );
        // If the server is away, the session is gone with it.
        this.#admin.terminate(client.processID).catch(() => {});
        stream.destroy();
      }
    }, LOOK_MS);
    client.query(script as unknown as pg.Submittable);
    return script.done.promise.finally(() => clearInterval(watchdog));
  }
}
