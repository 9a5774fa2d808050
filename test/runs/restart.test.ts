import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { startFakeAnthropic, writes } from "../support/fake-anthropic.ts";
import { repoRoot, scratchDir } from "../support/folders.ts";
import { agentFor, greeting } from "../support/mcp-agent.ts";
import { getByHost, spawnCli, spawnService, startTestService } from "../support/service.ts";

const GREETING = "src/components/Greeting.tsx";

test("after a kill, projects and events are whole, drafts are kept and queued runs go on", async () => {
  const first = await spawnService({ STAGEWRIGHT_CONCURRENCY: "2" });
  const project = await first.project();
  const cutOff = await first.edit(project.id);
  await cutOff.write({ [GREETING]: greeting("Unfinished") });

  // This run's commit reaches main, and the process dies before it can say so.
  const other = await first.project();
  const almost = await first.edit(other.id);
  await almost.mustPass("auth_pattern");
  const identity = ["-c", "user.name=Test", "-c", "user.email=test@localhost"];
  const git = (...args) =>
    execFileSync(
      "git",
      [...identity, "--git-dir", join(first.dataDir, "repositories", `${other.id}.git`), ...args],
      { encoding: "utf8" },
    ).trim();
  const landed = git(
    "commit-tree",
    "main^{tree}",
    "-p",
    "main",
    "-m",
    `Land it\n\nStagewright-Run: ${almost.run.id}`,
  );
  git("update-ref", "refs/heads/main", landed);
  const queued = await first.api.scaffold({ prompt: "Later", agent: "external" });

  const second = await spawnCli(["serve"], first.env).exited;
  expect(second).toMatchObject({ code: 1, stderr: expect.stringContaining("already using") });
  await first.stop("SIGKILL");
  writeFileSync(join(first.dataDir, "repositories", `${project.id}.git`, "refs/heads/main.lock"), "");

  const service = await startTestService({ STAGEWRIGHT_DATA_DIR: first.dataDir });
  expect(await service.api.run(cutOff.run.id)).toMatchObject({ status: "failed", reason: "interrupted" });
  expect((await service.events(cutOff.run.id)).map((event) => event.type)).toEqual([
    "status",
    "status",
    "tool_call",
    "tool_result",
    "status",
  ]);
  expect(await service.api.run(almost.run.id)).toMatchObject({ status: "succeeded", commit: landed });
  const reopened = await service.api.project(project.id);
  expect(reopened.head).toBe(project.head);
  expect((await getByHost(reopened.previewUrl)).status).toBe(200);

  await (await agentFor(await service.api.continue(cutOff.run.id))).done();
  expect(await service.text(project.id, GREETING)).toContain("Unfinished");
  const waited = await agentFor({ mcp: { ...queued.mcp, url: `${service.url}/mcp/${queued.id}` } });
  await waited.mustPass("auth_pattern");
  await service.api.cancel(queued.id);
  expect(readdirSync(join(service.dataDir, "stages"))).toEqual([]);
});

test("stopping the service interrupts its runs and keeps their drafts", async () => {
  const first = await spawnService();
  const agent = await first.scaffold();
  await agent.write({ [GREETING]: greeting("Unfinished") });
  expect(await first.stop("SIGTERM")).toMatchObject({ code: 0, stderr: "" });

  const service = await startTestService({ STAGEWRIGHT_DATA_DIR: first.dataDir });
  const run = await service.api.run(agent.run.id);
  expect(run.reason).toBe("interrupted");
  expect(await service.text(run.projectId, GREETING, run.draft)).toContain("Unfinished");
});

test("a built-in run outlasts a stop and three deaths, and the fourth ends it with its draft", async () => {
  const model = await startFakeAnthropic();
  onTestFinished(() => model.close());
  model.script(writes({ [GREETING]: greeting("Unfinished") }), { blocks: [], hang: true });
  let service = await spawnService(model.env);
  const { id, projectId } = await service.api.scaffold({ prompt: "An app" });
  for (const [index, signal] of ["SIGINT", "SIGKILL", "SIGKILL", "SIGKILL", "SIGKILL"].entries()) {
    await vi.waitUntil(() => model.requests.length === index + 2, { timeout: 30_000 });
    expect(model.requests.at(-1)).toEqual(model.requests[1]);
    await service.stop(signal);
    service = await spawnService(service.env);
  }
  const run = await service.api.run(id);
  expect(run).toMatchObject({ reason: "interrupted", turns: 2 });
  expect(await service.text(projectId, GREETING, run.draft)).toContain("Unfinished");
});

test("a run whose template was removed doesn't stop the start, and is recovered when it is back", async () => {
  const templates = scratchDir();
  cpSync(join(repoRoot, "templates/vite-react"), join(templates, "mine"), { recursive: true });
  const first = await spawnService({ STAGEWRIGHT_TEMPLATE_DIR: templates });
  const agent = await first.scaffold({ template: "mine" });
  await agent.write({ [GREETING]: greeting("Unfinished") });
  await first.stop("SIGKILL");

  const without = await spawnService({ STAGEWRIGHT_DATA_DIR: first.dataDir });
  expect((await without.stop()).stderr).toContain(agent.run.id);
  const again = await startTestService(first.env);
  expect(await again.api.run(agent.run.id)).toMatchObject({
    reason: "interrupted",
    draft: expect.any(String),
  });
});

test("a data folder of a newer format is refused untouched", async () => {
  const dir = scratchDir();
  writeFileSync(join(dir, "format"), "99\n");
  await expect(startTestService({ STAGEWRIGHT_DATA_DIR: dir })).rejects.toThrow(/format 99.*Upgrade/);
  expect(readdirSync(dir).sort()).toEqual(["format", "lock"]);
});
