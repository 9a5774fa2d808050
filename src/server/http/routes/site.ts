import { createRoute } from "@hono/zod-openapi";
import { z } from "zod";
import { projectSchema } from "../../../api/projects.ts";
import { siteChangeSchema, siteSchema, troubleSchema, visitsSchema } from "../../../api/site.ts";
import type { ApiServices } from "../api-services.ts";
import { limitBody, MIB } from "../body-limit.ts";
import { idleProject } from "../idle-project.ts";
import { type Api, errors, idParameter, json, jsonBody } from "../openapi.ts";
import { presentProject } from "../present-project.ts";
import { renewPreview } from "../renew-preview.ts";

const tags = ["Site"];
const path = "/v1/projects/{id}/site";
const request = { params: idParameter };
const domainRequest = { params: idParameter.extend({ host: z.string().max(300) }) };
const responses = { 200: json(siteSchema, "The site"), ...errors };
const gone = (description: string) => ({ 204: { description }, ...errors });

export function addSiteRoutes(api: Api, services: ApiServices): void {
  const { projects, deploys, siteSettings, siteRecords, redact } = services;
  const projectOf = ({ id }: { id: string }) => projects.get(id);

  api.openapi(
    createRoute({
      method: "get",
      path,
      tags,
      "x-access": "owner",
      summary: "Get the live site",
      request,
      responses,
    }),
    async (context) => context.json(await siteSettings.of(await projectOf(context.req.valid("param"))), 200),
  );

  api.openapi(
    createRoute({
      method: "patch",
      path,
      tags,
      responses,
      "x-access": "owner",
      summary: "Change its name, or who may open it. Its earlier addresses go on working",
      middleware: [limitBody(MIB)],
      request: { ...request, body: jsonBody(siteChangeSchema) },
    }),
    async (context) =>
      context.json(
        await siteSettings.change(await projectOf(context.req.valid("param")), context.req.valid("json")),
        200,
      ),
  );

  api.openapi(
    createRoute({
      method: "delete",
      path,
      tags,
      request,
      "x-access": "owner",
      summary: "Take the live site offline. Its data stays, and a publish or a rollback brings it back",
      responses: gone("It is offline"),
    }),
    async (context) => {
      await deploys.takeOffline(await projectOf(context.req.valid("param")));
      return context.body(null, 204);
    },
  );

  api.openapi(
    createRoute({
      method: "put",
      path: `${path}/domains/{host}`,
      tags,
      "x-access": "owner",
      summary: "Serve the live site at a domain",
      request: domainRequest,
      responses,
    }),
    async (context) => {
      const given = context.req.valid("param");
      return context.json(await siteSettings.addDomain(await projectOf(given), given.host), 200);
    },
  );

  api.openapi(
    createRoute({
      method: "delete",
      path: `${path}/domains/{host}`,
      tags,
      "x-access": "owner",
      summary: "Stop serving it there",
      request: domainRequest,
      responses: gone("It is gone"),
    }),
    async (context) => {
      const given = context.req.valid("param");
      await siteSettings.removeDomain(await projectOf(given), given.host);
      return context.body(null, 204);
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: `${path}/troubles`,
      tags,
      request,
      "x-access": "owner",
      summary: "List the errors, failed requests and failed jobs of the live site, grouped",
      responses: { 200: json(z.object({ troubles: z.array(troubleSchema) }), "The latest first"), ...errors },
    }),
    async (context) => {
      const troubles = await siteRecords.troubles((await projectOf(context.req.valid("param"))).id);
      return context.json(
        { troubles: troubles.map((trouble) => ({ ...trouble, detail: redact(trouble.detail) })) },
        200,
      );
    },
  );

  api.openapi(
    createRoute({
      method: "delete",
      path: `${path}/troubles/{troubleId}`,
      tags,
      "x-access": "owner",
      summary: "Forget one, until it happens again",
      request: { params: idParameter.extend({ troubleId: z.string().regex(/^[0-9a-f]{12}$/) }) },
      responses: gone("It is gone"),
    }),
    async (context) => {
      const given = context.req.valid("param");
      await siteRecords.dismiss((await projectOf(given)).id, given.troubleId);
      return context.body(null, 204);
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: `${path}/visits`,
      tags,
      "x-access": "owner",
      summary: "Count the live site's visits by day and page",
      request: { ...request, query: z.object({ days: z.coerce.number().int().min(1).max(400).default(30) }) },
      responses: { 200: json(visitsSchema, "The counts"), ...errors },
    }),
    async (context) =>
      context.json(
        await siteRecords.visits(
          (await projectOf(context.req.valid("param"))).id,
          context.req.valid("query").days,
        ),
        200,
      ),
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/projects/{id}/preview/renew",
      tags,
      request,
      "x-access": "owner",
      summary: "Give the preview a new secret address. The old one stops working",
      responses: { 200: json(projectSchema, "The project"), ...errors },
    }),
    async (context) => {
      const project = await renewPreview(
        await idleProject(services, context.req.valid("param").id),
        services,
      );
      return context.json(await presentProject(project, services.addresses, context), 200);
    },
  );
}
