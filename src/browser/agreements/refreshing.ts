// What a reload shows was shown without one.
import type { Observation } from "../actor.ts";
import { feeds } from "../explore/graph.ts";
import {
  type Agreement,
  type Breach,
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
import { namedFigures, wordsOf } from "./figures.ts";

/** A page that polls or listens to a changed table hears of the change in its own time. */
function staysPut({ before, after }: Scene): boolean {
  const { screen, traffic } = after;
  const changed = ["*", ...traffic.writes, ...(traffic.stored ?? []).map(({ table }) => table)];
  const mayHear = screen.hearsOf.some((table) => changed.includes(table));
  return traffic.writes.length > 0 && screen.address === before?.screen.address && !mayHear;
}

const isDelete = ({ after }: Scene): boolean =>
  after.traffic.works.some((operation) => operation.startsWith("DELETE "));

function shownLate(scene: Scene, what: string): Breach {
  const [target = ""] = scene.after.traffic.writes;
  const methods = ["insert", "upsert", "update", "delete"];
  return {
    message: `After "${buttonOf(scene)}" the change is stored, and ${what}. Load the data again, or update what is shown.`,
    places: formOf(scene)?.places,
    request: { call: { target: target.replace(/^\w+\//, ""), methods, columns: [] } },
  };
}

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

const sentMarks = (scene: Scene): string[] =>
  typedMarks(scene).filter((mark) => sentIn(scene.after).includes(mark));

/** The marks that the page should have gained or lost by the write, and didn't. */
function unmovedMarks(scene: Scene): { added: string[]; removed: string[] } {
  const { before, after } = scene;
  if (!before || !staysPut(scene)) {
    return { added: [], removed: [] };
  }
  const shown = marksIn(textOf(after));
  const saved = sentMarks(scene);
  return {
    added: saved.some((mark) => shown.includes(mark)) ? [] : saved,
    removed: isDelete(scene) && `${marksIn(textOf(before))}` === `${shown}` ? shown : [],
  };
}

export const changeIsShown: Agreement = {
  name: "change is shown",
  subjects: (scene) => (Object.values(unmovedMarks(scene)).flat().length > 0 ? [moveOf(scene)] : []),
  async test(_, scene, probe) {
    const { added, removed } = unmovedMarks(scene);
    const reloaded = await probe([{ reload: true }]);
    const shown = reloaded ? marksIn(textOf(reloaded)) : [];
    const differs = added.some((one) => shown.includes(one)) || removed.some((one) => !shown.includes(one));
    return reloaded?.findings.length === 0 && differs && isSameView(scene.after, reloaded)
      ? shownLate(scene, "the page shows it only after a reload")
      : undefined;
  },
};

/** The saved line that begins two alike rows, one right after the other. */
function doubledLine(scene: Scene): string | undefined {
  const { text } = scene.after.screen;
  const saved = sentMarks(scene);
  const words = (start: number, end: number) => `${text.slice(start, end).map(wordsOf)}`;
  return text.find((line, at) => {
    const next = marksIn(line).some((mark) => saved.includes(mark)) ? text.indexOf(line, at + 1) : -1;
    return next > 0 && words(at, next) === words(next, 2 * next - at);
  });
}

/** A page that adds the row itself may hear of it from Realtime too. */
export const recordIsShownOnce: Agreement = {
  name: "record is shown once",
  subjects: (scene) => (scene.after.traffic.writes.length > 0 && doubledLine(scene) ? [moveOf(scene)] : []),
  async test(_, scene, probe) {
    const doubled = doubledLine(scene);
    const countIn = (seen?: Observation) => seen?.screen.text.filter((line) => line === doubled).length ?? 0;
    const fresh = countIn(await probe(scene.way, { isTelling: true }));
    return fresh > 0 && fresh < countIn(scene.after)
      ? {
          message: `After "${buttonOf(scene)}" the page shows the record twice, and after a reload once. Add it to the list in one place, or skip an id that is there.`,
          places: formOf(scene)?.places,
        }
      : undefined;
  },
};

const countOf = (name: string, { screen }: Observation): number =>
  screen.controls.filter((control) => control.name === name).length;

/** A click stored something, and nothing in the page says so. */
function changedNothing({ steps, before, after }: Scene): boolean {
  const look = (seen?: Observation) =>
    `${seen?.screen.text} ${seen?.screen.controls.map(({ name, isCurrent }) => `${name} ${isCurrent}`)}`;
  return (
    steps.every((step) => "click" in step) && !after.screen.effects.handedOver && look(before) === look(after)
  );
}

function unmovedFigures(scene: Scene): [string, string][] {
  const { before, after } = scene;
  // A click that opens something may count a view, which nobody waits to see.
  const isMeant = formOf(scene) || isDelete(scene) || changedNothing(scene);
  const earlier = before && isMeant && !after.screen.isCovered ? namedFigures(before) : undefined;
  return [...namedFigures(after)].filter(([name, line]) => earlier?.get(name) === line);
}

/** The same steps lead to the same view, so what is other there than before the write comes of the write. */
export const restIsRefreshed: Agreement = {
  name: "rest is refreshed",
  subjects(scene, { links }) {
    const { writes, notReadAgain } = scene.after.traffic;
    const mayBeStale = staysPut(scene) && feeds(writes, notReadAgain, links);
    return mayBeStale && (unmovedFigures(scene).length > 0 || changedNothing(scene)) ? [moveOf(scene)] : [];
  },
  async test(_, scene, probe) {
    const button = buttonOf(scene);
    const staleIn = (fresh?: Observation): string | undefined => {
      if (!fresh || fresh.findings.length > 0 || fresh.screen.address !== scene.after.screen.address) {
        return undefined;
      }
      const figures = namedFigures(fresh);
      const [name = "", line] =
        unmovedFigures(scene).find(([one, old]) => (figures.get(one) ?? old) !== old) ?? [];
      if (line) {
        return `the page reads "${line.slice(0, 80)}" until a reload makes it "${figures.get(name)?.slice(0, 80)}"`;
      }
      const isUsedUp = changedNothing(scene) && countOf(button, fresh) < countOf(button, scene.after);
      return isUsedUp ? "the page goes on offering it until a reload" : undefined;
    };
    const stale = staleIn(await probe(scene.way, { isTelling: true }));
    // A count of visits or a drawn number is another at each load.
    return stale && stale === staleIn(await probe(scene.way)) ? shownLate(scene, stale) : undefined;
  },
};
