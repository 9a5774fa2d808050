// Of the many moves that a change of code bears on, a few that between them meet it in every way.

import { meets, overlap, type Spans } from "../spans.ts";
import { ARRIVAL, byOrder, type Graph, hasSaved, type Links, type Move, pathTo } from "./graph.ts";
import { fewProviders, isBefore, providers, readers } from "./records.ts";
import { refusalsIn } from "./standing.ts";

/** So few are all taken again. */
const FEW = 6;
/** A page load takes about as long as this many clicks. */
const STEPS_PER_LOAD = 6;

export type Change = {
  /** The changed code. */
  spans: Spans;
  /** The files that hold it or use it. */
  files: string[];
  /** The controls of the components that these show are beside the change too. */
  thinned?: string[];
  /** Only words and classes in markup changed. */
  isOfLooks: boolean;
  links: Links;
};

export const codeOf = ({ trace }: Move): Spans => trace?.code ?? {};

/** The first file that names a control is often the UI kit's. */
export const isWrittenIn = ({ files }: Move, spans: Spans): boolean =>
  files.slice(0, 2).some((file) => Object.hasOwn(spans, file));

/** Names each stretch of these files that a move ran, so that two moves that ran the same have the same names. */
function stretchesRun(moves: Move[], files: string[]): (move: Move) => string[] {
  const bounds = files.map((file) => {
    const starts = new Set(moves.flatMap((move) => codeOf(move)[file]?.flat() ?? []));
    return [file, [...starts]] as const;
  });
  return (move) =>
    bounds.flatMap(([file, starts]) =>
      starts.flatMap((at) =>
        codeOf(move)[file]?.some(([start, end]) => start <= at && at < end) ? [`${file} ${at}`] : [],
      ),
    );
}

/** The cheapest moves that between them have all the `traits` of these. A visitor's pages are opened anyway. */
function covering(graph: Graph, moves: Move[], links: Links, traitsOf: (move: Move) => string[]): Move[] {
  const costOf = (move: Move) =>
    [...pathTo(graph, move), ...fewProviders(graph, move, providers(graph, move, links))]
      .flatMap(({ trace }) => trace?.steps ?? [])
      .reduce((sum, step) => sum + ("goto" in step ? STEPS_PER_LOAD : 1), 0);
  let rest = moves.toSorted(byOrder).map((move) => ({ move, traits: traitsOf(move), cost: costOf(move) }));
  const isFree = ({ kind, round, isWayIn }: Move) => isWayIn || (kind === "page" && round === ARRIVAL);
  const worthOf = ({ move, traits, cost }: (typeof rest)[number]) =>
    isFree(move) ? Infinity : traits.length / cost;
  const chosen: Move[] = [];
  for (rest = rest.filter(({ traits }) => traits.length > 0); rest.length > 0; ) {
    const best = rest.reduce((one, other) => (worthOf(other) > worthOf(one) ? other : one));
    const known = new Set(best.traits);
    chosen.push(best.move);
    rest = rest
      .map((one) => ({ ...one, traits: one.traits.filter((trait) => !known.has(trait)) }))
      .filter(({ traits }) => traits.length > 0);
  }
  return chosen;
}

/** Tells the saves whose form or whose request changed from those after which a changed list is merely drawn again. */
export function changedSaves({ moves }: Graph, { spans, isOfLooks }: Change): Move[] {
  const others = moves.filter((move) => move.kind !== "form" && !hasSaved(move)).map(codeOf);
  const ofSaves = Object.fromEntries(
    Object.entries(spans).map(([file, own]) => [
      file,
      own.filter((span) => others.every((code) => !meets(span, code[file]))),
    ]),
  );
  const isChanged = (move: Move) => isWrittenIn(move, spans) || overlap(ofSaves, codeOf(move));
  return isOfLooks ? [] : moves.filter((move) => (hasSaved(move) || move.isWayIn) && isChanged(move));
}

/**
 * The changed code runs on each page where it did, for each person among each set of rows, and on a page of each
 * role's own. Each control beside it is used, each branch of the code that uses it is taken, each kind of save is
 * made, and a changed form is sent with each of its choices.
 */
export function sampleOf(graph: Graph, reached: Move[], change: Change): Move[] {
  const { spans, files, thinned = [], isOfLooks } = change;
  if (reached.length <= FEW && !isOfLooks) {
    return reached;
  }
  const parents = new Set(graph.moves.map(({ from }) => from));
  const showsMore = ({ id, route, trace }: Move) =>
    parents.has(id) || trace?.route !== route || trace.showedText === true;
  const saves = new Set(changedSaves(graph, change));
  const stretches = stretchesRun(reached, isOfLooks ? [] : files);
  const refusals = refusalsIn(graph);
  const traitsOf = (move: Move): string[] => {
    const { key, who, round, kind, variant, choice, attempt, trace } = move;
    const ran = Object.entries(spans).flatMap(([file, own]) =>
      own.filter((span) => meets(span, codeOf(move)[file])).map((span) => `${file} ${span}`),
    );
    const isNear = isWrittenIn(move, spans) || move.files.some((file) => thinned.includes(file));
    const isBeside = kind !== "page" && isNear && (!isOfLooks || showsMore(move));
    return [
      ...ran.flatMap((span) => [`${span} on ${trace?.route}`, ...(isOfLooks ? [] : [`${span} in ${round}`])]),
      ...(!isOfLooks && refusals.has(move.id) ? ran.map((span) => `${span} lets in ${who}`) : []),
      ...(isBeside ? [`${key} ${isOfLooks ? "" : choice}`] : []),
      ...(saves.has(move) ? [`${key} by ${who}`, JSON.stringify([key, variant, attempt])] : []),
      ...(!isOfLooks && hasSaved(move) ? (trace?.results ?? []) : []),
      ...stretches(move),
      // Whether an old fault is still there.
      ...(trace?.faults ?? []),
      ...((!isOfLooks && trace?.sight.held) || []),
    ];
  };
  return covering(graph, reached, change.links, traitsOf);
}

/** For each kind of record, a few readers: on each page that shows one, and for the code that first ran then. */
export function fewReaders(graph: Graph, saves: Move[], links: Links): Move[] {
  const kinds = Map.groupBy(saves.toSorted(byOrder), ({ isWayIn, trace }) => `${isWayIn} ${trace?.writes}`);
  return [...kinds.values()].flatMap((same) => {
    const first = same[0] as Move;
    const all = readers(graph, first, links);
    const before = graph.moves.filter((move) => isBefore(move, first));
    const pages = all.filter(({ kind }) => kind === "page");
    const stretches = stretchesRun(
      [...pages, ...before],
      [...new Set(pages.map(codeOf).flatMap(Object.keys))],
    );
    const known = new Set(before.flatMap(stretches));
    const traitsOf = (move: Move) => [
      move.kind === "page" && move.trace?.sight.records.length === 0
        ? "page"
        : `${move.kind} ${move.trace?.route}`,
      ...(move.kind === "page" ? stretches(move).filter((one) => !known.has(one)) : []),
    ];
    return covering(graph, all, links, traitsOf);
  });
}
