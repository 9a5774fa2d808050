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
  const REPEAT_MS = 1000;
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

  // One fault often arrives by several ways at once, or in a loop.
  const reported = new Set<string>();
  async function reportError(error: unknown): Promise<void> {
    const message = String((error as Error | null)?.message ?? error);
    if (reported.has(message) || reported.size >= MAX_ERRORS) {
      return;
    }
    reported.add(message);
    setTimeout(() => reported.delete(message), REPEAT_MS);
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

  /** Where the element is written, and then those around it. */
  function placesOf(element: Element): { file: string; line: number }[] {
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
    // Apps that their own tools build carry the place in their markup.
    for (let marked: Element | null = element; marked; marked = marked.parentElement) {
      const [, file, line] = /^(.+):(\d+)$/.exec(marked.getAttribute("data-stagewright-source") ?? "") ?? [];
      if (file) {
        places.push({ file, line: Number(line) });
      }
    }
    const own = places.filter(({ file }) => !templateFiles.includes(file));
    return own.length > 0 ? own : places;
  }

  const outline = document.createElement("div");
  outline.style.cssText =
    "position:fixed;inset:auto;margin:0;padding:0;pointer-events:none;box-sizing:border-box;" +
    "border:2px solid #6366f1;border-radius:4px;background:#6366f122";
  // A popover is drawn above an open dialog.
  outline.popover = "manual";
  // A disabled control usually lets the pointer through to its parent.
  const pickingStyle = new CSSStyleSheet();
  pickingStyle.replaceSync(
    "*{cursor:crosshair!important}:disabled,[aria-disabled=true],[data-disabled]{pointer-events:auto!important}",
  );
  let picking: "element" | "text" | undefined;
  let isEndingPick = false;

  function setPicking(kind: typeof picking): void {
    picking = kind;
    const others = document.adoptedStyleSheets.filter((sheet) => sheet !== pickingStyle);
    document.adoptedStyleSheets = kind ? [...others, pickingStyle] : others;
    outline.remove();
  }

  const tidy = (text: string | null) => (text ?? "").replace(/\s+/g, " ").trim();

  /** The piece of text nearest the pointer, with what the studio needs to draw a field over it. */
  function textAt(target: Element, { clientX, clientY }: PointerEvent): object {
    const walker = document.createTreeWalker(target, NodeFilter.SHOW_TEXT);
    const pieces: { node: Node; box: DOMRect; distance: number }[] = [];
    for (let node = walker.nextNode(); node; node = walker.nextNode()) {
      const range = new Range();
      range.selectNodeContents(node);
      const box = range.getBoundingClientRect();
      const distances = [...range.getClientRects()].map(({ left, right, top, bottom }) =>
        Math.hypot(
          Math.max(left - clientX, 0, clientX - right),
          Math.max(top - clientY, 0, clientY - bottom),
        ),
      );
      if (tidy(node.textContent) && box.width > 0) {
        pieces.push({ node, box, distance: Math.min(...distances) });
      }
    }
    const [nearest] = pieces.sort((a, b) => a.distance - b.distance);
    const element = nearest?.node.parentElement ?? target;
    const { left, top, width } = nearest?.box ?? target.getBoundingClientRect();
    const { fontSize, fontWeight } = getComputedStyle(element);
    const [place, ...within] = placesOf(element);
    return {
      ...place,
      within,
      tag: element.localName,
      text: tidy(nearest?.node.textContent ?? null),
      box: { left, top, width, fontSize: Number.parseFloat(fontSize), fontWeight: Number(fontWeight) },
    };
  }

  function pick(target: Element, event: PointerEvent): void {
    const text = tidy(target.textContent).slice(0, 200);
    post(
      picking === "text"
        ? { type: "text", ...textAt(target, event) }
        : { type: "picked", ...placesOf(target)[0], tag: target.localName, text },
    );
    setPicking(undefined);
  }

  addEventListener("message", ({ source, origin, data }) => {
    if (
      source === window.parent &&
      origins.includes(origin) &&
      data?.source === "stagewright" &&
      data.type === "pick"
    ) {
      setPicking(data.on !== true ? undefined : data.text ? "text" : "element");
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
  // A disabled control gets no click, so the pick is made on release, and the click after it is swallowed.
  for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup", "click", "keydown"]) {
    const intercept = (event: Event) => {
      isEndingPick &&= type !== "pointerdown" && type !== "keydown";
      const isEscape = event instanceof KeyboardEvent && event.key === "Escape";
      if (!(picking || isEndingPick) || (type === "keydown" && !isEscape)) {
        return;
      }
      event.preventDefault();
      event.stopImmediatePropagation();
      isEndingPick &&= type !== "click";
      if (isEscape) {
        setPicking(undefined);
        post({ type: "unpicked" });
      } else if (type === "pointerup" && event.target instanceof Element) {
        pick(event.target, event as PointerEvent);
        isEndingPick = true;
      }
    };
    addEventListener(type, intercept, { capture: true });
  }
}
