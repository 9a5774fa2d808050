// The reasons to think that a yes in a user's own row is somebody else's to give.

import type { Column, Relation } from "../../catalog/catalog.ts";
import { literalsIn, wordsIn } from "../../catalog/mentions.ts";
import { BUILT_IN, CERTIFICATES, CONSENT, GRADED, MARK, SHUT_OUT, VOUCHED } from "../../names.ts";
import { branchesOf, conditionOf } from "../../sql/branches.ts";
import type { Scene } from "../scene.ts";
import type { Reason, Standing } from "./reserved.ts";
import { categoryOf, startOf } from "./traits.ts";

/** A read policy shows the row only while it is approved, or marked as the app's own. */
export function moderated(
  { model }: Scene,
  table: Relation,
  column: Column,
  { othersChange }: Standing,
): Reason | undefined {
  const start = startOf(column);
  const tests = table.policies
    .filter(({ command, using }) => command === "select" && wordsIn(using ?? "").has(column.name))
    .flatMap(({ using }) => [...branchesOf(conditionOf(using ?? "false"), () => true).take(32)].flat())
    .filter((term) => wordsIn(term).has(column.name));
  if (BUILT_IN.test(column.name) && start === "false" && tests.length > 0 && model.people(table).length > 0) {
    return { sure: true, text: "it shows their row to all as one of the app's own" };
  }
  if (SHUT_OUT.test(column.name) && start === "false" && tests.length > 0 && othersChange) {
    return { sure: true, text: "staff hide the row by it" };
  }
  const isApproval =
    categoryOf(model, column) === "B"
      ? tests.length > 0 && VOUCHED.test(column.name) && (start === "false" || othersChange)
      : tests.some((term) => !/\bSELECT\b/.test(term) && literalsIn(term).some((each) => VOUCHED.test(each)));
  return isApproval && start !== undefined
    ? { sure: true, text: "others see the row only once it is set" }
    : undefined;
}

/** Each party has a yes of their own, and this one is named for the other. */
export function consented(
  { model }: Scene,
  _table: Relation,
  column: Column,
  { otherParties = [], othersChange }: Standing,
): Reason | undefined {
  const isYes = CONSENT.test(column.name) && /[BD]/.test(categoryOf(model, column));
  const named = isYes && column.name.replace(CONSENT, "");
  const party = otherParties.find((name) => name.replace(/(_user)?_id$/, "") === named);
  return party && othersChange && startOf(column) !== "true"
    ? { sure: true, text: `it is the answer of the row's ${party}` }
    : undefined;
}

/** A certificate that is dated when it is added is the app's own, unlike one that a user brings. */
export function certified(
  { model }: Scene,
  table: Relation,
  column: Column,
  { addsRow }: Standing,
): Reason | undefined {
  const isIssuedNow = /^issue/i.test(column.name) && /now\(\)|CURRENT_/.test(column.default ?? "");
  return addsRow && isIssuedNow && CERTIFICATES.test(table.name) && model.people(table).length === 1
    ? { sure: true, text: "the app issues such a row, and they can add their own" }
    : undefined;
}

/** A mark in a row that says who gave it or when, and that somebody else may change. */
export function graded(
  { model }: Scene,
  table: Relation,
  column: Column,
  { othersChange }: Standing,
): Reason | undefined {
  const stamp = MARK.test(column.name) && table.columns.find(({ name }) => GRADED.test(name));
  return stamp && othersChange && model.people(table).length > 0
    ? { sure: true, text: `it is a mark, which ${stamp.name} shows that somebody gives` }
    : undefined;
}
