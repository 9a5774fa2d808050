import type { Server } from "@modelcontextprotocol/sdk/server/index.js";
import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import { askHuman } from "../runs/tools/ask-human.ts";
import { textResult } from "./mcp-session.ts";

const ANSWER_MS = 600_000;

/** The user of `stagewright mcp` is at their own agent, and nobody is watching the studio. */
export async function askDirectly(server: Server, input: unknown): Promise<CallToolResult> {
  const { question, choices, secret, hosts = [] } = askHuman.input.parse(input);
  if (secret || hosts.length > 0) {
    // MCP forbids asking for a secret in a form.
    const wanted = [secret && `set ${secret}`, hosts.length > 0 && `allow ${hosts.join(", ")}`].filter(
      Boolean,
    );
    return textResult(
      `Write the code all the same, and tell the user to ${wanted.join(" and ")} in the studio, under Database > Settings. Don't ask for a secret in the chat.`,
    );
  }
  if (!server.getClientCapabilities()?.elicitation?.form) {
    return textResult(
      "This client can't show the question. Ask the user directly in your own chat; if the run ends meanwhile, start_run with continue_run goes on from its draft.",
    );
  }
  const answer = { type: "string" as const, title: "Answer", description: choices?.join(" / ") };
  const requestedSchema = { type: "object" as const, properties: { answer }, required: ["answer"] };
  const { content } = await server.elicitInput(
    { message: question, requestedSchema },
    { timeout: ANSWER_MS },
  );
  return textResult(
    content?.answer
      ? `The user answered: ${content.answer}`
      : "No answer came. Pick a sensible default, and say in your summary which you picked.",
  );
}
