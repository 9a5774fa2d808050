import { extname } from "node:path";
import { messageOf } from "../platform/errors.ts";
import { JobLost } from "../platform/processes/job-process.ts";
import { ProcessPool } from "../platform/processes/pool.ts";
import type { App } from "../preview/app.ts";
import { PreviewError, type Site } from "../preview/builder.ts";
import { serveApp } from "../preview/serve.ts";
import type { BrowserJob, BrowserJobs, Shot } from "./browser-process.ts";
import type { Crawl } from "./crawl.ts";
import { findBrowser, NO_BROWSER } from "./find-browser.ts";
import type { PageLog, Visit, WireRequest, WireResponse } from "./observations.ts";
import { withServerSide } from "./server-side.ts";

const DEADLINE_MS = 100_000;
const MAX_SIDE = 4000;

export type Target = { app: App; site: Site; signal?: AbortSignal };
export type Rendering = Crawl & { sandboxed: boolean };

async function answer(
  { app, site, signal }: Target,
  { url, body, ...init }: WireRequest,
): Promise<WireResponse> {
  const request = new Request(url, {
    ...init,
    body: body as BodyInit | undefined,
    signal,
    redirect: "manual",
  });
  const isHosted = app.backend?.kind === "hosted" && new URL(app.backend.url).origin === new URL(url).origin;
  const response = await (isHosted
    ? fetch(request)
    : serveApp(app, request, { build: async () => ({ site, faults: [] }) }));
  const headers = new Headers(response.headers);
  // A tab sees one version of one app, so it needn't ask twice for a file.
  if (!isHosted && /^\/_stagewright\/|^\/favicon/.test(new URL(url).pathname) && response.ok) {
    headers.set("cache-control", "max-age=600");
  }
  return {
    status: response.status,
    headers: [...headers],
    body: new Uint8Array(await response.arrayBuffer()),
  };
}

async function mapLog(site: Site, log: PageLog): Promise<PageLog> {
  const logged = await site.mapStack(log.text);
  const thrown = log.stack === undefined ? undefined : await site.mapStack(log.stack);
  // An error passed to console.error says more by its own stack than by where it was logged.
  const { file, line } = logged.file ? logged : (thrown ?? logged);
  return { level: log.level, text: logged.stack, stack: thrown?.stack || undefined, file, line };
}

/** Errors that a boundary caught join the logs, and every place becomes a source file and line. */
async function mapVisit({ app, site }: Target, since: number, visit: Visit): Promise<Visit> {
  const caught = visit.caught.map((error) => ({ ...error, level: "uncaught" }));
  const logs = await Promise.all([...visit.logs, ...caught].map((log) => mapLog(site, log)));
  return withServerSide({ ...visit, caught: [], logs }, site, since, app.template.sandbox?.explanations);
}

function checkPath(path: string): void {
  if (!/^\/(?![/\\])/.test(path) || path.length > 2000) {
    throw new PreviewError(
      `The path must be one of the app's own and start with a single "/", such as /settings.`,
    );
  }
}

/** The host may have killed the page's process. If it happens twice, it is the app's doing. */
function hasCrashed({ outcome }: Visit): boolean {
  return outcome === "crashed";
}

/** A browser that died is no fault of the app's, so a new one gets one more try. */
async function withSecondTry<T>(
  { signal }: Target,
  run: () => Promise<T>,
  isSuspect: (result: T) => boolean,
): Promise<T> {
  const [first] = await Promise.allSettled([run()]);
  if (first.status === "fulfilled" && !isSuspect(first.value)) {
    return first.value;
  }
  try {
    return await run();
  } catch (error) {
    signal?.throwIfAborted();
    if (error instanceof PreviewError && !(error instanceof JobLost)) {
      throw error;
    }
    const cause = error instanceof JobLost ? "it died or stopped answering" : messageOf(error).split("\n")[0];
    throw new PreviewError(
      `The service's browser failed twice, so the app was not judged. Change nothing, and try again. Cause: ${cause}`,
    );
  }
}

/** Opens built apps in Chromium. The driver lives in a child process, so an idle service holds none of it. */
export class Renderer {
  readonly #browserPath: string | undefined;
  readonly #pool: ProcessPool<BrowserJobs>;

  constructor({ browserPath, idleMs }: { browserPath?: string; idleMs: number }) {
    const entry = new URL(`./browser-process${extname(import.meta.url)}`, import.meta.url);
    this.#browserPath = browserPath;
    this.#pool = new ProcessPool({ entry, label: "browser", idleMs });
  }

  get available(): boolean {
    return findBrowser(this.#browserPath) !== undefined;
  }

  /** The browser starts while the template is still being built. */
  async warm(app: App, target: () => Promise<Target>): Promise<void> {
    const options = {
      deadlineMs: DEADLINE_MS,
      answer: async (request: unknown) => answer(await target(), request as WireRequest),
    };
    await this.#pool.warm("start", this.#job({ app }), options);
  }

  async crawl(target: Target, routes: string[]): Promise<Rendering> {
    const since = performance.now();
    const run = () => this.#pool.run("crawl", { ...this.#job(target), routes }, this.#options(target));
    const rendering = await withSecondTry(target, run, ({ visits }) => visits.some(hasCrashed));
    return {
      ...rendering,
      visits: await Promise.all(rendering.visits.map((visit) => mapVisit(target, since, visit))),
    };
  }

  async visit(target: Target, path: string): Promise<Visit> {
    checkPath(path);
    const since = performance.now();
    const run = () => this.#pool.run("visit", { ...this.#job(target), path }, this.#options(target));
    return mapVisit(target, since, await withSecondTry(target, run, hasCrashed));
  }

  async screenshot(target: Target, shot: Shot): Promise<Buffer> {
    checkPath(shot.path);
    if (
      ![shot.viewport.width, shot.viewport.height].every(
        (side) => Number.isInteger(side) && side >= 100 && side <= MAX_SIDE,
      )
    ) {
      throw new PreviewError(`A viewport's width and height must be whole numbers from 100 to ${MAX_SIDE}.`);
    }
    const run = () => this.#pool.run("screenshot", { ...this.#job(target), ...shot }, this.#options(target));
    const { outcome, image } = await withSecondTry(target, run, hasCrashed);
    if (!image) {
      throw new PreviewError(`The page at ${shot.path} ${outcome}. Look for an endless loop.`);
    }
    return Buffer.from(image);
  }

  close(): Promise<void> {
    return this.#pool.close();
  }

  #job({ app }: Pick<Target, "app">): BrowserJob {
    const executablePath = findBrowser(this.#browserPath);
    if (!executablePath) {
      throw new PreviewError(NO_BROWSER);
    }
    return { executablePath, backendUrl: app.backend?.kind === "hosted" ? app.backend.url : undefined };
  }

  #options(target: Target) {
    return {
      deadlineMs: DEADLINE_MS,
      signal: target.signal,
      answer: (request: unknown) => answer(target, request as WireRequest),
    };
  }
}
