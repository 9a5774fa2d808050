import { createRoute } from "@hono/zod-openapi";
import { z } from "zod";
import { RequestError } from "../../../platform/errors.ts";
import { screenshotKey } from "../../../runs/record/gate-pictures.ts";
import type { ApiServices } from "../api-services.ts";
import { type Api, bytes, errors, idParameter, inertResponse } from "../openapi.ts";

export function addScreenshotRoute(
  api: Api,
  { records, blobs }: Pick<ApiServices, "records" | "blobs">,
): void {
  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/runs/{id}/screenshots/{screenshotId}",
      tags: ["Runs"],
      "x-access": "viewer",
      summary: "Get a picture that a gate took",
      request: { params: idParameter.extend({ screenshotId: z.string() }) },
      responses: { 200: bytes("image/jpeg", "The picture"), ...errors },
    }),
    async (context) => {
      const { id, screenshotId } = context.req.valid("param");
      const run = await records.get(id);
      const picture =
        /^[0-9a-f]{32}$/.test(screenshotId) && (await blobs.get(screenshotKey(run, screenshotId)));
      if (!picture) {
        throw new RequestError(
          404,
          "screenshot_not_found",
          "Use a `screenshot` address from this run's gates.",
        );
      }
      return inertResponse(picture, "image/jpeg");
    },
  );
}
