import { isIP } from "node:net";
import type { MiddlewareHandler } from "hono";
import { RequestError } from "../../platform/errors.ts";
import type { ApiServices } from "./api-services.ts";

const LOOPBACK = ["localhost", "127.0.0.1", "[::1]"];

/** Stops DNS rebinding (by Host) and requests from other sites' pages, previews included (by Origin). */
export function checkHostAndOrigin({
  settings,
  publicUrl,
}: Pick<ApiServices, "settings" | "publicUrl">): MiddlewareHandler {
  const ownUrl = new URL(publicUrl);
  const knownHosts = new Set([...LOOPBACK, ownUrl.hostname, settings.host.toLowerCase()]);
  const listensWidely = ["0.0.0.0", "::"].includes(settings.host);

  return async (context, next) => {
    const requested = URL.parse(`http://${context.req.header("host")}`);
    const hostname = requested?.hostname ?? "";
    if (!knownHosts.has(hostname) && !(listensWidely && isIP(hostname.replace(/^\[|\]$/g, "")))) {
      const message = `This service doesn't answer to the host "${hostname}". Use ${ownUrl.host}, or set STAGEWRIGHT_PUBLIC_URL.`;
      throw new RequestError(403, "host_not_allowed", message);
    }
    const origin = context.req.header("origin");
    if (origin && ![requested?.origin, ownUrl.origin, ...settings.allowedOrigins].includes(origin)) {
      const message = `Pages from ${origin} may not call this API. To allow them, add the origin to STAGEWRIGHT_ALLOWED_ORIGINS.`;
      throw new RequestError(403, "origin_not_allowed", message);
    }
    await next();
  };
}
