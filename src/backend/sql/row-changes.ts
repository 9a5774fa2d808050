// Counts how two states of a database's rows differ. The earlier one is kept as text, in a throwaway copy that has the later.
import { identifier } from "../../rls/sql/quote.ts";
import { type AppDatabase, LONG_STATEMENT_MS, type Query, queryOn } from "./database.ts";
import { type Column, pagesOf, type Table, tablesOf, typedRows } from "./tables.ts";

/** Signing in and out is not a loss. */
const IGNORED = /^(auth\.(?!users$)|realtime\.|cron\.|net\.)/;
const SLOW = { timeoutMs: LONG_STATEMENT_MS };

/** `value` is what all of the changed rows got, if they got the same. */
export type ColumnChange = { name: string; count: number; isDropped: boolean; value?: string | null };
export type TableChange = {
  table: string;
  isNew: boolean;
  added: number;
  changed: number;
  removed: number;
  columns: ColumnChange[];
};

/** The earlier tables. `isSameDatabase` lets renamed tables and columns be followed by their numbers. */
export type Kept = { tables: Table[]; isSameDatabase: boolean };

export const keptName = ({ id }: Table): string => `stagewright_kept.t${id}`;
export const keptColumn = ({ number }: Column): string => `c${number}`;

export const compared = (tables: Table[]): Table[] => tables.filter(({ name }) => !IGNORED.test(name));

export function inOneRead<Outcome>(
  database: AppDatabase,
  work: (query: Query) => Promise<Outcome>,
): Promise<Outcome> {
  return database.use("admin", async (connection) => {
    const query = queryOn(connection, SLOW);
    await query("begin isolation level repeatable read; set local work_mem = '64MB'");
    const outcome = await work(query);
    await query("commit");
    return outcome;
  });
}

const NEW_SCHEMA = "set local event_triggers = off; create schema stagewright_kept";

/** Keeps a copy's own rows, before they are changed. */
export function keepOwnRows(copy: AppDatabase): Promise<Kept> {
  return inOneRead(copy, async (query) => {
    const tables = compared(await tablesOf(query));
    await query(NEW_SCHEMA);
    for (const table of tables) {
      const values = table.columns.map(
        (column) => `${identifier(column.name)}::text as ${keptColumn(column)}`,
      );
      await query(`create unlogged table ${keptName(table)} as select ${values} from only ${table.sql}`);
    }
    return { tables, isSameDatabase: true };
  });
}

/** Keeps another database's rows in a copy. */
export function keepRowsOf(source: AppDatabase, copy: AppDatabase, only?: string): Promise<Kept> {
  return inOneRead(source, (read) =>
    inOneRead(copy, async (write) => {
      const tables = compared(await tablesOf(read)).filter(({ name }) => name === (only ?? name));
      await write(NEW_SCHEMA);
      for (const table of tables) {
        const columns = table.columns.map((column) => ({ name: keptColumn(column), type: "text" }));
        await write(
          `create unlogged table ${keptName(table)} (${columns.map(({ name }) => `${name} text`)})`,
        );
        for await (const json of pagesOf(
          read,
          table.columns.map(({ name }) => identifier(name)),
          `only ${table.sql}`,
        )) {
          await write(`insert into ${keptName(table)} ${typedRows(json, columns)}`);
        }
      }
      return { tables, isSameDatabase: false };
    }),
  );
}

/** Each earlier column with its later self, which one that was dropped lacks. */
export function columnPairs(
  before: Table,
  after: Table,
  isSameDatabase: boolean,
): [Column, Column | undefined][] {
  const isSameTable = isSameDatabase && before.id === after.id;
  return before.columns.map((old) => [
    old,
    after.columns.find(({ number }) => isSameTable && number === old.number) ??
      after.columns.find(({ name }) => name === old.name),
  ]);
}

type Counted = Pick<TableChange, "added" | "changed" | "removed">;

/** With no key to go by, a row that went and one that came count as one that changed. */
async function withoutKey(
  query: Query,
  earlier: string,
  later: string,
): Promise<Counted & Pick<TableChange, "columns">> {
  const [{ gone = 0, came = 0 } = {}] = await query<{ gone: number; came: number }>(
    `select (select count(*) from (${earlier} except all ${later}) rest) as gone, (select count(*) from (${later} except all ${earlier}) rest) as came`,
  );
  const changed = Math.min(gone, came);
  return { added: came - changed, changed, removed: gone - changed, columns: [] };
}

async function changesIn(
  query: Query,
  before: Table,
  after: Table,
  isSameDatabase: boolean,
): Promise<Omit<TableChange, "table" | "isNew">> {
  const pairs = columnPairs(before, after, isSameDatabase);
  const earlier = `select true as is_there${pairs.map(([old]) => `, ${keptColumn(old)}`).join("")} from ${keptName(before)}`;
  const values = pairs.map(
    ([old, now]) => `, ${now ? identifier(now.name) : "null"}::text collate "default" as ${keptColumn(old)}`,
  );
  const later = `select true as is_there${values.join("")} from only ${after.sql}`;
  const keys = pairs.filter(([old]) => old.isKey);
  if (keys.length === 0 || keys.some(([, now]) => !now)) {
    return withoutKey(query, earlier, later);
  }
  const differs = (old: Column) =>
    `(b.is_there and a.is_there and b.${keptColumn(old)} is distinct from a.${keptColumn(old)})`;
  const columnSql = ([old]: (typeof pairs)[number]) => {
    const [value, filter] = [`left(a.${keptColumn(old)}, 41)`, `filter (where ${differs(old)})`];
    return `json_build_array(count(*) ${filter}, count(${value}) ${filter}, min(${value}) ${filter}, max(${value}) ${filter})`;
  };
  const [row] = await query<
    Counted & { columns: [all: number, filled: number, least: string | null, most: string | null][] }
  >(`
    select count(*) filter (where b.is_there is null) as added, count(*) filter (where a.is_there is null) as removed,
      count(*) filter (where ${pairs.map(([old]) => differs(old)).join(" or ")}) as changed, to_json(array[${pairs.map(columnSql)}]) as columns
    from (${earlier}) b full join (${later}) a on ${keys.map(([old]) => `b.${keptColumn(old)} = a.${keptColumn(old)}`).join(" and ")}`);
  const { columns: counts, ...counted } = row as NonNullable<typeof row>;
  const columns = pairs.flatMap(([old, now], index) => {
    const [count = 0, filled, least = null, most] = counts[index] ?? [];
    const isOneValue = filled === 0 || (filled === count && least === most && (least?.length ?? 0) <= 40);
    return count > 0
      ? [{ name: (now ?? old).name, count, isDropped: !now, ...(isOneValue && { value: least }) }]
      : [];
  });
  return { ...counted, columns };
}

/** The tables whose rows now differ from those that were kept. A new column is no change to a row. */
export function rowChanges(copy: AppDatabase, { tables, isSameDatabase }: Kept): Promise<TableChange[]> {
  return inOneRead(copy, async (query) => {
    const unmatched = new Set(compared(await tablesOf(query)));
    const countOf = async (from: string) =>
      (await query<{ count: number }>(`select count(*) from only ${from}`))[0]?.count ?? 0;
    const changes: TableChange[] = [];
    const byId = (before: Table) => [...unmatched].find(({ id }) => isSameDatabase && id === before.id);
    const matched = tables.map((before) => [before, byId(before)] as const);
    for (const [, after] of matched) {
      unmatched.delete(after as Table);
    }
    for (const [before, same] of matched) {
      const after = same ?? [...unmatched].find(({ name }) => name === before.name);
      unmatched.delete(after as Table);
      const counts = after
        ? await changesIn(query, before, after, isSameDatabase)
        : { added: 0, changed: 0, removed: await countOf(keptName(before)), columns: [] };
      changes.push({ table: (after ?? before).name, isNew: false, ...counts });
    }
    for (const { name, sql } of unmatched) {
      changes.push({
        table: name,
        isNew: true,
        added: await countOf(sql),
        changed: 0,
        removed: 0,
        columns: [],
      });
    }
    await query("set local event_triggers = off; drop schema stagewright_kept cascade");
    return changes.filter(({ added, changed, removed }) => added + changed + removed > 0);
  });
}
