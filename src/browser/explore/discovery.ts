// Adds to the graph what a move brought up, and takes out what is no longer there.
import type { Context } from "./comparing.ts";
import { addMove, type Graph, isWaiting, MAX_WAY, type Move, pathTo, type Trace } from "./graph.ts";
import { newMoves, offersIn, onwardMove, type Seen, type Touched } from "./offers.ts";
import { passOn } from "./succession.ts";

type Parts = Context & { graph: Graph; touched: Touched };

/** Adds what is new in the page, and says whether the move brought anything up. */
export function discover(
  parent: Move,
  { seen, before }: { seen: Seen; before?: Seen },
  round: string,
  parts: Parts,
): boolean {
  const { graph, player, touched, walk, facts } = parts;
  const trace = parent.trace as Trace;
  const isOriginal = ({ who, trace: other }: Move) =>
    who === parent.who &&
    other &&
    other.look === trace.look &&
    other.route !== trace.route &&
    other.order < trace.order;
  if (trace.look && graph.moves.some(isOriginal)) {
    return false;
  }
  const offers = offersIn(seen, player.routes);
  passOn(graph, parent, offers);
  const keys = new Set(offers.map(({ key }) => key));
  const path = pathTo(graph, parent);
  for (const move of graph.moves.filter(({ who, kind }) => who === parent.who && kind !== "page")) {
    const isCutOff = () =>
      pathTo(graph, move)
        .slice(0, -1)
        .some(({ status }) => status === "gone");
    if (move.from === parent.id && isWaiting(move) && !keys.has(move.key)) {
      move.status = "gone";
    } else if (keys.has(move.key) && move.status !== "done" && !path.includes(move) && isCutOff()) {
      // What led to it has another name now.
      move.from = parent.id;
      move.status = move.status === "gone" ? "waiting" : move.status;
    }
  }
  for (const draft of newMoves({ seen, before }, parent, round, {
    graph,
    routes: player.routes,
    touched,
    numbered: facts?.numbered,
  })) {
    addMove(graph, draft);
  }
  const isNew = graph.moves.some(
    ({ from, key, isOnward, status }) =>
      from === parent.id && keys.has(key) && !isOnward && status !== "gone",
  );
  if (isNew && parent.kind !== "page" && walk.sinceLoad.length <= MAX_WAY) {
    trace.sinceLoad = walk.sinceLoad;
  }
  return isNew;
}

/** The move isn't where it was. The search ended where its untried neighbours should be too, so they needn't each have one. */
export function giveUp(move: Move, { graph, walk, player }: Parts): void {
  const keys =
    walk.here && !walk.isBroken ? offersIn(walk.here, player.routes).map(({ key }) => key) : undefined;
  const isLikewise = (other: Move) =>
    keys !== undefined &&
    isWaiting(other) &&
    !other.trace &&
    !keys.includes(other.key) &&
    (["who", "from", "round", "last"] as const).every((part) => other[part] === move[part]);
  for (const lost of [move, ...(move.trace ? [] : graph.moves.filter(isLikewise))]) {
    lost.status = "gone";
  }
}

/** Adds the next step of a wizard or a quiz. */
export function pressOn(parent: Move, change: Parameters<typeof onwardMove>[0], parts: Parts): void {
  const { graph, player, touched, isFirst } = parts;
  const draft = onwardMove(change, parent, { graph, routes: player.routes, touched });
  const { text, controls } = change.after.screen;
  // A button that only goes to and fro comes back to a page that was seen.
  if (draft && isFirst(JSON.stringify([draft.who, draft.key, text, controls.map(({ name }) => name)]))) {
    const isSame = (move: Move) =>
      move.key === draft.key && move.who === draft.who && !move.trace && !move.last;
    for (const move of graph.moves.filter((one) => isSame(one) && isWaiting(one))) {
      move.status = "gone";
    }
    addMove(graph, draft);
  }
}
