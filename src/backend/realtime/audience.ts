import type { Claims } from "../api/caller.ts";
import { loginOf } from "../api/session.ts";
import { type AppDatabase, Fragment, queryOn, sql } from "../sql/database.ts";
import { filterSql, isWatched, type Published, readableColumns, testRow, type Watch } from "./published.ts";

export type Subscription = Watch & { id: number; claims: Claims };
/** What these subscriptions get. */
export type Delivery = { ids: number[]; json: string };

/** Rows are JSON text, so that a policy sees every digit of a number. One with no relation is a broadcast. */
export type Change = { relation: number | null; kind: string; new: string | null; old: string | null };
type Row = Record<string, unknown>;

function pick(row: Row, columns: { name: string }[]): Row {
  return Object.fromEntries(columns.map(({ name }) => [name, row[name]]));
}

async function passingFilters(
  database: AppDatabase,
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
    const results = await testRow(database, table, row, some);
    for (const condition of some.filter((_, index) => results[index])) {
      passing.add(condition);
    }
  };
  if (distinct.length > 0) {
    // One filter that fails must not silence the others.
    await test(distinct).catch(() => Promise.allSettled(distinct.map((condition) => test([condition]))));
  }
  return all.filter((subscription) => !subscription.filter || passing.has(conditions.get(subscription)));
}

/** Those whose policies let them read the row. Each caller is asked about once, and all of a role in one query. */
async function readers(
  database: AppDatabase,
  table: Published,
  row: string,
  all: Subscription[],
): Promise<Subscription[]> {
  const allowed = new Set<Claims>();
  for (const [role, callers] of Map.groupBy(
    new Set(all.map(({ claims }) => claims)),
    (claims) => claims.role,
  )) {
    const script = sql`select stagewright_realtime.${new Fragment(`${role}_readers_${table.id}`)}(
      ${row}, array(select jsonb_array_elements_text(${callers}))) as places`;
    const rows = await database.use(loginOf({ role }), (connection) =>
      queryOn(connection, { timeoutMs: 8000 })<{ places: number[] }>(script),
    );
    for (const place of rows[0]?.places ?? []) {
      allowed.add(callers[place - 1] as Claims);
    }
  }
  return all.filter(({ claims }) => allowed.has(claims));
}

/** Who gets one change, and what of it. */
export async function deliveriesOf(
  database: AppDatabase,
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
  const passing = await passingFilters(database, table, filtered, wanting);
  // As on Supabase, every subscriber hears the key of a deleted row.
  const audience = change.new ? await readers(database, table, change.new, passing) : passing;
  const showsOld = table.keepsOld && change.old && (kind === "UPDATE" || !table.hasPolicies);
  const seeingOld = new Set(showsOld ? await readers(database, table, change.old ?? "{}", audience) : []);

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
    return { ids: subscriptions.map(({ id }) => id), json: JSON.stringify(data) };
  });
}
