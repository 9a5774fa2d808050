import { Readable } from "node:stream";
import { createRoute } from "@hono/zod-openapi";
import { z } from "zod";
import {
  appUserSchema,
  type EnvironmentKind,
  environmentQuerySchema,
  queryRequestSchema,
  queryResultSchema,
  rowChangeSchema,
  rowPageSchema,
  rowsQuerySchema,
  storedFileSchema,
  valuesQuerySchema,
} from "../../../api/backend.ts";
import { changeRow, exportRows, listRows } from "../../../backend/owner/rows.ts";
import { runOwnerSql } from "../../../backend/owner/sql-console.ts";
import { askStorage } from "../../../backend/owner/stored-files.ts";
import { listFiles, listUsers, setAdmin } from "../../../backend/owner/users-and-files.ts";
import { parseExactly } from "../../../platform/exact-json.ts";
import type { ApiServices } from "../api-services.ts";
import { limitBody, MIB } from "../body-limit.ts";
import { type Api, bytes, errors, idParameter, inertResponse, json, jsonBody } from "../openapi.ts";

const tags = ["App data"];
const base = "/v1/projects/{id}/database";
const middleware = [limitBody(MIB)];
const name = z.string().regex(/^[^\0]{1,1024}$/);
const tableParameters = idParameter.extend({ table: name });
const query = environmentQuerySchema;
const rowsQuery = rowsQuerySchema.extend(query.shape);
const valuesQuery = query.extend(valuesQuerySchema.shape);
const pageQuery = rowsQuery.omit({ sort: true });
const fileRequest = { params: idParameter, query: query.extend({ bucket: name, name }) };
const next = z.string().nullable();

export function addAppDataRoutes(
  api: Api,
  { projects, databases }: Pick<ApiServices, "projects" | "databases">,
): void {
  const backendOf = async ({ id }: { id: string }, { env }: { env: EnvironmentKind }) =>
    databases.backendOf(await projects.get(id), env);

  api.openapi(
    createRoute({
      method: "get",
      path: `${base}/tables/{table}/rows`,
      tags,
      "x-access": "editor",
      summary: "Get a page of a table's rows",
      request: { params: tableParameters, query: rowsQuery.extend(valuesQuerySchema.shape) },
      responses: { 200: json(rowPageSchema, "The rows"), ...errors },
    }),
    async (context) => {
      const parameters = context.req.valid("param");
      return context.json(
        await listRows(
          await backendOf(parameters, context.req.valid("query")),
          parameters.table,
          context.req.valid("query"),
        ),
        200,
      );
    },
  );

  for (const [method, summary] of [
    ["post", "Add a row"],
    ["patch", "Change a row"],
    ["delete", "Delete a row"],
  ] as const) {
    api.openapi(
      createRoute({
        method,
        path: `${base}/tables/{table}/rows`,
        tags,
        "x-access": "editor",
        summary,
        middleware,
        request: { params: tableParameters, query: valuesQuery, body: jsonBody(rowChangeSchema) },
        responses: { 200: json(z.object({ row: z.record(z.string(), z.unknown()) }), "The row"), ...errors },
      }),
      async (context) => {
        const parameters = context.req.valid("param");
        const isEmpty = Object.keys(context.req.valid("json")).length === 0;
        const row = await changeRow(
          await backendOf(parameters, context.req.valid("query")),
          parameters.table,
          method,
          isEmpty ? {} : rowChangeSchema.parse(parseExactly(await context.req.text())),
          context.req.valid("query"),
        );
        return context.json({ row }, 200);
      },
    );
  }

  api.openapi(
    createRoute({
      method: "get",
      path: `${base}/tables/{table}/csv`,
      tags,
      "x-access": "editor",
      summary: "Export a table's rows",
      request: { params: tableParameters, query: rowsQuery.pick({ sort: true, search: true, env: true }) },
      responses: { 200: bytes("text/csv", "Text that looks like a formula gets a ' before it"), ...errors },
    }),
    async (context) => {
      const { id, table } = context.req.valid("param");
      const lines = await exportRows(
        await backendOf({ id }, context.req.valid("query")),
        table,
        context.req.valid("query"),
      );
      return new Response(Readable.toWeb(Readable.from(lines)) as ReadableStream, {
        headers: {
          "content-type": "text/csv; charset=utf-8",
          "content-disposition": `attachment; filename="${table.replace(/[^\w.-]/g, "_")}.csv"`,
          "x-content-type-options": "nosniff",
        },
      });
    },
  );

  api.openapi(
    createRoute({
      method: "post",
      path: `${base}/query`,
      tags,
      "x-access": "editor",
      summary: "Run SQL as the owner. Schema changes are refused",
      middleware,
      request: { params: idParameter, query: valuesQuery, body: jsonBody(queryRequestSchema) },
      responses: { 200: json(queryResultSchema, "The result"), ...errors },
    }),
    async (context) =>
      context.json(
        await runOwnerSql(
          await backendOf(context.req.valid("param"), context.req.valid("query")),
          context.req.valid("json").sql,
          context.req.valid("query"),
        ),
        200,
      ),
  );

  api.openapi(
    createRoute({
      method: "get",
      path: `${base}/users`,
      tags,
      "x-access": "editor",
      summary: "List the app's users",
      request: { params: idParameter, query: pageQuery },
      responses: { 200: json(z.object({ users: z.array(appUserSchema), next }), "Newest first"), ...errors },
    }),
    async (context) =>
      context.json(
        await listUsers(
          await backendOf(context.req.valid("param"), context.req.valid("query")),
          context.req.valid("query"),
        ),
        200,
      ),
  );

  api.openapi(
    createRoute({
      method: "patch",
      path: `${base}/users/{userId}`,
      tags,
      "x-access": "editor",
      summary: "Make a user an admin of the app, or no longer one",
      middleware,
      request: {
        params: idParameter.extend({ userId: name }),
        query,
        body: jsonBody(z.strictObject({ admin: z.boolean() })),
      },
      responses: { 200: json(appUserSchema, "The user"), ...errors },
    }),
    async (context) => {
      const parameters = context.req.valid("param");
      return context.json(
        await setAdmin(
          await backendOf(parameters, context.req.valid("query")),
          parameters.userId,
          context.req.valid("json").admin,
        ),
        200,
      );
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: `${base}/files`,
      tags,
      "x-access": "editor",
      summary: "List the files in the app's buckets",
      request: { params: idParameter, query: pageQuery },
      responses: {
        200: json(z.object({ files: z.array(storedFileSchema), next }), "Newest first"),
        ...errors,
      },
    }),
    async (context) =>
      context.json(
        await listFiles(
          await backendOf(context.req.valid("param"), context.req.valid("query")),
          context.req.valid("query"),
        ),
        200,
      ),
  );

  api.openapi(
    createRoute({
      method: "get",
      path: `${base}/file`,
      tags,
      "x-access": "editor",
      summary: "Download a stored file of the embedded backend",
      request: fileRequest,
      responses: { 200: bytes("application/octet-stream", "The file"), ...errors },
    }),
    async (context) => {
      const file = context.req.valid("query");
      const body = await askStorage(
        databases,
        await projects.get(context.req.valid("param").id),
        "GET",
        file,
      );
      const saveAs = file.name.replace(/^.*\//, "").replace(/[^\w.-]/g, "_");
      return inertResponse(body, "application/octet-stream", {
        "content-disposition": `attachment; filename="${saveAs}"`,
      });
    },
  );

  api.openapi(
    createRoute({
      method: "delete",
      path: `${base}/file`,
      tags,
      "x-access": "editor",
      summary: "Delete a stored file of the embedded backend",
      request: fileRequest,
      responses: { 204: { description: "It is gone" }, ...errors },
    }),
    async (context) => {
      await askStorage(
        databases,
        await projects.get(context.req.valid("param").id),
        "DELETE",
        context.req.valid("query"),
      );
      return context.body(null, 204);
    },
  );
}
