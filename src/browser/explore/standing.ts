// Whether pages let a person in.
import type { AgreementFacts, Sight } from "../agreements/agreement.ts";
import type { Traffic } from "../world.ts";
import {
  feeds,
  type Graph,
  isInBackend,
  type Links,
  MEMBER,
  type Move,
  pathTo,
  ROLE_PREFIX,
  type Trace,
  VISITOR,
} from "./graph.ts";
import { offersIn } from "./offers.ts";
import type { Walk } from "./walk.ts";

type Context = { graph: Graph; walk: Walk; routes: ReadonlySet<string>; roleTables: string[] };

/** A trace names the function that a move called, and not the tables behind it. */
const MANAGES_PEOPLE = /^(functions|rpc)\/.*(user|role|member|staff|admin)/i;

/** By the id of a role's visit that ended on a page of its own, what a member with no role met there. */
export function refusalsIn({ moves }: Graph): Map<number, Sight> {
  const pages = moves.filter(({ kind }) => kind === "page");
  const refusalAt = (own: Sight): Sight | undefined => {
    const met = pages.flatMap(({ who, key, trace }) => (who === MEMBER && key === own.route && trace) || []);
    // A refusal in the page's own place has at most a way back.
    const isRefusal = ({ route, sight, offers = [] }: Trace) =>
      route !== own.route || (sight.heading !== own.heading && offers.length <= 1);
    return met.every(isRefusal) ? met.at(-1)?.sight : undefined;
  };
  return new Map(
    pages.flatMap(({ id, who, trace }) => {
      const refusal = who.startsWith(ROLE_PREFIX) && trace && refusalAt(trace.sight);
      return refusal ? [[id, refusal] as const] : [];
    }),
  );
}

/** By the id of a role's sign-in that led to a page of its own, the pages that a member with no role may open. */
export function ownStartsIn(graph: Graph): Map<number, string[]> {
  const { moves } = graph;
  const own = [...refusalsIn(graph).keys()].flatMap((id) => moves.find((move) => move.id === id) ?? []);
  const common = moves.flatMap(({ kind, who, key, trace }) =>
    kind === "page" && who === MEMBER && trace?.route === key && own.every((page) => page.key !== key)
      ? [key]
      : [],
  );
  const leadsHome = ({ isSignIn, who, trace }: Move) =>
    isSignIn && own.some((page) => page.who === who && page.trace?.route === trace?.route);
  return new Map(moves.filter(leadsHome).map(({ id }) => [id, common]));
}

/** By the id of a visit that was turned away, what the page showed someone whom it let in. */
export function insidesIn({ moves }: Graph): Map<number, AgreementFacts["inside"]> {
  const pages = moves.filter(({ kind, trace }) => kind === "page" && trace);
  return new Map(
    pages.flatMap(({ id, who, key, trace }) => {
      const { route, sight, offers: own = [] } = trace as Trace;
      const isInsiders = ({ who: other, key: path, trace: seen }: Move) =>
        path === key &&
        (other.startsWith(ROLE_PREFIX) ? other !== who : other === MEMBER && who === VISITOR) &&
        seen?.route === key &&
        seen.offers?.every((offer) => !own.includes(offer)) &&
        (route !== key ||
          (sight.heading !== seen.sight.heading && (own.length <= 1 || sight.asksForPassword)));
      const insider = pages.find(isInsiders);
      const { sight: shown, offers = [] } = insider?.trace ?? {};
      const name = insider?.who === MEMBER ? "a member" : `the ${insider?.who}`;
      return shown ? [[id, { route: key, heading: shown.heading, offers, who: name }] as const] : [];
    }),
  );
}

/** A role that met this fault is shown a link to the page, and a member with no role is not. */
export function isStillInvited({ moves }: Graph, fault: string, route: string): boolean {
  const linking = moves.filter(({ trace }) => trace?.links?.includes(route));
  const turnedAway = moves.filter(({ trace }) => trace?.faults.includes(fault)).map(({ who }) => who);
  return (
    linking.some(({ who, status }) => status === "done" && turnedAway.includes(who)) &&
    linking.every(({ who }) => who !== MEMBER)
  );
}

/** The pages that would tell if this save has shut its maker out. */
export function pagesAtStake({ moves }: Graph, move: Move, links: Links): AgreementFacts["openPages"] {
  const visits = moves.filter(({ kind, who, trace }) => kind === "page" && who === move.who && trace);
  const pages = [...new Map(visits.map(({ key, trace }) => [key, trace as Trace]))];
  const asking = pages.filter(([path, { route, reads }]) => route === path && reads.length > 0);
  // A choice that the browser keeps, as of a branch, can be made again.
  const writes = move.trace?.writes.filter(isInBackend) ?? [];
  const fed = asking.filter(([, { reads }]) => feeds(writes, reads, links));
  // A page that others lead to may be a first-run page, whose save rightly changes them all.
  const mayBeFirstRun = pages.some(
    ([path, { route }]) => route === move.route && ![route, "/"].includes(path),
  );
  const unlike = new Map(
    fed.flatMap(([path, { sight, offers = [] }]) =>
      offers.length > 0 ? [[`${sight.heading} ${offers.length}`, { path, offers }] as const] : [],
    ),
  );
  return mayBeFirstRun || fed.length <= asking.length / 2 || unlike.size < 2
    ? undefined
    : [...unlike.values()].sort((a, b) => b.offers.length - a.offers.length).slice(0, 2);
}

/** Whether the move took this person's own role away, as in a list of users. Where no row spells the role, their page must tell. */
export async function hasLostStanding(
  move: Move,
  { stored = [] }: Traffic,
  { graph, walk, routes, roleTables }: Context,
): Promise<boolean> {
  const role = move.who.slice(ROLE_PREFIX.length);
  if (stored.some(({ table, lostByCaller }) => roleTables.includes(table) && lostByCaller.includes(role))) {
    return true;
  }
  const changes = roleTables.flatMap((table) => [`PATCH ${table}`, `DELETE ${table}`]);
  const [{ key: path, trace }, entrance] = pathTo(graph, move) as [Move, Move?];
  const mayChangeRoles =
    move.trace?.results.some((one) => changes.includes(one)) ||
    move.trace?.writes.some((target) => MANAGES_PEOPLE.test(target));
  const seen = entrance && mayChangeRoles && (await walk.aside([{ goto: path }]));
  if (!seen || !trace) {
    return false;
  }
  const all = offersIn(seen, routes);
  const own = all.filter(({ target }) => !target.isFraming);
  const { route, offers = [] } = trace;
  const kept = own.filter(({ key }) => offers.includes(key));
  // A lesser role may keep most of the page, and lose the way to the list.
  const isCutOff = entrance !== move && all.every(({ key }) => key !== entrance.key);
  // A first-run page is gone too once it is done, and has more than a way back in its place.
  const untried = own.filter(({ key }) => !graph.moves.some((other) => other.key === key && other.trace));
  return (seen.route !== route || isCutOff || kept.length < offers.length / 2) && untried.length <= 1;
}
