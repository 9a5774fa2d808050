import { createRoute } from "@hono/zod-openapi";
import { z } from "zod";
import { pendingDetailSchema, snapshotSchema } from "../../../api/backend.ts";
import { databaseSchema, pendingResultSchema } from "../../../api/database.ts";
import { SQL_LIMITS, sqlCheckInputSchema, sqlCheckResultSchema } from "../../../rls/index.ts";
import { accountOf } from "../account-access.ts";
import type { ApiServices } from "../api-services.ts";
import { limitBody } from "../body-limit.ts";
import { idleProject } from "../idle-project.ts";
import { type Api, errors, idParameter, json, jsonBody } from "../openapi.ts";

type Services = Pick<ApiServices, "projects" | "records" | "databases">;

const tags = ["Database"];

export function addDatabaseRoutes(api: Api, services: Services): void {
  const { projects, databases } = services;

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/sql/check",
      tags,
      summary: "Judge a migration with the RLS gate",
      middleware: [limitBody(2 * SQL_LIMITS.totalBytes)],
      request: { body: jsonBody(sqlCheckInputSchema) },
      responses: { 200: json(sqlCheckResultSchema, "The verdict"), ...errors },
    }),
    async (context) =>
      context.json(
        await databases.checks
          .of(accountOf(context)?.id)
          .verdict(context.req.valid("json"), context.req.raw.signal),
        200,
      ),
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/projects/{id}/database",
      tags,
      summary: "Get the tables, who can reach them, the migrations and the SQL that waits for review",
      request: { params: idParameter },
      responses: { 200: json(databaseSchema, "The database"), ...errors },
    }),
    async (context) =>
      context.json(await databases.overview(await projects.get(context.req.valid("param").id)), 200),
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/projects/{id}/database/pending/{name}",
      tags,
      summary: "Get pending SQL, with the rows that it affects and the code that it breaks",
      request: { params: idParameter.extend({ name: z.string() }) },
      responses: { 200: json(pendingDetailSchema, "What approving it would do"), ...errors },
    }),
    async (context) => {
      const { id, name } = context.req.valid("param");
      return context.json(await databases.pendingDetail(await projects.get(id), name), 200);
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/projects/{id}/database/snapshots",
      tags,
      summary: "List the copies of the embedded database that were taken before migrations",
      request: { params: idParameter },
      responses: { 200: json(z.object({ snapshots: z.array(snapshotSchema) }), "Newest first"), ...errors },
    }),
    async (context) => {
      const stored = await databases.embedded.snapshots.of(
        (await projects.get(context.req.valid("param").id)).id,
      );
      return context.json({ snapshots: stored.map((snapshot) => snapshotSchema.parse(snapshot)) }, 200);
    },
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/projects/{id}/database/snapshots/{snapshotId}/restore",
      tags,
      summary: "Put the embedded database back. Later migrations become pending again",
      request: { params: idParameter.extend({ snapshotId: z.string() }) },
      responses: {
        200: json(pendingResultSchema.pick({ commit: true }), "The commit that records it"),
        ...errors,
      },
    }),
    async (context) => {
      const { id, snapshotId } = context.req.valid("param");
      return context.json(
        { commit: await databases.restore(await idleProject(services, id), snapshotId) },
        200,
      );
    },
  );

  const decisions = [
    ["post", "/approve", "approve", "Check pending SQL again and apply it"],
    ["post", "/mark-applied", "markApplied", "Record pending SQL that you ran on the hosted database"],
    ["delete", "", "discard", "Discard pending SQL"],
  ] as const;
  for (const [method, suffix, decision, summary] of decisions) {
    api.openapi(
      createRoute({
        method,
        path: `/v1/projects/{id}/database/pending/{name}${suffix}`,
        tags,
        summary,
        request: { params: idParameter.extend({ name: z.string() }) },
        responses: { 200: json(pendingResultSchema, "The commit that records it"), ...errors },
      }),
      async (context) => {
        const { id, name } = context.req.valid("param");
        return context.json(await databases[decision](await idleProject(services, id), name), 200);
      },
    );
  }
}
