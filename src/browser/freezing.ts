import { setTimeout as sleep } from "node:timers/promises";
import type { Browser, CDPSession } from "playwright-core";
import { processesOf } from "./chromium.ts";

const CHECK_EVERY_MS = 500;
/** Of the page's own processor time, which a busy machine doesn't add to. */
const FROZEN_SECONDS = 4;
const GIVE_UP_MS = 150_000;

async function pagesCpu(browser: Browser): Promise<Map<number, number>> {
  const pages = (await processesOf(browser)).filter(({ type }) => type === "renderer");
  return new Map(pages.map(({ id, cpuTime }) => [id, cpuTime]));
}

/**
 * Resolves once the page has worked for seconds without answering. If it only never gets done, that says
 * nothing about the app, and this rejects.
 */
export async function untilFrozen(browser: Browser, session: CDPSession, signal: AbortSignal): Promise<void> {
  let whenAsked: Map<number, number> | undefined;
  for (const started = performance.now(); performance.now() - started < GIVE_UP_MS; ) {
    await sleep(CHECK_EVERY_MS, undefined, { signal });
    const used = await pagesCpu(browser);
    const before = whenAsked;
    if (!before) {
      whenAsked = used;
      void Promise.allSettled([session.send("Runtime.evaluate", { expression: "0" })]).then(() => {
        whenAsked = undefined;
      });
    } else if ([...used].some(([id, seconds]) => seconds - (before.get(id) ?? 0) > FROZEN_SECONDS)) {
      return;
    }
  }
  throw new Error(`a page was still waiting after ${GIVE_UP_MS / 1000} s`);
}
