import Anthropic from "@anthropic-ai/sdk";
import { RunAbort } from "../../platform/errors.ts";
import {
  assistantMessage,
  cachedSystem,
  imageBlock,
  textBlock,
  toolDefinition,
  toolResultBlock,
  type UserBlock,
  withCacheMarks,
} from "./anthropic-blocks.ts";
import { streamReply } from "./anthropic-stream.ts";
import { type AgentSession, callTool, type Driver } from "./driver.ts";

const MAX_OUTPUT_TOKENS = 32_000;
const STREAM_IDLE_MS = 120_000;

const CUT_OFF_CALL =
  "This call was cut off by the length of your reply and was not run. Send it again in smaller parts, such as several shorter files.";
const CUT_OFF_TEXT = "Your reply was cut off by its length. Go on with the tools, in smaller steps.";

function finishReminder(tools: Anthropic.Tool[]): string {
  const finish = tools.some(({ name }) => name === "task_complete") ? "task_complete" : "builder_done";
  return `You stopped without calling ${finish}, so nothing is saved yet. Finish the work with the tools, then call ${finish}.`;
}

/** The blocks that may be acted on. A call that `max_tokens` cut keeps its place but loses its input. */
function usableContent(reply: Anthropic.Message): { content: Anthropic.ContentBlock[]; cutOffId?: string } {
  const last = reply.content.at(-1);
  if (reply.stop_reason !== "max_tokens" || !last || last.type === "text") {
    return { content: reply.content };
  }
  const whole = reply.content.slice(0, -1);
  return last.type === "tool_use"
    ? {
        content: [
          ...whole,
          { type: "tool_use", id: last.id, name: last.name, caller: last.caller, input: {} },
        ],
        cutOffId: last.id,
      }
    : { content: whole };
}

function throwIfFatal({ stop_reason, stop_details }: Anthropic.Message): void {
  if (stop_reason === "refusal") {
    const why = stop_details?.explanation ?? "Reword the prompt.";
    throw new RunAbort("model_error", `The model refused this request. ${why}`);
  }
  if (stop_reason === "model_context_window_exceeded") {
    throw new RunAbort(
      "model_error",
      "The model's context window is full. Continuing starts with an empty one.",
    );
  }
}

async function answerCall(
  session: AgentSession,
  call: Anthropic.ToolUseBlock,
  isCutOff: boolean,
): Promise<UserBlock> {
  const result = isCutOff
    ? { isError: true, content: [{ type: "text" as const, text: CUT_OFF_CALL }] }
    : await callTool(session, call.name, call.input);
  return toolResultBlock(call.id, result);
}

export function builtinAgent(options: { apiKey: string; baseUrl: string; model: string }): Driver {
  const anthropic = new Anthropic({
    apiKey: options.apiKey,
    authToken: null,
    baseURL: options.baseUrl,
    maxRetries: 0,
    streamIdleTimeout: STREAM_IDLE_MS,
  });

  return async (session) => {
    const fixed = {
      model: options.model,
      max_tokens: MAX_OUTPUT_TOKENS,
      system: cachedSystem(session.client.getInstructions() ?? ""),
      tools: (await session.client.listTools()).tools.map(toolDefinition),
    };
    const messages = session.conversation as Anthropic.MessageParam[];
    if (messages.length === 0) {
      messages.push({ role: "user", content: [...session.images.map(imageBlock), textBlock(session.task)] });
    }
    let wasToldToFinish = false;

    while (!session.isRelieved?.()) {
      session.beginTurn();
      const reply = await streamReply(anthropic, { ...fixed, messages: withCacheMarks(messages) }, session);
      throwIfFatal(reply);
      if (reply.stop_reason === "schema_enforcement_failed") {
        continue;
      }

      const { content, cutOffId } = usableContent(reply);
      const calls = content.filter((block) => block.type === "tool_use");
      messages.push(assistantMessage(content));

      if (calls.length > 0) {
        const results = calls.map((call) => answerCall(session, call, call.id === cutOffId));
        messages.push({ role: "user", content: await Promise.all(results) });
        wasToldToFinish = false;
      } else if (reply.stop_reason === "max_tokens") {
        messages.push({ role: "user", content: [textBlock(CUT_OFF_TEXT)] });
      } else if (reply.stop_reason !== "pause_turn") {
        if (wasToldToFinish || session.wantsAnswer) {
          return content.map((block) => (block.type === "text" ? block.text : "")).join("");
        }
        messages.push({ role: "user", content: [textBlock(finishReminder(fixed.tools))] });
        wasToldToFinish = true;
      }
      await session.endTurn?.();
    }
    return undefined;
  };
}
