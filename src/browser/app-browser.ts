import { extname } from "node:path";
import { messageOf, PreviewError } from "../platform/errors.ts";
import { JobLost } from "../platform/processes/job-process.ts";
import { ProcessPool } from "../platform/processes/pool.ts";
import type { App } from "../preview/app.ts";
import type { Site } from "../preview/builder.ts";
import type { BrowserJobs } from "./browser-process.ts";
import { findBrowser, NO_BROWSER } from "./find-browser.ts";
import { answerPage } from "./page-requests.ts";
import { answerWith, type World } from "./world.ts";

/**
 * Of processor time, Chromium's included, so it must hold a large app's whole exploration. A job is bounded by its
 * counts of steps, and a page that freezes is caught long before.
 */
const DEADLINE_MS = 2_400_000;

type JobName = Exclude<keyof BrowserJobs, "start">;
export type JobInput<Name extends JobName> = Omit<Parameters<BrowserJobs[Name]>[0], "executablePath">;
export type JobOutput<Name extends JobName> = Awaited<ReturnType<BrowserJobs[Name]>>;

/** The service failed, which says nothing about the app. */
export class NotJudged extends PreviewError {}

/** Opens built apps in Chromium. The driver lives in a child process, so an idle service holds none of it. */
export class AppBrowser {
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
  async warm(app: App, site: () => Promise<Site>): Promise<void> {
    const fetch: World["fetch"] = async (request) => answerPage(app, await site(), request);
    const options = { deadlineMs: DEADLINE_MS, answer: answerWith({ fetch } as World) };
    await this.#pool.warm("start", { executablePath: this.#executable() }, options);
  }

  /**
   * A browser that died is no fault of the app's, so a new one gets one more try. So does a result that
   * `isSuspect`, such as a page whose process the host may have killed.
   */
  async run<Name extends JobName>(
    name: Name,
    input: JobInput<Name>,
    {
      world,
      signal,
      isSuspect,
    }: { world: World; signal?: AbortSignal; isSuspect?(result: JobOutput<Name>): boolean },
  ): Promise<JobOutput<Name>> {
    const job = { ...input, executablePath: this.#executable() } as Parameters<BrowserJobs[Name]>[0];
    const run = () =>
      this.#pool.run(name, job, { deadlineMs: DEADLINE_MS, signal, answer: answerWith(world) });
    const [first] = await Promise.allSettled([run()]);
    if (first.status === "fulfilled" && !isSuspect?.(first.value)) {
      return first.value;
    }
    try {
      signal?.throwIfAborted();
      await world.reset();
      return await run();
    } catch (error) {
      signal?.throwIfAborted();
      const cause =
        error instanceof JobLost ? "it died or stopped answering" : messageOf(error).split("\n")[0];
      throw new NotJudged(
        `The service's browser failed twice, so the app was not judged. Change nothing, and try again. Cause: ${cause}`,
      );
    }
  }

  close(): Promise<void> {
    return this.#pool.close();
  }

  #executable(): string {
    const executablePath = findBrowser(this.#browserPath);
    if (!executablePath) {
      throw new PreviewError(NO_BROWSER);
    }
    return executablePath;
  }
}
