import { loadModule, scanSync } from "libpg-query";
import { SqlGateError } from "../schemas.ts";
import { ParseError, plainSql, type Statement, splitStatements } from "./statements.ts";

const BOUNDARIES = new Set(["TRANS_STMT_BEGIN", "TRANS_STMT_START", "TRANS_STMT_COMMIT"]);

/** A statement as it runs inside an outer transaction, or nothing if it has no place there. */
export function insideTransaction({ node, text }: Statement): string | undefined {
  if ("TransactionStmt" in node) {
    return BOUNDARIES.has(node.TransactionStmt.kind ?? "") ? undefined : text;
  }
  if ("VacuumStmt" in node || ("VariableSetStmt" in node && node.VariableSetStmt.name === "TRANSACTION")) {
    return undefined;
  }
  const concurrent =
    ("IndexStmt" in node && node.IndexStmt.concurrent) || ("DropStmt" in node && node.DropStmt.concurrent);
  const keyword = concurrent && scanSync(text).tokens.find((token) => /^concurrently$/i.test(token.text));
  if (!keyword) {
    return text;
  }
  const bytes = Buffer.from(text);
  return bytes.toString("utf8", 0, keyword.start) + bytes.toString("utf8", keyword.end);
}

/** Whether a statement would undo or detach the outer transaction. */
export function abandonsTransaction({ node }: Statement): boolean {
  return "TransactionStmt" in node && /ROLLBACK$|PREPARE/.test(node.TransactionStmt.kind ?? "");
}

/**
 * A migration's text, made safe to run inside one outer transaction: its own BEGIN, COMMIT and VACUUM are
 * gone, and an index is built without CONCURRENTLY. Comments stay.
 */
export async function transactionalSql(source: string): Promise<string> {
  await loadModule();
  const sql = plainSql(source);
  const bytes = Buffer.from(sql);
  let result = "";
  let copied = 0;
  for (const statement of statementsOrRefusal(sql)) {
    if (abandonsTransaction(statement)) {
      throw new SqlGateError("invalid_input", `Line ${statement.line} abandons the transaction. Remove it.`);
    }
    const text = insideTransaction(statement);
    result += bytes.toString("utf8", copied, statement.start) + (text ?? "");
    copied = text === undefined ? statement.end + 1 : statement.end;
  }
  return result + bytes.toString("utf8", copied);
}

function statementsOrRefusal(sql: string): Statement[] {
  try {
    return splitStatements(sql);
  } catch (error) {
    if (error instanceof ParseError) {
      const message = `The SQL doesn't parse at line ${error.line}: ${error.message}.`;
      throw new SqlGateError("invalid_input", message, { cause: error });
    }
    throw error;
  }
}
