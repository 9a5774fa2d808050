// The owner's view of a table. Row-level security doesn't apply, and nothing here is given to an agent.
import { stringify } from "csv-stringify/sync";
import type { RowChange, RowPage, RowsQuery, ValuesQuery } from "../../api/backend.ts";
import { RequestError } from "../../platform/errors.ts";
import { identifier, literal } from "../../rls/sql/quote.ts";
import type { Backend, Reader } from "../backend.ts";
import type { Row } from "../sql/results.ts";

const NUMBER_TYPE = /^(smallint|integer|bigint|numeric|real|double precision)/;
/** A spreadsheet takes a cell that starts so for a formula. */
export const FORMULA = /^(\s*[=+\-@＝＋－＠]|[\t\r\n])/;

type Table = { sql: string; columns: RowPage["columns"] };

export async function findTable(backend: Reader, name: string): Promise<Table> {
  const { rows } = await backend.query(`
    select format('%I.%I', n.nspname, c.relname) as sql, a.attname as name, format_type(a.atttypid, a.atttypmod) as type,
      exists (select from pg_constraint where conrelid = c.oid and contype = 'p' and a.attnum = any (conkey)) as "isKey",
      a.attnotnull as "isRequired"
    from pg_class c join pg_namespace n on n.oid = c.relnamespace
    join pg_attribute a on a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped
    where c.relkind in ('r', 'p', 'v', 'm') and n.nspname !~ '^(pg_|stagewright|(auth|vault|information_schema)$)'
      and n.nspname || '.' || c.relname in (${literal(name)}, ${literal(`public.${name}`)})
    order by a.attnum`);
  if (!rows[0]) {
    throw new RequestError(404, "table_not_found", `The database has no table "${name}".`);
  }
  const columns = rows.map(({ sql: _table, ...column }) => column) as Table["columns"];
  return { sql: String(rows[0].sql), columns };
}

function columnSql({ columns }: Table, name: string): string {
  if (!columns.some((column) => column.name === name)) {
    const known = columns.map((column) => column.name).join(", ");
    throw new RequestError(400, "unknown_column", `There is no column "${name}". Use one of: ${known}.`);
  }
  return identifier(name);
}

/** Ties are broken by the key, so that no row is on two pages. */
function orderSql(table: Table, sort?: string): string {
  const keys = table.columns.filter(({ isKey }) => isKey).map(({ name }) => `listed.${identifier(name)}`);
  const name = sort?.replace(/^-/, "");
  const isJson = table.columns.some((column) => column.name === name && column.type === "json");
  const direction = sort?.startsWith("-") ? "desc nulls last" : "asc";
  const chosen = name ? [`listed.${columnSql(table, name)}${isJson ? "::text" : ""} ${direction}`] : [];
  return [...chosen, ...(keys.length > 0 ? keys : ["to_jsonb(listed.*)"])].join(", ");
}

function matchingSql({ sql }: Table, search?: string): string {
  const holds = `strpos(lower(cell.value), lower(${literal(search ?? "")})) > 0`;
  return `${sql} listed ${search ? `where exists (select from jsonb_each_text(to_jsonb(listed.*)) cell where ${holds})` : ""}`;
}

function outputSql({ columns }: Table, { values }: ValuesQuery): string {
  const printed = columns.map(({ name }) => `${identifier(name)}::text as ${identifier(name)}`);
  return values === "text" ? printed.join(", ") : "*";
}

async function pageOf(
  backend: Reader,
  table: Table,
  { limit, cursor = 0, sort, search, values }: RowsQuery & ValuesQuery,
): Promise<Row[]> {
  const sql = `select ${outputSql(table, { values })} from ${matchingSql(table, search)} order by ${orderSql(table, sort)} limit ${limit} offset ${cursor}`;
  return (await backend.query(sql)).rows;
}

/** Searching and sorting read the whole table. */
export async function listRows(
  backend: Backend,
  name: string,
  query: RowsQuery & ValuesQuery,
): Promise<RowPage> {
  const table = await findTable(backend, name);
  const reader = query.search || query.sort ? backend.aside : backend;
  const rows = await pageOf(reader, table, query);
  const counted = await reader.query(`select count(*) as count from ${matchingSql(table, query.search)}`);
  const count = Number(counted.rows[0]?.count);
  const end = (query.cursor ?? 0) + rows.length;
  return { rows, count, next: end < count ? String(end) : null, columns: table.columns };
}

function cellOf(text: string | null | undefined, type: string): string {
  return text && FORMULA.test(text) && !NUMBER_TYPE.test(type) ? `'${text}` : (text ?? "");
}

/** Times and lists are written as JSON has them, which spreadsheets and programs both read. */
function valueSql({ name, type }: Table["columns"][number]): string {
  const column = `listed.${identifier(name)}`;
  return /^timestamp|\[\]$/.test(type) ? `to_json(${column}) #>> '{}'` : column;
}

/** Rejects for a wrong table or column before any of the file is given. */
export async function exportRows(
  backend: Backend,
  name: string,
  query: Pick<RowsQuery, "sort" | "search">,
): Promise<AsyncGenerator<Buffer>> {
  const table = await findTable(backend, name);
  const from = `${matchingSql(table, query.search)} order by ${orderSql(table, query.sort)}`;
  const csv = (lines: string[][], bom = false) =>
    Buffer.from(stringify(lines, { bom, record_delimiter: "windows", quoted_match: /[\r\n;\t]/ }));
  return (async function* () {
    yield csv([table.columns.map((column) => cellOf(column.name, "text"))], true);
    for await (const rows of backend.aside.pages(table.columns.map(valueSql), from)) {
      yield csv(rows.map((row) => table.columns.map(({ type }, index) => cellOf(row[index], type))));
    }
  })();
}

function textSql([name, value]: [string, unknown]): string {
  if (value !== null && typeof value !== "string") {
    throw new RequestError(400, "invalid_request", `With values=text, give "${name}" as a string or null.`);
  }
  // With no cast, Postgres reads it as the column's type, and refuses text that a cast would cut short.
  return value === null ? "null" : literal(value);
}

/** The columns, and their values with the table's own types: as a query, and as one row. */
function givenSql(
  table: Table,
  values: Row,
  form: ValuesQuery,
): { columns: string; select: string; row: string } {
  const columns = Object.keys(values)
    .map((name) => columnSql(table, name))
    .join(", ");
  if (form.values === "text") {
    const texts = Object.entries(values).map(textSql).join(", ");
    return { columns, select: `values (${texts})`, row: `row(${texts})` };
  }
  const typed = Object.keys(values).map(
    (name) => `${identifier(name)} ${table.columns.find((column) => column.name === name)?.type}`,
  );
  const select = `select * from jsonb_to_record(${literal(JSON.stringify(values))}) as given (${typed})`;
  return { columns, select, row: `(${select})` };
}

function keySql(table: Table, key: Row, form: ValuesQuery): string {
  const names = table.columns.filter(({ isKey }) => isKey).map(({ name }) => name);
  if (names.length === 0) {
    throw new RequestError(409, "no_primary_key", "This table has no primary key. Change its rows with SQL.");
  }
  if (names.some((name) => (key[name] ?? null) === null)) {
    throw new RequestError(400, "invalid_key", `Give \`key\` with the row's ${names.join(" and ")}.`);
  }
  const { columns, row } = givenSql(table, Object.fromEntries(names.map((name) => [name, key[name]])), form);
  return `row(${columns}) = ${row}`;
}

function changeSql(
  table: Table,
  method: "post" | "patch" | "delete",
  { key = {}, values = {} }: RowChange,
  form: ValuesQuery,
): string {
  const { columns, select, row } = givenSql(table, values, form);
  switch (method) {
    case "post":
      return `insert into ${table.sql} ${columns ? `(${columns}) ${select}` : "default values"}`;
    case "delete":
      return `delete from ${table.sql} where ${keySql(table, key, form)}`;
    case "patch":
      if (!columns) {
        throw new RequestError(400, "no_values", "Give `values` with the columns to change.");
      }
      return `update ${table.sql} set (${columns}) = ${row} where ${keySql(table, key, form)}`;
  }
}

/** Gives the row as it is now, or as it was before it was deleted. */
export async function changeRow(
  backend: Reader,
  name: string,
  method: "post" | "patch" | "delete",
  change: RowChange,
  form: ValuesQuery = {},
): Promise<Row> {
  const table = await findTable(backend, name);
  const [row] = (
    await backend.query(`${changeSql(table, method, change, form)} returning ${outputSql(table, form)}`)
  ).rows;
  if (!row) {
    throw new RequestError(404, "row_not_found", "No row has that key. It may have been deleted meanwhile.");
  }
  return row;
}
