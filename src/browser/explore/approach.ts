// Gets from where the walk is to where a move is on offer, with as few page loads as will do.
import type { Step } from "../../api/journeys.ts";
import { sightOf } from "../agreements/still-shown.ts";
import { clickOn } from "./forms.ts";
import { type Graph, type Move, pathTo, readsOnPathTo, waysTo } from "./graph.ts";
import { editingKey, locate } from "./offers.ts";
import type { Walk } from "./walk.ts";

type Context = { walk: Walk; graph: Graph; routes: ReadonlySet<string> };

const isOnPhone = (steps: Step[]): boolean => steps.some((step) => "phone" in step);

/** A click in the page that is open is several times faster than loading one. */
function shortcutOf([first, ...rest]: Step[], move: Move, { here, isBroken }: Walk): Step[] | undefined {
  if (!here || isBroken || !first || !("goto" in first)) {
    return undefined;
  }
  const { controls, address } = here.screen;
  const from = rest.findLastIndex(
    (step) => "click" in step && controls.some(({ name }) => name === step.click),
  );
  if (from >= 0 && (here.route === move.route || address === first.goto)) {
    return rest.slice(from);
  }
  const link = controls.find(({ href }) => href === first.goto && href !== address);
  return link && [clickOn(link) as Step, ...rest];
}

/** Closing a dialog or a menu saves a page load. One that holds typed values may show them again in the wrong place. */
function isWorthEscaping(way: Step[], move: Move, walk: Walk): boolean {
  const { here, isBroken } = walk;
  return (
    !!here?.screen.isCovered && !isBroken && sightOf(here).filled.length === 0 && !shortcutOf(way, move, walk)
  );
}

/** Gives the way by which the move counts as reached. */
export async function approach(move: Move, { walk, graph, routes }: Context): Promise<Step[] | undefined> {
  const offers = (key: string) => walk.here && !walk.isBroken && locate(key, walk.here, routes);
  const ways = waysTo(graph, move);
  const editing = editingKey(move.key);
  const isEditing = graph.moves.some(({ key }) => key === editing) && offers(editing);
  // A dialog that stays filled in after adding a record only looks like the one that edits it.
  const onlyLooksSo = move.key.endsWith(editingKey("")) && walk.here?.entered.length && offers(move.key);
  if (isEditing || onlyLooksSo || (isOnPhone(walk.sinceLoad) && !isOnPhone(ways.flat()))) {
    walk.leave();
  }
  if (!offers(move.key) && isWorthEscaping(ways[0] ?? [], move, walk)) {
    walk.begin();
    await walk.follow([{ press: "Escape" }], () => false);
  }
  if (offers(move.key)) {
    return ways[0];
  }
  for (const way of pathTo(graph, move).some(({ status }) => status === "gone") ? [] : ways) {
    walk.begin([way], readsOnPathTo(graph, move));
    const shortcut = shortcutOf(way, move, walk);
    for (const steps of shortcut ? [shortcut, way] : [way]) {
      const taken = await walk.follow(steps, undefined, { isLoose: true });
      if (offers(move.key)) {
        return steps === way ? taken : way;
      }
    }
  }
  return undefined;
}
