// The ways to bring a finding about again from a fresh state, the shortest first.
import type { Step } from "../../api/journeys.ts";
import type { Agreement } from "../agreements/agreement.ts";
import { distinct, feeds, type Links } from "./graph.ts";

const MAX_SINGLE_TRIES = 2;

/** Steps that one person took. `entry` is how they got in. */
export type Deed = { entry: Step[]; steps: Step[] };
export type Save = Deed & { writes: string[] };

export type Circumstance = {
  entry: Step[];
  /** The ways to where the last steps were taken. */
  ways: Step[][];
  last: Step[];
  /** What the last steps read and wrote to. */
  targets: string[];
  /** What the pages on the way read. */
  readBefore: string[];
  saves: Save[];
  /** It is the lack of something, which fewer of these could bring about in any version of the app. */
  needs?: Agreement["needs"];
};

export const isSeed = (step: Step): boolean => "seed" in step;

/** One after another. A person gets in once, and an entry that goes on from another repeats none of it. */
export function inSequence(deeds: Deed[]): Step[] {
  let current: Step[] = [];
  return deeds.flatMap(({ entry, steps }) => {
    const goesOn = current.every((step, index) => step === entry[index]);
    const rest = goesOn ? entry.slice(current.length) : entry;
    current = entry;
    return [...rest, ...steps];
  });
}

export function attemptsFor(circumstance: Circumstance, links: Links): Step[][] {
  const { entry, ways, last, targets, readBefore, saves, needs } = circumstance;
  const [way = [], ...otherWays] = ways;
  const seeds = saves.filter(({ steps }) => steps.some(isSeed));
  const own = saves.filter((save) => !seeds.includes(save));
  const closest = own.filter(({ writes }) => feeds(writes, targets, links));
  const related = own.filter(({ writes }) => feeds(writes, [...readBefore, ...targets], links));
  const after = (before: Save[], steps = way) =>
    inSequence([...saves.filter((save) => before.includes(save)), { entry, steps: [...steps, ...last] }]);
  const singles = related.slice(-MAX_SINGLE_TRIES).reverse();
  return distinct([
    ...(needs === "rows" ? [after([...seeds, ...closest])] : []),
    // The short way may open a row's editor, which hides the row that was saved in it.
    ...(needs ? [way, ...otherWays.slice(0, 1)].map((steps) => after(closest, steps)) : []),
    after([]),
    ...singles.map((save) => after([save])),
    after(closest),
    after(related),
    ...otherWays.map((other) => after([], other)),
    after(seeds),
    after(own),
    after(saves),
  ]);
}
