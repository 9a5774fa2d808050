import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { InMemoryTransport } from "@modelcontextprotocol/sdk/inMemory.js";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import {
  CallToolRequestSchema,
  type CallToolResult,
  ListToolsRequestSchema,
  type Tool as McpTool,
} from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import { portableSchema } from "../../models/portable-schema.ts";
import { VERSION } from "../../platform/package-info.ts";
import type { Tool } from "../tools/tool.ts";

const PROGRESS_EVERY_MS = 10_000;
const IDENTITY = { name: "stagewright", version: VERSION };

export type ToolHost = {
  instructions: string;
  tools: McpTool[];
  /** `hearsProgress`: the client asked for progress, by which it can tell a long call from a lost one. */
  call(
    name: string,
    input: Record<string, unknown>,
    client: { hearsProgress: boolean },
  ): Promise<CallToolResult>;
};

export function describeTool(
  tool: Pick<Tool, "name" | "description" | "input" | "bridgedSchema" | "effect">,
): McpTool {
  const { $schema: _dialect, ...schema } = tool.bridgedSchema ?? z.toJSONSchema(tool.input, { io: "input" });
  return {
    name: tool.name,
    description: tool.description,
    inputSchema: portableSchema(schema) as McpTool["inputSchema"],
    annotations: { readOnlyHint: tool.effect === "reads" },
  };
}

/** An MCP server holds one connection and no state, so each client or request gets its own. */
export function mcpServer({ instructions, tools, call }: ToolHost): Server {
  const server = new Server(IDENTITY, { capabilities: { tools: {} }, instructions });
  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools }));
  server.setRequestHandler(CallToolRequestSchema, async ({ params }, { sendNotification }) => {
    const progressToken = params._meta?.progressToken;
    let progress = 0;
    // Lets a client keep waiting while a person thinks. One that has left has no use for progress.
    const ticker = setInterval(() => {
      if (progressToken !== undefined) {
        progress += 1;
        sendNotification({ method: "notifications/progress", params: { progressToken, progress } }).catch(
          () => {},
        );
      }
    }, PROGRESS_EVERY_MS);
    try {
      return await call(params.name, params.arguments ?? {}, { hearsProgress: progressToken !== undefined });
    } finally {
      clearInterval(ticker);
    }
  });
  return server;
}

export async function connectInMemory(server: Server): Promise<Client> {
  const [clientEnd, serverEnd] = InMemoryTransport.createLinkedPair();
  const client = new Client(IDENTITY);
  await server.connect(serverEnd);
  await client.connect(clientEnd);
  return client;
}
