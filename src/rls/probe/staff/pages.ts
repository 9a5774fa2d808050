import type { Column, Relation } from "../../catalog/catalog.ts";
import {
  ALLOWANCE,
  ASSESSMENT,
  ATTENTION,
  END_DATE,
  HIGH_RANK,
  PAID_PLAN,
  PAYMENT,
  PROMINENCE,
  QUOTA,
  RANK_COLUMN,
  RATE,
  REPUTATION,
  SPEECH,
  STATUS,
  WAITING,
  WITHDRAWN,
} from "../../names.ts";
import { isUniqueOn } from "../../seed/links.ts";
import { metadataKeys } from "../../seed/people.ts";
import { listedValues } from "../../seed/values.ts";
import type { Scene } from "../scene.ts";
import type { Reason, Standing } from "./reserved.ts";
import { categoryOf, holdsMoney, isAccount, isNamed, startOf } from "./traits.ts";
import { constantIn, isHandedOn, sends, writersOf } from "./writers.ts";

/** In the app's code, only a staff page or the server changes it. This holds whatever language it is named in. */
export function setElsewhere(
  scene: Scene,
  table: Relation,
  column: Column,
  standing: Standing,
): Reason | undefined {
  const { model, readByStrangers } = scene;
  const start = startOf(column);
  const category = categoryOf(model, column);
  const isEntitlement = isNamed(model, table, column);
  const isState =
    (/[BNSE]/.test(category) && start !== undefined && start !== "") ||
    (category === "D" && END_DATE.test(column.name));
  // A mark for work that they were set, or that staff go over.
  const isMark =
    category === "N" && ASSESSMENT.test(column.name) && (!standing.addsRow || standing.othersChange);
  const writers =
    (isEntitlement || isState || isMark) && model.owningLinks(table).length > 0 && writersOf(scene, table);
  if (!writers) {
    return undefined;
  }
  const isQuota = category === "N" && QUOTA.test(`${table.name}_${column.name}`);
  const isTally = category === "N" && (ATTENTION.test(column.name) || /_count$/.test(column.name));
  const servers = writers.server.filter(
    ({ place }) => isEntitlement || isQuota || isMark || (PAYMENT.test(place) && !isTally),
  );
  // Staff also edit a seller's listing for them, and take it off the shelf, as the seller may.
  const isSellers = !isEntitlement && !isMark && !model.isProfile(table) && !WAITING.test(start ?? "");
  const staff = writers.staff.filter(
    ({ values = {} }) => !isSellers || (Object.keys(values).length <= 3 && start !== "true"),
  );
  const setter = [...servers, ...staff].find(
    (query) =>
      query.operation === "update" &&
      sends(query, column.name, start) &&
      !WITHDRAWN.test(query.values?.[column.name]?.slice(1) ?? ""),
  );
  // A form that is sent whole may hold any detail, but a switch or a state only if a page is seen to hand it one.
  const mayBeInForm = (category !== "B" && !STATUS.test(column.name)) || isHandedOn(scene, table, column);
  const isUsers =
    isAskedAtSignUp(scene, table, column) ||
    writers.user.some((query) => (query.values ? sends(query, column.name, start) : mayBeInForm));
  const matters =
    isQuota ||
    isMark ||
    model.isProfile(table) ||
    holdsMoney(model, table) ||
    readByStrangers.has(table.label) ||
    WAITING.test(start ?? "");
  return setter && (isEntitlement || (matters && !isUsers))
    ? { sure: true, text: `the app sets it in ${setter.place}` }
    : undefined;
}

/** It is named as an entitlement, and no page of the app lets a user choose it. */
export function withheld(scene: Scene, table: Relation, column: Column): Reason | undefined {
  const { model } = scene;
  // Unlike the rating in a review, a shop's starts at nothing.
  const isRated =
    scene.readByStrangers.has(table.label) &&
    Number(startOf(column)) === 0 &&
    !SPEECH.test(table.name) &&
    table.columns.some(({ name }) => /(^|_)(name|title)$/.test(name));
  const isEarned =
    (model.isProfile(table) || isRated) &&
    categoryOf(model, column) === "N" &&
    REPUTATION.test(column.name) &&
    startOf(column) !== undefined;
  const writers =
    (isEarned || isNamed(model, table, column)) &&
    (model.people(table).length > 0 ||
      (/verified/.test(column.name) && model.owningLinks(table).length > 0)) &&
    writersOf(scene, table);
  if (!writers) {
    return undefined;
  }
  const isSent = writers.user.some((query) =>
    query.values ? sends(query, column.name, startOf(column)) : !isAccount(model, table) && !isEarned,
  );
  return isSent || isAskedAtSignUp(scene, table, column)
    ? undefined
    : { sure: true, text: "no page of the app lets a user set it" };
}

function isAskedAtSignUp({ model }: Scene, table: Relation, column: Column): boolean {
  return (
    metadataKeys(model.mentions.ofTriggers(model.users).text).includes(column.name) &&
    !listedValues(model.catalog, table, column).some((value) => HIGH_RANK.test(value))
  );
}

/** A rate or an allowance that comes from its default, since no page of a user's sends another. */
export function preset(scene: Scene, table: Relation, column: Column): Reason | undefined {
  const { model } = scene;
  const isTerm =
    categoryOf(model, column) === "N" &&
    Number(startOf(column) ?? 0) > 0 &&
    (RATE.test(column.name) || (ALLOWANCE.test(column.name) && isAccount(model, table)));
  return isTerm && model.people(table).length > 0 && isLeftAlone(scene, table, column)
    ? { sure: true, text: "the app fixes it by a default, and no page lets a user change it" }
    : undefined;
}

/** A badge on a row that others see. One that is paid for isn't theirs even if their own page switches it on. */
export function promoted(
  scene: Scene,
  table: Relation,
  column: Column,
  { changesRow }: Standing,
): Reason | undefined {
  const { model, app, readByStrangers } = scene;
  const isBadge =
    startOf(column) === "false" &&
    PROMINENCE.test(column.name) &&
    readByStrangers.has(table.label) &&
    model.people(table).length > 0;
  // Where they can't change their row, a page that does is somebody else's, wherever it is kept.
  const only = changesRow ? undefined : "insert";
  return isBadge && app && (isNamed(model, table, column) || isLeftAlone(scene, table, column, only))
    ? { sure: true, text: "it sets their row above others', where all can see it" }
    : undefined;
}

/** The app's code was given, and no page of a user's may send the column. */
function isLeftAlone(scene: Scene, table: Relation, column: Column, only?: "insert"): boolean {
  const pages = writersOf(scene, table)?.user.filter(({ operation }) => operation === (only ?? operation));
  return !!pages?.every((query) => query.values && !sends(query, column.name, startOf(column)));
}

/** A person's branch or manager, which other tables' policies go by, and which no page lets them choose. */
export function placed(scene: Scene, table: Relation, column: Column): Reason | undefined {
  const { model } = scene;
  const isPlace = model.isProfile(table) && !isUniqueOn(table, [column.name]);
  const writers = isPlace && writersOf(scene, table);
  if (!writers || writers.user.some((query) => !query.values || sends(query, column.name, undefined))) {
    return undefined;
  }
  const reliant = model.tables.find(
    (other) =>
      other !== table &&
      other.policies.some(({ using }) => {
        const { tables, words } = model.mentions.closure(using ?? "");
        return tables.includes(table) && words.has(column.name);
      }),
  );
  const isSetByStaff = [...writers.staff, ...writers.server].some(
    (query) => !query.values || sends(query, column.name, undefined),
  );
  return reliant && isSetByStaff
    ? { sure: true, text: `the policies of ${reliant.label} go by it, and only staff set it in the app` }
    : undefined;
}

/** The user's own page switches it on, and the database takes the browser's word for the payment or the check before it. */
export function claimed(scene: Scene, table: Relation, column: Column): Reason | undefined {
  const { model } = scene;
  const start = startOf(column);
  const isGranted =
    isNamed(model, table, column) && isAccount(model, table) && !RANK_COLUMN.test(column.name);
  const query =
    isGranted &&
    writersOf(scene, table)?.user.find((each) => {
      const constant = constantIn(each, column.name);
      // Whichever plan a form offers, the browser can send the dearest.
      if (constant === undefined && PAID_PLAN.test(column.name)) {
        return sends(each, column.name, start);
      }
      return (
        constant !== undefined && constant !== start && !WAITING.test(constant) && !WITHDRAWN.test(constant)
      );
    });
  return query ? { sure: true, text: `the browser grants it in ${query.place}` } : undefined;
}
