import type { Server } from "@modelcontextprotocol/sdk/server/index.js";
import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import { askHuman, replyTo } from "../runs/tools/ask-human.ts";
import { type McpSession, textResult } from "./mcp-session.ts";

const ANSWER_MS = 600_000;
const MAX_ANSWER_LENGTH = 10_000;

async function elicit(server: Server, message: string, choices?: string[]): Promise<string | undefined> {
  const answer = { type: "string" as const, title: "Answer", description: choices?.join(" / ") };
  const requestedSchema = { type: "object" as const, properties: { answer }, required: ["answer"] };
  const { content } = await server.elicitInput({ message, requestedSchema }, { timeout: ANSWER_MS });
  return (
    String(content?.answer ?? "")
      .trim()
      .slice(0, MAX_ANSWER_LENGTH) || undefined
  );
}

/** The user of `stagewright mcp` is at their own agent, and nobody is watching the studio. */
export async function askDirectly(
  server: Server,
  session: McpSession,
  input: unknown,
): Promise<CallToolResult> {
  const { question, choices, secret, secrets = [], hosts = [] } = askHuman.input.parse(input);
  const names = [secret ?? [], secrets].flat();
  if (names.length > 0 || hosts.length > 0) {
    // MCP forbids asking for a secret in a form.
    const wanted = [
      names.length > 0 && `set ${names.join(", ")}`,
      hosts.length > 0 && `allow ${hosts.join(", ")}`,
    ].filter(Boolean);
    return textResult(
      `Write the code all the same, and tell the user to ${wanted.join(" and ")} in the studio, under Database > Settings. Don't ask for a secret in the chat.`,
    );
  }
  const refusal = await session.beginQuestion({ question, choices });
  if (refusal) {
    return refusal;
  }
  if (!server.getClientCapabilities()?.elicitation?.form) {
    return textResult(
      "This client can't show the question. Ask the user directly in your own chat. The run waits for your next call; if it ends all the same, start_run with continue_run goes on from its draft.",
    );
  }
  let answer: string | undefined;
  try {
    answer = await elicit(server, question, choices);
  } finally {
    await session.endQuestion(answer);
  }
  return textResult(replyTo(answer).text);
}
