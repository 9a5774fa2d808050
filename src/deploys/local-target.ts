import type { Blobs } from "../platform/store/blobs.ts";
import type { PreviewAddresses } from "../preview/addresses.ts";
import { blobKey, type Project } from "../projects/projects.ts";
import { DEPLOY_VERSION_PREFIX, type Target } from "./target.ts";

export const LIVE_VERSION = "live";

export function deployedFileKey(project: Project, hash: string): string {
  return blobKey(project.id, "deploys", hash);
}

/** Served by the preview port. Which deploy is live is read from the store, so there is nothing to switch. */
export function localTarget(blobs: Blobs, addresses: PreviewAddresses): Target {
  return {
    url: (project, deployId) =>
      addresses.url(project.name, deployId ? DEPLOY_VERSION_PREFIX + deployId : LIVE_VERSION),
    check() {},
    async upload(project, _deployId, _manifest, files) {
      let added = 0;
      for (const [hash, bytes] of files) {
        if (!(await blobs.get(deployedFileKey(project, hash)))) {
          await blobs.put(deployedFileKey(project, hash), bytes);
          added += 1;
        }
      }
      return added;
    },
    async makeLive() {},
  };
}
