import type { Exploration } from "../../browser/explore/explore.ts";
import { ARRIVAL, wasTaken } from "../../browser/explore/graph.ts";
import { routeOf } from "../../browser/routes.ts";
import type { App } from "../../preview/app.ts";
import type { GateContext } from "../gate.ts";
import type { KeptPage } from "../map/app-map.ts";
import { visitFaults } from "../render.ts";
import type { GateResult } from "../report.ts";
import { coverageOf } from "./coverage.ts";

/** Puts together what all gates ran, now and before, notes it for the map, and says what that leaves out. */
export async function whatRan(
  app: App,
  { world, previews, signal, base, suspects }: GateContext,
  { graph, routes: explored }: Pick<Exploration, "graph" | "routes">,
): Promise<Partial<Pick<GateResult, "coverage" | "pages" | "gaps">>> {
  if (world.isRehearsal || suspects) {
    return {};
  }
  // The journeys took their turn before this one.
  await world.inTurn(() => {});
  const [{ visits, carried }, { outline, site }, since, lines] = await Promise.all([
    world.rendering(),
    previews.build(app, signal),
    world.sinceEarlier(),
    world.code.lines(),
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
      const { path, address, files, hasAsked } = visit;
      return {
        path,
        files,
        hasAsked,
        route: routeOf(address || path, routes),
        isSound: visitFaults(visit).length === 0,
      };
    }),
    ...carried,
  ];

  const isKept = (file: string) => !since?.changed.includes(file);
  const loaded = new Set([...lines.keys(), ...(since?.map.ran.loaded.filter(isKept) ?? [])]);
  const files = new Set([...world.code.files, ...(since?.map.ran.files.filter(isKept) ?? [])]);
  // A change of looks leaves each call as it was, and so doesn't make it again.
  const isUnaffected = (id: string) =>
    !since?.reach.isWhole &&
    (since?.reach.lostWords !== undefined || since?.changed.every((file) => !id.startsWith(`${file} `)));
  const { callsRun, ...measured } = coverageOf(
    { app, base, symbols: outline.symbols },
    {
      ...{ lines, loaded, files, routes },
      requests: world.traffic.called,
      earlierCalls: new Set(since?.map.ran.calls.filter(isUnaffected)),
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
    ran: { loaded: [...loaded], files: [...files], calls: callsRun },
  });
  return measured;
}
