import { execFile } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { promisify } from "node:util";
import { StreamResponse, TaskState } from "@a2a-js/sdk";
import { afterAll, expect, onTestFinished, test, vi } from "vitest";
import { a2aClient } from "../../support/a2a.ts";
import { done, FAKE_KEY, say, startFakeAnthropic, use, writes } from "../../support/fake-anthropic.ts";
import { repoRoot, scratchDir } from "../../support/folders.ts";
import { serveOnLoopback } from "../../support/loopback.ts";
import { greeting, smallApp } from "../../support/mcp-agent.ts";
import { awkwardServer, everything } from "../../support/mcp-servers.ts";
import { countProcesses } from "../../support/processes.ts";
import { spawnService, TOKEN } from "../../support/service.ts";
import { button, expectAccessible, openStudio } from "../../support/studio.ts";

const SERVER_KEY = "key-of-the-outside-server";
const config = join(scratchDir(), "mcp.json");
const silent = { command: process.execPath, args: ["-e", "setTimeout(() => {}, 120_000)", "never-answers"] };
const mcpServers = {
  every: { ...everything, env: { API_KEY: SERVER_KEY } },
  odd: awkwardServer("awkward-two"),
  silent,
};
writeFileSync(config, JSON.stringify({ mcpServers }));

const exported = [];
const collector = await serveOnLoopback(async (received) => {
  exported.push(
    ...(await received.json()).resourceSpans.flatMap(({ scopeSpans }) =>
      scopeSpans.flatMap(({ spans }) => spans),
    ),
  );
  return Response.json({});
});
const model = await startFakeAnthropic();
afterAll(() => model.close());
const service = await spawnService({
  ...model.env,
  STAGEWRIGHT_MCP_CONFIG: config,
  STAGEWRIGHT_LOG: "activity",
  OTEL_EXPORTER_OTLP_ENDPOINT: collector,
  OTEL_EXPORTER_OTLP_PROTOCOL: "http/json",
  OTEL_BSP_SCHEDULE_DELAY: "100",
});
const { api } = service;
const soon = (check) => vi.waitFor(check, { timeout: 30_000 });
const statuses = async () => (await api.capabilities()).servers.map(({ status }) => status);
await soon(async () => expect(await statuses()).toEqual(["ready", "ready", "starting"]));
const a2a = await a2aClient(service.url, TOKEN);

test("a run gets the servers that it selects, and in a team every call waits for approval", async () => {
  await expect(service.scaffold({ mcpServers: ["every"] })).rejects.toThrow("studio or team");
  await expect(service.scaffold({ profile: "studio", mcpServers: ["none"] })).rejects.toThrow(
    "every, odd, silent",
  );

  const studio = await service.scaffold({ profile: "studio", mcpServers: ["every"] });
  expect(
    (await studio.client.listTools()).tools.find(({ name }) => name === "every_echo").inputSchema.required,
  ).toEqual(["message"]);
  expect((await studio.call("odd_grow")).text).toContain("no tool");
  expect((await studio.call("every_get-tiny-image")).content.at(-1).type).toBe("image");
  expect(
    (await studio.call("every_get-structured-content", { location: "Chicago" })).structuredContent,
  ).toHaveProperty("humidity");
  const { text } = await studio.call("every_get-env");
  expect(text).toContain('"API_KEY": "[secret removed]"');
  expect(text).not.toMatch(/ANTHROPIC|STAGEWRIGHT/);

  const team = await service.scaffold({ profile: "team", mcpServers: ["every"] });
  for (const approve of [true, false]) {
    const calling = team.call("every_echo", { message: "hi" });
    const { pending } = await api.run(team.run.id, { wait: 30 });
    await api.answer(team.run.id, { id: pending.id, approve, approveAll: true });
    expect((await calling).isError).toBe(!approve);
  }
  await Promise.all([api.cancel(studio.run.id), api.cancel(team.run.id)]);
});

test("a run is an A2A task that streams, asks for input, and ends with its commit and preview", async () => {
  expect(await a2a.skills()).toEqual(expect.arrayContaining(["scaffold", "edit", "check_sql", "every_echo"]));
  model.script(
    [use("ask_human", { question: "Which greeting?" })],
    [say("On it."), ...writes(smallApp()), done()],
  );
  const asked = await a2a.send([{ text: "A greeting" }]);
  expect(JSON.stringify(asked.status)).toMatch(/TASK_STATE_INPUT_REQUIRED.*Which greeting/);

  const stream = a2a.client.sendMessageStream(a2a.request([{ text: "Howdy" }], { taskId: asked.id }));
  const updates = await Array.fromAsync(stream, (update) => StreamResponse.toJSON(update));
  const run = await api.run(asked.id);
  expect(JSON.stringify(updates)).toContain("builder_done");
  expect(updates.flatMap(({ artifactUpdate }) => artifactUpdate?.artifact.parts ?? [])).toMatchObject([
    { data: { sha: run.commit } },
    { url: run.previewUrl },
  ]);
  expect(updates.at(-1).statusUpdate.status.state).toBe("TASK_STATE_COMPLETED");
  await expect(a2a.client.cancelTask({ id: run.id })).rejects.toThrow("has ended");

  model.script([...writes({ "src/components/Greeting.tsx": greeting("Two") }), done()]);
  expect((await a2a.send([{ text: "Change it" }], { contextId: asked.contextId })).status.state).toBe(
    "TASK_STATE_COMPLETED",
  );
  expect(await api.commits(run.projectId)).toHaveLength(2);
});

test("A2A cancels a run, checks SQL, refuses bad input, and answers the older protocol", async () => {
  model.script({ blocks: [], hang: true });
  const { id } = await a2a.client.sendMessage({
    ...a2a.request([{ text: "A greeting" }]),
    configuration: { returnImmediately: true },
  });
  expect((await a2a.client.cancelTask({ id })).status.state).toBe(TaskState.TASK_STATE_CANCELED);
  expect((await api.run(id)).status).toBe("cancelled");

  expect(
    (await a2a.call("check_sql", { sql: "create table public.notes (body text);" })).artifacts[0].parts.at(-1)
      .data.verdict,
  ).toBe("reject");
  await expect(a2a.call("scaffold", { prompt: "A", template: "none" })).rejects.toThrow("no template");
  await expect(a2a.client.getTask({ id: "missing" })).rejects.toThrow("no task");
  const older = await service.post("/a2a", { jsonrpc: "2.0", id: 1, method: "tasks/get", params: { id } });
  expect((await older.json()).result.status.state).toBe("canceled");
});

test("a run leaves spans, metrics, logs and a timeline, with a crash as a failure and no text of the user's", async () => {
  model.script(
    [use("odd_crash", { note: "private words" })],
    [...writes(smallApp("private words")), done("private words")],
  );
  const run = await service.ended(
    (await api.scaffold({ prompt: "private words", profile: "studio", mcpServers: ["odd"] })).id,
  );
  expect(run.status).toBe("succeeded");

  const attribute = (span, name) =>
    Object.values(span.attributes.find(({ key }) => key === name)?.value ?? {})[0];
  const own = () => exported.filter((span) => attribute(span, "stagewright.run.id") === run.id);
  const named = (name) => own().find((span) => span.name.startsWith(name));
  await soon(() => expect(named("invoke_agent")).toBeDefined());
  const ancestry = (span) =>
    span ? [span.name, ...ancestry(own().find(({ spanId }) => spanId === span.parentSpanId))] : [];
  expect(ancestry(named("tools/call"))).toEqual([
    "tools/call crash",
    "execute_tool odd_crash",
    "turn",
    "invoke_agent studio",
  ]);
  expect(ancestry(named("gate render"))[1]).toBe("execute_tool builder_done");
  expect([named("tools/call").status.code, attribute(named("tools/call"), "error.type")]).toEqual([
    2,
    "server_failed",
  ]);
  expect(attribute(named("chat "), "gen_ai.usage.input_tokens")).toBe(125);

  const metrics = await (await service.fetch("/metrics")).text();
  expect(metrics).toContain(
    'stagewright_duration_seconds_count{kind="bridge",name="odd_crash",outcome="server_failed"} 1',
  );
  const logs = service.output.stderr
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(logs).toContainEqual(expect.objectContaining({ runId: run.id, kind: "run", outcome: "ok" }));
  expect(JSON.stringify([exported, metrics, logs])).not.toMatch(
    new RegExp(`private words|${FAKE_KEY}|${TOKEN}|${SERVER_KEY}`),
  );

  const page = await openStudio(service, `/projects/${run.projectId}/team`);
  await page.getByText(/^ready · 4 tools · 1 restarts/).waitFor();
  await expect
    .poll(() =>
      page
        .getByRole("row", { name: /odd_crash/ })
        .getByRole("cell")
        .allTextContents(),
    )
    .toEqual(["1", "1", expect.stringContaining("ms")]);
  await page.getByTitle("Show the details").click();
  await button(page, "Show the timeline").click();
  await page.getByText("gate render").waitFor();
  await expectAccessible(page, "timeline");
});

// The suite's other scenarios call tools, prompts and resources of its own example server.
test.each([
  "server-initialize",
  "ping",
  "tools-list",
  "server-sse-multiple-streams",
  "dns-rebinding-protection",
])("a run's endpoint passes the MCP conformance scenario %s", async (scenario) => {
  const { run } = await service.scaffold();
  // The suite can't send a token, so a proxy adds it.
  const proxy = createServer((incoming, outgoing) => {
    const headers = { ...incoming.headers, authorization: `Bearer ${run.mcp.token}` };
    incoming.pipe(
      request(run.mcp.url, { method: incoming.method, headers }, (answer) =>
        answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers)),
      ),
    );
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => proxy.close());
  const suite = join(repoRoot, "node_modules/@modelcontextprotocol/conformance/dist/index.js");
  const args = [
    suite,
    "server",
    "--url",
    `http://127.0.0.1:${proxy.address().port}/mcp`,
    "--scenario",
    scenario,
  ];
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: scratchDir() });
  expect(stdout).toMatch(/Passed: \d+\/\d+, 0 failed/);
  await api.cancel(run.id);
});

test("the servers stop with the service", async () => {
  await service.stop();
  await soon(() => expect(countProcesses("awkward-two") + countProcesses("never-answers")).toBe(0));
});
