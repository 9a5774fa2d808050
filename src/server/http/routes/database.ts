import { createRoute } from "@hono/zod-openapi";
import { z } from "zod";
import {
  pendingDetailSchema,
  environmentQuerySchema as query,
  refreshSchema,
  restoredSchema,
  restoreLossSchema,
  restoreSnapshotSchema,
  snapshotSchema,
} from "../../../api/backend.ts";
import { databaseSchema, pendingResultSchema } from "../../../api/database.ts";
import { refreshPreview } from "../../../backend/schema/going-back.ts";
import { overviewOf } from "../../../backend/schema/overview.ts";
import {
  approvePending,
  discardPending,
  markPendingApplied,
  pendingDetail,
} from "../../../backend/schema/pending.ts";
import { inPublishTurn } from "../../../deploys/publish.ts";
import { restoreData, restoreLoss } from "../../../deploys/restore-data.ts";
import { SQL_LIMITS, sqlCheckInputSchema, sqlCheckResultSchema } from "../../../rls/index.ts";
import type { ApiServices } from "../api-services.ts";
import { allowEmptyBody, limitBody, MIB } from "../body-limit.ts";
import { idleProject } from "../idle-project.ts";
import { type Api, errors, idParameter, json, jsonBody } from "../openapi.ts";
import { accountOf } from "../person.ts";

type Services = Pick<ApiServices, "projects" | "records" | "databases" | "deploys">;

const tags = ["Database"];
const middleware = [allowEmptyBody, limitBody(MIB)];
const previewOnly = z.object({
  env: z
    .literal("preview", { error: "Pending SQL is the preview's. It reaches live by a publish" })
    .optional(),
});
const snapshotParameters = idParameter.extend({ snapshotId: z.string() });

export function addDatabaseRoutes(api: Api, services: Services): void {
  const { projects, databases, deploys } = services;

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/sql/check",
      tags,
      "x-access": "account",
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
      "x-access": "viewer",
      summary: "Get the tables, who can reach them, the migrations and the SQL that waits for review",
      request: { params: idParameter, query },
      responses: { 200: json(databaseSchema, "The database"), ...errors },
    }),
    async (context) =>
      context.json(
        await overviewOf(
          await projects.get(context.req.valid("param").id),
          context.req.valid("query").env,
          databases,
        ),
        200,
      ),
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/projects/{id}/database/pending/{name}",
      tags,
      "x-access": "viewer",
      summary: "Get pending SQL, with the rows that it affects and the code that it breaks",
      request: { params: idParameter.extend({ name: z.string() }), query: previewOnly },
      responses: { 200: json(pendingDetailSchema, "What approving it would do"), ...errors },
    }),
    async (context) => {
      const { id, name } = context.req.valid("param");
      return context.json(await pendingDetail(await projects.get(id), name, databases), 200);
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/projects/{id}/database/snapshots",
      tags,
      "x-access": "owner",
      summary: "List the stored copies of the embedded database",
      request: { params: idParameter, query },
      responses: { 200: json(z.object({ snapshots: z.array(snapshotSchema) }), "Newest first"), ...errors },
    }),
    async (context) => {
      const { id } = await projects.get(context.req.valid("param").id);
      const stored = await databases.snapshots.of({ projectId: id, kind: context.req.valid("query").env });
      return context.json({ snapshots: stored.map((snapshot) => snapshotSchema.parse(snapshot)) }, 200);
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/projects/{id}/database/snapshots/{snapshotId}",
      tags,
      "x-access": "owner",
      summary: "Count what restoring a snapshot would lose",
      request: { params: snapshotParameters, query },
      responses: { 200: json(restoreLossSchema, "What is newer than the snapshot"), ...errors },
    }),
    async (context) => {
      const { id, snapshotId } = context.req.valid("param");
      return context.json(
        await restoreLoss(await projects.get(id), context.req.valid("query").env, snapshotId, deploys.parts),
        200,
      );
    },
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/projects/{id}/database/snapshots/{snapshotId}/restore",
      tags,
      "x-access": "owner",
      summary: "Put the embedded database back, or one table's rows. The state before is kept as a snapshot",
      middleware,
      request: { params: snapshotParameters, query, body: jsonBody(restoreSnapshotSchema, false) },
      responses: { 200: json(restoredSchema, "It is restored"), ...errors },
    }),
    async (context) => {
      const { id, snapshotId } = context.req.valid("param");
      const { env } = context.req.valid("query");
      // No run touches live, so an emergency needn't wait for one.
      const project = await (env === "live" ? projects.get(id) : idleProject(services, id));
      const restore = () => restoreData(project, env, snapshotId, context.req.valid("json"), deploys.parts);
      return context.json(await inPublishTurn(project, deploys.parts, restore), 200);
    },
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/projects/{id}/database/refresh",
      tags,
      "x-access": "owner",
      summary:
        "Make the preview's database a copy of live's, or an empty one. The state before is kept as a snapshot",
      middleware,
      request: { params: idParameter, body: jsonBody(refreshSchema, false) },
      responses: { 204: { description: "It has head's migrations" }, ...errors },
    }),
    async (context) => {
      await refreshPreview(
        await idleProject(services, context.req.valid("param").id),
        context.req.valid("json").from ?? "live",
        databases,
      );
      return context.body(null, 204);
    },
  );

  const decisions = [
    ["post", "/approve", approvePending, "Check pending SQL again and apply it to the preview"],
    ["post", "/mark-applied", markPendingApplied, "Record pending SQL that you ran on the hosted database"],
    ["delete", "", discardPending, "Discard pending SQL"],
  ] as const;
  for (const [method, suffix, decide, summary] of decisions) {
    api.openapi(
      createRoute({
        method,
        path: `/v1/projects/{id}/database/pending/{name}${suffix}`,
        tags,
        "x-access": "editor",
        summary,
        request: { params: idParameter.extend({ name: z.string() }), query: previewOnly },
        responses: { 200: json(pendingResultSchema, "The commit that records it"), ...errors },
      }),
      async (context) => {
        const { id, name } = context.req.valid("param");
        return context.json(await decide(await idleProject(services, id), name, databases), 200);
      },
    );
  }
}
