// A table that was made in the dashboard is in no migration, but the app's generated types have its columns.
import { wordsIn } from "../catalog/mentions.ts";
import { PROFILES } from "../names.ts";
import { NOT_TRIED } from "../replay/gaps.ts";
import type { Finding, SourceFile, SqlCheckResult, SqlFile } from "../schemas.ts";
import { name as identifier } from "../sql/quote.ts";
import { DECLARES_DATABASE, type Schema, schemaIn, type Table } from "./declared-schema.ts";
import { ownerOf, tableSql, withoutLaterColumns } from "./stand-in-sql.ts";

export interface StandIns {
  /** To apply before the history. */
  file: SqlFile;
  tables: string[];
}

/** Tables with RLS and no policy, for the history's own policies, columns and functions to build on. */
export function standInsFor(missing: string[], code: SourceFile[], history: SqlFile[]): StandIns | undefined {
  const types = missing.length > 0 ? code.find(({ text }) => DECLARES_DATABASE.test(text)) : undefined;
  const declared = schemaIn(types?.text);
  const tables = declared.tables.filter(({ name }) => missing.includes(`public.${name}`));
  if (!types || tables.length === 0) {
    return undefined;
  }
  const historySql = history.map(({ sql }) => sql).join(";\n");
  const sql = tables.map((table) => standInSql(withoutLaterColumns(table, historySql), declared)).join("\n");
  return { file: { name: types.name, sql }, tables: tables.map(({ name }) => `public.${name}`) };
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
