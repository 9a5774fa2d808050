// What a finished graph says: which suspects stand, and what was left out.
import { roleStillAdmitted } from "../agreements/still-admitted.ts";
import { figureStillCounts, figureStillMoves } from "../agreements/still-counted.ts";
import { recordsStillShow } from "../agreements/still-shown.ts";
import { rowsStillStored } from "../agreements/still-stored.ts";
import { stillWorks } from "../agreements/still-works.ts";
import type { Suspect } from "../findings.ts";
import {
  type Graph,
  hasSaved,
  knownFromOtherPages,
  MEMBER,
  type Move,
  RANKS,
  SECOND_MEMBER,
  wasTaken,
} from "./graph.ts";
import { faultKey } from "./notes.ts";
import { isStillInvited } from "./standing.ts";

type Evidence = { graph: Graph; earlier?: Graph; works: ReadonlySet<string> };

const isOfferedToMembers = ({ key }: Move, { moves }: Graph): boolean =>
  moves.some((move) => move.key === key && [MEMBER, SECOND_MEMBER].includes(move.who));

const hasFault = (graph: Graph | undefined, key: string): boolean =>
  graph?.moves.some(({ trace }) => trace?.faults.includes(key)) ?? false;

/** Each says why a suspect is no fault, given all that happened after it was noted. */
const EXCUSES: ((suspect: Suspect, evidence: Evidence) => boolean)[] = [
  // The same write succeeded with other input, or for someone else, so its refusal is a rule of the app's.
  ({ finding: { request } }, { graph, works }) => {
    const operation = request?.unlessWorks ?? "";
    const successes = graph.moves.filter(({ trace }) => trace?.results.includes(operation));
    // That members can change their own rows says nothing of what a role's own page does to another's.
    return request?.isForRole
      ? successes.some((move) => !isOfferedToMembers(move, graph))
      : works.has(operation) || successes.some(({ status }) => status === "carried");
  },
  // Members are offered it too, so it needs a standing that the check may not know how to get.
  ({ finding }, { graph }) =>
    finding.request?.isForRole === true &&
    graph.moves.some(
      (move) => move.trace?.faults.includes(faultKey(finding)) && isOfferedToMembers(move, graph),
    ),
  // Another control has taken the job over.
  ({ trial }, { graph, earlier }) => {
    const resultsBefore = ({ id }: Move) =>
      earlier?.moves.find((move) => move.id === id)?.trace?.results ?? [];
    const gained = graph.moves.flatMap((move) =>
      (move.trace?.results ?? []).filter((result) => !resultsBefore(move).includes(result)),
    );
    const isOfJob = [stillWorks.name, rowsStillStored.name].includes(trial?.agreement ?? "");
    return isOfJob && (trial?.facts.earlier ?? []).some((result) => gained.includes(result));
  },
  // The page is now another role's alone.
  ({ finding, trial }, { graph }) =>
    trial?.agreement === roleStillAdmitted.name &&
    !isStillInvited(graph, faultKey(finding), trial.subject) &&
    graph.moves.some(
      ({ kind, status, trace }) =>
        kind === "page" &&
        status === "done" &&
        trace?.route === trial.subject &&
        trace.sight.heading === trial.facts.sight?.heading,
    ),
  // A figure that has another rule now counts other records, or follows other steps.
  ({ trial }, { graph, earlier }) => {
    const { agreement, subject = "" } = trial ?? {};
    const moves = (move?: Move) => move?.trace?.sight.moved?.names.includes(subject);
    const isOwn = ({ who }: Move) =>
      graph.moves.some((move) => move.who === who && move.trace?.faults.includes(`${agreement} ${subject}`));
    return graph.moves.some(
      (move) =>
        move.status === "done" &&
        (agreement === figureStillCounts.name
          ? move.trace?.sight.counted?.[subject] && isOwn(move)
          : agreement === figureStillMoves.name &&
            moves(move) &&
            !moves(earlier?.moves.find(({ id }) => id === move.id))),
    );
  },
  // A page that showed made-up figures has begun to read real ones.
  ({ trial, finding }, { graph, earlier }) => {
    const readsIn = (version?: Graph) =>
      version?.moves.flatMap(({ trace }) => (trace?.route === finding.route ? trace.reads : [])) ?? [];
    const before = readsIn(earlier);
    return trial?.agreement === figureStillCounts.name && readsIn(graph).some((one) => !before.includes(one));
  },
  // The records have moved to another page.
  ({ trial }, { graph, earlier }) => {
    const lost = trial?.agreement === recordsStillShow.name ? (trial.facts.sight?.records ?? []) : [];
    // Another page that showed a record all along has gained nothing, though a renamed control is a new move.
    const showedIt = ({ id, trace }: Move, record: string) =>
      earlier?.moves.some(
        (old) =>
          old.trace?.sight.records.includes(record) &&
          (old.id === id || (old.trace.route === trace?.route && trace.route !== trial?.subject)),
      );
    return graph.moves.some((move) =>
      move.trace?.sight.records.some((record) => lost.includes(record) && !showedIt(move, record)),
    );
  },
];

export function standing(suspects: Suspect[], evidence: Evidence): Suspect[] {
  return suspects.filter((suspect) => !EXCUSES.some((excuses) => excuses(suspect, evidence)));
}

/** A crash among made-up rows is no proof of a fault. But if the same move got by before, the change isn't verified. */
export function newlyStopped(suspects: Suspect[], { moves }: Graph, earlier?: Graph): string[] {
  const gotBy = ({ id }: Move) =>
    earlier?.moves.some(
      (move) => move.id === id && move.trace?.faults.every((key) => !key.startsWith("crash ")),
    );
  const isNew = (key: string) =>
    !hasFault(earlier, key) && moves.some((move) => move.trace?.faults.includes(key) && gotBy(move));
  return suspects
    .filter(({ finding, doubtsSeed }) => doubtsSeed && finding.kind === "crash" && isNew(faultKey(finding)))
    .map(
      ({ finding: { route, message } }) =>
        `Part of ${route} never ran: it now stops on made-up rows that it could show before. ${message}`,
    );
}

/** New faults that were neither proved nor disproved leave the change in doubt. `undecided` has signatures. */
export function newlyInDoubt(
  { unconfirmed, undecided }: { unconfirmed: Suspect[]; undecided: string[] },
  { moves }: Graph,
  earlier?: Graph,
): string[] {
  const isNew = (key: string) =>
    !hasFault(earlier, key) && moves.some((move) => move.isTouched && move.trace?.faults.includes(key));
  // A figure may count what only a save that wasn't made again brings about, such as a payment.
  const lacksSaves = moves.some((move) => hasSaved(move) && move.status !== "done");
  const isOfFigure = ({ trial }: Suspect) =>
    [figureStillCounts.name, figureStillMoves.name].includes(trial?.agreement ?? "");
  const telling = unconfirmed.filter((suspect) => !lacksSaves || !isOfFigure(suspect));
  return telling.flatMap(({ finding, doubtsSeed }) => {
    const { kind, signature, route, message } = finding;
    const isOpen = doubtsSeed ? kind === "regression" : undecided.includes(signature);
    const why = doubtsSeed ? "among made-up rows" : "and its steps couldn't be taken again";
    return isOpen && isNew(faultKey(finding)) ? `This came once on ${route}, ${why}: ${message}` : [];
  });
}

/** Forms whose own checks now stop the values that got through before. The rule may be new, or one that nobody can meet. */
function newlyInvalid({ moves }: Graph, { moves: earlier }: Graph): Move[] {
  const gotThrough = ({ id, trace }: Move) =>
    trace?.ending === "sent" || (!trace?.isTurnedDown && earlier.some(({ from }) => from === id));
  const tries = moves.filter(
    ({ kind, status, variant }) => kind === "form" && status === "done" && variant?.fills === "all",
  );
  return tries.filter(
    ({ id, key, isTouched, trace }) =>
      isTouched &&
      trace?.isTurnedDown &&
      earlier.some((move) => move.id === id && gotThrough(move)) &&
      tries.every((other) => other.key !== key || other.trace?.ending !== "sent"),
  );
}

/** Saves that stored something before, and that nobody gets through now. That may be a new rule too. */
function newlyInVain({ moves }: Graph, { moves: earlier }: Graph): Move[] {
  const hasStored = ({ trace }: Move) =>
    trace?.ending !== "refused" && (trace?.sight.stored?.length ?? 0) > 0;
  const tries = moves.filter(({ kind, status }) => kind !== "page" && status === "done");
  // With fewer records there may be nothing to save.
  const isTelling = ({ mayLackRecords, trace }: Move) =>
    !mayLackRecords || trace?.sight.complains || trace?.ending === "refused";
  return tries
    .filter(isTelling)
    .filter(
      ({ id, key, isTouched }) =>
        isTouched &&
        earlier.some((move) => move.id === id && hasStored(move)) &&
        tries.every((other) => other.key !== key || (!hasStored(other) && other.trace?.faults.length === 0)),
    );
}

export function newlyTurnedDown(graph: Graph, earlier: Graph = { moves: [] }): Move[] {
  const all = [...newlyInvalid(graph, earlier), ...newlyInVain(graph, earlier)];
  return [...new Map(all.map((move) => [move.key, move])).values()];
}

export function notReachedIn({ moves }: Graph): string[] {
  const byKey = Map.groupBy(moves, ({ key }) => key);
  const gotThrough = (key: string) =>
    byKey.get(key)?.some(({ trace }) => trace?.ending === "sent" || (trace?.writes.length ?? 0) > 0);
  const stopped = moves.filter((move) => wasTaken(move) && !gotThrough(move.key));
  const forms = stopped.filter(
    ({ kind, isAccountForm, trace }) =>
      kind === "form" &&
      !isAccountForm &&
      trace?.ending === "refused" &&
      trace.faults.length === 0 &&
      trace.notReached.length === 0,
  );
  const isKnown = knownFromOtherPages({ moves });
  const left = moves
    .filter(
      ({ key, status, rank, last }) =>
        status === "left" && rank < RANKS.variant && !last && !byKey.get(key)?.some(wasTaken),
    )
    .filter((move) => !isKnown(move));
  return [
    ...moves
      .filter(
        (move) =>
          wasTaken(move) && (move.kind === "page" || !gotThrough(move.key) || move.trace?.ending === "sent"),
      )
      .flatMap(({ trace }) => trace?.notReached ?? []),
    ...forms.map(
      ({ name, route }) =>
        `What lies behind "${name}" on ${route} was not reached: it refused made-up values.`,
    ),
    ...[...Map.groupBy(left, ({ route }) => route)].map(([route, here]) => {
      const names = new Set(here.map(({ kind, name }) => (kind === "page" ? "the page" : `"${name}"`)));
      return `Not tried on ${route}: ${[...names].join(", ")}.`;
    }),
  ];
}
