// A table that was made in the dashboard is in no migration, but the app's generated types have its columns.
import { withoutComments, wordsIn } from "../catalog/mentions.ts";
import { HIGH_RANK, PROFILES } from "../names.ts";
import { createdIn, NOT_TRIED } from "../replay/gaps.ts";
import type { Skipped } from "../replay/replay.ts";
import type { Finding, SourceFile, SqlCheckResult, SqlFile } from "../schemas.ts";
import { name as identifier } from "../sql/quote.ts";
import { type Column, DECLARES_DATABASE, type Schema, schemaIn, type Table } from "./declared-schema.ts";
import { addColumnSql, enumSql, ownerOf, tableSql, withoutLaterColumns } from "./stand-in-sql.ts";

const USED_TABLE =
  /(?<=\b(?:from|join|update|into|table|on|references|exists|only)\s+(?:"?public"?\.)?"?)\w+\b(?!"?\.)/g;

type Enums = [name: string, labels: string[]][];

export interface StandIns {
  /** The file of types that they come from. */
  source: string;
  /** The history, with what it lacks. */
  files: SqlFile[];
  tables: string[];
}

/** Tables with RLS and no policy, for the history's own policies, columns and functions to build on. */
export function standInsFor(
  code: SourceFile[],
  history: SqlFile[],
  skipped: Skipped[],
): StandIns | undefined {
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
  const isNeverMade = (kind: string, name: string): boolean =>
    !new RegExp(
      String.raw`\b(create\s+(or\s+replace\s+)?${kind}|rename\s+to)\s+(\S+\.)?"?${name.replace(/\W/g, ".")}\b`,
      "i",
    ).test(historySql);
  const words = wordsIn(historySql);
  const enums = [...declared.enums].filter(([name]) => words.has(name) && isNeverMade("type", name));
  const lacksRoleTest = declared.functions.includes("has_role") && isNeverMade("function", "has_role");
  const sql = [
    ...enums.map(([name, labels]) => enumSql(name, labels)),
    ...tables.map((table) =>
      standInSql(withSpelledTypes(withoutLaterColumns(table, historySql), historySql), declared, enums),
    ),
    ...(lacksRoleTest ? tables.flatMap((table) => roleTestSql(table, enums)) : []),
  ].join("\n");
  const withColumns = (file: SqlFile): SqlFile[] => {
    const made = createdIn(withoutComments(file.sql));
    const added = declared.tables
      .filter(({ name }) => made.has(name.toLowerCase()))
      .flatMap((table) => lackedColumnsSql(withoutLaterColumns(table, historySql), declared, skipped));
    return added.length > 0 ? [file, { name: types.name, sql: added.join("\n") }] : [file];
  };
  return {
    source: types.name,
    files: [{ name: types.name, sql }, ...history.flatMap(withColumns)],
    tables: tables.map(({ name }) => `public.${name}`),
  };
}

/** The columns for want of which a statement on the table failed. */
function lackedColumnsSql(table: Table, declared: Schema, skipped: Skipped[]): string[] {
  const failures = skipped.filter(({ text }) => wordsIn(text).has(table.name));
  return table.columns
    .filter(({ name }) => failures.some(({ reason }) => reason.startsWith(`column "${name}" does not exist`)))
    .map((column) => addColumnSql(column, table, declared));
}

/** Lovable writes this function the same way in every project, beside its table of roles. */
function roleTestSql({ name, columns }: Table, enums: Enums): string[] {
  const type = columns.find((column) => column.name === "role")?.type;
  const isUsual = name === "user_roles" && columns.some((column) => column.name === "user_id");
  return enums
    .filter(([each]) => isUsual && each === type)
    .map(
      ([
        each,
      ]) => `create function public.has_role(_user_id uuid, _role public.${identifier(each)}) returns boolean
        language sql stable security definer set search_path = public
        as $$ select exists (select from public.user_roles where user_id = _user_id and role = _role) $$;`,
    );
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

/** An enum that isn't among those `made` here is text, since the history may create it later. */
function standInSql(table: Table, declared: Schema, made: Enums): string {
  // A column starts from the first label, which mustn't make everybody an admin.
  const enums = new Map(
    made.map(([name, labels]) => [
      name,
      labels.toSorted((a, b) => Number(HIGH_RANK.test(a)) - Number(HIGH_RANK.test(b))),
    ]),
  );
  const columns = table.columns.map((column) =>
    declared.enums.has(column.type) && !enums.has(column.type) ? { ...column, type: "string" } : column,
  );
  const owner = PROFILES.test(table.name) && ownerOf(table);
  const key =
    owner === "id" ? "foreign key (id) references auth.users" : `unique (${identifier(owner || "")})`;
  const onePerPerson = owner ? `alter table public.${identifier(table.name)} add ${key};` : "";
  return tableSql({ ...table, columns }, { ...declared, enums }) + onePerPerson;
}

/** What a stand-in lacks, such as its policies and defaults, may be there in production. So its leaks stand, and nothing else. */
export function withStandIns(result: SqlCheckResult, { source, tables }: StandIns): SqlCheckResult {
  const names = tables.map((label) => label.slice("public.".length));
  const findings = result.findings.flatMap(({ fixTried, ...finding }): Finding[] => {
    if (!tables.includes(finding.object)) {
      const needsStandIn = names.some((name) => wordsIn(finding.fix).has(name));
      return [{ ...finding, ...(fixTried && !needsStandIn && { fixTried }) }];
    }
    if (finding.message.endsWith(NOT_TRIED)) {
      const tried = `so it was tried with its columns in ${source}, and with only the policies that the migrations give it.`;
      return [{ ...finding, message: finding.message.replace(NOT_TRIED, tried) }];
    }
    return finding.severity === "warning" || finding.code === "unproven" ? [] : [finding];
  });
  return { ...result, findings, grid: result.grid.filter(({ object }) => !tables.includes(object)) };
}
