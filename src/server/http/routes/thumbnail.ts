import { createRoute } from "@hono/zod-openapi";
import pLimit from "p-limit";
import { PreviewError, RequestError } from "../../../platform/errors.ts";
import { blobKey, type Project } from "../../../projects/projects.ts";
import { requireHead } from "../../../projects/versions.ts";
import type { ApiServices } from "../api-services.ts";
import { type Api, bytes, errors, idParameter, inertResponse } from "../openapi.ts";

const DEADLINE_MS = 60_000;

export function addThumbnailRoute(
  api: Api,
  { projects, checker, blobs }: Pick<ApiServices, "projects" | "checker" | "blobs">,
): void {
  // A page of projects asks for many at once, and runs need the browser more.
  const oneAtATime = pLimit(1);

  async function photograph(project: Project, head: string, key: string): Promise<Buffer> {
    const tree = await project.repository.tree(head);
    const { image } = await checker
      .look(project, tree, { steps: [], image: "screen" }, AbortSignal.timeout(DEADLINE_MS))
      .catch((error) => {
        throw error instanceof PreviewError ? new RequestError(404, "no_thumbnail", error.message) : error;
      });
    if (!image) {
      throw new RequestError(404, "no_thumbnail", "The front page froze. Look for an endless loop.");
    }
    const picture = Buffer.from(image);
    await blobs.removeAll(blobKey(project.id, "thumbnails"));
    await blobs.put(key, picture);
    return picture;
  }

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/projects/{id}/thumbnail",
      tags: ["Projects"],
      "x-access": "viewer",
      summary: "Get a picture of head's front page",
      request: { params: idParameter },
      responses: { 200: bytes("image/jpeg", "The picture"), ...errors },
    }),
    async (context) => {
      const project = await projects.get(context.req.valid("param").id);
      const head = await requireHead(project);
      const key = blobKey(project.id, "thumbnails", head);
      const picture =
        (await blobs.get(key)) ??
        (await oneAtATime(async () => (await blobs.get(key)) ?? photograph(project, head, key)));
      return inertResponse(picture, "image/jpeg");
    },
  );
}
