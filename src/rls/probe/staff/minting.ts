import { assignmentsIn } from "../../catalog/assignments.ts";
import { mightAllow, type Relation, type Routine } from "../../catalog/catalog.ts";
import type { Fault } from "../../faults.ts";
import { BALANCE, LEDGER } from "../../names.ts";
import type { Person } from "../../seed/people.ts";
import { removeRows } from "../../seed/rows.ts";
import { combinations } from "../../seed/values.ts";
import { piecesIn } from "../../sql/body.ts";
import { callSql } from "../../sql/call.ts";
import { isSelfSet } from "../../sql/openings.ts";
import { nodesOf } from "../../sql/tree.ts";
import type { Strangers } from "../cast.ts";
import { dismiss } from "../dismissal.ts";
import { isGuarded, type Scene } from "../scene.ts";
import { mainRow } from "../writes.ts";
import { fund, isAppsToKeep, isAtStake, ownArguments } from "./dictated.ts";
import { issuedBy } from "./issuing.ts";

import { type Gain, gainedTwice, type Stake } from "./repeated-calls.ts";

const MAX_CALLS = 12;

/** A definer function that raises a balance or issues a coupon at each call, as a bonus or a refund with no check that it was had before. */
export function minting(scene: Scene, routine: Routine, strangers: Strangers): Fault[] {
  const { model, shadow } = scene;
  if (!routine.definer || !routine.callableBy.includes("authenticated")) {
    return [];
  }
  const { balances, issued } = stakesOf(scene, routine);
  const stakes = [...balances, ...issued];
  if (stakes.length === 0) {
    return [];
  }
  const person = strangers.settled;
  const tables = model.withTriggered(model.tablesUsedBy(routine)).filter(({ platform }) => !platform);
  const mintedWith = (sum: string): Gain | undefined =>
    shadow.trial(() => {
      dismiss(scene, strangers);
      fund(scene, balances, person);
      forgetCalls(scene, routine, person);
      return combinations(ownArguments(scene, routine, person, { sum, gains: [] }), MAX_CALLS)
        .values()
        .map((values) => callSql(routine, values))
        .map((call) => shadow.trial(() => gainedTwice({ scene, person, tables, stakes }, call)))
        .find(Boolean);
    });
  const given = mintedWith("1");
  // An entry for a charge below zero is a credit.
  const gain = given ?? (issued.length > 0 ? mintedWith("-1") : undefined);
  if (!gain) {
    return [];
  }
  const { figure, wiped } = gain;
  if (wiped) {
    return [wipedFault(routine, figure, wiped)];
  }
  const isIssued = issued.some(({ table }) => figure.startsWith(`${table.label}.`));
  const advice = given
    ? "record what was paid for and refuse to pay for it twice"
    : "refuse a sum of zero or less";
  return [mintedFault(routine, figure, isIssued ? "issued themself" : "raised their own", advice)];
}

/** The balances that the function moves, and the worth of the coupons and credits that it adds. */
function stakesOf(scene: Scene, routine: Routine): { balances: Stake[]; issued: Stake[] } {
  const { model, openings } = scene;
  // A game of chance may pay twice in a row, and still take more than it gives. A coupon's code is random too.
  const isGame = /random/i.test(routine.body);
  const issued = issuedBy(model, routine).filter(
    ({ table, column }) =>
      !isSelfSet(openings, table.label, column.name) && !(isGame && LEDGER.test(table.name)),
  );
  const balances = (isGame ? [] : assignmentsIn(model))
    .filter((each) => each.routine === routine && /shift|step/.test(each.way) && BALANCE.test(each.column))
    .flatMap(({ table, column }) =>
      table.columns.filter(({ name }) => name === column).map((column) => ({ table, column })),
    )
    .filter(
      ({ table, column }) =>
        isAtStake(scene, table, column) &&
        !isSelfSet(openings, table.label, column.name) &&
        isAppsToKeep(scene, table, column),
    );
  return { balances, issued };
}

/** The seeded rows may say that the person has had their turn. */
function forgetCalls(scene: Scene, routine: Routine, person: Person): void {
  const { model, shadow } = scene;
  const added = nodesOf(piecesIn(routine.body), "InsertStmt").map(({ relation }) => relation?.relname);
  const isDeletable = (table: Relation): boolean =>
    added.includes(table.name) &&
    !LEDGER.test(table.name) &&
    !model.isProfile(table) &&
    mightAllow(table, "authenticated", "delete");
  for (const table of model.tablesUsedBy(routine).filter(isDeletable)) {
    const row = mainRow(scene, table, person);
    removeRows(shadow, table, row && !isGuarded(scene, table, row) ? [row] : []);
  }
}

function wipedFault(routine: Routine, figure: string, wiped: Relation): Fault {
  return {
    code: "self_granted",
    severity: "error",
    object: wiped.label,
    message: `A user undid what ${routine.label} had noted in their own row of ${wiped.label}, and it raised their ${figure} again.`,
    fix: `Let users neither delete a row of ${wiped.label} nor change what ${routine.label} writes there. If it is the user's to choose, declare:\n-- stagewright: access ${figure} self_set`,
    evidence: [figure],
    involves: [routine.label, wiped.label],
  };
}

function mintedFault(routine: Routine, figure: string, deed: string, advice: string): Fault {
  return {
    code: "self_granted",
    severity: "error",
    object: routine.label,
    message: `A user ${deed} ${figure} again and again by calling ${routine.label}. Nobody paid for it.`,
    fix: `In ${routine.label}, ${advice}, or let only the server call it: revoke execute on it from public, anon, authenticated. If it is the user's to choose, declare:\n-- stagewright: access ${figure} self_set`,
    evidence: [figure],
    involves: [routine.label, figure.replace(/\.[^.]*$/, "")],
  };
}
