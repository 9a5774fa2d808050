import { createRoute } from "@hono/zod-openapi";
import mime from "mime";
import { z } from "zod";
import { changeResultSchema } from "../../../api/editor.ts";
import { fileListSchema, saveResultSchema } from "../../../api/projects.ts";
import { RequestError } from "../../../platform/errors.ts";
import { isBinary } from "../../../projects/stage/text-file.ts";
import { filesAt } from "../../../projects/versions.ts";
import { deleteFiles } from "../../../transfer/arrange-files.ts";
import { saveFile } from "../../../transfer/save-file.ts";
import type { ApiServices } from "../api-services.ts";
import { limitBody } from "../body-limit.ts";
import { type Api, bytes, errors, idParameter, inertResponse, json } from "../openapi.ts";

const tags = ["Files"];
const refQuery = z.object({ ref: z.string().optional().describe("A commit, branch or tag. Default: head") });
const fileParameters = idParameter.extend({ path: z.string().describe("May contain slashes") });

export function addFileRoutes(
  api: Api,
  { projects, policy }: Pick<ApiServices, "projects" | "policy">,
): void {
  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/projects/{id}/files",
      tags,
      "x-access": "viewer",
      summary: "List the files of a commit",
      request: { params: idParameter, query: refQuery },
      responses: { 200: json(fileListSchema, "The files"), ...errors },
    }),
    async (context) => {
      const project = await projects.get(context.req.valid("param").id);
      const tree = await filesAt(project, context.req.valid("query").ref);
      const files = [...tree.files].map(([path, content]) => ({
        path,
        size: content.length,
        protected:
          !project.policy.isWritable(path) || project.policy.shadowedBy(tree.files, path) !== undefined,
      }));
      return context.json({ files }, 200);
    },
  );

  // Registered by hand, because OpenAPI has no way to write a parameter that spans slashes.
  api.openAPIRegistry.registerPath({
    method: "get",
    path: "/v1/projects/{id}/files/{path}",
    tags,
    "x-access": "viewer",
    summary: "Get a file's bytes",
    request: { params: fileParameters, query: refQuery },
    responses: { 200: bytes("*/*", "The bytes"), ...errors },
  });
  api.get("/v1/projects/:id/files/:path{.+}", async (context) => {
    const { id, path } = context.req.param();
    const content = (await filesAt(await projects.get(id), context.req.query("ref"))).files.get(path);
    if (!content) {
      const message = `There is no file "${path}" in that commit.`;
      throw new RequestError(404, "file_not_found", message, "List them with GET /v1/projects/{id}/files.");
    }
    const binaryType = mime.getType(path) ?? "application/octet-stream";
    return inertResponse(content, isBinary(content) ? binaryType : "text/plain; charset=utf-8");
  });

  api.openAPIRegistry.registerPath({
    method: "put",
    path: "/v1/projects/{id}/files/{path}",
    tags,
    "x-access": "editor",
    summary: "Save one file as a commit, through the agents' write policy",
    request: {
      params: fileParameters,
      query: z.object({
        base: z.string().optional().describe("Refuse if the file changed after this commit"),
      }),
      body: bytes("*/*", "The new content"),
    },
    responses: { 200: json(saveResultSchema, "Saved"), ...errors },
  });
  api.put("/v1/projects/:id/files/:path{.+}", limitBody(policy.files.maxFileBytes), async (context) => {
    const { id, path } = context.req.param();
    const project = await projects.get(id);
    const content = Buffer.from(await context.req.arrayBuffer());
    return context.json(await saveFile(project, { path, content, base: context.req.query("base") }));
  });

  api.openAPIRegistry.registerPath({
    method: "delete",
    path: "/v1/projects/{id}/files/{path}",
    tags,
    "x-access": "editor",
    summary: "Delete a file or a folder as a commit, through the agents' write policy",
    request: { params: fileParameters },
    responses: { 200: json(changeResultSchema, "Deleted"), ...errors },
  });
  api.delete("/v1/projects/:id/files/:path{.+}", async (context) => {
    const { id, path } = context.req.param();
    return context.json(await deleteFiles(await projects.get(id), path));
  });
}
