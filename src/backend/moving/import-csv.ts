import type { DataImport } from "../../api/backend.ts";
import { hasCode, messageOf } from "../../platform/errors.ts";
import { identifier, literal } from "../../rls/sql/quote.ts";
import type { Backend } from "../backend.ts";
import { findTable } from "../owner/rows.ts";
import { type CsvColumn, endsWithTotal, valuesOf } from "./cell-values.ts";
import { invalidCsv, readCsv } from "./read-csv.ts";
import { catchUpCountersSql } from "./sequences.ts";

const SAMPLE_ROWS = 5;
const TRIED = "SW002";

type Described = CsvColumn & { isComputed: boolean };

async function columnsOf(backend: Backend, table: string): Promise<Described[]> {
  const { rows } = await backend.query(`
    select attname as name, format_type(atttypid, null) as type, typcategory::text as category, attgenerated <> '' as "isComputed",
      attnotnull and not atthasdef as "isRequired", (select json_agg(enumlabel) from pg_enum where enumtypid = atttypid) as labels
    from pg_attribute join pg_type on pg_type.oid = atttypid
    where attrelid = ${literal(table)}::regclass and attnum > 0 and not attisdropped order by attnum`);
  return rows as Described[];
}

/** Adds a spreadsheet's rows to a table, all or none. A preview adds them too, and takes that back. */
export async function importCsv(
  backend: Backend,
  name: string,
  bytes: Buffer,
  isPreview: boolean,
): Promise<DataImport> {
  const table = await findTable(backend, name);
  const all = await columnsOf(backend, table.sql);
  const sheet = readCsv(
    bytes,
    all.map((column) => column.name),
  );
  const given = sheet.columns.map((each) => all.find((column) => column.name === each) as Described);
  const isWritten = (_: unknown, place: number) => !given[place]?.isComputed;
  const columns = sheet.columns.filter(isWritten);
  const read = valuesOf(sheet, given);
  const hasTotal = endsWithTotal(read, given);
  const values = (hasTotal ? read.slice(0, -1) : read).map((row) => row.filter(isWritten));
  const nul = values.findIndex((row) => row.some((value) => value?.includes("\0")));
  if (nul >= 0) {
    throw invalidCsv(
      `Row ${sheet.rows[nul]?.number} holds a NUL character, which no text can. Save the file again as CSV UTF-8.`,
    );
  }
  const lines = values.map((row, place) => [
    sheet.rows[place]?.number,
    `(${row.map((value) => (value === undefined ? "default" : literal(value)))})`,
  ]);
  const insert = `insert into ${table.sql} (${columns.map(identifier)}) overriding system value values `;
  // One statement for each row, so that a refusal can name it.
  const block = `declare line jsonb; begin
    for line in select jsonb_array_elements(${literal(JSON.stringify(lines))}) loop
      execute ${literal(insert)} || (line ->> 1);
    end loop;
    ${isPreview ? `raise sqlstate '${TRIED}';` : ""}
  exception
    when sqlstate '${TRIED}' then null;
    when others then raise exception 'Row %: %', line ->> 0, sqlerrm using errcode = sqlstate;
  end`;
  await backend
    .query([`do ${literal(block)}`, ...(isPreview ? [] : [catchUpCountersSql([table.sql])])].join(";"))
    .catch((error) => Promise.reject(hasCode(error, "query_failed") ? invalidCsv(messageOf(error)) : error));
  const sample = values.slice(0, SAMPLE_ROWS).map((row) => row.map((value) => value ?? null));
  return {
    isDone: !isPreview,
    tables: [{ name, rows: values.length, replaces: 0 }],
    notes: hasTotal
      ? [`Row ${sheet.rows.at(-1)?.number} is left out, because it is the sum of the others.`]
      : [],
    sample: { columns, rows: sample },
  };
}
