// What a person has to do once, before the app is of use to them.
import type { Step } from "../../api/journeys.ts";
import {
  byOrder,
  type Graph,
  hasSaved,
  isInBackend,
  MEMBER,
  type Move,
  pathTo,
  VISITOR,
  waysTo,
} from "./graph.ts";

/** The save that took away what covered a page as it opened, such as the choice of a branch or a question of age. */
function wallMove(graph: Graph, finders: string[]): Move | undefined {
  const opensPage = (move: Move) =>
    move.trace?.route === move.route &&
    pathTo(graph, move).every((one) => (one.trace?.isCovered === true) === (one !== move));
  return graph.moves
    .filter((move) => finders.includes(move.who) && move.status !== "gone" && hasSaved(move))
    .filter((move) => !move.last && !move.isAccountForm && opensPage(move))
    .sort(byOrder)[0];
}

/** What the member saved on pages that only a newcomer sees, such as a first-run wizard. */
function wizardMoves({ moves }: Graph): Move[] {
  const pages = moves.filter(({ who, kind, trace }) => who === MEMBER && kind === "page" && trace);
  const isPassing = ({ key, round, trace }: Move) => {
    const later = pages.find((page) => page.key === key && page.round !== MEMBER)?.trace?.offers;
    return round === MEMBER && later && trace?.offers?.every((offer) => !later.includes(offer));
  };
  const routes = pages.filter(isPassing).map(({ trace }) => trace?.route);
  return moves
    .filter((move) => move.round === MEMBER && hasSaved(move) && !move.last && routes.includes(move.route))
    .sort(byOrder)
    .slice(0, 3);
}

/** For someone who has an account, unless they are the first. A visitor or the member follows only a visitor. */
export function firstRunMoves(graph: Graph, who?: string): Move[] {
  const followsVisitor = who === VISITOR || who === MEMBER;
  const wall = wallMove(graph, followsVisitor ? [VISITOR] : [VISITOR, MEMBER]);
  return [...new Set([...(wall ? [wall] : []), ...(followsVisitor ? [] : wizardMoves(graph))])];
}

const stepsOf = (graph: Graph, move: Move): Step[] => [
  ...(waysTo(graph, move)[0] ?? []),
  ...(move.trace?.steps ?? []),
];

export const firstRunSteps = (graph: Graph, who: string): Step[] =>
  firstRunMoves(graph, who).flatMap((move) => stepsOf(graph, move));

/** If the move made the app forget that choice, as "Change branch" does, the steps that make it again. */
export function stepsBackIn(graph: Graph, { trace }: Move): Step[] {
  const wall = trace?.isCovered ? wallMove(graph, [VISITOR, MEMBER]) : undefined;
  const isUndone = wall?.trace?.writes.some((key) => !isInBackend(key) && trace?.writes.includes(key));
  return wall && isUndone ? stepsOf(graph, wall) : [];
}
