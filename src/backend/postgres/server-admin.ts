import { readFileSync } from "node:fs";
import pg from "pg";
import { messageOf, RequestError } from "../../platform/errors.ts";
import { deriveKey } from "../../platform/store/cipher.ts";
import { INSTALLABLE } from "../../rls/shadow/extensions.ts";
import { identifier, literal } from "../../rls/sql/quote.ts";
import { IS_BEHIND, SETUP, UPGRADE } from "../sql/setup.ts";

const CONFINE = readFileSync(new URL("./confine.sql", import.meta.url), "utf8").replace(
  ":installable",
  `array[${[...INSTALLABLE].map(literal)}]`,
);
const CONNECT_MS = 10_000;
/** For each of a database's two logins, over all nodes. */
const MAX_CONNECTIONS = 30;
const LOGIN_SETTINGS = {
  statement_timeout: "'120s'",
  idle_in_transaction_session_timeout: "'120s'",
  temp_file_limit: "'2GB'",
  search_path: '"$user", public, extensions',
  timezone: "'UTC'",
  client_min_messages: "error",
  // A statement holds its values, so it must not reach the server's log.
  log_min_error_statement: "panic",
  log_statement: "none",
  log_min_duration_statement: "-1",
};

export type ServerLogin = "owner" | "visitor";

export function unreachable(error: unknown): RequestError {
  const message = `The server for apps' databases did not answer (${messageOf(error).slice(0, 200)}). Try again.`;
  return new RequestError(503, "backend_failed", message);
}

/** A database's owner has its name. */
export const roleOf = (database: string, login: ServerLogin): string =>
  login === "owner" ? database : `${database}_visitor`;

/** The service's own scripts, with this database's two logins in place of Supabase's roles. Older servers lack that setting. */
function forDatabase(script: string, name: string): string {
  return script
    .replace(/\bpostgres\b/g, roleOf(name, "owner"))
    .replace(/\bauthenticator\b/g, roleOf(name, "visitor"))
    .replace(/set (local )?event_triggers = off/g, "");
}

/** What is done as the server's superuser. It never runs an app's SQL, nor reads an app's tables. */
export class ServerAdmin {
  readonly #url: string;
  readonly #serviceKey: string;
  readonly #pool: pg.Pool;

  constructor(url: string, serviceKey: string) {
    this.#url = url;
    this.#serviceKey = serviceKey;
    this.#pool = new pg.Pool({ connectionString: url, max: 3, connectionTimeoutMillis: 60_000 }).on(
      "error",
      () => {},
    );
  }

  configFor(database: string, login?: ServerLogin): pg.ClientConfig {
    const url = new URL(this.#url);
    url.pathname = `/${database}`;
    if (login) {
      url.searchParams.set("user", roleOf(database, login));
      url.searchParams.set("password", this.#passwordOf(roleOf(database, login)));
    }
    return { connectionString: url.href, connectionTimeoutMillis: CONNECT_MS };
  }

  /** Every login may connect to these unless told otherwise. */
  async closeOpenDatabases(): Promise<void> {
    await this.#inTurn(async (client) => {
      const { rows } = await client.query<{ name: string }>(
        "select datname as name from pg_database where datname in ('postgres', 'template1', current_database())",
      );
      await client.query(
        `revoke connect on database ${rows.map(({ name }) => identifier(name))} from public`,
      );
    });
  }

  async names(prefix: string): Promise<string[]> {
    const query = "select datname as name from pg_database where starts_with(datname, $1)";
    return (await this.#pool.query<{ name: string }>(query, [prefix])).rows.map(({ name }) => name);
  }

  async create(name: string): Promise<void> {
    await this.drop(name);
    await this.#inTurn(async (client) => {
      const [owner, visitor] = [roleOf(name, "owner"), roleOf(name, "visitor")];
      await client.query(`create role ${owner} bypassrls; create role ${visitor}; ${this.#loginsSql(name)}`);
      await client.query(
        `create database ${name} template template0 encoding 'UTF8' allow_connections false`,
      );
      await client.query(`revoke all on database ${name} from public;
        grant connect, create, temporary on database ${name} to ${owner};
        grant connect, temporary on database ${name} to ${visitor};
        alter database ${name} allow_connections true`);
      await this.#inside(name, (inner) => inner.query(forDatabase(`${SETUP}; ${UPGRADE}; ${CONFINE}`, name)));
    });
  }

  /** Brings a stored database up to this release, and says whether it was behind. */
  upgrade(name: string): Promise<boolean> {
    return this.#inTurn((client) =>
      this.#inside(name, async (inner) => {
        // An app may have changed its own login.
        await client.query(this.#loginsSql(name));
        const isBehind = Boolean((await inner.query(IS_BEHIND)).rowCount);
        await (isBehind && inner.query(forDatabase(`${UPGRADE}; ${CONFINE}`, name)));
        return isBehind;
      }),
    );
  }

  async drop(name: string): Promise<void> {
    await this.#pool.query(`drop database if exists ${name} with (force)`);
    await this.#inTurn(async (client) => {
      if ((await client.query("select from pg_roles where rolname = $1", [name])).rowCount) {
        await client.query(`revoke set on parameter session_replication_role from ${name};
          drop role ${roleOf(name, "owner")}, ${roleOf(name, "visitor")}`);
      }
    });
  }

  /** For a statement that catches its own timeout. */
  async terminate(processId: number): Promise<void> {
    await this.#pool.query("select pg_terminate_backend($1)", [processId]);
  }

  close(): Promise<void> {
    return this.#pool.end();
  }

  #passwordOf(role: string): string {
    return deriveKey(this.#serviceKey, `database login ${role}`).toString("hex");
  }

  #loginsSql(name: string): string {
    const roles = [roleOf(name, "owner"), roleOf(name, "visitor")];
    return roles
      .flatMap((role) => [
        `alter role ${role} login connection limit ${MAX_CONNECTIONS} password '${this.#passwordOf(role)}'`,
        `alter role ${role} reset all`,
        ...Object.entries(LOGIN_SETTINGS).map(
          ([setting, value]) => `alter role ${role} set ${setting} = ${value}`,
        ),
      ])
      .join(";");
  }

  /** Roles belong to the whole server, and Postgres fails two changes of one at once. */
  async #inTurn<Outcome>(work: (client: pg.PoolClient) => Promise<Outcome>): Promise<Outcome> {
    const client = await this.#pool.connect().catch((error) => Promise.reject(unreachable(error)));
    client.on("error", () => {});
    try {
      await client.query("select pg_advisory_lock(hashtext('stagewright roles'))");
      return await work(client);
    } finally {
      client.release(true);
    }
  }

  /** The search path holds nothing that the app can write. */
  async #inside<Outcome>(name: string, work: (client: pg.Client) => Promise<Outcome>): Promise<Outcome> {
    const client = new pg.Client({
      ...this.configFor(name),
      options: "-c search_path=pg_catalog,pg_temp",
    }).on("error", () => {});
    await client.connect();
    return work(client).finally(() => client.end());
  }
}
