import { isCatchAll, routeFor } from "../edge/routes.ts";
import { DESKTOP, isStuck, type RouteOrigin, type Screen, type Visit } from "./observations.ts";
import { type Captured, KEPT_TAGS, pageContentSchema } from "./page-capture.ts";
import { normalise, staticPath, withoutIds } from "./routes.ts";
import type { Tab } from "./tab.ts";
import type { World } from "./world.ts";

const MAX_ROUTES = 100;
const MAX_LINKS = 12;
/** Pages whose addresses differ only by a row's id run the same code. */
const MAX_ROWS = 2;
const LINK_PICTURE = { width: 1200, height: 630 };
const RANK = { none: 0, linked: 1, guessed: 2, declared: 3 };

export type Crawl = { visits: Visit[]; unvisited: string[]; captured?: Captured };

/** `earlier` has the pages of an earlier version. Those that the change leaves alone aren't opened again. */
export type CrawlRequest = { earlier: { path: string; isStale: boolean }[]; captures?: boolean };

async function capturePage(
  tab: Tab,
  path: string,
  { address, routes, base }: Screen,
  captured: Captured,
): Promise<void> {
  const content = pageContentSchema.safeParse(await tab.call("capture", [...KEPT_TAGS])).data;
  captured.routes = [
    ...new Set([
      ...captured.routes,
      ...routes.filter((route) => !isCatchAll(route)).map((route) => base + route),
    ]),
  ];
  if (content) {
    captured.pages.push({ ...content, path, isAtItsAddress: normalise(address) === path });
  }
  if (path === "/") {
    await tab.resize(LINK_PICTURE);
    captured.screenshot = await tab.screenshot();
    await tab.resize(DESKTOP);
  }
}

/** Visits `/`, every static route that the router or the source names, and a few linked pages. */
export async function crawl(
  tabs: Tab[],
  world: Pick<World, "noteCode">,
  { routes: guesses, earlier, captures }: CrawlRequest & { routes: string[] },
): Promise<Crawl> {
  /** Every path that is known, in the order found, with the best reason for visiting it. */
  const known = new Map<string, RouteOrigin>([["/", "declared"]]);
  const started = new Set(earlier.flatMap(({ path, isStale }) => (isStale ? [] : [path])));
  const visits = new Map<string, Visit>();
  const running = new Set<Promise<void>>();
  const free = [...tabs];
  const captured: Captured = { pages: [], routes: [], guesses };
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

  function isWaiting(path: string): boolean {
    const alike = () => [...started].filter((other) => withoutIds(other) === withoutIds(path));
    return !started.has(path) && (captures === true || alike().length < MAX_ROWS);
  }

  function nextPath(): string | undefined {
    if (started.size >= MAX_ROUTES || isCutOff) {
      return undefined;
    }
    const waiting = [...known.keys()].filter(isWaiting);
    const linksLeft = [...started].filter((path) => known.get(path) === "linked").length < MAX_LINKS;
    return waiting.find((path) => known.get(path) !== "linked") ?? (linksLeft ? waiting[0] : undefined);
  }

  async function visitWith(tab: Tab, path: string): Promise<void> {
    const screen = await tab.visit(path);
    await (captures && screen.hasContent && capturePage(tab, path, screen, captured));
    const layoutFaults = screen.hasContent ? await tab.layoutFaults() : undefined;
    const code = await world.noteCode([await tab.takeCode()]);
    const visit: Visit = { ...screen, path, origin: "declared", layoutFaults, code };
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

  const pages = [...known].flatMap(([path, origin]) => {
    const page = captured.pages.find((each) => each.path === path);
    // Where the router's own routes are known, a guess or a link that fits none only reached its catch-all.
    const isRouted =
      captured.routes.length > 0
        ? routeFor(path, captured.routes) !== undefined
        : origin !== "guessed" || guesses.length > 1;
    return page ? [{ ...page, isAtItsAddress: page.isAtItsAddress && (path === "/" || isRouted) }] : [];
  });
  return {
    captured: captures ? { ...captured, pages } : undefined,
    visits: [...known].flatMap(([path, origin]) =>
      visits.has(path) ? [{ ...(visits.get(path) as Visit), origin }] : [],
    ),
    unvisited: [...known.keys()].filter((path) => isWaiting(path) && known.get(path) !== "linked"),
  };
}
