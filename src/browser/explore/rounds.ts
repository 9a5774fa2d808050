// Which pages a person opens again once there is more in the database, and which forms and views get another try.
import { RESET } from "../agreements/agreement.ts";
import {
  byOrder,
  type Draft,
  feeds,
  type Graph,
  hasSaved,
  isInBackend,
  type Links,
  type Move,
  pathTo,
  RANKS,
  readsOnPathTo,
  VISITOR,
} from "./graph.ts";
import { isBefore } from "./records.ts";

/** By path, all that this person's pages read, also in their dialogs and the records that they lead to. */
function readsByPage(graph: Graph, who: string): Map<string, string[]> {
  const reads = new Map<string, string[]>();
  for (const move of graph.moves.filter((one) => one.who === who)) {
    const { key } = pathTo(graph, move)[0] as Move;
    reads.set(key, [...(reads.get(key) ?? []), ...(move.trace?.reads ?? [])]);
  }
  return reads;
}

/** The paths of the person's pages that read any of these targets. */
export function pagesReading(graph: Graph, who: string, targets: string[], links: Links): string[] {
  return [...readsByPage(graph, who)].flatMap(([path, reads]) =>
    feeds(targets, reads, links) ? [path] : [],
  );
}

/** What the person wrote to in these rounds, and in none before them. */
export function firstWrites({ moves }: Graph, who: string, rounds: string[], earlier: string[]): string[] {
  const written = (names: string[]) =>
    moves
      .filter((move) => move.who === who && hasSaved(move) && !move.last && names.includes(move.round))
      .flatMap(({ trace }) => trace?.writes ?? []);
  const before = new Set(written(earlier));
  return [...new Set(written(rounds))].filter((target) => !before.has(target));
}

/** One more try of each form that lacked something to choose, and never got through, unless an edit leaves both alone. */
export function retries({ moves }: Graph, who: string, round: string, written: string[]): Draft[] {
  const forms = moves.filter(
    (move) => move.who === who && move.kind === "form" && !move.isAccountForm && move.trace,
  );
  const isFresh = ({ status }: Move) => status === "done";
  const hasNewRecords = moves.some((move) => isFresh(move) && move.isTouched && hasSaved(move));
  return [...Map.groupBy(written.some(isInBackend) ? forms : [], ({ key }) => key).values()].flatMap(
    (tries) => {
      const [{ id: _id, status: _status, trace, ...first }] = tries as [Move];
      const isStuck = trace?.ending === "lacking" && tries.every((move) => move.trace?.ending !== "sent");
      return isStuck && (hasNewRecords || tries.some(isFresh))
        ? [{ ...first, round, rank: RANKS.form, attempt: round }]
        : [];
    },
  );
}

/** It stayed on its page and stored nothing, as a tab or a filter does. A dialog counts if it loads what it shows. */
function isView({ kind, key, last, choice, isOnward, route, trace }: Move): boolean {
  const onlyScrolls = key.includes(" link ") && !trace?.showedText;
  const isPlain = kind === "control" && !last && !isOnward && choice === undefined && !onlyScrolls;
  const isQuiet = trace?.route === route && trace.writes.length === 0;
  return (
    isPlain && isQuiet && trace.steps.length === 1 && (!trace.isCovered || trace.reads.some(isInBackend))
  );
}

/** One more look at each view that was last seen before these tables had rows. `areSeeded`: nobody's move wrote them. */
export function secondLooks(
  graph: Graph,
  { who, round, written, areSeeded }: { who: string; round: string; written: string[]; areSeeded: boolean },
  links: Links,
): Draft[] {
  const own = graph.moves.filter((move) => move.who === who && move.trace).sort(byOrder);
  const writers = written.map((table) => ({
    table,
    first: own.find((move) => hasSaved(move) && move.trace?.writes.includes(table)),
  }));
  return [...Map.groupBy(own.filter(isView), ({ key }) => key).values()].flatMap((tries) => {
    const latest = tries.at(-1) as Move;
    const { id: _id, status: _status, mayLackRecords: _lacks, trace, ...view } = latest;
    const unseen = writers.filter(({ first }) => areSeeded || (first && isBefore(latest, first)));
    // A filter of an empty list shows nothing new, and one look with records is enough for it.
    const isTelling =
      !areSeeded || tries.some((one) => one.trace?.showedText) || trace?.sight.records.length === 0;
    const isDue =
      isTelling &&
      feeds(
        unseen.map(({ table }) => table),
        readsOnPathTo(graph, latest),
        links,
      );
    return isDue
      ? [{ ...view, round, attempt: round, rank: trace?.showedText ? RANKS.control : RANKS.variant }]
      : [];
  });
}

/** The visitor's sign-in forms, filled in with this address. One that took an unknown person's is a sign-up. */
export function signIns({ moves }: Graph, email: string): Draft[] {
  const firstTries = moves.filter(
    ({ who, isSignIn, variant, status }) =>
      who === VISITOR && isSignIn && variant?.fills === "all" && status !== "gone",
  );
  return [...Map.groupBy(firstTries, ({ key }) => key).values()].flatMap(([first]) => {
    const { id: _id, status: _status, last: _last, isWayIn, trace, variant, ...move } = first as Move;
    return variant && !isWayIn && trace?.ending !== "sent"
      ? [{ ...move, variant: { ...variant, email } }]
      : [];
  });
}

/** The visitor's first form that asks for a new password by mail, followed to the mail's link. */
export function resets({ moves }: Graph): Draft[] {
  const first = moves.find(
    ({ who, status, variant, trace }) =>
      who === VISITOR && status !== "gone" && variant && trace?.results.includes(RESET),
  );
  if (!first?.variant) {
    return [];
  }
  const { id: _id, status: _status, trace: _trace, last: _last, ...move } = first;
  return [{ ...move, variant: { ...first.variant, opensMail: true } }];
}

/** A form that turned an unknown person away may let them in now that they have an account. */
export function refusedSignIns({ moves }: Graph, round: string, isDue: (move: Move) => boolean): Draft[] {
  const forms = moves.filter(
    (move) =>
      move.isAccountForm &&
      move.who === VISITOR &&
      move.variant?.fills === "all" &&
      !move.attempt &&
      isDue(move),
  );
  return forms.flatMap(({ id: _id, status: _status, trace, ...move }) =>
    trace?.ending === "refused" ? [{ ...move, round, rank: RANKS.form, attempt: round }] : [],
  );
}
