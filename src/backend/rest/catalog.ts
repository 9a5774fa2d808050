import { readFileSync } from "node:fs";
import { type AppDatabase, ask, SqlError } from "../sql/database.ts";

export type TableColumn = {
  number: number;
  name: string;
  type: string;
  baseType: string;
  default: string | null;
};
export type Table = {
  id: number;
  name: string;
  isView: boolean;
  columns: TableColumn[];
  primaryKey: string[];
};
export type Parameter = {
  name: string;
  type: string;
  table: number;
  isRequired: boolean;
  isVariadic: boolean;
};
export type Routine = {
  name: string;
  isVolatile: boolean;
  returnsSet: boolean;
  returnsOneRow: boolean;
  returnsTable: number;
  returns: "nothing" | "rows" | "values";
  parameters: Parameter[];
};
/** `columns` pairs each column of `from` with the one of `to` that it refers to. */
export type ForeignKey = {
  name: string;
  from: Table;
  to: Table;
  columns: [string, string][];
  isUnique: boolean;
};
/** What the schema `public` offers. */
export type Catalog = { tables: Map<string, Table>; foreignKeys: ForeignKey[]; functions: Routine[] };

type Relation = {
  id: number;
  name: string;
  isExposed: boolean;
  definition: string | null;
  columns: TableColumn[];
};
type Key = {
  name: string;
  kind: string;
  table: number;
  columns: number[];
  target: number;
  targetColumns: number[];
};
/** For a view's column, the column that it shows. Both are written `<table id>.<column number>`. */
type Origins = Map<string, string>;

const CATALOG = readFileSync(new URL("./catalog.sql", import.meta.url), "utf8");

/** Postgres tells where each column of a query comes from, also of one that gives no row. */
async function originsOf(database: AppDatabase, views: Relation[]): Promise<Origins> {
  const origins: Origins = new Map();
  for (const { id, definition } of views) {
    const results = await database
      .use("owner", (connection) =>
        connection.exec(`select * from (${definition?.replace(/;\s*$/, "")}) as shown limit 0`),
      )
      .catch((error) => (error instanceof SqlError ? [] : Promise.reject(error)));
    for (const [index, { tableID, columnID }] of results[0]?.fields.entries() ?? []) {
      if (tableID !== 0 && tableID !== id) {
        origins.set(`${id}.${index + 1}`, `${tableID}.${columnID}`);
      }
    }
  }
  return origins;
}

/** The names under which a table or a view shows these columns of a table, if it shows them all. */
function namesIn(table: Table, origins: Origins, source: number, numbers: number[]): string[] | undefined {
  const traced = (column: string, depth = 0): string => {
    const origin = depth < 50 && origins.get(column);
    return origin ? traced(origin, depth + 1) : column;
  };
  if (!table.isView && table.id !== source) {
    return undefined;
  }
  const names = numbers.flatMap(
    (wanted) =>
      table.columns.find(({ number }) => traced(`${table.id}.${number}`) === `${source}.${wanted}`)?.name ??
      [],
  );
  return names.length === numbers.length ? names : undefined;
}

export async function readCatalog(database: AppDatabase): Promise<Catalog> {
  type Row = { catalog: { relations: Relation[]; keys: Key[]; functions: Routine[] } };
  // With this search path, every type and default comes with its schema.
  const [row] = await ask<Row>(database, `set search_path = pg_catalog; ${CATALOG}`);
  const { relations, keys, functions } = (row as Row).catalog;
  const origins = await originsOf(
    database,
    relations.filter(({ definition }) => definition),
  );
  const tables = relations
    .filter(({ isExposed }) => isExposed)
    .map(
      ({ id, name, columns, definition }): Table => ({
        id,
        name,
        columns,
        isView: Boolean(definition),
        primaryKey: [],
      }),
    );
  const showing = (source: number, numbers: number[]) =>
    tables.flatMap((table) => {
      const names = namesIn(table, origins, source, numbers);
      return names ? [{ table, names }] : [];
    });

  for (const key of keys.filter(({ kind }) => kind === "p")) {
    for (const { table, names } of showing(key.table, key.columns)) {
      table.primaryKey.push(...names);
    }
  }
  const sorted = ({ table, columns }: Key) => `${table} ${columns.toSorted()}`;
  const unique = new Set(keys.filter(({ kind }) => kind !== "f").map(sorted));
  const foreignKeys = keys
    .filter(({ kind }) => kind === "f")
    .flatMap((key) =>
      showing(key.table, key.columns).flatMap((from) =>
        showing(key.target, key.targetColumns).map(
          (to): ForeignKey => ({
            name: key.name,
            from: from.table,
            to: to.table,
            columns: from.names.map((name, index) => [name, to.names[index] ?? ""]),
            isUnique: unique.has(sorted(key)),
          }),
        ),
      ),
    );
  return { tables: new Map(tables.map((table) => [table.name, table])), foreignKeys, functions };
}
