import { identifier, literal } from "../../rls/sql/quote.ts";
import type { Query } from "../sql/database.ts";
import { EXACT_TEXT, type Table, tablesOf } from "../sql/tables.ts";
import {
  type Cargo,
  cannotMove,
  isCarried,
  isPlatforms,
  MAX_CARGO_BYTES,
  type Rows,
  tooMuch,
} from "./cargo.ts";

const PAGE_ROWS = 2000;
const SEQUENCES = `select schemaname || '.' || sequencename as name, last_value::text as value
  from pg_sequences where last_value is not null`;

export async function countsOf(query: Query, tables: Table[]): Promise<Map<string, number>> {
  const each = tables.map(
    ({ name, sql }) => `select ${literal(name)} as name, count(*)::text as count from only ${sql}`,
  );
  const rows = each.length > 0 ? await query<{ name: string; count: string }>(each.join(" union all ")) : [];
  return new Map(rows.map(({ name, count }) => [name, Number(count)]));
}

/** Each query may be a session of its own, as at Supabase, so pages go by the rows' places and counts are compared. */
export async function readDatabase(query: Query): Promise<Pick<Cargo, "tables" | "sequences">> {
  const carried = (await tablesOf(query)).filter(({ name }) => isCarried(name));
  const before = await countsOf(query, carried);
  const tables = new Map<string, Rows>();
  let bytes = 0;
  for (const { name, sql, columns } of carried) {
    const values = columns.map((column) => `t.${identifier(column.name)}::text`);
    const rows: Rows["rows"] = [];
    for (let after = before.get(name) ? "(0,0)" : undefined; after; ) {
      const page = await query<{ place: string; line: string }>(`${EXACT_TEXT};
        select t.ctid::text as place, to_json(array[${values}]::text[])::text as line from only ${sql} t
        where t.ctid > ${literal(after)}::tid order by t.ctid limit ${PAGE_ROWS}`);
      bytes += page.reduce((sum, { line }) => sum + line.length, 0);
      if (bytes > MAX_CARGO_BYTES) {
        throw tooMuch();
      }
      rows.push(...page.map(({ line }) => JSON.parse(line)));
      after = page[PAGE_ROWS - 1]?.place;
    }
    tables.set(name, { columns: columns.map((column) => column.name), rows });
  }
  const changed = [...(await countsOf(query, carried))].find(
    ([name, count]) => tables.get(name)?.rows.length !== count,
  );
  if (changed) {
    throw cannotMove(
      `${changed[0]} changed while it was being read. Stop the app that writes to it, and try again.`,
    );
  }
  const sequences = (await query<{ name: string; value: string }>(SEQUENCES)).filter(
    ({ name }) => !isPlatforms(name),
  );
  return { tables, sequences: new Map(sequences.map(({ name, value }) => [name, value])) };
}
