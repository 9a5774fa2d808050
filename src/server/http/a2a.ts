import { A2A_VERSION_HEADER, AGENT_CARD_PATH, AgentCard, SendMessageRequest } from "@a2a-js/sdk";
import { LegacyJsonRpcTransportHandler } from "@a2a-js/sdk/compat/v0_3/server";
import { RequestMalformedError } from "@a2a-js/sdk/errors";
import { JsonRpcTransportHandler, ServerCallContext, validateVersion } from "@a2a-js/sdk/server";
import type { Context, Hono } from "hono";
import { streamSSE } from "hono/streaming";
import { z } from "zod";
import { A2aHandler, type Publication } from "../../integrations/bridge/a2a-handler.ts";
import { limitBody, MIB } from "./body-limit.ts";

export const A2A_PATH = "/a2a";

const LEGACY_VERSION = "0.3";

const INVALID_REQUEST = { code: -32600, message: "Send one JSON-RPC 2.0 request, as a JSON object." };

// The SDK tells the caller what else is wrong with a request.
const envelopeSchema = z.object({
  id: z.unknown().default(null),
  method: z.string().catch(""),
  params: z.unknown().optional(),
});

/** The SDK would report its decoder's TypeError as the service's own failure. */
function checkDecodes(method: string, params: unknown): void {
  try {
    if (method.startsWith("Send")) {
      SendMessageRequest.fromJSON(params ?? {});
    }
  } catch {
    throw new RequestMalformedError("Send a `message` whose `parts` are objects with text, data or a file.");
  }
}

/** Serves the agent card, and JSON-RPC calls at `A2A_PATH`, which the caller guards. The SDK ships an adapter only for Express. */
export function addA2aRoutes(app: Pick<Hono, "get" | "post">, publication: Publication): void {
  const handler = new A2aHandler(publication);
  const current = new JsonRpcTransportHandler(handler);
  const legacy = new LegacyJsonRpcTransportHandler(handler);

  async function answer(context: Context): Promise<Response> {
    const body = await context.req.text();
    const envelope = envelopeSchema.safeParse(await context.req.json().catch(() => ({})));
    if (!envelope.success) {
      return Response.json({ jsonrpc: "2.0", id: null, error: INVALID_REQUEST }, { status: 400 });
    }
    const { id, method, params } = envelope.data;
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
      checkDecodes(method, params);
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
  app.post(A2A_PATH, limitBody(24 * MIB), answer);
}
