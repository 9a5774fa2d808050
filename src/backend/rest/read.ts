import { identifier } from "../../rls/sql/quote.ts";
import type { Catalog } from "./catalog.ts";
import { conditionSql, fieldSql, qualified, type Source, whereSql } from "./conditions.ts";
import { RestError } from "./errors.ts";
import { type Embedded, embedNamed, isEmbedded, notEmbedded, type Selection } from "./query.ts";
import { findRelationship, type Relationship } from "./relationships.ts";
import type { Column, Field, Order, Test } from "./syntax.ts";

export const MAX_ROWS = 1000;

/** Where a selection's rows come from, and what ties them to the row that they are embedded in. */
export type Origin = Source & { from: string; ties: string[] };
/** `rows` gives a page of them. `all` gives a row for each match, to be counted. `names` are the keys of a row. */
export type Read = { rows: string; all: string; names: string[] };

type Join = { alias: string; origin: Origin; isToOne: boolean; sql: string; exists: string } & Outputs;
type Outputs = { values: string[]; names: string[] };

function originOf(parent: Source, relationship: Relationship, depth: number): Origin {
  const table = relationship.to;
  const alias = `${table.name.slice(0, 55)}_${depth}`;
  const [outer, inner] = [identifier(parent.alias), identifier(alias)];
  const tie = (left: string, right: string, columns: [string, string][]) =>
    columns.map(([a, b]) => `${left}.${identifier(a)} = ${right}.${identifier(b)}`);
  switch (relationship.kind) {
    case "computed": {
      const from = `${qualified(relationship)}(${outer}::${qualified(parent.table)}) as ${inner}`;
      return { table, alias, from, ties: [] };
    }
    case "many-to-many": {
      const { own, other } = relationship;
      const junction = `junction_${depth}`;
      return {
        table,
        alias,
        from: `${qualified(table)} as ${inner}, ${qualified(own.from)} as ${junction}`,
        ties: [...tie(junction, outer, own.columns), ...tie(junction, inner, other.columns)],
      };
    }
    default:
      return {
        table,
        alias,
        from: `${qualified(table)} as ${inner}`,
        ties: tie(outer, inner, relationship.columns),
      };
  }
}

function joinOf(catalog: Catalog, parent: Source, embed: Embedded, depth: number): Join {
  const relationship = findRelationship(catalog, parent.table, embed.target, embed.hint);
  const { isToOne } = relationship;
  const origin = originOf(parent, relationship, depth);
  const read = readSql(catalog, origin, embed, { depth });
  const name = embed.alias ?? embed.target;
  const alias = `${parent.table.name.slice(0, 25)}_${name.slice(0, 30)}_${depth}`;
  const joined = identifier(alias);
  const names = embed.isSpread ? read.names : read.names.slice(0, 1).map(() => name);
  const columns = names.map(identifier);
  const join = { alias, origin, isToOne, names, exists: `exists (${read.all})` };
  if (isToOne) {
    const value = (column: string) =>
      embed.isSpread ? `${joined}.${column}` : `row_to_json(${joined}.*)::jsonb as ${column}`;
    return {
      ...join,
      values: columns.map(value),
      sql: `left join lateral (${read.rows}) as ${joined} on true`,
    };
  }
  const lists = columns.map(
    (column) => `coalesce(json_agg(item.${embed.isSpread ? column : "*"}), '[]')::jsonb as ${column}`,
  );
  const sql = `left join lateral (select ${lists.join(", ")} from (${read.rows}) as item) as ${joined} on true`;
  return {
    ...join,
    values: columns.map((column) => `${joined}.${column}`),
    sql: lists.length > 0 ? sql : "",
  };
}

function outputsOf(source: Source, { field, alias, cast }: Column): Outputs {
  if (field.name === "*") {
    return { values: [`${identifier(source.alias)}.*`], names: source.table.columns.map(({ name }) => name) };
  }
  const lastKey = field.path.findLast(({ key }) => typeof key === "string")?.key;
  const name = alias ?? String(lastKey ?? field.name);
  const value = fieldSql(source, field);
  return { values: [`${cast ? `cast(${value} as ${cast})` : value} as ${identifier(name)}`], names: [name] };
}

/** `isPaged` is false for the rows that a write gives back, which the cap on a reply's rows doesn't cut. */
export function readSql(
  catalog: Catalog,
  origin: Origin,
  selection: Selection,
  { depth = 0, isPaged = true } = {},
): Read {
  const joins = new Map(
    selection.select.filter(isEmbedded).map((embed) => [embed, joinOf(catalog, origin, embed, depth + 1)]),
  );
  const joinNamed = (name: string) => joins.get(embedNamed(selection, name) as Embedded);

  // `messages=is.null` asks for the rows that have nothing to embed.
  const testEmbed = ({ name, path }: Field, { operator, value }: Test) => {
    const isColumn = origin.table.columns.some((column) => column.name === name);
    const join = operator === "is" && path.length === 0 && /null$/.test(String(value)) && joinNamed(name);
    const isEmbedMeant = join && (!isColumn || join.names.includes(name));
    return isEmbedMeant ? `${value === "null" ? "not " : ""}${join.exists}` : undefined;
  };
  const where = whereSql([
    ...origin.ties,
    ...selection.where.map((condition) => conditionSql(origin, condition, testEmbed)),
    ...[...joins].filter(([{ isInner }]) => isInner).map(([, { exists }]) => exists),
  ]);

  const orderSql = ({ field, embed, direction }: Order) => {
    const join = embed === undefined ? undefined : (joinNamed(embed) ?? notEmbedded(embed));
    if (join && !join.isToOne) {
      const details = `'${origin.table.name}' and '${embed}' do not form a many-to-one or one-to-one relationship`;
      throw new RestError(400, "PGRST118", `A related order on '${embed}' is not possible`, { details });
    }
    return `${fieldSql(join ? { table: join.origin.table, alias: join.alias } : origin, field)} ${direction}`;
  };
  const outputs = selection.select.map((item) =>
    isEmbedded(item) ? (joins.get(item) as Join) : outputsOf(origin, item),
  );
  const limit = isPaged ? Math.min(selection.limit ?? MAX_ROWS, MAX_ROWS) : (selection.limit ?? "all");
  const rows = [
    `select ${outputs.flatMap(({ values }) => values).join(", ")} from ${origin.from}`,
    ...[...joins.values()].map(({ sql }) => sql),
    where,
    selection.order.length > 0 ? `order by ${selection.order.map(orderSql).join(", ")}` : "",
    `limit ${limit} offset ${selection.offset}`,
  ];
  return {
    rows: rows.join(" "),
    all: `select from ${origin.from} ${where}`,
    names: outputs.flatMap(({ names }) => names),
  };
}
