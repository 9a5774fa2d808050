import { rmSync } from "node:fs";
import { afterAll, afterEach, expect, test, vi } from "vitest";
import { expectSound, scriptRun, trap } from "../../server/faults/scenario.ts";
import { done, startFakeAnthropic, turnOf, use, writes } from "../../support/fake-anthropic.ts";
import { scratchDir } from "../../support/folders.ts";
import { smallApp } from "../../support/mcp-agent.ts";
import { newInstallation, spawnWorker, startTestService } from "../../support/service.ts";

const GREETING = "src/components/Greeting.tsx";
const model = await startFakeAnthropic();
afterAll(() => model.close());
const installation = { ...(await newInstallation("shared")), ...model.env };
const service = await startTestService({ ...installation, STAGEWRIGHT_CONCURRENCY: "0" });
const { api } = service;

const workers = [];
afterEach(() => Promise.all(workers.splice(0).map((worker) => worker.stop("SIGKILL"))));

async function newWorker(env = {}, node = undefined) {
  workers.push(await spawnWorker({ ...installation, STAGEWRIGHT_DATA_DIR: scratchDir(), ...env }, node));
  return workers.at(-1);
}

/** A worker that freezes with a run's commit made and checked, just before it is published. */
async function frozenWithACommit() {
  const fault = trap();
  const worker = await newWorker(fault.env, fault.node);
  scriptRun(model, "By the frozen worker");
  fault.arm({ point: "about to publish a commit", signal: "SIGSTOP" });
  const run = await api.scaffold({ prompt: "An app" });
  await fault.sprung();
  async function thaw() {
    worker.child.kill("SIGCONT");
    await vi.waitFor(
      async () => expect(await (await worker.fetch("/metrics")).text()).toContain("stagewright_runs_held 0"),
      { timeout: 60_000 },
    );
  }
  return { run, thaw };
}

test("a worker that lost its lease can't commit, and the one that took over does", async () => {
  const { run, thaw } = await frozenWithACommit();
  const asked = Promise.withResolvers();
  const released = Promise.withResolvers();
  model.respondWith(async () => {
    asked.resolve();
    await released.promise;
    return [done("By the successor")];
  });
  await newWorker();
  await asked.promise;

  // Main is still where the frozen worker saw it, so only its lost lease stands in its way.
  await thaw();
  expect((await api.project(run.projectId)).head).toBeNull();
  released.resolve();
  const ended = await service.ended(run.id);
  expect(ended).toMatchObject({ status: "succeeded", summary: "By the successor", turns: 4 });
  expect(model.requests.map(turnOf)).toEqual([3]);
  await expectSound(service, run.projectId, { commits: [ended.commit] });
});

test("a run on a frozen worker can be cancelled, and main stays as it was when the worker wakes", async () => {
  const { run, thaw } = await frozenWithACommit();
  const cancelled = await api.cancel(run.id);
  expect(await service.text(run.projectId, GREETING, cancelled.draft)).toContain("By the frozen worker");
  await thaw();
  expect(await api.run(run.id)).toEqual(cancelled);
  expect((await api.project(run.projectId)).head).toBeNull();
});

test("when a worker dies with its disk, an external run ends with every acknowledged write in its draft", async () => {
  const doomed = await newWorker();
  const agent = await service.scaffold();
  await agent.write(smallApp("Acknowledged"));
  await doomed.stop("SIGKILL");
  rmSync(doomed.dataDir, { recursive: true });
  expect(await agent.call("Glob", { pattern: "*" })).toMatchObject({
    isError: true,
    text: expect.stringContaining("worker stopped"),
  });

  await newWorker();
  const run = await service.ended(agent.run.id);
  expect(run.reason).toBe("interrupted");
  expect(await service.text(run.projectId, GREETING, run.draft)).toContain("Acknowledged");
});

test("SIGTERM lets a run end, takes no new one, and moves an idle external run to the next worker", async () => {
  const draining = await newWorker({ STAGEWRIGHT_DRAIN_SECONDS: "100" });
  const agent = await service.scaffold();
  await agent.write(smallApp("Moved"));
  const released = Promise.withResolvers();
  model.respondWith(() => released.promise.then(() => [...writes(smallApp()), done()]));
  const slow = await api.scaffold({ prompt: "Slow" });
  await vi.waitUntil(() => model.requests.length > 0, { timeout: 30_000 });

  const exited = draining.stop("SIGTERM");
  await vi.waitFor(async () => expect((await fetch(`${draining.url}/healthz`)).status).toBe(503), {
    timeout: 10_000,
  });
  const later = await api.scaffold({ prompt: "Later" });
  await vi.waitFor(async () => expect((await api.run(agent.run.id)).status).toBe("queued"), {
    timeout: 30_000,
  });
  released.resolve();
  expect(await exited).toMatchObject({ code: 0, stderr: "" });
  expect((await api.run(slow.id)).status).toBe("succeeded");
  expect(await api.cancel(later.id)).toMatchObject({ startedAt: null });

  const finishing = agent.done();
  await newWorker();
  await finishing;
  expect(await service.text(agent.run.projectId, GREETING)).toContain("Moved");
});

test("a run that outlasts the drain goes on elsewhere with its role, answers and conversation", async () => {
  const draining = await newWorker({ STAGEWRIGHT_DRAIN_SECONDS: "0.2" });
  model.script(
    [use("handoff_to_agent", { agent: "builder", message: "Build it blue" })],
    [use("ask_user", { question: "Which word?" })],
    { blocks: [], hang: true },
  );
  const { id } = await api.scaffold({ prompt: "An app", profile: "team", role: "planner" });
  await api.answer(id, { id: (await api.run(id, { wait: 60 })).pending.id, text: "Marmalade" });
  await vi.waitUntil(() => model.openStreams() === 1 && model.requests.length === 3, { timeout: 30_000 });
  const cutOff = model.requests.at(-1);
  expect((await draining.stop("SIGTERM")).code).toBe(0);
  expect(await api.run(id)).toMatchObject({ status: "queued", role: "builder" });

  model.script({ blocks: [], hang: true });
  await newWorker();
  await vi.waitUntil(() => model.requests.length > 0, { timeout: 30_000 });
  expect(model.requests[0]).toEqual(cutOff);
  expect(JSON.stringify(cutOff)).toMatch(/Build it blue.*Marmalade/);
  expect(await api.cancel(id)).toMatchObject({ status: "cancelled", turns: 3 });
});
