// OpenAI's Responses API, Google's Gemini API and Chat Completions on loopback. Replies are scripted as for Anthropic's fake.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { FAKE_KEY } from "./fake-anthropic.ts";

const chunks = (text) => text.match(/.{1,60}/gs) ?? [];
const argumentsOf = (block) => block.partialJson ?? JSON.stringify(block.input);
const isCut = (reply) => reply.stopReason === "max_tokens";
const unanswered = (asked, answered) => asked.find((id) => !answered.includes(id));
const hasUnion = (schema) => ["anyOf", "oneOf", "allOf"].some((key) => key in (schema ?? {}));

const responses = {
  key: ({ authorization }) => authorization?.slice("Bearer ".length),
  error: (_status, message, code) => ({
    error: { message, type: "invalid_request_error", param: null, code },
  }),
  fault({ input, tools, store }) {
    const ids = (type) => input.filter((item) => item.type === type).map(({ call_id }) => call_id);
    const lost = unanswered(ids("function_call"), ids("function_call_output"));
    if (store === false && input.some(({ type }) => type === "item_reference")) {
      return "Item not found. Items are not persisted when `store` is set to false.";
    }
    return lost
      ? `No tool output found for function call ${lost}.`
      : tools.some(({ parameters }) => hasUnion(parameters)) && "Invalid schema for function";
  },
  *events(reply, number, { model }) {
    yield { type: "response.created", response: { id: `resp_${number}`, created_at: 1, model } };
    for (const [output_index, block] of reply.blocks.entries()) {
      const id = `${number}_${output_index}`;
      if (block.type === "text") {
        const item = { type: "message", id: `msg_${id}`, role: "assistant" };
        yield { type: "response.output_item.added", output_index, item };
        yield {
          type: "response.output_text.delta",
          output_index,
          content_index: 0,
          item_id: item.id,
          delta: block.text,
        };
        yield { type: "response.output_item.done", output_index, item };
        continue;
      }
      const item = { type: "function_call", id: `fc_${id}`, call_id: `call_${id}`, name: block.name };
      yield {
        type: "response.output_item.added",
        output_index,
        item: { ...item, arguments: "", status: "in_progress" },
      };
      for (const delta of chunks(argumentsOf(block))) {
        yield { type: "response.function_call_arguments.delta", output_index, item_id: item.id, delta };
      }
      const status = isCut(reply) && block === reply.blocks.at(-1) ? "incomplete" : "completed";
      yield {
        type: "response.output_item.done",
        output_index,
        item: { ...item, arguments: argumentsOf(block), status },
      };
    }
    yield "end";
    const usage = {
      input_tokens: 120,
      input_tokens_details: { cached_tokens: 20 },
      output_tokens: 50,
      output_tokens_details: { reasoning_tokens: 0 },
    };
    yield isCut(reply)
      ? {
          type: "response.incomplete",
          response: { usage, incomplete_details: { reason: "max_output_tokens" } },
        }
      : { type: "response.completed", response: { usage } };
  },
};

const gemini = {
  key: (headers) => headers["x-goog-api-key"],
  error: (code, message) => ({
    error: { code, message, status: code === 429 ? "RESOURCE_EXHAUSTED" : "INVALID_ARGUMENT" },
  }),
  fault({ contents }) {
    const count = (content, kind) => content?.parts.filter((part) => part[kind]).length ?? 0;
    for (const [index, content] of contents.entries()) {
      const first = content.parts.find((part) => part.functionCall);
      if (first && first.thoughtSignature !== "c2lnbmVk") {
        return "Function call is missing a thought_signature in functionCall parts.";
      }
      if (count(content, "functionCall") !== count(contents[index + 1], "functionResponse")) {
        return "Please ensure that the number of function response parts is equal to the number of function call parts.";
      }
    }
  },
  // A call comes whole or not at all, and only a reply's first is signed.
  *events(reply) {
    const whole = reply.blocks.filter((block) => block.partialJson === undefined);
    for (const block of whole) {
      const signed = block === whole.find(({ type }) => type === "tool_use") && {
        thoughtSignature: "c2lnbmVk",
      };
      const part =
        block.type === "text"
          ? { text: block.text }
          : { functionCall: { name: block.name, args: block.input }, ...signed };
      yield { candidates: [{ content: { role: "model", parts: [part] }, index: 0 }] };
    }
    yield "end";
    const finishReason = isCut(reply)
      ? "MAX_TOKENS"
      : whole.length < reply.blocks.length
        ? "MALFORMED_FUNCTION_CALL"
        : "STOP";
    const usageMetadata = {
      promptTokenCount: 120,
      cachedContentTokenCount: 20,
      candidatesTokenCount: 50,
      totalTokenCount: 170,
    };
    yield {
      candidates: [{ content: { role: "model", parts: [{ text: "" }] }, finishReason, index: 0 }],
      usageMetadata,
    };
  },
};

const chatCompletions = {
  key: responses.key,
  error: responses.error,
  fault({ messages }) {
    const asked = messages.flatMap(({ tool_calls = [] }) => tool_calls.map(({ id }) => id));
    if (messages.some(({ role, content }) => role === "tool" && typeof content !== "string")) {
      return "A message with role 'tool' takes text alone.";
    }
    return (
      unanswered(
        asked,
        messages.map(({ tool_call_id }) => tool_call_id),
      ) && "An assistant message with 'tool_calls' must be followed by tool messages."
    );
  },
  *events(reply, number, { model }) {
    const chunk = (delta, finish_reason = null) => ({
      id: `chat_${number}`,
      object: "chat.completion.chunk",
      created: 1,
      model,
      choices: [{ index: 0, delta, finish_reason }],
    });
    const calls = reply.blocks.filter(({ type }) => type === "tool_use");
    for (const block of reply.blocks) {
      const index = calls.indexOf(block);
      const start = {
        index,
        id: `call_${number}_${index}`,
        type: "function",
        function: { name: block.name, arguments: "" },
      };
      yield chunk(index < 0 ? { role: "assistant", content: block.text } : { tool_calls: [start] });
      for (const part of index < 0 ? [] : chunks(argumentsOf(block))) {
        yield chunk({ tool_calls: [{ index, function: { arguments: part } }] });
      }
    }
    yield "end";
    yield chunk({}, isCut(reply) ? "length" : calls.length > 0 ? "tool_calls" : "stop");
    yield {
      ...chunk({}),
      choices: [],
      usage: {
        prompt_tokens: 120,
        completion_tokens: 50,
        total_tokens: 170,
        prompt_tokens_details: { cached_tokens: 20 },
      },
    };
    yield "[DONE]";
  },
};

function dialectOf(url) {
  return url.endsWith("/v1/responses")
    ? responses
    : url.endsWith("/v1/chat/completions")
      ? chatCompletions
      : /^\/v1beta\/models\/.+:streamGenerateContent\?alt=sse$/.test(url) && gemini;
}

export async function startFakeProviders() {
  const requests = [];
  let replies = [];
  const server = createServer(async (request, response) => {
    const body = await json(request);
    const dialect = dialectOf(request.url);
    requests.push(body);
    const refuse = ({ status, message = "Rate limit reached", code, headers }) =>
      response
        .writeHead(status, { "content-type": "application/json", ...headers })
        .end(JSON.stringify(dialect.error(status, message, code)));
    if (!dialect) {
      return response.writeHead(404).end();
    }
    if (!request.url.startsWith("/ollama/") && dialect.key(request.headers) !== FAKE_KEY) {
      return refuse({ status: 401, message: "Incorrect API key provided" });
    }
    const message = dialect.fault(body);
    const scripted = message ? { status: 400, message } : replies.length > 1 ? replies.shift() : replies[0];
    const reply = Array.isArray(scripted) ? { blocks: scripted } : scripted;
    if (reply.status) {
      return refuse(reply);
    }
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of dialect.events(reply, requests.length, body)) {
      if (event === "end" && (reply.hang || reply.dropConnection)) {
        return reply.hang || response.write("\n", () => setTimeout(() => response.destroy(), 20));
      }
      if (event !== "end") {
        response.write(
          `${event.type ? `event: ${event.type}\n` : ""}data: ${event === "[DONE]" ? event : JSON.stringify(event)}\n\n`,
        );
      }
    }
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  return {
    url,
    env: {
      OPENAI_API_KEY: FAKE_KEY,
      OPENAI_BASE_URL: `${url}/v1`,
      GEMINI_API_KEY: FAKE_KEY,
      STAGEWRIGHT_GEMINI_URL: url,
      OPENROUTER_API_KEY: FAKE_KEY,
      STAGEWRIGHT_OPENROUTER_URL: `${url}/api/v1`,
      STAGEWRIGHT_OLLAMA_URL: `${url}/ollama/v1`,
    },
    requests,
    /** Answers with these replies in order; the last one repeats. */
    script(...scripted) {
      requests.length = 0;
      replies = scripted;
    },
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
