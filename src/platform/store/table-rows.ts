// Rows as lines of JSON whose values are Postgres's own text, which loses nothing of any type.
import { type Expression, sql } from "kysely";
import type { Database } from "./database.ts";

const PAGE_SIZE = 200;
const LINE_FEED = 0x0a;

type Row = Record<string, string | null>;

async function columnsOf(database: Database, table: string): Promise<{ name: string; type: string }[]> {
  const { rows } = await sql<{ name: string; type: string }>`
    select attname as name, format_type(atttypid, atttypmod) as type from pg_attribute
    where attrelid = ${table}::text::regclass and attnum > 0 and not attisdropped`.execute(database);
  return rows;
}

export async function* readRows(
  transaction: Database,
  table: string,
  where: Expression<unknown> = sql`true`,
): AsyncGenerator<string> {
  const columns = (await columnsOf(transaction, table)).map(({ name }) => sql`${sql.id(name)}::text`);
  await sql`declare page cursor for select ${sql.join(columns)} from ${sql.table(table)} where ${where}`.execute(
    transaction,
  );
  for (;;) {
    const { rows } = await sql`fetch ${sql.lit(PAGE_SIZE)} from page`.execute(transaction);
    yield rows.map((row) => `${JSON.stringify(row)}\n`).join("");
    if (rows.length < PAGE_SIZE) {
      await sql`close page`.execute(transaction);
      return;
    }
  }
}

/** Only a line feed ends a row. readline would also split at U+2028 and U+2029, which JSON leaves as they are. */
export async function* parseRows(bytes: AsyncIterable<Uint8Array>): AsyncGenerator<Row> {
  let pieces: Uint8Array[] = [];
  for await (const chunk of bytes) {
    let start = 0;
    for (let end = chunk.indexOf(LINE_FEED); end !== -1; end = chunk.indexOf(LINE_FEED, start)) {
      yield JSON.parse(Buffer.concat([...pieces, chunk.subarray(start, end)]).toString());
      pieces = [];
      start = end + 1;
    }
    pieces.push(chunk.subarray(start));
  }
  if (pieces.some(({ length }) => length > 0)) {
    yield JSON.parse(Buffer.concat(pieces).toString());
  }
}

/** A column that the lines lack, because it is newer than they are, gets its default. */
export async function writeRows(
  database: Database,
  table: string,
  bytes: AsyncIterable<Uint8Array>,
): Promise<void> {
  const page: Row[] = [];
  async function flush(): Promise<void> {
    const rows = page.splice(0);
    const columns = (await columnsOf(database, table)).filter(({ name }) => name in (rows[0] ?? {}));
    const values = columns.map(({ name, type }) => sql`(line ->> ${sql.lit(name)})::${sql.raw(type)}`);
    await sql`insert into ${sql.table(table)} (${sql.join(columns.map(({ name }) => sql.id(name)))})
      overriding system value
      select ${sql.join(values)} from json_array_elements(${JSON.stringify(rows)}::text::json) line`.execute(
      database,
    );
  }
  for await (const row of parseRows(bytes)) {
    if (page.push(row) === PAGE_SIZE) {
      await flush();
    }
  }
  if (page.length > 0) {
    await flush();
  }
}

/** Moves each counter past the values that were written. */
export async function resetSequences(database: Database): Promise<void> {
  const { rows } = await sql<{ table: string; column: string; sequence: string }>`
    select table_name as table, column_name as column, pg_get_serial_sequence(table_name, column_name) as sequence
    from information_schema.columns where table_schema = current_schema() and is_identity = 'YES'`.execute(
    database,
  );
  for (const { table, column, sequence } of [
    ...rows,
    { table: "deploys", column: "promotion", sequence: "deploy_promotions" },
  ]) {
    await sql`select setval(${sequence}::text::regclass, coalesce(max(${sql.id(column)}), 0) + 1, false)
      from ${sql.table(table)}`.execute(database);
  }
}
