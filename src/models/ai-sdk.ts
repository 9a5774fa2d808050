// Any model that has an AI SDK provider. Providers are called directly, as the loop and its retries are ours.

import {
  APICallError,
  type JSONSchema7,
  type LanguageModelV4,
  type LanguageModelV4FilePart,
  type LanguageModelV4Message,
  type LanguageModelV4StreamPart,
  type SharedV4ProviderOptions,
} from "@ai-sdk/provider";
import { z } from "zod";
import { argumentsIn } from "./arguments.ts";
import {
  type Ending,
  type Extra,
  type Image,
  type ModelAccess,
  type ModelEvent,
  ModelFault,
  type Reply,
  type Stream,
  type Text,
  type Thought,
  type UserMessage,
  unanswered,
} from "./model.ts";
import { splitResults, wordsIn } from "./user-message.ts";
import { watchedFetch } from "./watched-fetch.ts";

const ENDINGS: Record<string, Ending> = { length: "too_long", "content-filter": "refused" };

/** Gemini's reasons for a reply that it dropped, though the request was sound. */
const GARBLED = new Set([
  "MALFORMED_FUNCTION_CALL",
  "MALFORMED_RESPONSE",
  "UNEXPECTED_TOOL_CALL",
  "RECITATION",
]);

const chargeSchema = z.object({ openrouter: z.object({ usage: z.object({ cost: z.number() }) }) });

const optionsOf = (extra?: Extra) => ({ providerOptions: extra as SharedV4ProviderOptions | undefined });

function contentOf(part: Text | Image): Text | LanguageModelV4FilePart {
  return part.type === "text"
    ? part
    : { type: "file", mediaType: part.mediaType, data: { type: "data", data: part.data } };
}

function fromUser(message: UserMessage): LanguageModelV4Message[] {
  const { results, rest } = splitResults(message);
  const answers = results.map(({ id, name, isError, parts: said }) => ({
    type: "tool-result" as const,
    toolCallId: id,
    toolName: name,
    output: {
      type: isError ? ("error-text" as const) : ("text" as const),
      value: wordsIn(said),
    },
  }));
  const messages: LanguageModelV4Message[] = [
    { role: "tool", content: answers },
    { role: "user", content: rest.map(contentOf) },
  ];
  return messages.filter(({ content }) => content.length > 0);
}

function fromModel({ parts }: Reply): LanguageModelV4Message {
  const content = parts.map((part) => {
    if (part.type === "call") {
      return {
        type: "tool-call" as const,
        toolCallId: part.id,
        toolName: part.name,
        input: part.input,
        ...optionsOf(part.extra),
      };
    }
    const type = part.type === "thought" ? ("reasoning" as const) : part.type;
    return { type, text: part.text, ...optionsOf(part.extra) };
  });
  return { role: "assistant", content };
}

function faultOf(error: unknown): ModelFault {
  if (APICallError.isInstance(error)) {
    // A stream that breaks is reported with the status that it began with.
    const status = error.statusCode === 200 ? undefined : error.statusCode;
    return new ModelFault(error.message, {
      status,
      headers: error.responseHeaders,
      body: error.responseBody,
    });
  }
  if (error instanceof Error || typeof error !== "object") {
    return unanswered(error);
  }
  const { message, code, statusCode, metadata } = Object(error) as {
    message?: string;
    code?: unknown;
    statusCode?: number;
    /** OpenRouter's own message says only that the provider behind it failed. */
    metadata?: { raw?: unknown };
  };
  const body = JSON.stringify(error);
  const words = typeof metadata?.raw === "string" ? metadata.raw : message;
  return new ModelFault(words ?? body, { status: statusCode ?? (Number(code) || undefined), body });
}

async function* eventsOf(stream: AsyncIterable<LanguageModelV4StreamPart>): AsyncGenerator<ModelEvent> {
  const calls = new Map<string, { name: string; json: string; extra: Extra; isWhole?: boolean }>();
  let thinking = "";
  let aboutText: Extra = {};
  for await (const part of stream) {
    if (part.type === "text-start") {
      aboutText = { ...part.providerMetadata };
    } else if (part.type === "text-delta") {
      yield { type: "text", text: part.delta, extra: Object.assign(aboutText, part.providerMetadata) };
    } else if (part.type === "text-end") {
      Object.assign(aboutText, part.providerMetadata);
    } else if (part.type === "reasoning-delta") {
      thinking += part.delta;
    } else if (part.type === "reasoning-end") {
      const thought: Thought = { type: "thought", text: thinking, extra: part.providerMetadata };
      thinking = "";
      yield { type: "thought", thought };
    } else if (part.type === "tool-input-start") {
      calls.set(part.id, { name: part.toolName, json: "", extra: {} });
    } else if (part.type === "tool-input-delta") {
      const call = calls.get(part.id);
      if (call && !call.isWhole) {
        call.json += part.delta;
        // Chat Completions marks no call's end before the reply's.
        call.isWhole = part.delta.trimEnd().endsWith("}") && argumentsIn(call.json) !== undefined;
        yield { ...call, type: call.isWhole ? "call" : "writing", id: part.id };
      }
    } else if (part.type === "tool-call") {
      const call = calls.get(part.toolCallId);
      const extra = Object.assign(call?.extra ?? {}, part.providerMetadata);
      calls.delete(part.toolCallId);
      if (!call?.isWhole) {
        // OpenRouter's package puts an empty object in place of arguments that don't parse.
        const json = part.input === "{}" && call?.json ? call.json : part.input;
        yield { type: "call", id: part.toolCallId, name: part.toolName, json, extra };
      }
    } else if (part.type === "error") {
      throw faultOf(part.error);
    } else if (part.type === "finish") {
      const { total = 0, cacheRead = 0, cacheWrite = 0 } = part.usage.inputTokens;
      const outputTokens = part.usage.outputTokens.total ?? 0;
      const { unified, raw } = part.finishReason;
      yield {
        type: "usage",
        usage: {
          inputTokens: total - cacheRead - cacheWrite,
          outputTokens,
          cacheReadTokens: cacheRead,
          cacheWriteTokens: cacheWrite,
        },
        cost: chargeSchema.safeParse(part.providerMetadata).data?.openrouter.usage.cost,
      };
      // With no reason, the stream ended early.
      const reason = raw ?? unified;
      if (reason !== "error" && reason !== "other") {
        yield { type: "end", ending: GARBLED.has(reason) ? "garbled" : (ENDINGS[unified] ?? "done"), reason };
      }
    }
  }
}

type Provider = {
  open(fetch: typeof globalThis.fetch): LanguageModelV4;
  options?(isPlain: boolean): SharedV4ProviderOptions;
};

export function aiSdkStream(access: ModelAccess, { open, options }: Provider): Stream {
  return async function* ({ system, tools, messages, isPlain = false }, exchange) {
    try {
      const { stream } = await open(watchedFetch(access, exchange)).doStream({
        prompt: [
          { role: "system", content: system },
          ...messages.flatMap((message) =>
            message.role === "user" ? fromUser(message) : fromModel(message),
          ),
        ],
        tools: tools.map((tool) => ({
          type: "function",
          name: tool.name,
          description: tool.description,
          inputSchema: tool.inputSchema as JSONSchema7,
          strict: access.provider === "openai" ? false : undefined,
        })),
        providerOptions: options?.(isPlain),
        abortSignal: exchange.signal,
      });
      yield* eventsOf(stream);
    } catch (error) {
      throw faultOf(error);
    }
  };
}
