import { USER } from "../app/queries.ts";
import { type Column, grantedColumns, type Policy, type Relation } from "../catalog/catalog.ts";
import { literalsIn } from "../catalog/mentions.ts";
import {
  BUILT_IN,
  CATALOGUE,
  CLIENT_DETAIL,
  CONVERSATION,
  CREDENTIAL,
  EXAM,
  FOR_ALL,
  FOR_ALL_USERS,
  FOR_FEW,
  FOR_SHOW,
  FREE_SAMPLE,
  GOODS,
  IN_USE,
  INSIDE_KNOWLEDGE,
  INTIMATE,
  isContact,
  isSensitive,
  MONEY,
  NOT_FOR_STRANGERS,
  PICTURES,
  PREMISES,
  PROFILES,
  PROVIDER,
  PUBLISHED,
  ROLE_LIST,
  SECRET,
  SHOPFRONT,
  SPENT,
  STATUS,
  SWITCHED_ON,
  sensitiveAmong,
  TAKES_PROOF,
  TRACKING,
} from "../names.ts";
import { asksWho, isSignedInTest } from "../probe/asks-who.ts";
import type { Reach, Scene, Target } from "../probe/scene.ts";
import { asksForRole } from "../probe/staff/traits.ts";
import { isForStaff, sends, writersOf } from "../probe/staff/writers.ts";
import { PART } from "../seed/links.ts";
import type { Model } from "../seed/model.ts";
import { readRows } from "../seed/rows.ts";
import { branchesOf, conditionOf } from "../sql/branches.ts";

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
  if (allMatch(SWITCHED_ON) || allMatch(BUILT_IN)) {
    return !givesGoods && !shown.some(({ name }) => CREDENTIAL.test(name));
  }
  const strangers = (...operations: string[]): boolean =>
    reached.some(({ object, operation }) => object === table.label && operations.includes(operation));
  const has = (pattern: RegExp): boolean => shown.some(({ name }) => pattern.test(name));
  const isOnOffer =
    has(/^price/i) && (has(/^title$/i) || (has(/^name$/i) && model.people(table).length === 0));
  const isPersonal = model.people(table).some(({ part }) => part !== PART.stamp && part !== PART.addressee);
  const isKeptByStaff = !isPersonal && !strangers("insert", "update");
  const isCatalogue = isKeptByStaff && (CATALOGUE.test(table.name) || PREMISES.test(table.name));
  const adding = table.policies.filter(({ command }) => /insert|all/.test(command));
  const isPostedByStaff =
    FOR_ALL.test(policy.name) && adding.length > 0 && adding.every(({ text }) => asksForRole(model, text));
  const isHandout = has(/^title$/i) && isPostedByStaff;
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
    FOR_FEW.test(policy.name) ||
    (has(INTIMATE) && isPersonal && !has(/^title$/i)) ||
    holdsCredentials(scene, table) ||
    givesGoods ||
    (NOT_FOR_STRANGERS.test(table.name) && !isOnOffer && !isCatalogue && !isHandout)
  ) {
    return false;
  }
  // Beside a policy that shows what is published, one with no condition shows the drafts too.
  const showsDrafts =
    policy.using === "true" &&
    table.policies.some(
      (other) =>
        other.command === "select" &&
        !asksWho(model, other.using ?? "") &&
        SWITCHED_ON.test(other.using ?? ""),
    );
  if (showsDrafts) {
    return false;
  }
  const isPublished = PUBLISHED.test(table.name) || isOnOffer;
  // The test for its owner may be inside the subquery that asks whether its parent is shown.
  const followsParent =
    branches.length === 0 &&
    IN_USE.test(policy.using ?? "") &&
    model.owningLinks(table).length > 0 &&
    isPartOfOpenRow(scene, table, reached, seen);
  if (allMatch(IN_USE) || followsParent) {
    return true;
  }
  if (model.owningLinks(table).length === 0) {
    // Rows that strangers add are those strangers' words, though no column says so.
    return isPublished || !strangers("insert");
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
  const keepsVisitorsOut =
    !policy.roles.includes("anon") || branches.every((terms) => terms.some(isSignedInTest));
  const isNamedOpen =
    FOR_ALL.test(policy.name) || (FOR_ALL_USERS.test(policy.name) && keepsVisitorsOut && !has(MONEY));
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
      (isPostedByStaff && has(/^price/i) && policy.using !== "true"))
  );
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
    table.columns.some(({ name }) => /^price/i.test(name)) ||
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

/** Rows that name nobody, under rows that are meant to be read, as a product's pictures are. */
function isPartOfOpenRow(scene: Scene, table: Relation, reached: Reach[], seen: Relation[]): boolean {
  const isOpen = (parent: Relation): boolean =>
    (scene.readByStrangers.has(parent.label) ||
      reached.some(({ object, operation }) => object === parent.label && operation === "read")) &&
    !seen.includes(parent) &&
    parent.policies.some(
      (each) => each.command === "select" && isMeantToBeRead(scene, parent, each, reached, [...seen, parent]),
    );
  const isAddedByStrangers = reached.some(
    ({ object, operation }) => object === table.label && operation === "insert",
  );
  return (
    !isAddedByStrangers &&
    scene.model
      .owningLinks(table)
      .every(({ kind, parent }) => kind === "parent" && !!parent && isOpen(parent))
  );
}

/** A view or function that is named as public or granted to visitors, only reads, and touches no secret or contact detail. */
export function isMeantToAnswerAll(
  { model, readByStrangers }: Scene,
  { label, text, onlyReads }: Pick<Target, "label" | "text" | "onlyReads">,
): boolean {
  const { tables, words } = model.mentions.closure(text);
  const isUsed = ({ name }: Column): boolean => words.has(name) || /\.\*|select\s+\*/i.test(text);
  const showsSensitive = tables.some(
    (table) => table.platform || table.columns.some((column) => isSensitive(column) && isUsed(column)),
  );
  const routine = model.catalog.routines.find((each) => each.label === label);
  const parameters = routine?.parameters ?? [];
  const wantsSecret = parameters.some(({ name }) => /token|secret|session/i.test(name));
  // An id or an address is somebody's, and anyone can learn it.
  const isLookup =
    parameters.length > 0 && parameters.every((each) => each.type !== "uuid" && !isContact(each));
  const isGivenToVisitors = routine?.grantees.includes("granted_anon") ?? false;
  const isCount = /^(integer|bigint)$/.test(routine?.returns ?? "") && /\bcount\s*\(/i.test(text);
  // How many votes or likes a row has, which anyone may read.
  const countsUnderOpenRow =
    isCount &&
    parameters.length === 1 &&
    tables.length === 1 &&
    tables
      .flatMap((table) => model.links(table))
      .some(
        ({ kind, parent, columns }) =>
          kind === "parent" && words.has(`${columns}`) && readByStrangers.has(parent?.label ?? ""),
      );
  // When somebody is busy, and not with whom.
  const outputs = routine?.outputs.map(({ type }) => type) ?? [];
  const showsOnlyTimes =
    outputs.some((type) => /^(time|date)/.test(type)) &&
    outputs.every((type) => /^(time|date|integer|boolean)/.test(type)) &&
    !parameters.some(({ name }) => /user/i.test(name));
  // One setting that its body names, out of a table that holds others.
  const givesSetting =
    !!routine &&
    parameters.length === 0 &&
    tables.length > 0 &&
    tables.every(
      (table) => CATALOGUE.test(table.name) && model.people(table).every(({ part }) => part >= PART.stamp),
    ) &&
    /\bkey\s*=\s*'/i.test(text) &&
    !literalsIn(text).some((name) => SECRET.test(name) || isSensitive({ name, type: "text" }));
  // One figure for the whole app, such as the places that are taken.
  const isTotal = isCount && parameters.length === 0;
  // The id of somebody's team or shop, which policies ask for. Anyone can learn an id.
  const givesId =
    routine?.returns === "uuid" &&
    parameters.every(({ type }) => type === "uuid") &&
    model.catalog.relations.some((each) => model.mentions.ofPolicies(each).routines.includes(routine));
  // A person's role, which a helper that answers yes or no gives away as well.
  const givesRole =
    parameters.length === 1 &&
    outputs.length <= 1 &&
    !/^(setof|json|record)/i.test(routine?.returns ?? "") &&
    tables.length === 1 &&
    tables.every(({ name }) => ROLE_LIST.test(name)) &&
    /\bselect\s+(\w+\.)?role\b(::\w+)?\s+(from|into)\b/i.test(text);
  // Chosen columns of the rows that staff have passed for showing.
  const givesListed =
    tables.length === 1 &&
    !/\.\*|select\s+\*/i.test(text) &&
    /\bwhere\b(?![^;]*\bor\b)[^;]*\b(is_)?(verified|approved|published|public)\s*=\s*true/i.test(text) &&
    tables.every(
      ({ name, columns }) =>
        !NOT_FOR_STRANGERS.test(name) && !columns.some((each) => isUsed(each) && INTIMATE.test(each.name)),
    );
  const isCalledOpen =
    givesListed ||
    givesRole ||
    isTotal ||
    givesId ||
    countsUnderOpenRow ||
    showsOnlyTimes ||
    FOR_ALL.test(label.replace(/^\w+\./, "")) ||
    (isGivenToVisitors && isLookup);
  return (
    onlyReads === true &&
    (givesSetting || (isCalledOpen && !showsSensitive) || (isGivenToVisitors && wantsSecret))
  );
}

/** A drop box: visitors add files to a folder that the policy names, or neither the app nor a policy gives a user a place there. */
export function isMeantToTakeFiles(
  scene: Scene,
  bucket: string,
  { name, command, check, roles }: Policy,
): boolean {
  const uploads = (scene.app?.queries ?? []).filter(
    (query) =>
      query.kind === "bucket" &&
      query.name === bucket &&
      query.operation === "insert" &&
      !isForStaff(scene, query),
  );
  const hasFolder = /foldername\(name\)\)\[1\] = '/.test(check ?? "");
  const hasNoPlaces = uploads.length > 0 && uploads.every(({ path }) => !path?.includes(USER));
  const isForVisitors = roles.includes("anon") && !asksWho(scene.model, check ?? "");
  const isCommon = !isLaidOut(scene, bucket) && uploads.every(({ path }) => path !== undefined);
  // No file of the app's is there to be displaced, and the policy says that users may add theirs.
  const isSpare =
    !!scene.app &&
    uploads.length === 0 &&
    !roles.includes("anon") &&
    /\busers?\b/i.test(name) &&
    !FOR_FEW.test(name) &&
    FOR_SHOW.test(bucket);
  return (
    command === "insert" && (isForVisitors ? hasFolder || hasNoPlaces : (hasNoPlaces || isSpare) && isCommon)
  );
}

/** A policy gives each user or group a folder. */
function isLaidOut({ model }: Scene, bucket: string): boolean {
  return model.objects.policies.some(
    ({ text }) => text.includes(`'${bucket}'`) && /foldername|split_part/.test(text),
  );
}

/** A form: anyone adds a row that names no user, under a policy for inserts alone. */
export function isMeantToTakeRows(
  scene: Scene,
  table: Relation,
  policies: Policy[],
  reached: Reach[],
): boolean {
  const isEdited = reached.some(
    ({ object, how, operation }) => object === table.label && how !== "unowned" && operation !== "read",
  );
  const isShown = reached.some(({ object, operation }) => object === table.label && operation === "read");
  const isSent = writersOf(scene, table)?.user.some(({ operation }) => operation === "insert");
  // Tags or a guest book, which a user's own page adds to, and where no row has a price or a state.
  const isCommons = isSent && !table.columns.some(({ name }) => MONEY.test(name) || STATUS.test(name));
  return (
    !isEdited &&
    (!isShown || !!isCommons) &&
    !scene.model.isTrusted(table) &&
    policies.every(({ command, name }) => command === "insert" && (isSent || !FOR_FEW.test(name)))
  );
}

/** A record of who looked at what, which any page may add to. */
export function isMeantToCount(table: Relation, { command, name }: Policy): boolean {
  return command === "insert" && TRACKING.test(table.name) && !FOR_FEW.test(name);
}

/** Neither its name, nor a folder that its policies or the app's uploads name, nor a page that uploads to it, says that its files are private. */
export function isMeantToBePublic(scene: Scene, bucket: string): boolean {
  const { model, app } = scene;
  const policies = model.objects.policies.filter(({ text }) => text.includes(`'${bucket}'`));
  const ruled = policies.flatMap(
    ({ text }) => /foldername\(name\)\)\[\d\] = '([^']*)'/.exec(text)?.[1] ?? [],
  );
  const queries = (app?.queries ?? []).filter(({ kind, name }) => kind === "bucket" && name === bucket);
  const used = queries.flatMap(({ path = "" }) => path.split("/").slice(0, -1));
  const takesProof = queries.some(
    (query) =>
      query.operation === "insert" &&
      TAKES_PROOF.test(query.place.replace(/.*\//, "")) &&
      !isForStaff(scene, query),
  );
  // Nobody asks who is related to a file that is meant for all.
  const isRationed = policies.some(
    ({ command, using }) =>
      command === "select" &&
      model.mentions
        .closure(using ?? "")
        .tables.some((table) => !ROLE_LIST.test(table.name) && !model.isProfile(table)) &&
      asksWho(model, using ?? ""),
  );
  // Nor who owns it, unless it is a picture.
  const isListedToOwners =
    !FOR_SHOW.test(bucket) &&
    policies.some(
      ({ command, using }) =>
        command === "select" && /auth\.uid\(\)/.test(using ?? "") && /foldername|owner/.test(using ?? ""),
    );
  // Nor whether they have signed in.
  const readers = policies.filter(({ command, text }) => command === "select" && !asksForRole(model, text));
  const isForUsers =
    !FOR_SHOW.test(bucket) &&
    readers.length > 0 &&
    readers.every(({ roles, using }) => !roles.includes("anon") || /auth\.role\(\)/.test(using ?? ""));
  // What is sent with a form is as private as the form.
  const isAttachment = model.tables.some(
    (table) =>
      `${table.name.replace(/s$/, "")}_` === /^[a-z]+_/.exec(bucket.replaceAll("-", "_"))?.[0] &&
      !scene.readByStrangers.has(table.label) &&
      table.policies.some(({ command, check }) => command === "insert" && check === "true"),
  );
  // What staff upload for all to see is often named for them.
  const subject = bucket.replace(/^admins?[-_]/, "");
  return (
    !takesProof &&
    !isForUsers &&
    !isAttachment &&
    !CONVERSATION.test(bucket) &&
    !isListedToOwners &&
    !isRationed &&
    ![subject, ...ruled, ...used].some((name) => NOT_FOR_STRANGERS.test(name.replaceAll("-", "_")))
  );
}

/** A policy that shows a whole bucket to visitors, with none beside it that shows people only their own files. */
export function isMeantToShowFiles(scene: Scene, bucket: string, policy: Policy): boolean {
  const isWhole = (each: Policy): boolean => /^\(bucket_id = '[^']*'::text\)$/.test(each.using ?? "");
  const readers = scene.model.objects.policies.filter(
    ({ command, text }) => command === "select" && text.includes(`'${bucket}'`),
  );
  return (
    readers.includes(policy) &&
    readers.every(isWhole) &&
    policy.roles.includes("anon") &&
    // Its author chose a private bucket, with a folder for each user.
    (FOR_SHOW.test(bucket) || !isLaidOut(scene, bucket)) &&
    isMeantToBePublic(scene, bucket)
  );
}

/** For a policy on files, which asks a table whether the file's row is shared. */
export function isSwitchedOn({ mentions }: Model, { using }: Policy): boolean {
  const { text, tables } = mentions.closure((using ?? "").replace(/bucket_id = '[^']*'/g, ""));
  return tables.length > 0 && SWITCHED_ON.test(text);
}

/** A table of settings may keep a secret under one of its keys. */
function holdsCredentials({ shadow }: Scene, table: Relation): boolean {
  const keys = table.columns.filter(({ name }) => /(^|_)key$/i.test(name));
  return readRows(shadow, table).some(({ values }) =>
    keys.some(({ name }) => CREDENTIAL.test(values[name] ?? "")),
  );
}

/**
 * The column by which a user picks, in their own profile, one of an open list such as towns, where that only
 * filters what they read. A tenant differs: what its members read is private, or they write there and no page
 * lets them pick it.
 */
export function enrolmentIn(
  scene: Scene,
  source: string,
  joins: string[],
  gains: Reach[],
): string | undefined {
  const { model, readByStrangers } = scene;
  const table = model.tables.find(({ label }) => label === source);
  const link =
    table && model.isProfile(table) && model.links(table).find(({ columns }) => `${columns}` === `${joins}`);
  const list = link ? link.parent : undefined;
  if (!table || !list || !readByStrangers.has(list.label) || model.links(list).length > 0) {
    return undefined;
  }
  const isHarmless = ({ object, operation }: Reach): boolean =>
    operation === "read" &&
    model.tables.some(
      (each) =>
        each.label === object &&
        !NOT_FOR_STRANGERS.test(each.name) &&
        sensitiveAmong(each.columns).length === 0,
    );
  const isWrittenByIt = model.tables.some(({ policies }) =>
    policies.some(({ command, text }) => {
      const { tables, words } = model.mentions.closure(text);
      return command !== "select" && tables.includes(table) && words.has(`${joins}`);
    }),
  );
  const isPicked = writersOf(scene, table)?.user.some((query) => sends(query, `${joins}`, undefined));
  return gains.every(isHarmless) && (isPicked || !isWrittenByIt) ? joins[0] : undefined;
}
