import type { SkippedStatement } from "../schemas.ts";
import type { Statement } from "../sql/statements.ts";

export interface SqlFailure {
  code: string;
  message: string;
  hint?: string;
}

const ALREADY_THERE = /^(42P07|42710|42701|42723|42P06)$/;
const NOT_THERE = /^(42P01|42703|42704|42883|3F000)$/;
const DEPENDS_ON_ROWS = /^(2[0-3]|P0|02)/;
const WORKS_ON_ROWS = [
  "InsertStmt",
  "UpdateStmt",
  "DeleteStmt",
  "MergeStmt",
  "SelectStmt",
  "DoStmt",
  "CallStmt",
];

/** Why a statement that once ran in production may fail on an empty database. */
export function kindOf({ node, text }: Statement, { code, message }: SqlFailure): SkippedStatement["kind"] {
  const removes = "DropStmt" in node || ("AlterTableStmt" in node && /^(?!.*\badd\b).*\bdrop\b/is.test(text));
  if (ALREADY_THERE.test(code) || /^multiple primary keys/.test(message) || (removes && code === "42704")) {
    return "repeat";
  }
  if (NOT_THERE.test(code) && !message.startsWith("operator does not exist")) {
    return removes ? "repeat" : "missing";
  }
  if (code === "42501") {
    return "refused";
  }
  if (DEPENDS_ON_ROWS.test(code) && WORKS_ON_ROWS.some((kind) => kind in node)) {
    return code === "23505" ? "repeat" : "needs_rows";
  }
  return "invalid";
}

export function missingTableIn({ code, message }: SqlFailure): { missingTable?: string } {
  const name = code === "42P01" ? /^relation "(.*)" does not exist/.exec(message)?.[1] : undefined;
  return name === undefined ? {} : { missingTable: name };
}

/** What a statement lacked. A drop waits for nothing, since what a later file makes is not what it meant. */
export function awaitedBy({ node }: Statement, { code, message }: SqlFailure): string | undefined {
  const [, quoted, bare] =
    /^(?:relation|column|type|schema|function) (?:"([^"]+)"|([^\s(]+))/.exec(message) ?? [];
  return NOT_THERE.test(code) && !("DropStmt" in node) ? (quoted ?? bare)?.split(".").at(-1) : undefined;
}
