import type { Node, RangeVar } from "libpg-query";
import type { Layout, TableLayout } from "./catalog/layout.ts";
import { wordsIn } from "./catalog/mentions.ts";
import { type Executed, executedBy } from "./executed.ts";
import type { State } from "./history.ts";
import type { Migration } from "./replay/migration.ts";
import type { Finding } from "./schemas.ts";
import { type Model, modelOf } from "./seed/model.ts";
import { namesIn, nodesOf } from "./sql/tree.ts";

const LOSES_DATA = "If that is meant, a person must approve it. Otherwise leave the data in place.";
const BREAKS_APP = "If that is meant, a person must approve it. Otherwise add the new one beside the old.";
const WIDENINGS = [
  ["smallint", "integer", "bigint", "numeric"],
  ["smallint", "integer", "double precision"],
  ["real", "double precision"],
  ["date", "timestamp without time zone", "timestamp with time zone"],
  ["json", "jsonb"],
  ["character", "character varying"],
];
const INTEGER_DIGITS: Record<string, number> = { smallint: 5, integer: 10, bigint: 19 };

/** What can lose data or break the running app, among objects that were there before the migration. */
export function destructiveChanges(migration: Migration, before: State, after: State): Finding[] {
  const model = modelOf(before.catalog);
  const executed = executedBy(migration, after.catalog);
  const findings = [
    ...layoutChanges(before.layout, after.layout),
    ...statementsThatErase(executed, before.layout, model),
  ];
  return findings.map((finding) => ({
    ...finding,
    file: migration.name,
    line: lineOf(migration, finding.object),
  }));
}

/** The first statement that can destroy and that names the object. */
function lineOf({ statements }: Migration, object: string): number {
  const name = object.split(".").at(-1) ?? "";
  const culprit = statements.find(
    ({ text }) =>
      /\b(drop|rename|truncate|delete\s+from|update|type)\b/i.test(text) && wordsIn(text).has(name),
  );
  return culprit?.line ?? 1;
}

/** The tables of users' rows that lose some when rows of this table go. */
function cascadesFrom(label: string, model: Model): string[] {
  const reached = new Set(model.catalog.relations.filter((table) => table.label === label));
  for (const { sql } of reached) {
    for (const child of model.tables) {
      if (child.foreignKeys.some(({ parent, cascades }) => cascades && parent === sql)) {
        reached.add(child);
      }
    }
  }
  return [...reached]
    .filter((table) => table === model.users || model.owningLinks(table).length > 0)
    .map((table) => table.label);
}

function* layoutChanges(before: Layout, after: Layout): Generator<Finding> {
  for (const schema of before.schemas.filter((name) => !after.schemas.includes(name))) {
    yield review(schema, `It drops or renames the schema ${schema}.`, LOSES_DATA);
  }
  for (const { oid, type, label } of before.labels ?? []) {
    if (after.labels?.some((now) => now.oid === oid && now.label !== label)) {
      yield review(
        type,
        `It renames the value '${label}' of ${type}, which the running app may use.`,
        BREAKS_APP,
      );
    }
  }
  const current = new Map(after.tables.map((table) => [table.oid, table]));
  for (const table of before.tables.filter(({ isView }) => !isView)) {
    const now = current.get(table.oid);
    if (!now) {
      yield droppedTable(table);
      continue;
    }
    if (now.name !== table.name) {
      yield review(
        table.name,
        `It renames ${table.name} to ${now.name}; the running app uses the old name.`,
        BREAKS_APP,
      );
    }
    for (const { number, name, type } of table.columns) {
      const object = `${table.name}.${name}`;
      const column = now.columns.find((candidate) => candidate.number === number);
      if (!column) {
        yield droppedColumn(object);
      } else if (column.name !== name) {
        yield review(
          object,
          `It renames ${object} to ${column.name}; the running app uses the old name.`,
          BREAKS_APP,
        );
      } else if (!widens(type, column.type)) {
        yield review(
          object,
          `It changes ${object} from ${type} to ${column.type}, which may not hold every value.`,
          BREAKS_APP,
        );
      }
    }
  }
}

function widens(from: string, to: string): boolean {
  if (from === to || /^(text|character varying|(\w+\.)?citext)$/.test(to)) {
    return true;
  }
  const [old, now] = [sizeOf(from), sizeOf(to)];
  const digits = old.digits ?? INTEGER_DIGITS[old.base] ?? Number.POSITIVE_INFINITY;
  const fits = now.digits === undefined || (now.digits >= digits && now.scale >= old.scale);
  const follows = (chain: string[]): boolean =>
    chain.includes(old.base) && chain.indexOf(now.base) > chain.indexOf(old.base);
  return fits && (old.base === now.base || WIDENINGS.some(follows));
}

function sizeOf(type: string): { base: string; digits?: number; scale: number } {
  const [modifier = "", length, scale = "0"] = /\((\d+)(?:,(\d+))?\)/.exec(type) ?? [];
  const digits = length === undefined ? undefined : Number(length) - Number(scale);
  return { base: type.replace(modifier, ""), digits, scale: Number(scale) };
}

function* statementsThatErase(
  { nodes, dynamic }: Executed,
  before: Layout,
  model: Model,
): Generator<Finding> {
  const existing = (parts: (string | undefined)[]): TableLayout[] => {
    const [name, schema] = parts.toReversed();
    const named = before.tables.filter((table) => table.name.endsWith(`.${name}`));
    return named.filter((table) =>
      schema ? table.name === `${schema}.${name}` : !/^(auth|storage|realtime|vault|cron)\./.test(table.name),
    );
  };
  const target = (relation?: RangeVar): TableLayout[] => existing([relation?.schemaname, relation?.relname]);
  const everyRow = (where?: Node): boolean => nodesOf(where, "ColumnRef").length === 0;

  for (const table of nodesOf(nodesOf(nodes, "TruncateStmt"), "RangeVar").flatMap(target)) {
    yield review(table.name, `It truncates ${table.name}, which erases every row.`, LOSES_DATA);
  }
  for (const { relation, whereClause } of nodesOf(nodes, "DeleteStmt")) {
    for (const table of everyRow(whereClause) ? target(relation) : []) {
      yield review(table.name, `It deletes every row of ${table.name}.`, `Add a WHERE clause. ${LOSES_DATA}`);
    }
    for (const { name } of everyRow(whereClause) ? [] : target(relation)) {
      const lost = cascadesFrom(name, model);
      if (lost.length > 0) {
        yield review(
          name,
          `It deletes rows of ${name}, which can take users' rows of ${lost.join(", ")}.`,
          LOSES_DATA,
        );
      }
    }
  }
  for (const { relation, whereClause, targetList } of nodesOf(nodes, "UpdateStmt")) {
    const written = nodesOf(targetList, "ResTarget").map(({ name }) => name);
    for (const table of everyRow(whereClause) ? target(relation) : []) {
      // Filling a column that this migration added overwrites nothing.
      if (table.columns.some(({ name }) => written.includes(name))) {
        yield review(
          table.name,
          `It overwrites every row of ${table.name}.`,
          `Add a WHERE clause. ${LOSES_DATA}`,
        );
      }
    }
  }
  // A drop behind a condition may not run on the empty shadow, and yet run on the real database.
  for (const { objects = [] } of nodesOf(nodes, "DropStmt").filter(
    (drop) => drop.removeType === "OBJECT_TABLE",
  )) {
    yield* objects.flatMap((object) => existing(namesIn(object))).map(droppedTable);
  }
  for (const { relation, cmds } of nodesOf(nodes, "AlterTableStmt")) {
    for (const { subtype, name, def } of nodesOf(cmds, "AlterTableCmd")) {
      const tables = target(relation).filter(({ columns }) => columns.some((column) => column.name === name));
      const conversion =
        subtype === "AT_AlterColumnType" ? nodesOf(def, "ColumnDef")[0]?.raw_default : undefined;
      for (const object of tables.map((table) => `${table.name}.${name}`)) {
        if (subtype === "AT_DropColumn") {
          yield droppedColumn(object);
        } else if (conversion && everyRow(conversion)) {
          yield review(object, `It replaces every value of ${object} with a constant.`, LOSES_DATA);
        }
      }
    }
  }
  const erases = /^\s*(truncate\b|drop\s+table\b|(delete\s+from|update\s+\S+\s+set)\b(?!.*\bwhere\b))/is;
  const hasTables = before.tables.some((table) => table.name.startsWith("public."));
  if (hasTables && dynamic.some((text) => erases.test(text))) {
    yield review(
      "migration",
      "It builds a statement at run time that drops, empties or overwrites a table.",
      LOSES_DATA,
    );
  }
}

function droppedTable({ name }: TableLayout): Finding {
  return review(name, `It drops ${name} and its rows.`, LOSES_DATA);
}

function droppedColumn(object: string): Finding {
  return review(object, `It drops the column ${object} and its values.`, LOSES_DATA);
}

function review(object: string, message: string, fix: string): Finding {
  return { code: "destructive", severity: "review", object, message, fix };
}
