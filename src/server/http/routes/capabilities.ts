import { createRoute } from "@hono/zod-openapi";
import { z } from "zod";
import { capabilityStatsSchema, mcpServerSchema, timelineSpanSchema } from "../../../api/capabilities.ts";
import { A2A_PATH, addA2aRoutes } from "../a2a.ts";
import type { ApiServices } from "../api-services.ts";
import { type Api, bytes, errors, idParameter, json } from "../openapi.ts";

type Services = Pick<ApiServices, "publicUrl" | "capabilities" | "telemetry" | "longTasks" | "runs">;

const tags = ["Capabilities"];

export async function metricsResponse({
  telemetry: { registry },
}: Pick<ApiServices, "telemetry">): Promise<Response> {
  return new Response(await registry.metrics(), { headers: { "content-type": registry.contentType } });
}

export function addCapabilityRoutes(api: Api, services: Services): void {
  const { capabilities, telemetry, longTasks, runs, publicUrl } = services;

  const description = "Turns a prompt into a verified commit of a working web app, with a live preview.";
  addA2aRoutes(api, {
    name: "Stagewright",
    description,
    url: publicUrl + A2A_PATH,
    capabilities,
    telemetry,
    longTasks,
  });
  const someJson = { 200: json(z.looseObject({}), "As the A2A specification defines it"), ...errors };
  api.openAPIRegistry.registerPath({
    method: "get",
    path: "/.well-known/agent-card.json",
    tags,
    "x-access": "anyone",
    summary: "The A2A card",
    security: [],
    responses: someJson,
  });
  api.openAPIRegistry.registerPath({
    method: "post",
    path: A2A_PATH,
    tags,
    "x-access": "admin",
    summary: "A2A over JSON-RPC",
    responses: someJson,
  });

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/capabilities",
      tags,
      "x-access": "admin",
      summary:
        "The bridged MCP servers with their tools and health, and each capability's calls since the start",
      responses: {
        200: json(
          z.object({ servers: z.array(mcpServerSchema), stats: z.array(capabilityStatsSchema) }),
          "Both",
        ),
        ...errors,
      },
    }),
    (context) => context.json({ servers: capabilities.servers, stats: telemetry.stats() }, 200),
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/runs/{id}/timeline",
      tags: ["Runs"],
      "x-access": "viewer",
      summary: "A run's spans, in the order they began",
      request: { params: idParameter },
      responses: { 200: json(z.object({ spans: z.array(timelineSpanSchema) }), "The spans"), ...errors },
    }),
    async (context) => context.json({ spans: await runs.timeline(context.req.valid("param").id) }, 200),
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/metrics",
      tags: ["Service"],
      "x-access": "admin",
      summary: "Prometheus metrics",
      responses: { 200: bytes("text/plain", "Prometheus's text format"), ...errors },
    }),
    () => metricsResponse(services),
  );
}
