import { isStuck, type RouteOrigin, type Visit } from "./observations.ts";
import { normalise, staticPath } from "./routes.ts";
import type { Tab } from "./tab.ts";
import type { World } from "./world.ts";

const MAX_ROUTES = 100;
const MAX_LINKS = 12;
const RANK = { none: 0, linked: 1, guessed: 2, declared: 3 };

export type Crawl = { visits: Visit[]; unvisited: string[] };

/** `earlier` has the pages of an earlier version. Those that the change leaves alone aren't opened again. */
export type CrawlRequest = { earlier: { path: string; isStale: boolean }[] };

/** Visits `/`, every static route that the router or the source names, and a few linked pages. */
export async function crawl(
  tabs: Tab[],
  world: Pick<World, "noteCode">,
  { routes: guesses, earlier }: CrawlRequest & { routes: string[] },
): Promise<Crawl> {
  /** Every path that is known, in the order found, with the best reason for visiting it. */
  const known = new Map<string, RouteOrigin>([["/", "declared"]]);
  const started = new Set(earlier.flatMap(({ path, isStale }) => (isStale ? [] : [path])));
  const visits = new Map<string, Visit>();
  const running = new Set<Promise<void>>();
  const free = [...tabs];
  let isCutOff = false;

  function add(patterns: string[], base: string, origin: RouteOrigin): void {
    for (const pattern of patterns) {
      const route = origin === "linked" ? pattern : staticPath(pattern);
      const path = route && normalise(base + route);
      if (path && RANK[origin] > RANK[known.get(path) ?? "none"]) {
        known.set(path, origin);
      }
    }
  }

  function nextPath(): string | undefined {
    if (started.size >= MAX_ROUTES || isCutOff) {
      return undefined;
    }
    const waiting = [...known.keys()].filter((path) => !started.has(path));
    const linksLeft = [...started].filter((path) => known.get(path) === "linked").length < MAX_LINKS;
    return waiting.find((path) => known.get(path) !== "linked") ?? (linksLeft ? waiting[0] : undefined);
  }

  async function visitWith(tab: Tab, path: string): Promise<void> {
    const screen = await tab.visit(path);
    const overflow = screen.hasContent ? await tab.overflow() : undefined;
    const files = await world.noteCode(await tab.takeCode());
    const visit: Visit = { ...screen, path, origin: "declared", overflow, files };
    visits.set(path, visit);
    if (isStuck(visit)) {
      isCutOff = true;
      return;
    }
    add(visit.routes, visit.base, "declared");
    add(path === "/" ? guesses : [], visit.base, "guessed");
    add(visit.links, "", "linked");
    free.push(tab);
  }

  async function visitAll(): Promise<void> {
    while (running.size > 0 || nextPath() !== undefined) {
      for (let path = nextPath(); path !== undefined && free.length > 0; path = nextPath()) {
        started.add(path);
        const job: Promise<void> = visitWith(free.shift() as Tab, path).finally(() => running.delete(job));
        running.add(job);
      }
      await Promise.race(running);
    }
  }

  add(guesses, "", "guessed");
  await visitAll();
  // What led to such a page may not have been opened again. If its route is gone, a guess that misses is no fault.
  const forgotten = earlier.filter(({ path, isStale }) => isStale && !known.has(path));
  add(
    forgotten.map(({ path }) => path),
    "",
    "guessed",
  );
  await visitAll();

  return {
    visits: [...known].flatMap(([path, origin]) =>
      visits.has(path) ? [{ ...(visits.get(path) as Visit), origin }] : [],
    ),
    unvisited: [...known.keys()].filter((path) => !started.has(path) && known.get(path) !== "linked"),
  };
}
