import { createRoute } from "@hono/zod-openapi";
import { z } from "zod";
import {
  type Commit,
  commitDetailSchema,
  commitSchema,
  restoreRequestSchema,
  restoreResultSchema,
} from "../../../api/projects.ts";
import { diffOf, log } from "../../../projects/history.ts";
import { commitNamed } from "../../../projects/versions.ts";
import { withVerifications } from "../../../runs/record/commit-verifications.ts";
import { restore } from "../../../transfer/restore.ts";
import type { ApiServices } from "../api-services.ts";
import { limitBody, MIB } from "../body-limit.ts";
import { idleProject } from "../idle-project.ts";
import { type Api, errors, idParameter, json, jsonBody } from "../openapi.ts";

type Services = Pick<
  ApiServices,
  "projects" | "records" | "commitChecks" | "addresses" | "databases" | "previews" | "appFor"
>;

const tags = ["History"];

const logQuery = z.object({
  ref: z.string().optional().describe("The commit to start from. Default: head"),
  limit: z.coerce.number().int().min(1).max(1000).default(200),
});

export function addCommitRoutes(api: Api, services: Services): void {
  const { projects, addresses } = services;

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/projects/{id}/commits",
      tags,
      "x-access": "viewer",
      summary: "List commits, newest first",
      request: { params: idParameter, query: logQuery },
      responses: { 200: json(z.object({ commits: z.array(commitSchema) }), "The commits"), ...errors },
    }),
    async (context) => {
      const project = await projects.get(context.req.valid("param").id);
      const { ref, limit } = context.req.valid("query");
      const start = ref ? await commitNamed(project, ref) : await project.repository.head();
      const commits = start ? await log(project.repository, start, limit) : [];
      return context.json({ commits: await withVerifications(project.id, commits, services) }, 200);
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/projects/{id}/commits/{sha}",
      tags,
      "x-access": "viewer",
      summary: "Get a commit with its diff and its own preview",
      request: { params: idParameter.extend({ sha: z.string() }) },
      responses: { 200: json(commitDetailSchema, "The commit"), ...errors },
    }),
    async (context) => {
      const { id, sha: ref } = context.req.valid("param");
      const project = await projects.get(id);
      const sha = await commitNamed(project, ref);
      const [[commit], diff] = await Promise.all([
        log(project.repository, sha, 1).then((commits) => withVerifications(project.id, commits, services)),
        diffOf(project.repository, sha),
      ]);
      return context.json(
        { ...(commit as Commit), diff, previewUrl: addresses.commitUrl(project.previewName, sha) },
        200,
      );
    },
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/projects/{id}/restore",
      tags,
      "x-access": "editor",
      summary: "Make a new commit with an earlier commit's code; migrations and their types stay",
      middleware: limitBody(MIB),
      request: { params: idParameter, body: jsonBody(restoreRequestSchema) },
      responses: { 200: json(restoreResultSchema, "Restored"), ...errors },
    }),
    async (context) => {
      const project = await idleProject(services, context.req.valid("param").id);
      return context.json(await restore(project, context.req.valid("json").commit, services), 200);
    },
  );
}
