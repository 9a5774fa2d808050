import type { Node } from "libpg-query";
import { assignmentsIn, columnsIn } from "../catalog/assignments.ts";
import type { Routine } from "../catalog/catalog.ts";
import { BALANCE, LAST_CHANGED } from "../names.ts";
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

/**
 * It takes no argument, goes by the clock, and adds only rows that aren't there yet, so it looks like a scheduled job.
 * Whether each of its steps is due is for a person to say.
 */
export function looksScheduled(model: Model, routine: Routine): boolean {
  const { text, tables, dynamic } = model.mentions.ofRoutine(routine);
  const pieces = piecesIn(routine.body);
  const nodes = pieces.map(({ node }) => node);
  const clocks = pieces.flatMap(({ node, into }) => (readsClock(node) ? into : []));
  const goesByClock = nodesOf(nodes, "A_Expr").some(
    (test) =>
      /^[<>=]/.test(`${namesIn(test.name)}`) &&
      (readsClock(test) || columnsIn(test).some((name) => clocks.includes(name))),
  );
  return (
    routine.parameters.length === 0 &&
    /^(void|integer|bigint)$/.test(routine.returns) &&
    goesByClock &&
    !dynamic &&
    tables.every(
      ({ platform, columns }) =>
        !platform && !columns.some(({ name }) => BALANCE.test(name) && text.includes(name)),
    ) &&
    !/\b(delete|truncate|merge)\b/i.test(text) &&
    nodesOf(nodes, "UpdateStmt").every(
      ({ whereClause }) => isOverdue(whereClause) || namesOneRow(whereClause),
    ) &&
    (!/\binsert\b/i.test(text) || /\bnot\s+exists\b|\bon\s+conflict\b/i.test(text))
  );
}

/** All that it stores is a count, a sum or an average of other rows, in which its caller has no say. */
export function onlyRecounts(model: Model, routine: Routine): boolean {
  const { text, routines, dynamic } = model.mentions.ofRoutine(routine);
  const addsUp = (tree: unknown): boolean =>
    nodesOf(tree, "FuncCall").some(({ funcname }) => /^(count|sum|avg)$/.test(`${namesIn(funcname).at(-1)}`));
  const pieces = piecesIn(routine.body);
  const isTotal = (variable: string): boolean => {
    const sources = pieces.filter(({ into }) => into.includes(variable));
    return sources.length > 0 && sources.every(({ node }) => addsUp(node));
  };
  const changes = assignmentsIn(model).filter(
    (each) => each.routine === routine && !LAST_CHANGED.test(each.column),
  );
  return (
    routine.returns === "void" &&
    routine.parameters.length <= 1 &&
    routine.parameters.every(({ name }) => /id$/i.test(name)) &&
    routines.length === 0 &&
    !dynamic &&
    !/\b(insert|delete|merge|truncate)\b/i.test(text) &&
    changes.length > 0 &&
    changes.every(
      ({ way, value }) =>
        way === "total" ||
        way === "count" ||
        (way === "set" && columnsIn(value).length > 0 && columnsIn(value).every(isTotal)),
    )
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

/** As in a loop over the rows that are due. */
function namesOneRow(condition: Node | undefined): boolean {
  const { kind, name, lexpr } = condition && "A_Expr" in condition ? condition.A_Expr : {};
  // IS DISTINCT FROM and = ANY are parsed with the name "=" too.
  return kind === "AEXPR_OP" && `${namesIn(name)}` === "=" && columnsIn(lexpr).includes("id");
}

function readsClock(tree: unknown): boolean {
  return (
    nodesOf(tree, "SQLValueFunction").some(({ op }) => /DATE|TIME/.test(op ?? "")) ||
    nodesOf(tree, "FuncCall").some(({ funcname }) => namesIn(funcname).at(-1) === "now")
  );
}
