// Ollama's own chat API. Its /v1 can't ask for a context that holds the task, and drops the oldest messages unasked.

import { randomUUID } from "node:crypto";
import { z } from "zod";
import { argumentsIn } from "./arguments.ts";
import {
  type Message,
  type ModelAccess,
  type ModelEvent,
  ModelFault,
  type ModelRequest,
  type Stream,
  unanswered,
} from "./model.ts";
import { splitResults, wordsIn } from "./user-message.ts";
import { watchedFetch } from "./watched-fetch.ts";

const callSchema = z.object({
  id: z.string().optional(),
  function: z.object({ name: z.string(), arguments: z.unknown() }),
});

const chunkSchema = z.object({
  error: z.string().optional(),
  message: z
    .object({
      content: z.string().optional(),
      thinking: z.string().optional(),
      tool_calls: z.array(callSchema).nullish(),
    })
    .optional(),
  done: z.boolean().optional(),
  done_reason: z.string().optional(),
  prompt_eval_count: z.number().optional(),
  eval_count: z.number().optional(),
});

function messagesOf(message: Message): object[] {
  if (message.role === "assistant") {
    const { parts } = message;
    const calls = parts.filter((part) => part.type === "call");
    return [
      {
        role: "assistant",
        content: wordsIn(parts, ""),
        thinking: parts.flatMap((part) => (part.type === "thought" ? part.text : [])).join(""),
        tool_calls: calls.map(({ id, name, input }, index) => ({
          id,
          function: { index, name, arguments: input },
        })),
      },
    ];
  }
  const { results, rest } = splitResults(message);
  const images = rest.flatMap((part) => (part.type === "image" ? part.data : []));
  return [
    ...results.map(({ id, name, parts }) => ({
      role: "tool",
      tool_call_id: id,
      tool_name: name,
      content: wordsIn(parts),
    })),
    ...(rest.length > 0 ? [{ role: "user", content: wordsIn(rest), images }] : []),
  ];
}

function requestOf({ name, contextTokens }: ModelAccess, { system, tools, messages }: ModelRequest): object {
  return {
    model: name,
    messages: [{ role: "system", content: system }, ...messages.flatMap(messagesOf)],
    tools: tools.map(({ name, description, inputSchema }) => ({
      type: "function",
      function: { name, description, parameters: inputSchema },
    })),
    options: { num_ctx: contextTokens },
    // A full context is then an error, which the loop answers with a recap that keeps the task.
    truncate: false,
    shift: false,
  };
}

async function* linesOf(body: ReadableStream<Uint8Array<ArrayBuffer>>): AsyncGenerator<string> {
  let unfinished = "";
  for await (const piece of body.pipeThrough(new TextDecoderStream())) {
    const lines = (unfinished + piece).split("\n");
    unfinished = lines.pop() ?? "";
    yield* lines;
  }
  yield unfinished;
}

async function* eventsOf(lines: AsyncIterable<string>): AsyncGenerator<ModelEvent> {
  let thinking = "";
  for await (const line of lines) {
    const { error, message, done, ...end } = chunkSchema.parse(JSON.parse(line.trim() || "{}"));
    if (error) {
      throw new ModelFault(error);
    }
    thinking += message?.thinking ?? "";
    if (thinking && (message?.content || message?.tool_calls || done)) {
      yield { type: "thought", thought: { type: "thought", text: thinking } };
      thinking = "";
    }
    if (message?.content) {
      yield { type: "text", text: message.content };
    }
    for (const { id = `call_${randomUUID()}`, function: call } of message?.tool_calls ?? []) {
      yield { type: "call", id, name: call.name, json: JSON.stringify(call.arguments ?? {}) };
    }
    if (done) {
      const {
        prompt_eval_count: inputTokens = 0,
        eval_count: outputTokens = 0,
        done_reason: reason = "stop",
      } = end;
      yield { type: "usage", usage: { inputTokens, outputTokens, cacheReadTokens: 0, cacheWriteTokens: 0 } };
      yield { type: "end", ending: reason === "length" ? "too_long" : "done", reason };
    }
  }
}

async function refusalOf(response: Response): Promise<ModelFault> {
  const { status, headers } = response;
  const body = await response.text();
  const words = chunkSchema.safeParse(argumentsIn(body)).data?.error;
  return new ModelFault(words ?? (body || `status ${status}`), { status, headers, body });
}

export function ollamaStream(access: ModelAccess): Stream {
  const address = `${access.url.replace(/\/(v1|api)$/, "")}/api/chat`;
  const headers = {
    "content-type": "application/json",
    ...(access.key && { authorization: `Bearer ${access.key}` }),
  };
  return async function* (request, exchange) {
    try {
      const body = JSON.stringify(requestOf(access, request));
      const response = await watchedFetch(access, exchange)(address, {
        method: "POST",
        headers,
        body,
        signal: exchange.signal,
      });
      if (!response.ok || !response.body) {
        throw await refusalOf(response);
      }
      yield* eventsOf(linesOf(response.body));
    } catch (error) {
      throw unanswered(error);
    }
  };
}
