// The columns that are staff's to set, and by which a user gains nothing. A person should still agree.

import type { Column, Relation } from "../../catalog/catalog.ts";
import { wordsIn } from "../../catalog/mentions.ts";
import {
  CART,
  COMPLAINTS,
  DECIDED_AT,
  ENTRY_REQUESTS,
  GRANTED,
  isContact,
  isEnquiry,
  JOURNAL,
  PURCHASE,
  REQUEST,
  STATUS,
} from "../../names.ts";
import type { Model } from "../../seed/model.ts";
import { listedValues } from "../../seed/values.ts";
import type { Scene } from "../scene.ts";
import { holdsMoney } from "./traits.ts";
import { statesGiven } from "./writers.ts";

export function isHarmless(scene: Scene, table: Relation, column: Column): boolean {
  return sortsInbox(scene, table, column) || letsNobodyIn(scene, table, column) || isShownOnly(scene, table);
}

/** The state of an enquiry or a complaint only sorts staff's inbox. */
function sortsInbox(scene: Scene, table: Relation, column: Column): boolean {
  const { model } = scene;
  const isUnsigned = model
    .people(table)
    .every(({ nullable, columns }) => nullable || isContact({ name: `${columns}` }));
  const has = (wanted: string): boolean => table.columns.some(({ name }) => name === wanted);
  // A report that staff approve is an account of its writer's own work.
  const mayBeApproved = (): boolean =>
    [...listedValues(model.catalog, table, column), ...statesGiven(scene, table, column)].some((value) =>
      GRANTED.test(value),
    );
  const isComplaint =
    COMPLAINTS.test(table.name) && (has("reason") || (has("description") && !mayBeApproved()));
  return (
    ((isEnquiry(table) && isUnsigned) || isComplaint) &&
    STATUS.test(column.name) &&
    !PURCHASE.test(table.name) &&
    !REQUEST.test(table.name) &&
    decidesNothing(model, table, column)
  );
}

/** Whoever says yes to a request to join also adds the membership. The yes alone adds none, unless SQL or the server acts on it. */
function letsNobodyIn({ model, app }: Scene, table: Relation, column: Column): boolean {
  return (
    ENTRY_REQUESTS.test(table.name) &&
    (STATUS.test(column.name) || DECIDED_AT.test(column.name)) &&
    decidesNothing(model, table, column) &&
    !isUsedByFunction(model, table) &&
    model.withTriggered([table]).length === 1 &&
    !!app?.serverQueries.every(({ name, operation }) => name !== table.name || operation !== "read")
  );
}

/** A cart's price only shows until an order is made, and a log that nothing reads decides nothing. */
function isShownOnly({ model, app }: Scene, table: Relation): boolean {
  const isUnread =
    JOURNAL.test(table.name) &&
    !!app &&
    [...app.queries, ...app.serverQueries].every(
      ({ name, operation }) => name !== table.name || operation === "insert",
    );
  return (CART.test(table.name) || isUnread) && !isUsedByFunction(model, table);
}

/** No money hangs on it, nobody sees a row by it, and no other table's policy asks for it. */
function decidesNothing(model: Model, table: Relation, { name }: Column): boolean {
  const showsRow = table.policies.some(
    ({ command, using }) => /select|all/.test(command) && wordsIn(using ?? "").has(name),
  );
  const asksForIt = (other: Relation): boolean => {
    const { tables, words } = model.mentions.ofPolicies(other);
    return other !== table && tables.includes(table) && words.has(name);
  };
  return !holdsMoney(model, table) && !showsRow && !model.catalog.relations.some(asksForIt);
}

function isUsedByFunction(model: Model, table: Relation): boolean {
  return model.catalog.routines.some((each) => model.tablesUsedBy(each).includes(table));
}
