// Finds a table's rows in a file as a spreadsheet saves it.
import { CsvError, type Options, parse } from "csv-parse/sync";
import { RequestError } from "../../platform/errors.ts";
import { textOf } from "../../platform/text.ts";

export const CSV_LIMITS = { bytes: 10 * 2 ** 20, rows: 50_000 };

const DELIMITERS = [",", ";", "\t", "|"];
/** Titles and notes may stand above the headings. */
const HEAD_ROWS = 20;
/** Around what was copied from a chat. */
const CODE_FENCE = /^\s*```\w*([\r\n].*[\r\n])```\s*$/s;

/** `number` is the row's in the spreadsheet. `cells` go with `columns`. */
export type Sheet = { delimiter: string; columns: string[]; rows: { number: number; cells: string[] }[] };

export const invalidCsv = (why: string) => new RequestError(400, "invalid_csv", `No row was added. ${why}`);

/** `Café Name`, `cafe_name` and `cafeName` are the same. */
export const plainName = (name: string): string =>
  name
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, "");

function recordsIn(text: string, delimiter: string, options: Pick<Options, "to" | "ltrim">): string[][] {
  const record_delimiter = ["\r\n", "\n", "\r"];
  return parse(text, {
    delimiter,
    record_delimiter,
    relax_column_count: true,
    relax_quotes: true,
    ...options,
  });
}

function headOf(text: string, delimiter: string): string[][] {
  try {
    return recordsIn(text, delimiter, { to: HEAD_ROWS });
  } catch (error) {
    // With the wrong delimiter, a quote may seem never to close.
    return error instanceof CsvError ? [(text.split(/[\r\n]/, 1)[0] ?? "").split(delimiter)] : [];
  }
}

export function readCsv(bytes: Buffer, names: string[]): Sheet {
  if (/^(504b0304|d0cf11e0)/.test(bytes.toString("hex", 0, 4))) {
    throw invalidCsv("This is a workbook. Save the sheet as CSV, and load that.");
  }
  const text = textOf(bytes)
    .replace(/^"?sep=."?(\r\n?|\n)/i, "")
    .replace(CODE_FENCE, "$1");
  const columnOf = (heading: string) =>
    names.find((name) => name === heading.trim()) ??
    names.find((name) => plainName(name) === plainName(heading));
  const [head] = DELIMITERS.flatMap((delimiter) =>
    headOf(text, delimiter).map((cells, place) => ({
      delimiter,
      place,
      // Someone who types a space after each comma of the headings does so in the rows too.
      ltrim: cells.length > 1 && cells.slice(1).every((cell) => cell.startsWith(" ")),
      known: new Set(cells.flatMap((cell) => columnOf(cell) ?? [])).size,
    })),
  ).sort((a, b) => b.known - a.known);
  if (!head?.known) {
    throw invalidCsv(
      `No row of the file names the table's columns. Start it with these headings: ${names.join(", ")}.`,
    );
  }
  let records: string[][];
  try {
    records = recordsIn(text, head.delimiter, { ltrim: head.ltrim });
  } catch (error) {
    throw error instanceof CsvError
      ? invalidCsv(`A quotation mark in row ${Number(error.records) + 1} is never closed.`)
      : error;
  }
  const headings = records[head.place] ?? [];
  const rows = records
    .map((cells, place) => ({ number: place + 1, cells }))
    .filter(({ number, cells }) => number > head.place + 1 && cells.some((cell) => cell.trim()));
  if (rows.length === 0 || rows.length > CSV_LIMITS.rows) {
    throw invalidCsv(
      rows.length > 0
        ? `The limit is ${CSV_LIMITS.rows} rows. Split the file.`
        : "The file has headings and no rows.",
    );
  }
  const stray = rows.find(({ cells }) =>
    cells.some((cell, place) => cell.trim() && !headings[place]?.trim()),
  );
  if (stray) {
    throw invalidCsv(
      `Row ${stray.number} has a value under no heading. If a value holds a ${JSON.stringify(head.delimiter)}, put quotation marks around it.`,
    );
  }
  const unknown = headings.filter(
    (heading, place) => !columnOf(heading) && rows.some(({ cells }) => cells[place]?.trim()),
  );
  if (unknown.length > 0) {
    throw invalidCsv(
      `The table has no column for ${unknown.map((each) => `"${each}"`).join(", ")}. Remove it, or rename it to one of: ${names.join(", ")}.`,
    );
  }
  const used = headings.flatMap((heading, place) =>
    columnOf(heading) ? [{ name: columnOf(heading) as string, place }] : [],
  );
  const twice = used.find(({ name }, index) => used.findIndex((other) => other.name === name) < index);
  if (twice) {
    throw invalidCsv(`Two headings name the column ${twice.name}. Remove one.`);
  }
  return {
    delimiter: head.delimiter,
    columns: used.map(({ name }) => name),
    rows: rows.map(({ number, cells }) => ({ number, cells: used.map(({ place }) => cells[place] ?? "") })),
  };
}
