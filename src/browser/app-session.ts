import { randomUUID } from "node:crypto";
import type { Step } from "../api/journeys.ts";
import type { App } from "../preview/app.ts";
import type { BuildMode, Site } from "../preview/builder.ts";
import type { Previews } from "../preview/previews.ts";
import type { AppBrowser, JobInput, JobOutput } from "./app-browser.ts";
import type { CodeRun } from "./code-run.ts";
import type { CrawlRequest } from "./crawl.ts";
import type { Confirmation } from "./explore/confirm.ts";
import type { Exploration, ExploreRequest } from "./explore/request.ts";
import type { Confirmed, Suspect } from "./findings.ts";
import type { PageLog, Visit, WireRequest, WireResponse } from "./observations.ts";
import { answerPage } from "./page-requests.ts";
import type { Look, LookRequest, Replayed } from "./play.ts";
import { explained, withServerSide } from "./server-side.ts";
import { type Sockets, socketsTo } from "./sockets.ts";
import { isShortened, mapLog } from "./source-lines.ts";
import type { World } from "./world.ts";

export type Rendering = JobOutput<"crawl">;

/** The backend's side of a check. */
export type Surroundings = Omit<World, "fetch" | "noteCode" | "noteSuspect" | keyof Sockets> & {
  /** Told of what the app's own server answered. */
  noteAnswer(request: WireRequest, response: WireResponse): void;
};

type Parts = {
  app: App;
  previews: Previews;
  browser: AppBrowser;
  surroundings: Surroundings;
  code: CodeRun;
  signal?: AbortSignal;
  /** A build to open in place of the preview's. */
  site?: Site;
};

const crashed = ({ outcome }: { outcome: string }): boolean => outcome === "crashed";

/** One version of one app in the browser, for as long as one check lasts. Every place is a source file and line. */
export class AppSession {
  readonly #parts: Parts;
  readonly #id = randomUUID();
  #suspects: Suspect[] = [];

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Opens every static route, signed out. */
  async render(request: CrawlRequest): Promise<Rendering> {
    const crawl = (mode?: BuildMode) =>
      this.#run(
        "crawl",
        request,
        { mode, isSuspect: ({ visits }) => visits.some(crashed) },
        async (found, site, since) => ({
          ...found,
          visits: await Promise.all(found.visits.map((visit) => this.#mapVisit(visit, site, since))),
        }),
      );
    const rendering = await crawl();
    const needsWords = ({ logs }: Visit) => logs.some(isShortened);
    if (!rendering.visits.some(needsWords)) {
      return rendering;
    }
    const inWords = await crawl("development");
    const visits = rendering.visits.map((visit) => {
      const again = inWords.visits.find(({ path }) => path === visit.path && needsWords(visit));
      return again?.logs.some(({ level }) => level === "uncaught") ? again : visit;
    });
    return { ...rendering, visits };
  }

  async look(request: LookRequest, mode?: BuildMode): Promise<Look> {
    const options = { mode, isSuspect: ({ screen }: Look) => crashed(screen) };
    const look = await this.#run("look", request, options, async (seen, site, since) => {
      const visit: Visit = {
        ...seen.screen,
        logs: seen.logs,
        path: seen.screen.address,
        origin: "declared",
        code: {},
      };
      return { ...seen, logs: (await this.#mapVisit(visit, site, since, "all")).logs };
    });
    return look.logs.some(isShortened) && !mode && !request.image ? this.look(request, "development") : look;
  }

  explore(request: ExploreRequest): Promise<Exploration> {
    this.#suspects = [];
    return this.#run("explore", request, {}, async (found) => found);
  }

  /** What the last exploration suspected, also if its browser died. */
  get suspectsSoFar(): Suspect[] {
    return [...new Map(this.#suspects.map((suspect) => [suspect.finding.signature, suspect])).values()];
  }

  /** Those of the suspects that happen in this version, from a fresh state. */
  async confirm(suspects: Suspect[]): Promise<Confirmation> {
    if (suspects.length === 0) {
      return { confirmed: [], hidden: [], isUnsure: false, undecided: [] };
    }
    const { confirmed, ...rest } = await this.#run("confirm", { suspects }, {}, async (found, site) => ({
      ...found,
      confirmed: await this.#mapFindings(found.confirmed, site),
    }));
    return { ...rest, confirmed: await this.#inWords(confirmed) };
  }

  async replay(journeys: Step[][]): Promise<Replayed[]> {
    const results: Replayed[] = [];
    const mapAll = (replayed: Replayed[], site: Site) =>
      Promise.all(
        replayed.map(async (one) => ({ ...one, findings: await this.#mapFindings(one.findings, site) })),
      );
    for (const result of await this.#run("replay", { journeys }, {}, mapAll)) {
      results.push({ ...result, findings: await this.#inWords(result.findings) });
    }
    return results;
  }

  async #run<Name extends "crawl" | "look" | "explore" | "confirm" | "replay", Result>(
    name: Name,
    input: Omit<JobInput<Name>, "checkId" | "routes">,
    { mode, isSuspect }: { mode?: BuildMode; isSuspect?(result: JobOutput<Name>): boolean },
    map: (result: JobOutput<Name>, site: Site, since: number) => Promise<Result>,
  ): Promise<Result> {
    const { app, previews, browser, surroundings, signal } = this.#parts;
    return previews.withSite(app, { signal, mode }, async (previewed, { routes }, built) => {
      const site = mode ? previewed : (this.#parts.site ?? previewed);
      const since = performance.now();
      const job = { ...input, routes, checkId: `${this.#id} ${mode}` } as JobInput<Name>;
      await surroundings.reset();
      const { close, ...sockets } = socketsTo(app.backend);
      const world = { ...this.#worldFor(built, site, mode), ...sockets };
      const result = await browser.run(name, job, { world, signal, isSuspect }).finally(close);
      return map(result, site, since);
    });
  }

  #worldFor(app: App, site: Site, mode?: BuildMode): Omit<World, keyof Sockets> {
    const { surroundings, code, signal } = this.#parts;
    let since = performance.now();
    return {
      reset: () => surroundings.reset(),
      account: (person) => surroundings.account(person),
      seed: () => surroundings.seed(),
      limitRows: (limit) => surroundings.limitRows(limit),
      // Another build has other offsets, and is only opened to get an error's words.
      noteCode: async (runs) => (mode ? {} : code.note(runs)),
      noteSuspect: async (suspect) => void this.#suspects.push(suspect),
      mailLinks: () => surroundings.mailLinks(),
      async fetch(request) {
        const response = await answerPage(app, site, request, signal);
        surroundings.noteAnswer(request, response);
        return mode ? response : code.serve(request, response, site);
      },
      async traffic(circumstances) {
        const errors = site.serverLogs?.(since).filter(({ level }) => level === "error") ?? [];
        since = performance.now();
        const serverError = errors.find(({ file }) => file) ?? errors[0];
        return { ...(await surroundings.traffic(circumstances)), serverError };
      },
    };
  }

  async #mapVisit(visit: Visit, site: Site, since: number, scope?: "all"): Promise<Visit> {
    const logs = await Promise.all(visit.logs.map((log) => mapLog(site, log)));
    const explanations = this.#parts.app.template.sandbox?.explanations;
    return withServerSide({ ...visit, logs }, site, since, { explanations, isAlone: scope === "all" });
  }

  #mapFindings(findings: Confirmed[], site: Site): Promise<Confirmed[]> {
    const explanations = this.#parts.app.template.sandbox?.explanations;
    const map = async (finding: Confirmed): Promise<Confirmed> => {
      const error = finding.error && explained(await mapLog(site, finding.error), explanations);
      return { ...finding, error };
    };
    return Promise.all(findings.map(map));
  }

  /** React's production build gives its own errors only as numbers. */
  async #inWords(findings: Confirmed[]): Promise<Confirmed[]> {
    const results: Confirmed[] = [];
    for (const finding of findings) {
      const needsWords = finding.error && isShortened(finding.error);
      const logs: PageLog[] = needsWords
        ? (await this.look({ steps: finding.steps }, "development")).logs
        : [];
      results.push({
        ...finding,
        error: logs.findLast(({ level }) => level === "uncaught") ?? finding.error,
      });
    }
    return results;
  }
}
