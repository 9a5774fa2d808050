import type { AppQuery } from "../../app/queries.ts";
import { type Assignment, columnsIn, firedBy } from "../../catalog/assignments.ts";
import { type Column, mightAllow, policiesFor, type Relation, type Routine } from "../../catalog/catalog.ts";
import { literalsIn, wordsIn } from "../../catalog/mentions.ts";
import {
  ASSESSMENT,
  AWARDED,
  CART,
  COMPLAINTS,
  DECIDED_AT,
  END_DATE,
  EXAM,
  GRANTED,
  IDENTITY_CHECK,
  INVITATION,
  isContact,
  isEnquiry,
  JOURNAL,
  MONEY,
  OFFER,
  ONE_TIME_CODES,
  PASS_MARK,
  PROVIDER,
  PURCHASE,
  RANK_COLUMN,
  REFUSED,
  REPUTATION,
  REQUEST,
  SECRET,
  SELLER,
  SELLERS_CHOICE,
  SHUT_OUT,
  STATUS,
  SUBSCRIPTION,
  TALLY,
  WAGE,
  WAITING,
  WITHDRAWN,
} from "../../names.ts";
import { PART } from "../../seed/links.ts";
import type { Model } from "../../seed/model.ts";
import { listedValues } from "../../seed/values.ts";
import { branchesOf, conditionOf } from "../../sql/branches.ts";
import { nodesOf } from "../../sql/tree.ts";
import type { Scene } from "../scene.ts";
import { certified, consented, graded, moderated } from "./approvals.ts";
import {
  admitted,
  booked,
  charged,
  checkedOut,
  collected,
  entrusted,
  held,
  ledgered,
  owed,
  priced,
  recounted,
  rented,
  rewarded,
  settled,
  subscribed,
  summed,
  trialled,
  unlocked,
} from "./money.ts";
import { claimed, placed, preset, promoted, setElsewhere, withheld } from "./pages.ts";
import {
  asksForRole,
  assignmentsTo,
  categoryOf,
  holdsMoney,
  isMoney,
  isNamed,
  mayWait,
  startOf,
} from "./traits.ts";
import { sends, statesGiven, writersOf } from "./writers.ts";

/** Why a column is not its user's to set. It is `sure` where the schema's structure says so, and not only a name. */
export interface Reason {
  sure: boolean;
  text: string;
}

/** What was measured of a user's own row. */
export interface Standing {
  /** They can add one. */
  addsRow: boolean;
  /** They can change it at all. */
  changesRow: boolean;
  /** Some policy lets another party change it. */
  othersChange: boolean;
  /** Some policy shows it to another party, who may act on it. */
  othersRead: boolean;
  /** The columns that name the row's other parties. */
  otherParties?: string[];
  /** The policy that refuses the value which they set by another way. */
  refusedBy?: string;
}

/** Asked before any probe: whether some standing would make the column staff's. */
export function isSuspect(scene: Scene, table: Relation, column: Column): boolean {
  const refusedBy = table.policies.find(
    ({ command, check }) => /insert|update|all/.test(command) && wordsIn(check ?? "").has(column.name),
  )?.name;
  return [false, true].some((changesRow) =>
    reasonFor(scene, table, column, {
      addsRow: !changesRow,
      changesRow,
      othersChange: true,
      othersRead: true,
      otherParties: scene.model.linkedColumns(table),
      refusedBy,
    }),
  );
}

/** The strongest reason to think that only staff, or a payment, should set the column. */
export function reasonFor(
  scene: Scene,
  table: Relation,
  column: Column,
  standing: Standing,
): Reason | undefined {
  const { model } = scene;
  const isForSale = ["title", "price"].every((stem) =>
    table.columns.some(({ name }) => name.startsWith(stem)),
  );
  if (isForSale && SELLERS_CHOICE.test(column.name) && standing.refusedBy === undefined) {
    return undefined;
  }
  if (INVITATION.test(table.name) && (RANK_COLUMN.test(column.name) || STATUS.test(column.name))) {
    return undefined;
  }
  const isLink = model.linkedColumns(table).includes(column.name);
  const rules = isLink
    ? [subscribed, admitted, placed, named]
    : [
        guarded,
        computed,
        moderated,
        decided,
        consented,
        certified,
        awaited,
        assessed,
        examined,
        suspended,
        employed,
        issued,
        staged,
        summed,
        booked,
        subscribed,
        rented,
        trialled,
        owed,
        settled,
        collected,
        graded,
        unlocked,
        recounted,
        held,
        ledgered,
        rewarded,
        entrusted,
        priced,
        charged,
        checkedOut,
        setElsewhere,
        withheld,
        preset,
        promoted,
        claimed,
        named,
      ];
  const reasons = rules.flatMap((rule) => rule(scene, table, column, standing) ?? []);
  const reason = reasons.find(({ sure }) => sure) ?? reasons[0];
  return reason && isHarmless(scene, table, column) ? { ...reason, sure: false } : reason;
}

/**
 * The state of an enquiry or a complaint only sorts staff's inbox, a cart's price only shows until an order is made,
 * and a log that nothing reads decides nothing.
 */
function isHarmless({ model, app }: Scene, table: Relation, column: Column): boolean {
  const isUnsigned = model
    .people(table)
    .every(({ nullable, columns }) => nullable || isContact({ name: `${columns}` }));
  const isComplaint = COMPLAINTS.test(table.name) && table.columns.some(({ name }) => name === "reason");
  const isInboxState =
    ((isEnquiry(table) && isUnsigned) || isComplaint) &&
    STATUS.test(column.name) &&
    !holdsMoney(model, table) &&
    !PURCHASE.test(table.name) &&
    !REQUEST.test(table.name) &&
    !model.isTrusted(table) &&
    table.policies.every(({ using }) => !wordsIn(using ?? "").has(column.name));
  const isUnread =
    JOURNAL.test(table.name) &&
    !!app &&
    [...app.queries, ...app.serverQueries].every(
      ({ name, operation }) => name !== table.name || operation === "insert",
    );
  const isShownOnly =
    (CART.test(table.name) || isUnread) &&
    model.catalog.routines.every((each) => !model.tablesUsedBy(each).includes(table));
  return isInboxState || isShownOnly;
}

function guarded({ model }: Scene, table: Relation, column: Column, standing: Standing): Reason | undefined {
  const start = startOf(column);
  // An author may edit only drafts, and it takes an editor to show one to all.
  const publishes =
    standing.othersChange &&
    start === "draft" &&
    table.policies.some(
      ({ command, using }) => command === "select" && wordsIn(using ?? "").has(column.name),
    );
  const isTelling =
    publishes ||
    categoryOf(model, column) === "N" ||
    WAITING.test(start ?? "") ||
    isNamed(model, table, column);
  if (standing.refusedBy !== undefined && (start !== undefined || isTelling)) {
    return { sure: isTelling, text: `the policy "${standing.refusedBy}" guards it` };
  }
  const old = new RegExp(`\\bold\\."?${column.name.replace(/\W/g, ".")}\\b`, "i");
  const guard = model.mentions
    .closure(table.triggers.filter((text) => / BEFORE /.test(text)).join("\n"))
    .routines.find(
      ({ body }) =>
        old.test(body) &&
        /auth\.|current_user|request\.jwt|_role\b/i.test(model.mentions.closure(body).text) &&
        (/\braise\b/i.test(body) || assignmentsTo(model, table, column).length > 0),
    );
  // A trigger that allows some changes and not others isn't got round by an allowed one.
  return guard &&
    start !== undefined &&
    standing.changesRow &&
    standing.refusedBy === undefined &&
    (isTelling || categoryOf(model, column) === "B")
    ? { sure: true, text: `the trigger ${guard.label} guards it` }
    : undefined;
}

function computed(
  { model, readByStrangers }: Scene,
  table: Relation,
  column: Column,
  standing: Standing,
): Reason | undefined {
  const category = categoryOf(model, column);
  const people = model.people(table).flatMap(({ columns }) => columns);
  const isProfile = model.isProfile(table);
  const counts = ({ routine, way, value, where }: Assignment): boolean => {
    const isStaffs = isReserved(model, routine);
    const constants = nodesOf(value, "A_Const").map(
      ({ sval, boolval }) => sval?.sval ?? `${!!boolval?.boolval}`,
    );
    if (category !== "N") {
      const isState = /[BE]/.test(category) || (category === "S" && startOf(column) !== undefined);
      const isNews = constants.some((each) => each !== startOf(column) && !WITHDRAWN.test(each));
      const isTerm = category === "D" && END_DATE.test(column.name);
      return isStaffs && (isTerm || (isState && (isNews || isNamed(model, table, column))));
    }
    // A seller's stock goes down with other people's orders, and is still the seller's to set.
    const isSupply =
      !isProfile && TALLY.test(column.name) && !columnsIn(where).some((name) => people.includes(name));
    if (way === "step" || way === "count") {
      return isNamed(model, table, column) || (!isSupply && isLimited(model, table, column));
    }
    // Putting a count of unread messages back to its start takes no working out.
    if (way === "set" && value && "A_Const" in value && !isNamed(model, table, column)) {
      return false;
    }
    // A figure that others must beat, such as a lot's price, starts where its owner puts it.
    if (way === "set" && !isProfile && columnsIn(where).includes(column.name)) {
      return false;
    }
    const given = [column.name, ...routine.parameters.map(({ name }) => name)];
    const isWorkedOut = way !== "set" || isStaffs || columnsIn(value).some((name) => !given.includes(name));
    return (
      isWorkedOut &&
      (way === "total" || !isSupply) &&
      (routine.definer || routine.returns === "trigger" || isStaffs)
    );
  };
  const assignment = assignmentsTo(model, table, column).find(counts);
  const hasStake =
    isProfile ||
    (REPUTATION.test(column.name) && readByStrangers.has(table.label)) ||
    standing.othersChange ||
    (standing.othersRead && holdsMoney(model, table)) ||
    !standing.changesRow;
  return (
    assignment && {
      sure: hasStake || isReserved(model, assignment.routine),
      text: `${assignment.routine.label} computes it`,
    }
  );
}

/** A row that starts out waiting, and that somebody else then decides. */
function decided(scene: Scene, table: Relation, column: Column, standing: Standing): Reason | undefined {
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
function awaited(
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

/** Somebody else wrote the row about them, and they were only meant to answer or acknowledge it. */
function assessed({ model }: Scene, table: Relation, column: Column, standing: Standing): Reason | undefined {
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

/** The score in something that has a pass mark, or in a test that somebody else set and whose result can't be changed. */
function examined(
  { model }: Scene,
  table: Relation,
  column: Column,
  { changesRow }: Standing,
): Reason | undefined {
  const isScore =
    /(^|_)score$/i.test(column.name) && !PASS_MARK.test(column.name) && categoryOf(model, column) === "N";
  const isSetByTeacher = (test: Relation): boolean =>
    EXAM.test(test.name) && !changesRow && model.links(test).some(({ kind }) => kind === "parent");
  const test =
    isScore &&
    model
      .links(table)
      .find(
        ({ parent }) =>
          parent && (parent.columns.some(({ name }) => PASS_MARK.test(name)) || isSetByTeacher(parent)),
      );
  return test ? { sure: true, text: `it decides whether they pass in ${test.parent?.label}` } : undefined;
}

/** Whoever can set it can also lift their own suspension. */
function suspended({ model }: Scene, table: Relation, column: Column): Reason | undefined {
  const names =
    categoryOf(model, column) === "B" ? [column.name] : listedValues(model.catalog, table, column);
  return model.isProfile(table) && names.some((name) => SHUT_OUT.test(name))
    ? { sure: true, text: "it says whether they are suspended" }
    : undefined;
}

/** The pay in a person's own row is their employer's to say, where staff keep that row too. */
function employed(scene: Scene, table: Relation, column: Column, standing: Standing): Reason | undefined {
  const isPay =
    WAGE.test(column.name) && categoryOf(scene.model, column) === "N" && scene.model.isProfile(table);
  const isTyped =
    isPay && writersOf(scene, table)?.user.some((query) => sends(query, column.name, undefined));
  return isPay && standing.othersChange && !isTyped
    ? { sure: true, text: "it is their pay, in a row that staff keep" }
    : undefined;
}

function issued(_scene: Scene, table: Relation, column: Column): Reason | undefined {
  return ONE_TIME_CODES.test(table.name) && /code|otp/i.test(column.name) && SECRET.test(column.name)
    ? { sure: true, text: "it is a code that they are to prove they were sent" }
    : undefined;
}

/** Its owner may change the row only in some states and another party in any, yet the owner can name any state. */
function staged({ model }: Scene, table: Relation, column: Column, standing: Standing): Reason | undefined {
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

function named({ model }: Scene, table: Relation, column: Column): Reason | undefined {
  if (isNamed(model, table, column)) {
    return { sure: false, text: "its name suggests that staff or a payment should set it" };
  }
  return isMoney(model, table, column) && model.isProfile(table)
    ? { sure: false, text: "it is a sum that each person starts with none of" }
    : undefined;
}

/** Something is refused once the count is too high or too low. */
function isLimited({ catalog, mentions }: Model, table: Relation, { name }: Column): boolean {
  const test = new RegExp(`\\b${name.replace(/\W/g, ".")}"?\\)?\\s*(<(?!>)|>)`, "i");
  const spenders = catalog.routines.filter(
    (routine) => routine.returns !== "trigger" && mentions.ofRoutine(routine).tables.includes(table),
  );
  const policies = catalog.relations.flatMap((each) => each.policies.map(({ text }) => text));
  return [...spenders.map(({ body }) => body), ...policies].some((text) => test.test(text));
}

/** Only staff can call it, or only the server, or it follows a table that users can't write. */
function isReserved(model: Model, routine: Routine): boolean {
  if (routine.returns === "trigger") {
    const isServers = (table: Relation): boolean =>
      !table.platform &&
      !table.policies.some(
        ({ command, text }) =>
          command !== "select" && mightAllow(table, "authenticated", "insert") && !asksForRole(model, text),
      );
    const sources = firedBy(model, routine);
    return sources.length > 0 && sources.every(isServers);
  }
  const isClosed = !routine.callableBy.includes("authenticated") && routine.parameters.length > 0;
  return isClosed || (routine.definer && asksForRole(model, routine.body));
}
