// What can be told of migrations from their text alone.
import type { MigrationFile } from "../backend/migration-files.ts";
import { parseMigration } from "../rls/replay/migration.ts";
import type { Statement } from "../rls/sql/statements.ts";
import { nodesOf } from "../rls/sql/tree.ts";

const WRITES = [
  "InsertStmt",
  "UpdateStmt",
  "DeleteStmt",
  "MergeStmt",
  "TruncateStmt",
  "CopyStmt",
  "CallStmt",
] as const;
const WRITING_WORDS =
  /\b(insert\s+into|update\s+\S+\s+set|delete\s+from|merge\s+into|truncate|drop\s+(table|column|schema)|perform|execute\s+(?!function|procedure))/i;
const LOSING_DROPS = /^OBJECT_(TABLE|SCHEMA|COLUMN|TYPE|DOMAIN|EXTENSION)$/;

function mayChangeRows({ node, text }: Statement): boolean {
  if ("DoStmt" in node) {
    return WRITING_WORDS.test(text);
  }
  if ("DropStmt" in node) {
    return LOSING_DROPS.test(node.DropStmt.removeType ?? "");
  }
  if ("AlterTableStmt" in node) {
    return nodesOf(node, "AlterTableCmd").some(
      ({ subtype }) => subtype === "AT_DropColumn" || subtype === "AT_AlterColumnType",
    );
  }
  const isDefinition = "CreateFunctionStmt" in node || "RuleStmt" in node;
  return (
    !isDefinition &&
    (WRITES.some((kind) => nodesOf(node, kind).length > 0) ||
      ("SelectStmt" in node && nodesOf(node, "FuncCall").length > 0))
  );
}

/** The statements that may write or drop data, each in a few words. The parser's module must be loaded. */
export function dataStatements(files: MigrationFile[]): string[] {
  return files.flatMap(({ path, sql }) =>
    parseMigration({ name: path, sql })
      .statements.filter(mayChangeRows)
      .map(
        ({ text }) =>
          `${text
            .replace(/^\s*--.*$/gm, "")
            .replace(/\s+/g, " ")
            .trim()
            .slice(0, 160)} (${path})`,
      ),
  );
}

/** Whether any row that they add may be made from other rows, and not only from values that the SQL spells out. */
export function copiesRows(files: MigrationFile[]): boolean {
  return files.some(({ path, sql }) =>
    parseMigration({ name: path, sql }).statements.some((statement) => {
      const { node } = statement;
      if (!("InsertStmt" in node)) {
        return mayChangeRows(statement);
      }
      const { selectStmt = { SelectStmt: {} } } = node.InsertStmt;
      const from = "SelectStmt" in selectStmt ? selectStmt.SelectStmt : {};
      return nodesOf([from.fromClause, from.larg, from.rarg], "RangeVar").length > 0;
    }),
  );
}
