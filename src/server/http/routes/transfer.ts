import { createRoute } from "@hono/zod-openapi";
import type { Context } from "hono";
import {
  gitImportRequestSchema,
  importReportSchema,
  importResultSchema,
  pushRequestSchema,
  pushResultSchema,
  type ReportItem,
} from "../../../api/projects.ts";
import type { RemoteRequest } from "../../../api/remote.ts";
import { messageOf } from "../../../platform/errors.ts";
import { exportZip } from "../../../transfer/export-zip.ts";
import { type Imported, type ImportParts, importProject } from "../../../transfer/import-project.ts";
import { reportOf } from "../../../transfer/import-reports.ts";
import { pushToRemote, withRemoteSource } from "../../../transfer/remote.ts";
import { zipSource } from "../../../transfer/zip-source.ts";
import type { ApiServices } from "../api-services.ts";
import { limitBody, MIB } from "../body-limit.ts";
import { invalidRequest } from "../error-response.ts";
import { checkMayReach } from "../may-reach.ts";
import { type Api, bytes, errors, idParameter, inertResponse, json, jsonBody } from "../openapi.ts";
import { accountOf } from "../person.ts";
import { presentProject } from "../present-project.ts";

type Services = ImportParts & Pick<ApiServices, "addresses" | "settings" | "remotes">;

const tags = ["Projects"];

export function addTransferRoutes(api: Api, services: Services): void {
  const { projects, addresses, policy, settings, appFor, remotes } = services;

  async function importFrom(context: Context): Promise<Imported> {
    const request = context.req;
    const accountId = accountOf(context)?.id;
    if (!request.header("content-type")?.toLowerCase().includes("json")) {
      const archive = Buffer.from(await request.arrayBuffer());
      return importProject(await zipSource(archive, policy.imports.maxEntries), services, accountId);
    }
    const parsed = gitImportRequestSchema.safeParse(await request.json().catch(() => undefined));
    if (!parsed.success) {
      throw invalidRequest(parsed.error);
    }
    await checkMayReach(context, parsed.data.gitUrl, services);
    const remote = { ...parsed.data, url: parsed.data.gitUrl, mayRedirect: !accountId };
    return withRemoteSource(remote, settings.env, async (source, commit) => {
      const imported = await importProject(source, services, accountId);
      return remote.remember ? withRemote(imported, remote, commit) : imported;
    });
  }

  async function withRemote(imported: Imported, request: RemoteRequest, commit: string): Promise<Imported> {
    const { project, root } = imported;
    const base = { remote: commit, local: imported.commit };
    const item = await remotes.set(project, request, { root, base }).then(
      ({ branch }): ReportItem => ({
        status: "ok",
        topic: "remote",
        message: `The project stays in step with the remote's ${branch}. What the import changed is not pushed.`,
      }),
      (error): ReportItem => ({
        status: "needs_you",
        topic: "remote",
        message: `The remote was not remembered. ${messageOf(error)}`,
      }),
    );
    return { ...imported, report: [...imported.report, item] };
  }

  // Registered by hand, because the body is a zip or JSON.
  api.openAPIRegistry.registerPath({
    method: "post",
    path: "/v1/projects/import",
    tags,
    "x-access": "account",
    summary: "Make a project from a zip or a git URL",
    request: {
      body: {
        content: { ...bytes("application/zip", "").content, ...jsonBody(gitImportRequestSchema).content },
      },
    },
    responses: { 201: json(importResultSchema, "The project, and what became of it"), ...errors },
  });
  api.post("/v1/projects/import", limitBody(policy.imports.maxUploadBytes), async (context) => {
    const { project, leftOut, report } = await importFrom(context);
    return context.json({ ...(await presentProject(project, addresses, context)), leftOut, report }, 201);
  });

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/projects/{id}/import-report",
      tags,
      "x-access": "viewer",
      summary: "Get the report of the project's import, without what has been mended since",
      request: { params: idParameter },
      responses: { 200: json(importReportSchema, "Empty if it wasn't imported"), ...errors },
    }),
    async (context) => {
      const project = await projects.get(context.req.valid("param").id);
      return context.json({ report: await reportOf(project, services) }, 200);
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/projects/{id}/export",
      tags,
      "x-access": "viewer",
      summary: "Get head as a zip, with the environment file that it needs",
      request: { params: idParameter },
      responses: { 200: bytes("application/zip", "The zip"), ...errors },
    }),
    async (context) => {
      const project = await projects.get(context.req.valid("param").id);
      const zip = await exportZip(project, appFor, addresses.url(project.previewName));
      return inertResponse(zip, "application/zip", {
        "content-disposition": `attachment; filename="${project.name}.zip"`,
      });
    },
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/projects/{id}/push",
      tags: ["Git"],
      "x-access": "owner",
      summary: "Push main to a remote of your own",
      middleware: limitBody(MIB),
      request: { params: idParameter, body: jsonBody(pushRequestSchema) },
      responses: { 200: json(pushResultSchema, "Pushed"), ...errors },
    }),
    async (context) => {
      const project = await projects.get(context.req.valid("param").id);
      await checkMayReach(context, context.req.valid("json").url, services);
      return context.json(await pushToRemote(project, context.req.valid("json"), settings.env), 200);
    },
  );
}
