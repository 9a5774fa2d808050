// Which moves of an earlier version's graph must be taken again after a change, and which of them stay in the end.

import { type Hunk, moved, overlap, type Spans, WHOLE_FILE } from "../spans.ts";
import { firstRunMoves } from "./first-run.ts";
import { feeds, filesOf, type Graph, hasSaved, type Links, type Move, pathTo } from "./graph.ts";
import { fewProviders, frameReads, ownProviders, providers, readers } from "./records.ts";
import { changedSaves, codeOf, fewReaders, isWrittenIn, sampleOf } from "./sample.ts";

const MAX_LEADS = 20;

/** What a change may alter. */
export type Reach = {
  /** Every move, as after a change of packages. */
  isWhole: boolean;
  /** How every page looks. */
  hasStyles: boolean;
  /** The changed code, where it stood before. */
  spans: Spans;
  /** The files that hold that code, or use it. */
  files: string[];
  /** The files that show a changed component, or show one that does. */
  holders: string[];
  /** The files that show fewer components, or give them fewer handlers. That leaves no changed code to run. */
  thinned?: string[];
  /** The tables from which nothing flows to the changed code, each with the files that read it. */
  apart?: Record<string, string[]>;
  /** By changed script. */
  edits: Record<string, Hunk[]>;
  /** Set if only words and classes in markup changed: the words that are no longer there. */
  lostWords?: string[];
  /** What the backend answers: tables and functions as a trace names them, or `*`. */
  targets: string[];
};

/** Whether the backend, or the app as a whole, may treat these requests differently. */
export function reachesData(reach: Reach, targets: string[], links: Links): boolean {
  return reach.isWhole || feeds(reach.targets, targets, links) || feeds(targets, reach.targets, links);
}

/** A control with another name is another move, which is found by opening its place again. */
function renamed(graph: Graph, reached: Move[], lostWords: string[] = []): Move[] {
  const own = reached.filter(({ name, trace }) =>
    lostWords.some((words) => JSON.stringify([name, trace?.steps]).includes(words)),
  );
  return [...own, ...graph.moves.filter(({ id }) => own.some(({ from }) => from === id))];
}

/** Those that ran the changed code, and those that go on from one of them in code that uses it. */
function reachedByCode(graph: Graph, { spans, files }: Reach, isSampled: boolean): Move[] {
  const direct = new Set(graph.moves.filter((move) => overlap(spans, codeOf(move))));
  const isUntraced = (file: string) => spans[file]?.[0]?.[1] === WHOLE_FILE[1];
  return graph.moves.filter((move) => {
    const own = (move.trace ? filesOf(move.trace) : move.files).filter((file) => files.includes(file));
    // One that was never taken is worth it if nothing else runs the change.
    const isNear = move.trace
      ? own.some(isUntraced) || pathTo(graph, move).some((one) => direct.has(one))
      : direct.size === 0;
    return own.length > 0 && (isNear || !isSampled);
  });
}

/** If a changed file never ran, the controls around it that a budget left out may lead there. */
function leads({ moves }: Graph, { spans, holders }: Reach): Move[] {
  const hasRun = (file: string) => moves.some((move) => Object.hasOwn(codeOf(move), file));
  const isLead = ({ kind, status, last, files, key }: Move) =>
    kind === "control" &&
    status === "left" &&
    !last &&
    !moves.some((other) => other.key === key && other.trace) &&
    files.slice(0, 2).some((file) => holders.includes(file));
  return Object.keys(spans).every(hasRun) ? [] : moves.filter(isLead).slice(0, MAX_LEADS);
}

/**
 * The graph as an exploration of the changed app starts from it. Unless `isSampled`, every move that ran a changed
 * file is taken again, with every record that it met.
 */
export function reopened({ moves }: Graph, reach: Reach, links: Links, { isSampled = true } = {}): Graph {
  // What was offered and then not found again is looked for once more only if the change may have a part in that.
  const mayBeBack = (move: Move) =>
    !isSampled || reach.isWhole || reach.targets.length > 0 || isWrittenIn(move, reach.spans);
  const earlier = { moves: moves.filter((move) => move.status !== "gone" || !mayBeBack(move)) };
  const change = { ...reach, links, isOfLooks: reach.lostWords !== undefined };
  const targetsOf = ({ trace }: Move) => (trace ? [...trace.reads, ...trace.writes] : []);
  // A changed Edge Function is changed code, so its callers needn't meet every record again.
  const ofData = {
    ...reach,
    targets: reach.targets.filter((one) => !isSampled || !one.startsWith("functions/")),
  };
  const byData = earlier.moves.filter(
    (move) => reachesData(ofData, targetsOf(move), links) || (move.kind === "page" && reach.hasStyles),
  );
  const callers = earlier.moves.filter(
    (move) => !byData.includes(move) && targetsOf(move).some((target) => reach.targets.includes(target)),
  );
  const byCode = [...reachedByCode(earlier, reach, isSampled), ...leads(earlier, reach)];
  const [untried, tried] = [byCode.filter(({ trace }) => !trace), byCode.filter(({ trace }) => trace)];
  const inFull = new Set([...byData, ...(isSampled ? [] : byCode)]);
  const sample = isSampled
    ? [
        ...untried,
        ...callers,
        ...sampleOf(earlier, tried, change),
        ...renamed(earlier, tried, reach.lostWords),
      ]
    : [];
  const touched = new Set([...inFull, ...byCode, ...sample]);

  const saves = [
    ...changedSaves(earlier, change).filter((move) => touched.has(move)),
    ...callers.filter(hasSaved),
  ];
  const chosen = new Set([...inFull, ...sample, ...(isSampled ? fewReaders(earlier, saves, links) : [])]);
  const again = new Set(chosen);
  const lacking = new Set<Move>();
  for (const move of again) {
    const path = pathTo(earlier, move);
    const all = providers(earlier, move, links);
    const few = () => {
      const near = providers(earlier, move, links, frameReads(earlier, move, reach.apart ?? {}));
      return fewProviders(earlier, move, near, { withSparse: !change.isOfLooks });
    };
    const needed = inFull.has(move)
      ? all
      : [...new Set([...ownProviders(earlier, move, all), ...(chosen.has(move) ? few() : [])])];
    for (const provider of [...needed, ...earlier.moves.filter(({ id }) => id === path[0]?.from)]) {
      again.add(provider);
      if (inFull.has(move)) {
        inFull.add(provider);
      }
    }
    if (needed.length < all.length && !isWrittenIn(move, reach.spans)) {
      lacking.add(move);
    }
  }
  const more = [
    ...[...byData, ...(isSampled ? [] : byCode)]
      .filter((move) => hasSaved(move) || saves.includes(move))
      .flatMap((move) => readers(earlier, move, links)),
    ...earlier.moves.filter(({ isWayIn }) => isWayIn),
    ...firstRunMoves(earlier),
  ];
  for (const move of more) {
    again.add(move);
  }

  const reopen = (move: Move): Move => {
    const { trace } = move;
    const [isTouched, isAgain] = [touched.has(move), again.has(move)];
    return {
      ...{ ...move, isTouched, mayLackRecords: lacking.has(move) },
      status: move.status === "gone" ? "gone" : isAgain ? "waiting" : trace ? "carried" : "left",
      trace: trace && {
        ...trace,
        code: moved(trace.code, reach.edits),
        // The move that stands for this one tells whether they are still there.
        faults: isTouched && !isAgain ? [] : trace.faults,
      },
    };
  };
  return { moves: earlier.moves.map(reopen) };
}

/** The graph as it is kept. A move that wasn't found only because this check made fewer records stays. */
export function settled(graph: Graph): Graph {
  const isLost = ({ status, trace, isTouched, mayLackRecords }: Move) =>
    status === "gone" && (!trace || (isTouched === true && !mayLackRecords));
  const statusOf = ({ status, trace, isTouched, mayLackRecords }: Move) => {
    if (status !== "waiting" && (status !== "gone" || !trace)) {
      return status;
    }
    return trace && (!isTouched || (status === "gone" && mayLackRecords)) ? "carried" : "left";
  };
  // A move that was taken here keeps the way to it, whatever else became of that.
  const kept = graph.moves.filter(
    (move) =>
      move.status === "done" ||
      !pathTo(graph, move)
        .slice(0, move.trace ? undefined : -1)
        .some(isLost),
  );
  const needed = new Set(kept.flatMap((move) => pathTo(graph, move)));
  return {
    moves: graph.moves
      .filter((move) => needed.has(move))
      .map((move) => ({ ...move, status: statusOf(move) })),
  };
}
