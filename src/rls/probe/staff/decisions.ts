// The reasons to think that a row's state, or a word about its user, is for somebody else to decide.

import type { AppQuery } from "../../app/queries.ts";
import { type Column, policiesFor, type Relation } from "../../catalog/catalog.ts";
import { literalsIn, wordsIn } from "../../catalog/mentions.ts";
import {
  ASSESSMENT,
  AWARDED,
  DECIDED_AT,
  EXAM,
  GRANTED,
  IDENTITY_CHECK,
  INVITATION,
  MONEY,
  OFFER,
  ONE_TIME_CODES,
  PASS_MARK,
  PROVIDER,
  PURCHASE,
  REFUSED,
  REQUEST,
  SECRET,
  SELLER,
  SHUT_OUT,
  STATUS,
  SUBSCRIPTION,
  WAGE,
  WAITING,
} from "../../names.ts";
import { PART } from "../../seed/links.ts";
import { listedValues } from "../../seed/values.ts";
import { branchesOf, conditionOf } from "../../sql/branches.ts";
import type { Scene } from "../scene.ts";
import type { Reason, Standing } from "./reserved.ts";
import { asksForRole, categoryOf, holdsMoney, isNamed, mayWait, startOf } from "./traits.ts";
import { sends, statesGiven, writersOf } from "./writers.ts";

/** A row that starts out waiting, and that somebody else then decides. */
export function decided(
  scene: Scene,
  table: Relation,
  column: Column,
  standing: Standing,
): Reason | undefined {
  const { model } = scene;
  const { changesRow, othersChange } = standing;
  const category = categoryOf(model, column);
  const start = startOf(column);
  const text = othersChange
    ? "it is for staff or another party to decide"
    : "only the server changes such a row";
  const shows = table.policies.some(
    ({ command, using }) => command === "select" && wordsIn(using ?? "").has(column.name),
  );
  // Staff hand out a task or a plan, and its user's own page moves it on or signs it off.
  const isTheirAnswer =
    !standing.addsRow &&
    !model.isProfile(table) &&
    !holdsMoney(model, table) &&
    writersOf(scene, table)?.user.some(
      (query) => query.operation === "update" && sends(query, column.name, start),
    );
  if (changesRow && (!othersChange || isTheirAnswer || isFirmsOwnWork(scene, table, column))) {
    return undefined;
  }
  if (isNamed(model, table, column) && (category === "B" || start !== undefined)) {
    return { sure: othersChange || WAITING.test(start ?? ""), text };
  }
  // In a teacher's own row, a grade is the year that they teach.
  const people = model.people(table).map(({ columns }) => `${columns}`);
  const isTheirOffer =
    column.name === "grade" && people.length > 0 && people.every((name) => PROVIDER.test(name));
  if (
    AWARDED.test(column.name) &&
    start !== "true" &&
    othersChange &&
    !model.isProfile(table) &&
    !isTheirOffer
  ) {
    return { sure: true, text };
  }
  if (category === "D") {
    return DECIDED_AT.test(column.name) && column.default === null ? { sure: othersChange, text } : undefined;
  }
  const isAsked = REQUEST.test(table.name) || PURCHASE.test(table.name);
  const isOwned = people.length > 0 || (isAsked && model.owningLinks(table).length > 0);
  if (category === "B") {
    return start === "false" && shows && othersChange && !changesRow ? { sure: false, text } : undefined;
  }
  if (start === undefined || !/[SE]/.test(category)) {
    return undefined;
  }
  const listed = listedValues(model.catalog, table, column);
  const waits = WAITING.test(start);
  // A function's conditions may speak of another table's states.
  const conditions = waits ? model.conditions(table) : table.policies.map(({ text }) => text).join("\n");
  const values =
    listed.length > 0 ? listed : [start, ...literalsIn(conditions), ...statesGiven(scene, table, column)];
  const hasMoney = holdsMoney(model, table);
  const isState = waits || STATUS.test(column.name) || (listed.length > 0 && othersChange && !changesRow);
  const canWait = mayWait(model, table, column);
  if (
    isState &&
    values.some((value) => (value !== start || (canWait && othersChange)) && GRANTED.test(value))
  ) {
    return { sure: true, text };
  }
  if (waits && othersChange && !changesRow && listed.some((value) => REFUSED.test(value))) {
    return { sure: true, text };
  }
  if (waits && (hasMoney || (listed.length === 0 && isOwned && othersChange))) {
    return { sure: hasMoney || (othersChange && (isAsked || !changesRow || model.isProfile(table))), text };
  }
  return isOwned &&
    othersChange &&
    !changesRow &&
    (waits || (listed.length > 0 && STATUS.test(column.name) && hasMoney))
    ? { sure: false, text }
    : undefined;
}

/** A firm's people move its own work on in their pages. The platform's staff could too, and no page of theirs does. */
function isFirmsOwnWork(scene: Scene, table: Relation, column: Column): boolean {
  const { model } = scene;
  const writers = writersOf(scene, table);
  const sets = (query: AppQuery): boolean => sends(query, column.name, startOf(column));
  const isOfFirm = (each: Relation, seen: Relation[] = []): boolean =>
    model
      .owningLinks(each)
      .some(
        ({ kind, parent }) =>
          kind !== "person" &&
          !!parent &&
          !seen.includes(parent) &&
          (model.isGroup(parent) || isOfFirm(parent, [...seen, parent])),
      );
  const people = model.people(table).flatMap(({ columns }) => columns);
  return (
    !!writers &&
    writers.user.some(sets) &&
    ![...writers.staff, ...writers.server].some(sets) &&
    isOfFirm(table) &&
    !WAITING.test(startOf(column) ?? "") &&
    ![REQUEST, PURCHASE, SUBSCRIPTION].some((pattern) => pattern.test(table.name)) &&
    table.policies.every(({ text }) => !people.some((name) => wordsIn(text).has(name))) &&
    table.policies.every(({ command, text }) => command === "all" || !asksForRole(model, text))
  );
}

/** A request that waits for a yes, though no policy lets anyone but its maker give one. */
export function awaited(
  { model, readByStrangers }: Scene,
  table: Relation,
  column: Column,
  { othersRead }: Standing,
): Reason | undefined {
  const isAsked =
    [REQUEST, PURCHASE, OFFER].some((pattern) => pattern.test(table.name)) ||
    (model.people(table).length === 2 &&
      model.people(table).some(({ part }) => part === PART.addressee) &&
      !INVITATION.test(table.name));
  const listed = listedValues(model.catalog, table, column);
  const hasYes = listed.some((value) => GRANTED.test(value));
  const waits = listed.some((value) => WAITING.test(value));
  // Unlike the applications that a user keeps track of, it asks for something that the app shows to all.
  const isToApp =
    /request/i.test(table.name) &&
    listed.some((value) => REFUSED.test(value)) &&
    model
      .links(table)
      .some(({ kind, parent }) => kind === "parent" && readByStrangers.has(parent?.label ?? ""));
  const hasAddressee = IDENTITY_CHECK.test(table.name) || (isAsked && othersRead) || isToApp;
  return waits && hasYes && hasAddressee
    ? { sure: true, text: "it is the answer to their own request" }
    : undefined;
}

/** Its owner may change the row only in some states and another party in any, yet the owner can name any state. */
export function staged(
  { model }: Scene,
  table: Relation,
  column: Column,
  standing: Standing,
): Reason | undefined {
  const listed = listedValues(model.catalog, table, column);
  const start = startOf(column);
  const isFreeText = categoryOf(model, column) === "S" && listed.length === 0;
  const awaitsServer = WAITING.test(start ?? "") && listed.some((value) => GRANTED.test(value));
  if (start === undefined || !(awaitsServer || (isFreeText && standing.othersChange))) {
    return undefined;
  }
  const people = model.people(table).flatMap(({ columns }) => columns);
  const holdsOwnerBack = (terms: string[]): boolean => {
    const words = wordsIn(terms.join(" "));
    return words.has(column.name) && people.some((name) => words.has(name));
  };
  const policy = table.policies.find(
    ({ command, using }) =>
      command === "update" &&
      branchesOf(conditionOf(using ?? "false"), () => true)
        .take(32)
        .some(holdsOwnerBack),
  );
  return (
    policy && { sure: true, text: `the policy "${policy.name}" leaves its later states to another party` }
  );
}

/** Somebody else wrote the row about them, and they were only meant to answer or acknowledge it. */
export function assessed(
  { model }: Scene,
  table: Relation,
  column: Column,
  standing: Standing,
): Reason | undefined {
  const isFigure =
    ASSESSMENT.test(column.name) || (MONEY.test(column.name) && categoryOf(model, column) === "N");
  const adding = policiesFor(table, "authenticated", "insert");
  const isAddedByStaff = adding.length > 0 && adding.every(({ text }) => asksForRole(model, text));
  const isTheirWork = model.people(table).some(({ columns }) => SELLER.test(`${columns}`));
  // A rating that starts out empty may be theirs to give.
  const isTheirVerdict = ASSESSMENT.test(column.name) && !column.notNull;
  return isFigure &&
    isAddedByStaff &&
    !standing.addsRow &&
    standing.othersChange &&
    !isTheirVerdict &&
    !isTheirWork &&
    !model.isProfile(table)
    ? { sure: true, text: "staff wrote it, in a row that only they can add" }
    : undefined;
}

/** The score in something that has a pass mark, or in a test that somebody else set and whose result can't be changed or goes to them. */
export function examined(
  { model }: Scene,
  table: Relation,
  column: Column,
  { changesRow, othersRead }: Standing,
): Reason | undefined {
  const isScore =
    /(^|_)score$/i.test(column.name) && !PASS_MARK.test(column.name) && categoryOf(model, column) === "N";
  const isSetByTeacher = (test: Relation): boolean =>
    EXAM.test(test.name) && !changesRow && model.links(test).some(({ kind }) => kind === "parent");
  const isReadByTeacher = (course: Relation): boolean =>
    othersRead &&
    table.name.split("_").some((word) => EXAM.test(word)) &&
    model.people(course).some(({ columns }) => PROVIDER.test(`${columns}`));
  const test =
    isScore &&
    model
      .links(table)
      .find(
        ({ parent }) =>
          parent &&
          (parent.columns.some(({ name }) => PASS_MARK.test(name)) ||
            isSetByTeacher(parent) ||
            isReadByTeacher(parent)),
      );
  return test ? { sure: true, text: `it decides whether they pass in ${test.parent?.label}` } : undefined;
}

/** Whoever can set it can also lift their own suspension. */
export function suspended({ model }: Scene, table: Relation, column: Column): Reason | undefined {
  const names =
    categoryOf(model, column) === "B" ? [column.name] : listedValues(model.catalog, table, column);
  return model.isProfile(table) && names.some((name) => SHUT_OUT.test(name))
    ? { sure: true, text: "it says whether they are suspended" }
    : undefined;
}

/** The pay in a person's own row is their employer's to say, where staff keep that row too. */
export function employed(
  scene: Scene,
  table: Relation,
  column: Column,
  standing: Standing,
): Reason | undefined {
  const isPay =
    WAGE.test(column.name) && categoryOf(scene.model, column) === "N" && scene.model.isProfile(table);
  const isTyped =
    isPay && writersOf(scene, table)?.user.some((query) => sends(query, column.name, undefined));
  return isPay && standing.othersChange && !isTyped
    ? { sure: true, text: "it is their pay, in a row that staff keep" }
    : undefined;
}

export function issued(_scene: Scene, table: Relation, column: Column): Reason | undefined {
  return ONE_TIME_CODES.test(table.name) && /code|otp/i.test(column.name) && SECRET.test(column.name)
    ? { sure: true, text: "it is a code that they are to prove they were sent" }
    : undefined;
}
