import { OpenAPIHono } from "@hono/zod-openapi";
import { cors } from "hono/cors";
import { RequestError } from "../../platform/errors.ts";
import { VERSION } from "../../platform/package-info.ts";
import { guardRoutes } from "./access.ts";
import type { ApiServices } from "./api-services.ts";
import { notFoundIfDeleted } from "./deleted-meanwhile.ts";
import { errorResponse, invalidRequest } from "./error-response.ts";
import type { Api } from "./openapi.ts";
import { addAccountRoutes } from "./routes/accounts.ts";
import { addAppDataRoutes } from "./routes/app-data.ts";
import { addAppSettingRoutes } from "./routes/app-settings.ts";
import { addBackupRoute } from "./routes/backup.ts";
import { addCapabilityRoutes } from "./routes/capabilities.ts";
import { addCommitRoutes } from "./routes/commits.ts";
import { addDataImportRoutes } from "./routes/data-import.ts";
import { addDatabaseRoutes } from "./routes/database.ts";
import { addDeployRoutes } from "./routes/deploys.ts";
import { addEditorRoutes } from "./routes/editor.ts";
import { addFileRoutes } from "./routes/files.ts";
import { addGitRoutes } from "./routes/git.ts";
import { addJobRoutes } from "./routes/jobs.ts";
import { addMcpRoute } from "./routes/mcp.ts";
import { addMemberRoutes } from "./routes/members.ts";
import { addModelRoutes } from "./routes/model.ts";
import { addProjectRoutes } from "./routes/projects.ts";
import { addRemoteRoutes } from "./routes/remote.ts";
import { addRunRoutes } from "./routes/runs.ts";
import { addScreenshotRoute } from "./routes/screenshots.ts";
import { addServiceRoutes } from "./routes/service.ts";
import { addSessionRoutes } from "./routes/session.ts";
import { addProviderRoutes } from "./routes/sign-in-providers.ts";
import { addSiteRoutes } from "./routes/site.ts";
import { addStartRunRoutes } from "./routes/start-run.ts";
import { addStudioRoutes } from "./routes/studio.ts";
import { addSupabaseRoutes } from "./routes/supabase.ts";
import { addTeamRoutes } from "./routes/team.ts";
import { addThumbnailRoute } from "./routes/thumbnail.ts";
import { addTransferRoutes } from "./routes/transfer.ts";
import { checkHostAndOrigin } from "./same-origin.ts";

const ROUTES = [
  addServiceRoutes,
  addSessionRoutes,
  addAccountRoutes,
  addMemberRoutes,
  addStartRunRoutes,
  addRunRoutes,
  addMcpRoute,
  addProjectRoutes,
  addFileRoutes,
  addEditorRoutes,
  addCommitRoutes,
  addDatabaseRoutes,
  addAppDataRoutes,
  addDataImportRoutes,
  addAppSettingRoutes,
  addSupabaseRoutes,
  addDeployRoutes,
  addSiteRoutes,
  addJobRoutes,
  addProviderRoutes,
  addTeamRoutes,
  addCapabilityRoutes,
  addTransferRoutes,
  addGitRoutes,
  addRemoteRoutes,
  addThumbnailRoute,
  addScreenshotRoute,
  addModelRoutes,
  addBackupRoute,
  addStudioRoutes,
];

export function createApi(services: ApiServices): Api {
  const routes = new OpenAPIHono({
    defaultHook(result) {
      if (!result.success) {
        throw invalidRequest(result.error);
      }
    },
  });
  for (const addRoutes of ROUTES) {
    addRoutes(routes, services);
  }

  const api = new OpenAPIHono();
  api.onError(async (error, context) =>
    errorResponse(await notFoundIfDeleted(error, context, services.projects), context, services.redact),
  );
  api.notFound((context) => {
    const message = `There is no route ${context.req.method} ${context.req.path}. See /openapi.json.`;
    return errorResponse(new RequestError(404, "route_not_found", message), context, services.redact);
  });

  api.use(checkHostAndOrigin(services));
  if (services.settings.allowedOrigins.length > 0) {
    api.use(cors({ origin: services.settings.allowedOrigins }));
  }
  guardRoutes(api, routes, services);
  api.route("/", routes);

  api.openAPIRegistry.registerComponent("securitySchemes", "token", { type: "http", scheme: "bearer" });
  api.doc31("/openapi.json", {
    openapi: "3.1.0",
    info: { title: "Stagewright", version: VERSION },
    servers: [{ url: services.publicUrl }],
    security: [{ token: [] }],
  });
  return api;
}
