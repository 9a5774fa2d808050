import { WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/webStandardStreamableHttp.js";
import type { Context } from "hono";
import { RequestError } from "../../../platform/errors.ts";
import { isSame } from "../../../platform/is-same.ts";
import type { RunRecord } from "../../../runs/record/records.ts";
import type { ApiServices } from "../api-services.ts";
import { limitBody, MIB } from "../body-limit.ts";
import { presentedToken } from "../credentials.ts";
import { type Api, errors, idParameter } from "../openapi.ts";

// Room for the largest file that the policy takes, so that the refusal is a tool result.
const MAX_MESSAGE_BYTES = 32 * MIB;

export function addMcpRoute(
  api: Api,
  { runs, credentials }: Pick<ApiServices, "runs" | "credentials">,
): void {
  api.openAPIRegistry.registerPath({
    method: "post",
    path: "/mcp/{id}",
    tags: ["Runs"],
    "x-access": "anyone",
    summary: "A run's Streamable HTTP MCP endpoint, with the run's own token as bearer",
    request: { params: idParameter },
    responses: { 200: { description: "A JSON-RPC response" }, ...errors },
  });

  async function runOf(context: Context): Promise<RunRecord> {
    const id = context.req.param("id") ?? "";
    const isRunsToken = isSame(presentedToken(context.req.header("authorization")), credentials.runToken(id));
    const record = isRunsToken && (await runs.external(id));
    if (!record) {
      const message = "This URL takes its own run's `mcp.token`. Start a new run to get one.";
      throw new RequestError(401, "unauthorized", message);
    }
    return record;
  }

  api.use("/mcp/:id", async (context: Context, next) => {
    context.set("run", await runOf(context));
    await next();
  });

  api.post("/mcp/:id", limitBody(MAX_MESSAGE_BYTES), async (context: Context) => {
    const server = await runs.mcpServer(context.get("run"), context.req.raw.signal);
    if (!server) {
      throw new RequestError(401, "unauthorized", "The run's profile was removed. Start a new run.");
    }
    const transport = new WebStandardStreamableHTTPServerTransport({ maxRequestBodySize: MAX_MESSAGE_BYTES });
    await server.connect(transport);
    return transport.handleRequest(context.req.raw);
  });

  // The endpoint keeps no session and sends nothing unasked, which the protocol signals with 405.
  api.all("/mcp/:id", (context) => {
    context.header("allow", "POST");
    return context.json(
      { error: { code: "method_not_allowed", message: "Send MCP messages with POST." } },
      405,
    );
  });
}
