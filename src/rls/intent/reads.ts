// Whether an author meant strangers to read rows.
import { type Column, grantedColumns, type Policy, type Relation } from "../catalog/catalog.ts";
import { wordsIn } from "../catalog/mentions.ts";
import {
  BUILT_IN,
  CATALOGUE,
  CLIENT_DETAIL,
  CREDENTIAL,
  EXAM,
  FOR_ALL,
  FOR_ALL_USERS,
  FOR_FEW,
  FOR_OTHERS_ROWS,
  FREE_SAMPLE,
  GOODS,
  IN_USE,
  INSIDE_KNOWLEDGE,
  INTIMATE,
  isContact,
  LABEL,
  MONEY,
  NOT_FOR_STRANGERS,
  PARTICIPANTS,
  PAYER,
  PAYWALL,
  PICTURES,
  POINTS_OF_CONTACT,
  PREMISES,
  PRICE,
  PROFILES,
  PROVIDER,
  PUBLISHED,
  RELEASED,
  ROLE_LIST,
  ROW_KIND,
  SHOPFRONT,
  SIDE,
  SPEECH,
  SPENT,
  SUM_TOTAL,
  SWITCHED_ON,
  sensitiveAmong,
} from "../names.ts";
import { asksWho, isSignedInTest } from "../probe/asks-who.ts";
import type { Reach, Scene } from "../probe/scene.ts";
import { asksForRole } from "../probe/staff/traits.ts";
import { isForStaff } from "../probe/staff/writers.ts";
import { PART } from "../seed/links.ts";
import type { Model } from "../seed/model.ts";
import { readRows } from "../seed/rows.ts";
import { branchesOf, conditionOf } from "../sql/branches.ts";
import { holdsSecretField } from "./documents.ts";

const SWITCHED_OFF =
  /\b\w*(public|published|visible|approved|active)\w* = false|NOT \w*(public|published|visible|approved|active)\w*/gi;

/** Whether a read policy looks written to show these rows. `reached` is all that strangers did. */
export function isMeantToBeRead(
  scene: Scene,
  table: Relation,
  policy: Policy,
  reached: Reach[],
  seen = [table],
): boolean {
  const { model } = scene;
  const usable = (term: string): boolean => isSignedInTest(term) || !asksWho(model, term);
  const branches = [...branchesOf(conditionOf(policy.using ?? "false"), usable).take(64)];
  const allMatch = (pattern: RegExp): boolean =>
    branches.length > 0 &&
    branches.every((terms) =>
      pattern.test(model.mentions.closure(terms.join(" ").replace(SWITCHED_OFF, "")).text),
    );
  const shown = grantedColumns(table, "authenticated", "select");
  const givesGoods = showsGoods(model, table, shown) && !allMatch(FREE_SAMPLE);
  // A policy that picks rows by their kind may leave out the kinds that have a secret.
  const picksKind = [...wordsIn(policy.using ?? "")].some((word) => ROW_KIND.test(word));
  const hidesSecret = !picksKind && shown.some((column) => holdsSecretField(scene, table, column));
  if (allMatch(SWITCHED_ON) || allMatch(BUILT_IN)) {
    return !givesGoods && !hidesSecret && !shown.some(({ name }) => CREDENTIAL.test(name));
  }
  const strangers = (...operations: string[]): boolean =>
    reached.some(({ object, operation }) => object === table.label && operations.includes(operation));
  const has = (pattern: RegExp): boolean => shown.some(({ name }) => pattern.test(name));
  const isPlain = !NOT_FOR_STRANGERS.test(table.name) && sensitiveAmong(shown).length === 0;
  const adding = table.policies.filter(({ command }) => /insert|all/.test(command));
  const isAddedByStaff = adding.length > 0 && adding.every(({ text }) => asksForRole(model, text));
  // What staff list for no branch is for every branch.
  const isList = isAddedByStaff && model.people(table).length === 0 && allMatch(IN_USE);
  if (
    isPlain &&
    !givesGoods &&
    !strangers("insert", "update") &&
    showsOnlyDefaults(table, branches, isList)
  ) {
    return true;
  }
  if (isLineOfPrivateSale(scene, table, reached, seen)) {
    return false;
  }
  const isForUsers = !policy.roles.includes("anon") || branches.every((terms) => terms.some(isSignedInTest));
  const isOpenToUsers = isForUsers && policy.command === "select" && !FOR_FEW.test(policy.name);
  const isSaidOpen = FOR_ALL.test(policy.name) || FOR_ALL_USERS.test(policy.name);
  if (
    isOpenToUsers &&
    !strangers("update", "delete") &&
    (isCommonRoom(scene, table) || (isSaidOpen && isRoleList(model, table, shown)))
  ) {
    return true;
  }
  const isOnOffer =
    has(/^price/i) && (has(/^title$/i) || (has(/^name$/i) && model.people(table).length === 0));
  const isPersonal = model.people(table).some(({ part }) => part !== PART.stamp && part !== PART.addressee);
  const isKeptByStaff = !isPersonal && !strangers("insert", "update");
  const isPostedByStaff = FOR_ALL.test(policy.name) && isAddedByStaff;
  // A shop that is open wants to be found, whoever runs it.
  const isOpenShop =
    PREMISES.test(table.name) &&
    (FOR_ALL.test(policy.name) || `${policy.roles}` === "anon") &&
    allMatch(IN_USE);
  const isPointOfContact = isPostedByStaff && allMatch(IN_USE) && POINTS_OF_CONTACT.test(table.name);
  const isCatalogue =
    isKeptByStaff && (CATALOGUE.test(table.name) || PREMISES.test(table.name) || isPointOfContact);
  const isHandout = (has(/^title$/i) || has(/^(sort|display)_order$/i)) && isPostedByStaff;
  // Whoever lists a place, a job or an event gives an address to be reached at.
  const isAdvert =
    has(/^(name|title|role_title|job_title)$/i) &&
    has(/^description$/i) &&
    !PROFILES.test(table.name) &&
    !strangers("insert", "update") &&
    (FOR_ALL.test(policy.name) || allMatch(IN_USE));
  // A business wants to be called, and an `asset_key` only names its row.
  const isHarmless = (column: Column): boolean =>
    isContact(column)
      ? isCatalogue ||
        (isOpenShop && /^(contact_)?(e?mail|phone|whatsapp)/i.test(column.name)) ||
        (isAdvert && /^(contact_)?(e?mail|phone|whatsapp)/i.test(column.name)) ||
        (isOnOffer && /^contact_/i.test(column.name)) ||
        ((isKeptByStaff || allMatch(IN_USE)) && has(SHOPFRONT))
      : isKeptByStaff && /(^|_)key$/i.test(column.name) && !CREDENTIAL.test(column.name);
  if (
    !sensitiveAmong(shown).every(isHarmless) ||
    has(INSIDE_KNOWLEDGE) ||
    (EXAM.test(table.name) && shown.some(({ name, type }) => name === "questions" && /^json/.test(type))) ||
    (has(/^code$/i) && has(SPENT)) ||
    (has(CLIENT_DETAIL) && !isKeptByStaff && !PUBLISHED.test(table.name)) ||
    (has(/^payment_status$/i) && model.people(table).some(({ columns }) => PAYER.test(`${columns}`))) ||
    FOR_FEW.test(policy.name) ||
    (has(INTIMATE) && isPersonal && !has(/^title$/i)) ||
    holdsCredentials(scene, table) ||
    hidesSecret ||
    givesGoods ||
    (NOT_FOR_STRANGERS.test(table.name) && !isOnOffer && !isCatalogue && !isHandout)
  ) {
    return false;
  }
  if (policy.using === "true" && hasDrafts(scene, table)) {
    return false;
  }
  const isPublished = PUBLISHED.test(table.name) || isOnOffer;
  // The test for its owner may be inside the subquery that asks whether its parent is shown.
  const followsParent =
    branches.length === 0 &&
    [IN_USE, SWITCHED_ON].some((pattern) => pattern.test(policy.using ?? "")) &&
    isUnderOpenRow(scene, table, reached, seen);
  // Who takes part in something on show, and nothing more about them.
  const isRoll =
    policy.using === "true" &&
    PARTICIPANTS.test(table.name) &&
    shown.every(
      ({ name, type }) => model.linkedColumns(table).includes(name) || name === "id" || /^time/.test(type),
    ) &&
    isUnderOpenRow(scene, table, reached, seen);
  if (allMatch(IN_USE) || followsParent || isRoll) {
    return true;
  }
  if (model.owningLinks(table).length === 0) {
    // Rows that strangers add are those strangers' words, though no column says so.
    return isPublished || !strangers("insert");
  }
  if (!isPublished && isRecordedForAnyone(model, table)) {
    return false;
  }
  // Beside a policy that shows owners their rows, one that shows all to all is likelier a leftover.
  const hasTightSibling = (...commands: string[]): boolean =>
    table.policies.some(
      (other) =>
        other !== policy &&
        commands.includes(other.command) &&
        model.people(table).some(({ columns }) => other.using?.includes(`${columns}`)),
    );
  const isCurated =
    model.people(table).every(({ part }) => part === PART.stamp) && policy.roles.includes("anon");
  // An app for one firm's people also shows its books to all who are signed in, and forgets that anyone can sign up.
  const isNamedOpen =
    FOR_ALL.test(policy.name) || (FOR_ALL_USERS.test(policy.name) && isForUsers && !has(MONEY));
  // Whoever offers a service has a policy for their own row, and wants to be found all the same.
  const isDirectory = isNamedOpen && PROVIDER.test(table.name) && model.isProfile(table);
  const isCalledOpen =
    (isNamedOpen || (isCurated && !hasTightSibling("all"))) && !strangers("update", "delete");
  return (
    (isPublished || isCalledOpen || isPartOfOpenRow(scene, table, reached, seen)) &&
    branches.length > 0 &&
    policy.command === "select" &&
    // A timetable shows what is to come, and its drivers see their past trips too.
    (!hasTightSibling("select") ||
      isDirectory ||
      (isNamedOpen && FOR_OTHERS_ROWS.test(policy.name)) ||
      (isPostedByStaff && has(/^price/i) && policy.using !== "true"))
  );
}

/** The lines of an order have names and prices, as a shop's list has, and are as private as the order. */
function isLineOfPrivateSale(scene: Scene, table: Relation, reached: Reach[], seen: Relation[]): boolean {
  const { model } = scene;
  const isSale = (each: Relation): boolean => each.columns.some(({ name }) => SUM_TOTAL.test(name));
  return (
    model.people(table).length === 0 &&
    table.columns.some(({ name }) => PRICE.test(name)) &&
    model
      .owningLinks(table)
      .some(
        ({ parent }) =>
          parent && isSale(parent) && !seen.includes(parent) && !isOnShow(scene, parent, reached, seen),
      )
  );
}

/** Messages to nobody and under nothing, which a page shows whole to whoever takes up the app's offer of an account. */
function isCommonRoom(scene: Scene, table: Relation): boolean {
  const { model, app } = scene;
  const [author, ...others] = model
    .links(table)
    .filter(({ parent, part }) => parent !== table && part !== PART.stamp);
  const reads =
    app?.queries.filter(({ name, operation }) => name === table.name && operation === "read") ?? [];
  return (
    !!app?.signsUp &&
    SPEECH.test(table.name) &&
    author?.kind === "person" &&
    others.length === 0 &&
    sensitiveAmong(table.columns).length === 0 &&
    // A row that says which side wrote it is part of one person's talk with staff or with a model.
    !table.columns.some(({ name }) => SIDE.test(name)) &&
    table.policies
      .filter(({ command }) => /select|all/.test(command))
      .every(({ using }) => !using?.includes(`${author.columns}`)) &&
    reads.length > 0 &&
    reads.every(({ filters }) => Object.keys(filters).length === 0) &&
    reads.some((query) => !isForStaff(scene, query))
  );
}

/** Who holds which role and no more, which a helper that answers yes or no gives away as well. */
function isRoleList(model: Model, table: Relation, shown: Column[]): boolean {
  const people = model.people(table).flatMap(({ spelling, columns }) => (spelling === "id" ? columns : []));
  return (
    ROLE_LIST.test(table.name) &&
    shown.every(({ name, type }) => ["id", "role", ...people].includes(name) || /^time/.test(type))
  );
}

/** A policy or a page shows only what is published, so the rest isn't for all. */
function hasDrafts({ model, app }: Scene, table: Relation): boolean {
  const isFiltered = app?.queries.some(
    ({ name, filters }) =>
      name === table.name &&
      Object.entries(filters).some(([key, value]) => RELEASED.test(key) && value === "true"),
  );
  return (
    !!isFiltered ||
    table.policies.some(
      ({ command, using }) =>
        command === "select" && !asksWho(model, using ?? "") && SWITCHED_ON.test(using ?? ""),
    )
  );
}

/** The rows that have no owner, where a deleted owner leaves none behind, come with the app. */
function showsOnlyDefaults({ foreignKeys }: Relation, branches: string[][], isList: boolean): boolean {
  const tests = foreignKeys.flatMap(({ cascades, columns }) =>
    cascades || isList ? `${columns} IS NULL` : [],
  );
  const isOfNobody = (term: string): boolean => tests.includes(term.replace(/[()]/g, ""));
  return branches.length > 0 && branches.every((terms) => terms.some(isOfNobody));
}

/** A column leads to the very thing that is sold. */
function showsGoods(model: Model, table: Relation, shown: Column[]): boolean {
  const has = (pattern: RegExp): boolean => table.columns.some(({ name }) => pattern.test(name));
  // A video beside a price only shows the thing off, unless some rows are given away.
  const isAdvertised = has(/^price/i) && !has(/^(is_)?free$/i);
  return (
    !PICTURES.test(table.name) &&
    (isSold(model, table) || hasPricedParts(model, table)) &&
    shown.some(({ name }) => GOODS.test(name) && !(isAdvertised && /video/i.test(name)))
  );
}

/** It has a price, or is part of something that has, as a lesson is of a course. */
function isSold(model: Model, table: Relation, seen = [table]): boolean {
  return (
    table.columns.some(({ name }) => /^price/i.test(name) || PAYWALL.test(name)) ||
    model
      .links(table)
      .some(
        ({ kind, parent }) =>
          kind === "parent" && !!parent && !seen.includes(parent) && isSold(model, parent, [...seen, parent]),
      )
  );
}

/** It is sold by its parts, as an event is by its kinds of ticket. */
function hasPricedParts(model: Model, table: Relation): boolean {
  return model.catalog.relations.some(
    (part) =>
      part.columns.some(({ name }) => /^price/i.test(name)) &&
      model.links(part).some(({ kind, parent }) => kind === "parent" && parent === table),
  );
}

/** Strangers read the table, and are meant to. */
export function isOnShow(scene: Scene, table: Relation, reached: Reach[], seen: Relation[] = []): boolean {
  return (
    (scene.readByStrangers.has(table.label) ||
      reached.some(({ object, operation }) => object === table.label && operation === "read")) &&
    table.policies.some(
      (each) => each.command === "select" && isMeantToBeRead(scene, table, each, reached, [...seen, table]),
    )
  );
}

/** Whoever wrote them, they hang on rows that are meant to be read, as comments do on a post. */
function isUnderOpenRow(scene: Scene, table: Relation, reached: Reach[], seen: Relation[]): boolean {
  const parents = scene.model.owningLinks(table).filter(({ kind }) => kind !== "person");
  return (
    parents.length > 0 &&
    parents.every(
      ({ parent }) => !!parent && !seen.includes(parent) && isOnShow(scene, parent, reached, seen),
    )
  );
}

/** Rows that name nobody, under rows that are meant to be read, as a product's pictures are. */
function isPartOfOpenRow(scene: Scene, table: Relation, reached: Reach[], seen: Relation[]): boolean {
  const isAddedByStrangers = reached.some(
    ({ object, operation }) => object === table.label && operation === "insert",
  );
  return (
    !isAddedByStrangers &&
    scene.model.people(table).length === 0 &&
    isUnderOpenRow(scene, table, reached, seen)
  );
}

/** Unnamed rows that a function adds for whoever calls it are a shop's running records, such as its till's. */
function isRecordedForAnyone(model: Model, table: Relation): boolean {
  const adds = new RegExp(`\\binsert\\s+into\\s+(\\S+\\.)?"?${table.name.replace(/\W/g, ".")}\\b`, "i");
  return (
    model.people(table).length === 0 &&
    !table.columns.some(({ name }) => LABEL.test(name)) &&
    model.catalog.routines.some(
      ({ definer, returns, callableBy, body }) =>
        definer &&
        returns !== "trigger" &&
        callableBy.includes("anon") &&
        adds.test(body) &&
        !asksWho(model, body),
    )
  );
}

/** A table of settings may keep a secret under one of its keys. */
function holdsCredentials({ shadow }: Scene, table: Relation): boolean {
  const keys = table.columns.filter(({ name }) => /(^|_)key$/i.test(name));
  return readRows(shadow, table).some(({ values }) =>
    keys.some(({ name }) => CREDENTIAL.test(values[name] ?? "")),
  );
}
