import { type Column, type Relation, type Routine, typeOf } from "../../catalog/catalog.ts";
import type { Fault } from "../../faults.ts";
import { BALANCE, CHARGE, PAID, PAID_PLAN, PRICE, PURCHASE, SELLER, SUBSCRIPTION } from "../../names.ts";
import type { Person } from "../../seed/people.ts";
import { type Row, readRows, updateSql, without } from "../../seed/rows.ts";
import { combinations } from "../../seed/values.ts";
import { ADMIN } from "../../shadow/shadow.ts";
import { callSql } from "../../sql/call.ts";
import { isSelfSet } from "../../sql/openings.ts";
import { argumentsFor } from "../calls.ts";
import type { Strangers } from "../cast.ts";
import { dismiss } from "../dismissal.ts";
import { isGuarded, type Scene } from "../scene.ts";
import { snapshot } from "../snapshots.ts";
import { mainRow } from "../writes.ts";
import { valuesToTry } from "./entitlements.ts";
import { reasonFor } from "./reserved.ts";
import { categoryOf, isAccount, startOf } from "./traits.ts";

/** No default, fee or seeded row is likely to be this sum. */
const SUM = "7";
export const FUNDS = "1000";
const MAX_CALLS = 24;

/** One cell of a row that the call wrote. */
interface Cell {
  table: Relation;
  column: Column;
  before: string | null | undefined;
  after: string | null | undefined;
}

/** A definer function that checks whose row it writes, and takes the caller's word for a price, a payment, a plan or a credit. */
export function dictatedTo(scene: Scene, routine: Routine, strangers: Strangers): Fault[] {
  const { model, shadow, openings } = scene;
  const mayDictate =
    routine.definer && routine.callableBy.includes("authenticated") && model.mayWrite(routine);
  const tables =
    mayDictate && routine.parameters.length > 0
      ? model.tablesUsedBy(routine).filter(({ platform }) => !platform)
      : [];
  const stakes = tables.flatMap((table) =>
    table.columns
      .filter((column) => isAtStake(scene, table, column) && !isSelfSet(openings, table.label, column.name))
      .map((column) => ({ table, column })),
  );
  if (stakes.length === 0) {
    return [];
  }
  const gains = stakes.flatMap(({ table, column }) =>
    categoryOf(model, column) === "N" ? [] : statesOf(scene, table, column),
  );
  const dictatedBy = (person: Person, sum: string): Cell | undefined => {
    dismiss(scene, strangers);
    fund(scene, stakes, person);
    const attempt = (values: (string | null)[]): Cell | undefined =>
      dictatedIn(scene, cellsWritten(scene, stakes, person, callSql(routine, values)), values);
    return combinations(ownArguments(scene, routine, person, { sum, gains }), MAX_CALLS)
      .values()
      .map((values) => shadow.trial(() => attempt(values)))
      .find((found) => found !== undefined);
  };
  // One has rows to pay for, and the other has used up no allowance.
  const told =
    shadow.trial(() => dictatedBy(strangers.settled, SUM)) ??
    shadow.trial(() => dictatedBy(strangers.newcomer, SUM));
  const mayCharge = stakes.some(({ column }) => BALANCE.test(column.name));
  const cell = told ?? (mayCharge && shadow.trial(() => dictatedBy(strangers.settled, `-${SUM}`)));
  if (!cell) {
    return [];
  }
  const object = `${cell.table.label}.${cell.column.name}`;
  const [message, advice] = told
    ? [
        `A user told ${routine.label} what to put in their own ${object}, and it took their word for it.`,
        `Work the value out in ${routine.label} from rows that users can't write`,
      ]
    : [
        `A user gave ${routine.label} a sum below zero to take from their own ${object}, which rose by it.`,
        `Refuse a sum of zero or less in ${routine.label}`,
      ];
  return [
    {
      code: "self_granted",
      severity: "error",
      object: routine.label,
      message,
      fix: `${advice}, or let only the server call it: revoke execute on it from public, anon, authenticated. If it is the user's to choose, declare:\n-- stagewright: access ${object} self_set`,
      evidence: [object],
      involves: [routine.label, cell.table.label],
    },
  ];
}

export function isAtStake(scene: Scene, table: Relation, column: Column): boolean {
  const { model } = scene;
  if (categoryOf(model, column) !== "N") {
    return statesOf(scene, table, column).length > 0;
  }
  const isPrice = (PRICE.test(column.name) || CHARGE.test(column.name)) && column.name !== "amount";
  return isPrice
    ? PURCHASE.test(table.name) && isBuyers(scene, table)
    : BALANCE.test(column.name) && isAccount(model, table);
}

/** A balance that isn't a figure in the user's own books. */
export function isAppsToKeep(scene: Scene, table: Relation, column: Column): boolean {
  const standing = { addsRow: true, changesRow: false, othersChange: false, othersRead: true };
  return !!reasonFor(scene, table, column, standing)?.sure;
}

/** The values that only a payment should bring. */
function statesOf(scene: Scene, table: Relation, column: Column): string[] {
  const isPlan =
    PAID_PLAN.test(column.name) && (SUBSCRIPTION.test(table.name) || isAccount(scene.model, table));
  const values =
    startOf(column) !== undefined && /[SE]/.test(categoryOf(scene.model, column))
      ? valuesToTry(scene, table, column)
      : [];
  return isPlan ? values : values.filter((value) => PAID.test(value) && isBuyers(scene, table));
}

/** A purchase, or a row under one, whose first person pays. Whoever is paid may say so, and so may a firm in its own books. */
function isBuyers(scene: Scene, table: Relation): boolean {
  const { model } = scene;
  const [first] = model.people(table);
  const parents = model.owningLinks(table).filter(({ kind }) => kind !== "person");
  if (parents.some(({ parent }) => !parent || model.isGroup(parent))) {
    return false;
  }
  return PURCHASE.test(table.name)
    ? !!first && !SELLER.test(`${first.columns}`)
    : parents.some(({ parent }) => !!parent && PURCHASE.test(parent.name) && isBuyers(scene, parent));
}

/** A purchase needs a balance to pay from. */
export function fund(scene: Scene, stakes: Pick<Cell, "table" | "column">[], person: Person): void {
  for (const { table, column } of stakes.filter(({ column }) => BALANCE.test(column.name))) {
    const row = mainRow(scene, table, person);
    if (row) {
      scene.shadow.write(ADMIN, updateSql(table, { [column.name]: FUNDS }, row.at), false);
    }
  }
}

/** For each parameter: the one sum, the states to gain, or what names the caller's own rows. */
export function ownArguments(
  scene: Scene,
  routine: Routine,
  person: Person,
  { sum, gains }: { sum: string; gains: string[] },
): (string | null)[][] {
  const own = new Set([...person.rows.values()].flatMap(Object.values));
  return routine.parameters.map((parameter) => {
    const { category, labels, name } = typeOf(scene.model.catalog, parameter.typeId);
    const isId = /id$/i.test(parameter.name) || name === "uuid";
    if (category === "N" && !isId) {
      return [sum];
    }
    const usual = argumentsFor(scene, routine, parameter, person);
    const wanted = isId
      ? usual.filter((value) => own.has(value))
      : gains.filter((value) => category === "S" || labels.includes(value));
    // A sum below zero that is sent to somebody else is taken from them.
    const staysOwn = wanted.length > 0 && isId && Number(sum) > 0;
    return [...new Set([...wanted.slice(0, 2), ...usual.slice(0, staysOwn ? 0 : 2)])];
  });
}

function cellsWritten(
  scene: Scene,
  stakes: Pick<Cell, "table" | "column">[],
  person: Person,
  call: string,
): Cell[] {
  const { shadow } = scene;
  const before = snapshot(scene, [...new Set(stakes.map(({ table }) => table))]);
  shadow.write(person.caller, call);
  return stakes.flatMap(({ table, column }) => {
    const old = before.get(table) ?? [];
    const was = ({ key }: Row): Cell["before"] => old.find((row) => row.key === key)?.values[column.name];
    return without(readRows(shadow, table), old)
      .filter((row) => !isGuarded(scene, table, row) && was(row) !== row.values[column.name])
      .map((row) => ({ table, column, before: was(row), after: row.values[column.name] }));
  });
}

/** The cell that holds an argument, or the balance that rose by one while none fell. */
function dictatedIn(scene: Scene, cells: Cell[], values: (string | null)[]): Cell | undefined {
  const balances = cells.filter(({ column }) => BALANCE.test(column.name));
  const rise = ({ before, after }: Cell): number => Number(after) - Number(before ?? 0);
  return cells.find((cell) => {
    const { table, column, after } = cell;
    if (categoryOf(scene.model, column) !== "N") {
      return values.includes(after ?? "") && statesOf(scene, table, column).includes(after ?? "");
    }
    if (!values.includes(SUM) && !(values.includes(`-${SUM}`) && balances.includes(cell))) {
      return false;
    }
    return balances.includes(cell)
      ? rise(cell) === Number(SUM) &&
          balances.every((each) => rise(each) > 0) &&
          isAppsToKeep(scene, table, column)
      : Number(after) === Number(SUM);
  });
}
