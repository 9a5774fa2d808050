import { createRoute } from "@hono/zod-openapi";
import { z } from "zod";
import { type ServiceInfo, serviceInfoSchema } from "../../../api/service.ts";
import { findBrowser, NO_BROWSER } from "../../../browser/find-browser.ts";
import { checkDiskRoom } from "../../../platform/disk-room.ts";
import { RequestError } from "../../../platform/errors.ts";
import { packagePath, VERSION } from "../../../platform/package-info.ts";
import type { ApiServices } from "../api-services.ts";
import { type Api, errors, json } from "../openapi.ts";
import { admissionOf } from "../person.ts";

type Services = Pick<
  ApiServices,
  "models" | "settings" | "projects" | "previews" | "profiles" | "capabilities" | "isReady" | "records"
>;

const tags = ["Service"];

/** Throws unless this node can accept a run, which needs its database and room on its disk. */
export async function health({
  isReady,
  records,
  settings,
}: Pick<ApiServices, "isReady" | "records" | "settings">): Promise<{ ok: true }> {
  if (!isReady()) {
    throw new RequestError(
      503,
      "not_ready",
      "The service is stopping. Use another node, or try again in a moment.",
    );
  }
  await Promise.all([records.activeCount(), checkDiskRoom(settings.dataDir)]);
  return { ok: true };
}

async function missingParts({ settings, previews }: Services): Promise<ServiceInfo["missing"]> {
  const sandbox = await previews.sandbox.check();
  return [
    ...(findBrowser(settings.browserPath, settings.cacheDir)
      ? []
      : [{ part: "browser" as const, fix: NO_BROWSER }]),
    ...(sandbox.available ? [] : [{ part: "sandbox" as const, fix: sandbox.fix }]),
  ];
}

function mcpCommand({ settings }: Services): ServiceInfo["mcpCommand"] {
  return {
    command: "node",
    args: [packagePath("src/launch/stagewright.js"), "mcp"],
    env: settings.env.STAGEWRIGHT_DATA_DIR ? { STAGEWRIGHT_DATA_DIR: settings.dataDir } : {},
  };
}

export function addServiceRoutes(api: Api, services: Services): void {
  const { settings, projects, profiles, capabilities } = services;

  api.openapi(
    createRoute({
      method: "get",
      path: "/healthz",
      tags,
      "x-access": "anyone",
      summary: "200 once runs can be accepted",
      security: [],
      responses: { 200: json(z.object({ ok: z.literal(true) }), "Ready"), ...errors },
    }),
    async (context) => context.json(await health(services), 200),
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/service",
      tags,
      "x-access": "signed_in",
      summary: "What this service offers",
      responses: { 200: json(serviceInfoSchema, "Its model, templates and profiles"), ...errors },
    }),
    async (context) => {
      const { model, isReady } = await services.models.describe();
      const { isAdmin, account } = admissionOf(context).person;
      const info = {
        you: isAdmin ? ("admin" as const) : account ? ("account" as const) : ("member" as const),
        version: VERSION,
        model: isReady ? model : null,
        templates: projects.templates.map(({ name, title, description }) => ({ name, title, description })),
        profiles: [...profiles].map(([name, { description, tools, roles, webFetch, mcpServers }]) => ({
          name,
          description,
          tools: tools.map((tool) => tool.name),
          roles: [...roles].map(([role, rules]) => ({
            name: role,
            description: rules.description,
            tools: rules.tools,
          })),
          webFetch,
          mcpServers:
            mcpServers === "off" || !isAdmin ? [] : capabilities.servers.map((server) => server.name),
        })),
        missing: await missingParts(services),
        mcpCommand: isAdmin ? mcpCommand(services) : undefined,
        deployTargets: settings.edge.url ? ["local" as const, "cloudflare" as const] : ["local" as const],
      };
      return context.json(info, 200);
    },
  );
}
