import { setTimeout as sleep } from "node:timers/promises";
import type { Browser, CDPSession, Page } from "playwright-core";
import { untilAborted } from "../platform/until-aborted.ts";
import { CallCounts } from "./call-counts.ts";
import { untilFrozen } from "./freezing.ts";
import {
  DESKTOP,
  type LayoutFault,
  type PageState,
  type Panel,
  PHONE,
  type Screen,
  type TabRun,
  type Viewport,
} from "./observations.ts";
import type { Commands } from "./page/main.ts";
import { PageEvents } from "./page-events.ts";
import { pageScript } from "./page-script.ts";
import { type AppProxy, EMPTY_PAGE } from "./proxy.ts";

/** How far the page's clock runs before the page is judged. */
const SETTLE_MS = 2000;
const MAX_DOCUMENTS = 20;
const NAVIGATED =
  /context was destroyed|navigated or closed|Cannot find (default execution )?context|collected/;
const NOTHING: PageState = {
  ...{ address: "", heading: "", hasContent: false, hasOwnContent: false, matched: false, base: "" },
  ...{ caught: [], routes: [], links: [], controls: [], forms: [], disabled: [] },
  ...{
    text: [],
    pictures: [],
    hasState: false,
    storage: { read: [], changed: [] },
    hasAsked: false,
    hearsOf: [],
  },
  effects: { didSomething: true, showedText: false },
};

type Result<Name extends keyof Commands> = Awaited<ReturnType<Commands[Name]>>;

/** One page, used for one app and then thrown away. */
export class Tab {
  readonly page: Page;
  readonly session: CDPSession;
  readonly origin: string;
  readonly #events: PageEvents;
  readonly #stuck = new AbortController();
  readonly #counts: CallCounts;
  readonly #panels: Panel[] = [];
  #viewport: Viewport = DESKTOP;
  #hasTimeZone = false;
  #isNarrowed = false;

  static async open(browser: Browser, proxy: AppProxy): Promise<Tab> {
    const context = await browser.newContext({ viewport: null, acceptDownloads: false });
    await context.addInitScript(pageScript());
    return Tab.#around(await context.newPage(), proxy);
  }

  static async #around(page: Page, proxy: AppProxy): Promise<Tab> {
    const tab = new Tab(page, await page.context().newCDPSession(page), proxy);
    await Promise.all([tab.resize(DESKTOP), tab.#counts.start()]);
    return tab;
  }

  private constructor(page: Page, session: CDPSession, proxy: AppProxy) {
    this.session = session;
    this.page = page;
    this.origin = proxy.origin;
    this.#events = new PageEvents(page, proxy);
    this.#counts = new CallCounts(page, session);
    page.on("crash", () => this.#stuck.abort("crashed"));
    page.on("popup", (popup) => void popup.close().catch(() => {}));
    page.on("dialog", (dialog) => void dialog.accept().catch(() => {}));
  }

  /** Shares this tab's storage. It gets its own window, since a tab behind another draws one frame a second. */
  async sibling(proxy: AppProxy): Promise<Tab> {
    const context = this.page.context();
    const { browserContextId } = (await this.session.send("Target.getTargetInfo")).targetInfo;
    const session = await (context.browser() as Browser).newBrowserCDPSession();
    const [page] = await Promise.all([
      context.waitForEvent("page", { timeout: 0 }),
      session.send("Target.createTarget", { url: "about:blank", browserContextId, newWindow: true }),
    ]);
    await session.detach();
    return Tab.#around(page, proxy);
  }

  get usable(): boolean {
    return !this.#stuck.signal.aborted && !this.page.isClosed();
  }

  /** Loads the path afresh, as a visitor following a deep link would. */
  async goto(path: string): Promise<void> {
    if (path.includes("#")) {
      // A change of fragment alone would keep the last page.
      await this.goto(EMPTY_PAGE);
    }
    await this.whileAlive(this.#counts.beforeLeaving());
    await (this.#isNarrowed && this.resize(this.#viewport));
    this.#events.forget();
    // A page that redirects while it loads interrupts this, and `settle` follows it.
    const loaded = this.page.goto(this.origin + path, { waitUntil: "commit", timeout: 0 });
    await this.whileAlive(Promise.allSettled([loaded]));
  }

  async reload(): Promise<void> {
    this.#events.forget();
    await this.whileAlive(Promise.allSettled([this.page.reload({ waitUntil: "commit", timeout: 0 })]));
  }

  async visit(path: string): Promise<Screen> {
    this.#events.takeLogs();
    await this.goto(path);
    return this.look();
  }

  /** Ends the app's code, and removes all that it stored. */
  async clear(): Promise<void> {
    const isEmpty = ["about:blank", this.origin + EMPTY_PAGE].includes(this.page.url());
    if (!isEmpty) {
      await this.goto(EMPTY_PAGE);
    }
    await this.whileAlive(
      Promise.all([
        this.call("forgetSession"),
        this.session.send("Storage.clearDataForOrigin", {
          origin: this.origin,
          storageTypes: "cookies,local_storage,indexeddb,cache_storage",
        }),
      ]),
    );
    if (this.#hasTimeZone) {
      await this.setTimeZone("");
    }
    this.#events.takeLogs();
    this.#panels.length = 0;
  }

  /** With no name, the browser's own. */
  async setTimeZone(timezoneId: string): Promise<void> {
    this.#hasTimeZone = timezoneId !== "";
    await this.whileAlive(this.session.send("Emulation.setTimezoneOverride", { timezoneId }));
  }

  /** The code that ran since this was last called. */
  async takeCode(): Promise<TabRun> {
    return { scripts: (await this.whileAlive(this.#counts.take())) ?? [], panels: this.#panels.splice(0) };
  }

  async settle(milliseconds: number): Promise<void> {
    await this.#onceLoaded(() => this.call("settle", milliseconds));
  }

  /** Lets the page finish, and describes it, with what it logged since the last look. */
  async look(): Promise<Screen> {
    const shown = await this.#onceLoaded(async () => {
      const reading = await this.call("readWhenLoaded", SETTLE_MS);
      this.#panels.push(...(reading?.panels.splice(0) ?? []));
      return reading;
    });
    if (shown?.effects.handedOver) {
      // A window for `tel:` or `mailto:` never loads, so it isn't reported and closed, and would stay in front.
      await this.whileAlive(this.session.send("Page.bringToFront"));
    }
    // Going back from the first page leaves the app.
    const state = shown?.address === EMPTY_PAGE ? undefined : shown;
    const { wasBlocked, outside, answer } = this.#events;
    const { aborted, reason } = this.#stuck.signal;
    const caught = (state?.caught ?? []).map((error) => ({ ...error, level: "uncaught" }));
    return {
      ...(state ?? NOTHING),
      outcome: aborted ? reason : state ? "settled" : "left",
      logs: [...this.#events.takeLogs(), ...caught],
      wasBlocked,
      needsOutside: outside.size > 0,
      outside: [...outside],
      answer,
    };
  }

  async resize(viewport: Viewport): Promise<void> {
    this.#viewport = viewport;
    this.#isNarrowed = false;
    await this.#showAt(viewport);
  }

  /** To a phone's window, until another page is opened. */
  async narrow(): Promise<void> {
    this.#isNarrowed = true;
    await this.#showAt(PHONE);
    await this.call("nextFrame");
  }

  /** In this window, and on a phone. `onFault` is called with each, while the window has the size that shows it. */
  async layoutFaults(onFault?: (fault: LayoutFault) => Promise<void>): Promise<LayoutFault[]> {
    const find = async (isPhone: boolean) => {
      const faults = (await this.call("layoutFaults", isPhone)) ?? [];
      for (const fault of faults) {
        await onFault?.(fault);
      }
      return faults;
    };
    if (this.#isNarrowed) {
      // Only a wide window tells a carousel from controls that are cut off.
      return [];
    }
    const here = await find(false);
    await this.#showAt(PHONE);
    const onPhone = await find(true);
    await this.#showAt(this.#viewport);
    return [...here, ...onPhone];
  }

  /** A JPEG. A page can be as tall as it likes, so a whole one is cut at five screens. */
  async screenshot({ fullPage = false } = {}): Promise<Uint8Array | undefined> {
    const { width, height } = this.#viewport;
    const metrics = fullPage && (await this.whileAlive(this.session.send("Page.getLayoutMetrics")));
    const clip = metrics && {
      x: 0,
      y: 0,
      width,
      height: Math.min(height * 5, metrics.cssContentSize.height),
    };
    const shot = await this.whilePainted(() =>
      this.session.send("Page.captureScreenshot", {
        format: "jpeg",
        quality: 70,
        ...(clip && { clip: { ...clip, scale: 1 }, captureBeyondViewport: true }),
      }),
    );
    return shot && Buffer.from(shot.data, "base64");
  }

  /** For work that needs the page's colours, which aren't painted otherwise. */
  async whilePainted<Value>(work: () => Promise<Value>): Promise<Value | undefined> {
    await this.call("setPainting", true);
    const value = await this.whileAlive(work());
    await this.call("setPainting", false);
    return value;
  }

  /** Closes the tabs that were opened with it too. */
  async close(): Promise<void> {
    await this.page.context().close();
  }

  /**
   * Gives nothing if the page is stuck or went elsewhere meanwhile. It isn't `page.evaluate`, which first loads
   * a large script of its own into every new document.
   */
  async call<Name extends keyof Commands>(
    name: Name,
    ...args: Parameters<Commands[Name]>
  ): Promise<Result<Name> | undefined> {
    const expression = `globalThis.__stagewright?.${name}(...${JSON.stringify(args)})`;
    const options = { expression, awaitPromise: true, returnByValue: true, userGesture: true };
    const reply = await this.whileAlive(
      this.session
        .send("Runtime.evaluate", options)
        .catch((error: Error) => (NAVIGATED.test(error.message) ? undefined : Promise.reject(error))),
    );
    if (reply?.exceptionDetails) {
      throw new Error(reply.exceptionDetails.exception?.description ?? reply.exceptionDetails.text);
    }
    return reply?.result.value;
  }

  /** A page that is frozen or has crashed never answers, and gives nothing. */
  async whileAlive<Value>(work: Promise<Value>): Promise<Value | undefined> {
    const done = new AbortController();
    const frozen = untilFrozen(this.page.context().browser() as Browser, this.session, done.signal).then(
      () => {
        this.#stuck.abort("froze");
        return undefined;
      },
    );
    try {
      return await untilAborted(Promise.race([work, frozen]), this.#stuck.signal);
    } catch (error) {
      // The call's failure can come before the news of the crash.
      if (/crashed/i.test(String(error))) {
        this.#stuck.abort("crashed");
      }
      if (this.#stuck.signal.aborted) {
        return undefined;
      }
      throw error;
    } finally {
      done.abort();
    }
  }

  async #showAt(viewport: Viewport): Promise<void> {
    const metrics = { ...viewport, deviceScaleFactor: 1, mobile: false };
    await this.whileAlive(this.session.send("Emulation.setDeviceMetricsOverride", metrics));
  }

  /** Repeats `ask` until no document, script or stylesheet was on its way while it ran. */
  async #onceLoaded<Value>(ask: () => Promise<Value>): Promise<Value | undefined> {
    const events = this.#events;
    let value: Value | undefined;
    for (let tries = 0; tries < MAX_DOCUMENTS && this.usable; tries += 1) {
      await this.whileAlive(this.#filesLoaded());
      const before = events.changes;
      value = await ask();
      const isInApp = this.page.url().startsWith(this.origin);
      if (before === events.changes && events.loading.size === 0 && (value !== undefined || !isInApp)) {
        break;
      }
    }
    if (this.page.isClosed()) {
      throw new Error("The browser closed during a visit.");
    }
    return value;
  }

  async #filesLoaded(): Promise<void> {
    while (this.#events.loading.size > 0 && this.usable) {
      await sleep(2);
    }
  }
}
