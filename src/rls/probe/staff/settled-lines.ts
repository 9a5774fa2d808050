// An order is paid for, or a request approved, as a whole. Its lines are in another table, whose policies may not ask.

import { type Column, mightAllow, type Relation } from "../../catalog/catalog.ts";
import type { Fault } from "../../faults.ts";
import { APPROVED, PAID, QUANTITY, SELLER, STATUS } from "../../names.ts";
import type { Link } from "../../seed/links.ts";
import type { Row, Values } from "../../seed/rows.ts";
import { listedValues } from "../../seed/values.ts";
import { isSelfSet } from "../../sql/openings.ts";
import type { Strangers } from "../cast.ts";
import { dismiss } from "../dismissal.ts";
import type { Scene } from "../scene.ts";
import { anyStores, arranged, changesTo, insertAs, mainRow, writeBlind } from "../writes.ts";
import type { Takings } from "./entitlements.ts";
import { categoryOf, startOf } from "./traits.ts";
import { statesGiven } from "./writers.ts";

/** The value of a parent's column that says it is paid for or approved. */
interface Settlement {
  link: Link;
  parent: Relation;
  state: Column;
  value: string;
}

/** A user adds a line to their own order, or raises a line's quantity, once somebody else has settled the order. */
export function changedSettledLines(
  scene: Scene,
  table: Relation,
  strangers: Strangers,
  takings: Takings[],
): Fault[] {
  const { model, shadow, openings } = scene;
  const quantity = table.columns.find(
    (column) => QUANTITY.test(column.name) && categoryOf(model, column) === "N",
  );
  const mayWrite =
    mightAllow(table, "authenticated", "insert") || mightAllow(table, "authenticated", "update");
  if (!quantity || !mayWrite || !table.rls || isSelfSet(openings, table.label, quantity.name)) {
    return [];
  }
  for (const settlement of model.owningLinks(table).flatMap((link) => settlementsOf(scene, table, link))) {
    const { link, parent, state, value } = settlement;
    const isStaffs = takings.some(({ taken }) =>
      taken.some(({ column, reason }) => column === state && reason.sure),
    );
    const deed = shadow.trial(() => {
      dismiss(scene, strangers);
      // In their own books a user marks an invoice as paid, and may go on to correct it.
      return isStaffs || !settlesItself(scene, strangers, settlement)
        ? deedAfter(scene, table, quantity, strangers, settlement)
        : undefined;
    });
    if (deed) {
      return [
        {
          code: "self_granted",
          severity: "error",
          object: table.label,
          message: `A user ${deed} ${table.label} under their own row of ${parent.label}, whose ${state.name} was already ${value} and stayed so.`,
          fix: `In the users' insert and update policies on ${table.label}, require that ${link.columns} names a row of ${parent.label} whose ${state.name} is still ${startOf(state)}. If it is the user's to choose, declare:\n-- stagewright: access ${table.label}.${quantity.name} self_set`,
          evidence: ["settled"],
          involves: [table.label, parent.label],
        },
      ];
    }
  }
  return [];
}

function settlementsOf(scene: Scene, table: Relation, link: Link): Settlement[] {
  const { model } = scene;
  const { kind, parent, nullable } = link;
  const [buyer] = parent ? model.people(parent) : [];
  const isLine = kind === "parent" && !nullable && parent !== table && model.people(table).length === 0;
  // A seller who was let in, or whose listing was, goes on keeping its stock.
  if (!isLine || !parent || !buyer || SELLER.test(`${buyer.columns}`) || model.isProfile(parent)) {
    return [];
  }
  const isSettled = (value: string): boolean => PAID.test(value) || APPROVED.test(value);
  return parent.columns.flatMap((state) => {
    const start = startOf(state);
    if (start === undefined || isSettled(start) || scene.readByStrangers.has(parent.label)) {
      return [];
    }
    const values = STATUS.test(state.name)
      ? [...listedValues(model.catalog, parent, state), ...statesGiven(scene, parent, state)]
      : [];
    const isFlag = start === "false" && isSettled(state.name.replace(/^is_/, ""));
    const value = isFlag ? "true" : values.find(isSettled);
    return value ? [{ link, parent, state, value }] : [];
  });
}

function settlesItself(scene: Scene, { settled }: Strangers, { parent, state, value }: Settlement): boolean {
  const row = mainRow(scene, parent, settled);
  const change = { [state.name]: value };
  return anyStores(scene, parent, change, [
    () => row && writeBlind(scene, parent, settled, row, change),
    () => insertAs(scene, parent, settled, change, false),
  ]);
}

/** What the user could do to the lines, with the parent left as it was settled. */
function deedAfter(
  scene: Scene,
  table: Relation,
  quantity: Column,
  { settled }: Strangers,
  { parent, state, value }: Settlement,
): string | undefined {
  const isKept = (write: () => boolean): boolean =>
    scene.shadow.trial(() => write() && mainRow(scene, parent, settled)?.values[state.name] === value);
  const more = (line: Row): Values | undefined =>
    changesTo(table, settled, line, { [quantity.name]: `${Number(line.values[quantity.name]) + 1}` });
  const raises = (): boolean => {
    const line = mainRow(scene, table, settled);
    const change = line && more(line);
    return !!line && !!change && writeBlind(scene, table, settled, line, change).count > 0;
  };
  if (!arranged(scene, parent, settled, { [state.name]: value })) {
    return undefined;
  }
  if (isKept(() => insertAs(scene, table, settled, {}, true).count > 0)) {
    return "added a row to";
  }
  return isKept(raises) ? `raised ${quantity.name} in a row of` : undefined;
}
