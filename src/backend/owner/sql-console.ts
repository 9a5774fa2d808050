import { parse } from "libpg-query";
import type { SqlResult, ValuesQuery } from "../../api/backend.ts";
import { messageOf, RequestError } from "../../platform/errors.ts";
import { type Backend, MAX_OWNER_ROWS, schemaChangeRefused } from "../backend.ts";

const ABOUT_ROWS =
  /^(Select|Insert|Update|Delete|Merge|Truncate|Explain|Call|VariableShow|RefreshMatView)Stmt$/;
/** `select into`, and `explain analyze create table as`. */
const MAKES_TABLE = /"(intoClause|CreateTableAsStmt)":/;

/** Runs the owner's statements in one transaction. */
export async function runOwnerSql(
  backend: Pick<Backend, "query">,
  sql: string,
  { values }: ValuesQuery = {},
): Promise<SqlResult> {
  const { stmts = [] } = await parse(sql).catch((error) => {
    throw new RequestError(400, "invalid_sql", `Postgres can't read this SQL: ${messageOf(error)}`);
  });
  for (const { stmt = {} } of stmts) {
    const kind = Object.keys(stmt)[0] ?? "";
    if (/^(Transaction|VariableSet)Stmt$/.test(kind)) {
      const message = "Leave out BEGIN, COMMIT and SET: all statements run as one transaction, as the owner.";
      throw new RequestError(400, "invalid_sql", message);
    }
    if (!ABOUT_ROWS.test(kind) || MAKES_TABLE.test(JSON.stringify(stmt))) {
      throw schemaChangeRefused();
    }
  }
  const { rows, affected } = await backend.query(sql, { asText: values === "text" });
  return { rows: rows.slice(0, MAX_OWNER_ROWS), affected, truncated: rows.length > MAX_OWNER_ROWS };
}
