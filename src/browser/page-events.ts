import type { ConsoleMessage, Page, Request } from "playwright-core";
import thirdParties from "third-party-web/nostats-subset.js";
import type { PageLog, Screen } from "./observations.ts";
import type { AppProxy } from "./proxy.ts";

const MAX_LOGS = 200;
const MAX_LOG_LENGTH = 4000;
/** The page counts its own fetches. */
const AWAITED = new Set(["document", "script", "stylesheet"]);
/** Lovable's editor puts this into every page, which works as well without it. */
const EDITOR_SCRIPT = "https://cdn.gpteng.co/gptengineer.js";
/** An app must work without these, since many visitors' browsers block them. */
const ONLOOKERS = new Set([
  "analytics",
  "tag-manager",
  "ad",
  "social",
  "customer-success",
  "consent-provider",
]);
const SHOWN_ONLY = new Set(["image", "media", "font"]);
const OUTSIDE = "was blocked: checks reach only the app and its backend. It may work for real visitors";

/** Whether a page may depend on this. What it sends to an onlooker may be the very job of a form. */
function mayBeNeeded(url: string, type: string): boolean {
  const isOnlooker = () =>
    url === EDITOR_SCRIPT || ONLOOKERS.has(thirdParties.getEntity(url)?.category ?? "");
  return type !== "stylesheet" && (/^(fetch|xhr)$/.test(type) || SHOWN_ONLY.has(type) || !isOnlooker());
}

/** What the browser reports of one page: its logs, and the files that it is waiting for. */
export class PageEvents {
  readonly loading = new Set<Request>();
  /** Rises when a file is asked for or arrives. */
  changes = 0;
  wasBlocked = false;
  /** The other sites that it asked for code or data. */
  readonly outside = new Set<string>();
  answer: Screen["answer"];
  readonly #origin: string;
  #logs: PageLog[] = [];
  #page = "";

  constructor(page: Page, proxy: AppProxy) {
    this.#origin = proxy.origin;
    page.on("console", (message) => this.#logConsole(message));
    page.on("pageerror", (error) =>
      this.#log({ level: "uncaught", text: String(error), stack: error.stack }),
    );
    page.on("request", (request) => {
      const [url, type] = [request.url(), request.resourceType()];
      if (url.startsWith("http") && !proxy.allows(url) && mayBeNeeded(url, type)) {
        this.wasBlocked = true;
        if (!SHOWN_ONLY.has(type)) {
          this.outside.add(new URL(url).host);
        }
      }
      if (AWAITED.has(type)) {
        this.loading.add(request);
        this.changes += 1;
      }
    });
    // The last page's pictures hold up nothing on the next.
    page.on("framenavigated", (frame) => {
      if (frame === page.mainFrame() && !this.#isOnSamePage(frame.url())) {
        this.wasBlocked = this.outside.size > 0;
      }
    });
    page.on("response", (response) => {
      if (response.request().isNavigationRequest() && response.frame() === page.mainFrame()) {
        this.answer = { status: response.status(), path: new URL(response.url()).pathname };
      }
      if (response.status() >= 400) {
        this.#logRequest(response.request(), `answered ${response.status()}`);
      }
    });
    page.on("requestfinished", (request) => this.#finish(request));
    page.on("requestfailed", (request) => {
      const cause = request.failure()?.errorText;
      if (cause !== "net::ERR_ABORTED") {
        this.#logRequest(request, proxy.allows(request.url()) ? `failed: ${cause}` : OUTSIDE);
      }
      this.#finish(request);
    });
  }

  /** For a new document. */
  forget(): void {
    this.loading.clear();
    this.wasBlocked = false;
    this.outside.clear();
    this.answer = undefined;
  }

  takeLogs(): PageLog[] {
    return this.#logs.splice(0);
  }

  #isOnSamePage(url: string): boolean {
    const before = this.#page;
    this.#page = url.replace(/\?.*|#(?!\/).*/, "");
    return this.#page === before;
  }

  #finish(request: Request): void {
    this.changes += this.loading.delete(request) ? 1 : 0;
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
    const text = `${request.method()} ${request.url().replace(this.#origin, "")} ${outcome}`;
    this.#log({ level: "request", text });
  }
}
