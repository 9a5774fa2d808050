// A table that was made in the dashboard is in no migration, but the app's generated types have its columns.
import { withoutComments, wordsIn } from "../catalog/mentions.ts";
import { PROFILES } from "../names.ts";
import { createdIn, NOT_TRIED } from "../replay/gaps.ts";
import type { Finding, SourceFile, SqlCheckResult, SqlFile } from "../schemas.ts";
import { name as identifier } from "../sql/quote.ts";
import { type Column, DECLARES_DATABASE, type Schema, schemaIn, type Table } from "./declared-schema.ts";
import { ownerOf, tableSql, withoutLaterColumns } from "./stand-in-sql.ts";

const USED_TABLE =
  /(?<=\b(?:from|join|update|into|table|on|references|exists|only)\s+(?:"?public"?\.)?"?)\w+\b(?!"?\.)/g;

export interface StandIns {
  /** To apply before the history. */
  file: SqlFile;
  tables: string[];
}

/** Tables with RLS and no policy, for the history's own policies, columns and functions to build on. */
export function standInsFor(code: SourceFile[], history: SqlFile[]): StandIns | undefined {
  const types = code.find(({ text }) => DECLARES_DATABASE.test(text));
  const declared = schemaIn(types?.text);
  const historySql = withoutComments(history.map(({ sql }) => sql).join(";\n"));
  const created = createdIn(historySql);
  // A function's body may use a table that no statement fails for.
  const used = new Set(historySql.toLowerCase().match(USED_TABLE));
  const isUsed = (name: string): boolean =>
    /\W/.test(name) ? historySql.includes(`"${name}"`) : used.has(name.toLowerCase());
  const tables = declared.tables.filter(({ name }) => isUsed(name) && !created.has(name.toLowerCase()));
  if (!types || tables.length === 0) {
    return undefined;
  }
  const sql = tables
    .map((table) =>
      standInSql(withSpelledTypes(withoutLaterColumns(table, historySql), historySql), declared),
    )
    .join("\n");
  return { file: { name: types.name, sql }, tables: tables.map(({ name }) => `public.${name}`) };
}

/** To TypeScript an id and a time are strings. The history's SQL declares some of them, and compares others with an id. */
function withSpelledTypes(table: Table, sql: string): Table {
  const variables = [...new Set(sql.match(/\b\w+(?=\s+uuid\b)/gi))].map((name) => `|\\b${name}\\b`).join("");
  const id = String.raw`(auth\.uid\(\)|\w+\.id\b${variables})(?!\s*::)`;
  const spelled = ({ name, type }: Column): string | undefined => {
    const word = name.replace(/\W/g, ".");
    const isId = new RegExp(String.raw`\b${word}\s*=\s*${id}|${id}\s*=\s*(\w+\.)?${word}\b`, "i").test(sql);
    const kinds =
      type === "number" ? "integer|bigint" : "uuid|date|time|timestamptz|timestamp with time zone";
    const declaration = new RegExp(String.raw`\b(?:p?_)?${word}\s+(${kinds})\b`, "i");
    return isId && type === "string"
      ? "uuid"
      : declaration.exec(sql)?.[1]?.toLowerCase().replace(" with time zone", "tz");
  };
  const keys = ["id", ownerOf(table), ...table.foreignKeys.flatMap(({ columns }) => columns)];
  const columns = table.columns.map((column) => {
    if (column.name === "id" && column.type === "string" && isGivenTextIds(table, sql)) {
      return { ...column, sqlType: "text" };
    }
    return /^(string|number)$/.test(column.type) && !keys.includes(column.name)
      ? { ...column, sqlType: spelled(column) }
      : column;
  });
  return { ...table, columns };
}

/** An insert takes the id out of a document, or joins it from parts, and doesn't cast it. */
function isGivenTextIds({ name }: Table, sql: string): boolean {
  const into = String.raw`\binsert\s+into\s+(?:public\.)?"?${name.replace(/\W/g, ".")}"?\s*\(\s*id\s*,[^)]*\)`;
  const id =
    new RegExp(String.raw`${into}\s*(?:values|select)([^,]*(?:,[^,(]*\)+::uuid)?)`, "i").exec(sql)?.[1] ?? "";
  return /->>|\|\|/.test(id) && !/::uuid/i.test(id);
}

/** Its enums are text, since the history may create them later. */
function standInSql(table: Table, declared: Schema): string {
  const columns = table.columns.map((column) =>
    declared.enums.has(column.type) ? { ...column, type: "string" } : column,
  );
  const owner = PROFILES.test(table.name) && ownerOf(table);
  const key =
    owner === "id" ? "foreign key (id) references auth.users" : `unique (${identifier(owner || "")})`;
  const onePerPerson = owner ? `alter table public.${identifier(table.name)} add ${key};` : "";
  return tableSql({ ...table, columns }, declared) + onePerPerson;
}

/** What a stand-in lacks, such as its policies and defaults, may be there in production. So its leaks stand, and nothing else. */
export function withStandIns(result: SqlCheckResult, { file, tables }: StandIns): SqlCheckResult {
  const names = tables.map((label) => label.slice("public.".length));
  const findings = result.findings.flatMap(({ fixTried, ...finding }): Finding[] => {
    if (!tables.includes(finding.object)) {
      const needsStandIn = names.some((name) => wordsIn(finding.fix).has(name));
      return [{ ...finding, ...(fixTried && !needsStandIn && { fixTried }) }];
    }
    if (finding.message.endsWith(NOT_TRIED)) {
      const tried = `so it was tried with its columns in ${file.name}, and with only the policies that the migrations give it.`;
      return [{ ...finding, message: finding.message.replace(NOT_TRIED, tried) }];
    }
    return finding.severity === "warning" || finding.code === "unproven" ? [] : [finding];
  });
  return { ...result, findings, grid: result.grid.filter(({ object }) => !tables.includes(object)) };
}
