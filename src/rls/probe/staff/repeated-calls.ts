// Whether a call pays its caller each time.

import type { Column, Relation } from "../../catalog/catalog.ts";
import { BALANCE } from "../../names.ts";
import type { Person } from "../../seed/people.ts";
import { type Row, readRows, sumOf, without } from "../../seed/rows.ts";
import type { Scene } from "../scene.ts";
import { type Snapshot, snapshot } from "../snapshots.ts";
import { changesTo, writeBlind } from "../writes.ts";
import { categoryOf } from "./traits.ts";

/** A figure that is worth money. */
export interface Stake {
  table: Relation;
  column: Column;
}

export interface Gain {
  /** The stake that rose, as `table.column`. */
  figure: string;
  /** The table in which the user wiped out the record of a call, so that the next one paid too. */
  wiped?: Relation;
}

export interface Attempt {
  scene: Scene;
  person: Person;
  /** All that the call may write. */
  tables: Relation[];
  stakes: Stake[];
}

/** What the call gives twice in a row, at once or after the person has undone what the first one noted. */
export function gainedTwice(attempt: Attempt, call: string): Gain | undefined {
  const { scene, person, tables } = attempt;
  const before = snapshot(scene, tables);
  const figure = gainedBy(attempt, call);
  if (!figure) {
    return undefined;
  }
  if (scene.shadow.trial(() => gainedBy(attempt, call))) {
    return { figure };
  }
  const total = (): number => totals(scene, snapshot(scene, tables)).get(figure) ?? 0;
  const once = total();
  const paysAgain = (table: Relation): boolean =>
    takesBack(scene, table, person, before.get(table) ?? []) && !!gainedBy(attempt, call) && total() > once;
  const wiped = tables.find((table) => scene.shadow.trial(() => paysAgain(table)));
  return wiped && { figure, wiped };
}

/** The stake that rose, if no figure fell and no row went in exchange. */
function gainedBy({ scene, person, tables, stakes }: Attempt, call: string): string | undefined {
  const before = totals(scene, snapshot(scene, tables));
  scene.shadow.write(person.caller, call);
  const after = totals(scene, snapshot(scene, tables));
  const change = (key: string): number => (after.get(key) ?? 0) - (before.get(key) ?? 0);
  const figures = stakes.map(({ table, column }) => `${table.label}.${column.name}`);
  return [...before.keys()].some((key) => change(key) < 0)
    ? undefined
    : figures.find((key) => change(key) > 0);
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
