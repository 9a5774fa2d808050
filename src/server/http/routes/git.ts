import { createRoute } from "@hono/zod-openapi";
import { z } from "zod";
import { advertiseRefs, exchangePack, GIT_SERVICES } from "../../../transfer/smart-http.ts";
import type { ApiServices } from "../api-services.ts";
import { type Api, bytes, errors, idParameter } from "../openapi.ts";

const tags = ["Git"];
const service = z.enum(GIT_SERVICES);
const responses = { 200: bytes("application/octet-stream", "Git's smart HTTP protocol"), ...errors };

export function addGitRoutes(api: Api, { projects }: Pick<ApiServices, "projects">): void {
  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/projects/{id}/git/info/refs",
      tags,
      "x-access": "viewer",
      summary: "Clone or push /v1/projects/{id}/git, with the API token as the password",
      request: { params: idParameter, query: z.object({ service }) },
      responses,
    }),
    async (context) => {
      const project = await projects.get(context.req.valid("param").id);
      return advertiseRefs(project, context.req.valid("query").service, context.req.raw);
    },
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/projects/{id}/git/{service}",
      tags,
      "x-access": "viewer",
      summary: "The transfer step of a clone or a push",
      request: { params: idParameter.extend({ service }) },
      responses,
    }),
    async (context) => {
      const parameters = context.req.valid("param");
      return exchangePack(await projects.get(parameters.id), parameters.service, context.req.raw);
    },
  );
}
