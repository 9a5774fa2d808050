// Postgres won't use an enum's new value in the transaction that added it. Migrations that are applied together
// therefore get their new values first. A value that is left over when they then fail changes no row or query.
import { identifier, literal } from "../../rls/sql/quote.ts";
import type { Statement } from "../../rls/sql/statements.ts";
import { namesIn } from "../../rls/sql/tree.ts";

export const UNSAFE_NEW_VALUE = "55P04";

/** The statement in a form that can run twice, if it adds a value to an enum. */
export function addedValue({ node }: Statement): string | undefined {
  if (!("AlterEnumStmt" in node) || node.AlterEnumStmt.oldVal !== undefined) {
    return undefined;
  }
  const { typeName, newVal = "", newValNeighbor, newValIsAfter } = node.AlterEnumStmt;
  const place = newValNeighbor ? `${newValIsAfter ? "after" : "before"} ${literal(newValNeighbor)}` : "";
  return `alter type ${namesIn(typeName).map(identifier).join(".")} add value if not exists ${literal(newVal)} ${place}`;
}
