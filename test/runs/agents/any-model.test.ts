// One suite, against a fake of each provider's own wire format.
import { afterAll, describe, expect, test, vi } from "vitest";
import { done, FAKE_KEY, READY, say, startFakeAnthropic, use, writes } from "../../support/fake-anthropic.ts";
import { startFakeProviders } from "../../support/fake-providers.ts";
import { startTestService } from "../../support/service.ts";

const [anthropic, others] = await Promise.all([startFakeAnthropic(), startFakeProviders()]);
const service = await startTestService({ ...anthropic.env, ...others.env });
const { api } = service;
const { id: projectId } = await service.project();
afterAll(() => [anthropic.close(), others.close()]);

const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const images = [{ mediaType: "image/png", data: PIXEL }];
const TWO_FILES = writes({ "src/a.ts": "export const a = 1;", "src/b.ts": "export const b = 2;" });
const STOP = { status: 400, message: "Stop here" };
const ofType = async (run, type) => (await service.events(run.id)).filter((event) => event.type === type);

test("the owner enters a key and a model with no restart, and the key is never shown", async () => {
  const start = () => api.edit(projectId, { prompt: "Hello", model: "compatible:local" });
  await expect(start()).rejects.toThrow("STAGEWRIGHT_COMPATIBLE_URL");
  const key = "an-entered-key-that-is-wrong";
  const settings = await api.chooseModel({ model: "compatible:local", url: `${others.url}/v1`, key });
  expect(JSON.stringify(settings)).not.toContain(key);
  expect((await api.service()).model).toBe("compatible:local");
  const refused = await service.ended((await api.edit(projectId, { prompt: `Use ${key}` })).id);
  expect(refused).toMatchObject({
    prompt: "Use [secret removed]",
    message: expect.stringMatching(/API key/),
  });

  await api.chooseModel({ key: FAKE_KEY });
  await expect(api.chooseModel({ model: "openai:gpt-5.5", url: others.url })).rejects.toThrow("Only ollama:");
});

test("a choice is tested before it is stored, and nothing that was entered is lost", async () => {
  const providerOf = ({ providers }) => providers.find(({ name }) => name === "compatible");
  const before = await api.modelSettings();
  expect(providerOf(before)).toMatchObject({ url: `${others.url}/v1`, hasKey: true });
  others.script(READY);
  expect(await api.testModel({ key: "ollama" })).toMatchObject({ model: "compatible:local", works: false });
  expect(await api.testModel({ model: "openai:gpt-5.5" })).toMatchObject({
    model: "openai:gpt-5.5",
    works: true,
  });
  expect(await api.chooseModel({ url: `${others.url}/v1/` })).toEqual(before);
  expect((await api.testModel()).works).toBe(true);
  expect((await api.testModel({ url: `${others.url}/api/v1` })).message).toContain("Incorrect API key");
  await expect(api.chooseModel({ key: "   " })).rejects.toMatchObject({ status: 400 });
});

test("the owner's price and caps hold for that model's runs, and a project's costs add up", async () => {
  const before = await api.projectUsage(projectId);
  await api.chooseModel({
    price: { input: 1000, output: 2000, cacheRead: 0 },
    caps: { edit: { seconds: 3600 } },
  });
  others.script([done("No change")]);
  const run = async (model) => service.ended((await api.edit(projectId, { prompt: "Hello", model })).id);
  expect(await run()).toMatchObject({ cost: 0.2, limits: { seconds: 3600, turns: 20 } });
  expect(await run("compatible:other")).toMatchObject({ cost: null, limits: { seconds: 300 } });
  expect(await api.projectUsage(projectId)).toMatchObject({
    runs: before.runs + 2,
    cost: 0.2,
    unpricedRuns: 1,
  });
  expect((await api.chooseModel({ price: null, caps: null })).models).toEqual([]);
});

test("a run that is continued takes the model that is chosen now, unless it named its own", async () => {
  others.script([use("auth_pattern")]);
  const continued = async (model) => {
    await api.chooseModel({ model: "compatible:before" });
    const { id } = await service.ended(
      (await api.edit(projectId, { prompt: "Go", model, limits: { turns: 1 } })).id,
    );
    await api.chooseModel({ model: "compatible:local" });
    return (await service.ended((await api.continue(id, { limits: { turns: 1 } })).id)).model;
  };
  expect([await continued(), await continued("compatible:named")]).toEqual([
    "compatible:local",
    "compatible:named",
  ]);
});

test.each(["MALFORMED_FUNCTION_CALL", "RECITATION"])(
  "Gemini is asked again after %s",
  async (finishReason) => {
    const garbled = { blocks: [], finishReason };
    others.script(garbled, garbled, [done("No change")]);
    const { id } = await api.edit(projectId, { prompt: "Change it", model: "google:gemini-3.8-flash" });
    expect(await service.ended(id)).toMatchObject({ status: "succeeded", turns: 3 });
  },
);

describe.each([
  ["claude-sonnet-5", true],
  ["openai:gpt-5.5", true],
  ["google:gemini-3.5-flash", true],
  ["openrouter:anthropic/claude-sonnet-5", true],
  ["ollama:qwen3-coder:30b", false],
  ["compatible:local", false],
])("%s", (model, hasPrice) => {
  const fake = model.includes(":") ? others : anthropic;
  const start = (request = {}) => api.edit(projectId, { prompt: "Change it", model, ...request });
  const run = async (request) => service.ended((await start(request)).id);
  const sent = (index) => JSON.stringify(fake.requests[index]);

  test("parallel calls and an image, with text, tokens and cost", async () => {
    const read = use("Read", { file_path: "package.json" });
    fake.script(
      [say("Looking."), use("Glob", { pattern: "*.html" }), read, use("auth_pattern")],
      [done("No change")],
    );
    const ended = await run({ images });
    expect(ended).toMatchObject({
      status: "succeeded",
      model,
      turns: 2,
      usage: { inputTokens: 200, outputTokens: 100, cacheReadTokens: model.startsWith("ollama") ? 0 : 40 },
    });
    expect(ended.cost > 0).toBe(hasPrice);
    expect(sent(0)).toContain(PIXEL);
    expect(sent(1)).toMatch(/index\.html.*dependencies/);
    expect((await ofType(ended, "text")).map(({ text }) => text).join("")).toBe("Looking.");
  });

  test("calls run while the stream stalls", async () => {
    fake.script({ blocks: TWO_FILES, hang: true });
    const { id } = await start();
    for await (const event of api.events(id)) {
      if (event.type === "tool_result" && event.path === "src/b.ts") {
        break;
      }
    }
    const { draft } = await api.cancel(id);
    expect(await service.text(projectId, "src/b.ts", draft)).toBe("export const b = 2;");
  });

  test("a broken stream keeps its calls, and doesn't repeat them", async () => {
    fake.script({ blocks: TWO_FILES, dropConnection: true }, STOP);
    expect(await ofType(await run(), "tool_call")).toHaveLength(2);
    expect(sent(1)).toContain("broke off");
  });

  test.each([
    ["cut off", { stopReason: "max_tokens" }, '{"file_path":"src/c.ts","content":"export'],
    ["malformed", {}, '{"file_path":"src/c.ts","content":"a"b"}'],
  ])("a call that is %s is never run", async (_, more, partialJson) => {
    fake.script({ blocks: [...TWO_FILES, { ...use("Write"), partialJson }], ...more }, STOP);
    const ended = await run();
    expect(await ofType(ended, "tool_call")).toHaveLength(2);
    expect(ended.message).toContain("Stop here");
  });

  test("a rate limit is waited out with a notice, and a spend cap ends the run at once", async () => {
    const spent = {
      status: 429,
      code: "insufficient_quota",
      message: "Over the spending cap",
      headers: { "x-should-retry": "false" },
    };
    fake.script({ status: 429, headers: { "retry-after": "0.01" } }, spent);
    const ended = await run();
    expect(ended).toMatchObject({
      reason: "model_error",
      message: expect.stringMatching(/spending cap.*Add credit/),
    });
    expect(await ofType(ended, "notice")).toMatchObject([{ text: expect.stringContaining("Trying again") }]);
    expect(fake.requests).toHaveLength(2);
  });

  test("a model with no vision goes on without the pictures", async () => {
    fake.script({ status: 400, message: "This model does not support image input" }, [done("No change")]);
    expect((await run({ images })).status).toBe("succeeded");
    expect(sent(1)).not.toContain(PIXEL);
  });

  test("a full context is compacted", async () => {
    const full = {
      status: 400,
      code: "context_length_exceeded",
      message: "The input exceeds the context window",
    };
    fake.script([use("Read", { file_path: "package.json" })], full, [done("No change")]);
    expect((await run()).status).toBe("succeeded");
    expect(sent(2)).toMatch(/Change it.*- Read package\.json/);
    expect(sent(2)).not.toContain("devDependencies");
  });
});

test("a screenshot reaches a Chat Completions model after its tool's result", async () => {
  others.script([use("take_screenshot")], [done("No change")]);
  await service.ended((await api.edit(projectId, { prompt: "Look", model: "compatible:local" })).id);
  const [result, picture] = others.requests[1].messages.slice(-2);
  expect([result.role, picture.content.at(-1).type]).toEqual(["tool", "image_url"]);
});

test("a token budget ends a run between turns", async () => {
  others.script([use("auth_pattern")]);
  const { id } = await api.edit(projectId, { prompt: "Go on", limits: { tokens: 400 } });
  await vi.waitFor(
    async () => expect(await api.run(id)).toMatchObject({ reason: "token_cap", turns: 3 }),
    60_000,
  );
});
