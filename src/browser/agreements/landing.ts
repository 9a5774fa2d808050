// Finds the column in which each entry of a form is stored. It goes on arriving there after a change.
import type { Entry } from "../actor.ts";
import { distinct } from "../explore/graph.ts";
import type { Field } from "../observations.ts";
import type { Cells } from "../world.ts";
import {
  type Agreement,
  buttonOf,
  callOn,
  fieldsIn,
  formOf,
  type Landing,
  marksIn,
  moveOf,
  type Scene,
  wentWell,
} from "./agreement.ts";
import { isNamedFor } from "./stored-fields.ts";

/** A date may be stored as a moment of that day in any zone. */
const DAY_AND_ZONE_MS = 38 * 3_600_000;
const NUMBER = /^-?\d{1,6}([.,]\d+)?$/;
/** Cents, minutes, grams and shares of one. */
const UNITS = [1, 100, 60, 1000, 0.01];
/** Stands for no choice, so an app does well not to store it. */
const NO_CHOICE = /^_*(none|null|all|no\b|unassigned)/i;

export type Cell = Omit<Landing, "field"> & { was?: string; now: string };
export type Entered = Entry & { field: Field };

export const numberIn = (text: string): number =>
  NUMBER.test(text) ? Math.abs(Number(text.replace(",", "."))) : Number.NaN;
const isClose = (one: number, other: number): boolean => Math.abs(one - other) < 1e-6;

export function cellsIn({ after }: Scene): Cell[] {
  const ofRow = (table: string, was: Cells | undefined, now: Cells = {}) =>
    Object.entries(now).map(([column, value]) => ({ table, column, was: was?.[column], now: value }));
  return (after.traffic.stored ?? []).flatMap(({ table, rows }) =>
    rows.flatMap(({ was, now }) => ofRow(table, was, now)),
  );
}

/** A label alone says nothing of the value behind it, and a password is stored as a hash. */
export function enteredIn({ before, after }: Scene): Entered[] {
  return after.entered.flatMap((entry) => {
    const field =
      before && fieldsIn(before).find(({ name, nth }) => name === entry.name && nth === entry.nth);
    const isKnown = entry.label === undefined || (entry.label !== entry.to && !NO_CHOICE.test(entry.to));
    return field && field.type !== "password" && isKnown ? [{ ...entry, field }] : [];
  });
}

/** An app may trim a text or change its case, format a phone number, and store a number in another unit. */
export function holds({ now }: Cell, { to, field }: Entered): boolean {
  const [cell, typed] = [now.toLowerCase(), to.toLowerCase()];
  const digitsOf = (text: string) => text.replace(/\D/g, "");
  if (to === "" || field.kind !== "text") {
    return cell === typed;
  }
  if (NUMBER.test(to)) {
    return UNITS.some((unit) => isClose(Math.abs(Number(now || Number.NaN)), numberIn(to) * unit));
  }
  if (/^\d{4}-\d\d-\d\d/.test(to)) {
    return /^\d{4}-/.test(now) && Math.abs(Date.parse(now) - Date.parse(to)) <= DAY_AND_ZONE_MS;
  }
  return /^\+?\d+$/.test(to) ? digitsOf(cell).includes(to.slice(-7)) : cell.includes(marksIn(to)[0] ?? typed);
}

/** A tick, a small number or nothing may stand in a column by chance. */
function isSurely(cell: Cell, entered: Entered): boolean {
  const { from, to, field } = entered;
  if (cell.was !== undefined) {
    const isBound = cell.was === from || isClose(Number(cell.was || Number.NaN), numberIn(from));
    return cell.was !== cell.now && (isBound || (field.kind !== "toggle" && to !== "" && !NUMBER.test(to)));
  }
  return field.kind === "toggle" ? isNamedFor(field, { name: cell.column, isFlag: true }) : to !== "";
}

const nameOf = ({ name, nth }: Entry): string => (nth ? `${name} ${nth}` : name);

/** An emptied field is told apart, since a new record leaves its column empty by itself. */
const keyOf = (entered: Entry): string => `${nameOf(entered)}${entered.to === "" ? " emptied" : ""}`;

export function landingsIn(scene: Scene): Landing[] | undefined {
  const cells = cellsIn(scene);
  const all = enteredIn(scene).flatMap((entered) =>
    cells
      .filter((cell) => holds(cell, entered) && isSurely(cell, entered))
      .map(({ table, column }) => ({ field: keyOf(entered), table, column })),
  );
  return all.length > 0 ? distinct(all) : undefined;
}

const isAt = (one: Omit<Landing, "field">) => (other: Omit<Landing, "field">) =>
  one.table === other.table && one.column === other.column;

const saidOf = (value: string): string => (value === "" ? "nothing" : `"${value.slice(0, 40)}"`);

function strayed(scene: Scene, earlier: Landing[] = []): { entered: Entered; cell: Cell } | undefined {
  if (earlier.length === 0 || !wentWell(scene)) {
    return undefined;
  }
  const [cells, landings] = [cellsIn(scene), landingsIn(scene) ?? []];
  for (const entered of enteredIn(scene)) {
    const own = earlier.filter(({ field }) => field === keyOf(entered));
    const there = cells.filter((cell) => own.some(isAt(cell)));
    // A column that no field had may have taken the job over.
    const hasMoved = landings.some((one) => one.field === keyOf(entered) && !earlier.some(isAt(one)));
    // An emptied field may get a default.
    const arrives = (cell: Cell) => holds(cell, entered) || (entered.to === "" && cell.now !== cell.was);
    if (there[0] && !hasMoved && !there.some(arrives)) {
      return { entered, cell: there[0] };
    }
  }
  return undefined;
}

export const entriesStillLand: Agreement = {
  name: "entries still land",
  kind: "regression",
  ofSession: "too",
  subjects: (scene, { sight }) => (strayed(scene, sight?.landed) ? [moveOf(scene)] : []),
  async test(_, scene, _probe, { sight }) {
    const { entered, cell } = strayed(scene, sight?.landed) ?? {};
    return (
      entered &&
      cell && {
        message: `Before this change "${buttonOf(scene)}" stored "${entered.name}" in ${cell.table}.${cell.column}. Now ${saidOf(entered.to)} is entered, and the column holds ${saidOf(cell.now)}.`,
        places: formOf(scene)?.places,
        request: callOn(cell.table),
      }
    );
  },
};
