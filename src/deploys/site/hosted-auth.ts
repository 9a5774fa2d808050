import type { Connection } from "../../backend/environments/environments.ts";
import { suggestedAuth } from "../../backend/hosted/auth-offer.ts";
import type { Project } from "../../projects/projects.ts";
import type { DeployRow } from "../deploy-records.ts";
import type { SwitchParts } from "../switch.ts";
import { mainUrlOf, urlAt } from "./hosts.ts";

/** A hosted project's links must lead to the live site at its present addresses, and never to the preview. */
export async function pointAuthAtSite(
  project: Project,
  row: DeployRow,
  { databases, sites, targets, addresses }: SwitchParts,
): Promise<void> {
  const remote = databases.hosted.remoteOf(project.id, row.connection as Connection);
  const [current, site, target] = [await remote.auth(), await sites.of(project), targets[row.target]];
  const [preview, url] = [addresses.url(project.previewName), target.url(site)];
  const urls = [mainUrlOf(site, url), url, ...site.domains.map(({ host }) => urlAt(host, url))];
  const earlier = [[], ...site.labels.map((label) => [label])].map((labels) =>
    target.url({ ...site, labels }),
  );
  const isOurs = [preview, ...earlier, ...urls].some((each) => current.siteUrl.startsWith(each));
  const own = {
    ...current,
    siteUrl: isOurs ? "" : current.siteUrl,
    redirectUrls: current.redirectUrls.filter((each) => !each.startsWith(preview)),
  };
  const wanted = suggestedAuth(own, await project.repository.tree(row.commit), urls);
  await (JSON.stringify(wanted) !== JSON.stringify(current) && remote.auth(wanted));
}
