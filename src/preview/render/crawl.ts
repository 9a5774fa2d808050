import type { RouteOrigin, Visit } from "./observations.ts";
import type { Tab } from "./tab.ts";

const MAX_ROUTES = 100;
const MAX_LINKS = 12;
const CRAWL_MS = 60_000;

export type Crawl = { visits: Visit[]; unvisited: string[] };

/** The address that a pattern matches with no parameter filled in, if there is one. */
function staticPath(pattern: string): string | undefined {
  const segments = pattern
    .split("/")
    .filter((segment) => segment && segment !== "*" && !/^:.*\?$/.test(segment));
  const isStatic = segments.every((segment) => !/^[:$]|\*/.test(segment));
  return isStatic ? `/${segments.map((segment) => segment.replace(/\?$/, "")).join("/")}` : undefined;
}

function normalise(path: string): string {
  const { pathname, hash } = new URL(`http://app${path}`);
  return (pathname + hash).replace(/\/#\/?$/, "/").replace(/(?<=.)\/$/, "");
}

/** Visits `/`, every static route that the router or the source names, and a few linked pages. */
export async function crawl(tab: Tab, guesses: string[]): Promise<Crawl> {
  const visits: Visit[] = [];
  const queue = new Map<string, RouteOrigin>([["/", "declared"]]);
  const until = performance.now() + CRAWL_MS;

  function add(patterns: string[], base: string, origin: RouteOrigin): void {
    for (const pattern of patterns) {
      const route = origin === "linked" ? pattern : staticPath(pattern);
      const path = route && normalise(base + route);
      if (
        path &&
        !visits.some((visit) => visit.path === path) &&
        (origin === "declared" || !queue.has(path))
      ) {
        queue.set(path, origin);
      }
    }
  }

  while (visits.length < MAX_ROUTES && performance.now() < until) {
    const linksLeft = visits.filter(({ origin }) => origin === "linked").length < MAX_LINKS;
    const [path, origin] =
      [...queue].find(([, kind]) => kind !== "linked") ?? (linksLeft ? [...queue][0] : undefined) ?? [];
    if (path === undefined) {
      break;
    }
    queue.delete(path);
    const visit = await tab.visit(path, origin);
    visits.push(visit);
    if (visit.outcome === "froze" || visit.outcome === "crashed") {
      break;
    }
    add(visit.routes, visit.base, "declared");
    add(visits.length === 1 ? guesses : [], visit.base, "guessed");
    add(visit.links, "", "linked");
  }
  return { visits, unvisited: [...queue].filter(([, origin]) => origin !== "linked").map(([path]) => path) };
}
