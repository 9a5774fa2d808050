// @tags quick
// What each provider needs beyond the shared suite, with no service.
import sharp from "sharp";
import { afterAll, afterEach, expect, test, vi } from "vitest";
import { z } from "zod";
import { kindOf } from "../../src/models/faults.ts";
import { ModelFault } from "../../src/models/model.ts";
import { withFitPictures } from "../../src/models/pictures.ts";
import { portableSchema } from "../../src/models/portable-schema.ts";
import { loadPrices } from "../../src/models/prices.ts";
import { testModel } from "../../src/models/test-model.ts";
import { ModelCaller } from "../../src/runs/agents/model-caller.ts";
import { describeTool } from "../../src/runs/session/mcp-server.ts";
import {
  FAKE_KEY,
  READY,
  SHARED_KEY,
  say,
  startFakeAnthropic,
  think,
  update,
  use,
} from "../support/fake-anthropic.ts";
import { startFakeProviders, UNVERIFIED_KEY } from "../support/fake-providers.ts";
import { serveOnLoopback } from "../support/loopback.ts";
import { ALL_TOOLS, eventsOf, openModel, userSays } from "../support/models.ts";

const [anthropic, others] = await Promise.all([startFakeAnthropic(), startFakeProviders()]);
afterAll(() => [anthropic.close(), others.close()]);
afterEach(() => vi.useRealTimers());

const URLS = {
  openai: others.env.OPENAI_BASE_URL,
  google: others.url,
  openrouter: others.env.STAGEWRIGHT_OPENROUTER_URL,
  ollama: others.env.STAGEWRIGHT_OLLAMA_URL,
  compatible: `${others.url}/v1`,
};
const CLAUDE = "claude-sonnet-5-6";
const signal = new AbortController().signal;
const fakeOf = (name) => (name.includes(":") ? others : anthropic);
const open = (name, more = {}) =>
  openModel(name, {
    url: URLS[name.split(":")[0]] ?? anthropic.env.ANTHROPIC_BASE_URL,
    key: FAKE_KEY,
    ...more,
  });

function callerFor(model) {
  const seen = { said: "", notices: [] };
  const session = {
    signal,
    client: { callTool: async () => ({ content: [{ type: "text", text: "Done" }] }) },
    say: (text) => {
      seen.said += text;
    },
    report: ({ type, text }) => type === "notice" && seen.notices.push(text),
    beginModelCall: () => () => {},
    setTrouble() {},
    noteComingCall() {},
  };
  const caller = new ModelCaller(model, session);
  const tools = [{ name: "Glob", inputSchema: { type: "object" } }];
  return {
    seen,
    ask: (messages = [userSays("Hello")]) => caller.ask({ system: "Build apps.", tools, messages }),
  };
}

/** Gives the second request, which holds the first reply. */
async function twoTurns(name, first, between = (messages) => messages) {
  fakeOf(name).script(first, [say("Finished.")]);
  const { seen, ask } = callerFor(await open(name));
  const { reply } = await ask();
  const said = seen.said;
  await ask(between([userSays("Hello"), reply.message, { role: "user", parts: await reply.results() }]));
  return { said, request: fakeOf(name).requests[1] };
}

test.each([
  [CLAUDE, true],
  ["google:gemini-3.8-flash", true],
  ["ollama:qwen3-coder", true],
  ["openai:gpt-5.5", false],
  ["openrouter:openai/gpt-5.5", false],
  ["compatible:local", false],
])("%s takes the schemas of all tools; as Zod writes them: %s", async (name, takesRaw) => {
  const raw = ALL_TOOLS.map((tool) => ({
    name: tool.name,
    inputSchema: z.toJSONSchema(tool.input, { io: "input" }),
  }));
  fakeOf(name).script(READY);
  expect(await testModel(await open(name), ALL_TOOLS.map(describeTool), signal)).toMatchObject({
    works: true,
  });
  expect((await testModel(await open(name), raw, signal)).works).toBe(takesRaw);
});

test("a schema loses its patterns and bounds at any depth, but no property of such a name", () => {
  const word = { type: "string", pattern: "\\S", maxLength: 2_000_000 };
  const schema = {
    properties: {
      pattern: word,
      list: { items: { anyOf: [word] }, maxItems: 100, default: { pattern: "a" } },
    },
    patternProperties: { "^x": word },
    additionalProperties: false,
  };
  expect(portableSchema(schema)).toEqual({
    properties: {
      pattern: { type: "string" },
      list: { items: { anyOf: [{ type: "string" }] }, default: { pattern: "a" } },
    },
  });
});

test("OpenAI is asked for summaries, and gets its reasoning and each message's phase back", async () => {
  const { said, request } = await twoTurns("openai:gpt-5.5", [
    think("Hm"),
    say("First"),
    say("Then"),
    use("Glob"),
  ]);
  expect(said).toBe("First\n\nThen");
  expect(request.reasoning.summary).toBe("auto");
  expect(request.input.slice(2, 5)).toMatchObject([
    { type: "reasoning", encrypted_content: "c2VhbGVk" },
    { content: "First", phase: "commentary" },
    { content: "Then", phase: "commentary" },
  ]);
});

test("an OpenAI organisation that may not have summaries goes on without them", async () => {
  const model = await open("openai:gpt-5.5", { key: UNVERIFIED_KEY });
  others.script(READY);
  expect((await testModel(model, [], signal)).works).toBe(true);
  expect((await callerFor(model).ask()).ending).toBe("done");
});

test("Gemini is asked for its thoughts, which the user doesn't see", async () => {
  const { said, request } = await twoTurns("google:gemini-3.8-flash", [think("Hm"), use("Glob")]);
  expect([said, request.generationConfig.thinkingConfig]).toEqual(["", { includeThoughts: true }]);
});

test("OpenRouter gets its reasoning back, marks Claude's cache, and reports the real cause and cost", async () => {
  const gemini = await twoTurns("openrouter:google/gemini-3.8-flash", [use("Glob")]);
  expect(gemini.request.messages[2].reasoning_details).toHaveLength(1);
  const claude = await twoTurns("openrouter:anthropic/claude-sonnet-5", [use("Glob")]);
  expect([gemini.request.cache_control, claude.request.cache_control]).toEqual([
    undefined,
    { type: "ephemeral" },
  ]);

  const model = await open("openrouter:anthropic/claude-sonnet-5");
  others.script({ blocks: [say("Hi")], cost: 0.25 }, { status: 400, message: "max_tokens is too large" });
  expect((await eventsOf(model)).find(({ type }) => type === "usage").cost).toBe(0.25);
  await expect(eventsOf(model)).rejects.toThrow("max_tokens is too large");
});

test("Ollama is asked for a context that holds the task, and never drops it", async () => {
  const task = userSays("word ".repeat(6000));
  const messages = [task, { role: "assistant", parts: [{ type: "text", text: "Yes" }] }, userSays("Go on")];
  others.script([say("Hi")]);
  await eventsOf(await open("ollama:qwen3-coder"), { messages });
  expect(others.requests[0].messages[1].content).toBe(task.parts[0].text);
  const small = await open("ollama:qwen3-coder", { contextTokens: 4096 });
  expect((await callerFor(small).ask(messages)).ending).toBe("context_full");
});

test("Claude's notes reach the chat and its reasoning doesn't, and both go back as they came", async () => {
  const { said, request } = await twoTurns(CLAUDE, [
    think("Secretly"),
    update("I'll add a list."),
    use("Glob"),
  ]);
  expect(said).toBe("I'll add a list.");
  expect(request.messages[1].content).toMatchObject([
    { thinking: "" },
    { thinking: "I'll add a list." },
    { type: "tool_use" },
  ]);
  expect((await twoTurns("claude-sonnet-4-6", [think("Secretly"), use("Glob")])).said).toBe("");
});

test("Claude goes on after its history had to change", async () => {
  const { request } = await twoTurns(CLAUDE, [think("Hm"), use("Glob")], ([, ...rest]) => [
    userSays("Other"),
    ...rest,
  ]);
  expect(request.thinking.block_binding).toEqual({ prefix_mismatch_behavior: "drop_block" });
});

test.each([
  ["claude-haiku-4-5-20251001", undefined],
  ["claude-sonnet-4-20250514", undefined],
  ["claude-sonnet-5", "summarized"],
  ["claude-haiku-5-5", "summarized"],
  ["claude-fable-5", "updates"],
  ["claude-opus-5-5", "updates"],
])("%s is asked to show its thinking as %s", async (name, display) => {
  anthropic.script([say("Hi")]);
  await eventsOf(await open(name));
  expect(anthropic.requests[0].thinking?.display).toBe(display);
});

test.each([
  [
    CLAUDE,
    { key: "wrong" },
    READY,
    /invalid x-api-key\. Enter the right key in the studio's model settings\.$/,
  ],
  [CLAUDE, { key: "wrong", keySetting: "ANTHROPIC_API_KEY" }, READY, /Correct ANTHROPIC_API_KEY/],
  [CLAUDE, { key: SHARED_KEY }, READY, /Enter the workspace's ID/],
  [CLAUDE, { key: SHARED_KEY, workspace: "wrkspc_1" }, READY, /called one/],
  ["sonet", {}, READY, /Check the model's name, "sonet"\.$/],
  [CLAUDE, {}, [say("I am ready.")], /called no tool/],
  [CLAUDE, {}, [use("Glob")], /not as it was asked/],
  [
    "ollama:tiny",
    {},
    { status: 400, message: "tiny does not support tools" },
    /Choose a model that can call tools/,
  ],
  [
    "compatible:local",
    {},
    { status: 400, message: "request exceeds the available context size" },
    /--ctx-size/,
  ],
])("the test of %s with %j says what is wrong", async (name, more, reply, message) => {
  fakeOf(name).script(reply);
  expect((await testModel(await open(name, more), [], signal)).message).toMatch(message);
});

test("the test of a server that has stopped names its address", async () => {
  const stopped = await startFakeProviders();
  stopped.close();
  const { message } = await testModel(await open("ollama:a", { url: stopped.url }), [], signal);
  expect(message).toMatch(/ECONNREFUSED.*Check that the server at http:\S+ is running/);
});

test.each([
  [503, "The model is overloaded. Please try again later.", "busy"],
  [500, "Internal error", "passing"],
  [429, "Your prepayment credits are depleted.", "out_of_credit"],
  [429, "Resource has been exhausted", "busy"],
  [500, "tools param requires --jinja flag", "fatal"],
])("%i %s is %s", (status, words, kind) => {
  expect(kindOf(new ModelFault(words, { status }), { hasImages: false, isPlain: false })).toBe(kind);
});

test("a provider that stays busy gives one notice", async () => {
  const busy = { status: 503, headers: { "retry-after": "0.001" } };
  others.script(...Array(14).fill(busy), [say("Hi")]);
  const { seen, ask } = callerFor(await open("google:gemini-3.8-flash"));
  expect([(await ask()).ending, seen.notices.length]).toEqual(["done", 1]);
});

test.each([CLAUDE, "openai:gpt-5.5", "google:gemini-3.8-flash", "openrouter:a/b", "compatible:local"])(
  "bytes from %s that give no event are heard",
  async (name) => {
    const url = await serveOnLoopback(
      () => new Response(": at work\n\n", { headers: { "content-type": "text/event-stream" } }),
    );
    const onBytes = vi.fn();
    await eventsOf(await open(name, { url }), {}, onBytes).catch(() => []);
    expect(onBytes).toHaveBeenCalled();
  },
);

test.each([
  ["a hosted model that pings is waited for", false, true, 1],
  ["a silent one is asked again", false, false, 2],
  ["a silent server of the owner's is waited for", true, false, 1],
])("over ten minutes, %s", async (_, isOwnServer, pings, requests) => {
  vi.useFakeTimers();
  const stream = vi.fn(async function* (_request, { signal: cut, onBytes }) {
    for (let minute = 0; minute < 10 && stream.mock.calls.length === 1; minute += 1) {
      await vi.advanceTimersByTimeAsync(60_000);
      if (cut.aborted) {
        throw new ModelFault("aborted");
      }
      pings && onBytes();
    }
    yield { type: "end", ending: "done", reason: "stop" };
  });
  await callerFor({ isOwnServer, stream }).ask();
  expect(stream).toHaveBeenCalledTimes(requests);
});

test.each([
  ["png", 100, false, ["image/png", 100]],
  ["png", 9000, false, ["image/jpeg", 1568]],
  ["gif", 100, false, ["image/jpeg", 100]],
  ["webp", 100, false, ["image/webp", 100]],
  ["webp", 100, true, ["image/jpeg", 100]],
])("a %s of %i pixels is made fit for its provider", async (format, width, isOwnServer, expected) => {
  const bytes = await sharp({ create: { width, height: 20, channels: 3, background: "red" } })
    .toFormat(format)
    .toBuffer();
  const image = { type: "image", mediaType: `image/${format}`, data: bytes.toString("base64") };
  const [
    {
      parts: [fit],
    },
  ] = await withFitPictures([{ type: "result", parts: [image] }], { isOwnServer });
  expect([fit.mediaType, (await sharp(Buffer.from(fit.data, "base64")).metadata()).width]).toEqual(expected);
});

test("a picture that can't be read becomes a remark", async () => {
  const broken = { type: "image", mediaType: "image/png", data: "iVBORw0KGgo=" };
  expect(await withFitPictures([broken], {})).toEqual([
    { type: "text", text: expect.stringContaining("can't be read") },
  ]);
});

test("the owner's price wins over the provider's figure, and that over the list", async () => {
  const costOf = await loadPrices();
  const usage = { inputTokens: 1e6, outputTokens: 1e5, cacheReadTokens: 2e6, cacheWriteTokens: 1e6 };
  const model = { provider: "openai", name: "gpt-5.5" };
  expect(costOf({ ...model, price: { input: 2, output: 10, cacheRead: 0.25 } }, usage, 9)).toBe(5.5);
  expect(costOf(model, usage, 9)).toBe(9);
  expect(costOf(model, usage)).toBeGreaterThan(0);
  expect(costOf({ ...model, isOwnServer: true }, usage)).toBeUndefined();
});
