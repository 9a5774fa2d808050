import pLimit from "p-limit";
import type { ScratchBackend } from "../../backend/scratch/scratch-backend.ts";
import type { AppBrowser } from "../../browser/app-browser.ts";
import { AppSession, type Rendering } from "../../browser/app-session.ts";
import { NO_BROWSER } from "../../browser/find-browser.ts";
import type { App } from "../../preview/app.ts";
import type { Site } from "../../preview/builder.ts";
import type { Previews } from "../../preview/previews.ts";
import type { Tree } from "../../projects/tree.ts";
import { makeAccount } from "./accounts.ts";
import { usesAccounts } from "./app-source.ts";
import { TrafficLog } from "./traffic-log.ts";

export type WorldParts = {
  previews: Previews;
  browser: AppBrowser;
  lease(tree: Tree, signal?: AbortSignal): Promise<ScratchBackend>;
};

type Options = WorldParts & { signal?: AbortSignal; site?: Site };

/** All that one check of one tree may touch: browser contexts and a scratch backend that are its alone. */
export class CheckWorld {
  readonly app: App;
  readonly scratch: ScratchBackend;
  readonly session: AppSession;
  readonly traffic: TrafficLog;
  /** Each gate resets the backend, so they use it one at a time. */
  readonly inTurn = pLimit(1);
  readonly #options: Options;
  #rendering: Promise<Rendering> | undefined;

  constructor(app: App, scratch: ScratchBackend, options: Options) {
    const traffic = new TrafficLog(scratch, { hasAccounts: () => usesAccounts(app.tree) });
    this.#options = options;
    this.scratch = scratch;
    this.traffic = traffic;
    this.app = { ...app, backend: traffic.backend, isCheck: true };
    this.session = new AppSession({
      ...options,
      app: this.app,
      surroundings: {
        reset: () => traffic.forget().then(() => scratch.reset()),
        account: (name) => makeAccount(scratch, app.tree, name),
        mailLinks: async () => (await scratch.mail())[0]?.links ?? [],
        traffic: (circumstances) => traffic.take(circumstances),
        noteAnswer: (request, response) => traffic.noteAnswer(request, response),
      },
    });
  }

  /** Why the app can't be opened, if it can't. */
  async obstacle(): Promise<string | undefined> {
    const { browser, previews, signal } = this.#options;
    if (!browser.available) {
      return NO_BROWSER;
    }
    return (await previews.build(this.app, signal)).site ? undefined : "The app must build first.";
  }

  /** Every static route as a visitor sees it, opened once for all gates. */
  rendering(): Promise<Rendering> {
    this.#rendering ??= this.inTurn(() => this.session.render());
    return this.#rendering;
  }
}

export async function inWorld<Result>(
  app: App,
  options: Options,
  use: (world: CheckWorld) => Promise<Result>,
): Promise<Result> {
  const scratch = await options.lease(app.tree, options.signal);
  try {
    return await use(new CheckWorld(app, scratch, options));
  } finally {
    scratch.release();
  }
}
