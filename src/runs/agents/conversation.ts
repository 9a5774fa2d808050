// The stored conversation only grows. These give the part of it that a model is sent.

import type Anthropic from "@anthropic-ai/sdk";
import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import { imageTypeSchema } from "../../api/runs.ts";
import {
  type Call,
  type Image,
  type Message,
  type Result,
  type Text,
  text,
  type UserMessage,
} from "../../models/model.ts";
import { wordsIn } from "../../models/user-message.ts";

const MAX_STEPS_RECALLED = 150;
const MAX_RECALLED_LENGTH = 4000;
const NO_IMAGE = text("[A picture was here. You can't see pictures, so go by the text.]");

type Part = Message["parts"][number];

function releasedPart(block: Anthropic.ContentBlockParam, names: Map<string, string>): Part {
  switch (block.type) {
    case "text":
      return text(block.text);
    case "image": {
      const { media_type, data } = block.source as Anthropic.Base64ImageSource;
      return { type: "image", mediaType: media_type, data };
    }
    case "tool_use":
      names.set(block.id, block.name);
      return { type: "call", id: block.id, name: block.name, input: block.input };
    case "tool_result": {
      const parts = (block.content as Anthropic.ContentBlockParam[]).map(
        (inner) => releasedPart(inner, names) as Text | Image,
      );
      return {
        type: "result",
        id: block.tool_use_id,
        name: names.get(block.tool_use_id) ?? "",
        isError: block.is_error === true,
        parts,
      };
    }
    default:
      return { type: "thought", text: "", extra: { anthropic: { ...block } } };
  }
}

/** Checkpoints of format 1 may hold Anthropic's own messages. */
function allMessages(conversation: unknown[]): Message[] {
  const names = new Map<string, string>();
  return (conversation as (Message | Anthropic.MessageParam)[]).map((message) =>
    "parts" in message
      ? message
      : ({
          role: message.role,
          parts: (message.content as Anthropic.ContentBlockParam[]).map((block) =>
            releasedPart(block, names),
          ),
        } as Message),
  );
}

export function messagesToSend(conversation: unknown[]): Message[] {
  const messages = allMessages(conversation);
  return messages.slice(
    Math.max(
      0,
      messages.findLastIndex((message) => "startsOver" in message),
    ),
  );
}

const partsIn = (messages: Message[]): Part[] => messages.flatMap(({ parts }): Part[] => parts);

export function hasImages(messages: Message[]): boolean {
  return partsIn(messages).some((part) =>
    (part.type === "result" ? part.parts : [part]).some(({ type }) => type === "image"),
  );
}

export function withoutImages(messages: Message[]): Message[] {
  const blind = (part: Part): Part =>
    part.type === "result"
      ? { ...part, parts: part.parts.map(blind) as Text[] }
      : part.type === "image"
        ? NO_IMAGE
        : part;
  return messages.map((message) => ({ ...message, parts: message.parts.map(blind) }) as Message);
}

export function resultOf({ id, name }: Call, { content, isError }: CallToolResult): Result {
  const parts = content.map((part): Text | Image => {
    const mediaType = part.type === "image" && imageTypeSchema.safeParse(part.mimeType).data;
    if (part.type === "image" && mediaType) {
      return { type: "image", mediaType, data: part.data };
    }
    return text(
      part.type === "text" ? part.text || "(nothing)" : `[${part.type} content that can't be shown]`,
    );
  });
  return { type: "result", id, name, isError: isError === true, parts };
}

/**
 * A fresh start for a full context. The files hold the work, so the model needs only the task, the user's
 * words, what was done and what it last heard. No model is asked: it would have to read what didn't fit.
 */
export function compacted(conversation: unknown[], usersWords: string[]): UserMessage {
  const messages = allMessages(conversation);
  const parts = partsIn(messages);
  const results = new Map(
    parts.flatMap((part) => (part.type === "result" ? [[part.id, part] as const] : [])),
  );
  const steps = parts.flatMap((part) => {
    const subject = part.type === "call" && String(Object.values(Object(part.input))[0] ?? "").slice(0, 80);
    return part.type === "call"
      ? `- ${part.name} ${subject}${results.get(part.id)?.isError ? " (failed)" : ""}`
      : [];
  });
  const lastFailure = [...results.values()].slice(-10).findLast(({ isError }) => isError);
  const lastWords = messages
    .flatMap(({ role, parts: said }) => (role === "assistant" && wordsIn(said)) || [])
    .at(-1);
  const recap = [
    "You are part of the way through this task. The conversation grew too long and was shortened. Your changes are in the files: read what you need again, a little at a time.",
    usersWords.length > 0 && `The user has since said:\n${usersWords.join("\n")}`,
    `Your calls so far:\n${steps.slice(-MAX_STEPS_RECALLED).join("\n")}`,
    lastWords && `You last said: ${lastWords.slice(-MAX_RECALLED_LENGTH)}`,
    lastFailure &&
      `The last call that failed, ${lastFailure.name}, answered: ${wordsIn(lastFailure.parts).slice(0, MAX_RECALLED_LENGTH)}`,
  ];
  const task = (messages[0] as UserMessage).parts;
  return { role: "user", startsOver: true, parts: [...task, text(recap.filter(Boolean).join("\n\n"))] };
}
