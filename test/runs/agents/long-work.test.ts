import sharp from "sharp";
import { afterAll, expect, test, vi } from "vitest";
import { withPlainSchema } from "../../../src/models/arguments.ts";
import { messagesToSend } from "../../../src/runs/agents/conversation.ts";
import { digestOf } from "../../../src/runs/briefing/project-digest.ts";
import { template } from "../../preview/apps.ts";
import { done, say, startFakeAnthropic, use } from "../../support/fake-anthropic.ts";
import { smallApp } from "../../support/mcp-agent.ts";
import { startTestService } from "../../support/service.ts";

const model = await startFakeAnthropic();
const service = await startTestService(model.env);
const { api } = service;
const { id: projectId } = await service.project({
  ...smallApp(),
  "AGENTS.md": "\uFEFFWrite all text in Welsh.\r\n",
});
afterAll(() => model.close());

const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const start = (request = {}) => api.edit(projectId, { prompt: "Change it", ...request });
const run = async (request) => service.ended((await start(request)).id);
const sent = (index) => JSON.stringify(model.requests.at(index).messages);
const textOf = async ({ id }) =>
  (await service.events(id)).map((event) => (event.type === "text" ? event.text : "")).join("");

test("an edit starts with the owner's instructions and the likely files, thinks, and has no tool that lacks its key", async () => {
  model.script([done("No change")]);
  await run({ prompt: "Make the greeting louder" });
  const [request] = model.requests;
  expect(sent(0)).toMatch(/<h1>Hello<\/h1>.*Write all text in Welsh\./);
  expect(request).toMatchObject({ thinking: { type: "adaptive" }, output_config: { effort: "medium" } });
  expect(
    request.tools.every((tool) => tool.eager_input_streaming && !/pexels|generate_image/.test(tool.name)),
  ).toBe(true);
});

test("a message during a run reaches the next turn, and holds back a finish that hasn't heard it", async () => {
  const asked = Promise.withResolvers();
  model.respondWith(async () => asked.promise.then(() => [done("No change")]));
  const { id } = await start();
  await vi.waitUntil(() => model.requests.length > 0, 60_000);
  await api.sendMessage(id, "Make it blue");
  asked.resolve();
  expect(await service.ended(id)).toMatchObject({
    status: "succeeded",
    turns: 2,
    messages: ["Make it blue"],
  });
  expect(sent(1)).toContain("The user has just written: Make it blue");
  await expect(api.sendMessage(id, "Too late")).rejects.toMatchObject({ status: 409 });
});

test("a question that is answered in text alone succeeds with no commit", async () => {
  model.script([say("It greets people.")]);
  expect(await run({ prompt: "何をするアプリですか？" })).toMatchObject({
    status: "succeeded",
    commit: null,
    turns: 2,
    summary: "It greets people.",
  });
});

test("a request in the form of a question is not ended by words alone", async () => {
  model.script([say("Yes, I can.")], [use("Write", { file_path: "src/dark.css", content: "" })], {
    status: 400,
  });
  expect(await run({ prompt: "Can you add dark mode?" })).toMatchObject({
    status: "failed",
    draft: expect.any(String),
  });
  expect(sent(1)).toContain("even in the form of a question");
});

test("a long plan reaches the run that refines it whole, also after a question about it", async () => {
  const plan = `${"A step of the plan. ".repeat(100)}The last step.`;
  model.script([done(plan)], [say("Because it is simpler.")], []);
  await run({ mode: "plan" });
  expect(await run({ mode: "plan", prompt: "Your reason for that" })).toMatchObject({
    plan: null,
    summary: "Because it is simpler.",
  });
  model.script([done("Shorter")]);
  await run({ mode: "plan", prompt: "Make it shorter" });
  expect(sent(0)).toContain(plan);
});

test("an oversized picture is scaled down, and the model keeps its sight", async () => {
  const bytes = await sharp({ create: { width: 9000, height: 20, channels: 3, background: "red" } })
    .png()
    .toBuffer();
  model.script([done("No change")]);
  await run({ images: [{ mediaType: "image/png", data: bytes.toString("base64") }] });
  expect(model.requests.map(({ messages }) => messages[0].content[0].type)).toEqual(["image"]);
});

test("the text of a stream that is tried again shows once", async () => {
  model.script({ blocks: [say("I will ")], dropConnection: true }, [say("I will look."), done("No change")]);
  expect(await textOf(await run())).toBe("I will look.");
});

test("a run that spends its time on rate limits says so", async () => {
  model.script({ status: 429, headers: { "retry-after": "3600" } });
  expect((await run({ limits: { seconds: 3 } })).message).toMatch(/3 seconds.*busy.*choose another model/);
});

test("a plan's image reaches the build, and an answer reaches the run that continues", async () => {
  model.script([done("The plan")]);
  await run({ mode: "plan", images: [{ mediaType: "image/png", data: PIXEL }] });
  model.script([use("ask_human", { question: "Which colour?" })], { blocks: [], hang: true });
  const { id } = await start({ prompt: "Build this plan" });
  const { pending } = await api.run(id, { wait: 60 });
  expect(sent(0)).toContain(PIXEL);
  await api.answer(id, { id: pending.id, text: "Teal" });
  await vi.waitUntil(() => model.requests.length > 1, 60_000);
  await api.cancel(id);

  model.script([done("No change")]);
  await service.ended((await api.continue(id)).id);
  expect(sent(0)).toMatch(/Which colour\?.*Teal/);
});

test("an external agent gets the request first, the briefing with its first result, messages, and a way on from a cap", async () => {
  const agent = await service.edit(projectId, { prompt: "Move the greeting", limits: { turns: 1 } });
  expect(agent.client.getInstructions().slice(0, 2000)).toContain("Move the greeting");
  await api.sendMessage(agent.run.id, "And be quick");
  const moved = await agent.mustPass("Move", { from: "src/components/Greeting.tsx", to: "src/Hi.tsx" });
  expect(moved.briefing).toMatch(/# The template.*src\/components\/Greeting\.tsx.*Welsh/s);
  expect(moved.briefing).toContain("no key for search_pexels or generate_image");
  expect(agent.client.getInstructions()).not.toContain("# The template");
  expect(moved.text).toMatch(/now broken:\n- src\/App\.tsx:1: "@\/components\/Greeting"\n.*And be quick/);

  expect((await agent.call("Delete", { file_path: "src/main.tsx" })).isError).toBe(true);
  let result = await agent.call("Delete", { file_path: "src/Hi.tsx" });
  expect(result).toMatchObject({ text: "Deleted src/Hi.tsx.", briefing: undefined });
  while (!result.isError) {
    result = await agent.call("Glob", { pattern: "*" });
  }
  expect(result.text).toContain(`POST /v1/runs/${agent.run.id}/continue`);
});

test("in a project of 1,000 files the digest finds the ones that the prompt names, within its size", () => {
  const filler = Array.from({ length: 1000 }, (_, index) => [
    `src/parts/Part${index}.tsx`,
    "// the page\n".repeat(400),
  ]);
  const tree = template.tree.with({
    ...Object.fromEntries(filler),
    "src/pages/Reservation.tsx": "export const form = 1;",
    "src/App.tsx": '<Route path="/book" element={<Reservation />} />',
  });
  const digest = digestOf(
    "Add a phone field to the RÉSERVATIONS page",
    [...tree.files.keys()],
    tree,
    template,
  );
  expect(digest.files[0].path).toBe("src/pages/Reservation.tsx");
  expect(digest.routes).toContain("/book");
  expect(digest.files.map(({ text }) => text).join("").length).toBeLessThanOrEqual(24_000);
});

test("a project from before the kit grew is told what it lacks", () => {
  const tree = template.tree.with({
    "src/components/ui/sidebar.tsx": null,
    "package.json": template.tree.text("package.json").replace(/.*"recharts".*\n/, ""),
  });
  expect(digestOf("", [], tree, template).lacking).toMatch(
    /import it: sidebar\..*\nNot installed: recharts\.$/,
  );
  expect(digestOf("", [], template.tree, template).lacking).toBe("");
});

test("a released checkpoint's conversation is read whole", () => {
  const thinking = { type: "thinking", thinking: "", signature: "abc" };
  const conversation = [
    {
      role: "user",
      content: [
        { type: "image", source: { type: "base64", media_type: "image/png", data: PIXEL } },
        { type: "text", text: "Hi" },
      ],
    },
    {
      role: "assistant",
      content: [thinking, { type: "tool_use", id: "t1", name: "Glob", input: { pattern: "*" } }],
    },
    {
      role: "user",
      content: [
        {
          type: "tool_result",
          tool_use_id: "t1",
          is_error: false,
          content: [{ type: "text", text: "a.ts" }],
        },
      ],
    },
  ];
  expect(messagesToSend(conversation).map(({ parts }) => parts)).toEqual([
    [
      { type: "image", mediaType: "image/png", data: PIXEL },
      { type: "text", text: "Hi" },
    ],
    [
      { type: "thought", text: "", extra: { anthropic: thinking } },
      { type: "call", id: "t1", name: "Glob", input: { pattern: "*" } },
    ],
    [{ type: "result", id: "t1", name: "Glob", isError: false, parts: [{ type: "text", text: "a.ts" }] }],
  ]);
});

test("a schema that is a union at its top becomes one object", () => {
  const anyOf = [
    { properties: { id: { type: "number" } }, required: ["id"] },
    { properties: { name: { type: "string" } } },
  ];
  expect(withPlainSchema({ name: "find", inputSchema: { type: "object", anyOf } }).inputSchema).toEqual({
    type: "object",
    properties: { id: { type: "number" }, name: { type: "string" } },
  });
});
