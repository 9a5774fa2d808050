import type { Blobs } from "../platform/store/blobs.ts";
import type { PreviewAddresses } from "../preview/addresses.ts";
import { blobKey } from "../projects/projects.ts";
import type { SiteRecord } from "./sites.ts";
import { DEPLOY_VERSION_PREFIX, type Target } from "./target.ts";

export const LIVE_VERSION = "live";

export function deployedFileKey(projectId: string, hash: string): string {
  return blobKey(projectId, "deploys", hash);
}

export function localUrl(
  { name, labels: [label] }: SiteRecord,
  addresses: PreviewAddresses,
  deployId?: string,
): string {
  if (deployId) {
    return addresses.url(name, DEPLOY_VERSION_PREFIX + deployId);
  }
  return label ? addresses.url(label) : addresses.url(name, LIVE_VERSION);
}

/** Served by the preview port. Which deploy is live is read from the store, so there is nothing to switch. */
export function localTarget(blobs: Blobs, addresses: PreviewAddresses): Target {
  return {
    url: (site, deployId) => localUrl(site, addresses, deployId),
    check() {},
    async upload({ projectId }, _deployId, _manifest, files) {
      let added = 0;
      for (const [hash, bytes] of files) {
        if (!(await blobs.get(deployedFileKey(projectId, hash)))) {
          await blobs.put(deployedFileKey(projectId, hash), bytes);
          added += 1;
        }
      }
      return added;
    },
    async configure() {},
    async makeLive() {},
    async takeDown() {},
  };
}
