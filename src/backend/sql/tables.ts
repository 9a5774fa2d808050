import { identifier, literal } from "../../rls/sql/quote.ts";
import type { Query } from "./database.ts";

export type Column = { number: number; name: string; type: string; isKey: boolean };

/** A table that holds rows, with the columns that can be written. `sql` is its quoted name. */
export type Table = { id: number; name: string; sql: string; columns: Column[] };

/** A page of rows, each as a list of Postgres's own text, which loses nothing of any type. */
export type Page = { table: string; columns: string[]; json: string };

const PAGE_ROWS = 2000;
const PAGE_BYTES = 2 * 2 ** 20;

/** The session's search path must be `pg_catalog`, so that each type comes with its schema. */
const TABLES = `
  select c.oid as id, n.nspname || '.' || c.relname as name, format('%I.%I', n.nspname, c.relname) as sql,
    coalesce((
      select json_agg(json_build_object('number', attnum, 'name', attname, 'type', format_type(atttypid, atttypmod),
        'isKey', exists (select from pg_constraint where conrelid = c.oid and contype = 'p' and attnum = any (conkey))
      ) order by attnum)
      from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped and attgenerated = ''), '[]') as columns
  from pg_class c join pg_namespace n on n.oid = c.relnamespace
  where c.relkind = 'r' and n.nspname !~ '^(pg_|information_schema$|stagewright)'
    and not exists (select from pg_depend where objid = c.oid and deptype = 'e')
  order by 2`;

/** What an app's functions may have changed, and printing depends on. */
export const EXACT_TEXT = `set search_path = pg_catalog; set timezone = 'UTC'; set datestyle = 'ISO';
  set intervalstyle = 'postgres'; set extra_float_digits = 3; set bytea_output = 'hex'`;

/** The tables of the app, and of Auth and Storage. It leaves the session with `EXACT_TEXT`. */
export function tablesOf(query: Query): Promise<Table[]> {
  return query(`${EXACT_TEXT}; ${TABLES}`);
}

/** The rows of a query as JSON lists, a page at a time. It needs a transaction. */
export async function* pagesOf(query: Query, values: string[], from: string): AsyncGenerator<string> {
  const list = `to_json(array[${values.map((value) => `(${value})::text`)}]::text[])::text`;
  await query(`declare page no scroll cursor for select ${list} as row from ${from}`);
  // Rows may be large, so the pages start small and grow while they stay light.
  for (let size = 50; ; ) {
    const rows = await query<{ row: string }>(`fetch ${size} from page`);
    const json = `[${rows.map(({ row }) => row)}]`;
    if (rows.length > 0) {
      yield json;
    }
    if (rows.length < size) {
      await query("close page");
      return;
    }
    size = Math.max(1, Math.min(PAGE_ROWS, Math.floor((size * PAGE_BYTES) / json.length)));
  }
}

/** A query that gives a page's rows with these names and types. */
export function typedRows(json: string, columns: Pick<Column, "name" | "type">[]): string {
  const values = columns.map(
    ({ name, type }, index) => `(line ->> ${index})::${type} as ${identifier(name)}`,
  );
  return `select ${values} from jsonb_array_elements(${literal(json)}) as line`;
}

export const columnList = (columns: Pick<Column, "name">[]): string =>
  columns.map(({ name }) => identifier(name)).join(", ");
