import type { PromptImage } from "../../api/runs.ts";
import { imageTypeOf } from "../../integrations/images/images.ts";
import { RequestError } from "../../platform/errors.ts";
import type { Blobs } from "../../platform/store/blobs.ts";
import { blobKey } from "../../projects/projects.ts";
import type { RunRecord } from "./records.ts";

/** The image with the type that its bytes have, since files are often misnamed and the model's API checks. */
export function checkedImage(image: PromptImage, index: number): PromptImage {
  const mediaType = imageTypeOf(Buffer.from(image.data.slice(0, 32), "base64"));
  if (!mediaType) {
    const message = `images[${index}] is not a PNG, JPEG, GIF or WebP. Send the file's bytes as base64, with no "data:" prefix.`;
    throw new RequestError(400, "invalid_image", message);
  }
  return { mediaType, data: image.data };
}

function imageKey(run: Pick<RunRecord, "id" | "projectId">, index: number): string {
  return blobKey(run.projectId, "attachments", run.id, String(index));
}

export async function saveImages(
  blobs: Blobs,
  run: Pick<RunRecord, "id" | "projectId">,
  images: PromptImage[],
): Promise<void> {
  await Promise.all(
    images.map(({ data }, index) => blobs.put(imageKey(run, index), Buffer.from(data, "base64"))),
  );
}

export async function loadImages(blobs: Blobs, run: RunRecord): Promise<PromptImage[]> {
  return Promise.all(
    run.spec.images.map(async ({ mediaType }, index) => {
      const bytes = await blobs.get(imageKey(run, index));
      if (!bytes) {
        throw new Error(`Image ${index} of run ${run.id} is missing from the store.`);
      }
      return { mediaType, data: bytes.toString("base64") };
    }),
  );
}
