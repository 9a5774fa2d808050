// What was saved is there after a reload.
import type { Observation } from "../actor.ts";
import {
  type Agreement,
  buttonOf,
  fieldsIn,
  formOf,
  marksIn,
  moveOf,
  type Scene,
  sentIn,
  textOf,
  typedMarks,
} from "./agreement.ts";
import { hasOneWayToSave, wasSent } from "./stored-fields.ts";

/** Nothing left the page: no request, no key in its storage, no download. */
function keptNothing({ traffic, screen }: Observation): boolean {
  const asked = traffic.sent.length + traffic.reads.length + screen.storage.changed.length;
  return asked === 0 && !screen.needsOutside && !screen.effects.handedOver;
}

/** The fields that showed a table's value, with what was entered in its place. */
function editsIn({ before, after }: Scene) {
  return after.entered.flatMap((entry) => {
    const { name, nth, from, to } = entry;
    const field = before && fieldsIn(before).find((one) => one.name === name && one.nth === nth);
    const table = after.traffic.edited.find(({ value }) => value === from)?.table;
    const [mark] = marksIn(to);
    const isSent = mark ? sentIn(after).includes(mark) : field && wasSent(entry, field, sentIn(after));
    return field && table && to !== "" && isSent === false ? [{ name, value: from, table, mark }] : [];
  });
}

/** A search or a calculator sends nothing either, but doesn't start from a stored value and then say the same words. */
function onlySaysSaved(scene: Scene, table: string, unwritten: string[]): boolean {
  const { before, after } = scene;
  const { tone, effects, text, address } = after.screen;
  const hasResult = text.some((line) => /\d/.test(line) && !before?.screen.text.includes(line));
  const saysSaved =
    tone === "success" || (tone === undefined && effects.showedText && unwritten.includes(table));
  const isMainButton = formOf(scene)?.submits[0]?.name === buttonOf(scene);
  return keptNothing(after) && saysSaved && !hasResult && isMainButton && address === before?.screen.address;
}

function lostEdits(scene: Scene, unwritten: string[]) {
  const { before, after } = scene;
  const isStillTyped = (mark: string) => fieldsIn(after).some(({ value }) => value.includes(mark));
  const isLeftOut = (table: string) =>
    (formOf(scene)?.isReal || before?.screen.isCovered) && after.traffic.works.includes(`PATCH ${table}`);
  const isOnlyShown = (mark: string) => keptNothing(after) && textOf(after).includes(mark);
  return editsIn(scene).filter(
    ({ table, mark }) =>
      isLeftOut(table) ||
      (mark && (isStillTyped(mark) ? onlySaysSaved(scene, table, unwritten) : isOnlyShown(mark))),
  );
}

/** A date or a choice is the same in many rows, so only the typed words show that the form is the same row's. */
function isSameRow(scene: Scene, reopened: Observation): boolean {
  const shown = fieldsIn(reopened).flatMap(({ value }) => marksIn(value));
  return typedMarks(scene).some((mark) => shown.includes(mark));
}

export const editIsKept: Agreement = {
  name: "edit is kept",
  subjects: (scene, { unwritten }) => (lostEdits(scene, unwritten).length > 0 ? [moveOf(scene)] : []),
  async test(_, scene, probe, { unwritten }) {
    const { after } = scene;
    const reopened = await probe(scene.way, { isTelling: true });
    const lost = lostEdits(scene, unwritten).find(
      (edit) =>
        reopened &&
        (edit.mark || isSameRow(scene, reopened)) &&
        fieldsIn(reopened).some(({ name, value }) => name === edit.name && value === edit.value),
    );
    if (!lost) {
      return undefined;
    }
    const form = formOf(scene);
    const hasSent = after.traffic.sent.length > 0;
    // An editor may collect changes for a later save.
    const mayBeDraft =
      fieldsIn(after).every(({ name }) => name !== lost.name) && !unwritten.includes(lost.table);
    return {
      message: `"${buttonOf(scene)}" doesn't keep "${lost.name}": ${hasSent ? "the request leaves it out" : "nothing is sent"}, and the old value is back after a reload. Write it to "${lost.table}".`,
      places: form?.places,
      isWarning: hasSent ? !hasOneWayToSave(form) : mayBeDraft,
    };
  },
};

/** A form may collect lines for a later save, so this is only a warning. */
export const entryIsKept: Agreement = {
  name: "entry is kept",
  subjects(scene, { hasTables }) {
    const { before, after } = scene;
    const isListed = (mark: string) =>
      textOf(after).includes(mark) && fieldsIn(after).every(({ value }) => !value.includes(mark));
    const isSameForm = after.screen.forms.some(({ shape }) => shape === formOf(scene)?.shape);
    return hasTables && before && isSameForm && keptNothing(after) && typedMarks(scene).some(isListed)
      ? [moveOf(scene)]
      : [];
  },
  test: async (_, scene) => ({
    message: `What "${buttonOf(scene)}" adds is stored nowhere, so a reload loses it.`,
    places: formOf(scene)?.places,
    isWarning: true,
  }),
};
