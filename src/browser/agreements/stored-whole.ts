// A number is stored with its decimals, and an emptied field as empty.
import {
  type Agreement,
  type Breach,
  buttonOf,
  callOn,
  formOf,
  marksIn,
  moveOf,
  type Scene,
  wentWell,
} from "./agreement.ts";
import { type Cell, cellsIn, type Entered, enteredIn, holds, numberIn } from "./landing.ts";
import { hasOneWayToSave, isNamedFor } from "./stored-fields.ts";

function cutFraction(entered: Entered, cells: Cell[]): Breach | undefined {
  const typed = numberIn(entered.to);
  const cuts = [Math.trunc(typed), Math.trunc(typed) * 100, Math.trunc(typed * 100)];
  const isCut = ({ column, was, now }: Cell) =>
    was !== now &&
    cuts.includes(numberIn(now)) &&
    isNamedFor(entered.field, { name: column.replace(/_(in_)?cents$/, ""), isFlag: false });
  const cell = typed % 1 > 0 && !cells.some((one) => holds(one, entered)) ? cells.find(isCut) : undefined;
  return (
    cell && {
      message: `stores ${cell.now} in ${cell.table}.${cell.column} for ${entered.to} in "${entered.name}". Read the field with its decimals, and round when it becomes cents.`,
      request: callOn(cell.table),
    }
  );
}

function uncleared({ name, from, to }: Entered, cells: Cell[], scene: Scene): Breach | undefined {
  const isLeftOut = ({ table, column }: Cell) =>
    scene.after.traffic.rows.some(
      (write) => write.table === table && write.leftOut.some((one) => one.name === column && one.isOptional),
    );
  const own = to === "" && marksIn(from).length > 0 ? cells.filter(({ was }) => was === from) : [];
  const cell = own.every(({ now }) => now === from) ? own.find(isLeftOut) : undefined;
  return (
    cell && {
      message: `keeps the old "${name}" when that field is emptied: the request leaves out "${cell.column}". Send null for it, since undefined isn't sent.`,
      request: callOn(cell.table),
      isWarning: !hasOneWayToSave(formOf(scene)),
    }
  );
}

function lossIn(scene: Scene): Breach | undefined {
  const cells = wentWell(scene) ? cellsIn(scene) : [];
  return enteredIn(scene)
    .map((entered) => cutFraction(entered, cells) ?? uncleared(entered, cells, scene))
    .find(Boolean);
}

export const entryIsStoredWhole: Agreement = {
  name: "entry is stored whole",
  subjects: (scene) => (lossIn(scene) ? [moveOf(scene)] : []),
  async test(_, scene) {
    const loss = lossIn(scene);
    return (
      loss && { ...loss, message: `"${buttonOf(scene)}" ${loss.message}`, places: formOf(scene)?.places }
    );
  },
};
