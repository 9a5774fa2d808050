// OpenAI, Gemini, OpenRouter, Ollama and llama-server on loopback. Each refuses what the real one is known to refuse.
// Replies are scripted as for Anthropic's fake.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { FAKE_KEY } from "./fake-anthropic.ts";

const chunks = (text) => text.match(/.{1,60}/gs) ?? [];
const argumentsOf = (block) => block.partialJson ?? JSON.stringify(block.input);
const isCut = (reply) => reply.stopReason === "max_tokens";
const unanswered = (asked, answered) => asked.find((id) => !answered.includes(id));
const hasUnion = (schema) => ["anyOf", "oneOf", "allOf"].some((key) => key in (schema ?? {}));

/** The values of one keyword, at any depth of the tools' schemas. */
function valuesOf(keyword, tools = []) {
  const found = [];
  JSON.stringify(tools, (key, value) =>
    key === keyword && typeof value !== "object" ? found.push(value) : value,
  );
  return found;
}

function openAiSchemaFault(tools) {
  const pattern = valuesOf("pattern", tools).find((one) => /\(\?<?[=!]|\\p\{/i.test(one));
  return pattern && `Invalid JSON schema: the regex ${pattern} is not supported.`;
}

function grammarFault(tools) {
  const patterns = valuesOf("pattern", tools);
  if (patterns.some((one) => !/^\^.*\$$/s.test(one))) {
    return "JSON schema conversion failed:\nPattern must start with '^' and end with '$'";
  }
  const isTooLong = [...valuesOf("maxLength", tools), ...valuesOf("maxItems", tools)].some(
    (most) => most >= 2000,
  );
  return (
    (isTooLong || patterns.some((one) => /\\[dwsp]|\(\?[=!<]/i.test(one))) &&
    "Failed to initialize samplers: failed to parse grammar"
  );
}

/** An OpenAI key whose organisation isn't verified. */
export const UNVERIFIED_KEY = "fake-key-of-an-unverified-organisation";

const responses = {
  key: ({ authorization }) => authorization?.slice("Bearer ".length),
  error: (_status, message, code) => ({
    error: { message, type: "invalid_request_error", param: null, code },
  }),
  fault({ input, tools = [], store, reasoning }, key) {
    if (reasoning?.summary && key === UNVERIFIED_KEY) {
      return "Your organization must be verified to generate reasoning summaries.";
    }
    if (store === false && input.some((item) => item.type === "reasoning" && !item.encrypted_content)) {
      return "Item not found. Items are not persisted when `store` is set to false.";
    }
    const ids = (type) => input.filter((item) => item.type === type).map(({ call_id }) => call_id);
    const lost = unanswered(ids("function_call"), ids("function_call_output"));
    if (store === false && input.some(({ type }) => type === "item_reference")) {
      return "Item not found. Items are not persisted when `store` is set to false.";
    }
    return lost
      ? `No tool output found for function call ${lost}.`
      : openAiSchemaFault(tools) ||
          (tools.some(({ parameters }) => hasUnion(parameters)) && "Invalid schema for function");
  },
  *events(reply, number, { model }) {
    yield { type: "response.created", response: { id: `resp_${number}`, created_at: 1, model } };
    for (const [output_index, block] of reply.blocks.entries()) {
      const id = `${number}_${output_index}`;
      if (block.type === "thinking") {
        const item = { type: "reasoning", id: `rs_${id}`, encrypted_content: "c2VhbGVk" };
        const part = { item_id: item.id, output_index, summary_index: 0 };
        yield { type: "response.output_item.added", output_index, item };
        yield { type: "response.reasoning_summary_part.added", ...part };
        yield { type: "response.reasoning_summary_text.delta", ...part, delta: block.thinking };
        yield { type: "response.reasoning_summary_part.done", ...part };
        yield { type: "response.output_item.done", output_index, item };
        continue;
      }
      if (block.type === "text") {
        const phase = block === reply.blocks.at(-1) ? "final_answer" : "commentary";
        const item = { type: "message", id: `msg_${id}`, role: "assistant", phase };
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
      const part = {
        text: { text: block.text },
        thinking: { text: block.thinking, thought: true },
        tool_use: { functionCall: { name: block.name, args: block.input }, ...signed },
      }[block.type];
      yield { candidates: [{ content: { role: "model", parts: [part] }, index: 0 }] };
    }
    yield "end";
    const finishReason = isCut(reply)
      ? "MAX_TOKENS"
      : whole.length < reply.blocks.length
        ? "MALFORMED_FUNCTION_CALL"
        : (reply.finishReason ?? "STOP");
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
    for (const block of reply.blocks.filter(({ type }) => type !== "thinking")) {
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
        cost: reply.cost,
      },
    };
    yield "[DONE]";
  },
};

const llamaServer = {
  ...chatCompletions,
  fault(body) {
    const hasWebp = JSON.stringify(body.messages).includes("data:image/webp");
    return (
      chatCompletions.fault(body) ||
      grammarFault(body.tools) ||
      (hasWebp && "Failed to load image or audio file")
    );
  },
};

const openRouter = {
  ...chatCompletions,
  // What the provider behind it said is wrapped.
  error(code, message) {
    const metadata = { provider_name: "Upstream", raw: JSON.stringify({ error: { message } }) };
    return {
      error: code === 401 ? { code, message } : { code, message: "Provider returned error", metadata },
    };
  },
  fault(body) {
    const isUnsigned = ({ tool_calls, reasoning_details }) =>
      tool_calls && !reasoning_details?.some(({ data }) => data === "c2lnbmVk");
    if (body.model.startsWith("google/") && body.messages.some(isUnsigned)) {
      return "Function call is missing a thought_signature in functionCall parts.";
    }
    return chatCompletions.fault(body) || (body.model.startsWith("openai/") && openAiSchemaFault(body.tools));
  },
  *events(reply, number, body) {
    const reasoning_details = [
      { type: "reasoning.encrypted", id: `r${number}`, data: "c2lnbmVk", format: "google-gemini-v1" },
    ];
    yield { id: `chat_${number}`, choices: [{ index: 0, delta: { role: "assistant", reasoning_details } }] };
    yield* chatCompletions.events(reply, number, body);
  },
};

/** At about four characters to a token. Without `num_ctx`, Ollama takes 4,096 on most machines. */
const overflows = ({ messages, tools, options }) =>
  JSON.stringify([messages, tools], (key, value) => (key === "images" ? undefined : value)).length / 4 >
  (options?.num_ctx ?? 4096);

const ollama = {
  key: () => FAKE_KEY,
  error: (_status, error) => ({ error }),
  frame: (event) => `${JSON.stringify(event)}\n`,
  fault(body) {
    const calls = body.messages.flatMap(({ tool_calls = [] }) => tool_calls);
    if (
      calls.some((call) => typeof call.function.arguments !== "object") ||
      body.messages.some(({ content }) => typeof content !== "string")
    ) {
      return "json: cannot unmarshal";
    }
    // Unless it is told not to, it drops the oldest messages and says nothing.
    while (body.truncate !== false && overflows(body) && body.messages.length > 2) {
      body.messages.splice(1, 1);
    }
    return body.truncate === false && overflows(body) && "the input length exceeds the context length";
  },
  // A call comes whole or not at all.
  *events(reply, number, { model }) {
    const chunk = (message) => ({
      model,
      message: { role: "assistant", content: "", ...message },
      done: false,
    });
    for (const [index, block] of reply.blocks
      .filter(({ partialJson }) => partialJson === undefined)
      .entries()) {
      const call = {
        id: `call_${number}_${index}`,
        function: { index, name: block.name, arguments: block.input },
      };
      yield chunk(
        block.type === "tool_use"
          ? { tool_calls: [call] }
          : { content: block.text ?? "", thinking: block.thinking },
      );
    }
    yield "end";
    yield {
      ...chunk({}),
      done: true,
      done_reason: isCut(reply) ? "length" : "stop",
      prompt_eval_count: 100,
      eval_count: 50,
    };
  },
};

const serverSent = (event) =>
  `${event.type ? `event: ${event.type}\n` : ""}data: ${event === "[DONE]" ? event : JSON.stringify(event)}\n\n`;

function dialectOf(url) {
  const byPath = {
    "/v1/responses": responses,
    "/v1/chat/completions": llamaServer,
    "/api/v1/chat/completions": openRouter,
    "/ollama/api/chat": ollama,
  };
  return byPath[url] ?? (/^\/v1beta\/models\/.+:streamGenerateContent\?alt=sse$/.test(url) && gemini);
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
    const key = dialect.key(request.headers);
    if (key !== FAKE_KEY && key !== UNVERIFIED_KEY) {
      return refuse({ status: 401, message: "Incorrect API key provided" });
    }
    const message = dialect.fault(body, key);
    const scripted = message ? { status: 400, message } : replies.length > 1 ? replies.shift() : replies[0];
    const reply = Array.isArray(scripted) ? { blocks: scripted } : scripted;
    if (reply.status) {
      return refuse(reply);
    }
    response.writeHead(200, { "content-type": dialect.frame ? "application/x-ndjson" : "text/event-stream" });
    for (const event of dialect.events(reply, requests.length, body)) {
      if (event === "end" && (reply.hang || reply.dropConnection)) {
        return reply.hang || response.write("\n", () => setTimeout(() => response.destroy(), 20));
      }
      if (event !== "end") {
        response.write((dialect.frame ?? serverSent)(event));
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
