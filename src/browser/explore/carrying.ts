// An app may hold a cart in memory alone. The pages that need it can be reached only by its own links.
import type { Observation } from "../actor.ts";
import type { Control } from "../observations.ts";
import { type Graph, hasSaved, type Move, pathTo } from "./graph.ts";

export const CARRYING = "carrying";

const originOf = ({ href, shape, places }: Control): string => JSON.stringify([href, shape, places]);

/** Whether the move stored nothing, and yet raised a count on a link or a button. */
export function raisedCount(before: Observation, { screen, traffic }: Observation): boolean {
  const earlier = Map.groupBy(before.screen.controls, originOf);
  const countOn = ({ name }: Control) => Number(/\d+/.exec(name)?.[0] ?? 0);
  const hasRisen = (control: Control) => {
    const [only, other] = earlier.get(originOf(control)) ?? [];
    return (
      only && !other && !control.field && countOn(control) > countOn(only) && !/sample\d/i.test(control.name)
    );
  };
  const isKept = traffic.writes.length + screen.storage.changed.length > 0;
  return !isKept && screen.address === before.screen.address && screen.controls.some(hasRisen);
}

export const isCarrying = (graph: Graph, move: Move): boolean =>
  pathTo(graph, move).some(({ trace }) => trace?.raisedCount);

/** These tries of one form or button may have failed for an empty cart. */
export function lackedLoad(tries: Move[], graph: Graph): boolean {
  const hasFailed = ({ kind, trace }: Move) =>
    kind === "form" ? trace?.ending !== "sent" : trace?.sight.complains;
  return tries.every((move) => hasFailed(move) && !hasSaved(move) && !isCarrying(graph, move));
}
