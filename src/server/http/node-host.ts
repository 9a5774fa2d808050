import { Hono } from "hono";
import type { Nodes } from "../../platform/nodes/nodes.ts";
import { type AccessServices, requireAccess } from "./access.ts";
import type { ApiServices } from "./api-services.ts";
import { errorResponse } from "./error-response.ts";
import { metricsResponse } from "./routes/capabilities.ts";
import { health } from "./routes/service.ts";

type Services = AccessServices & Pick<ApiServices, "redact" | "telemetry" | "isReady" | "settings">;

/** The port on which a node hears from the others. A worker has no other, so its health and metrics are here too. */
export function createNodeHost(nodes: Nodes, services: Services): Hono {
  const host = new Hono();
  host.onError((error, context) => errorResponse(error, context, services.redact));
  const report = (what: string, error: unknown) => services.telemetry.failed(what, error);
  host.use(async (context, next) => (await nodes.answer(context.req.raw, report)) ?? next());
  host.get("/healthz", async (context) => context.json(await health(services)));
  host.get("/metrics", requireAccess("admin", services), () => metricsResponse(services));
  return host;
}
