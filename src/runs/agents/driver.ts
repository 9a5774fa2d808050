import type { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { type CallToolResult, CallToolResultSchema } from "@modelcontextprotocol/sdk/types.js";
import type { PromptImage, Usage } from "../../api/runs.ts";

// The run's clock ends a slow tool, so the SDK's own one-minute timeout must never come first.
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export type ModelCallOutcome = { usage?: Usage; stopReason?: string; errorType?: string };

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
  /** Gives the function to call when the model's reply has ended, well or badly. */
  beginModelCall(model: string): (outcome: ModelCallOutcome) => void;
  /** The driver's own record of its work, as JSON, which it only adds to. It is empty unless the run is resumed. */
  conversation: unknown[];
  /** Called between turns. If the process dies, the run goes on from `conversation` as it is now. */
  endTurn?(): Promise<unknown>;
  /** Whether the work has been handed to another agent. */
  isRelieved?(): boolean;
  /** The task is a question, and a reply in plain text ends it. */
  wantsAnswer?: boolean;
};

/** Works until the signal aborts. It returns earlier when relieved, with an answer, or when it gives up. */
export type Driver = (session: AgentSession) => Promise<string | undefined>;

export async function callTool(
  { client }: Pick<AgentSession, "client">,
  name: string,
  input: unknown,
): Promise<CallToolResult> {
  const request = { name, arguments: { ...(input as object) } };
  return CallToolResultSchema.parse(await client.callTool(request, undefined, { timeout: LONGEST_TIMER_MS }));
}
