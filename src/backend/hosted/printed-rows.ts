// The Management API answers in JSON objects, which round numbers and hold each column's name once.
import { parse } from "libpg-query";
import { columnNames, type Row } from "../sql/results.ts";

type Cell = [name: string, text: string | null];

/** Runs statements, and gives the rows of a last `select` as text, with all their columns. */
export async function printedRows(query: (sql: string) => Promise<Row[]>, sql: string): Promise<Row[]> {
  const { stmt = {}, stmt_location: start = 0, stmt_len: length } = (await parse(sql)).stmts?.at(-1) ?? {};
  // Postgres takes a statement that writes only at the top level.
  if (!("SelectStmt" in stmt) || /"(Insert|Update|Delete|Merge)Stmt":/.test(JSON.stringify(stmt))) {
    return query(sql);
  }
  const bytes = Buffer.from(sql);
  const last = bytes.toString("utf8", start, length ? start + length : undefined);
  const rows = await query(`${bytes.toString("utf8", 0, start)}
    select (select json_agg(array[key, value]) from json_each_text(to_json(answer.*))) as cells
    from (${last}\n) answer`);
  return rows.map((row) => {
    const cells = (row.cells ?? []) as Cell[];
    const names = columnNames(cells.map(([name]) => ({ name })));
    return Object.fromEntries(cells.map(([, text], index) => [names[index], text]));
  });
}
