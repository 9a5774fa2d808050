import { afterAll, expect, test, vi } from "vitest";
import { done, FAKE_KEY, say, startFakeAnthropic, use, writes } from "../../support/fake-anthropic.ts";
import { greeting, smallApp } from "../../support/mcp-agent.ts";
import { startTestService } from "../../support/service.ts";

const model = await startFakeAnthropic();
const service = await startTestService(model.env);
afterAll(() => model.close());

const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const wholeApp = [...writes(smallApp()), done()];
const scaffold = async (request = {}) =>
  service.ended((await service.api.scaffold({ prompt: "A greeting", ...request })).id);
const edit = async (projectId, request = {}) =>
  service.ended((await service.api.edit(projectId, { prompt: "Change it", ...request })).id);
const lastSent = (index) => JSON.stringify(model.requests.at(index).messages.at(-1));

test("parallel calls run in order, text streams out and usage adds up", async () => {
  model.script([say("Looking first."), use("Glob", { pattern: "src/*" }), use("auth_pattern")], wholeApp);
  const run = await scaffold({ images: [{ mediaType: "image/jpeg", data: PIXEL }] });

  expect(run).toMatchObject({
    status: "succeeded",
    turns: 2,
    commit: expect.stringMatching(/^[0-9a-f]{40}$/),
  });
  expect(run.usage).toEqual({
    inputTokens: 200,
    outputTokens: 100,
    cacheReadTokens: 40,
    cacheWriteTokens: 10,
  });
  expect(model.requests[0].messages[0].content[0].source).toEqual({
    type: "base64",
    media_type: "image/png",
    data: PIXEL,
  });
  expect(model.requests[1].messages.at(-1).content.map((block) => block.type)).toEqual([
    "tool_result",
    "tool_result",
  ]);
  const texts = (await service.events(run.id)).filter((event) => event.type === "text");
  expect(texts.map((event) => event.text).join("")).toBe("Looking first.");
});

test("the prompt's prefix is stable and marked for caching", async () => {
  model.script([use("auth_pattern")], [use("auth_pattern")], [use("auth_pattern")], { status: 400 });
  await scaffold();
  const [first, , , fourth] = model.requests;
  expect([fourth.system, fourth.tools]).toEqual([first.system, first.tools]);
  expect(fourth.system.at(-1).cache_control).toEqual({ type: "ephemeral" });
  expect(fourth.messages.at(-1).content.at(-1).cache_control).toEqual({ type: "ephemeral" });
});

test("an edit sees the file tree and earlier runs", async () => {
  model.script([...writes(smallApp()), done("Greet the penguins")]);
  const { projectId } = await scaffold({ prompt: "Something for Antarctica" });
  model.script([...writes({ "src/components/Greeting.tsx": greeting("Hi") }), done("Shorten the greeting")]);
  const run = await edit(projectId);

  expect(run).toMatchObject({ kind: "edit", status: "succeeded", limits: { turns: 20, seconds: 300 } });
  expect(lastSent(0)).toMatch(
    /src\/components\/Greeting\.tsx.*Something for Antarctica.*Greet the penguins.*Change it/,
  );
});

test("a model that says it is done and wrote nothing is told to finish, then fails saying nothing changed", async () => {
  const project = await service.project();
  model.script([say("Done!")]);
  const run = await edit(project.id);

  expect(run).toMatchObject({ status: "failed", reason: "incomplete", commit: null, turns: 2 });
  expect(run.message).toContain("Nothing changed");
  expect(lastSent(1)).toContain("builder_done");
});

test("builder_done is refused when a change in the same reply failed", async () => {
  const project = await service.project();
  const change = (old_string) =>
    use("Edit", { file_path: "src/components/Greeting.tsx", old_string, new_string: "Hi" });
  model.script([change("Missing"), done("Too early")], [change("Hello"), done("Say hi")]);
  expect(await edit(project.id)).toMatchObject({ status: "succeeded", turns: 2, summary: "Say hi" });
  expect(lastSent(1)).toContain("Edit call that was sent along");
});

test("an empty reply doesn't poison the conversation", async () => {
  model.script([], wholeApp);
  expect((await scaffold()).status).toBe("succeeded");
});

test("a model that repeats a failing call is told so, meets the cap, and never hears of it", async () => {
  model.script([use("Read", { file_path: "src/Missing.tsx" })]);
  const run = await scaffold({ limits: { turns: 7, seconds: 473 } });

  expect(run).toMatchObject({ status: "failed", reason: "turn_cap", turns: 7, commit: null });
  expect(model.requests).toHaveLength(7);
  expect(lastSent(2)).not.toContain("repeated");
  expect(lastSent(3)).toContain("repeated this same call 3 times");
  expect(JSON.stringify(model.requests)).not.toMatch(/473|\b7 turns|turn.?(cap|limit)|time.?(cap|limit)/i);
  expect((await service.api.project(run.projectId)).head).toBeNull();
});

test("the clock ends a stream that hangs, and closes it", async () => {
  model.script({ blocks: [say("Thinking")], hang: true });
  expect(await scaffold({ limits: { seconds: 1.5 } })).toMatchObject({
    status: "failed",
    reason: "time_cap",
  });
  await vi.waitFor(() => expect(model.openStreams()).toBe(0), { timeout: 30_000 });
});

test("a busy API and a broken stream are retried without costing a turn", async () => {
  const busy = (status) => ({ status, headers: { "retry-after": "0.05" } });
  const halfAWrite = [{ ...use("Write"), partialJson: '{"file_path":"src/half.ts","content":"export' }];
  model.script(
    { blocks: halfAWrite, dropConnection: true },
    { blocks: [], errorEvent: "overloaded_error" },
    ...[429, 529, 429, 529, 429].map(busy),
    wholeApp,
  );
  const run = await scaffold();

  expect(run).toMatchObject({ status: "succeeded", turns: 1 });
  expect((await service.api.files(run.projectId)).map((file) => file.path)).not.toContain("src/half.ts");
});

test("a retry never outlasts the clock", async () => {
  model.script({ status: 429, headers: { "retry-after": "3600" } });
  expect((await scaffold({ limits: { seconds: 1 } })).reason).toBe("time_cap");
  expect(model.requests).toHaveLength(1);
});

test.each([
  ['{"file_path":"src/cut.ts","content":"export const a = '],
  ['{"file_path":"src/cut.ts","content":"export const a = 1;"'],
  [""],
])("a call cut off by max_tokens at %j is never executed", async (partialJson) => {
  const blocks = [...writes(smallApp()), { ...use("Write"), partialJson }];
  model.script({ blocks, stopReason: "max_tokens" }, [done()]);
  const run = await scaffold();

  expect(run.status).toBe("succeeded");
  expect(lastSent(1)).toContain("cut off");
  expect((await service.events(run.id)).filter((event) => event.type === "tool_call")).toHaveLength(3);
});

test("a paused, cut or discarded reply leads to another turn", async () => {
  model.script(
    { blocks: [say("One moment")], stopReason: "pause_turn" },
    { blocks: [say("And then")], stopReason: "max_tokens" },
    { blocks: writes({ "src/bad.ts": "" }), stopReason: "schema_enforcement_failed" },
    wholeApp,
  );
  const run = await scaffold();
  expect(run).toMatchObject({ status: "succeeded", turns: 4 });
  expect(model.requests[1].messages.at(-1).role).toBe("assistant");
  expect((await service.api.files(run.projectId)).map((file) => file.path)).not.toContain("src/bad.ts");
});

test.each([
  [{ blocks: [done()], stopReason: "refusal" }, /refused/],
  [{ blocks: [say("The")], stopReason: "model_context_window_exceeded" }, /context window/],
  [{ status: 401, message: `bad key ${FAKE_KEY}` }, /bad key \[secret removed\].*ANTHROPIC_API_KEY/],
])("a reply that can't be mended ends the run with its cause", async (reply, message) => {
  model.script(reply);
  const run = await scaffold();
  expect(run).toMatchObject({
    status: "failed",
    reason: "model_error",
    draft: null,
    message: expect.stringMatching(message),
  });
  expect(model.requests).toHaveLength(1);
});

test("a secret key reaches neither the model, an event nor a draft", async () => {
  const key = ["sk", "live", "51Habcdefghijklmnopqrstuvwx"].join("_");
  const text = { type: "text", chunks: ["Using ", key.slice(0, 12), key.slice(12), " now"] };
  model.script(
    { blocks: [text, ...writes({ "src/pay.ts": `export const key = "${key}";` })], chunkDelayMs: 100 },
    { status: 400 },
  );
  const run = await scaffold({ prompt: `Take payments with ${key}` });

  const events = await service.events(run.id);
  const said = events.map((event) => (event.type === "text" ? event.text : "")).join("");
  const draft = await service.text(run.projectId, "src/pay.ts", run.draft);
  expect(said).toBe("Using [secret removed] now");
  expect(JSON.stringify([model.requests[0], run, events, draft])).not.toContain(key);
});
