import { createRoute } from "@hono/zod-openapi";
import pLimit from "p-limit";
import { z } from "zod";
import {
  advisoriesSchema,
  deployRequestSchema,
  deploySchema,
  rollbackRequestSchema,
} from "../../../api/deploys.ts";
import { advisoriesOf } from "../../../deploys/advisories.ts";
import { filesAt } from "../../../projects/versions.ts";
import type { ApiServices } from "../api-services.ts";
import { allowEmptyBody, limitBody, MIB } from "../body-limit.ts";
import {
  type Api,
  bytes,
  errors,
  idParameter,
  inertResponse,
  json,
  jsonBody,
  waitQuery,
  waitSignal,
} from "../openapi.ts";

const tags = ["Deploys"];
const deployParameters = idParameter.extend({ deployId: z.string() });
const answersWithDeploy = { 200: json(deploySchema, "The deploy"), ...errors };

export function addDeployRoutes(
  api: Api,
  { projects, deploys, settings }: Pick<ApiServices, "projects" | "deploys" | "settings">,
): void {
  // Each is an npm process.
  const inTurn = pLimit(2);

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/projects/{id}/advisories",
      tags,
      "x-access": "editor",
      summary: "Ask the npm registry for known advisories against head's packages",
      request: { params: idParameter },
      responses: { 200: json(advisoriesSchema, "Gravest first"), ...errors },
    }),
    async (context) => {
      const tree = await filesAt(await projects.get(context.req.valid("param").id));
      return context.json(await inTurn(advisoriesOf, tree, settings.env, context.req.raw.signal), 200);
    },
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/projects/{id}/deploys",
      tags,
      "x-access": "owner",
      summary: "Build a commit, rehearse it on a copy of live, and put it live unless it is held",
      middleware: [allowEmptyBody, limitBody(MIB)],
      request: { params: idParameter, body: jsonBody(deployRequestSchema, false) },
      responses: { 202: json(deploySchema, "The deploy has begun"), ...errors },
    }),
    async (context) => {
      const project = await projects.get(context.req.valid("param").id);
      return context.json(await deploys.create(project, context.req.valid("json")), 202);
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/projects/{id}/deploys",
      tags,
      "x-access": "owner",
      summary: "List deploys, newest first",
      request: { params: idParameter },
      responses: { 200: json(z.object({ deploys: z.array(deploySchema) }), "The deploys"), ...errors },
    }),
    async (context) =>
      context.json({ deploys: await deploys.list(await projects.get(context.req.valid("param").id)) }, 200),
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/projects/{id}/deploys/{deployId}",
      tags,
      "x-access": "owner",
      summary: "Get a deploy; with `wait`, as soon as it has ended",
      request: { params: deployParameters, query: waitQuery },
      responses: answersWithDeploy,
    }),
    async (context) => {
      const { id, deployId } = context.req.valid("param");
      const { wait } = context.req.valid("query");
      const until = wait ? waitSignal(wait, context.req.raw) : undefined;
      return context.json(await deploys.get(await projects.get(id), deployId, until), 200);
    },
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/projects/{id}/deploys/{deployId}/rollback",
      tags,
      "x-access": "owner",
      summary: "Rehearse this deploy again and put it live. 409 if the rehearsal fails, unless confirmed",
      middleware: [allowEmptyBody, limitBody(MIB)],
      request: { params: deployParameters, body: jsonBody(rollbackRequestSchema, false) },
      responses: answersWithDeploy,
    }),
    async (context) => {
      const { id, deployId } = context.req.valid("param");
      return context.json(
        await deploys.rollBackTo(
          await projects.get(id),
          deployId,
          context.req.valid("json").confirm ?? false,
        ),
        200,
      );
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/projects/{id}/deploys/{deployId}/picture",
      tags,
      "x-access": "owner",
      summary: "Get the picture that a link to it shows",
      request: { params: deployParameters },
      responses: { 200: bytes("image/jpeg", "The picture, or the app's own in its format"), ...errors },
    }),
    async (context) => {
      const { id, deployId } = context.req.valid("param");
      return inertResponse(await deploys.picture(await projects.get(id), deployId), "image/jpeg");
    },
  );
}
