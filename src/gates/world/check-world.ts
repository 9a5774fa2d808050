import pLimit from "p-limit";
import type { ScratchBackend } from "../../backend/scratch/scratch-backend.ts";
import type { AppBrowser } from "../../browser/app-browser.ts";
import { AppSession, type Rendering } from "../../browser/app-session.ts";
import { CodeRun } from "../../browser/code-run.ts";
import { reachesData } from "../../browser/explore/reuse.ts";
import { NO_BROWSER } from "../../browser/find-browser.ts";
import { moved, overlap } from "../../browser/spans.ts";
import { RequestError } from "../../platform/errors.ts";
import type { App } from "../../preview/app.ts";
import type { Site } from "../../preview/builder.ts";
import type { Previews } from "../../preview/previews.ts";
import type { Tree } from "../../projects/tree.ts";
import type { AppDescription } from "../../rls/index.ts";
import { type AppMap, fits, type KeptPage, MapNotes } from "../map/app-map.ts";
import { type Since, sinceMap } from "../map/reach.ts";
import { hasMigrations, usesAccounts } from "./app-source.ts";
import { Population } from "./population.ts";
import { NO_SCHEMA, readSchema, type Schema } from "./schema.ts";
import { TrafficLog } from "./traffic-log.ts";

export type WorldParts = {
  previews: Previews;
  browser: AppBrowser;
  lease(tree: Tree, signal?: AbortSignal): Promise<ScratchBackend>;
  describe(tree: Tree, signal?: AbortSignal): Promise<AppDescription>;
};

type Options = WorldParts & {
  signal?: AbortSignal;
  site?: Site;
  earlier?: AppMap;
  base?: Tree;
  /** The backend holds a copy of real rows, so it gets no made-up ones, and nothing that is learned is kept. */
  isRehearsal?: boolean;
  captures?: boolean;
};

/** All that one check of one tree may touch: browser contexts and a scratch backend that are its alone. */
export class CheckWorld {
  readonly app: App;
  readonly scratch: ScratchBackend;
  readonly session: AppSession;
  readonly traffic: TrafficLog;
  readonly population: Population;
  readonly code = new CodeRun();
  readonly mapNotes: MapNotes;
  readonly isRehearsal: boolean;
  /** Each gate resets the backend, so they use it one at a time. */
  readonly inTurn = pLimit(1);
  readonly #options: Options;
  #rendering: Promise<Rendering & { carried: KeptPage[] }> | undefined;
  #schema: Promise<Schema> | undefined;
  #since: Promise<Since | undefined> | undefined;

  constructor(app: App, scratch: ScratchBackend, options: Options) {
    const { tree } = app;
    const traffic = new TrafficLog(scratch, {
      hasAccounts: () => usesAccounts(tree),
      functions: () => scratch.functions.in(tree),
      hasRealRows: options.isRehearsal,
    });
    const population = new Population({
      scratch,
      tree,
      schema: () => this.schema(),
      describe: () => this.#describe(),
    });
    this.#options = options;
    this.scratch = scratch;
    this.traffic = traffic;
    this.population = population;
    this.isRehearsal = options.isRehearsal ?? false;
    this.app = { ...app, backend: traffic.backend, isCheck: true };
    this.mapNotes = new MapNotes(this.app);
    this.session = new AppSession({
      ...options,
      app: this.app,
      code: this.code,
      surroundings: {
        reset: () => traffic.forget().then(() => scratch.reset()),
        account: (person) => population.account(person),
        seed: () => population.seed(),
        limitRows: async (limit) => traffic.limitRows(limit),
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

  /** The static routes as a visitor sees them, opened once for all gates. Those that the change leaves alone are `carried`. */
  rendering(): Promise<Rendering & { carried: KeptPage[] }> {
    this.#rendering ??= this.inTurn(async () => {
      const since = await this.sinceEarlier();
      const pages = since?.map.pages ?? [];
      const isStale = ({ path, code, hasAsked, isSound }: KeptPage) =>
        !since ||
        path === "/" ||
        !isSound ||
        since.reach.hasStyles ||
        overlap(since.reach.spans, code) ||
        reachesData(since.reach, hasAsked ? ["*"] : [], {});
      const earlier = pages.map((page) => ({ path: page.path, isStale: isStale(page) }));
      return {
        ...(await this.session.render({ earlier, captures: this.#options.captures })),
        carried: pages
          .filter((page) => !isStale(page))
          .map((page) => ({ ...page, code: moved(page.code, since?.reach.edits ?? {}) })),
      };
    });
    return this.#rendering;
  }

  /** Of these journeys' files, gives those that passed before and that the change leaves alone. */
  async carryJourneys(files: string[]): Promise<string[]> {
    const since = await this.sinceEarlier();
    const { links } = since ? await this.schema() : NO_SCHEMA;
    return files.filter((file) => {
      const kept = since?.changed.includes(file) ? undefined : since?.map.journeys[file];
      const isCarried =
        since &&
        kept?.hasPassed &&
        !since.reach.hasStyles &&
        !kept.files.some((one) => since.reach.files.includes(one)) &&
        !reachesData(since.reach, kept.targets, links);
      if (isCarried) {
        this.mapNotes.addJourney(file, kept);
      }
      return isCarried;
    });
  }

  /** The map that the check starts from, and what may differ by now. */
  sinceEarlier(): Promise<Since | undefined> {
    const { earlier, base, previews, signal } = this.#options;
    const compare = async (map: AppMap) => {
      const { outline, site } = await previews.build(this.app, signal);
      const functions = this.scratch.functions.in(this.app.tree);
      return sinceMap(map, this.app, {
        symbols: outline.symbols,
        functions,
        base,
        hasServer: site?.serverLogs !== undefined,
      });
    };
    this.#since ??= earlier && fits(earlier, this.app) ? compare(earlier) : Promise.resolve(undefined);
    return this.#since;
  }

  /** The use gate reports migrations that fail. */
  schema(): Promise<Schema> {
    const { tree } = this.app;
    const isApps = (error: unknown) =>
      error instanceof RequestError && /^(seed|history)_failed$/.test(error.code);
    this.#schema ??= hasMigrations(tree)
      ? readSchema(this.scratch, this.scratch.functions.in(tree)).catch((error) =>
          isApps(error) ? NO_SCHEMA : Promise.reject(error),
        )
      : Promise.resolve(NO_SCHEMA);
    return this.#schema;
  }

  async #describe(): Promise<AppDescription> {
    const { describe, signal } = this.#options;
    const since = await this.sinceEarlier();
    const kept = since?.changed.some((path) => path.endsWith(".sql")) ? undefined : since?.map.description;
    return kept ?? describe(this.app.tree, signal);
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
