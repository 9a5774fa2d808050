// A form that edits a record leaves alone what it never showed, in that record and in others.
import type { TableChange } from "../world.ts";
import {
  type Agreement,
  buttonOf,
  fieldsIn,
  marksIn,
  moveOf,
  placesOf,
  recordOf,
  type Scene,
} from "./agreement.ts";

type Cells = TableChange["rewritten"][number];

const recordIn = (text = ""): string | undefined => marksIn(text).map(recordOf)[0];

function harmIn({ before, after }: Scene): { table: string; what: string } | undefined {
  const { stored = [] } = after.traffic;
  const shown = before ? fieldsIn(before).map(({ value }) => value.toLowerCase()) : [];
  const isUnshown = ({ from }: Cells[number]) => shown.every((value) => !value.includes(from.toLowerCase()));
  const isEdit = ({ from, to }: Cells[number]) =>
    to !== "" && after.entered.some((entry) => entry.from === from);
  for (const { table, rewritten } of stored) {
    const own = rewritten.find((cells) => cells.some(isEdit)) ?? [];
    const edit = own.find(isEdit);
    // What another form wrote, such as a reviewer's reason, may rightly go when its record is edited.
    const erased = own.find(
      (cell) => cell.to === "" && isUnshown(cell) && recordIn(cell.from) === recordIn(edit?.from),
    );
    const another = rewritten
      .flat()
      .find((cell) => cell.column === edit?.column && cell.to === edit.to && isUnshown(cell));
    if (erased) {
      return {
        table,
        what: `erases "${erased.column}" of its record, which the form didn't show. Open the form with that value, or leave the column out of the save.`,
      };
    }
    if (another) {
      return {
        table,
        what: `also overwrites "${another.column}" of other records. Filter by this record's id.`,
      };
    }
  }
  return undefined;
}

export const editKeepsTheRest: Agreement = {
  name: "edit keeps the rest",
  subjects: (scene) => (harmIn(scene) ? [moveOf(scene)] : []),
  async test(_, scene) {
    const harm = harmIn(scene);
    return (
      harm && {
        message: `"${buttonOf(scene)}" ${harm.what}`,
        places: placesOf(scene),
        request: { call: { target: harm.table, methods: ["update", "upsert"], columns: [] } },
      }
    );
  },
};
