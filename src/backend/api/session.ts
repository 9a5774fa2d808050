import { literal } from "../../rls/sql/quote.ts";
import { type AppDatabase, type Login, type Query, queryOn } from "../sql/database.ts";
import type { Result } from "../sql/result-reader.ts";
import type { Claims } from "./caller.ts";

export const MAX_ANNOUNCED = 1000;

/** Ends a transaction that may have written. The last result but one is for `announce`. */
export const COMMIT = `select * from stagewright.take_changes(${MAX_ANNOUNCED}); commit`;

/** Whom a transaction acts for: a caller, the Auth service, or the app's owner. */
export type Actor = Claims | "auth" | "owner";

/** What the APIs need of a database. */
export type Data = {
  database: AppDatabase;
  timeoutOf(actor: Actor): number;
  /** Tells Realtime's subscribers what a committed transaction changed. */
  announce(changes: Result | undefined): Promise<void>;
};

export function loginOf(actor: Actor): Login {
  if (typeof actor === "string") {
    return actor === "auth" ? "admin" : "owner";
  }
  return actor.role === "service_role" ? "owner" : "visitor";
}

/** A token that carries more than how its user signed in is held against the user as they are now. */
export function claimsSql(claims: Claims): string {
  const text = literal(JSON.stringify(claims));
  const hasRights = Object.keys(claims.app_metadata ?? {}).some((key) => !/^providers?$/.test(key));
  return hasRights ? `stagewright.current_claims(${text})` : text;
}

export function beginSql(actor: Actor, settings: Record<string, string> = {}, isReadOnly = false): string {
  const own = {
    auth: ["set_config('role', 'supabase_auth_admin', true)", "set_config('search_path', 'auth', true)"],
    owner: ["set_config('stagewright.rows_only', 'on', true)"],
  };
  const given = Object.entries(settings).map(
    ([name, value]) => `set_config('${name}', ${literal(value)}, true)`,
  );
  const start = `begin ${isReadOnly ? "read only" : ""}`;
  return typeof actor === "string"
    ? `${start}; select ${[...own[actor], ...given]}`
    : `${start}; set local role ${actor.role}; select ${[`set_config('request.jwt.claims', ${claimsSql(actor)}, true)`, ...given]}`;
}

/** `work` should not wait for anything but its queries, since others may be waiting for the connection. */
export async function inTransaction<Outcome>(
  { database, timeoutOf, announce }: Data,
  actor: Actor,
  work: (query: Query) => Promise<Outcome>,
  { settings, isTrial = false }: { settings?: Record<string, string>; isTrial?: boolean } = {},
): Promise<Outcome> {
  const options = { timeoutMs: timeoutOf(actor) };
  const { outcome, changes } = await database.use(loginOf(actor), async (connection) => {
    await connection.exec(beginSql(actor, settings), options);
    const outcome = await work(queryOn(connection, options));
    return { outcome, changes: isTrial ? undefined : (await connection.exec(COMMIT, options)).at(-2) };
  });
  await announce(changes);
  return outcome;
}
