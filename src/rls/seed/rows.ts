import type { Column, Relation } from "../catalog/catalog.ts";
import { ADMIN, type Shadow } from "../shadow/shadow.ts";
import { identifier, literal } from "../sql/quote.ts";
import { primaryKey } from "./links.ts";

/** Column values as Postgres text. A column that is left out gets its default. */
export type Values = Record<string, string | null | undefined>;

export interface Row {
  key: string;
  /** A condition that finds this version of the row. Any update gives it another. */
  at: string;
  values: Values;
}

/** An expression for a row's identity, from the given columns. */
export function fingerprint(columns: string[]): string {
  return `row(${columns.map(identifier).join(", ")})::text`;
}

export function keyColumns(table: Relation): string[] {
  const key = primaryKey(table);
  return key.length > 0 ? key : table.columns.map(({ name }) => name);
}

export function readRows(shadow: Shadow, table: Relation): Row[] {
  return shadow.versions.remember(table.sql, table.sql, () => selectRows(shadow, table));
}

function selectRows(shadow: Shadow, table: Relation): Row[] {
  const cells = table.columns.map(({ name }) => `${identifier(name)}::text`).join(", ");
  const place = `format('(tableoid = %s and ctid = %L)', tableoid, ctid)`;
  const { rows, error } = shadow.read(
    ADMIN,
    `select to_json(array[${fingerprint(keyColumns(table))}, ${place}] || array[${cells}]::text[]) from ${table.sql}`,
  );
  if (error) {
    throw new Error(`${table.label} can't be read back: ${error.message}`);
  }
  return rows.map((json) => {
    const [key, at, ...values] = JSON.parse(json ?? "") as [string, string, ...(string | null)[]];
    return {
      key,
      at,
      values: Object.fromEntries(table.columns.map(({ name }, place) => [name, values[place]])),
    };
  });
}

/** The rows of `rows` that are not in `others` in the same version. */
export function without(rows: Row[], others: Row[]): Row[] {
  const known = new Set(others.map(({ at }) => at));
  return rows.filter(({ at }) => !known.has(at));
}

export function insertSql(table: Relation, values: Values, overriding = false): string {
  const given = Object.entries(values).filter(
    ([name, value]) =>
      value !== undefined && !table.columns.some((column) => column.name === name && column.generated),
  );
  if (given.length === 0) {
    return `insert into ${table.sql} default values`;
  }
  const names = given.map(([name]) => identifier(name)).join(", ");
  const cells = given.map(([, value]) => literal(value ?? null)).join(", ");
  return `insert into ${table.sql} (${names}) ${overriding ? "overriding system value " : ""}values (${cells})`;
}

export function updateSql(table: Relation, values: Values, where?: string): string {
  const changes = Object.entries(values).map(
    ([name, value]) => `${identifier(name)} = ${value === undefined ? "default" : literal(value)}`,
  );
  return `update ${table.sql} set ${changes.join(", ")}${where ? ` where ${where}` : ""}`;
}

export function matching(values: Values, columns: string[]): string {
  return (
    columns.map((name) => `${identifier(name)}::text = ${literal(values[name] ?? null)}`).join(" and ") ||
    "false"
  );
}

export function only(values: Values, columns: Column[] | string[]): Values {
  const names = columns.map((column) => (typeof column === "string" ? column : column.name));
  return Object.fromEntries(Object.entries(values).filter(([name]) => names.includes(name)));
}

/** Removes rows without setting off triggers or cascades. */
export function removeRows(shadow: Shadow, table: Relation, rows: Row[]): void {
  if (rows.length > 0) {
    shadow.write(ADMIN, `delete from ${table.sql} where ${rows.map(({ at }) => at).join(" or ")}`, false);
  }
}

export function sumOf(rows: Row[], column: string): number {
  return rows.reduce((total, { values }) => total + Number(values[column]), 0);
}
