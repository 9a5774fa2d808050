import type { PGlite } from "@electric-sql/pglite";
import type { Claims } from "../caller.ts";
import { newSession, sessionFor } from "../postgres.ts";
import { filterSql, isWatched, type Published, readableColumns, testRow, type Watch } from "./published.ts";

export type Subscription = Watch & { id: number; claims: Claims };
/** `data` is the JSON that these subscriptions get. */
export type Delivery = { ids: number[]; data: string };
export type Broadcast = { topic: string; event: string; payload: unknown; isPrivate: boolean };
export type Announcements = { deliveries: Delivery[]; broadcasts: Broadcast[] };

/** Rows are JSON text, so that a policy sees every digit of a number. */
type Change = { relation: number | null; kind: string; new: string | null; old: string | null };
type Row = Record<string, unknown>;

/** Of one request. A bulk write past this is not announced further, or it would hold the database for minutes. */
const MAX_CHANGES = 1000;
const TAKE = `
  with taken as (delete from stagewright.changes returning *)
  select relation, kind, new::text, old::text from taken
  where relation is null or relation = any ($1::oid[]) order by id limit ${MAX_CHANGES}`;

function pick(row: Row, columns: { name: string }[]): Row {
  return Object.fromEntries(columns.map(({ name }) => [name, row[name]]));
}

async function passingFilters(
  postgres: PGlite,
  table: Published,
  row: string,
  all: Subscription[],
): Promise<Subscription[]> {
  const conditions = new Map<Subscription, string>();
  for (const subscription of all.filter(({ filter }) => filter)) {
    try {
      conditions.set(subscription, filterSql(table, subscription.filter ?? "", subscription.claims.role));
    } catch {
      // A migration took its column away.
    }
  }
  const distinct = [...new Set(conditions.values())];
  const passing = new Set<string | undefined>();
  const test = async (some: string[]) => {
    const results = await testRow(postgres, table, row, some);
    for (const condition of some.filter((_, index) => results[index])) {
      passing.add(condition);
    }
  };
  if (distinct.length > 0) {
    await newSession(postgres, "authenticator");
    // One filter that fails must not silence the others.
    await test(distinct).catch(() => Promise.allSettled(distinct.map((condition) => test([condition]))));
  }
  return all.filter((subscription) => !subscription.filter || passing.has(conditions.get(subscription)));
}

/** Those whose policies let them read the row. Each caller is asked about once, and all of a role in one query. */
async function readers(
  postgres: PGlite,
  table: Published,
  row: string,
  all: Subscription[],
): Promise<Subscription[]> {
  const allowed = new Set<Claims>();
  for (const [role, callers] of Map.groupBy(
    new Set(all.map(({ claims }) => claims)),
    (claims) => claims.role,
  )) {
    await sessionFor(postgres, { role });
    const { rows } = await postgres.query<{ places: number[] }>(
      `select stagewright_realtime.${role}_readers_${table.id}($1::text::jsonb, $2) as places`,
      [row, callers.map((claims) => JSON.stringify(claims))],
    );
    for (const place of rows[0]?.places ?? []) {
      allowed.add(callers[place - 1] as Claims);
    }
  }
  return all.filter(({ claims }) => allowed.has(claims));
}

async function deliveriesOf(
  postgres: PGlite,
  table: Published,
  change: Change,
  all: Subscription[],
): Promise<Delivery[]> {
  const { kind } = change;
  const [record, old]: Row[] = [change.new, change.old].map((text) => JSON.parse(text ?? "{}"));
  const keys = table.columns.filter(({ isKey }) => isKey);
  const wanting = all.filter(
    (subscription) =>
      isWatched(subscription, table) &&
      [kind, "*"].includes(subscription.event.toUpperCase()) &&
      readableColumns(table, subscription.claims.role).length > 0,
  );
  // As on Supabase, a filter sees only the key of a deleted row, unless the table keeps old rows.
  const filtered =
    change.new ?? (table.keepsOld ? change.old : null) ?? JSON.stringify(pick(old ?? {}, keys));
  const passing = await passingFilters(postgres, table, filtered, wanting);
  const audience = await readers(postgres, table, change.new ?? change.old ?? "{}", passing);
  const showsOld = table.keepsOld && change.old && (kind === "UPDATE" || !table.hasPolicies);
  const seeingOld = new Set(showsOld ? await readers(postgres, table, change.old ?? "{}", audience) : []);

  const alike = Map.groupBy(audience, (each) =>
    JSON.stringify([each.claims.role, each.select, seeingOld.has(each)]),
  );
  return [...alike.values()].map((subscriptions) => {
    const first = subscriptions[0] as Subscription;
    const columns = readableColumns(table, first.claims.role).filter(
      ({ name, isKey }) => isKey || (first.select?.includes(name) ?? true),
    );
    const data = {
      schema: table.schema,
      table: table.name,
      type: kind,
      commit_timestamp: new Date().toISOString(),
      errors: null,
      columns: columns.map(({ name, type }) => ({ name, type })),
      record: change.new ? pick(record ?? {}, columns) : undefined,
      old_record: change.old
        ? pick(
            old ?? {},
            columns.filter(({ isKey }) => isKey || seeingOld.has(first)),
          )
        : undefined,
    };
    return { ids: subscriptions.map(({ id }) => id), data: JSON.stringify(data) };
  });
}

export async function hasChanges(postgres: PGlite): Promise<boolean> {
  const results = await postgres.exec(
    "set session authorization supabase_admin; select from stagewright.changes limit 1",
  );
  return results[1]?.rows.length === 1;
}

/** Empties the list of changes, and says who gets each. */
export async function takeChanges(
  postgres: PGlite,
  tables: Published[],
  subscriptions: Subscription[],
): Promise<Announcements> {
  const watched = tables.filter((table) => subscriptions.some((watch) => isWatched(watch, table)));
  await newSession(postgres, "supabase_admin", "pg_catalog");
  const { rows } = await postgres.query<Change>(TAKE, [`{${watched.map(({ id }) => id)}}`]);
  const announcements: Announcements = { deliveries: [], broadcasts: [] };
  for (const change of rows) {
    const table = watched.find(({ id }) => id === change.relation);
    if (table) {
      announcements.deliveries.push(...(await deliveriesOf(postgres, table, change, subscriptions)));
    } else {
      announcements.broadcasts.push(JSON.parse(change.new ?? "{}"));
    }
  }
  return announcements;
}
