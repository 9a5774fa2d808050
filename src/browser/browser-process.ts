import type { Step } from "../api/journeys.ts";
import { type Ask, serveJobs } from "../platform/processes/jobs.ts";
import { Actor } from "./actor.ts";
import { type Crawl, type CrawlRequest, crawl } from "./crawl.ts";
import { type Confirmation, confirmAll } from "./explore/confirm.ts";
import { explore } from "./explore/explore.ts";
import type { Exploration, ExploreRequest } from "./explore/request.ts";
import type { Suspect } from "./findings.ts";
import { People } from "./people.ts";
import { type Look, type LookRequest, look, type Replayed, replay } from "./play.ts";
import { TabSupply, type Tabs } from "./tab-supply.ts";
import { askedThrough, type World } from "./world.ts";

/** `routes` are those that the source names. */
export type BrowserJob = { executablePath: string; checkId: string; routes: string[] };

const supply = new TabSupply();

/** The service answers the page's requests, just as it does for a person's browser. */
function withApp<Input, Output>(
  use: (tabs: Tabs, world: World, input: BrowserJob & Input) => Promise<Output>,
) {
  return (job: BrowserJob & Input, ask: Ask): Promise<Output> => {
    const world = askedThrough(ask);
    return supply.lend({ ...job, fetch: world.fetch, sockets: world }, (tabs) => use(tabs, world, job));
  };
}

/** What was on the page a moment ago needs no waiting for. */
function explorerIn(tabs: Tabs, world: World, routes: string[]): Actor {
  // Long enough for the suggestions that follow typing.
  const patience = { milliseconds: 1000, frames: 1 };
  return new Actor(new People(tabs, world, { takesTurns: true }), world, { patience, routes });
}

const jobs = {
  start: (job: Pick<BrowserJob, "executablePath">, ask: Ask): Promise<void> =>
    supply.start(job.executablePath, askedThrough(ask).fetch),
  crawl: withApp<CrawlRequest, Crawl & { sandboxed: boolean }>(async ({ pair }, world, request) => ({
    ...(await crawl(pair, world, request)),
    sandboxed: supply.sandboxed,
  })),
  look: withApp<LookRequest, Look>(look),
  explore: withApp<ExploreRequest, Exploration>((tabs, world, request) =>
    explore(explorerIn(tabs, world, request.routes), request, (suspect) => world.noteSuspect(suspect)),
  ),
  confirm: withApp<{ suspects: Suspect[] }, Confirmation>((tabs, world, { suspects, routes }) =>
    confirmAll(explorerIn(tabs, world, routes), suspects),
  ),
  replay: withApp<{ journeys: Step[][] }, Replayed[]>((tabs, world, { journeys, routes }) =>
    replay(tabs, world, journeys, routes),
  ),
};

export type BrowserJobs = typeof jobs;
serveJobs(jobs);
