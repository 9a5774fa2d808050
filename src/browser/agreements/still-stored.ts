// A move that seems to go as well as before still does to the tables what it did.
import type { TableChange } from "../world.ts";
import {
  type Agreement,
  buttonOf,
  fieldsIn,
  isCutOff,
  marksIn,
  moveOf,
  placesOf,
  type Scene,
  type Sight,
  typedMarks,
  wentWell,
} from "./agreement.ts";

type Counts = NonNullable<Sight["stored"]>[number];

function lostTables(now: Counts[], before: Counts[]): string | undefined {
  const [tables, earlier] = [now, before].map((all) => all.map(({ table }) => table)) as [string[], string[]];
  const lost = earlier.filter((table) => !tables.includes(table)).map((table) => `"${table}"`);
  // Another table may have taken the job over.
  return lost.length > 0 && tables.every((table) => earlier.includes(table))
    ? `changed rows of ${lost.join(" and ")}. Now it doesn't, and shows no error. Look for a write that was left out, isn't awaited or fails unseen, also in functions and triggers.`
    : undefined;
}

function otherReach(now: TableChange, was: Counts, { after }: Scene): string | undefined {
  const { table } = now;
  const isEdit = after.entered.some(({ from }) => marksIn(from).length > 0);
  if (was.removed === 1 && now.removed > 1) {
    return `removed one row of "${table}", and now it removes ${now.removed}. Filter by that row's id.`;
  }
  if (was.updated === 1 && now.updated > 1) {
    return `changed one row of "${table}", and now it changes ${now.updated}. Filter by that row's id.`;
  }
  if (was.added === 1 && now.hasTwins) {
    return `added one row to "${table}", and now it adds the same row twice. Save it once.`;
  }
  return isEdit && was.updated > 0 && was.added === 0 && now.updated + now.removed === 0 && now.added > 0
    ? `changed a row of "${table}". Now it adds another, and the old one stays as it was. Send that row's id.`
    : undefined;
}

function differenceIn(scene: Scene, earlier: Counts[] = []): string | undefined {
  const { stored = [], writes, signedUp } = scene.after.traffic;
  if (!scene.before || (writes.length === 0 && !signedUp) || !wentWell(scene)) {
    return undefined;
  }
  const reaches = stored.flatMap((now) =>
    earlier.flatMap((was) => (was.table === now.table && otherReach(now, was, scene)) || []),
  );
  return lostTables(stored, earlier) ?? reaches[0];
}

export const rowsStillStored: Agreement = {
  name: "rows are still stored",
  kind: "regression",
  ofSession: "too",
  subjects: (scene, { sight }) => (differenceIn(scene, sight?.stored) ? [moveOf(scene)] : []),
  test: async (_, scene, _probe, { sight }) => ({
    message: `Before this change "${buttonOf(scene)}" ${differenceIn(scene, sight?.stored)}`,
    places: placesOf(scene),
  }),
};

/** Before the change the save emptied or closed its form. Now all that was typed still stands there. */
function staysFilled(scene: Scene, sight?: Sight): boolean {
  const { before, after } = scene;
  const hasAdded = (stored: Counts[] = []) => stored.some(({ added }) => added > 0);
  const shown = fieldsIn(after).flatMap(({ value }) => marksIn(value));
  const typed = typedMarks(scene);
  return (
    sight?.filled.length === 0 &&
    hasAdded(sight.stored) &&
    hasAdded(after.traffic.stored) &&
    after.screen.tone !== "error" &&
    !isCutOff(after) &&
    after.route === before?.route &&
    after.screen.forms.some(({ submits }) => submits.some(({ name }) => name === buttonOf(scene))) &&
    !after.screen.disabled.includes(buttonOf(scene)) &&
    typed.length > 0 &&
    typed.every((mark) => shown.includes(mark))
  );
}

export const formStillClears: Agreement = {
  name: "form still clears",
  kind: "regression",
  subjects: (scene, { sight }) => (staysFilled(scene, sight) ? [moveOf(scene)] : []),
  test: async (_, scene) => ({
    message: `Before this change "${buttonOf(scene)}" emptied or left its form once the record was added. Now the form stays filled in, so another click adds the record again.`,
    places: placesOf(scene),
  }),
};
