import { spansOf, type Token } from "../../browser/code-run.ts";
import { ARRIVAL, type Move, wasTaken } from "../../browser/explore/graph.ts";
import type { Exploration } from "../../browser/explore/request.ts";
import { codeOf } from "../../browser/explore/sample.ts";
import { routeOf } from "../../browser/routes.ts";
import { meets, moved, overlap, type Spans, union, WHOLE_FILE } from "../../browser/spans.ts";
import type { App } from "../../preview/app.ts";
import type { GateContext } from "../gate.ts";
import type { KeptPage } from "../map/app-map.ts";
import type { Since } from "../map/reach.ts";
import { visitFaults } from "../render.ts";
import type { GateResult } from "../report.ts";
import type { DataCall } from "../world/app-source.ts";
import { coverageOf, spanOf } from "./coverage.ts";
import type { Untried } from "./untried.ts";

const isLeftAlone = ({ status, isTouched }: Move): boolean => status === "carried" && !isTouched;

/** A call that ran before needn't again, unless its function changed in a way that could bear on it. */
function stillCounts(
  call: DataCall,
  isEdited: boolean,
  { map, reach, changed }: Since,
  leftAlone: Spans,
): boolean {
  const { id, file } = call;
  const isUnaffected = () =>
    reach.lostWords !== undefined ||
    meets(spanOf(call), leftAlone[file]) ||
    (!isEdited && reach.spans[file]?.[0] !== WHOLE_FILE);
  return !reach.isWhole && map.ran.calls.includes(id) && (!changed.includes(file) || isUnaffected());
}

/**
 * Puts together what all gates ran, now and before, notes it for the map, and says what that leaves out.
 * `hasLostCode`: some of the change that never ran stands where code did run before.
 */
export async function whatRan(
  app: App,
  { world, previews, signal, base, suspects }: GateContext,
  { graph, routes: explored }: Pick<Exploration, "graph" | "routes">,
): Promise<
  Partial<Pick<GateResult, "coverage" | "pages" | "gaps"> & { hasLostCode: boolean; untried: Untried }>
> {
  if (world.isRehearsal || suspects) {
    return {};
  }
  // The journeys took their turn before this one.
  await world.inTurn(() => {});
  const [{ visits, carried }, { outline, site }, since, tokens] = await Promise.all([
    world.rendering(),
    previews.build(app, signal),
    world.sinceEarlier(),
    world.code.tokens(),
  ]);
  const taken = graph.moves.filter(wasTaken);
  // A router behind the sign-in names its routes only when a page of its own is opened.
  const hasSeenAll = taken.some(
    ({ status, kind, round }) => status === "done" && kind === "page" && round !== ARRIVAL,
  );
  const known = hasSeenAll || taken.length === 0 ? [] : (since?.map.routes ?? []);
  const running = visits.flatMap(({ routes, base: prefix }) => routes.map((route) => prefix + route));
  const routes = [...new Set([...outline.routes, ...running, ...explored, ...known])];
  const pages = [
    ...visits.map((visit): KeptPage => {
      const { path, address, code, hasAsked } = visit;
      return {
        path,
        code,
        hasAsked,
        route: routeOf(address || path, routes),
        isSound: visitFaults(visit).length === 0,
      };
    }),
    ...carried,
  ];

  const unchanged = (spans: Spans = {}) =>
    Object.fromEntries(Object.entries(spans).filter(([file]) => !since?.changed.includes(file)));
  const inFunctions = (own: Token[]) => spansOf(own, ({ within }) => within !== undefined);
  const functions = {
    ...unchanged(since?.map.ran.functions),
    ...Object.fromEntries([...tokens].map(([file, own]) => [file, inFunctions(own)])),
  };
  const before = since ? moved(since.map.ran.code, since.reach.edits) : {};
  const leftAlone = union(...graph.moves.filter(isLeftAlone).map(codeOf));
  const ofLogic = since && since.reach.lostWords === undefined ? since.map.graph.moves.map(codeOf) : [];
  const atHead = moved(union(...ofLogic), since?.reach.edits ?? {});
  const files = new Set([world.code.ran, leftAlone, unchanged(before)].flatMap(Object.keys));
  const { callsRun, callsUntried, missed, ...measured } = coverageOf(
    { app, base, symbols: outline.symbols, functions: world.scratch.functions.in(app.tree) },
    {
      ...{ tokens, files, routes },
      loaded: new Set(Object.keys(functions)),
      requests: world.traffic.called,
      ranBefore: (call, isEdited) => since !== undefined && stillCounts(call, isEdited, since, leftAlone),
      wasReached: (file, at) =>
        meets([at + 1, at + 1], atHead[file]) && !meets([at + 1, at + 1], leftAlone[file]),
      reached: new Set([
        ...pages.map(({ route }) => route),
        ...taken.flatMap(({ trace }) => trace?.route ?? []),
        ...world.mapNotes.journeys.flatMap((journey) => journey.routes),
      ]),
      opened: new Set([
        ...pages.map(({ path }) => path),
        ...taken.flatMap(({ kind, key }) => (kind === "page" ? [key] : [])),
      ]),
      hasServer: site?.serverLogs !== undefined,
    },
  );
  const description = await world.population.description();
  world.mapNotes.addExploration({
    pages,
    graph,
    routes,
    description,
    roles: await world.population.roles(),
    ran: {
      functions,
      code: Object.fromEntries(
        Object.entries(union(world.code.ran, before)).filter(([file]) => files.has(file)),
      ),
      calls: callsRun,
    },
  });
  return { ...measured, hasLostCode: overlap(missed, before), untried: { routes, calls: callsUntried } };
}
