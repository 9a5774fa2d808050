// Turns cells into text that Postgres reads. How numbers and dates are written is decided from the whole file, never from one cell.
import { FORMULA } from "../owner/rows.ts";
import { invalidCsv, plainName, type Sheet } from "./read-csv.ts";

/** `category` is Postgres's letter for the kind of type. */
export type CsvColumn = {
  name: string;
  type: string;
  category: string;
  labels: string[] | null;
  isRequired: boolean;
};

const DATE = /^(\d{1,4})([./-]) ?(\d{1,2})\2 ?(\d{1,4})\.?(?:,?[ T](.*))?$/;

const TOTAL = /^(grand )?(total|sum|gesamt|totaal|soma|razem|jumlah|итого|合計|合计)/i;

const figureIn = (cell: string) =>
  cell
    .normalize("NFKC")
    .replace(/[\s'’\p{Sc}]/gu, "")
    .replace("−", "-")
    .replace(/^\((.*)\)$|^(.+)-$/, "-$1$2");

/** The decimal mark that a figure shows. `1,234` shows none. */
function markIn(figure: string): string | undefined {
  const marks = figure.match(/[.,]/g) ?? [];
  const last = marks.at(-1);
  if (marks.length > 1) {
    return marks[0] !== last ? last : last === "." ? "," : ".";
  }
  return /^[+-]?[1-9]\d{0,2}[.,]\d{3}$/.test(figure) ? undefined : last;
}

function numberReader({ name, type }: CsvColumn, own: string[], all: string[], delimiter: string) {
  const marksIn = (cells: string[]) => [...new Set(cells.flatMap((cell) => markIn(figureIn(cell)) ?? []))];
  const [shown] = [marksIn(own), marksIn(all)].find((marks) => marks.length === 1) ?? [];
  return (cell: string, row: number): string => {
    const figure = figureIn(cell);
    const isWhole = /int/.test(type) && markIn(figure) === undefined;
    const mark = markIn(figure) ?? shown ?? (delimiter === "," ? "." : undefined);
    if (!mark && !isWhole && /[.,]/.test(figure)) {
      throw invalidCsv(
        `In row ${row}, ${name} is ${cell}, which could be thousands or a fraction. Save it with no thousands separator, or with two decimals.`,
      );
    }
    const [whole = "", ...fraction] = isWhole && !shown ? [figure] : figure.split(mark ?? ".");
    if (/[.,]/.test(whole) && !/^[+-]?\d{1,3}([.,]\d{2,3})*[.,]\d{3}$/.test(whole)) {
      return cell;
    }
    const digits = [whole.replace(/[.,]/g, ""), ...fraction].join(".");
    return /int/.test(type) ? digits.replace(/\.0*$/, "") : digits;
  };
}

function dateReader({ name }: CsvColumn, all: string[]) {
  const dates = all
    .map((cell) => DATE.exec(cell.trim()))
    .filter((date) => date && (date[1]?.length ?? 0) < 3);
  const [isDayFirst, isMonthFirst] = [1, 3].map((part) => dates.some((date) => Number(date?.[part]) > 12));
  return (cell: string, row: number): string => {
    const [, first, mark, second, year = "", time = ""] = DATE.exec(cell) ?? [];
    if (!first || first.length === 4) {
      return cell;
    }
    const isKnown = isDayFirst !== isMonthFirst || mark === "." || Number(first) === Number(second);
    if (year.length !== 4 || !isKnown) {
      throw invalidCsv(
        `In row ${row}, ${name} is ${cell}, which could be more than one day. Save dates as 2026-01-31.`,
      );
    }
    const [month, day] = isMonthFirst && !isDayFirst ? [first, second] : [second, first];
    return `${year}-${month}-${day} ${time}`.trim();
  };
}

/** An export writes a list as JSON. */
function listOf(cell: string): string {
  const spell = (item: unknown): string =>
    Array.isArray(item)
      ? `{${item.map(spell)}}`
      : item === null
        ? "NULL"
        : `"${(typeof item === "string" ? item : JSON.stringify(item)).replace(/["\\]/g, "\\$&")}"`;
  try {
    // A number keeps its own digits, which a double may lack.
    const exact = (_key: string, value: unknown, context?: { source?: string }) =>
      typeof value === "number" ? context?.source : value;
    return cell.startsWith("[") ? spell(JSON.parse(cell, exact)) : cell;
  } catch {
    return cell;
  }
}

/** Whether the last row is the spreadsheet's own sum of the others. A product may be called Total too, so it must add up. */
export function endsWithTotal(values: (string | undefined)[][], columns: CsvColumn[]): boolean {
  const last = values.at(-1) ?? [];
  const isFigure = (place: number) =>
    columns[place]?.category === "N" && Number.isFinite(Number(last[place]));
  const addsUp = (place: number) => {
    const sum = values.slice(0, -1).reduce((total, row) => total + Number(row[place] ?? 0), 0);
    return sum !== 0 && Math.abs(sum - Number(last[place])) < 0.01;
  };
  const labels = last.filter((value, place) => value && !isFigure(place));
  return (
    labels.every((label) => TOTAL.test(label ?? "")) &&
    labels.length > 0 &&
    last.some((_, place) => isFigure(place) && addsUp(place))
  );
}

/** Each row's values. Undefined stands for the column's default. */
export function valuesOf({ rows, delimiter }: Sheet, columns: CsvColumn[]): (string | undefined)[][] {
  const cellsOf = (isWanted: (column: CsvColumn) => boolean) =>
    rows.flatMap(({ cells }) => cells.filter((_, place) => isWanted(columns[place] as CsvColumn)));
  const [figures, dates] = ["N", "D"].map((kind) => cellsOf(({ category }) => category === kind)) as [
    string[],
    string[],
  ];
  const readers = columns.map((column): ((cell: string, row: number) => string) => {
    switch (column.category) {
      case "N":
        return numberReader(
          column,
          cellsOf((each) => each === column),
          figures,
          delimiter,
        );
      case "D":
        return dateReader(column, dates);
      case "A":
        return listOf;
      case "E":
        return (cell) =>
          (column.labels?.includes(cell)
            ? cell
            : column.labels?.find((label) => plainName(label) === plainName(cell))) ?? cell;
      default:
        return (cell) => cell;
    }
  });
  return rows.map(({ number, cells }) =>
    columns.map(({ category, isRequired }, place) => {
      const saved = cells[place] ?? "";
      const cell = saved.startsWith("'") && FORMULA.test(saved.slice(1)) ? saved.slice(1) : saved;
      if (category === "S") {
        return cell || isRequired ? cell.replaceAll("\r\n", "\n") : undefined;
      }
      return cell.trim() ? readers[place]?.(cell.trim(), number) : undefined;
    }),
  );
}
