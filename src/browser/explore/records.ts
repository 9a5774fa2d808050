// Which moves make the records that a move meets, and which show those that it makes.
import {
  byOrder,
  feeds,
  type Graph,
  hasSaved,
  type Links,
  MEMBER,
  type Move,
  pathTo,
  readsOnPathTo,
} from "./graph.ts";

export const isBefore = (one: Move, other: Move): boolean =>
  (one.trace?.order ?? Infinity) < (other.trace?.order ?? Infinity);

/** The saves whose records this move meets. */
export function providers(graph: Graph, move: Move, links: Links): Move[] {
  const reads = [...readsOnPathTo(graph, move), ...(move.trace?.writes ?? [])];
  return graph.moves
    .filter(
      (other) =>
        hasSaved(other) &&
        !other.last &&
        isBefore(other, move) &&
        feeds(other.trace?.writes ?? [], reads, links),
    )
    .sort(byOrder);
}

/** Of its providers, the ones that it goes through, or whose record it names. */
export function ownProviders(graph: Graph, move: Move, saves: Move[]): Move[] {
  const path = pathTo(graph, move);
  const named = JSON.stringify(path.map(({ key, trace }) => [key, trace?.steps]));
  return saves.filter((save) => path.includes(save) || RegExp(`sample${save.id}\\D`).test(named));
}

/** Its own, and the first to add each kind of record: a full and a sparse one. */
export function fewProviders(graph: Graph, move: Move, saves: Move[], { withSparse = true } = {}): Move[] {
  const firsts = new Map<string, Move>();
  for (const save of saves.toReversed()) {
    const isSparse = withSparse && save.variant !== undefined && save.variant.fills !== "all";
    for (const added of save.trace?.results.filter((one) => !/^(PATCH|DELETE|opens) /.test(one)) ?? []) {
      firsts.set(`${added} ${isSparse} ${save.who === move.who}`, save);
    }
  }
  return [...new Set([...ownProviders(graph, move, saves), ...firsts.values()])];
}

/** The moves that show what this one saves, which may now have another form. */
export function readers(graph: Graph, move: Move, links: Links): Move[] {
  const writes = move.trace?.writes ?? [];
  return graph.moves.filter((other) =>
    move.isWayIn
      ? other.kind === "page" && other.round === MEMBER
      : !hasSaved(other) && isBefore(move, other) && feeds(writes, other.trace?.reads ?? [], links),
  );
}
