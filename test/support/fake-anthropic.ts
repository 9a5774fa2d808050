import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import sharp from "sharp";

export const FAKE_KEY = "fake-key-for-the-loopback-model";

/** A key that can act in several workspaces, so that each request must name one. */
export const SHARED_KEY = "fake-key-for-several-workspaces";

const ERROR_TYPES = {
  400: "invalid_request_error",
  401: "authentication_error",
  404: "not_found_error",
  429: "rate_limit_error",
  500: "api_error",
  529: "overloaded_error",
};

export const say = (text) => ({ type: "text", text });
/** Reasoning, and a note for the user that newer models also send as thinking. */
export const think = (thinking) => ({ type: "thinking", thinking });
export const update = (thinking) => ({ type: "thinking", thinking, isUpdate: true });
/** What a model that works answers to the test of its settings. */
export const READY = [{ type: "tool_use", name: "report_ready", input: { word: "ready" } }];
export const use = (name, input = {}) => ({ type: "tool_use", name, input });
export const writes = (files) =>
  Object.entries(files).map(([file_path, content]) => use("Write", { file_path, content }));
export const done = (summary = "Build the app") => use("builder_done", { summary });

/** Which turn of its conversation a request asks for, from 0. */
export const turnOf = ({ messages }) => (messages.length - 1) / 2;

/** The rules by which the real API refuses a request. */
function requestFault(body) {
  if (!body.model || !(body.max_tokens > 0) || body.messages?.[0]?.role !== "user") {
    return "model, max_tokens and a first user message are required";
  }
  if (JSON.stringify(body).split('"cache_control":{').length - 1 > 4) {
    return "A maximum of 4 blocks with cache_control may be provided";
  }
  if (body.tools.some((tool) => !/^[\w-]{1,64}$/.test(tool.name) || tool.input_schema.type !== "object")) {
    return "tools: invalid name or input_schema";
  }
  for (const [index, { content }] of body.messages.entries()) {
    if (content.length === 0 || content.some((block) => block.type === "text" && !block.text.trim())) {
      return `messages.${index}: content must be non-empty`;
    }
    if (content.some((block) => "extra" in block)) {
      return `messages.${index}: Extra inputs are not permitted`;
    }
    const asked = content.filter((block) => block.type === "tool_use").map((block) => block.id);
    const answers = body.messages[index + 1]?.content.slice(0, asked.length) ?? [];
    if (asked.some((id) => !answers.some((block) => block.tool_use_id === id))) {
      return `messages.${index}: tool_use ids were found without tool_result blocks immediately after`;
    }
  }
}

/** Binds a thinking block to all that came before it. Cache marks may move. */
function signatureAfter({ system, tools, messages }, count) {
  const prefix = JSON.stringify([system, tools, messages.slice(0, count)], (key, value) =>
    key === "cache_control" ? undefined : value,
  );
  return createHash("sha256").update(prefix).digest("base64");
}

function thinkingFault(body, betas = "") {
  const { display, block_binding } = body.thinking ?? {};
  if (display === "updates" && !betas.includes("thinking-display-updates-2026-08-18")) {
    return "thinking.adaptive.display: Input should be 'summarized' or 'omitted'";
  }
  if (block_binding && !betas.includes("thinking-binding-controls-2026-08-01")) {
    return "thinking.adaptive.block_binding: Extra inputs are not permitted";
  }
  const stale = body.messages.findIndex(({ content }, index) =>
    content.some(({ type, signature }) => type === "thinking" && signature !== signatureAfter(body, index)),
  );
  if (stale >= 0 && block_binding?.prefix_mismatch_behavior !== "drop_block") {
    return `messages.${stale}.content.0: Invalid \`signature\` in \`thinking\` block. The block is bound to a different conversation.`;
  }
}

async function imageFault({ messages }) {
  const blocks = messages.flatMap(({ content }) => content).flatMap((block) => block.content ?? block);
  const images = blocks.filter(({ type }) => type === "image");
  const longest = images.length > 20 ? 2000 : 8000;
  for (const { source } of images) {
    const { width, height } = await sharp(Buffer.from(source.data, "base64")).metadata();
    if (Math.max(width, height) > longest) {
      return `At least one of the image dimensions exceed max allowed size: ${longest} pixels`;
    }
  }
}

function* blockEvents(block, index, id, body) {
  const chunks = (text) => text.match(/.{1,400}/gs) ?? [];
  if (block.type === "text") {
    yield { type: "content_block_start", index, content_block: { type: "text", text: "" } };
    for (const text of block.chunks ?? chunks(block.text)) {
      yield { type: "content_block_delta", index, delta: { type: "text_delta", text } };
    }
  } else if (block.type === "thinking") {
    const { display } = body.thinking;
    const isShown = display === "summarized" || (display === "updates" && block.isUpdate);
    yield {
      type: "content_block_start",
      index,
      content_block: { type: "thinking", thinking: "", signature: "" },
    };
    for (const thinking of isShown ? chunks(block.thinking) : []) {
      yield { type: "content_block_delta", index, delta: { type: "thinking_delta", thinking } };
    }
    const signature = signatureAfter(body, body.messages.length);
    yield { type: "content_block_delta", index, delta: { type: "signature_delta", signature } };
  } else {
    yield {
      type: "content_block_start",
      index,
      content_block: { type: "tool_use", id, name: block.name, input: {} },
    };
    for (const partial_json of chunks(block.partialJson ?? JSON.stringify(block.input))) {
      yield { type: "content_block_delta", index, delta: { type: "input_json_delta", partial_json } };
    }
  }
  yield { type: "content_block_stop", index };
}

/**
 * Anthropic's Messages API on loopback. A reply is a list of blocks, or an object with `blocks` and
 * one of `stopReason`, `hang`, `dropConnection`, `errorEvent`, `chunkDelayMs` and `charactersPerSecond`,
 * or `{ status, headers }`.
 */
export async function startFakeAnthropic() {
  let respond = (_body) => [say("No reply was scripted.")];
  const requests = [];
  let openStreams = 0;

  const server = createServer(async (request, response) => {
    const body = await json(request);
    requests.push(body);
    const number = requests.length;
    const refuse = (status, message, headers = {}) => {
      response.writeHead(status, { "content-type": "application/json", ...headers });
      response.end(JSON.stringify({ type: "error", error: { type: ERROR_TYPES[status], message } }));
    };
    const key = request.headers["x-api-key"] ?? request.headers.authorization?.slice("Bearer ".length);
    if (key !== FAKE_KEY && key !== SHARED_KEY) {
      return refuse(401, "invalid x-api-key");
    }
    if (key === SHARED_KEY && !request.headers["anthropic-workspace-id"]) {
      return refuse(
        400,
        "anthropic-workspace-id is required when authenticating with an identity-linked API key",
      );
    }
    if (!body.model?.startsWith("claude-")) {
      return refuse(404, `model: ${body.model}`);
    }
    const fault =
      request.url.startsWith("/v1/messages") && body.stream
        ? (requestFault(body) ??
          thinkingFault(body, request.headers["anthropic-beta"]) ??
          (await imageFault(body)))
        : "only streams are served";
    if (fault) {
      return refuse(400, fault);
    }
    const scripted = await respond(body);
    const reply = Array.isArray(scripted) ? { blocks: scripted } : scripted;
    if (reply.status) {
      return refuse(reply.status, reply.message ?? ERROR_TYPES[reply.status], reply.headers);
    }

    openStreams += 1;
    response.on("close", () => openStreams--);
    response.writeHead(200, { "content-type": "text/event-stream" });
    const send = (event) => response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
    const usage = {
      input_tokens: 100,
      output_tokens: 1,
      cache_read_input_tokens: 20,
      cache_creation_input_tokens: 5,
    };
    const message = {
      id: `msg_${number}`,
      type: "message",
      role: "assistant",
      model: body.model,
      content: [],
    };
    send({ type: "message_start", message: { ...message, stop_reason: null, stop_sequence: null, usage } });
    send({ type: "ping" });
    for (const [index, block] of reply.blocks.entries()) {
      for (const event of blockEvents(block, index, `toolu_${number}_${index}`, body)) {
        send(event);
        if (reply.charactersPerSecond && event.delta) {
          await sleep(
            (1000 * (event.delta.text ?? event.delta.partial_json).length) / reply.charactersPerSecond,
          );
        }
        if (reply.chunkDelayMs) {
          await sleep(reply.chunkDelayMs);
        }
      }
    }
    if (reply.dropConnection) {
      return response.write("\n", () => response.destroy());
    }
    if (reply.hang) {
      return;
    }
    if (reply.errorEvent) {
      send({ type: "error", error: { type: reply.errorEvent, message: "Overloaded" } });
    } else {
      const usesTools = reply.blocks.some((block) => block.type === "tool_use");
      const stop_reason = reply.stopReason ?? (usesTools ? "tool_use" : "end_turn");
      send({
        type: "message_delta",
        delta: { stop_reason, stop_sequence: null },
        usage: { output_tokens: 50 },
      });
      send({ type: "message_stop" });
    }
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    env: { ANTHROPIC_API_KEY: FAKE_KEY, ANTHROPIC_BASE_URL: `http://127.0.0.1:${server.address().port}` },
    requests,
    openStreams: () => openStreams,
    /** Answers with these replies in order; the last one repeats. */
    script(...replies) {
      requests.length = 0;
      respond = () => (replies.length > 1 ? replies.shift() : replies[0]);
    },
    respondWith(answer) {
      requests.length = 0;
      respond = answer;
    },
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
