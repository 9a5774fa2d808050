// What a table or column is, by the schema alone.

import { type Assignment, assignmentsIn } from "../../catalog/assignments.ts";
import {
  type Column,
  mightAllow,
  type Policy,
  type Relation,
  type Routine,
  typeOf,
} from "../../catalog/catalog.ts";
import {
  BALANCE,
  ENTITLEMENT,
  FOR_SERVER,
  METERS,
  MONEY,
  PAID_PLAN,
  RANK_COLUMN,
  REQUEST,
  ROLE_LIST,
  VOUCHED,
  WAITING,
} from "../../names.ts";
import { PART } from "../../seed/links.ts";
import type { Model } from "../../seed/model.ts";
import { listedValues } from "../../seed/values.ts";
import { namesIn, nodesOf } from "../../sql/tree.ts";

/** A default that is a constant, as text. */
export function startOf({ default: given }: Column): string | undefined {
  return /^\(?(?:'(.*)'::[^']+|(true|false|-?[\d.]+))\)?(?:::\w+)?$/
    .exec(given ?? "")
    ?.slice(1)
    .find((part) => part !== undefined);
}

/** A figure that a person holds and that could be paid out or spent. */
export function isMoney(model: Model, table: Relation, column: Column): boolean {
  const isDecimal = /^(numeric|money)/.test(column.type) && Number(startOf(column)) === 0;
  return (
    categoryOf(model, column) === "N" && (BALANCE.test(column.name) || (isDecimal && model.isProfile(table)))
  );
}

/** A `role` is also a chat message's or a contact's, so it counts only in a person's own row, or as a mark of who wrote one. */
export function isNamed(model: Model, table: Relation, { name, type, default: given }: Column): boolean {
  const isAboutPerson =
    model.isProfile(table) ||
    (ROLE_LIST.test(table.name) && model.owningLinks(table).length === 1) ||
    (type === "boolean" &&
      !model.isTrusted(table) &&
      model.people(table).some(({ part }) => part === PART.author));
  const stem = name.replace(/([a-z])([A-Z])/g, "$1_$2").replace(/_id$/i, "");
  const isForeignId = stem !== name && !model.linkedColumns(table).includes(name) && /id$/i.test(name);
  const isPerson = model.people(table).some(({ columns }) => columns.includes(name));
  // A treatment plan is prose, where a paid plan starts from a default or sits in a person's own row.
  const isProse = /_plan$/.test(name) && type === "text" && given === null && !model.isProfile(table);
  return (
    (ENTITLEMENT.test(stem) || (PAID_PLAN.test(name) && model.isProfile(table))) &&
    !isProse &&
    !isForeignId &&
    !isPerson &&
    (isAboutPerson || !RANK_COLUMN.test(name))
  );
}

export function asksForRole(model: Model, sql: string): boolean {
  const { tables, text } = model.mentions.closure(sql);
  const asksRank = (table: Relation): boolean =>
    model.isProfile(table) &&
    table.columns.some(
      ({ name }) => RANK_COLUMN.test(name) && new RegExp(`\\b${name.replace(/\W/g, ".")}\\b`).test(text),
    );
  return (
    /app_meta_?data/.test(text) ||
    (/auth\.(uid|jwt|email)/.test(text) &&
      tables.some((table) => ROLE_LIST.test(table.name) || asksRank(table)))
  );
}

/** It is named for the server, and lets anyone write. */
export function isServersPolicy({ name, command, using, check }: Policy): boolean {
  return FOR_SERVER.test(name) && command !== "select" && (using ?? check) === "true";
}

export function assignmentsTo(model: Model, table: Relation, { name }: Column): Assignment[] {
  return assignmentsIn(model).filter((each) => each.table === table && each.column === name);
}

/** The definer functions that add to a balance, and take from none. */
export function payersIn(model: Model): Routine[] {
  return [...Map.groupBy(balanceShifts(model), ({ routine }) => routine)].flatMap(([routine, own]) =>
    own.some(takes) ? [] : routine,
  );
}

/** Whether a definer function takes from the balance in a person's own row. */
export function charges(model: Model, routine: Routine): boolean {
  return balanceShifts(model).some(
    (each) => each.routine === routine && takes(each) && isAccount(model, each.table),
  );
}

function balanceShifts(model: Model): Assignment[] {
  return assignmentsIn(model).filter(
    ({ routine, way, column }) => routine.definer && way === "shift" && BALANCE.test(column),
  );
}

function takes({ value }: Assignment): boolean {
  return nodesOf(value, "A_Expr").some(({ name }) => namesIn(name).includes("-"));
}

/** A person's own row: the only one that they can have, or the one that sign-up makes. */
export function isAccount(model: Model, table: Relation): boolean {
  const isMadeAtSignUp = model.mentions.ofTriggers(model.users).tables.includes(table);
  return model.isProfile(table) || (isMadeAtSignUp && !mightAllow(table, "authenticated", "insert"));
}

/** Each row counts what one person has had of an allowance. */
export function isMeter(model: Model, table: Relation): boolean {
  return METERS.test(table.name) && model.people(table).length === 1;
}

export function holdsMoney(model: Model, table: Relation): boolean {
  return table.columns.some((each) => MONEY.test(each.name) && categoryOf(model, each) === "N");
}

export function categoryOf({ catalog }: Model, { typeId }: Column): string {
  return typeOf(catalog, typeId).category;
}

/** Whatever state a row starts in, it is one that somebody should approve first. */
export function mayWait(model: Model, table: Relation, column: Column): boolean {
  const isApprovedRequest = REQUEST.test(table.name) && VOUCHED.test(startOf(column) ?? "");
  return isApprovedRequest || listedValues(model.catalog, table, column).some((value) => WAITING.test(value));
}
