import { createHash } from "node:crypto";
import { messagesOf } from "../../api/gaps.ts";
import type { Run } from "../../api/runs.ts";
import type { Fault, GateResult } from "../../gates/report.ts";
import type { Blobs } from "../../platform/store/blobs.ts";
import { blobKey } from "../../projects/projects.ts";
import type { RunRecord } from "./records.ts";

type Owner = Pick<RunRecord, "id" | "projectId">;

/** Without an id, the folder of all the run's pictures. */
export function screenshotKey({ id, projectId }: Owner, ...screenshotId: [string] | []): string {
  return blobKey(projectId, "screenshots", id, ...screenshotId);
}

/** Gives the result as a run shows it, with an address in place of each picture. */
export async function storePictures(
  blobs: Blobs,
  run: Owner,
  result: GateResult,
): Promise<Run["gates"][number]> {
  const { pictures, faults, waived, oldFaults: _inTheNote, ...rest } = result;
  const notReached = [...messagesOf(result.gaps, "incomplete"), ...messagesOf(result.gaps, "not_reached")];
  async function withAddress<Item extends Pick<Fault, "image">>({ image, ...item }: Item) {
    if (!image) {
      return item;
    }
    const id = createHash("sha256").update(image).digest("hex").slice(0, 32);
    await blobs.put(screenshotKey(run, id), Buffer.from(image));
    return { ...item, screenshot: `/v1/runs/${run.id}/screenshots/${id}` };
  }
  return {
    ...rest,
    notReached,
    isIncomplete: result.gaps.some(({ kind }) => kind === "incomplete"),
    faults: await Promise.all(faults.map(withAddress)),
    ...(waived && { waived: await Promise.all(waived.map(withAddress)) }),
    ...(pictures && { tried: await Promise.all(pictures.map(withAddress)) }),
  };
}
