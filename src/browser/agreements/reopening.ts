// A dialog shows the record that it was opened for, and nothing of the one that it showed before.
import type { Observation } from "../actor.ts";
import { atRow, inAnotherRow } from "../explore/twins.ts";
import { type Agreement, buttonOf, fieldsIn, marksIn, moveOf, recordsIn, type Scene } from "./agreement.ts";

const ESCAPE = { press: "Escape" };
const [FOR_ANOTHER, FOR_NEW] = ["another", "new"];

const marksHeld = (seen?: Observation): string[] =>
  seen?.screen.isCovered ? fieldsIn(seen).flatMap(({ value }) => marksIn(value)) : [];

export function opensRecord({ before, after }: Pick<Scene, "before" | "after">): boolean {
  const isPlain = after.route === before?.route && after.traffic.writes.length === 0;
  return isPlain && marksHeld(after).length > 0 && marksHeld(before).length === 0;
}

export const formShowsItsRecord: Agreement = {
  name: "form shows its record",
  isRemembered: true,
  subjects(scene, { blankOpener }) {
    const isDue = opensRecord(scene) && atRow(scene).fromRow.every((step) => "click" in step);
    const aims = [recordsIn(scene.before).length > 1 && FOR_ANOTHER, blankOpener && FOR_NEW];
    return aims.flatMap((aim) => (isDue && aim ? [`${aim}: ${moveOf(scene)}`] : []));
  },
  async test(subject, scene, probe, { blankOpener }) {
    const { toPage, fromRow } = atRow(scene);
    const isForNew = subject.startsWith(FOR_NEW);
    const closed = await probe([ESCAPE]);
    if (!closed || closed.screen.isCovered) {
      return undefined;
    }
    const second = isForNew && blankOpener ? [blankOpener] : inAnotherRow(fromRow, closed);
    const shown = second && (await probe(second, { isTelling: true }));
    const shared = marksHeld(shown).filter((mark) => marksHeld(scene.after).includes(mark));
    // Two records may share a value, such as the name of their client.
    const fresh = second && shared.length > 0 ? await probe([...toPage, ...second]) : undefined;
    const left = fresh?.screen.isCovered && shared.find((mark) => !marksHeld(fresh).includes(mark));
    // The moves that go on from here expect the first record.
    await probe([...(left ? toPage : [ESCAPE]), ...fromRow]);
    const field = left && shown && fieldsIn(shown).find(({ value }) => marksIn(value).includes(left));
    return field
      ? {
          message: `Once "${buttonOf(scene)}" has shown one record, the form for ${isForNew ? "a new one" : "another"} opens with the first one's "${field.name}". Set the form's state each time that it opens, or give it the record's id as its key.`,
          places: shown.screen.forms.find(({ fields }) => fields.includes(field))?.places,
          unlessHeld: isForNew ? "warning" : undefined,
        }
      : undefined;
  },
};
