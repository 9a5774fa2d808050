// What was saved is there after a reload, and what a reload shows was shown without one.
import type { Observation } from "../actor.ts";
import {
  type Agreement,
  buttonOf,
  fieldsIn,
  fillsIn,
  formOf,
  marksIn,
  moveOf,
  type Scene,
  sentIn,
  textOf,
} from "./agreement.ts";

const typedMarks = ({ steps }: Scene): string[] => fillsIn(steps).flatMap((step) => marksIn(step.with));

/** Nothing left the page: no request, no key in its storage, no download. */
function keptNothing({ traffic, screen }: Observation): boolean {
  const asked = traffic.sent.length + traffic.reads.length + screen.storage.changed.length;
  return asked === 0 && !screen.needsOutside && !screen.effects.handedOver;
}

/** The fields that showed a table's value, with what was typed over it. */
function editsIn({ steps, before, after }: Scene) {
  return after.traffic.edited.flatMap(({ value, table }) => {
    const field = before && fieldsIn(before).find((one) => one.value === value);
    const [mark] = marksIn(fillsIn(steps).find((step) => step.fill === field?.name)?.with ?? "");
    return field && mark && !value.includes(mark) ? [{ name: field.name, value, table, mark }] : [];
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
  const { after } = scene;
  const isStillTyped = (mark: string) => fieldsIn(after).some(({ value }) => value.includes(mark));
  const isLeftOut = (table: string, mark: string) =>
    formOf(scene)?.isReal && after.traffic.works.includes(`PATCH ${table}`) && !sentIn(after).includes(mark);
  return editsIn(scene).filter(
    ({ table, mark }) =>
      isLeftOut(table, mark) || (isStillTyped(mark) && onlySaysSaved(scene, table, unwritten)),
  );
}

export const editIsKept: Agreement = {
  name: "edit is kept",
  subjects: (scene, { unwritten }) => (lostEdits(scene, unwritten).length > 0 ? [moveOf(scene)] : []),
  async test(_, scene, probe, { unwritten }) {
    const reopened = await probe(scene.way, { isTelling: true });
    const isBack = (edit: { name: string; value: string }) =>
      reopened && fieldsIn(reopened).some(({ name, value }) => name === edit.name && value === edit.value);
    const lost = lostEdits(scene, unwritten).find(isBack);
    const form = formOf(scene);
    const hasSent = scene.after.traffic.sent.length > 0;
    return (
      lost && {
        message: `"${buttonOf(scene)}" doesn't keep "${lost.name}": ${hasSent ? "the request leaves it out" : "nothing is sent"}, and the old value is back after a reload. Write it to "${lost.table}".`,
        places: form?.places,
        // The field may be for another of the form's buttons.
        isWarning: hasSent && (form?.otherButtons.length ?? 0) + (form?.submits.length ?? 0) > 1,
      }
    );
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

/** The page after the reload is the one that was open: it has the same tab, forms and filters. */
function isSameView(open: Observation, reloaded: Observation): boolean {
  const namesIn = ({ screen }: Observation) =>
    screen.controls
      .filter((control) => !control.isPassing && marksIn(control.name).length === 0)
      .map(({ name, isCurrent }) => `${name.replace(/\d+/g, "")} ${isCurrent}`);
  const formsIn = ({ screen }: Observation) => `${screen.forms.map(({ fields }) => fields[0]?.name)}`;
  const sent = sentIn(open);
  const isAsBefore = ({ name, value }: { name: string; value: string }) =>
    sent.includes(value.toLowerCase()) ||
    fieldsIn(reloaded).some((field) => field.name === name && field.value === value);
  const selects = ({ screen }: Observation) =>
    `${screen.controls
      .map(({ field }) => field?.value ?? "")
      .filter(Boolean)
      .slice(0, 3)}`;
  const isAdding = reloaded.screen.controls.length >= open.screen.controls.length;
  const [fewer, more] = isAdding ? [open, reloaded] : [reloaded, open];
  return (
    open.screen.address === reloaded.screen.address &&
    formsIn(open) === formsIn(reloaded) &&
    namesIn(fewer).every((name) => namesIn(more).includes(name)) &&
    fieldsIn(open).every(isAsBefore) &&
    selects(more).startsWith(selects(fewer))
  );
}

/** The marks that the page should have gained or lost by the write, and didn't. */
function unmovedMarks(scene: Scene): { added: string[]; removed: string[] } {
  const { before, after } = scene;
  const shown = marksIn(textOf(after));
  // A page that polls or listens to Realtime hears of the change in its own time.
  const staysPut = after.screen.address === before?.screen.address && !after.screen.isLive;
  if (!before || after.traffic.writes.length === 0 || !staysPut) {
    return { added: [], removed: [] };
  }
  const isDelete = after.traffic.works.some((operation) => operation.startsWith("DELETE "));
  const saved = typedMarks(scene).filter((mark) => sentIn(after).includes(mark));
  return {
    added: saved.some((mark) => shown.includes(mark)) ? [] : saved,
    removed: isDelete && textOf(before) === textOf(after) ? shown : [],
  };
}

export const changeIsShown: Agreement = {
  name: "change is shown",
  subjects: (scene) => (Object.values(unmovedMarks(scene)).flat().length > 0 ? [moveOf(scene)] : []),
  async test(_, scene, probe) {
    const { added, removed } = unmovedMarks(scene);
    const { after } = scene;
    const reloaded = await probe([{ reload: true }]);
    const shown = reloaded ? marksIn(textOf(reloaded)) : [];
    const differs = added.some((one) => shown.includes(one)) || removed.some((one) => !shown.includes(one));
    if (!reloaded || reloaded.findings.length > 0 || !differs || !isSameView(after, reloaded)) {
      return undefined;
    }
    const [target = ""] = after.traffic.writes;
    return {
      message: `After "${buttonOf(scene)}" the change is stored, and the page shows it only after a reload. Load the data again, or update what is shown.`,
      places: formOf(scene)?.places,
      request: {
        call: {
          target: target.replace(/^\w+\//, ""),
          methods: ["insert", "upsert", "update", "delete"],
          columns: [],
        },
      },
    };
  },
};
