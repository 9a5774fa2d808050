import { columnsIn } from "../../catalog/assignments.ts";
import { type Column, policiesFor, type Relation, type Routine } from "../../catalog/catalog.ts";
import { FACE_VALUE, LEDGER, SELLER, VOUCHERS, WAITING } from "../../names.ts";
import type { Model } from "../../seed/model.ts";
import { piecesIn } from "../../sql/body.ts";
import { namesIn, nodesOf } from "../../sql/tree.ts";
import { asksForRole, categoryOf, startOf } from "./traits.ts";

/** The worth of the rows that a function adds, where each is a coupon or a credit that users can't add themselves. */
export function issuedBy(model: Model, routine: Routine): { table: Relation; column: Column }[] {
  const candidates = model
    .tablesUsedBy(routine)
    .filter(({ name }) => VOUCHERS.test(name) || LEDGER.test(name));
  const inserts = candidates.length > 0 ? nodesOf(piecesIn(routine.body), "InsertStmt") : [];
  return candidates
    .filter(
      (table) => inserts.some(({ relation }) => relation?.relname === table.name) && isIssued(model, table),
    )
    .flatMap((table) =>
      table.columns
        .filter((column) => categoryOf(model, column) === "N")
        .filter((column) =>
          LEDGER.test(table.name) ? isBalanceOf(model, table, column) : FACE_VALUE.test(column.name),
        )
        .map((column) => ({ table, column })),
    );
}

/** A seller's own coupons are theirs to give away, and one that waits for its payment is worth nothing yet. */
function isIssued(model: Model, table: Relation): boolean {
  return (
    policiesFor(table, "authenticated", "insert").every(
      ({ text }) => asksForRole(model, text) || /^\s*false\s*$|'service_role'/.test(text),
    ) &&
    model.owningLinks(table).every(({ kind, columns }) => kind === "person" && !SELLER.test(`${columns}`)) &&
    !table.columns.some((column) => WAITING.test(startOf(column) ?? ""))
  );
}

/** Some SQL takes the plain sum of a person's entries. Where it asks for their kind, an entry above zero may be a charge. */
function isBalanceOf(model: Model, table: Relation, { name }: Column): boolean {
  const { routines, relations } = model.catalog;
  const others = table.columns
    .map((column) => column.name)
    .filter((other) => other !== name && !model.linkedColumns(table).includes(other));
  const selects = [...routines.map(({ body }) => body), ...relations.map(({ definition }) => definition)]
    .filter((sql) => model.mentions.relationsIn(sql).includes(table))
    .flatMap((sql) => nodesOf(piecesIn(sql), "SelectStmt"));
  return selects.some(
    ({ targetList, whereClause, fromClause }) =>
      nodesOf(fromClause, "RangeVar").some(({ relname }) => relname === table.name) &&
      !columnsIn(whereClause).some((each) => others.includes(each)) &&
      nodesOf(targetList, "FuncCall").some(
        (call) => namesIn(call.funcname).at(-1) === "sum" && `${columnsIn(call)}` === name,
      ),
  );
}
