// Which moves of an earlier version's graph must be taken again after a change, and which of them stay in the end.
import {
  byOrder,
  feeds,
  firstRunMoves,
  type Graph,
  hasSaved,
  type Links,
  MEMBER,
  type Move,
  pathTo,
  readsOnPathTo,
} from "./graph.ts";

/** What a change may alter. */
export type Reach = {
  /** Every move, as after a change of packages. */
  isWhole: boolean;
  /** How every page looks. */
  hasStyles: boolean;
  files: string[];
  /** Set if only words and classes in markup changed: the words that are no longer there. */
  lostWords?: string[];
  /** What the backend answers: tables and functions as a trace names them, or `*`. */
  targets: string[];
};

export function isReached(reach: Reach, ran: { files: string[]; targets: string[] }, links: Links): boolean {
  return (
    reach.isWhole ||
    ran.files.some((file) => reach.files.includes(file)) ||
    feeds(reach.targets, ran.targets, links) ||
    feeds(ran.targets, reach.targets, links)
  );
}

function isStale({ kind, files, trace }: Move, reach: Reach, links: Links): boolean {
  const ran = trace
    ? { files: trace.files, targets: [...trace.reads, ...trace.writes] }
    : { files, targets: [] };
  return isReached(reach, ran, links) || (kind === "page" && reach.hasStyles);
}

const isBefore = (one: Move, other: Move): boolean =>
  (one.trace?.order ?? Infinity) < (other.trace?.order ?? Infinity);

/** The moves whose records this one meets. */
function providers(graph: Graph, move: Move, links: Links): Move[] {
  const reads = [...readsOnPathTo(graph, move), ...(move.trace?.writes ?? [])];
  const saves = graph.moves.filter(
    (other) =>
      hasSaved(other) &&
      !other.last &&
      isBefore(other, move) &&
      feeds(other.trace?.writes ?? [], reads, links),
  );
  const [page] = pathTo(graph, move);
  return [...saves, ...graph.moves.filter(({ id }) => id === page?.from)];
}

/** The moves that show what this one saves, which may now have another form. */
function readers(graph: Graph, move: Move, reach: Reach, links: Links): Move[] {
  const writes = hasSaved(move) ? (move.trace?.writes ?? []) : [];
  return graph.moves.filter((other) =>
    move.isWayIn
      ? other.kind === "page" &&
        other.round === MEMBER &&
        move.files.some((file) => reach.files.includes(file))
      : !hasSaved(other) && isBefore(move, other) && feeds(writes, other.trace?.reads ?? [], links),
  );
}

/** After a change of looks, each sight is seen once more, and a control is used again only if it has another name. */
function showingLooks(graph: Graph, reached: Move[], lostWords: string[]): Move[] {
  const isRenamed = ({ name, trace }: Move) =>
    lostWords.some((words) => JSON.stringify([name, trace?.steps]).includes(words));
  const renamed = reached.filter(isRenamed);
  const parents = new Set(graph.moves.map(({ from }) => from));
  const showsMore = ({ id, kind, route, trace }: Move) =>
    kind === "page" || parents.has(id) || trace?.route !== route || trace.showedText === true;
  const sightOf = ({ key, trace }: Move) => `${key} ${trace?.route} ${trace?.offers}`;
  // The last to meet a sight met the most rows in it.
  const sights = new Map(
    reached
      .filter((move) => move.trace && showsMore(move))
      .sort(byOrder)
      .map((move) => [sightOf(move), move]),
  );
  return [
    ...sights.values(),
    ...renamed,
    ...graph.moves.filter(({ id }) => renamed.some(({ from }) => from === id)),
  ];
}

/** The graph as an exploration of the changed app starts from it. */
export function reopened(earlier: Graph, reach: Reach, links: Links): Graph {
  const reached = earlier.moves.filter((move) => isStale(move, reach, links));
  const lostWords = reach.isWhole ? undefined : reach.lostWords;
  const stale = new Set(lostWords ? showingLooks(earlier, reached, lostWords) : reached);
  // One record of a form is enough to show how its row looks.
  const isNeeded = (move: Move) =>
    !lostWords ||
    !earlier.moves.some(
      (other) => other.key === move.key && other.who === move.who && hasSaved(other) && isBefore(other, move),
    );
  const again = new Set(stale);
  for (const move of again) {
    for (const provider of providers(earlier, move, links).filter(isNeeded)) {
      again.add(provider);
    }
  }
  const more = [
    ...(lostWords ? [] : reached).flatMap((move) => readers(earlier, move, reach, links)),
    ...earlier.moves.filter(({ isWayIn }) => isWayIn),
    ...firstRunMoves(earlier),
  ];
  for (const move of more) {
    again.add(move);
  }
  const statusOf = (move: Move) => (again.has(move) ? "waiting" : move.trace ? "carried" : "left");
  return {
    moves: earlier.moves.map((move) => ({ ...move, status: statusOf(move), isTouched: stale.has(move) })),
  };
}

/** The graph as it is kept. A move that wasn't found only because this check made fewer records stays. */
export function settled(graph: Graph): Graph {
  const isLost = ({ status, trace, isTouched }: Move) => status === "gone" && (!trace || isTouched === true);
  const statusOf = ({ status, trace, isTouched }: Move) => {
    if (status !== "waiting" && status !== "gone") {
      return status;
    }
    return trace && !isTouched ? "carried" : "left";
  };
  // A move that was taken here keeps the way to it, whatever else became of that.
  const kept = graph.moves.filter((move) => move.status === "done" || !pathTo(graph, move).some(isLost));
  const needed = new Set(kept.flatMap((move) => pathTo(graph, move)));
  return {
    moves: graph.moves
      .filter((move) => needed.has(move))
      .map((move) => ({ ...move, status: statusOf(move) })),
  };
}
