import { LRUCache } from "lru-cache";
import { PreviewError } from "../builder.ts";
import { type Ask, serveJobs } from "../processes/jobs.ts";
import { type Launched, launchBrowser } from "./chromium.ts";
import { type Crawl, crawl } from "./crawl.ts";
import type { Viewport, Visit, WireRequest, WireResponse } from "./observations.ts";
import { AppProxy } from "./proxy.ts";
import { Tab, type TabPair } from "./tab.ts";

/** Lets the commit that follows a check have the processor first. */
const SPARE_DELAY_MS = 150;

export type BrowserJob = { executablePath: string; backendUrl?: string };

const proxy = new AppProxy();
const proxyPort = proxy.listen();
/** The package bundles that apps asked for lately. */
const packages = new LRUCache<string, WireResponse>({ max: 24 });
let launched: Launched | undefined;
/** Opening tabs takes as long as a whole check, so the next pair is opened ahead of time. */
let spare: Promise<TabPair | undefined> = Promise.resolve(undefined);
let hurrySpare = () => {};

async function openTabs(executablePath: string): Promise<TabPair> {
  if (!launched?.browser.isConnected()) {
    launched = await launchBrowser(executablePath, await proxyPort);
  }
  return Tab.openPair(launched.browser, proxy);
}

/** Closes used tabs and opens the next, with the package bundles of recent apps already compiled. */
async function replaceTabs(used: TabPair, executablePath: string): Promise<TabPair> {
  await new Promise<void>((resolve) => {
    hurrySpare = resolve;
    setTimeout(resolve, SPARE_DELAY_MS);
  });
  await used[0].close();
  const tabs = await openTabs(executablePath);
  const links = [...packages.keys()].map((url) => `<link rel="modulepreload" href="${url}">`);
  const body = Buffer.from(`<!doctype html><link rel="icon" href="data:,">${links.join("")}<p>Ready</p>`);
  const page: WireResponse = {
    status: 200,
    headers: [
      ["content-type", "text/html"],
      ["cache-control", "no-store"],
    ],
    body,
  };
  proxy.reachable = { fetch: async ({ url }) => packages.peek(url) ?? page };
  await Promise.all(tabs.map((tab) => tab.visit("/")));
  return tabs;
}

async function withApp<T>(job: BrowserJob, ask: Ask, use: (tabs: TabPair) => Promise<T>): Promise<T> {
  hurrySpare();
  const ready = await spare;
  const tabs = ready?.every((tab) => tab.usable) ? ready : await openTabs(job.executablePath);
  proxy.reachable = {
    backendUrl: job.backendUrl,
    async fetch(request: WireRequest) {
      const response = (await ask(request)) as WireResponse | undefined;
      if (
        response?.status === 200 &&
        /^\/_stagewright\/vendor\/[\w/-]+\.js$/.test(request.url.slice(proxy.origin.length))
      ) {
        packages.set(request.url, response);
      }
      return response;
    },
  };
  try {
    return await use(tabs);
  } finally {
    proxy.reachable = undefined;
    // If this fails, the next job opens its own tabs, and reports the cause if that fails too.
    spare = replaceTabs(tabs, job.executablePath).catch(() => undefined);
  }
}

const jobs = {
  crawl: (job: BrowserJob & { routes: string[] }, ask: Ask): Promise<Crawl & { sandboxed: boolean }> =>
    withApp(job, ask, async (tabs) => ({
      ...(await crawl(tabs, job.routes)),
      sandboxed: launched?.sandboxed ?? false,
    })),

  visit: (job: BrowserJob & { path: string }, ask: Ask): Promise<Visit> =>
    withApp(job, ask, ([tab]) => tab.visit(job.path)),

  screenshot: (
    job: BrowserJob & { path: string; viewport: Viewport; fullPage: boolean },
    ask: Ask,
  ): Promise<Uint8Array> =>
    withApp(job, ask, async ([tab]) => {
      await tab.resize(job.viewport);
      const { outcome } = await tab.visit(job.path);
      if (outcome === "froze" || outcome === "crashed") {
        throw new PreviewError(`The page at ${job.path} ${outcome}. Look for an endless loop.`);
      }
      return tab.screenshot(job.fullPage);
    }),
};

export type BrowserJobs = typeof jobs;
serveJobs(jobs);
