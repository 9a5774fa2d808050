import type { Tool } from "@modelcontextprotocol/sdk/types.js";
import { withPlainSchema } from "../../models/arguments.ts";
import { contextAdvice } from "../../models/faults.ts";
import { type Message, type Model, type Text, text, type UserMessage } from "../../models/model.ts";
import { withFitPictures } from "../../models/pictures.ts";
import { RunAbort } from "../../platform/errors.ts";
import { compacted, messagesToSend } from "./conversation.ts";
import type { AgentSession, Driver } from "./driver.ts";
import { type Answer, ModelCaller } from "./model-caller.ts";

const CUT_OFF_TEXT = "Your reply was cut off by its length. Go on with the tools, in smaller steps.";
const BROKE_OFF =
  "Your reply broke off after the calls above, which have run. Go on from there, and don't repeat them.";

const GARBLED =
  "The provider dropped the rest of your reply: a call was malformed, or the text was too close to a published one. Send what is missing again, in smaller calls and in your own words.";

/** What the model is told of a reply that didn't reach its end. */
const AFTER: Partial<Record<Answer["ending"], string>> = { broken: BROKE_OFF, garbled: GARBLED };

function meaningQuestion(finish: string): string {
  return `You replied in text alone, so nothing has changed. If the user asked for a change or a plan, even in the form of a question, do the work now with the tools, then call ${finish}. If they only wanted the answer that you gave, stop without adding anything.`;
}

/** The second reply often repeats the first, or is empty. */
function joined(first: string, second: string): string {
  if (second.startsWith(first)) {
    return second;
  }
  return first.startsWith(second.trim()) ? first : `${first}\n\n${second}`;
}

function finishReminder(finish: string): string {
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

function makeRoom(session: AgentSession, model: Model): void {
  if (messagesToSend(session.conversation).length <= 1) {
    throw new RunAbort(
      "model_error",
      `The model's context window can't hold even the task. ${contextAdvice(model)}`,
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
    const tell = async (...parts: UserMessage["parts"]) =>
      messages.push({ role: "user", parts: [...(await withFitPictures(parts, model)), ...news()] });
    const finish = fixed.tools.some(({ name }) => name === "task_complete")
      ? "task_complete"
      : "builder_done";
    if (messages.length === 0) {
      await tell(
        ...session.images.map((image) => ({ type: "image" as const, ...image })),
        text(session.task),
      );
    }
    /** The words of the last reply, if it had no call and the model was reminded of the tools. */
    let remindedAfter: string | undefined;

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
        const remark = AFTER[ending];
        messages.push(reply.message);
        await tell(...results, ...(remark ? [text(remark)] : []));
        remindedAfter = undefined;
      } else if (ending === "too_long" || ending === "garbled") {
        messages.push(reply.message);
        await tell(text(AFTER[ending] ?? CUT_OFF_TEXT));
      } else if (ending === "paused") {
        messages.push(reply.message);
      } else if (ending === "done") {
        const said = news();
        const kind = session.taskKind();
        const answer = joined(remindedAfter ?? "", reply.words);
        const mayBeAnswer = kind !== "work" && answer.trim() !== "";
        if (said.length === 0 && (remindedAfter !== undefined || (mayBeAnswer && kind === "question"))) {
          return mayBeAnswer ? answer : undefined;
        }
        const reminder = mayBeAnswer ? meaningQuestion(finish) : finishReminder(finish);
        messages.push(reply.message);
        await tell(...(said.length > 0 ? said : [text(reminder)]));
        remindedAfter = said.length === 0 ? reply.words : undefined;
      }
      if (ending === "context_full") {
        makeRoom(session, model);
      }
      await session.endTurn?.();
    }
    return undefined;
  };
}
