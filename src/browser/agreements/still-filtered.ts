// A filter that took rows out of a list still does, with one of its choices at least.
import type { Step } from "../../api/journeys.ts";
import { clickOn, entryFor } from "../explore/forms.ts";
import type { Control } from "../observations.ts";
import {
  type Agreement,
  buttonOf,
  marksIn,
  moveOf,
  placesOf,
  type Scene,
  viewOf,
  wentWell,
} from "./agreement.ts";
import { isFigure } from "./figures.ts";

const MAX_KEPT = 3;
const MAX_OTHERS = 5;

type Shown = Pick<Scene["after"], "screen">;

/** The lines of the first look that the second lacks, without counts and what a select shows of itself. */
function linesGone(first: Shown, second: Shown): string[] {
  const kept = new Set([...second.screen.text, ...first.screen.controls.map(({ field }) => field?.value)]);
  return first.screen.text.filter((line) => !kept.has(line) && (!isFigure(line) || marksIn(line).length > 0));
}

/** The other choices of the select that was used, or the other buttons that its line of markup drew. */
function otherChoices(scene: Scene): Step[] {
  const controls = scene.before?.screen.controls.filter(({ isFraming, href }) => !isFraming && !href) ?? [];
  const used = controls.find(({ name }) => name === buttonOf(scene));
  const originOf = ({ role, shape, places }: Control) =>
    JSON.stringify([role, shape, role === "tab" || places]);
  if (used?.field?.kind === "choice") {
    const { field } = used;
    return Array.from(
      { length: Math.min(field.choices ?? MAX_OTHERS, MAX_OTHERS) },
      (_, at) => entryFor(field, at) as Step,
    );
  }
  const others = controls.filter((one) => used && one.name !== used.name && originOf(one) === originOf(used));
  return others.slice(0, MAX_OTHERS).map((one) => clickOn(one) as Step);
}

function mayFilter(scene: Scene): boolean {
  const { before, after } = scene;
  const isQuiet = after.route === before?.route && after.traffic.writes.length === 0;
  return isQuiet && viewOf(scene) !== undefined && !after.screen.isCovered && !before.screen.isCovered;
}

/** Typed records first, since every check makes them again. */
export function hiddenBy(scene: Scene): string[] | undefined {
  const gone = scene.before && mayFilter(scene) ? linesGone(scene.before, scene.after) : [];
  const lines = gone.toSorted((a, b) => marksIn(b).length - marksIn(a).length).slice(0, MAX_KEPT);
  return lines.length > 0 && otherChoices(scene).length > 0 ? lines : undefined;
}

export const filterStillNarrows: Agreement = {
  name: "filter still narrows",
  kind: "regression",
  needs: "records",
  subjects(scene, { sight }) {
    const { before, after } = scene;
    const isDue =
      sight?.hid?.some((line) => before?.screen.text.includes(line)) && sight.view === viewOf(scene);
    if (!before || !isDue || !mayFilter(scene) || !wentWell(scene)) {
      return [];
    }
    // A new question or button may stand between the choice and its effect.
    const isAsItWas = linesGone(before, after).length + linesGone(after, before).length === 0;
    return isAsItWas && otherChoices(scene).length > 0 ? [moveOf(scene)] : [];
  },
  async test(_, scene, probe) {
    // A filter that wrongly hid these rows has been mended if it still hides some.
    for (const step of otherChoices(scene)) {
      const seen = await probe([step]);
      if (!seen || linesGone(scene.after, seen).length > 0) {
        return undefined;
      }
    }
    return {
      message: `Before this change "${buttonOf(scene)}" narrowed what ${scene.after.route} shows. Now every choice shows the same. Apply the choice to the list, and load or work it out again when the choice changes.`,
      places: placesOf(scene),
    };
  },
};
