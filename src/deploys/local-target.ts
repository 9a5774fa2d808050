import type { Blobs } from "../platform/store/blobs.ts";
import type { PreviewAddresses } from "../preview/addresses.ts";
import { blobKey } from "../projects/projects.ts";
import { DEPLOY_VERSION_PREFIX, type Target } from "./target.ts";

export const LIVE_VERSION = "live";

export function deployedFileKey(projectId: string, hash: string): string {
  return blobKey(projectId, "deploys", hash);
}

/** Served by the preview port. Which deploy is live is read from the store, so there is nothing to switch. */
export function localTarget(blobs: Blobs, addresses: PreviewAddresses): Target {
  return {
    url: ({ name }, deployId) =>
      addresses.url(name, deployId ? DEPLOY_VERSION_PREFIX + deployId : LIVE_VERSION),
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
    async makeLive() {},
    async takeDown() {},
  };
}
