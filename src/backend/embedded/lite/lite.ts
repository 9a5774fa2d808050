import { createRequire } from "node:module";
import type { PGlite } from "@electric-sql/pglite";
import { App, type Connection, InMemoryEmailDriver, setExperimental } from "@supabase/lite";
import { PgliteConnection } from "@supabase/lite/pglite";
import type * as KyselyModule from "kysely";
import type { Keys } from "../messages.ts";
import { PLAIN_VALUES } from "../query.ts";
import { storageOnDisk } from "./object-files.ts";

// Lite's queries must be compiled by the version of Kysely that built them.
const kysely: typeof KyselyModule = createRequire(import.meta.resolve("@supabase/lite"))("kysely");

/** Bytes arrive in JSON as Postgres's own hex text. */
const SERIALIZERS = {
  17: (value: unknown) =>
    value instanceof Uint8Array ? `\\x${Buffer.from(value).toString("hex")}` : String(value),
};

let firstFailure: Error | undefined;

/** Lite answers a failed query with a bare 500. This gives the first failure since it was last called. */
export function takeFailure(): Error | undefined {
  const failure = firstFailure;
  firstFailure = undefined;
  return failure;
}

function kyselyOn(postgres: PGlite): unknown {
  const query = async (sql: string, parameters: readonly unknown[]) => {
    const { rows, affectedRows = 0 } = await postgres
      .query(sql, [...parameters], {
        parsers: PLAIN_VALUES,
        serializers: SERIALIZERS,
      })
      .catch((error: Error) => {
        firstFailure ??= error;
        throw error;
      });
    return { rows, rowCount: affectedRows, command: "UPDATE" };
  };
  const client = { query, release() {} };
  const pool = { connect: async () => client, end: async () => {} } as unknown as KyselyModule.PostgresPool;
  return new kysely.Kysely({ dialect: new kysely.PostgresDialect({ pool }) });
}

/**
 * Lite's own PGlite connection starts an older Postgres than the gate's, and on first use grants every table
 * to every role. This is its base class on our Postgres, with the caller's role always set and nothing granted.
 */
function connectionOn(postgres: PGlite): Connection {
  const BasePostgresConnection: new (config: object) => Connection = Object.getPrototypeOf(PgliteConnection);
  const connection = new BasePostgresConnection({});
  return Object.assign(connection, {
    dialect: "postgres",
    driver: postgres,
    kysely: kyselyOn(postgres),
    rlsState: "active",
    ensureRlsContext: async () => true,
  });
}

/** Supabase's Auth and Storage APIs. It has no admin mode. */
export async function startLite(postgres: PGlite, settings: Keys & { storageDir: string }): Promise<App> {
  setExperimental("storage", true);
  const app = new App({
    connection: connectionOn(postgres),
    auth: {
      enabled: true,
      jwt_secret: settings.jwtSecret,
      publishable_key: settings.anonKey,
      secret_key: settings.secretKey,
      enable_anonymous_sign_ins: true,
      email: { enable_confirmations: false, double_confirm_changes: false },
    },
    storage: { enabled: true },
    options: { server: { admin: false, disableStudio: true }, drivers: { email: new InMemoryEmailDriver() } },
  });
  app._storageAdapter = storageOnDisk(settings.storageDir);
  return app.init();
}
