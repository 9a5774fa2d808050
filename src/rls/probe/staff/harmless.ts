// The columns that are staff's to set, and by which a user gains nothing. A person should still agree.

import type { AppQuery } from "../../app/queries.ts";
import { type Column, policiesFor, type Relation, type Routine } from "../../catalog/catalog.ts";
import { wordsIn } from "../../catalog/mentions.ts";
import {
  ADMISSION,
  CART,
  COMPLAINTS,
  DECIDED_AT,
  ENTRY_REQUESTS,
  GRANTED,
  IDENTITY_CHECK,
  isContact,
  isEnquiry,
  JOURNAL,
  PROMINENCE,
  PURCHASE,
  REQUEST,
  ROLE_REQUESTS,
  STATUS,
  SUBSCRIPTION,
  VOUCHED,
} from "../../names.ts";
import { PART } from "../../seed/links.ts";
import type { Model } from "../../seed/model.ts";
import { listedValues } from "../../seed/values.ts";
import { alternativesIn } from "../../sql/branches.ts";
import type { Scene } from "../scene.ts";
import { asksForRole, assignmentsTo, holdsMoney } from "./traits.ts";
import { constantIn, statesGiven, writersOf } from "./writers.ts";

export function isHarmless(scene: Scene, table: Relation, column: Column): boolean {
  return [sortsInbox, letsNobodyIn, needsNoYes, isShownOnly, isEditorial].some((rule) =>
    rule(scene, table, column),
  );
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
function letsNobodyIn(scene: Scene, table: Relation, column: Column): boolean {
  const role = ROLE_REQUESTS.exec(table.name)?.[1];
  return (
    (STATUS.test(column.name) || DECIDED_AT.test(column.name)) &&
    (ENTRY_REQUESTS.test(table.name) || !!role) &&
    isInert(scene, table, column) &&
    (ENTRY_REQUESTS.test(table.name) || scene.roles.global.some(({ name }) => name === role))
  );
}

/** The user's own page adds each row as granted, and no other page has a say: the app has given up asking. */
function needsNoYes(scene: Scene, table: Relation, column: Column): boolean {
  const writers = STATUS.test(column.name) && writersOf(scene, table);
  if (!writers || [PURCHASE, SUBSCRIPTION, ADMISSION, IDENTITY_CHECK].some((kind) => kind.test(table.name))) {
    return false;
  }
  const isGranting = (query: AppQuery): boolean => VOUCHED.test(constantIn(query, column.name) ?? "");
  const adding = writers.user.filter(({ operation }) => operation === "insert");
  const others = [...writers.staff, ...writers.server, ...writers.user.filter((query) => !isGranting(query))];
  return (
    adding.length > 0 &&
    adding.every(isGranting) &&
    others.every(({ values }) => values && !(column.name in values)) &&
    isInert(scene, table, column)
  );
}

/** No policy, trigger or server's code goes by it, and no function but one that asks for a role and sets it. */
function isInert({ model, app }: Scene, table: Relation, column: Column): boolean {
  const deciding = assignmentsTo(model, table, column)
    .map(({ routine }) => routine)
    .filter(({ body }) => asksForRole(model, body) && /\braise\b/i.test(body));
  return (
    decidesNothing(model, table, column) &&
    functionsUsing(model, table).every((routine) => deciding.includes(routine)) &&
    !(model.withTriggered([table]).length > 1 && model.mentions.ofTriggers(table).words.has(column.name)) &&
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
  return (CART.test(table.name) || isUnread) && functionsUsing(model, table).length === 0;
}

/** Where only staff write the articles, the author who features one is staff too. */
function isEditorial({ model }: Scene, table: Relation, column: Column): boolean {
  const ways = policiesFor(table, "authenticated", "insert").flatMap(({ check }) =>
    alternativesIn(check ?? "true"),
  );
  return (
    PROMINENCE.test(column.name) &&
    model.people(table).some(({ part }) => part === PART.author) &&
    !holdsMoney(model, table) &&
    ways.length > 0 &&
    ways.every((way) => asksForRole(model, way))
  );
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

function functionsUsing(model: Model, table: Relation): Routine[] {
  return model.catalog.routines.filter((each) => model.tablesUsedBy(each).includes(table));
}
