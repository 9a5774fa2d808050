// A check can't tell which of two sums is right. It can tell that a figure has stopped following what it is made of.
import {
  type Agreement,
  type AgreementFacts,
  buttonOf,
  isCutOff,
  isSameLook,
  marksIn,
  placesOf,
  type Scene,
  type Sight,
  viewOf,
  wentWell,
} from "./agreement.ts";
import { linesOf, namedFigures, numbersIn } from "./figures.ts";

const MAX_KEPT = 40;
const MAX_QUOTED = 40;

type Shown = Pick<Scene["after"], "screen">;
type Figure = { number: string; line: string };

/** A line such as "2 of 5 done" has several. */
function figuresOn(seen: Shown): Map<string, Figure> {
  return new Map(
    [...namedFigures(seen, { acrossVersions: true })].flatMap(([name, line]) =>
      numbersIn(line).map((number, at, all) => [`${name} ${at}/${all.length}`, { number, line }] as const),
    ),
  );
}

const isZero = (number: string): boolean => !/[1-9]/.test(number);

/** The figures that aren't zero. A row's own are held to their columns. */
export function countedOn(seen: Shown): Sight["counted"] {
  const counted = [...figuresOn(seen)].filter(
    ([name, { number }]) => !isZero(number) && !/sample[a-j]/i.test(name),
  );
  return counted.length > 0
    ? Object.fromEntries(counted.slice(0, MAX_KEPT).map(([name, { number }]) => [name, number]))
    : undefined;
}

/** The figures that the page has before and after the move, and whether it changed each. */
function courseOf({ before, after }: Scene): Map<string, boolean> {
  const earlier = before?.route === after.route ? figuresOn(before) : undefined;
  return new Map(
    [...figuresOn(after)].flatMap(([name, { number }]) => {
      const was = earlier?.get(name)?.number;
      return was === undefined ? [] : [[name, was !== number] as const];
    }),
  );
}

/** Another order of a list puts another row under the same click, and another choice in a select's place. */
const causeOf = (scene: Scene): string =>
  JSON.stringify([
    viewOf(scene),
    scene.after.traffic.works.toSorted(),
    scene.after.entered.flatMap(({ label }) => (label && marksIn(label).length === 0 ? [label] : [])),
    scene.after.screen.effects.row?.own[0],
  ]);

export function movedIn(scene: Scene): Sight["moved"] {
  const names = [...courseOf(scene)].flatMap(([name, hasMoved]) => (hasMoved ? [name] : []));
  return names.length > 0 ? { cause: causeOf(scene), names: names.slice(0, MAX_KEPT) } : undefined;
}

/** With its neighbours, since a bare number's label may stand on either side. */
function quoted(name: string, seen: Shown): string {
  const { line = "" } = figuresOn(seen).get(name) ?? {};
  const lines = linesOf(seen);
  const isAt = (index: number) =>
    figuresOn({ screen: { ...seen.screen, text: lines.slice(Math.max(0, index - 1), index + 2) } }).has(name);
  const at = lines.findIndex((one, index) => one === line && isAt(index));
  const around = /\p{L}{2}.*\p{L}{2}/u.test(line)
    ? [line]
    : seen.screen.text.slice(Math.max(0, at - 1), at + 2);
  return `"${around.map((one) => one.slice(0, MAX_QUOTED)).join(" · ")}"`;
}

function fallenToZero(scene: Scene, { sight, isAtHead }: AgreementFacts): string[] {
  const { after } = scene;
  const isWhole = after.route === sight?.route && !isCutOff(after) && after.screen.tone !== "error";
  const names = isAtHead || (isSameLook(scene, sight) && isWhole) ? Object.keys(sight?.counted ?? {}) : [];
  const figures = names.length > 0 ? figuresOn(after) : undefined;
  return names.filter((name) => {
    const number = figures?.get(name)?.number;
    return number === undefined ? isAtHead : isZero(number);
  });
}

export const figureStillCounts: Agreement = {
  name: "figure still counts",
  kind: "regression",
  needs: "rows",
  isPersonal: true,
  subjects: fallenToZero,
  test: async (name, { after }) => ({
    message: `Before this change a figure on ${after.route} counted what had been saved, and with the same records it is now zero: ${quoted(name, after)}. Look at its filter, and at the field that it adds up.`,
  }),
};

function standingStill(scene: Scene, { sight, isAtHead }: AgreementFacts): string[] {
  const { cause, names = [] } = sight?.moved ?? {};
  const course =
    cause && (isAtHead || (wentWell(scene) && cause === causeOf(scene))) ? courseOf(scene) : undefined;
  return names.filter((name) => (isAtHead ? !course?.get(name) : course?.get(name) === false));
}

export const figureStillMoves: Agreement = {
  name: "figure still moves",
  kind: "regression",
  needs: "records",
  subjects: standingStill,
  test: async (name, scene) => ({
    message: `Before this change "${buttonOf(scene)}" changed a figure that now stays as it is: ${quoted(name, scene.after)}. Look at what the figure is worked out from, and when.`,
    places: placesOf(scene),
  }),
};
