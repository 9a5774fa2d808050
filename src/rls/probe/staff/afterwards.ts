// Ways round a column that a user can't set: changing what was approved, and starting again.

import { type Column, mightAllow, type Relation } from "../../catalog/catalog.ts";
import type { Fault } from "../../faults.ts";
import { BALANCE, GRANTED, MONEY, PRICE, SHUT_OUT, WAITING } from "../../names.ts";
import { readRows, type Values, without } from "../../seed/rows.ts";
import { listedValues } from "../../seed/values.ts";
import { isSelfSet } from "../../sql/openings.ts";
import type { Strangers } from "../cast.ts";
import { dismiss } from "../dismissal.ts";
import type { Scene } from "../scene.ts";
import { arranged, insertAs, mainRow, writableColumns, writeBlind } from "../writes.ts";
import { isLimited } from "./kept-by-sql.ts";
import { asksForRole, assignmentsTo, categoryOf, startOf } from "./traits.ts";

/** A user can't approve their own claim, but changes its sum once staff have. */
export function changedAfterApproval(scene: Scene, table: Relation, strangers: Strangers): Fault[] {
  const { model, shadow, openings } = scene;
  const person = strangers.settled;
  const state = table.columns.find((column) => WAITING.test(startOf(column) ?? ""));
  // A seller who was let in still names their own price.
  const sums = (state ? writableColumns(table, person, "update") : []).filter(
    (column) =>
      MONEY.test(column.name) &&
      !PRICE.test(column.name) &&
      column.notNull &&
      categoryOf(model, column) === "N" &&
      !isSelfSet(openings, table.label, column.name),
  );
  const isDecidedByStaff = (): boolean =>
    table.policies.some(({ command, text }) => /update|all/.test(command) && asksForRole(model, text));
  if (!state || sums.length === 0 || scene.readByStrangers.has(table.label) || !isDecidedByStaff()) {
    return [];
  }
  const approved =
    listedValues(model.catalog, table, state).find((value) => GRANTED.test(value)) ?? "approved";
  const set = (change: Values): Values | undefined => {
    const row = mainRow(scene, table, person);
    return row && writeBlind(scene, table, person, row, change).count > 0
      ? mainRow(scene, table, person)?.values
      : undefined;
  };
  const changes = ({ name }: Column): boolean => {
    dismiss(scene, strangers, table);
    const approvesItself = shadow.trial(() => set({ [state.name]: approved })?.[state.name] === approved);
    const row = approvesItself ? undefined : arranged(scene, table, person, { [state.name]: approved });
    const more = Number(row?.values[name]) + 1;
    const after = row && set({ [name]: `${more}` });
    return after?.[state.name] === approved && Number(after[name]) === more;
  };
  const sum = sums.find((column) => shadow.trial(() => changes(column)));
  return sum
    ? [
        {
          code: "self_granted",
          severity: "error",
          object: table.label,
          message: `A user changed ${sum.name} in their own row of ${table.label} after staff had made it ${approved}, and it stayed so.`,
          fix: `In USING of the users' update policy on ${table.label}, require ${state.name} = ${state.default}. If it is the user's to choose, declare:\n-- stagewright: access ${table.label}.${sum.name} self_set`,
          evidence: [`${sum.name} update`],
        },
      ]
    : [];
}

/** A user can't refill an allowance or lift a ban, but deletes their row and adds a new one. */
export function startedAfresh(scene: Scene, table: Relation, strangers: Strangers): Fault[] {
  const { model, shadow, openings } = scene;
  const person = strangers.settled;
  const isReplaceable =
    model.isProfile(table) &&
    mightAllow(table, "authenticated", "delete") &&
    mightAllow(table, "authenticated", "insert");
  const regains = (column: Column, spent: string): boolean => {
    dismiss(scene, strangers, table);
    const row = arranged(scene, table, person, { [column.name]: spent });
    if (!row || writeBlind(scene, table, person, row, "delete").count === 0) {
      return false;
    }
    const before = readRows(shadow, table);
    const [added] = insertAs(scene, table, person, {}, false).error
      ? []
      : without(readRows(shadow, table), before);
    return !!added && added.values[column.name] !== row.values[column.name];
  };
  const column = (isReplaceable ? table.columns : []).find((each) => {
    const spent = !isSelfSet(openings, table.label, each.name) && spentValue(scene, table, each);
    return spent && shadow.trial(() => regains(each, spent));
  });
  return column
    ? [
        {
          code: "self_granted",
          severity: "error",
          object: table.label,
          message: `A user put ${column.name} back to its start by deleting their own row of ${table.label} and adding another.`,
          fix: `Give users no policy to delete a row of ${table.label}, or none to add one: a sign-up trigger can add it. If it is the user's to choose, declare:\n-- stagewright: access ${table.label}.${column.name} self_set`,
          evidence: [`${column.name} insert`],
        },
      ]
    : [];
}

/** What the column holds once free credit is spent, an allowance is used, or its user is shut out. */
function spentValue({ model }: Scene, table: Relation, column: Column): string | undefined {
  const start = startOf(column);
  if (start === "false") {
    return SHUT_OUT.test(column.name) &&
      model.isTrusted(table) &&
      model.watchedColumns(table).includes(column)
      ? "true"
      : undefined;
  }
  const counted = (start ? assignmentsTo(model, table, column) : []).filter(
    ({ routine, way }) => routine.definer && /step|shift/.test(way),
  );
  if (counted.length === 0) {
    return undefined;
  }
  if (Number(start) > 0) {
    return BALANCE.test(column.name) || isLimited(model, table, column) ? "0" : undefined;
  }
  const isUsage = !BALANCE.test(column.name) && counted.every(({ way }) => way === "step");
  return isUsage && isLimited(model, table, column) ? "1" : undefined;
}
