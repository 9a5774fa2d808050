import type { Tool } from "@modelcontextprotocol/sdk/types.js";
import { withPlainSchema } from "../../models/arguments.ts";
import { type Message, type Model, type Text, text, type UserMessage } from "../../models/model.ts";
import { RunAbort } from "../../platform/errors.ts";
import { compacted, messagesToSend } from "./conversation.ts";
import type { AgentSession, Driver } from "./driver.ts";
import { ModelCaller } from "./model-caller.ts";

const CUT_OFF_TEXT = "Your reply was cut off by its length. Go on with the tools, in smaller steps.";
const BROKE_OFF =
  "Your reply broke off after the calls above, which have run. Go on from there, and don't repeat them.";

function finishReminder(tools: Tool[]): string {
  const finish = tools.some(({ name }) => name === "task_complete") ? "task_complete" : "builder_done";
  return `You stopped without calling ${finish}, so nothing is saved yet. Finish the work with the tools, then call ${finish}. If there is nothing to change, give your answer as its summary.`;
}

async function toolsOf(session: AgentSession): Promise<Tool[]> {
  return (await session.client.listTools()).tools.map((tool) => {
    const plain = withPlainSchema(tool);
    if (plain !== tool) {
      session.report({
        type: "notice",
        text: `Models don't take the schema of ${tool.name} as it is, so it was simplified.`,
      });
    }
    return plain;
  });
}

function makeRoom(session: AgentSession): void {
  if (messagesToSend(session.conversation).length <= 1) {
    throw new RunAbort(
      "model_error",
      "The model's context window can't hold even the task. Choose a model with a larger one, or shorten the prompt.",
    );
  }
  session.conversation.push(compacted(session.conversation, session.usersWords()));
  session.report({
    type: "notice",
    text: "The conversation filled the model's memory, so it was shortened.",
  });
}

export function builtinAgent(model: Model): Driver {
  return async (session) => {
    const fixed = { system: session.client.getInstructions() ?? "", tools: await toolsOf(session) };
    const caller = new ModelCaller(model, session);
    const messages = session.conversation as Message[];
    const news = (): Text[] => session.takeMessages().map(text);
    const tell = (...parts: UserMessage["parts"]) =>
      messages.push({ role: "user", parts: [...parts, ...news()] });
    if (messages.length === 0) {
      tell(...session.images.map((image) => ({ type: "image" as const, ...image })), text(session.task));
    }
    let wasToldToFinish = false;

    while (!session.isRelieved?.()) {
      session.beginTurn();
      const { reply, ending, explanation } = await caller.ask({
        ...fixed,
        messages: messagesToSend(messages),
      });
      if (ending === "refused") {
        throw new RunAbort(
          "model_error",
          `The model refused this request. ${explanation ?? "Reword the prompt."}`,
        );
      }
      if (reply.hasCalls) {
        const results = await reply.results();
        messages.push(reply.message);
        tell(...results, ...(ending === "broken" ? [text(BROKE_OFF)] : []));
        wasToldToFinish = false;
      } else if (ending === "too_long") {
        messages.push(reply.message);
        tell(text(CUT_OFF_TEXT));
      } else if (ending === "paused") {
        messages.push(reply.message);
      } else if (ending === "done") {
        const said = news();
        if (said.length === 0 && reply.words.trim() && session.wantsAnswer()) {
          return reply.words;
        }
        if (said.length === 0 && wasToldToFinish) {
          return undefined;
        }
        messages.push(reply.message);
        tell(...(said.length > 0 ? said : [text(finishReminder(fixed.tools))]));
        wasToldToFinish = said.length === 0;
      }
      if (ending === "context_full") {
        makeRoom(session);
      }
      await session.endTurn?.();
    }
    return undefined;
  };
}
