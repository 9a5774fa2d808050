import { createRoute } from "@hono/zod-openapi";
import { z } from "zod";
import { projectChangeSchema, projectPageSchema, projectSchema } from "../../../api/projects.ts";
import { removeProject } from "../../upkeep/deleted-projects.ts";
import type { ApiServices } from "../api-services.ts";
import { limitBody, MIB } from "../body-limit.ts";
import { type Api, errors, idParameter, json, jsonBody } from "../openapi.ts";
import { admissionOf } from "../person.ts";
import { presentProject } from "../present-project.ts";

type Services = Pick<ApiServices, "projects" | "intake" | "servers" | "addresses" | "databases" | "deploys">;

const tags = ["Projects"];

const pageQuery = z.object({
  limit: z.coerce.number().int().min(1).max(1000).default(100),
  cursor: z.coerce.number().int().min(0).optional().describe("The `next` of the page before"),
});

export function addProjectRoutes(api: Api, services: Services): void {
  const { projects, intake, servers, addresses, databases, deploys } = services;

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/projects",
      tags,
      "x-access": "signed_in",
      summary: "List projects, newest first",
      request: { query: pageQuery },
      responses: { 200: json(projectPageSchema, "One page"), ...errors },
    }),
    async (context) => {
      const { limit, cursor } = context.req.valid("query");
      const { isAdmin, account, memberships } = admissionOf(context).person;
      const within = { accountId: account?.id, ids: memberships.map(({ projectId }) => projectId) };
      const found = await projects.list(limit + 1, cursor, isAdmin ? undefined : within);
      const page = found.slice(0, limit);
      const next = found.length > limit ? String(page.at(-1)?.position) : null;
      const presented = await Promise.all(page.map((project) => presentProject(project, addresses, context)));
      return context.json({ projects: presented, next }, 200);
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/projects/{id}",
      tags,
      "x-access": "viewer",
      summary: "Get a project",
      request: { params: idParameter },
      responses: { 200: json(projectSchema, "The project"), ...errors },
    }),
    async (context) => {
      const project = await projects.get(context.req.valid("param").id);
      return context.json(await presentProject(project, addresses, context), 200);
    },
  );

  api.openapi(
    createRoute({
      method: "patch",
      path: "/v1/projects/{id}",
      tags,
      "x-access": "owner",
      summary: "Change a project's title or preferences. Its name and addresses stay",
      middleware: limitBody(MIB),
      request: { params: idParameter, body: jsonBody(projectChangeSchema) },
      responses: { 200: json(projectSchema, "The project"), ...errors },
    }),
    async (context) => {
      const project = await projects.get(context.req.valid("param").id);
      const changed = await projects.change(project, context.req.valid("json"));
      return context.json(await presentProject(changed, addresses, context), 200);
    },
  );

  api.openapi(
    createRoute({
      method: "delete",
      path: "/v1/projects/{id}",
      tags,
      "x-access": "owner",
      summary: "Delete a project with its history, runs, embedded databases and live site",
      request: { params: idParameter },
      responses: { 204: { description: "Deleted" }, ...errors },
    }),
    async (context) => {
      const project = await projects.get(context.req.valid("param").id);
      await intake.whileIdle(project.id, async () => {
        await servers.stopAll(project);
        await deploys.takeOffline(project, { forGood: true });
        await removeProject(project, projects, databases);
      });
      return context.body(null, 204);
    },
  );
}
