import { A2A_VERSION_HEADER, AGENT_CARD_PATH, AgentCard } from "@a2a-js/sdk";
import { LegacyJsonRpcTransportHandler } from "@a2a-js/sdk/compat/v0_3/server";
import { JsonRpcTransportHandler, ServerCallContext, validateVersion } from "@a2a-js/sdk/server";
import type { Context, Hono, MiddlewareHandler } from "hono";
import { streamSSE } from "hono/streaming";
import { z } from "zod";
import { A2aHandler, type Publication } from "../../integrations/bridge/a2a-handler.ts";
import { limitBody, MIB } from "./body-limit.ts";

export const A2A_PATH = "/a2a";

const LEGACY_VERSION = "0.3";

// The SDK tells the caller what is wrong with a malformed request.
const envelopeSchema = z
  .object({ id: z.unknown().default(null), method: z.string() })
  .catch({ id: null, method: "" });

/** Serves the agent card openly, and JSON-RPC calls behind `signIn`. The SDK ships an adapter only for Express. */
export function addA2aRoutes(
  app: Pick<Hono, "get" | "post">,
  publication: Publication,
  signIn: MiddlewareHandler,
): void {
  const handler = new A2aHandler(publication);
  const current = new JsonRpcTransportHandler(handler);
  const legacy = new LegacyJsonRpcTransportHandler(handler);

  async function answer(context: Context): Promise<Response> {
    const body = await context.req.text();
    const { id, method } = envelopeSchema.parse(await context.req.json().catch(() => undefined));
    // The older protocol's methods have a slash, and its clients send no version.
    const requestedVersion =
      context.req.header(A2A_VERSION_HEADER) ?? (method.includes("/") ? LEGACY_VERSION : "1.0");
    const isLegacy = requestedVersion === LEGACY_VERSION;
    const failure = (error: unknown) => ({
      jsonrpc: "2.0",
      id,
      error: isLegacy
        ? LegacyJsonRpcTransportHandler.mapToLegacyJSONRPCError(error)
        : JsonRpcTransportHandler.mapToJSONRPCError(error),
    });
    try {
      validateVersion(requestedVersion, await handler.getAgentCard(), "JSONRPC");
      const reply = await (isLegacy ? legacy : current).handle(
        body,
        new ServerCallContext({ requestedVersion }),
      );
      if (!(Symbol.asyncIterator in reply)) {
        return Response.json(reply);
      }
      // A request that is refused must fail as plain JSON, before the stream begins.
      const first = await reply.next();
      return streamSSE(context, async (stream) => {
        for (let next = first; !next.done && !stream.aborted; next = await reply.next()) {
          await stream.writeSSE({ data: JSON.stringify(next.value) });
        }
        await reply.return();
      });
    } catch (error) {
      return Response.json(failure(error));
    }
  }

  app.get(`/${AGENT_CARD_PATH}`, async () => Response.json(AgentCard.toJSON(await handler.getAgentCard())));
  app.post(A2A_PATH, signIn, limitBody(24 * MIB), answer);
}
