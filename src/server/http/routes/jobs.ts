import { createRoute } from "@hono/zod-openapi";
import { z } from "zod";
import { environmentQuerySchema } from "../../../api/backend.ts";
import { jobRunSchema, jobSchema } from "../../../api/jobs.ts";
import type { ApiServices } from "../api-services.ts";
import { type Api, errors, idParameter, json } from "../openapi.ts";

const tags = ["Jobs"];
const path = "/v1/projects/{id}/jobs";

export function addJobRoutes(api: Api, { projects, jobs }: Pick<ApiServices, "projects" | "jobs">): void {
  api.openapi(
    createRoute({
      method: "get",
      path,
      tags,
      "x-access": "editor",
      summary: "List the jobs that the app has scheduled with pg_cron",
      request: { params: idParameter, query: environmentQuerySchema },
      responses: { 200: json(z.object({ jobs: z.array(jobSchema) }), "The jobs"), ...errors },
    }),
    async (context) =>
      context.json(
        {
          jobs: await jobs.list(
            await projects.get(context.req.valid("param").id),
            context.req.valid("query").env,
          ),
        },
        200,
      ),
  );

  api.openapi(
    createRoute({
      method: "post",
      path: `${path}/{name}/run`,
      tags,
      "x-access": "editor",
      summary: "Run one now, and wait for it and its requests",
      request: { params: idParameter.extend({ name: z.string().max(500) }), query: environmentQuerySchema },
      responses: { 200: json(jobRunSchema, "How it went"), ...errors },
    }),
    async (context) => {
      const { id, name } = context.req.valid("param");
      return context.json(await jobs.run(await projects.get(id), context.req.valid("query").env, name), 200);
    },
  );
}
