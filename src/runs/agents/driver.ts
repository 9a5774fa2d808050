import type { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { type CallToolResult, CallToolResultSchema } from "@modelcontextprotocol/sdk/types.js";
import type { EventBody } from "../../api/events.ts";
import type { PromptImage, Usage } from "../../api/runs.ts";
import type { Model } from "../../models/model.ts";

// The run's clock ends a slow tool, so the SDK's own one-minute timeout must never come first.
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export type ModelCallOutcome = { usage?: Usage; cost?: number; stopReason?: string; errorType?: string };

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
  report(event: Extract<EventBody, { type: "notice" | "writing" }>): void;
  /** Why the model isn't answering, for the run's ending if time runs out. */
  setTrouble(trouble: string | undefined): void;
  /** The model has begun to write a call of this tool. */
  noteComingCall(name: string): void;
  /** A call of this reply that could not be run, so that the reply can't finish the run. */
  noteLostCall(name: string): void;
  /** What the user has written since this was last asked. */
  takeMessages(): string[];
  /** All that the user has said since the prompt. */
  usersWords(): string[];
  /** Gives the function to call when the model's reply has ended, well or badly. */
  beginModelCall(model: Model): (outcome: ModelCallOutcome) => void;
  /** The driver's own record of its work, as JSON, which it only adds to. It is empty unless the run is resumed. */
  conversation: unknown[];
  /** Called between turns. If the process dies, the run goes on from `conversation` as it is now. */
  endTurn?(): Promise<unknown>;
  /** Whether the work has been handed to another agent. */
  isRelieved?(): boolean;
  /** A reply in plain text ends a question. If the task only looks like one, the model is first asked what it meant. */
  taskKind(): "question" | "maybe_question" | "work";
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
