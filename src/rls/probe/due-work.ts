import type { Node } from "libpg-query";
import type { Routine } from "../catalog/catalog.ts";
import type { Model } from "../seed/model.ts";
import { piecesIn } from "../sql/body.ts";
import { namesIn, nodesOf } from "../sql/tree.ts";

/** It takes no argument, and changes only rows whose time has passed. So it does the same whoever sets it off. */
export function doesOnlyDueWork({ mentions }: Model, routine: Routine): boolean {
  const { text, tables, routines, dynamic } = mentions.ofRoutine(routine);
  const pieces = [routine, ...routines].flatMap(({ body }) => piecesIn(body).map(({ node }) => node));
  const changes = [...nodesOf(pieces, "UpdateStmt"), ...nodesOf(pieces, "DeleteStmt")];
  const due = changes.filter(({ whereClause }) => isOverdue(whereClause));
  // Freeing what an expired row held is part of the same work.
  const followsDue = (change: (typeof changes)[number]): boolean =>
    nodesOf(change, "RangeVar").some(({ relname }) =>
      due.some(({ relation }) => relation?.relname === relname),
    );
  return (
    routine.parameters.length === 0 &&
    !dynamic &&
    !/\b(insert|merge|truncate)\b/i.test(text) &&
    tables.every(({ platform }) => !platform) &&
    due.length > 0 &&
    changes.every((change) => due.includes(change) || followsDue(change))
  );
}

function isOverdue(condition: Node | undefined): boolean {
  if (condition && "BoolExpr" in condition) {
    const { boolop, args = [] } = condition.BoolExpr;
    return boolop === "OR_EXPR" ? args.every(isOverdue) : boolop === "AND_EXPR" && args.some(isOverdue);
  }
  const { name, lexpr, rexpr } = condition && "A_Expr" in condition ? condition.A_Expr : {};
  const [earlier, later] = /^>/.test(`${namesIn(name)}`) ? [rexpr, lexpr] : [lexpr, rexpr];
  return /^[<>]=?$/.test(`${namesIn(name)}`) && readsClock(later) && !readsClock(earlier);
}

function readsClock(tree: unknown): boolean {
  return (
    nodesOf(tree, "SQLValueFunction").some(({ op }) => /DATE|TIME/.test(op ?? "")) ||
    nodesOf(tree, "FuncCall").some(({ funcname }) => namesIn(funcname).at(-1) === "now")
  );
}
