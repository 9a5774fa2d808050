import type { CDPSession, Page } from "playwright-core";
import type { ScriptRun } from "./observations.ts";

/** While it counts, V8 keeps every document, and each one kept slows the next. Starting again lets them go. */
const MAX_DOCUMENTS = 60;
const PACKAGES = /\/_stagewright\/vendor\/|\/stagewright-packages\.js/;

/** Whether the script at this address may hold the app's own code. */
export const isCounted = (url: string): boolean => /^http:[^?]*\.m?js(\?|$)/.test(url) && !PACKAGES.test(url);

/** V8's count of the calls of each function, and of the times that each branch was taken, in one tab. */
export class CallCounts {
  readonly #session: CDPSession;
  #documents = 0;
  #untaken: ScriptRun[] = [];

  constructor(page: Page, session: CDPSession) {
    this.#session = session;
    page.on("domcontentloaded", () => {
      this.#documents += 1;
    });
  }

  async start(): Promise<void> {
    await this.#session.send("Profiler.enable");
    await this.#session.send("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
  }

  /** The only time to start again, since the open page loses its count of branches by it. */
  async beforeLeaving(): Promise<void> {
    if (this.#documents >= MAX_DOCUMENTS) {
      this.#documents = 0;
      this.#untaken = await this.take();
      await this.#session.send("Profiler.stopPreciseCoverage");
      // A new count holds on to all that is in the heap, garbage too.
      await this.#session.send("HeapProfiler.collectGarbage");
      await this.start();
    }
  }

  /** Sets the counts back to nothing. */
  async take(): Promise<ScriptRun[]> {
    const { result } = await this.#session.send("Profiler.takePreciseCoverage");
    const runs = result
      .filter(({ url }) => isCounted(url))
      .map(({ url, functions }) => ({
        url,
        functions: functions.flatMap(({ functionName, ranges }) => {
          const [whole, ...branches] = ranges.map(({ startOffset, endOffset, count }) => ({
            start: startOffset,
            end: endOffset,
            ran: count > 0,
          }));
          // A bundler wraps a module that is loaded late in a function, which it names for the file.
          const isModule = (functionName === "" && whole?.start === 0) || functionName.includes("/");
          return whole ? [{ ...whole, branches, isModule }] : [];
        }),
      }));
    return [...this.#untaken.splice(0), ...runs];
  }
}
