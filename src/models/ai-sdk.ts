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
import { messageOf } from "../platform/errors.ts";
import { argumentsIn } from "./arguments.ts";
import {
  type Ending,
  type Extra,
  type Image,
  type Model,
  type ModelAccess,
  type ModelEvent,
  ModelFault,
  type Reply,
  type Text,
  type Thought,
  text,
  type UserMessage,
} from "./model.ts";

const ENDINGS: Record<string, Ending> = { length: "too_long", "content-filter": "refused" };

const optionsOf = (extra?: Extra) => ({ providerOptions: extra as SharedV4ProviderOptions | undefined });

function contentOf(part: Text | Image): Text | LanguageModelV4FilePart {
  return part.type === "text"
    ? part
    : { type: "file", mediaType: part.mediaType, data: { type: "data", data: part.data } };
}

/** Chat Completions takes no image in a tool's result, so images follow in a user message. */
function fromUser({ parts }: UserMessage): LanguageModelV4Message[] {
  const results = parts.filter((part) => part.type === "result");
  const images = results.flatMap((result) => result.parts.filter((part) => part.type === "image"));
  const rest = [
    ...(images.length > 0 ? [text("The pictures in those results:"), ...images] : []),
    ...parts.filter((part) => part.type !== "result"),
  ];
  const answers = results.map(({ id, name, isError, parts: said }) => ({
    type: "tool-result" as const,
    toolCallId: id,
    toolName: name,
    output: {
      type: isError ? ("error-text" as const) : ("text" as const),
      value: said.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n"),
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
    return part.type === "thought"
      ? { type: "reasoning" as const, text: part.text, ...optionsOf(part.extra) }
      : part;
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
    return error instanceof ModelFault ? error : new ModelFault(messageOf(error));
  }
  const { message, code, statusCode } = Object(error) as {
    message?: string;
    code?: unknown;
    statusCode?: number;
  };
  const body = JSON.stringify(error);
  return new ModelFault(message ?? body, { status: statusCode ?? (Number(code) || undefined), body });
}

async function* eventsOf(stream: AsyncIterable<LanguageModelV4StreamPart>): AsyncGenerator<ModelEvent> {
  const calls = new Map<string, { name: string; json: string; extra: Extra; isWhole?: boolean }>();
  let thinking = "";
  for await (const part of stream) {
    if (part.type === "text-delta") {
      yield { type: "text", text: part.delta };
    } else if (part.type === "reasoning-delta") {
      thinking += part.delta;
      yield { type: "alive" };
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
        yield { type: "call", id: part.toolCallId, name: part.toolName, json: part.input, extra };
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
      };
      // With no reason, the stream ended early.
      if (raw !== undefined || (unified !== "error" && unified !== "other")) {
        yield { type: "end", ending: ENDINGS[unified] ?? "done", reason: raw ?? unified };
      }
    }
  }
}

export function aiSdkModel(
  { provider, name, settings }: ModelAccess,
  model: LanguageModelV4,
  providerOptions?: SharedV4ProviderOptions,
): Model {
  return {
    provider,
    name,
    settings,
    async *stream({ system, tools, messages }, abortSignal) {
      try {
        const { stream } = await model.doStream({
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
            strict: provider === "openai" ? false : undefined,
          })),
          providerOptions,
          abortSignal,
        });
        yield* eventsOf(stream);
      } catch (error) {
        throw faultOf(error);
      }
    },
  };
}
