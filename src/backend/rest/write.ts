import { identifier, literal } from "../../rls/sql/quote.ts";
import type { Table, TableColumn } from "./catalog.ts";
import { conditionSql, qualified, whereSql } from "./conditions.ts";
import { RestError } from "./errors.ts";
import { badBody, isRecord, jsonBody, type Plan, type RestRequest, SOURCE } from "./plan.ts";
import { isEmbedded } from "./query.ts";
import { readSql } from "./read.ts";
import { findRelationship } from "./relationships.ts";

/** Counts the rows that an upsert updated, since one that inserts nothing answers 200 and not 201. */
export const UPDATED = "coalesce(nullif(current_setting('pgrst.updated', true), '')::int, 0)";

type Payload = { columns: TableColumn[]; rows: string };

function payloadOf(request: RestRequest, table: Table): Payload {
  const { text, value } = jsonBody(request);
  const objects = [value].flat().filter(isRecord);
  const keys = objects.map((object) => Object.keys(object).sort().join("\0"));
  if (!request.query.columns && (new Set(keys).size > 1 || objects.length < [value].flat().length)) {
    badBody("All object keys must match");
  }
  const columns = [...new Set(request.query.columns ?? Object.keys(objects[0] ?? {}))].map((name) => {
    const column = table.columns.find((candidate) => candidate.name === name);
    if (!column) {
      throw new RestError(
        400,
        "PGRST204",
        `Could not find the '${name}' column of '${table.name}' in the schema cache`,
      );
    }
    return column;
  });
  const shape = `as body (${columns.map(({ name, type }) => `${identifier(name)} ${type}`).join(", ")})`;
  const defaults = columns
    .filter((column) => request.preferences.missing === "default" && column.default !== null)
    .map((column) => {
      const name = literal(column.name);
      return `case when given ? ${name} then '{}' else jsonb_build_object(${name}, ${column.default}) end`;
    });
  const list = literal(Array.isArray(value) ? text : `[${text}]`);
  const rows =
    columns.length === 0
      ? `json_array_elements(${list}::json)`
      : defaults.length === 0
        ? `json_to_recordset(${list}::json) ${shape}`
        : `jsonb_array_elements(${list}::jsonb) as given, jsonb_to_record(${defaults.join(" || ")} || given) ${shape}`;
  return { columns, rows };
}

/** Only what the reply needs, because a role may be allowed some columns and not others. */
function returning({ catalog, query: { root } }: RestRequest, table: Table): string {
  const names = root.select.flatMap((item) => {
    if (!isEmbedded(item)) {
      return item.field.name;
    }
    const relationship = findRelationship(catalog, table, item.target, item.hint);
    if (relationship.kind === "many-to-many") {
      return relationship.own.columns.map(([, own]) => own);
    }
    return relationship.kind === "computed" ? "*" : relationship.columns.map(([own]) => own);
  });
  const ordered = root.order.filter(({ embed }) => embed === undefined).map(({ field }) => field.name);
  const all = names.includes("*") ? table.columns.map(({ name }) => name) : [];
  const needed = [...new Set([...all, ...names, ...ordered])].filter((name) => name !== "*");
  return needed.map((name) => `${identifier(table.name)}.${identifier(name)}`).join(", ") || "1";
}

function conflictSql({ query, preferences }: RestRequest, table: Table, names: string[]): string {
  const target = (query.onConflict ?? table.primaryKey).map(identifier).join(", ");
  if (!preferences.resolution || !target) {
    return "";
  }
  if (preferences.resolution === "ignore-duplicates" || names.length === 0) {
    return `on conflict (${target}) do nothing`;
  }
  return `on conflict (${target}) do update set ${names.map((name) => `${name} = excluded.${name}`).join(", ")}
    where set_config('pgrst.updated', (${UPDATED} + 1)::text, true) is not null`;
}

function insertSql(
  request: RestRequest,
  table: Table,
  { columns, rows }: Payload,
  filters: string[] = [],
): string {
  const names = columns.map(({ name }) => identifier(name));
  return `insert into ${qualified(table)} ${names.length > 0 ? `(${names.join(", ")})` : ""}
    select ${names.map((name) => `body.${name}`).join(", ")} from ${rows} ${whereSql(filters)}
    ${conflictSql(request, table, names)}`;
}

/** PUT is an upsert of the one row that its filters name by primary key. */
function putSql(request: RestRequest, table: Table, payload: Payload): string {
  const { where } = request.query.root;
  const named = where.map((test) =>
    "field" in test && test.operator === "eq" && !test.isNegated ? test.field.name : "",
  );
  if (named.length === 0 || named.toSorted().join() !== table.primaryKey.toSorted().join()) {
    throw new RestError(
      405,
      "PGRST105",
      "Filters must include all and only primary key columns with 'eq' operators",
    );
  }
  const filters = where.map((condition) => conditionSql({ table, alias: "body" }, condition));
  return insertSql({ ...request, preferences: { resolution: "merge-duplicates" } }, table, payload, filters);
}

function filterSql({ query }: RestRequest, table: Table, verb: string): string {
  // Supabase loads pg-safeupdate for its API.
  if (query.root.where.length === 0) {
    throw new RestError(400, "21000", `${verb} requires a WHERE clause`);
  }
  return whereSql(query.root.where.map((condition) => conditionSql({ table, alias: table.name }, condition)));
}

export function planWrite(request: RestRequest, table: Table): Plan {
  const { method, catalog, query, preferences } = request;
  const wantsRows = preferences.return === "representation";
  const origin = { table, alias: SOURCE, from: SOURCE, ties: [] };
  const read = wantsRows
    ? readSql(catalog, origin, { ...query.root, where: [] }, { isPaged: false })
    : undefined;
  const outputs = wantsRows ? returning(request, table) : "1";
  const plan = { isReadOnly: false, read };
  if (method === "DELETE") {
    const source = `delete from ${qualified(table)} ${filterSql(request, table, "DELETE")} returning ${outputs}`;
    return { ...plan, action: "delete", source };
  }
  const payload = payloadOf(request, table);
  if (method !== "PATCH") {
    const insert = (method === "PUT" ? putSql : insertSql)(request, table, payload);
    return { ...plan, action: "insert", source: `${insert} returning ${outputs}` };
  }
  if (payload.columns.length === 0) {
    return { ...plan, action: "update", source: `select ${outputs} from ${qualified(table)} where false` };
  }
  const changes = payload.columns.map(({ name }) => `${identifier(name)} = body.${identifier(name)}`);
  const source = `update ${qualified(table)} set ${changes.join(", ")}
    from (select body.* from ${payload.rows} limit 1) as body ${filterSql(request, table, "UPDATE")} returning ${outputs}`;
  return { ...plan, action: "update", source };
}
