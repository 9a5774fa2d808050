// Which move comes next.
import { type Graph, isWaiting, type Move, RANKS } from "./graph.ts";

/** The page that is open, and the keys of what it offers. */
export type Position = { route: string; keys: ReadonlySet<string> };

const LATENESS = [undefined, "delete", "guest", "signOut"];

/** In order of importance. Less comes first. */
const CRITERIA: ((move: Move, here?: Position) => number)[] = [
  ({ last }) => LATENESS.indexOf(last),
  // A toggle is switched off while the record that it belongs to is still there.
  ({ last, attempt }) => Number(last === "delete" && attempt !== "again"),
  ({ kind }) => Number(kind !== "page"),
  ({ isOnward, trace }) => Number(!isOnward || trace !== undefined),
  // What is taken again keeps its order, in which each move found the records that it needs.
  ({ trace }) => trace?.order ?? Number.MAX_SAFE_INTEGER,
  ({ isTouched }) => Number(!isTouched),
  ({ rank }) => Number(rank === RANKS.alike),
  // What is at hand needs no page load.
  ({ kind, key, route }, here) =>
    kind === "page" || here?.keys.has(key) ? 0 : route === here?.route ? 1 : 2,
  ({ rank }) => rank,
  ({ id }) => id,
];

export function nextMove(
  graph: Graph,
  here: Position | undefined,
  isDue: (move: Move) => boolean,
): Move | undefined {
  let best = graph.moves.filter((move) => isWaiting(move) && isDue(move));
  for (const criterion of CRITERIA) {
    const least = Math.min(...best.map((move) => criterion(move, here)));
    best = best.filter((move) => criterion(move, here) === least);
  }
  return best[0];
}
