import pg from "pg";
import { messageOf } from "../../platform/errors.ts";
import { INSTALLABLE } from "../../rls/shadow/extensions.ts";

const OLDEST = 15;
/** Every app's database is made with these. */
const NEEDED = ["pgcrypto", "uuid-ossp"];
const FACTS = `select current_setting('server_version_num')::int / 10000 as version,
  current_setting('is_superuser') = 'on' as "isSuperuser", current_setting('max_connections')::int as connections,
  pg_postmaster_start_time()::text as started, array(select name::text from pg_available_extensions) as extensions,
  array(select datname::text from pg_database where datallowconn and has_database_privilege('public', oid, 'connect')
    and datname not in ('postgres', 'template1', current_database())) as open`;

type Facts = {
  version: number;
  isSuperuser: boolean;
  connections: number;
  started: string;
  extensions: string[];
  open: string[];
};

async function factsOf(connectionString: string): Promise<Facts> {
  const client = new pg.Client({ connectionString, connectionTimeoutMillis: 10_000 }).on("error", () => {});
  await client.connect();
  return (await client.query<Facts>(FACTS).finally(() => client.end())).rows[0] as Facts;
}

/** Throws the fix if apps' databases can't be made there. */
export async function checkAppsServer(url: string): Promise<Facts> {
  const facts = await factsOf(url).catch((error) => {
    throw new Error(`The server did not let the service in (${messageOf(error)}).`);
  });
  const lacking = NEEDED.filter((name) => !facts.extensions.includes(name));
  const faults = [
    facts.version < OLDEST && `It is Postgres ${facts.version}. Use ${OLDEST} or later.`,
    !facts.isSuperuser && "Its login must be a superuser, to make each app a database and logins of its own.",
    lacking.length > 0 && `It lacks ${lacking.join(" and ")}. Install Postgres's contrib modules.`,
  ].filter(Boolean);
  return faults.length > 0 ? Promise.reject(new Error(faults.join(" "))) : facts;
}

/** What works, but should be changed. `ownUrl` is the service's own database. */
export async function remarksOnAppsServer(url: string, ownUrl?: string): Promise<string[]> {
  const { started, extensions, open } = await factsOf(url);
  const lacking = [...INSTALLABLE].filter((name) => !extensions.includes(name));
  const isOwn = ownUrl !== undefined && (await factsOf(ownUrl)).started === started;
  return [
    isOwn && "It is the service's own server. Apps' SQL is written by agents, so give them another.",
    open.length > 0 &&
      `Any login may connect to ${open.join(", ")}. Run \`revoke connect on database <name> from public\`.`,
    lacking.length > 0 && `It lacks ${lacking.join(", ")}, so a migration that needs that will fail there.`,
  ].filter((remark) => typeof remark === "string");
}
