import { setTimeout as sleep } from "node:timers/promises";
import type { Browser, CDPSession, ConsoleMessage, Page, Request } from "playwright-core";
import { untilAborted } from "../platform/until-aborted.ts";
import type { PageLog, PageState, Viewport, Visit } from "./observations.ts";
import { readPage, watchPage } from "./probe.ts";
import type { AppProxy } from "./proxy.ts";

/** How long a page may go on working before it is judged as it stands. */
const BUSY_MS = 1500;
/** How long it may stay empty, or wait for its backend. */
const EMPTY_MS = 3000;
const FROZEN_MS = 10_000;
const MAX_LOGS = 200;
const MAX_LOG_LENGTH = 4000;
const AWAITED = new Set(["document", "script", "fetch", "xhr"]);
const NOTHING: PageState = { hasContent: false, matched: false, caught: [], base: "", routes: [], links: [] };

export type TabPair = [Tab, Tab];

/** One page, used for one app and then thrown away. */
export class Tab {
  readonly #page: Page;
  readonly #session: CDPSession;
  readonly #proxy: AppProxy;
  readonly #inFlight = new Set<Request>();
  #logs: PageLog[] = [];
  #finishedRequests = 0;
  #wasBlocked = false;
  readonly #crash = new AbortController();
  #answer: Visit["answer"];

  /** Two tabs that share storage with each other and with nothing else. */
  static async openPair(browser: Browser, proxy: AppProxy): Promise<TabPair> {
    const context = await browser.newContext({
      viewport: { width: 1280, height: 800 },
      acceptDownloads: false,
    });
    await context.addInitScript(watchPage);
    const open = async () => {
      const page = await context.newPage();
      return new Tab(page, await context.newCDPSession(page), proxy);
    };
    return Promise.all([open(), open()]);
  }

  private constructor(page: Page, session: CDPSession, proxy: AppProxy) {
    this.#session = session;
    this.#page = page;
    this.#proxy = proxy;
    page.on("console", (message) => this.#logConsole(message));
    page.on("pageerror", (error) =>
      this.#log({ level: "uncaught", text: String(error), stack: error.stack }),
    );
    page.on("crash", () => this.#crash.abort());
    page.on("request", (request) => {
      this.#wasBlocked ||= request.url().startsWith("http") && !proxy.allows(request.url());
      if (AWAITED.has(request.resourceType())) {
        this.#inFlight.add(request);
      }
    });
    page.on("response", (response) => {
      if (response.request().isNavigationRequest() && response.frame() === page.mainFrame()) {
        this.#answer = { status: response.status(), path: new URL(response.url()).pathname };
      }
      if (response.status() >= 400) {
        this.#logRequest(response.request(), `answered ${response.status()}`);
      }
    });
    page.on("requestfinished", (request) => this.#finish(request));
    page.on("requestfailed", (request) => {
      const outside = "was blocked: checks reach only the app and its backend. It may work for real visitors";
      const cause = request.failure()?.errorText;
      if (cause !== "net::ERR_ABORTED") {
        this.#logRequest(request, proxy.allows(request.url()) ? `failed: ${cause}` : outside);
      }
      this.#finish(request);
    });
  }

  get usable(): boolean {
    return !this.#crash.signal.aborted && !this.#page.isClosed();
  }

  /** Loads the path afresh, as a visitor following a deep link would. */
  async visit(path: string): Promise<Visit> {
    const patience = new AbortController();
    const frozen = sleep(FROZEN_MS, "froze" as const, { signal: patience.signal });
    const state = await Promise.race([this.#load(path, patience.signal), frozen]).finally(() =>
      patience.abort(),
    );
    const seen =
      typeof state === "string" ? { ...NOTHING, outcome: state } : { ...state, outcome: "settled" as const };
    return {
      ...seen,
      path,
      origin: "declared",
      wasBlocked: this.#wasBlocked,
      logs: this.#logs,
      answer: this.#answer,
    };
  }

  async resize(viewport: Viewport): Promise<void> {
    await this.#page.setViewportSize(viewport);
  }

  async screenshot(fullPage: boolean): Promise<Buffer> {
    await this.#page.waitForLoadState("load");
    const { width = 0, height = 0 } = this.#page.viewportSize() ?? {};
    // Bounded, because a page can be as tall as it likes.
    const clip = { x: 0, y: 0, width, height: fullPage ? height * 5 : height };
    return this.#page.screenshot({
      type: "jpeg",
      quality: 75,
      animations: "disabled",
      fullPage,
      clip,
      timeout: FROZEN_MS,
    });
  }

  /** Closes both tabs of its pair. */
  async close(): Promise<void> {
    await this.#page.context().close();
  }

  async #load(path: string, signal: AbortSignal): Promise<PageState | "left" | "crashed"> {
    if (path.includes("#")) {
      // A change of fragment alone would keep the last page.
      await this.#page.goto("about:blank");
    }
    this.#logs = [];
    this.#answer = undefined;
    this.#inFlight.clear();
    this.#wasBlocked = false;
    // A page that redirects while it loads interrupts this, and is followed below.
    await Promise.allSettled([this.#page.goto(this.#proxy.origin + path, { waitUntil: "domcontentloaded" })]);
    const started = performance.now();
    while (this.usable) {
      signal.throwIfAborted();
      const finished = this.#finishedRequests;
      const patience = Math.max(20, BUSY_MS - (performance.now() - started));
      // A page that has crashed never answers.
      const [reading] = await Promise.allSettled([untilAborted(this.#read(patience), this.#crash.signal)]);
      if (this.usable && !this.#page.url().startsWith(this.#proxy.origin) && this.#wasBlocked) {
        return "left";
      }
      if (reading.status === "fulfilled") {
        const waited = performance.now() - started;
        const threw = reading.value.caught.length > 0 || this.#logs.some(({ level }) => level === "uncaught");
        const isLoading = this.#inFlight.size > 0 || finished !== this.#finishedRequests;
        if (waited > EMPTY_MS || (!isLoading && (reading.value.hasContent || threw))) {
          return reading.value;
        }
      }
      await sleep(5);
    }
    if (!this.#crash.signal.aborted) {
      throw new Error("The browser closed during a visit.");
    }
    return "crashed";
  }

  /** Not `page.evaluate`, which first loads a large script of its own into every new document. */
  async #read(patienceMs: number): Promise<PageState> {
    const expression = `(${readPage})(${patienceMs})`;
    const { result, exceptionDetails } = await this.#session.send("Runtime.evaluate", {
      expression,
      awaitPromise: true,
      returnByValue: true,
    });
    if (exceptionDetails) {
      throw new Error(exceptionDetails.exception?.description ?? exceptionDetails.text);
    }
    return result.value;
  }

  #finish(request: Request): void {
    this.#finishedRequests += this.#inFlight.delete(request) ? 1 : 0;
  }

  #log({ level, text, stack }: PageLog): void {
    // A chatty page must not crowd out its own errors.
    if (this.#logs.length < (level === "uncaught" ? MAX_LOGS * 2 : MAX_LOGS)) {
      this.#logs.push({ level, text: text.slice(0, MAX_LOG_LENGTH), stack: stack?.slice(0, MAX_LOG_LENGTH) });
    }
  }

  #logConsole(message: ConsoleMessage): void {
    const { url, lineNumber, columnNumber } = message.location();
    if (!message.text().startsWith("Failed to load resource")) {
      const stack = url ? `    at ${url}:${lineNumber + 1}:${columnNumber + 1}` : undefined;
      this.#log({ level: message.type(), text: message.text(), stack });
    }
  }

  #logRequest(request: Request, outcome: string): void {
    this.#log({
      level: "request",
      text: `${request.method()} ${request.url().replace(this.#proxy.origin, "")} ${outcome}`,
    });
  }
}
