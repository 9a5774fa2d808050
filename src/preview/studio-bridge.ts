export type BridgeSettings = {
  origins: string[];
  stackUrl: string;
  /** Files that came with the template. A click on a kit button means the line that uses it. */
  templateFiles: string[];
};

/** Runs in a previewed page, from its source text, and talks to the studio that frames it. */
export function studioBridge({ origins, stackUrl, templateFiles }: BridgeSettings): void {
  type Source = { fileName: string; lineNumber: number };
  type Fiber = { return?: Fiber; memoizedProps: object };
  const MAX_ERRORS = 20;
  if (window.parent === window) {
    return;
  }

  function post(message: object): void {
    const parentOrigin = location.ancestorOrigins?.[0];
    for (const origin of origins.filter(
      (origin) => !parentOrigin || parentOrigin === "null" || origin === parentOrigin,
    )) {
      window.parent.postMessage({ source: "stagewright", ...message }, origin);
    }
  }

  const reported = new Set<string>();
  async function reportError(error: unknown): Promise<void> {
    const message = String((error as Error | null)?.message ?? error);
    if (reported.has(message) || reported.size >= MAX_ERRORS) {
      return;
    }
    reported.add(message);
    const raw = (error as Error | null)?.stack ?? "";
    const response = await fetch(stackUrl, { method: "POST", body: raw.slice(0, 8000) }).catch(
      () => undefined,
    );
    post({ type: "error", message, stack: response?.ok ? await response.text() : raw });
  }
  addEventListener("error", (event) => reportError(event.error ?? event.message));
  addEventListener("unhandledrejection", (event) => reportError(event.reason));
  // An error that a boundary catches shows up only here.
  const logError = console.error;
  console.error = (...args: unknown[]) => {
    const error = args.find((value) => value instanceof Error);
    if (error && !error.message.includes("<Router> inside another <Router>")) {
      void reportError(error);
    }
    logError(...args);
  };

  const reportLocation = () =>
    post({ type: "location", path: location.pathname + location.search + location.hash });
  for (const method of ["pushState", "replaceState"] as const) {
    const original = history[method].bind(history);
    history[method] = (...args: Parameters<History["pushState"]>) => {
      original(...args);
      reportLocation();
    };
  }
  addEventListener("popstate", reportLocation);
  reportLocation();

  const sources = new WeakMap<object, Source>();
  Object.assign(globalThis, { __stagewrightSources: sources });

  function sourceOf(element: Element): { file: string; line: number } | undefined {
    const places: { file: string; line: number }[] = [];
    let fiber: Fiber | undefined = Object.entries(element).find(([key]) =>
      key.startsWith("__reactFiber$"),
    )?.[1];
    for (; fiber; fiber = fiber.return) {
      const source = sources.get(fiber.memoizedProps);
      if (source) {
        places.push({ file: source.fileName.replace(/^app:/, ""), line: source.lineNumber });
      }
    }
    return places.find(({ file }) => !templateFiles.includes(file)) ?? places[0];
  }

  const outline = document.createElement("div");
  outline.style.cssText =
    "position:fixed;inset:auto;margin:0;padding:0;pointer-events:none;box-sizing:border-box;" +
    "border:2px solid #6366f1;border-radius:4px;background:#6366f122";
  // A popover is drawn above an open dialog.
  outline.popover = "manual";
  let picking = false;

  function setPicking(on: boolean): void {
    picking = on;
    document.documentElement.style.cursor = on ? "crosshair" : "";
    outline.remove();
  }

  addEventListener("message", ({ source, origin, data }) => {
    if (
      source === window.parent &&
      origins.includes(origin) &&
      data?.source === "stagewright" &&
      data.type === "pick"
    ) {
      setPicking(data.on === true);
    }
  });
  addEventListener("pointerover", ({ target }) => {
    if (picking && target instanceof Element) {
      const { left, top, width, height } = target.getBoundingClientRect();
      Object.assign(outline.style, {
        left: `${left}px`,
        top: `${top}px`,
        width: `${width}px`,
        height: `${height}px`,
      });
      document.documentElement.append(outline);
      outline.showPopover();
    }
  });
  for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup", "click"]) {
    const intercept = (event: Event) => {
      if (picking && event.target instanceof Element) {
        event.preventDefault();
        event.stopImmediatePropagation();
        if (type === "click") {
          const text = (event.target.textContent ?? "").replace(/\s+/g, " ").trim().slice(0, 200);
          post({ type: "picked", ...sourceOf(event.target), tag: event.target.localName, text });
          setPicking(false);
        }
      }
    };
    addEventListener(type, intercept, { capture: true });
  }
}
