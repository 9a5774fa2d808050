// What was found in an app, as plain data. A move leads from the state that an earlier move left to a new one, so the
// moves of each kind of person form a tree under each page.
import type { Step } from "../../api/journeys.ts";
import type { Sight } from "../agreements/agreement.ts";
import type { Effects } from "../observations.ts";
import { hasParameter, withoutIds } from "../routes.ts";
import type { Spans } from "../spans.ts";
import type { Variant } from "./forms.ts";

export const VISITOR = "visitor";
export const MEMBER = "member";
export const SECOND_MEMBER = "second member";
/** Someone with a role goes by this and its name. */
export const ROLE_PREFIX = "role ";
/** The round in which a visitor first opens each page. Each other person's first round has that person's name. */
export const ARRIVAL = "arrival";

/** Forms make the records that links lead to, and plain buttons may remove them. */
export const RANKS = { page: -1, accountForm: 0, form: 1, link: 2, control: 3, variant: 4, alike: 5 };
export const MAX_WAY = 40;

/** What happened when a move was last taken. */
export type Trace = {
  order: number;
  steps: Step[];
  /** Where it ended. */
  route: string;
  address: string;
  /** What it brought up is still there when the page is opened again. */
  isLasting: boolean;
  /** It added to something that the app holds in memory, such as a cart. */
  raisedCount?: boolean;
  /** It brought up more than a message: a tab or a panel, which may have no control. */
  showedText?: boolean;
  /** All that had been done since the page was loaded, in case less doesn't lead here. */
  sinceLoad?: Step[];
  /** For a save, all that had been done in the page before it. It may need a choice that was made there. */
  leadUp?: Step[];
  code: Spans;
  /** No move before it had run some of that. */
  ranNewCode?: boolean;
  /** The files of the components that hold what was used. */
  owners: string[];
  /** As in `Traffic`, with `browser/key` for the browser's storage and `*` for anything in the backend. */
  reads: string[];
  writes: string[];
  /** What it achieved, such as `POST items`, `keeps theme` or `opens /settings`. */
  results: string[];
  sight: Sight;
  /** The signatures of what went wrong. */
  faults: string[];
  notReached: string[];
  /** `lacking`: a select had no choices, or the button stayed disabled. */
  ending?: "sent" | "refused" | "lacking";
  /** The form stayed, sent nothing, and showed an error. */
  isTurnedDown?: boolean;
  /** A dialog or a menu lay over the page after it. */
  isCovered?: boolean;
  /** For a page: the keys of its own forms and controls, where its links lead, and a digest of all that it showed. */
  offers?: string[];
  links?: string[];
  look?: string;
};

export type Move = {
  /** Also makes what it types differ from what other moves type. */
  id: number;
  who: string;
  round: string;
  /** The move after which it is on offer. For a page, the sign-up that it follows. */
  from?: number;
  kind: "page" | "form" | "control";
  /** Finds its form or control in a page. For a page, its path. */
  key: string;
  name: string;
  route: string;
  rank: number;
  /** The rows of a list share one. */
  shape?: string;
  /** Where its markup is written. */
  files: string[];
  /**
   * `carried`: it was taken in an earlier version, and the change leaves it alone. `gone`: it is no longer on offer.
   * `left`: a budget ran out first.
   */
  status: "waiting" | "done" | "carried" | "gone" | "left";
  trace?: Trace;
  /** The change bears on it. */
  isTouched?: boolean;
  /** Some records that it met are not made this time, so it may be missing for that alone. */
  mayLackRecords?: boolean;
  /** For a form. */
  variant?: Variant;
  /** For a select that stands alone. */
  choice?: number;
  /** Tells a further try from the same move before it. */
  attempt?: string;
  /** It signs a person up or in, and so may rightly turn them away. */
  isAccountForm?: boolean;
  /** It asks for nothing but who the person is, and their password. */
  isSignIn?: boolean;
  /** The member got in by it. */
  isWayIn?: boolean;
  /** It is the next step of a wizard or a quiz. */
  isOnward?: boolean;
  /** It runs when the person has done all else, since it was held back once, or it and others undo each other (`apart`). */
  last?: Effects["heldBack"] | "apart";
};

export type Graph = { moves: Move[] };
export type Draft = Omit<Move, "id" | "status" | "trace">;

/** For a function, a view or a table with triggers, the tables behind it. */
export type Links = Record<string, string[]>;

const identityOf = ({ who, round, from, kind, key, variant, choice, attempt, isOnward }: Draft): string =>
  JSON.stringify([who, key, kind === "page" && round, isOnward && from, variant, choice, attempt]);

/** Gives the move, which may have been there already. */
export function addMove(graph: Graph, draft: Draft): Move {
  const identity = identityOf(draft);
  const known = graph.moves.find((move) => move.key === draft.key && identityOf(move) === identity);
  const move = known ?? {
    ...draft,
    id: (graph.moves.at(-1)?.id ?? 0) + 1,
    status: "waiting",
    trace: undefined,
  };
  graph.moves.push(...(known ? [] : [move]));
  return move;
}

export const isWaiting = ({ status }: Move): boolean => status === "waiting";
export const wasTaken = ({ status }: Move): boolean => status === "done" || status === "carried";
export const hasSaved = ({ kind, trace }: Move): boolean =>
  kind !== "page" && (trace?.writes.length ?? 0) > 0;
export const filesOf = ({ code, owners }: Trace): string[] => [...Object.keys(code), ...owners];
export const isInBackend = (target: string): boolean => !target.startsWith("browser/");

/** Tells the moves that ran code which none had before, or brought up more to use. */
export function fruitful({ moves }: Graph): (move: Move) => boolean {
  const parents = new Set(moves.map(({ from }) => from));
  return ({ id, trace }) => trace !== undefined && (trace.ranNewCode === true || parents.has(id));
}

/**
 * Tells the controls of a frame that isn't marked up as one, such as a sidebar of plain boxes, once two pages have
 * shown that they do the same on each.
 */
export function knownFromOtherPages({ moves }: Graph): (move: Move) => boolean {
  const originOf = ({ key, route, files, choice }: Move) => `${key.slice(route.length)} ${files} ${choice}`;
  const isPlain = ({ kind, key, route, files, isOnward }: Move) =>
    kind === "control" && key.startsWith(`${route} `) && files.length > 0 && !isOnward;
  const used = Map.groupBy(
    moves.filter((move) => isPlain(move) && (move.trace || move.last)),
    originOf,
  );
  return (move) => {
    const others =
      isPlain(move) && !move.trace && !move.last && !move.isTouched ? (used.get(originOf(move)) ?? []) : [];
    const routesOf = (some: Move[]) => new Set(some.map(({ route }) => route));
    const telling = routesOf(others.filter(({ trace }) => trace?.ranNewCode));
    return routesOf(others).size >= 2 && telling.size <= 1 && !routesOf(others).has(move.route);
  };
}

/** Whether this person was sent elsewhere each time that they opened the route by its address. */
export function turnsAway({ moves }: Graph, who: string, route: string): boolean {
  const visits = moves.filter(
    (move) => move.kind === "page" && move.who === who && move.key === route && move.trace,
  );
  return who !== VISITOR && visits.length > 0 && visits.every(({ trace }) => trace?.route !== route);
}

/** The moves that lead to this one, from its page on, and then the move itself. */
export function pathTo(graph: Graph, move: Move): Move[] {
  const parent = move.kind === "page" ? undefined : graph.moves.find(({ id }) => id === move.from);
  return [...(parent ? pathTo(graph, parent) : []), move];
}

/** Steps that lead from a fresh page to where the move is on offer, the shortest first. */
export function waysTo(graph: Graph, move: Move): Step[][] {
  const path = pathTo(graph, move).slice(0, -1);
  let short: Step[] = [];
  /** As far as the page last lay open. */
  let uncovered: Step[] = [];
  for (const { kind, route, trace } of path) {
    if (kind === "page" || !trace?.isLasting) {
      short = [...short, ...(trace?.steps ?? [])];
    } else if (trace.route === route) {
      // A dialog that closed on saving would only hide what was saved.
      short = trace.isCovered ? short : uncovered;
    } else {
      // A record's address is another each time that it is made.
      const isRecords = hasParameter(trace.route) || withoutIds(trace.address) !== trace.address;
      short = isRecords ? [...short, ...trace.steps] : [{ goto: trace.address }];
    }
    uncovered = kind === "page" || !trace?.isCovered ? short : uncovered;
  }
  const ways = [short, path.flatMap(({ trace }) => trace?.steps ?? []), path.at(-1)?.trace?.sinceLoad ?? []];
  return distinct(ways).filter(({ length }) => length > 0 && length <= MAX_WAY);
}

export function distinct<Item>(items: Item[]): Item[] {
  return [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];
}

export function readsOnPathTo(graph: Graph, move: Move): string[] {
  return pathTo(graph, move).flatMap(({ trace }) => trace?.reads ?? []);
}

/** Whether any of these writes can change what any of these reads gives. */
export function feeds(writes: readonly string[], reads: readonly string[], links: Links): boolean {
  const behind = (target: string) => [target, ...(Object.hasOwn(links, target) ? (links[target] ?? []) : [])];
  const read = new Set(reads.flatMap(behind));
  return writes.flatMap(behind).some((target) => read.has(target) || (read.has("*") && isInBackend(target)));
}

export function byOrder(a: Move, b: Move): number {
  return (a.trace?.order ?? 0) - (b.trace?.order ?? 0);
}
