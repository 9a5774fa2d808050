// @tags again-on-shared-store
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { McpSession } from "../../src/cli/mcp-session.ts";
import { Clock } from "../../src/runs/session/clock.ts";
import { newPage } from "../support/browser.ts";
import { agentFor, greeting, smallApp } from "../support/mcp-agent.ts";
import { policyDir, startTestService } from "../support/service.ts";

const service = await startTestService({
  STAGEWRIGHT_CONCURRENCY: "2",
  STAGEWRIGHT_POLICY_DIR: policyDir({ "caps.json": { searchSeconds: 600 } }),
});
const { api } = service;
const GREETING = "src/components/Greeting.tsx";

test("a scaffold and an edit each become one commit that works in a browser", async () => {
  const first = await service.scaffold();
  await first.write(smallApp("First"));
  await first.done("Greet the visitor. It is one heading.");
  const scaffolded = await api.run(first.run.id);
  const page = await newPage();
  await page.goto(`${scaffolded.previewUrl}a/deep/link`);
  await page.getByRole("heading", { name: "First" }).waitFor();

  const second = await service.edit(scaffolded.projectId);
  await second.mustPass("Edit", { file_path: GREETING, old_string: "First", new_string: "Second" });
  await page.goto(second.run.stageUrl);
  await page.getByRole("heading", { name: "Second" }).waitFor();
  await page.goto(scaffolded.previewUrl);
  await page.getByRole("heading", { name: "First" }).waitFor();
  await second.done("Change the greeting");
  await page.reload();
  await page.getByRole("heading", { name: "Second" }).waitFor();

  const commits = await api.commits(scaffolded.projectId);
  expect(commits).toMatchObject([
    { runId: second.run.id, message: "Change the greeting", parent: scaffolded.commit },
    { runId: first.run.id, message: expect.stringMatching(/^Greet the visitor\n\n/), parent: null },
  ]);
  expect((await api.commit(scaffolded.projectId, commits[0].sha)).diff).toContain(
    "+  return <h1>Second</h1>;",
  );
  await page.goto((await api.commit(scaffolded.projectId, scaffolded.commit)).previewUrl);
  await page.getByRole("heading", { name: "First" }).waitFor();

  const repository = join(service.dataDir, "repositories", `${scaffolded.projectId}.git`);
  execFileSync("git", ["--git-dir", repository, "fsck", "--strict"], { stdio: "pipe" });
  expect(readdirSync(join(service.dataDir, "stages"))).toEqual([]);
});

test("a rejected builder_done leaves the run going, and a fault in the source doesn't wait for the browser", async () => {
  const agent = await service.scaffold();
  expect(await agent.call("builder_done", { summary: "Nothing" })).toMatchObject({
    isError: true,
    text: expect.stringContaining("App.tsx"),
  });
  await agent.write({ ...smallApp(), "src/count.ts": 'export const count: number = "one";\n' });
  expect((await agent.call("builder_done", { summary: "Count" })).text).toMatch(/types:\n- src\/count\.ts:1/);
  const statuses = Object.fromEntries(
    (await api.run(agent.run.id)).gates.map(({ gate, status }) => [gate, status]),
  );
  expect(statuses).toMatchObject({ bundle: "passed", types: "failed", render: "skipped", use: "skipped" });

  await agent.mustPass("Delete", { file_path: "src/count.ts" });
  await agent.done();
  const run = await api.run(agent.run.id);
  expect(run).toMatchObject({ status: "succeeded", verified: true, gaps: [] });
  expect(run.gates.map((gate) => gate.status)).not.toContain("failed");
});

test("builder_done again joins the running check, costs no turn, and still succeeds after the commit", async () => {
  const agent = await service.scaffold({ limits: { turns: 1 } });
  await agent.write(smallApp());
  const results = await Promise.all(Array.from({ length: 12 }, (_, index) => agent.done(`Try ${index}`)));
  expect(new Set(results.map(({ text }) => text)).size).toBe(1);
  expect((await agent.done()).text).toContain("Verified and committed");
  const calls = (await service.events(agent.run.id)).filter(({ type }) => type === "tool_call");
  expect(calls.map(({ name }) => name)).toEqual(["Write", "Write", "builder_done"]);
});

test("the clock stands still during a check, and runs again after it", async () => {
  const spells = vi.spyOn(Clock.prototype, "pausedDuring");
  const agent = await service.scaffold();
  const pausesDuring = async (name, input) => {
    spells.mockClear();
    await agent.call(name, input);
    return spells.mock.settledResults.map(({ type }) => type !== "incomplete");
  };
  expect(await pausesDuring("Glob", { pattern: "*" })).toEqual([]);
  expect(await pausesDuring("npm_install", { packages: ["react"] })).toEqual([true]);
  expect(await pausesDuring("builder_done", { summary: "Nothing" })).toEqual([true]);
  spells.mockRestore();
  await api.cancel(agent.run.id);
});

test("a stdio client with no patience is told to call again, and get_run has the check's faults", async () => {
  const session = new McpSession(api);
  const textOf = ({ content }) => content[0].text;
  const { id } = JSON.parse(textOf(await session.start({ prompt: "A greeting" })));
  expect(textOf(await session.forward("builder_done", { summary: "One" }, 0))).toMatch(/^Still checking/);
  await vi.waitUntil(async () => !JSON.parse(textOf(await session.status())).isChecking, 60_000);
  expect(JSON.parse(textOf(await session.status())).faults[0]).toMatchObject({
    gate: "wiring",
    file: "src/App.tsx",
  });
  expect(textOf(await session.forward("builder_done", { summary: "Two" }))).toContain(
    "still the placeholder",
  );

  await session.beginQuestion({ question: "Which colour?" });
  expect((await api.run(id)).status).toBe("waiting");
  await session.forward("auth_pattern", {});
  expect((await api.run(id)).status).toBe("running");
  await session.beginQuestion({ question: "Which size?" });
  await session.endQuestion("Large");
  expect(textOf(await session.beginQuestion({ question: "A third?" }))).toContain("No more questions");
  await session.cancel();
  const results = (await service.events(id)).filter(({ type }) => type === "tool_result");
  expect(results.filter(({ name }) => name === "builder_done")).toHaveLength(1);
  expect(results.flatMap(({ answer }) => answer ?? [])).toEqual(["Large"]);
});

test("an edit that changes nothing makes no commit and says so", async () => {
  const project = await service.project();
  const agent = await service.edit(project.id);
  await agent.write(smallApp());
  await agent.done();
  expect(await api.run(agent.run.id)).toMatchObject({
    status: "succeeded",
    commit: null,
    message: expect.stringContaining("Nothing changed"),
  });
  expect(await api.commits(project.id)).toHaveLength(1);
});

test("a cancelled run leaves main unchanged, and its draft can be continued", async () => {
  const project = await service.project();
  const agent = await service.edit(project.id);
  await agent.write({ [GREETING]: greeting("Drafted") });
  await expect(service.edit(project.id)).rejects.toMatchObject({ status: 409, code: "run_active" });
  await expect(api.deleteProject(project.id)).rejects.toMatchObject({ status: 409 });
  await expect(api.continue(agent.run.id)).rejects.toMatchObject({ status: 409 });

  expect(await api.cancel(agent.run.id)).toMatchObject({
    status: "cancelled",
    commit: null,
    draft: expect.any(String),
  });
  expect((await api.project(project.id)).head).toBe(project.head);
  expect(await agent.call("auth_pattern")).toMatchObject({
    isError: true,
    text: expect.stringMatching(/^The run has ended\.\nThe run was cancelled.*\/continue/),
  });

  const resumed = await agentFor(await api.continue(agent.run.id));
  await resumed.done("Finish the draft");
  expect(await service.text(project.id, GREETING)).toContain("Drafted");
  expect(await api.commits(project.id)).toHaveLength(2);
});

test("an external agent gets ten calls for each turn", async () => {
  const agent = await service.scaffold({ limits: { turns: 2 } });
  for (let call = 0; call < 20; call += 1) {
    await agent.mustPass("auth_pattern");
  }
  expect(await agent.call("auth_pattern")).toMatchObject({
    isError: true,
    text: expect.stringMatching(/^The run has ended\.\n.*2 turns/),
  });
  expect(await api.run(agent.run.id)).toMatchObject({ status: "failed", reason: "turn_cap", turns: 2 });
});

test("the clock ends a tool that hangs", async () => {
  const agent = await service.scaffold({ limits: { seconds: 3 } });
  await agent.write({ "src/a.txt": `${"a".repeat(60)}!` });
  expect((await agent.call("Grep", { pattern: "(a+)+$" })).text).toMatch(/^The run has ended\.\n.*3 seconds/);
  expect(await api.run(agent.run.id)).toMatchObject({
    status: "failed",
    reason: "time_cap",
    draft: expect.any(String),
  });
});

test("runs beyond the concurrency wait their turn, in order", async () => {
  const [one, two] = [await service.scaffold(), await service.scaffold()];
  const [third, fourth] = [await service.scaffold(), await service.scaffold()];
  const timesOut = await service.scaffold({ limits: { seconds: 0.5 } });
  const reading = third.mustPass("Read", { file_path: "package.json" });
  expect(await service.ended(timesOut.run.id)).toMatchObject({ reason: "time_cap", startedAt: null });
  expect((await api.run(third.run.id)).status).toBe("queued");

  await api.cancel(one.run.id);
  expect((await reading).text).toContain("react");
  expect((await api.run(fourth.run.id)).status).toBe("queued");
  for (const agent of [fourth, two, third]) {
    expect((await api.cancel(agent.run.id)).status).toBe("cancelled");
  }
});

test("a draft survives a continuation that is cancelled in the queue", async () => {
  const first = await service.scaffold();
  await first.write(smallApp("Kept"));
  await api.cancel(first.run.id);
  const blockers = [await service.scaffold(), await service.scaffold()];
  const queued = await (await service.post(`/v1/runs/${first.run.id}/continue`, "")).json();
  await api.cancel(queued.id);
  await Promise.all(blockers.map(({ run }) => api.cancel(run.id)));

  await (await agentFor(await api.continue(queued.id))).done();
  expect(await service.text(first.run.projectId, GREETING)).toContain("Kept");
});

test("a question pauses the clock, takes one answer, and only two may be asked", async () => {
  const agent = await service.scaffold({ limits: { seconds: 3, answerSeconds: 60 } });
  const asking = agent.call("ask_human", { question: "Which colour?", choices: ["Red", "Blue"] });
  const { status, pending } = await api.run(agent.run.id, { wait: 30 });
  expect([status, pending]).toMatchObject([
    "waiting",
    { kind: "question", question: "Which colour?", choices: ["Red", "Blue"] },
  ]);
  await sleep(3200);

  await expect(api.answer(agent.run.id, { id: "other", text: "Red" })).rejects.toMatchObject({ status: 409 });
  await expect(api.answer(agent.run.id, { id: pending.id, approve: true })).rejects.toMatchObject({
    status: 400,
  });
  expect(await api.answer(agent.run.id, { id: pending.id, text: "Blue" })).toMatchObject({
    status: "running",
    pending: null,
  });
  await expect(api.answer(agent.run.id, { id: pending.id, text: "Red" })).rejects.toMatchObject({
    status: 409,
  });
  expect((await asking).text).toContain("Blue");
  await api.cancel(agent.run.id);

  const ignored = await service.scaffold({ limits: { answerSeconds: 0.1 } });
  const ask = () => ignored.call("ask_human", { question: "Anyone?" });
  expect(await ask()).toMatchObject({
    isError: false,
    text: expect.stringMatching(/Pick a sensible default, and say/),
  });
  await ask();
  expect(await ask()).toMatchObject({ isError: true, text: expect.stringContaining("No more questions") });
  await api.cancel(ignored.run.id);
});

test("one question asks for several secrets, and each is stored unseen", async () => {
  const agent = await service.scaffold();
  const secrets = ["STRIPE_KEY", "STRIPE_WEBHOOK_SECRET", "MAIL_KEY"];
  const asking = agent.call("ask_human", { question: "Your keys?", secrets });
  for (const secret of secrets) {
    const { pending } = await api.run(agent.run.id, { wait: 30 });
    expect(pending.secret).toBe(secret);
    await api.answer(agent.run.id, { id: pending.id, text: `value-of-${secret}` });
  }
  expect((await asking).text.match(/is stored/g)).toHaveLength(3);
  await api.cancel(agent.run.id);
  expect(JSON.stringify(await service.events(agent.run.id))).not.toContain("value-of");
});

test("a supervised run asks before each change, and never for a read or a refusal", async () => {
  const agent = await service.scaffold({ supervised: true });
  await agent.mustPass("Read", { file_path: "src/App.tsx" });
  expect((await agent.call("Write", { file_path: "package.json", content: "" })).text).toContain("protected");

  const decide = async (answer) => {
    const writing = agent.call("Write", { file_path: "src/a.ts", content: "export const a = 1;\n" });
    const { pending } = await api.run(agent.run.id, { wait: 30 });
    expect(pending).toMatchObject({
      kind: "approval",
      tool: "Write",
      path: "src/a.ts",
      diff: expect.stringContaining("+export const a"),
    });
    await api.answer(agent.run.id, { id: pending.id, ...answer });
    return writing;
  };
  expect(await decide({ approve: false, text: "Not there" })).toMatchObject({
    isError: true,
    text: expect.stringMatching(/rejected.*Not there/),
  });
  expect((await agent.call("Read", { file_path: "src/a.ts" })).isError).toBe(true);
  expect((await decide({ approve: true })).isError).toBe(false);
  await api.cancel(agent.run.id);
  const results = (await service.events(agent.run.id)).filter(({ type }) => type === "tool_result");
  expect(results.map(({ outcome }) => outcome)).toEqual(["done", "failed", "rejected", "failed", "done"]);
  expect(results.at(-1).step).toEqual({ verb: "add", object: "the code for a" });
});

test("a plan changes nothing and ends in the plan", async () => {
  const project = await service.project();
  const agent = await service.edit(project.id, { mode: "plan" });
  expect((await agent.client.listTools()).tools.map((tool) => tool.name)).not.toContain("Write");
  expect((await agent.call("Write", { file_path: "src/a.ts", content: "" })).text).toContain("plan mode");
  await agent.done("1. Add a footer");
  expect(await api.run(agent.run.id)).toMatchObject({
    status: "succeeded",
    plan: "1. Add a footer",
    commit: null,
  });
  expect((await api.project(project.id)).head).toBe(project.head);
});

test("events have rising ids, end with the final status, and resume from any id", async () => {
  const agent = await service.scaffold({ prompt: "Odd \0 text \ud800" });
  const live = service.events(agent.run.id);
  await agent.write({ ...smallApp(), "src/odd.txt": "\0\ud800" });
  await agent.done();
  const events = await live;

  expect(events.map((event) => event.eventId)).toEqual(events.map((_, index) => index + 1));
  expect(new Set(events.map((event) => event.type))).toEqual(
    new Set(["status", "tool_call", "tool_result", "gate", "commit"]),
  );
  expect(events.at(-1)).toMatchObject({ type: "status", status: "succeeded" });
  expect(await Array.fromAsync(api.events(agent.run.id, { after: 3 }))).toEqual(events.slice(3));
  expect(await Array.fromAsync(api.events(agent.run.id, { after: events.length }))).toEqual([]);
});
