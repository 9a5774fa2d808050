import Anthropic from "@anthropic-ai/sdk";
import { messageOf } from "../platform/errors.ts";
import {
  type Ending,
  type Image,
  type Message,
  type Model,
  type ModelAccess,
  type ModelEvent,
  ModelFault,
  type ModelRequest,
  type Text,
} from "./model.ts";

const CACHED = { cache_control: { type: "ephemeral" } } as const;
/** Thinking counts towards it. Every model that the SDK lists allows this much. */
const MAX_OUTPUT_TOKENS = 64_000;
const OLDER_OUTPUT_TOKENS = 32_000;
/** From Claude 4.6 on. Older models refuse both settings. */
const THINKS_ADAPTIVELY = /^claude-[a-z]+-(4-[6-9]|[5-9]|\d\d)\b/;

const ENDINGS: Record<string, Ending> = {
  pause_turn: "paused",
  max_tokens: "too_long",
  schema_enforcement_failed: "discarded",
  refusal: "refused",
  model_context_window_exceeded: "context_full",
};

function contentBlock(part: Text | Image): Anthropic.TextBlockParam | Anthropic.ImageBlockParam {
  return part.type === "text"
    ? part
    : { type: "image", source: { type: "base64", media_type: part.mediaType, data: part.data } };
}

function blocksOf(part: Message["parts"][number]): Anthropic.ContentBlockParam[] {
  switch (part.type) {
    case "thought":
      return part.extra?.anthropic ? [part.extra.anthropic as unknown as Anthropic.ThinkingBlockParam] : [];
    case "call":
      return [{ type: "tool_use", id: part.id, name: part.name, input: part.input }];
    case "result":
      return [
        {
          type: "tool_result",
          tool_use_id: part.id,
          content: part.parts.map(contentBlock),
          is_error: part.isError,
        },
      ];
    default:
      return [contentBlock(part)];
  }
}

/**
 * The ends of the last two user messages are marked. The newer writes the cache; the older reads it even
 * after a turn with more blocks than the API looks back over.
 */
function messagesOf(messages: Message[]): Anthropic.MessageParam[] {
  const marked = messages.filter(({ role }) => role === "user").slice(-2);
  return messages.map((message) => {
    const blocks = message.parts.flatMap(blocksOf);
    const last = marked.includes(message) && blocks.at(-1);
    return {
      role: message.role,
      content: blocks.map((block) => (block === last ? { ...block, ...CACHED } : block)),
    };
  });
}

function requestOf(
  model: string,
  { system, tools, messages }: ModelRequest,
): Anthropic.MessageCreateParamsStreaming {
  const isRecent = THINKS_ADAPTIVELY.test(model);
  return {
    model,
    stream: true,
    max_tokens: isRecent ? MAX_OUTPUT_TOKENS : OLDER_OUTPUT_TOKENS,
    // A run has minutes, which the default effort can spend on thinking. Summaries keep the stream alive.
    ...(isRecent && {
      thinking: { type: "adaptive", display: "summarized" },
      output_config: { effort: "medium" },
    }),
    // Tools come before the system prompt, so this one mark caches both for every run of a template.
    system: [{ type: "text", text: system, ...CACHED }],
    tools: tools.map(({ name, description, inputSchema }) => ({
      name,
      description,
      input_schema: inputSchema,
      eager_input_streaming: true,
    })),
    messages: messagesOf(messages),
  };
}

// The SDK's own accumulator throws on arguments that don't parse, which eager streaming lets through.
async function* eventsOf(stream: AsyncIterable<Anthropic.RawMessageStreamEvent>): AsyncGenerator<ModelEvent> {
  const usage = { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0 };
  const counted = (counts: Anthropic.Usage | Anthropic.MessageDeltaUsage): ModelEvent => {
    usage.inputTokens = counts.input_tokens ?? usage.inputTokens;
    usage.outputTokens = counts.output_tokens;
    usage.cacheReadTokens = counts.cache_read_input_tokens ?? usage.cacheReadTokens;
    usage.cacheWriteTokens = counts.cache_creation_input_tokens ?? usage.cacheWriteTokens;
    return { type: "usage", usage };
  };
  let block: Anthropic.ContentBlock | undefined;
  let json = "";
  for await (const event of stream) {
    if (event.type === "message_start") {
      yield counted(event.message.usage);
    } else if (event.type === "content_block_start") {
      block = { ...event.content_block };
      json = "";
    } else if (event.type === "content_block_delta") {
      const { delta } = event;
      if (delta.type === "text_delta") {
        yield { type: "text", text: delta.text };
      } else if (delta.type === "input_json_delta" && block?.type === "tool_use") {
        json += delta.partial_json;
        yield { type: "writing", id: block.id, name: block.name, json };
      } else if (block?.type === "thinking") {
        block.thinking += delta.type === "thinking_delta" ? delta.thinking : "";
        block.signature = delta.type === "signature_delta" ? delta.signature : block.signature;
        yield { type: "alive" };
      }
    } else if (event.type === "content_block_stop" && block?.type === "tool_use") {
      yield { type: "call", id: block.id, name: block.name, json };
    } else if (event.type === "content_block_stop" && block?.type.endsWith("thinking")) {
      yield { type: "thought", thought: { type: "thought", text: "", extra: { anthropic: { ...block } } } };
    } else if (event.type === "message_delta") {
      const reason = event.delta.stop_reason ?? "end_turn";
      yield counted(event.usage);
      yield {
        type: "end",
        ending: ENDINGS[reason] ?? "done",
        reason,
        explanation: event.delta.stop_details?.explanation ?? undefined,
      };
    }
  }
}

function faultOf(error: unknown): ModelFault {
  if (!(error instanceof Anthropic.APIError)) {
    return new ModelFault(messageOf(error));
  }
  // An overload can also arrive as an event in a stream that began with 200.
  const isBusy = error.type === "overloaded_error" || error.type === "rate_limit_error";
  const words = (error.error as Anthropic.ErrorResponse | undefined)?.error?.message ?? error.message;
  return new ModelFault(words, {
    status: error.status ?? (isBusy ? 529 : undefined),
    headers: error.headers,
  });
}

export function anthropicModel({ url, key, ...identity }: ModelAccess): Model {
  const client = new Anthropic({ apiKey: key, authToken: null, baseURL: url, maxRetries: 0 });
  return {
    ...identity,
    async *stream(request, signal) {
      try {
        yield* eventsOf(await client.messages.create(requestOf(identity.name, request), { signal }));
      } catch (error) {
        throw faultOf(error);
      }
    },
  };
}
