import { type Ask, serveJobs } from "../platform/processes/jobs.ts";
import { type Crawl, crawl } from "./crawl.ts";
import { isStuck, type Viewport, type Visit } from "./observations.ts";
import type { Reachable } from "./proxy.ts";
import type { TabPair } from "./tab.ts";
import { TabSupply } from "./tab-supply.ts";

export type BrowserJob = { executablePath: string; backendUrl?: string };
export type Shot = { path: string; viewport: Viewport; fullPage: boolean };

const supply = new TabSupply();

/** The service answers the page's requests, just as it does for a person's browser. */
function withApp<T>(job: BrowserJob, ask: Ask, use: (tabs: TabPair) => Promise<T>): Promise<T> {
  return supply.lend(
    job.executablePath,
    { backendUrl: job.backendUrl, fetch: ask as Reachable["fetch"] },
    use,
  );
}

const jobs = {
  start: (job: BrowserJob, ask: Ask): Promise<void> =>
    supply.start(job.executablePath, ask as Reachable["fetch"]),

  crawl: (job: BrowserJob & { routes: string[] }, ask: Ask): Promise<Crawl & { sandboxed: boolean }> =>
    withApp(job, ask, async (tabs) => ({ ...(await crawl(tabs, job.routes)), sandboxed: supply.sandboxed })),

  visit: (job: BrowserJob & { path: string }, ask: Ask): Promise<Visit> =>
    withApp(job, ask, ([tab]) => tab.visit(job.path)),

  screenshot: (job: BrowserJob & Shot, ask: Ask): Promise<Visit & { image?: Uint8Array }> =>
    withApp(job, ask, async ([tab]) => {
      await tab.resize(job.viewport);
      const visit = await tab.visit(job.path);
      return { ...visit, image: isStuck(visit) ? undefined : await tab.screenshot(job.fullPage) };
    }),
};

export type BrowserJobs = typeof jobs;
serveJobs(jobs);
