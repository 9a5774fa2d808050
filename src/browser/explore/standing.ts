// A list of users has the admin's own row too, and its switch or its select may take their role away.
import { type Graph, type Move, pathTo } from "./graph.ts";
import { offersIn } from "./offers.ts";
import type { Walk } from "./walk.ts";

type Context = { graph: Graph; walk: Walk; routes: ReadonlySet<string>; roleTables: string[] };

/** Whether the move changed who has a role, and its page now keeps this person out. */
export async function hasLostStanding(
  move: Move,
  { graph, walk, routes, roleTables }: Context,
): Promise<boolean> {
  const changes = roleTables.flatMap((table) => [`PATCH ${table}`, `DELETE ${table}`]);
  const [{ key: path, trace }, entrance] = pathTo(graph, move) as [Move, Move];
  const seen =
    move.trace?.results.some((one) => changes.includes(one)) && (await walk.aside([{ goto: path }]));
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
