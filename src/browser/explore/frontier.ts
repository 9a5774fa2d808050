// Which move comes next.
import {
  fruitful,
  type Graph,
  hasSaved,
  isWaiting,
  knownFromOtherPages,
  MEMBER,
  type Move,
  RANKS,
  VISITOR,
} from "./graph.ts";

/** The page that is open, and the keys of what it offers. */
export type Position = { route: string; keys: ReadonlySet<string> };

type Outlook = {
  here?: Position;
  /** The budget may not last for all that waits. */
  isShort: boolean;
  variedShapes: ReadonlySet<string>;
  /** Who has used this form or control. */
  takers(key: string): string[];
};

const LATENESS = [undefined, "apart", "delete", "guest", "signOut"];
/** Each move that waits may bring up others, as a button does a dialog. */
const MOVES_PER_WAITING = 3;

const isSparse = ({ variant }: Move): boolean => variant !== undefined && variant.fills !== "all";

/** In order of importance. Less comes first. */
const CRITERIA: ((move: Move, outlook: Outlook) => number)[] = [
  ({ last }) => LATENESS.indexOf(last),
  // A toggle is switched off while the record that it belongs to is still there.
  ({ last, attempt }) => Number(last === "delete" && attempt !== "again"),
  ({ kind }) => Number(kind !== "page"),
  ({ isOnward, trace }) => Number(!isOnward || trace !== undefined),
  // What is taken again keeps its order, in which each move found the records that it needs.
  ({ trace }) => trace?.order ?? Number.MAX_SAFE_INTEGER,
  ({ isTouched }) => Number(!isTouched),
  ({ rank, shape = "" }, { variedShapes }) => Number(rank === RANKS.alike && !variedShapes.has(shape)),
  ({ who, key }, { isShort, takers }) =>
    Number(isShort && takers(key).some((other) => other !== who && other !== VISITOR)),
  // Everything is used once before anything is used in another way.
  (move, { isShort }) => (!isShort ? 0 : move.rank === RANKS.variant ? 2 : Number(isSparse(move))),
  // What is at hand needs no page load.
  ({ kind, key, route }, { here }) =>
    kind === "page" || here?.keys.has(key) ? 0 : route === here?.route ? 1 : 2,
  ({ rank, shape = "" }, { variedShapes }) =>
    rank === RANKS.alike && variedShapes.has(shape) ? RANKS.control : rank,
  ({ id }) => id,
];

/** Controls that look like the rows of a list, and yet mostly do different things, as tabs do. */
function variedShapesIn(graph: Graph, who?: string): Set<string> {
  const isFruitful = fruitful(graph);
  const taken = graph.moves.filter((move) => move.who === who && move.kind === "control" && move.trace);
  return new Set(
    [...Map.groupBy(taken, ({ shape = "" }) => shape)].flatMap(([shape, same]) =>
      same.filter(isFruitful).length >= Math.max(2, same.length / 2) ? [shape] : [],
    ),
  );
}

/** Someone else has filled the form in this way already, and got as far with it as this person does. */
function isRepeat(move: Move, sameKey: Move[]): boolean {
  const { who, rank, variant, choice, trace, isAccountForm } = move;
  const isFurther = (rank === RANKS.variant || isSparse(move)) && !move.attempt;
  if (!isFurther || trace || who === MEMBER || (who === VISITOR && isAccountForm)) {
    return false;
  }
  const savedBy = (person: string) => sameKey.some((one) => one.who === person && hasSaved(one));
  return sameKey.some(
    (other) =>
      other.trace &&
      other.who !== who &&
      JSON.stringify([other.variant, other.choice]) === JSON.stringify([variant, choice]) &&
      (savedBy(other.who) || !savedBy(who)),
  );
}

export function nextMove(
  graph: Graph,
  { here, budget = Infinity }: { here?: Position; budget?: number },
  isDue: (move: Move) => boolean,
): Move | undefined {
  const byKey = Map.groupBy(graph.moves, ({ key }) => key);
  const isKnown = knownFromOtherPages(graph);
  let best = graph.moves.filter(
    (move) => isWaiting(move) && isDue(move) && !isKnown(move) && !isRepeat(move, byKey.get(move.key) ?? []),
  );
  const isShort = best.length * MOVES_PER_WAITING > budget;
  const takers = (key: string) => (byKey.get(key) ?? []).flatMap(({ who, trace }) => (trace ? [who] : []));
  const outlook = { here, isShort, takers, variedShapes: variedShapesIn(graph, best[0]?.who) };
  for (const criterion of CRITERIA) {
    const least = Math.min(...best.map((move) => criterion(move, outlook)));
    best = best.filter((move) => criterion(move, outlook) === least);
  }
  return best[0];
}
