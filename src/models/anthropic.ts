import Anthropic from "@anthropic-ai/sdk";
import {
  type Ending,
  type Image,
  type Message,
  type ModelAccess,
  type ModelEvent,
  ModelFault,
  type ModelRequest,
  type Stream,
  type Text,
  unanswered,
} from "./model.ts";
import { watchedFetch } from "./watched-fetch.ts";

const CACHED = { cache_control: { type: "ephemeral" } } as const;
/** Thinking counts towards it. Every model that the SDK lists allows this much. */
const MAX_OUTPUT_TOKENS = 64_000;
const OLDER_OUTPUT_TOKENS = 32_000;

/** What a model's name says of its thinking. A model refuses the settings for what it lacks. */
function thinkingOf(model: string) {
  const [, family = "", major = "0", minor = "0"] = /^claude-([a-z]+)-(\d+)(?:-(\d)\b)?/.exec(model) ?? [];
  const version = Number(`${major}.${minor}`);
  const isLargest = family === "fable" || family === "mythos";
  return {
    isAdaptive: version >= 4.6,
    /** What it tells the user between calls comes as thinking blocks. */
    writesUpdates: family === "fable" || (version >= (isLargest ? 5.1 : 5.5) && family !== "haiku"),
    /** A thinking block is refused if anything before it has changed. */
    isBound: version >= (isLargest ? 5.1 : 5.5),
  };
}

const ENDINGS: Record<string, Ending> = {
  pause_turn: "paused",
  max_tokens: "too_long",
  schema_enforcement_failed: "discarded",
  refusal: "refused",
  model_context_window_exceeded: "context_full",
};

function contentBlock(
  part: Text | Image,
): Anthropic.Beta.BetaTextBlockParam | Anthropic.Beta.BetaImageBlockParam {
  return part.type === "text"
    ? { type: "text", text: part.text }
    : { type: "image", source: { type: "base64", media_type: part.mediaType, data: part.data } };
}

function blocksOf(part: Message["parts"][number]): Anthropic.Beta.BetaContentBlockParam[] {
  switch (part.type) {
    case "thought":
      return part.extra?.anthropic
        ? [part.extra.anthropic as unknown as Anthropic.Beta.BetaThinkingBlockParam]
        : [];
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
function messagesOf(messages: Message[]): Anthropic.Beta.BetaMessageParam[] {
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
  { name: model, workspace }: ModelAccess,
  { system, tools, messages, isPlain }: ModelRequest,
): Anthropic.Beta.MessageCreateParamsStreaming {
  const { isAdaptive, writesUpdates, isBound } = thinkingOf(model);
  const showsUpdates = writesUpdates && !isPlain;
  // The conversation only grows, but a resumed run may have other tools, or its pictures may be refused.
  const dropsStaleThinking = isBound && !isPlain;
  const betas = [
    ...(showsUpdates ? ["thinking-display-updates-2026-08-18"] : []),
    ...(dropsStaleThinking ? ["thinking-binding-controls-2026-08-01"] : []),
  ];
  return {
    model,
    workspace_id: workspace,
    betas: betas.length > 0 ? betas : undefined,
    stream: true,
    max_tokens: isAdaptive ? MAX_OUTPUT_TOKENS : OLDER_OUTPUT_TOKENS,
    ...(isAdaptive && {
      thinking: {
        type: "adaptive",
        display: showsUpdates ? "updates" : "summarized",
        block_binding: dropsStaleThinking ? { prefix_mismatch_behavior: "drop_block" } : undefined,
      },
      // A run has minutes, which a higher effort can spend on thinking.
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
async function* eventsOf(
  stream: AsyncIterable<Anthropic.Beta.BetaRawMessageStreamEvent>,
  showsUpdates: boolean,
): AsyncGenerator<ModelEvent> {
  const usage = { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0 };
  const counted = (counts: Anthropic.Beta.BetaUsage | Anthropic.Beta.BetaMessageDeltaUsage): ModelEvent => {
    usage.inputTokens = counts.input_tokens ?? usage.inputTokens;
    usage.outputTokens = counts.output_tokens;
    usage.cacheReadTokens = counts.cache_read_input_tokens ?? usage.cacheReadTokens;
    usage.cacheWriteTokens = counts.cache_creation_input_tokens ?? usage.cacheWriteTokens;
    return { type: "usage", usage };
  };
  let block: Anthropic.Beta.BetaContentBlock | undefined;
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
        if (showsUpdates && delta.type === "thinking_delta" && delta.thinking) {
          yield { type: "note", text: delta.thinking };
        }
      }
    } else if (event.type === "content_block_stop" && block?.type === "tool_use") {
      yield { type: "call", id: block.id, name: block.name, json };
    } else if (event.type === "content_block_stop" && block?.type.endsWith("thinking")) {
      yield { type: "thought", thought: { type: "thought", text: "", extra: { anthropic: { ...block } } } };
    } else if (event.type === "message_delta") {
      const reason = event.delta.stop_reason ?? "end_turn";
      const details = event.delta.stop_details;
      yield counted(event.usage);
      yield {
        type: "end",
        ending: ENDINGS[reason] ?? "done",
        reason,
        explanation: (details?.type === "refusal" && details.explanation) || undefined,
      };
    }
  }
}

function faultOf(error: unknown): ModelFault {
  if (!(error instanceof Anthropic.APIError) || error instanceof Anthropic.APIConnectionError) {
    return unanswered(error);
  }
  // An overload can also arrive as an event in a stream that began with 200.
  const isBusy = error.type === "overloaded_error" || error.type === "rate_limit_error";
  const words = (error.error as Anthropic.ErrorResponse | undefined)?.error?.message ?? error.message;
  return new ModelFault(words, {
    status: error.status ?? (isBusy ? 529 : undefined),
    headers: error.headers,
  });
}

export function anthropicStream(access: ModelAccess): Stream {
  const options = { apiKey: access.key, authToken: null, baseURL: access.url, maxRetries: 0 };
  return async function* (request, exchange) {
    try {
      const client = new Anthropic({ ...options, fetch: watchedFetch(access, exchange) });
      const params = requestOf(access, request);
      const showsUpdates = params.thinking?.type === "adaptive" && params.thinking.display === "updates";
      yield* eventsOf(await client.beta.messages.create(params, { signal: exchange.signal }), showsUpdates);
    } catch (error) {
      throw faultOf(error);
    }
  };
}
