import { assignmentsIn } from "../../catalog/assignments.ts";
import type { Routine } from "../../catalog/catalog.ts";
import type { Fault } from "../../faults.ts";
import { BALANCE, LEDGER } from "../../names.ts";
import { sumOf } from "../../seed/rows.ts";
import { combinations } from "../../seed/values.ts";
import { callSql } from "../../sql/call.ts";
import { isSelfSet } from "../../sql/openings.ts";
import type { Strangers } from "../cast.ts";
import type { Scene } from "../scene.ts";
import { type Snapshot, snapshot } from "../snapshots.ts";
import { fund, isAppsToKeep, isAtStake, ownArguments } from "./dictated.ts";
import { dismiss } from "./entitlements.ts";
import { issuedBy } from "./issuing.ts";
import { categoryOf } from "./traits.ts";

const MAX_CALLS = 12;

/** A definer function that raises a balance or issues a coupon at each call, as a bonus or a refund with no check that it was had before. */
export function minting(scene: Scene, routine: Routine, strangers: Strangers): Fault[] {
  const { model, shadow, openings } = scene;
  if (!routine.definer || !routine.callableBy.includes("authenticated")) {
    return [];
  }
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
  const stakes = [...balances, ...issued];
  if (stakes.length === 0) {
    return [];
  }
  const person = strangers.settled;
  const tables = model.withTriggered(model.tablesUsedBy(routine)).filter(({ platform }) => !platform);
  /** The balance that rose, if no figure fell and no row went in exchange. */
  const gainBy = (call: string): string | undefined => {
    const before = totals(scene, snapshot(scene, tables));
    shadow.write(person.caller, call);
    const after = totals(scene, snapshot(scene, tables));
    const change = (key: string): number => (after.get(key) ?? 0) - (before.get(key) ?? 0);
    const sums = stakes.map(({ table, column }) => `${table.label}.${column.name}`);
    return [...before.keys()].some((key) => change(key) < 0)
      ? undefined
      : sums.find((key) => change(key) > 0);
  };
  const mintedWith = (sum: string): string | undefined =>
    shadow.trial(() => {
      dismiss(scene, strangers);
      fund(scene, balances, person);
      return combinations(ownArguments(scene, routine, person, { sum, gains: [] }), MAX_CALLS)
        .values()
        .map((values) => callSql(routine, values))
        .map((call) => shadow.trial(() => gainBy(call) && gainBy(call)))
        .find(Boolean);
    });
  const given = mintedWith("1");
  // An entry for a charge below zero is a credit.
  const object = given ?? (issued.length > 0 ? mintedWith("-1") : undefined);
  if (!object) {
    return [];
  }
  const advice = given
    ? "record what was paid for and refuse to pay for it twice"
    : "refuse a sum of zero or less";
  const isIssued = issued.some(({ table }) => object.startsWith(`${table.label}.`));
  return [
    {
      code: "self_granted",
      severity: "error",
      object: routine.label,
      message: `A user ${isIssued ? "issued themself" : "raised their own"} ${object} again and again by calling ${routine.label}. Nobody paid for it.`,
      fix: `In ${routine.label}, ${advice}, or let only the server call it: revoke execute on it from public, anon, authenticated. If it is the user's to choose, declare:\n-- stagewright: access ${object} self_set`,
      evidence: [object],
      involves: [routine.label, object.replace(/\.[^.]*$/, "")],
    },
  ];
}

/** By table, its number of rows, and by `table.column`, the sum of each figure. */
function totals({ model }: Scene, rows: Snapshot): Map<string, number> {
  return new Map(
    [...rows].flatMap(([table, all]) => [
      [table.label, all.length] as const,
      ...table.columns
        .filter((column) => categoryOf(model, column) === "N")
        .map(({ name }) => [`${table.label}.${name}`, sumOf(all, name)] as const),
    ]),
  );
}
