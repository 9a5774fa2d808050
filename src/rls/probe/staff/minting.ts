import { assignmentsIn } from "../../catalog/assignments.ts";
import { mightAllow, type Relation, type Routine } from "../../catalog/catalog.ts";
import type { Fault } from "../../faults.ts";
import { BALANCE, LEDGER } from "../../names.ts";
import type { Person } from "../../seed/people.ts";
import { type Row, readRows, removeRows, sumOf, without } from "../../seed/rows.ts";
import { combinations } from "../../seed/values.ts";
import { piecesIn } from "../../sql/body.ts";
import { callSql } from "../../sql/call.ts";
import { isSelfSet } from "../../sql/openings.ts";
import { nodesOf } from "../../sql/tree.ts";
import type { Strangers } from "../cast.ts";
import { isGuarded, type Scene } from "../scene.ts";
import { type Snapshot, snapshot } from "../snapshots.ts";
import { changesTo, mainRow, writeBlind } from "../writes.ts";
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
  /** The table in which the user wiped out the record of a call, so that the next one paid too. */
  let wiped: Relation | undefined;
  const gainsTwice = (call: string): string | undefined => {
    const before = snapshot(scene, tables);
    const gain = gainBy(call);
    if (!gain || shadow.trial(() => gainBy(call))) {
      return gain;
    }
    const total = (): number => totals(scene, snapshot(scene, tables)).get(gain) ?? 0;
    const once = total();
    wiped = tables.find((table) =>
      shadow.trial(
        () => takesBack(scene, table, person, before.get(table) ?? []) && gainBy(call) && total() > once,
      ),
    );
    return wiped && gain;
  };
  const mintedWith = (sum: string): string | undefined =>
    shadow.trial(() => {
      dismiss(scene, strangers);
      fund(scene, balances, person);
      forgetCalls(scene, routine, person);
      return combinations(ownArguments(scene, routine, person, { sum, gains: [] }), MAX_CALLS)
        .values()
        .map((values) => callSql(routine, values))
        .map((call) => shadow.trial(() => gainsTwice(call)))
        .find(Boolean);
    });
  const given = mintedWith("1");
  // An entry for a charge below zero is a credit.
  const object = given ?? (issued.length > 0 ? mintedWith("-1") : undefined);
  if (!object) {
    return [];
  }
  if (wiped) {
    return [
      {
        code: "self_granted",
        severity: "error",
        object: wiped.label,
        message: `A user undid what ${routine.label} had noted in their own row of ${wiped.label}, and it raised their ${object} again.`,
        fix: `Let users neither delete a row of ${wiped.label} nor change what ${routine.label} writes there. If it is the user's to choose, declare:\n-- stagewright: access ${object} self_set`,
        evidence: [object],
        involves: [routine.label, wiped.label],
      },
    ];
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

/** The person deletes the rows that are new, and gives those that changed their old values, as far as they may. */
function takesBack(scene: Scene, table: Relation, person: Person, before: Row[]): boolean {
  const outcomes = without(readRows(scene.shadow, table), before).map((row) => {
    const old = before.find(({ key }) => key === row.key);
    const notes = Object.entries(old?.values ?? {}).filter(([name]) => !BALANCE.test(name));
    const change = old ? changesTo(table, person, row, Object.fromEntries(notes)) : "delete";
    return !!change && writeBlind(scene, table, person, row, change).count > 0;
  });
  return outcomes.includes(true);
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
