import { RequestError } from "../../platform/errors.ts";
import { identifier } from "../../rls/sql/quote.ts";
import { type AppDatabase, LONG_STATEMENT_MS, queryOn, SqlError, sql } from "./database.ts";
import { columnPairs, inOneRead, type Kept, keepRowsOf, keptColumn, keptName } from "./row-changes.ts";
import { type Column, columnList, pagesOf, type Table, tablesOf, typedRows } from "./tables.ts";

/** Gives `read` the database, or a copy of it where a long read would keep visitors waiting. */
type Reading = (read: (source: AppDatabase) => Promise<Kept>) => Promise<Kept>;

const refused = (message: string) =>
  new RequestError(409, "table_not_restorable", `${message} Nothing was changed.`);

function pairsOf(current: Table | undefined, earlier: Table | undefined, name: string): [Column, Column][] {
  if (!current || !earlier || /^(auth|storage|vault|cron)\./.test(name)) {
    throw refused(`${name} is not one of the app's tables in both the snapshot and the database.`);
  }
  const pairs = columnPairs(current, earlier, false);
  if (!pairs.some(([{ isKey }]) => isKey) || pairs.some(([{ isKey }, old]) => isKey && !old)) {
    throw refused(`${name} has no primary key that the snapshot shares, so its rows can't be matched.`);
  }
  return pairs.flatMap(([now, old]) => (old ? [[now, old]] : []));
}

function writeSql({ sql: table }: Table, columns: Column[], json: string): string[] {
  const [keys, rest] = [columns.filter(({ isKey }) => isKey), columns.filter(({ isKey }) => !isKey)];
  const listOf = (alias: string, some: Column[]) => some.map(({ name }) => `${alias}.${identifier(name)}`);
  const isSame = `(${listOf("now", keys)}) = (${listOf("old", keys)})`;
  const rows = `(${typedRows(json, columns)}) as old`;
  return [
    rest.length > 0
      ? `update ${table} as now set (${columnList(rest)}) = row(${listOf("old", rest)}) from ${rows} where ${isSame}`
      : "select where false",
    `insert into ${table} (${columnList(columns)}) overriding system value select * from ${rows} where not exists (select from ${table} as now where ${isSame})`,
  ];
}

/**
 * Gives one table's changed and deleted rows the values that they have in `snapshot`, a throwaway copy. Newer rows and
 * columns stay. The app's triggers don't fire, and its keys are checked. It is one transaction.
 */
export async function putBack(
  database: AppDatabase,
  snapshot: AppDatabase,
  given: string,
  reading: Reading,
): Promise<{ changed: number; added: number }> {
  const name = given.includes(".") ? given : `public.${given}`;
  const [current] = (await reading((source) => keepRowsOf(source, snapshot, name))).tables;
  const total = { changed: 0, added: 0 };
  const restore = inOneRead(snapshot, async (read) => {
    const earlier = (await tablesOf(read)).find((table) => table.name === name);
    const pairs = pairsOf(current, earlier, name);
    const [table, from] = [current as Table, (earlier as Table).sql];
    const isEqual = ([now, old]: [Column, Column]) =>
      `kept.${keptColumn(now)} ${now.isKey ? "=" : "is not distinct from"} old.${identifier(old.name)}::text collate "default"`;
    const differing = `only ${from} as old where not exists (select from ${keptName(table)} as kept where ${pairs.map(isEqual).join(" and ")})`;
    await database.use("admin", async (connection) => {
      const query = queryOn(connection, { timeoutMs: LONG_STATEMENT_MS });
      const triggers = await query<{ name: string }>(
        sql`begin; select tgname as name from pg_trigger where tgrelid = ${table.sql}::regclass and not tgisinternal and tgenabled = 'O'`,
      );
      const switchAll = (to: string) =>
        query(
          triggers
            .map((trigger) => `alter table ${table.sql} ${to} trigger ${identifier(trigger.name)}`)
            .join(";"),
        );
      await switchAll("disable");
      for await (const json of pagesOf(
        read,
        pairs.map(([, old]) => `old.${identifier(old.name)}`),
        differing,
      )) {
        const [changed, added] = await connection.exec(
          writeSql(
            table,
            pairs.map(([now]) => now),
            json,
          ).join(";"),
        );
        total.changed += changed?.count ?? 0;
        total.added += added?.count ?? 0;
      }
      await query("set constraints all immediate");
      await switchAll("enable");
      await query("commit");
    });
  });
  await restore.catch((error) => {
    throw error instanceof SqlError
      ? refused(
          `The rows don't fit the database as it is now: ${error.message}. ${error.detail ?? ""}`.trim(),
        )
      : error;
  });
  return total;
}
