// A form that edits a record leaves alone what it never showed, in that record and in others. So does a row's button.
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

type Rewrite = { column: string; from: string; to: string };

/** For each updated row, the typed texts that it no longer holds. */
const rewritesIn = ({ rows }: TableChange): Rewrite[][] =>
  rows.map(({ was = {}, now = was }) =>
    Object.entries(was).flatMap(([column, from]) =>
      marksIn(from).length > 0 && from !== now[column] ? [{ column, from, to: now[column] ?? "" }] : [],
    ),
  );

const recordIn = (text = ""): string | undefined => marksIn(text).map(recordOf)[0];

function harmIn({ before, after }: Scene): { table: string; what: string } | undefined {
  const { stored = [] } = after.traffic;
  const shown = before ? fieldsIn(before).map(({ value }) => value.toLowerCase()) : [];
  const isUnshown = ({ from }: Rewrite) => shown.every((value) => !value.includes(from.toLowerCase()));
  const isEdit = ({ from, to }: Rewrite) => to !== "" && after.entered.some((entry) => entry.from === from);
  for (const change of stored) {
    const [table, rewritten] = [change.table, rewritesIn(change)];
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

/** The table in which a click in one row removed or rewrote another row of the list, and not its own. */
function tableOfWrongRow({ after: { screen, traffic } }: Scene): string | undefined {
  const { own = [], others = [] } = screen.effects.row ?? {};
  const rows = (traffic.stored ?? []).flatMap(({ table, rows: changed }) =>
    changed.map((row) => ({ table, ...row })),
  );
  const isOf =
    (marks: string[]) =>
    ({ was }: (typeof rows)[number]) =>
      marksIn(Object.values(was ?? {}).join(" ")).some((mark) => marks.includes(mark));
  // Choosing or moving one row may take only a flag or a place from another.
  const isHit = ({ was = {}, now }: (typeof rows)[number]) =>
    !now ||
    Object.entries(now).some(([column, value]) => value !== was[column] && !/^(false$|-?\d|$)/.test(value));
  const isElsewhere = rows.every((row) => row.was && !isOf(own)(row));
  return isElsewhere ? rows.filter(isOf(others)).find(isHit)?.table : undefined;
}

export const rowIsTheOne: Agreement = {
  name: "row is the one",
  subjects: (scene) => (tableOfWrongRow(scene) ? [moveOf(scene)] : []),
  async test(_, scene) {
    const table = tableOfWrongRow(scene);
    return {
      message: `"${buttonOf(scene)}" in one row of the list changes another row of "${table}", and not its own. Go by the row's id, and not by its place or by a state that was only just set.`,
      places: placesOf(scene),
    };
  },
};
