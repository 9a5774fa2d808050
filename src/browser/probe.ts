// These functions run in the page, from their source text, so each must stand alone.
import type { PageState } from "./observations.ts";

type Watch = {
  busy(): boolean;
  activity: number;
  lastError?: Error;
  tick(): Promise<void>;
  pause(): Promise<void>;
};
type Watched = typeof globalThis & { __stagewrightWatch: Watch };

/** Runs before the app, and keeps count of work that the page has scheduled and not done. */
export function watchPage(): void {
  const SHORT_TIMER_MS = 1000;
  const {
    setTimeout: schedule,
    clearTimeout: cancel,
    requestAnimationFrame: nextFrame,
    console: log,
  } = window;
  const post = MessagePort.prototype.postMessage;
  const timers = new Set<unknown>();
  let awaitsFirstFrame: boolean | undefined;
  let timerDepth = 0;

  const watch: Watch = {
    activity: 0,
    busy: () => timers.size > 0 || awaitsFirstFrame === true,
    pause: () => new Promise((resolve) => schedule(resolve, 5)),
    tick: () =>
      new Promise((resolve) => {
        const { port1, port2 } = new MessageChannel();
        port1.onmessage = () => resolve();
        post.call(port2, null);
      }),
  };
  Object.defineProperty(window, "__stagewrightWatch", { value: watch });

  window.setTimeout = ((handler: TimerHandler, delay = 0, ...args: unknown[]) => {
    // A timer that keeps setting the next one is a clock or an animation, and never finishes.
    const depth = timerDepth + 1;
    if (typeof handler !== "function" || delay > SHORT_TIMER_MS) {
      return schedule(handler, delay, ...args);
    }
    const id = schedule(() => {
      watch.activity += timers.delete(id) ? 1 : 0;
      timerDepth = depth;
      try {
        handler(...args);
      } finally {
        timerDepth = 0;
      }
    }, delay);
    if (depth <= 2) {
      timers.add(id);
    }
    return id;
  }) as typeof setTimeout;
  window.clearTimeout = ((id?: number) => {
    timers.delete(id);
    cancel(id);
  }) as typeof clearTimeout;
  window.requestAnimationFrame = (callback) => {
    if (awaitsFirstFrame === undefined) {
      awaitsFirstFrame = true;
      nextFrame(() => {
        awaitsFirstFrame = false;
      });
    }
    return nextFrame(callback);
  };

  // React hydrates in slices that it schedules this way, and that change nothing in the document.
  MessagePort.prototype.postMessage = function (this: MessagePort, ...args: Parameters<typeof post>) {
    watch.activity += 1;
    post.apply(this, args);
  } as typeof post;

  const logError = log.error;
  log.error = (...args: unknown[]) => {
    watch.lastError = args.find((value) => value instanceof Error) ?? watch.lastError;
    logError(...args);
  };
  new MutationObserver(() => {
    watch.activity += 1;
  }).observe(document, { childList: true, subtree: true });
}

/** Waits until the page has nothing left to do, or for `patienceMs`, and describes it. */
export async function readPage(patienceMs: number): Promise<PageState> {
  type RouteLike = { path?: unknown; children?: unknown; props?: RouteLike; type?: unknown };
  type Fiber = {
    child?: Fiber;
    sibling?: Fiber;
    type?: { getDerivedStateFromError?: unknown };
    stateNode?: { current?: Fiber; state?: object };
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
  const QUIET_TICKS = 4;
  const watch = (globalThis as Watched).__stagewrightWatch;
  const state: PageState = { hasContent: false, matched: false, caught: [], base: "", routes: [], links: [] };

  const until = performance.now() + patienceMs;
  for (let quiet = 0; quiet < QUIET_TICKS && performance.now() < until; ) {
    const before = watch.activity;
    const busy = watch.busy() || document.readyState === "loading";
    await (busy ? watch.pause() : watch.tick());
    quiet = busy || watch.activity !== before ? 0 : quiet + 1;
  }

  /** Opacity is ignored, because content that fades in starts without any. */
  function showsSomething(element: Element): boolean {
    const hasText = [...element.childNodes].some(
      (node) => node.nodeType === Node.TEXT_NODE && node.textContent?.trim(),
    );
    const style = getComputedStyle(element);
    if (!element.checkVisibility({ visibilityProperty: true })) {
      return hasText && style.display === "contents";
    }
    const { width, height } = element.getBoundingClientRect();
    if (hasText || width * height === 0) {
      return hasText;
    }
    const isMedia = element.matches(
      "img,svg,canvas,video,audio,iframe,embed,object,input,textarea,select,button,progress",
    );
    const isPainted =
      style.backgroundColor !== "rgba(0, 0, 0, 0)" ||
      style.backgroundImage !== "none" ||
      style.borderWidth !== "0px";
    // A spinner or a skeleton counts. A backdrop with nothing on it does not.
    const isShape = isPainted && (width < innerWidth * 0.9 || style.animationName !== "none");
    return isMedia || isShape || style.backgroundImage.includes("url(") || element.shadowRoot !== null;
  }

  function addRoutes(routes: unknown, parent: string): void {
    for (const entry of [routes].flat(10) as (RouteLike | undefined)[]) {
      const route = entry?.props ?? entry;
      if (route && typeof route === "object") {
        let path = parent;
        if (typeof route.path === "string") {
          const isWhole = route.path.startsWith("/") && route.path.startsWith(parent);
          path = isWhole ? route.path : `${parent.replace(/\/?\*?$/, "")}/${route.path.replace(/^\//, "")}`;
          state.routes.push(path);
        }
        addRoutes(route.children ?? [], path);
      }
    }
  }

  function addCaught(boundaryState: object): void {
    const showsDefaultScreen = document.querySelector("h2")?.textContent === "Unexpected Application Error!";
    for (const [key, value] of Object.entries(boundaryState)) {
      const error = value === true && /error|fail|crash/i.test(key) ? watch.lastError : value;
      if (error instanceof Error) {
        state.caught.push({ text: String(error), stack: error.stack });
      } else if (key === "error" && value?.internal && value.status === 404) {
        state.matched = false;
        state.hasContent &&= !showsDefaultScreen;
      } else if (key === "error" && value && showsDefaultScreen) {
        state.caught.push({
          text: `The router's error screen: ${document.querySelector("h2 + h3")?.textContent}`,
        });
      }
    }
  }

  const elements = document.body ? [document.body, ...document.body.querySelectorAll("*")] : [];
  state.hasContent = elements.some(showsSomething);

  // The running router knows the routes that were computed, imported or mounted under another.
  const boundaries: object[] = [];
  const pending: [Fiber | undefined, string][] = [document, ...elements.slice(0, 50)].flatMap((element) => {
    const container = Object.entries(element).find(([key]) => key.startsWith("__reactContainer$"));
    return container
      ? [[(container[1] as Fiber | null)?.stateNode?.current, ""] as [Fiber | undefined, string]]
      : [];
  });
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
    addRoutes(router?.routes ?? (holdsRoutes && typeof fiber.type === "function" ? children : []), parent);
    if (fiber.type?.getDerivedStateFromError && fiber.stateNode?.state) {
      boundaries.push(fiber.stateNode.state);
    }
    pending.push([fiber.sibling, parent], [fiber.child, match?.pathnameBase ?? parent]);
  }
  boundaries.forEach(addCaught);

  state.links = [...document.querySelectorAll<HTMLAnchorElement>("a[href]:not([download])")]
    .filter((link) => link.origin === location.origin && !/\.\w+$|^\/_/.test(link.pathname))
    .map((link) => link.pathname + (link.hash.startsWith("#/") ? link.hash : ""));
  return state;
}
