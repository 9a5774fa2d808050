import type { CDPSession, Page } from "playwright-core";
import type { ScriptRun } from "./observations.ts";

/** While it counts, V8 keeps something of every document. Starting again lets that go. */
const MAX_DOCUMENTS = 20;
const PACKAGES = /\/_stagewright\/vendor\/|\/stagewright-packages\.js/;

/** V8's count of the calls of each function in one tab. */
export class CallCounts {
  readonly #session: CDPSession;
  #documents = 0;

  constructor(page: Page, session: CDPSession) {
    this.#session = session;
    page.on("domcontentloaded", () => {
      this.#documents += 1;
    });
  }

  async start(): Promise<void> {
    await this.#session.send("Profiler.enable");
    await this.#session.send("Profiler.startPreciseCoverage", { callCount: true, detailed: false });
  }

  /** Sets the counts back to nothing. */
  async take(): Promise<ScriptRun[]> {
    const { result } = await this.#session.send("Profiler.takePreciseCoverage");
    if (this.#documents >= MAX_DOCUMENTS) {
      this.#documents = 0;
      await this.#session.send("Profiler.stopPreciseCoverage");
      await this.start();
    }
    return result
      .filter(({ url }) => /^http:.*\.m?js(\?|$)/.test(url) && !PACKAGES.test(url))
      .map(({ url, functions }) => ({
        url,
        functions: functions.flatMap(({ functionName, ranges }) =>
          ranges.slice(0, 1).map(({ startOffset, endOffset, count }) => ({
            start: startOffset,
            end: endOffset,
            ran: count > 0,
            // A bundler wraps a module that is loaded late in a function, which it names for the file.
            isModule: (functionName === "" && startOffset === 0) || functionName.includes("/"),
          })),
        ),
      }));
  }
}
