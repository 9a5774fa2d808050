import type { Step } from "../api/journeys.ts";
import { type Ask, serveJobs } from "../platform/processes/jobs.ts";
import { type Crawl, crawl } from "./crawl.ts";
import { type Comparison, confirmAll } from "./explore/confirm.ts";
import { type Exploration, type ExploreRequest, explore } from "./explore/explore.ts";
import type { Confirmed } from "./findings.ts";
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

const jobs = {
  start: (job: Pick<BrowserJob, "executablePath">, ask: Ask): Promise<void> =>
    supply.start(job.executablePath, askedThrough(ask).fetch),
  crawl: withApp<object, Crawl & { sandboxed: boolean }>(async ({ pair }, _, { routes }) => ({
    ...(await crawl(pair, routes)),
    sandboxed: supply.sandboxed,
  })),
  look: withApp<LookRequest, Look>(look),
  explore: withApp<ExploreRequest, Exploration>(explore),
  confirm: withApp<{ suspects: Confirmed[] }, Comparison>(confirmAll),
  replay: withApp<{ journeys: Step[][] }, Replayed[]>((tabs, world, { journeys, routes }) =>
    replay(tabs, world, journeys, routes),
  ),
};

export type BrowserJobs = typeof jobs;
serveJobs(jobs);
