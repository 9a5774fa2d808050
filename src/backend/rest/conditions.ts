import { identifier, literal } from "../../rls/sql/quote.ts";
import type { Table } from "./catalog.ts";
import type { Condition, Field, Test } from "./syntax.ts";

/** A table, under the name that it has in the statement. */
export type Source = { table: Table; alias: string };

const OPERATORS: Record<string, string> = {
  eq: "=",
  neq: "<>",
  gt: ">",
  gte: ">=",
  lt: "<",
  lte: "<=",
  like: "like",
  ilike: "ilike",
  match: "~",
  imatch: "~*",
  cs: "@>",
  cd: "<@",
  ov: "&&",
  sl: "<<",
  sr: ">>",
  nxr: "&<",
  nxl: "&>",
  adj: "-|-",
  isdistinct: "is distinct from",
};
const SEARCHES: Record<string, string> = {
  fts: "to_tsquery",
  plfts: "plainto_tsquery",
  phfts: "phraseto_tsquery",
  wfts: "websearch_to_tsquery",
};

export function qualified({ name }: { name: string }): string {
  return `"public".${identifier(name)}`;
}

export function arrayLiteral(items: string[]): string {
  return literal(`{${items.map((item) => `"${item.replace(/["\\]/g, "\\$&")}"`).join(",")}}`);
}

function typeOf({ table }: Source, { name }: Field): string | undefined {
  return table.columns.find((column) => column.name === name)?.baseType;
}

/** A name that is no column is left to Postgres, which takes it for a function of the row or refuses it. */
export function fieldSql(source: Source, field: Field): string {
  const column = `${identifier(source.alias)}.${identifier(field.name)}`;
  if (field.path.length === 0) {
    return column;
  }
  const steps = field.path.map(
    ({ arrow, key }) => `${arrow} ${typeof key === "number" ? key : literal(key)}`,
  );
  return `(${/^jsonb?$/.test(typeOf(source, field) ?? "") ? column : `to_jsonb(${column})`} ${steps.join(" ")})`;
}

function testSql(source: Source, field: Field, { operator, modifier, value }: Test): string {
  const left = fieldSql(source, field);
  if (Array.isArray(value)) {
    return `${left} = any (${arrayLiteral(value)})`;
  }
  if (operator === "is") {
    return `${left} is ${value.replace("_", " ")}`;
  }
  const search = SEARCHES[operator];
  if (search) {
    const language = modifier ? `${literal(modifier)}, ` : "";
    const isVector = (typeOf(source, field) ?? "tsvector") === "tsvector";
    return `${isVector ? left : `to_tsvector(${language}${left})`} @@ ${search}(${language}${literal(value)})`;
  }
  const right = literal(operator.endsWith("like") ? value.replaceAll("*", "%") : value);
  return `${left} ${OPERATORS[operator]} ${modifier ? `${modifier} (${right})` : right}`;
}

/** `special` answers for a test that isn't about a column. */
export function conditionSql(
  source: Source,
  condition: Condition,
  special?: (field: Field, test: Test) => string | undefined,
): string {
  const sql =
    "joiner" in condition
      ? condition.conditions.map((part) => conditionSql(source, part, special)).join(` ${condition.joiner} `)
      : (special?.(condition.field, condition) ?? testSql(source, condition.field, condition));
  return condition.isNegated ? `not (${sql})` : `(${sql})`;
}

export function whereSql(conditions: string[]): string {
  return conditions.length > 0 ? `where ${conditions.join(" and ")}` : "";
}
