import { readFileSync } from "node:fs";
import type { Shadow } from "../shadow/shadow.ts";

export interface TableLayout {
  oid: string;
  name: string;
  isView: boolean;
  columns: { number: number; name: string; type: string }[];
}

/** Names and types by object id. Two of these, from one transaction, show what a migration really changed. */
export interface Layout {
  schemas: string[];
  labels: { oid: string; type: string; label: string }[] | null;
  tables: TableLayout[];
  routines: string[];
  /** Of tables, views, their columns and functions. */
  names: Set<string>;
}

const QUERY = readFileSync(new URL("./layout.sql", import.meta.url), "utf8");

export function readLayout(shadow: Shadow): Layout {
  const layout = JSON.parse(shadow.superuser(QUERY)[0] ?? "") as Omit<Layout, "names">;
  return {
    ...layout,
    names: new Set([
      ...layout.tables.flatMap(({ name, columns }) => [
        name,
        ...columns.map((column) => `${name}.${column.name}`),
      ]),
      ...layout.routines,
    ]),
  };
}

/** Old name to new name. */
export function renamesBetween(before: Layout, after: Layout): Map<string, string> {
  const tables = new Map(after.tables.map((table) => [table.oid, table]));
  const pairs = before.tables.flatMap((table) => {
    const now = tables.get(table.oid) ?? table;
    const columns = table.columns.map(({ number, name }) => {
      const renamed = now.columns.find((column) => column.number === number)?.name ?? name;
      return [`${table.name}.${name}`, `${now.name}.${renamed}`] as const;
    });
    return [[table.name, now.name] as const, ...columns];
  });
  return new Map(pairs.filter(([from, to]) => from !== to));
}
