import { createRoute } from "@hono/zod-openapi";
import { z } from "zod";
import { documentSchema, serverSchema } from "../../../api/team.ts";
import { RequestError } from "../../../platform/errors.ts";
import { isUuid } from "../../../platform/store/tables.ts";
import { outputKey } from "../../../runs/tools/run-command.ts";
import type { ApiServices } from "../api-services.ts";
import { type Api, bytes, errors, idParameter, inertResponse, json } from "../openapi.ts";

const tags = ["Team"];
const gone = { 204: { description: "Gone" }, ...errors };

export function addTeamRoutes(
  api: Api,
  {
    projects,
    servers,
    documents,
    secretsOf,
    records,
    blobs,
  }: Pick<ApiServices, "projects" | "servers" | "documents" | "secretsOf" | "records" | "blobs">,
): void {
  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/projects/{id}/servers",
      tags,
      "x-access": "viewer",
      summary: "List the commands that run in the background, and the latest that ended by themselves",
      request: { params: idParameter },
      responses: {
        200: json(
          z.object({ servers: z.array(serverSchema), ended: z.array(serverSchema).optional() }),
          "The servers",
        ),
        ...errors,
      },
    }),
    async (context) =>
      context.json(await servers.list(await projects.get(context.req.valid("param").id)), 200),
  );

  api.openapi(
    createRoute({
      method: "delete",
      path: "/v1/projects/{id}/servers/{serverId}",
      tags,
      "x-access": "editor",
      summary: "Stop a background command, or forget one that ended",
      request: { params: idParameter.extend({ serverId: z.string() }) },
      responses: gone,
    }),
    async (context) => {
      const { id, serverId } = context.req.valid("param");
      await servers.stop(await projects.get(id), serverId);
      return context.body(null, 204);
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/projects/{id}/documents",
      tags,
      "x-access": "viewer",
      summary: "Get the plans and documents that agents keep, newest first",
      request: { params: idParameter },
      responses: { 200: json(z.object({ documents: z.array(documentSchema) }), "The documents"), ...errors },
    }),
    async (context) => {
      const project = await projects.get(context.req.valid("param").id);
      return context.json({ documents: await documents.list(project.id) }, 200);
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/projects/{id}/secrets",
      tags,
      "x-access": "owner",
      summary: "List the names of the secrets that commands get",
      request: { params: idParameter },
      responses: { 200: json(z.object({ names: z.array(z.string()) }), "The names"), ...errors },
    }),
    async (context) => {
      const secrets = await secretsOf(await projects.get(context.req.valid("param").id)).load();
      return context.json({ names: Object.keys(secrets.env).sort() }, 200);
    },
  );

  api.openapi(
    createRoute({
      method: "delete",
      path: "/v1/projects/{id}/secrets/{name}",
      tags,
      "x-access": "owner",
      summary: "Forget a secret, from the next run on",
      request: { params: idParameter.extend({ name: z.string().regex(/^\w{1,64}$/) }) },
      responses: gone,
    }),
    async (context) => {
      const { id, name } = context.req.valid("param");
      await secretsOf(await projects.get(id)).remove(name);
      return context.body(null, 204);
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/runs/{id}/outputs/{outputId}",
      tags,
      "x-access": "viewer",
      summary: "Get the kept output of a command that printed more than the model was shown",
      request: { params: idParameter.extend({ outputId: z.string() }) },
      responses: { 200: bytes("text/plain", "The output"), ...errors },
    }),
    async (context) => {
      const { id, outputId } = context.req.valid("param");
      const run = await records.get(id);
      const output = isUuid(outputId) && (await blobs.get(outputKey(run.projectId, run.id, outputId)));
      if (!output) {
        throw new RequestError(
          404,
          "output_not_found",
          "Use the `outputId` of one of this run's tool_result events.",
        );
      }
      return inertResponse(output, "text/plain; charset=utf-8");
    },
  );
}
