import { dataImportQuerySchema, dataImportSchema } from "../../../api/backend.ts";
import { MAX_CARGO_BYTES } from "../../../backend/moving/cargo.ts";
import { hostedCargo } from "../../../backend/moving/hosted.ts";
import { importCsv } from "../../../backend/moving/import-csv.ts";
import { importData } from "../../../backend/moving/import-data.ts";
import { CSV_LIMITS } from "../../../backend/moving/read-csv.ts";
import { cargoIn } from "../../../transfer/dump-upload.ts";
import type { ApiServices } from "../api-services.ts";
import { limitBody } from "../body-limit.ts";
import { invalidRequest } from "../error-response.ts";
import { type Api, bytes, errors, idParameter, json } from "../openapi.ts";

export function addDataImportRoutes(
  api: Api,
  { projects, databases }: Pick<ApiServices, "projects" | "databases">,
): void {
  // Registered by hand, because the body is a file of any type.
  api.openAPIRegistry.registerPath({
    method: "post",
    path: "/v1/projects/{id}/database/import",
    tags: ["App data"],
    "x-access": "owner",
    summary: "Load users, rows and files from a dump or a Supabase project, or one table's rows from CSV",
    request: {
      params: idParameter,
      query: dataImportQuerySchema,
      body: { content: bytes("application/octet-stream", "").content },
    },
    responses: { 200: json(dataImportSchema, "What was loaded, or would be"), ...errors },
  });
  api.post(
    "/v1/projects/:id/database/import",
    (context, next) =>
      limitBody(context.req.query("table") ? CSV_LIMITS.bytes : MAX_CARGO_BYTES)(context, next),
    async (context) => {
      const project = await projects.get(context.req.param("id"));
      const parsed = dataImportQuerySchema.safeParse(context.req.query());
      if (!parsed.success) {
        throw invalidRequest(parsed.error);
      }
      const { env, table, projectRef, preview = false } = parsed.data;
      const upload = Buffer.from(await context.req.arrayBuffer());
      if (table) {
        return context.json(
          await importCsv(await databases.backendOf(project, env), table, upload, preview),
          200,
        );
      }
      const cargo = await (projectRef
        ? hostedCargo(databases.accounts.project(project.id, projectRef))
        : cargoIn(upload));
      return context.json(await importData(project, cargo, parsed.data, databases), 200);
    },
  );
}
