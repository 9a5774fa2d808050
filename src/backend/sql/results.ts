import pg from "pg";
import { parseExactly } from "../../platform/exact-json.ts";
import type { Field, Result } from "./result-reader.ts";

export type Row = Record<string, unknown>;

const { builtins } = pg.types;
const LISTS = { bool: 1000, name: 1003, int2: 1005, int4: 1007, text: 1009, varchar: 1015, uuid: 2951 };

/** A number that JavaScript would round, or print otherwise, stays text. */
const asNumber = (text: string) =>
  Number.isFinite(Number(text)) && String(Number(text)) === text ? Number(text) : text;
const asIso = (text: string) => text.replace(" ", "T").replace(/(:\d\d(?:\.\d+)?[+-]\d\d)$/, "$1:00");
const byLibrary = (type: number) => pg.types.getTypeParser(type) as (text: string) => unknown;

const PARSERS = new Map<number, (text: string) => unknown>([
  ...[builtins.BOOL, ...Object.values(LISTS)].map(
    (type) => [type, byLibrary(type === LISTS.name ? LISTS.text : type)] as const,
  ),
  ...[builtins.INT2, builtins.INT4, builtins.INT8, builtins.OID].map((type) => [type, asNumber] as const),
  ...[builtins.NUMERIC, builtins.FLOAT4, builtins.FLOAT8].map((type) => [type, asNumber] as const),
  [builtins.JSON, parseExactly],
  [builtins.JSONB, parseExactly],
  [builtins.TIMESTAMP, asIso],
  [builtins.TIMESTAMPTZ, asIso],
]);

/** A name that comes again gets a number, so that no column is lost. */
export function columnNames(fields: Pick<Field, "name">[]): string[] {
  const names = new Set<string>();
  for (const { name } of fields) {
    let unique = name;
    for (let count = 2; names.has(unique); count += 1) {
      unique = `${name} (${count})`;
    }
    names.add(unique);
  }
  return [...names];
}

export function rowsOf(result: Result | undefined, { asText = false } = {}): Row[] {
  const { fields = [], rows = [] } = result ?? {};
  const names = columnNames(fields);
  const parsers = fields.map(({ dataTypeID }) => (!asText && PARSERS.get(dataTypeID)) || String);
  return rows.map((values) =>
    Object.fromEntries(
      values.map((text, index) => [names[index], text === null ? null : parsers[index]?.(text)]),
    ),
  );
}
