// The reasons in the SQL itself: a policy or a trigger guards the column, or a function works it out.

import { type Assignment, columnsIn, firedBy } from "../../catalog/assignments.ts";
import { type Column, mightAllow, type Relation, type Routine } from "../../catalog/catalog.ts";
import { wordsIn } from "../../catalog/mentions.ts";
import { END_DATE, FIRMS, PLAN_LIMIT, REPUTATION, TALLY, WAITING, WITHDRAWN } from "../../names.ts";
import type { Model } from "../../seed/model.ts";
import { nodesOf } from "../../sql/tree.ts";
import type { Scene } from "../scene.ts";
import type { Reason, Standing } from "./reserved.ts";
import { asksForRole, assignmentsTo, categoryOf, holdsMoney, isMeter, isNamed, startOf } from "./traits.ts";

export function guarded(
  { model }: Scene,
  table: Relation,
  column: Column,
  standing: Standing,
): Reason | undefined {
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

export function computed(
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
    if (isMeter(model, table) && routine.definer && way !== "set") {
      return true;
    }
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
    (category === "N" && isMeter(model, table)) ||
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

/** A trigger or a function refuses what goes past it. A firm may also have set such a limit for itself. */
export function capped({ model }: Scene, table: Relation, column: Column): Reason | undefined {
  const isAllowance =
    PLAN_LIMIT.test(column.name) &&
    Number(startOf(column)) > 0 &&
    (model.isProfile(table) || FIRMS.test(table.name));
  if (!isAllowance) {
    return undefined;
  }
  const keeper = model.catalog.routines.find(
    ({ body }) => wordsIn(body).has(column.name) && /\braise\s+exception\b/i.test(body),
  );
  return (
    keeper && { sure: /upgrade|\bplano?\b/i.test(keeper.body), text: `${keeper.label} holds them to it` }
  );
}

/** Something is refused once the count is too high or too low. */
export function isLimited({ catalog, mentions }: Model, table: Relation, { name }: Column): boolean {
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
