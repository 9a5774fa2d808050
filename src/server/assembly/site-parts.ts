import { Jobs } from "../../backend/jobs/jobs.ts";
import { Timetable } from "../../backend/jobs/timetable.ts";
import { cloudflareTarget } from "../../deploys/cloudflare-target.ts";
import { DeployRecords } from "../../deploys/deploy-records.ts";
import { Deploys } from "../../deploys/deploys.ts";
import { LiveSites } from "../../deploys/live-site.ts";
import { localTarget } from "../../deploys/local-target.ts";
import type { PublishParts } from "../../deploys/publish.ts";
import { SiteSettings } from "../../deploys/site/site-settings.ts";
import { Sites } from "../../deploys/sites.ts";
import { describeJob } from "../../deploys/watch/describe.ts";
import { SiteRecords } from "../../deploys/watch/site-records.ts";
import { SiteWatch } from "../../deploys/watch/site-watch.ts";
import { JobQueue } from "../../platform/store/job-queue.ts";
import { treeAt } from "../../projects/projects.ts";
import type { OnClose } from "./closing.ts";
import type { StoredParts } from "./stored-parts.ts";

type Given = Pick<PublishParts, "previews" | "addresses" | "checker" | "isVerified" | "redact"> & {
  publicUrl: string;
  report(what: string, error: unknown): void;
};

/** Publishing, serving and watching live sites, and running their jobs. Nothing is worked off until `start`. */
export function openSiteParts(stored: StoredParts, given: Given, onClose: OnClose) {
  const { settings, store, serviceKey, projects, databases } = stored;
  const { database, blobs, locks, notices } = store;
  const { addresses, publicUrl, report } = given;
  const shared = {
    ...given,
    projects,
    databases,
    blobs,
    records: new DeployRecords(database),
    sites: new Sites(database),
  };

  const siteRecords = new SiteRecords(database, report);
  onClose(() => siteRecords.flush());
  const watch = new SiteWatch({ records: siteRecords, blobs, databases, serviceKey });
  const liveSites = new LiveSites({ ...shared, notices, watch });
  const jobs = new Jobs({
    ...{ store, projects, databases, report },
    async appBackend(project, kind) {
      const preview = async () =>
        databases.visitors.previewApp(project, await treeAt(project, await project.repository.head()));
      return (await (kind === "live" ? liveSites.published(project) : preview()))?.backend;
    },
    async onFailure(project, { name }, outcome) {
      const { tree } = (await liveSites.published(project)) ?? project.template;
      siteRecords.addTrouble(project.id, describeJob(name, outcome, tree));
    },
  });
  const targets = { local: localTarget(blobs, addresses), cloudflare: cloudflareTarget(settings.edge) };
  const publishing = { ...shared, database, locks, liveSites, targets, jobs };
  const queue = new JobQueue(store, {
    name: "deploys",
    concurrency: Math.min(1, settings.concurrency),
    report,
  });
  const deploys = new Deploys({ ...publishing, queue });
  const ownHosts = [publicUrl, addresses.baseUrl, settings.edge.url].flatMap((url) =>
    url ? new URL(url).hostname : [],
  );
  const timetable = new Timetable({ store, projects, jobs, databases, report });

  async function start(): Promise<void> {
    onClose(() => deploys.stop());
    await deploys.start();
    timetable.start();
    onClose(() => timetable.stop());
  }
  return {
    deploys,
    liveSites,
    jobs,
    siteRecords,
    siteSettings: new SiteSettings({ ...publishing, ownHosts }),
    start,
  };
}
