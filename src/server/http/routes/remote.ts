import { createRoute } from "@hono/zod-openapi";
import {
  remoteAnswerSchema,
  remoteRequestSchema,
  remoteStatusSchema,
  syncRequestSchema,
} from "../../../api/remote.ts";
import type { ApiServices } from "../api-services.ts";
import { limitBody, MIB } from "../body-limit.ts";
import { checkMayReach } from "../may-reach.ts";
import { type Api, errors, idParameter, json, jsonBody } from "../openapi.ts";

const tags = ["Git"];
const path = "/v1/projects/{id}/remote";
const responses = { 200: json(remoteStatusSchema, "How the two sides stand"), ...errors };

export function addRemoteRoutes(
  api: Api,
  services: Pick<ApiServices, "projects" | "remotes" | "policy">,
): void {
  const { projects, remotes } = services;

  api.openapi(
    createRoute({
      method: "get",
      path,
      tags,
      "x-access": "owner",
      summary: "Get the project's remote, without its password",
      request: { params: idParameter },
      responses: { 200: json(remoteAnswerSchema, "The remote, or null"), ...errors },
    }),
    async (context) =>
      context.json({ remote: await remotes.status(await projects.get(context.req.valid("param").id)) }, 200),
  );

  api.openapi(
    createRoute({
      method: "put",
      path,
      tags,
      "x-access": "owner",
      summary: "Remember a remote, and keep the project in step with it",
      middleware: limitBody(MIB),
      request: { params: idParameter, body: jsonBody(remoteRequestSchema) },
      responses,
    }),
    async (context) => {
      const project = await projects.get(context.req.valid("param").id);
      await checkMayReach(context, context.req.valid("json").url, services);
      return context.json(await remotes.set(project, context.req.valid("json")), 200);
    },
  );

  api.openapi(
    createRoute({
      method: "post",
      path: `${path}/sync`,
      tags,
      "x-access": "owner",
      summary: "Pull and push now, or settle a conflict",
      middleware: limitBody(MIB),
      request: { params: idParameter, body: { ...jsonBody(syncRequestSchema), required: false } },
      responses,
    }),
    async (context) => {
      const project = await projects.get(context.req.valid("param").id);
      return context.json(await remotes.sync(project, context.req.valid("json")?.keep), 200);
    },
  );

  api.openapi(
    createRoute({
      method: "delete",
      path,
      tags,
      "x-access": "owner",
      summary: "Forget the remote and its password",
      request: { params: idParameter },
      responses: { 204: { description: "Forgotten" }, ...errors },
    }),
    async (context) => {
      await remotes.forget(await projects.get(context.req.valid("param").id));
      return context.body(null, 204);
    },
  );
}
