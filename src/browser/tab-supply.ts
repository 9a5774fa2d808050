import { LRUCache } from "lru-cache";
import { type Launched, launchBrowser, networkProcessId } from "./chromium.ts";
import type { WireResponse } from "./observations.ts";
import { AppProxy, type Reachable } from "./proxy.ts";
import { Tab } from "./tab.ts";

type TabPair = [Tab, Tab];
/** The jobs of one check share a `checkId`, and may use the same tabs again, cleared. */
type Borrower = Reachable & { executablePath: string; checkId: string };

/** `pair` shares its storage. Each tab from `another` has its own. */
export type Tabs = { pair: TabPair; another(): Promise<Tab> };

/** Lets the commit that follows a check have the processor first. */
const SPARE_DELAY_MS = 150;
const PACKAGE_BUNDLE = /^\/_stagewright\/vendor\/[\w/-]+\.js$/;

/**
 * Gives each app tabs that no other app has used. Opening them takes as long as a whole check, so the
 * next pair is opened ahead of time, and rehearses with the template to have React compiled.
 */
export class TabSupply {
  readonly #proxy = new AppProxy();
  readonly #proxyPort = this.#proxy.listen();
  /** By path: the template's own files, and the package bundles that apps asked for lately. */
  readonly #template = new Map<string, WireResponse>();
  readonly #packages = new LRUCache<string, WireResponse>({ max: 24 });
  #launched: Launched | undefined;
  #spare: Promise<TabPair | undefined> = Promise.resolve(undefined);
  /** As it was when the last tabs were opened. */
  #networkId: number | undefined;
  #hurry = (_checkId: string) => {};

  get sandboxed(): boolean {
    return this.#launched?.sandboxed ?? false;
  }

  /** Starts the browser and the first pair. `fetch` serves the template, which stores nothing. */
  async start(executablePath: string, fetch: Reachable["fetch"]): Promise<void> {
    const tabs = await this.#open(executablePath);
    await this.#rehearse(tabs, async (request) => {
      const response = await fetch(request);
      if (response) {
        this.#template.set(new URL(request.url).pathname, response);
      }
      return response;
    });
    this.#spare = Promise.resolve(tabs);
  }

  async lend<T>(borrower: Borrower, use: (tabs: Tabs) => Promise<T>): Promise<T> {
    const result = await this.#lendOnce(borrower, use);
    const before = this.#networkId;
    const now = this.#launched && (await networkProcessId(this.#launched.browser));
    // Chromium replaces a network process that died, and what the pages saw meanwhile says nothing of the app.
    return now === before ? result : this.#lendOnce(borrower, use);
  }

  async #lendOnce<T>(
    { executablePath, checkId, fetch, sockets }: Borrower,
    use: (tabs: Tabs) => Promise<T>,
  ): Promise<T> {
    this.#hurry(checkId);
    const spare = await this.#spare;
    const pair = spare?.every((tab) => tab.usable) ? spare : await this.#open(executablePath);
    const more: Tab[] = [];
    this.#proxy.reachable = {
      sockets,
      fetch: async (request) => {
        const response = await fetch(request);
        const { pathname } = new URL(request.url);
        if (response?.status === 200 && PACKAGE_BUNDLE.test(pathname)) {
          this.#packages.set(pathname, response);
        }
        return response;
      },
    };
    const another = async () => {
      more.push(await Tab.open((this.#launched as Launched).browser, this.#proxy));
      return more.at(-1) as Tab;
    };
    try {
      return await use({ pair, another });
    } finally {
      this.#proxy.reachable = undefined;
      void Promise.allSettled(more.map((tab) => tab.close()));
      // If this fails, the next job opens its own tabs, and reports the cause if that fails too.
      this.#spare = this.#replace(pair, executablePath, checkId).catch(() => undefined);
    }
  }

  async #open(executablePath: string): Promise<TabPair> {
    if (!this.#launched) {
      this.#launched = await launchBrowser(executablePath, await this.#proxyPort);
      // Some of Playwright's calls never settle when the browser dies under them. The job gets a new process.
      this.#launched.browser.once("disconnected", () => process.exit(1));
    }
    const first = await Tab.open(this.#launched.browser, this.#proxy);
    const tabs: TabPair = [first, await first.sibling(this.#proxy)];
    this.#networkId = await networkProcessId(this.#launched.browser);
    return tabs;
  }

  async #replace(used: TabPair, executablePath: string, checkId: string): Promise<TabPair> {
    let isAwaited = false;
    const nextCheck = await new Promise<string | undefined>((resolve) => {
      this.#hurry = (id) => {
        isAwaited = true;
        resolve(id);
      };
      setTimeout(resolve, SPARE_DELAY_MS);
    });
    if (nextCheck === checkId && used.every((tab) => tab.usable)) {
      await Promise.all(used.map((tab) => tab.clear()));
      return used;
    }
    await used[0].close();
    const tabs = await this.#open(executablePath);
    if (!isAwaited) {
      await this.#rehearse(tabs, async ({ url }) => this.#replay(new URL(url).pathname));
    }
    return tabs;
  }

  #replay(path: string): WireResponse | undefined {
    const recorded = this.#template.get(path) ?? this.#packages.peek(path);
    if (path !== "/") {
      return recorded;
    }
    const preloads = [...this.#packages.keys()].map(
      (bundle) => `<link rel="modulepreload" href="${bundle}">`,
    );
    const body = Buffer.concat([
      recorded?.body ?? Buffer.from("<p>Ready</p>"),
      Buffer.from(preloads.join("")),
    ]);
    return { status: 200, headers: [["content-type", "text/html"]], body };
  }

  async #rehearse(tabs: TabPair, fetch: Reachable["fetch"]): Promise<void> {
    this.#proxy.reachable = {
      async fetch(request) {
        const response = await fetch(request);
        if (!response || PACKAGE_BUNDLE.test(new URL(request.url).pathname)) {
          return response;
        }
        // The app that gets these tabs has other files at the same addresses.
        const headers = response.headers.filter(([name]) => name === "content-type");
        return { ...response, headers: [...headers, ["cache-control", "no-store"]] };
      },
    };
    await Promise.all(tabs.map((tab) => tab.visit("/").then(() => tab.layoutFaults())));
  }
}
