// Which moves make the records that a move meets, and which show those that it makes.
import type { Step } from "../../api/journeys.ts";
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
  type Trace,
  waysTo,
} from "./graph.ts";

export const isBefore = (one: Move, other: Move): boolean =>
  (one.trace?.order ?? Infinity) < (other.trace?.order ?? Infinity);

/** What happens on fewer pages than this is no part of every page. */
const MIN_FRAMED_PAGES = 3;

/** The routes of a person's pages that pass this test. */
function routesWhere({ moves }: Graph, who: string, passes: (trace: Trace) => boolean): Set<string> {
  const pages = moves.filter((move) => move.kind === "page" && move.who === who);
  return new Set(pages.flatMap(({ trace }) => (trace && passes(trace) ? [trace.route] : [])));
}

/** The tables that the app writes to whenever a page is opened, so that following a link is no save. */
export function visitLogs(graph: Graph, who: string): string[] {
  const written = graph.moves.flatMap(({ kind, trace }) => (kind === "page" && trace?.writes) || []);
  return [...new Set(written)].filter(
    (table) => routesWhere(graph, who, ({ writes }) => writes.includes(table)).size >= MIN_FRAMED_PAGES,
  );
}

/** Of the tables in `readBy`, those that only the frame around most pages reads on the way to this move, as a bell does. */
export function frameReads(graph: Graph, move: Move, readBy: Record<string, string[]>): string[] {
  const ran = pathTo(graph, move).flatMap(({ trace }) => Object.keys(trace?.code ?? {}));
  const most = Math.max(MIN_FRAMED_PAGES, routesWhere(graph, move.who, () => true).size / 2);
  const isFrame = (file: string) =>
    routesWhere(graph, move.who, ({ code }) => Object.hasOwn(code, file)).size >= most;
  return Object.entries(readBy).flatMap(([table, files]) => {
    const here = files.filter((file) => ran.includes(file));
    return here.length > 0 && here.every(isFrame) ? [table] : [];
  });
}

export const addsTo = ({ kind, trace }: Move, tables: string[]): boolean =>
  kind === "form" &&
  (trace?.sight.stored ?? []).some(({ table, added }) => added > 0 && tables.includes(table));

/** If the move deleted from one of these tables, the steps by which its maker adds to it. */
export function addingAfter(graph: Graph, { who, trace }: Move, tables: string[]): Step[] | undefined {
  const emptied = tables.filter((table) => trace?.results.includes(`DELETE ${table}`));
  const adder = graph.moves.find((move) => move.who === who && addsTo(move, emptied));
  return adder?.trace && [...(waysTo(graph, adder)[0] ?? []), ...adder.trace.steps];
}

/** The saves whose records this move meets, other than by reading these tables. */
export function providers(graph: Graph, move: Move, links: Links, ignored: string[] = []): Move[] {
  const reads = [
    ...readsOnPathTo(graph, move).filter((target) => !ignored.includes(target)),
    ...(move.trace?.writes ?? []),
  ];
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
