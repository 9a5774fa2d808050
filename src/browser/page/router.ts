// React's own tree knows the routes that were computed, imported or mounted under another, and what boundaries caught.
import type { PageState } from "../observations.ts";
import { rootFibers } from "./fibers.ts";
import { work } from "./work.ts";

type RouterState = Pick<PageState, "matched" | "caught" | "base" | "routes"> & { showsNotFound: boolean };
type RouteLike = { path?: unknown; children?: unknown; props?: RouteLike; type?: unknown };
type Fiber = {
  child?: Fiber;
  sibling?: Fiber;
  type?: { getDerivedStateFromError?: unknown };
  stateNode?: { state?: object };
  memoizedProps?: RouteLike & {
    router?: { routes?: unknown };
    value?: {
      matches?: { pathnameBase: string }[];
      outlet?: unknown;
      basename?: string;
      navigator?: { createHref(to: object): string };
    };
  };
};

function addRoutes(state: RouterState, routes: unknown, parent: string): void {
  for (const entry of [routes].flat(10) as (RouteLike | undefined)[]) {
    const route = entry?.props ?? entry;
    if (route && typeof route === "object") {
      let path = parent;
      if (typeof route.path === "string") {
        const isWhole = route.path.startsWith("/") && route.path.startsWith(parent);
        path = isWhole ? route.path : `${parent.replace(/\/?\*?$/, "")}/${route.path.replace(/^\//, "")}`;
        state.routes.push(path);
      }
      addRoutes(state, route.children ?? [], path);
    }
  }
}

function addCaught(state: RouterState, boundaryState: object): void {
  const showsDefaultScreen = document.querySelector("h2")?.textContent === "Unexpected Application Error!";
  for (const [key, value] of Object.entries(boundaryState)) {
    const error = value === true && /error|fail|crash/i.test(key) ? work.lastError : value;
    if (error instanceof Error) {
      state.caught.push({ text: String(error), stack: error.stack });
    } else if (key === "error" && value?.internal && value.status === 404) {
      state.matched = false;
      state.showsNotFound = showsDefaultScreen;
    } else if (key === "error" && value && showsDefaultScreen) {
      state.caught.push({
        text: `The router's error screen: ${document.querySelector("h2 + h3")?.textContent}`,
      });
    }
  }
}

export function readRouter(): RouterState {
  const state: RouterState = { matched: false, caught: [], base: "", routes: [], showsNotFound: false };
  const boundaries: object[] = [];
  const pending = rootFibers<Fiber>().map((root): [Fiber | undefined, string] => [root, ""]);
  for (let next = pending.pop(); next; next = pending.pop()) {
    const [fiber, parent] = next;
    if (!fiber) {
      continue;
    }
    const { value, router, children } = fiber.memoizedProps ?? {};
    const match = value && typeof value === "object" && "outlet" in value ? value.matches?.at(-1) : undefined;
    state.matched ||= match !== undefined;
    if (typeof value?.navigator?.createHref === "function") {
      const href = value.navigator.createHref({ pathname: value.basename, search: "", hash: "" });
      state.base = href.replace(/^#/, "/#").replace(/\/$/, "");
    }
    const holdsRoutes = ([children].flat(10) as (RouteLike | undefined)[]).some(
      (child) =>
        typeof child?.type === "function" &&
        child.props &&
        ("element" in child.props || "Component" in child.props),
    );
    addRoutes(
      state,
      router?.routes ?? (holdsRoutes && typeof fiber.type === "function" ? children : []),
      parent,
    );
    if (fiber.type?.getDerivedStateFromError && fiber.stateNode?.state) {
      boundaries.push(fiber.stateNode.state);
    }
    pending.push([fiber.sibling, parent], [fiber.child, match?.pathnameBase ?? parent]);
  }
  for (const boundary of boundaries) {
    addCaught(state, boundary);
  }
  return state;
}
