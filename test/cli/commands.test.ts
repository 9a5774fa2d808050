import { existsSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { afterAll, expect, test, vi } from "vitest";
import { newPage } from "../support/browser.ts";
import { done, READY, say, startFakeAnthropic, use, writes } from "../support/fake-anthropic.ts";
import { repoRoot, scratchDir } from "../support/folders.ts";
import { callOn, greeting, smallApp } from "../support/mcp-agent.ts";
import { spawnCli, startTestService, TOKEN, testEnv } from "../support/service.ts";

const model = await startFakeAnthropic();
const service = await startTestService(model.env);
afterAll(() => model.close());

const cli = (...args) => spawnCli(args, service.env);
const resultOf = async ({ exited }) => {
  const { code, stdout, stderr } = await exited;
  return { code, stderr, json: JSON.parse(stdout || JSON.stringify(stderr)) };
};

test("new and edit show progress, take answers at the prompt and print the run", async () => {
  const question = use("ask_human", { question: "Which greeting?", choices: ["Hello", "Howdy"] });
  model.script([say("Asking\u001b[2J first"), question], [...writes(smallApp()), done()]);
  const making = cli("new", "A greeting", "--json");
  making.child.stdin.end("2\n");
  const made = await resultOf(making);
  expect(made).toMatchObject({
    code: 0,
    json: { status: "succeeded" },
    stderr: expect.stringMatching(/2\. Howdy.*Write.*render/s),
  });
  expect(made.stderr).not.toContain("\u001b[2J");
  expect(JSON.stringify(model.requests[1].messages.at(-1))).toContain("The user answered: Howdy");

  const change = (text) => writes({ "src/components/Greeting.tsx": greeting(text) });
  model.script(change("No"), [...change("Yes"), done("Say yes")]);
  const editing = cli(
    "edit",
    (await service.api.project(made.json.projectId)).name,
    "Change it",
    "--supervised",
  );
  editing.child.stdin.end("n\ny\n");
  expect(await editing.exited).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/Say yes.*Preview: http/s),
  });
  expect(editing.output.stdout).not.toContain(TOKEN);
});

test("Ctrl-C cancels the run", async () => {
  model.script({ blocks: [say("Thinking hard ")], hang: true });
  const running = cli("new", "A greeting", "--json");
  await vi.waitFor(() => expect(running.output.stderr).toContain("Thinking"), { timeout: 60_000 });
  running.child.kill("SIGINT");
  expect(await resultOf(running)).toMatchObject({ code: 1, json: { status: "cancelled" } });
});

test("projects are listed, exported and imported", async () => {
  const project = await service.project();
  const file = join(scratchDir(), "app.zip");
  expect((await resultOf(cli("list", "--json"))).json.projects).toContainEqual(project);
  expect((await cli("export", project.name, file).exited).code).toBe(0);
  expect(await cli("export", project.name, file).exited).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("exists"),
  });
  expect((await cli("import", file).exited).stdout).toMatch(/Left out \.env.*Imported as/s);
});

test.each([
  [[]],
  [["teleport"]],
  [["new"]],
  [["new", "two", "words"]],
  [["edit", "x"]],
  [["list", "--nope"]],
])("bad usage exits with 2: %j", async (args) => {
  expect(await cli(...args).exited).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining("--help"),
  });
});

test("doctor says how to get a browser, and a bad setting is named", async () => {
  const doctor = await spawnCli(["doctor"], {
    ...service.env,
    STAGEWRIGHT_BROWSER: join(scratchDir(), "none"),
  }).exited;
  expect(doctor).toMatchObject({ code: 0, stdout: expect.stringMatching(/! Browser.*install Chromium/) });
  const serve = await spawnCli(["serve"], { ...service.env, STAGEWRIGHT_PORT: "eighty" }).exited;
  expect(serve).toMatchObject({ code: 2, stderr: expect.stringContaining("STAGEWRIGHT_PORT") });
});

test("doctor --model has the model make one call, and says what is wrong", async () => {
  model.script(READY);
  const [right, wrong] = await Promise.all([
    cli("doctor", "--model").exited,
    cli("doctor", "--model", "sonet").exited,
  ]);
  expect(right).toMatchObject({ code: 0, stdout: expect.stringMatching(/✓ Model call .*called one/) });
  expect(wrong).toMatchObject({ code: 1, stdout: expect.stringMatching(/✗ Model call .*name, "sonet"/) });
});

test("with no service and no key, demo starts one and replays an app with private habits", async () => {
  const env = await testEnv();
  const { code, json: run, stderr } = await resultOf(spawnCli(["demo", "--json"], env));
  expect({ code, run }).toMatchObject({ code: 0, run: { status: "succeeded", agent: "replay" } });
  expect(stderr).toContain("replay of a model-written recording");
  expect(existsSync(join(env.STAGEWRIGHT_DATA_DIR, "address"))).toBe(false);

  const later = await startTestService(env);
  expect((await later.api.commits(run.projectId)).map(({ message }) => message)).toEqual([
    expect.stringContaining("(replay)"),
  ]);
  const page = await newPage();
  await page.goto((await later.api.project(run.projectId)).previewUrl);
  await page.getByRole("button", { name: "Try it as a guest" }).click();
  await page.getByRole("button", { name: "Read ten pages" }).click();
  await page
    .getByRole("button", { name: /^Read ten pages, / })
    .last()
    .click();
  await page.getByText("1-day streak").waitFor();
});

test("an MCP client builds an app through the stdio server, and leaving cancels its open run", async () => {
  const client = new Client({ name: "editor", version: "1.0.0" });
  const args = [join(repoRoot, "src/cli/main.ts"), "mcp"];
  await client.connect(new StdioClientTransport({ command: process.execPath, args, env: service.env }));
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(
    expect.arrayContaining(["start_run", "Write", "builder_done"]),
  );
  expect(await callOn(client, "Read", { file_path: "a" })).toMatchObject({
    isError: true,
    text: expect.stringContaining("start_run"),
  });

  expect((await callOn(client, "start_run", { prompt: "A greeting" })).text).toMatch(
    /The template.*src\/App\.tsx/s,
  );
  for (const [file_path, content] of Object.entries(smallApp())) {
    await callOn(client, "Write", { file_path, content });
  }
  const finished = await callOn(client, "builder_done", { summary: "Greet" });
  expect(finished).toMatchObject({
    isError: false,
    text: expect.stringMatching(/"succeeded".*"previewUrl": "http/s),
  });

  const [project] = JSON.parse((await callOn(client, "list_projects")).text);
  await callOn(client, "start_run", { prompt: "More", project: project.name });
  await client.close();
  expect((await service.ended((await service.api.runs(project.id))[0].id)).status).toBe("cancelled");
});

test.each([
  ["puts a question to a client that can show one", { elicitation: { form: {} } }, "The user answered: Teal"],
  ["tells any other client to ask the user itself", {}, "Ask the user directly"],
])("the stdio server %s", async (_, capabilities, expected) => {
  const client = new Client({ name: "editor", version: "1.0.0" }, { capabilities });
  if (capabilities.elicitation) {
    client.setRequestHandler(ElicitRequestSchema, () => ({ action: "accept", content: { answer: "Teal" } }));
  }
  const args = [join(repoRoot, "src/cli/main.ts"), "mcp"];
  await client.connect(new StdioClientTransport({ command: process.execPath, args, env: service.env }));
  expect((await callOn(client, "ask_human", { question: "Which colour?" })).text).toContain(expected);
  await client.close();
});
