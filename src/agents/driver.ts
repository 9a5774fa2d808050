import type { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { type CallToolResult, CallToolResultSchema } from "@modelcontextprotocol/sdk/types.js";
import type { PromptImage, Usage } from "../api/runs.ts";

// The run's clock ends a slow tool, so the SDK's own one-minute timeout must never come first.
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** All that a driver has of a run. The system prompt is the MCP server's `instructions`. */
export type AgentSession = {
  client: Client;
  task: string;
  images: PromptImage[];
  /** Aborts when the run ends for any reason, success included. */
  signal: AbortSignal;
  /** Throws when the run may not take another turn. */
  beginTurn(): void;
  say(text: string): void;
  addUsage(usage: Usage): void;
};

/** Works until the signal aborts. Returning earlier means that the agent gave up. */
export type Driver = (session: AgentSession) => Promise<void>;

export async function callTool(
  { client }: Pick<AgentSession, "client">,
  name: string,
  input: unknown,
): Promise<CallToolResult> {
  const request = { name, arguments: { ...(input as object) } };
  return CallToolResultSchema.parse(await client.callTool(request, undefined, { timeout: LONGEST_TIMER_MS }));
}
