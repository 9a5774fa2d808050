// Whether an author meant strangers to add rows, or users to pick a list.
import { isCallersId } from "../app/queries.ts";
import type { Policy, Relation } from "../catalog/catalog.ts";
import {
  FOR_ALL,
  FOR_FEW,
  MONEY,
  NOT_FOR_STRANGERS,
  ONE_TIME_CODES,
  STATUS,
  sensitiveAmong,
  TRACKING,
} from "../names.ts";
import type { Reach, Scene } from "../probe/scene.ts";
import { holdsMoney } from "../probe/staff/traits.ts";
import { sends, writersOf } from "../probe/staff/writers.ts";
import { PART } from "../seed/links.ts";
import type { Row } from "../seed/rows.ts";
import { isOnShow } from "./reads.ts";

/** A form: anyone adds a row that names no user, under a policy for inserts alone. */
export function isMeantToTakeRows(
  scene: Scene,
  table: Relation,
  policies: Policy[],
  reached: Reach[],
): boolean {
  // That a guest can also name a customer is a leak of its own, whose fix lets guests go on.
  const isForGuests = policies.every(({ name, roles }) => FOR_ALL.test(name) && roles.includes("anon"));
  const isEdited = reached.some(
    ({ object, how, operation }) =>
      object === table.label &&
      how !== "unowned" &&
      operation !== "read" &&
      !(isForGuests && operation === "insert"),
  );
  const isShown = reached.some(({ object, operation }) => object === table.label && operation === "read");
  const isSent = writersOf(scene, table)?.user.some(({ operation }) => operation === "insert");
  // Tags or a guest book, which a user's own page adds to, and where no row has a price or a state.
  const isCommons = isSent && !table.columns.some(({ name }) => MONEY.test(name) || STATUS.test(name));
  return (
    !isEdited &&
    (!isShown || !!isCommons) &&
    !scene.model.isTrusted(table) &&
    !ONE_TIME_CODES.test(table.name) &&
    policies.every(({ command, name }) => command === "insert" && (isSent || !FOR_FEW.test(name)))
  );
}

/**
 * A guest's checkout: the app's own page adds rows that only the shop reads, under a shop on show or under another
 * such row. No policy could tell one guest from the next, and none of them can list the others' ids.
 */
export function isMeantToTakeGuests(
  scene: Scene,
  table: Relation,
  policy: Policy,
  reached: Reach[],
): boolean {
  const { model } = scene;
  const isOpen = ({ command, name, check, roles }: Policy): boolean =>
    command === "insert" && check === "true" && roles.includes("anon") && FOR_ALL.test(name);
  const isLetterBox = (each: Relation): boolean =>
    each.policies.some(isOpen) && !scene.readByStrangers.has(each.label) && !model.isTrusted(each);
  const isGuests = (parent: Relation): boolean =>
    isLetterBox(parent) &&
    model.people(parent).every(({ nullable }) => nullable) &&
    parent.columns.some(({ name, type }) => name === "id" && type === "uuid");
  return (
    isOpen(policy) &&
    isLetterBox(table) &&
    model.people(table).length === 0 &&
    !!writersOf(scene, table)?.user.some(({ operation }) => operation === "insert") &&
    model
      .owningLinks(table)
      .every(({ parent }) => !!parent && (isGuests(parent) || isOnShow(scene, parent, reached)))
  );
}

/** A free slot: it is nobody's yet, holds no money or contact detail, and a user's page puts their own id in it. */
export function isMeantToBeClaimed(scene: Scene, table: Relation, { values }: Row): boolean {
  const { model } = scene;
  const claims = writersOf(scene, table)?.user.filter(({ operation }) => operation === "update") ?? [];
  const holder = model
    .people(table)
    .find(
      ({ columns }) =>
        values[`${columns}`] === null && claims.some((query) => isCallersId(query.values?.[`${columns}`])),
    );
  return (
    !!holder &&
    model.people(table).every((link) => link === holder || link.part === PART.stamp) &&
    !holdsMoney(model, table) &&
    sensitiveAmong(table.columns).length === 0
  );
}

/** A record of who looked at what, which any page may add to. */
export function isMeantToCount(table: Relation, { command, name }: Policy): boolean {
  return command === "insert" && TRACKING.test(table.name) && !FOR_FEW.test(name);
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
