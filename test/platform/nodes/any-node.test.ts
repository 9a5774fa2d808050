import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { StagewrightClient } from "../../../src/api/client.ts";
import { scratchDir } from "../../support/folders.ts";
import { cloneOf, git } from "../../support/git.ts";
import { agentFor, greeting, smallApp } from "../../support/mcp-agent.ts";
import {
  getByHost,
  newInstallation,
  spawnCli,
  spawnService,
  spawnWorker,
  startTestService,
  TOKEN,
} from "../../support/service.ts";
import { listening, NOTES, signedUp, visitorOf } from "../../support/supabase-client.ts";

const GREETING = "src/components/Greeting.tsx";
const external = { prompt: "An app", agent: "external" };

const installation = await newInstallation("shared");
const onItsOwnDisk = (more = {}) => ({ ...installation, STAGEWRIGHT_DATA_DIR: scratchDir(), ...more });
const apiOnly = () => onItsOwnDisk({ STAGEWRIGHT_CONCURRENCY: "0" });
const [one, other, worker] = await Promise.all([
  startTestService(apiOnly()),
  startTestService(apiOnly()),
  spawnWorker(onItsOwnDisk()),
]);

const agentVia = (node, run) => agentFor({ ...run, mcp: { ...run.mcp, url: `${node.url}/mcp/${run.id}` } });

test("a run that one node took and a worker holds is driven, watched, asked and previewed through another", async () => {
  const run = await one.api.scaffold(external);
  const watching = other.events(run.id);
  const agent = await agentVia(other, run);
  await agent.write(smallApp("Staged"));
  expect((await getByHost((await other.api.run(run.id)).stageUrl)).status).toBe(200);

  const asking = agent.call("ask_human", { question: "Which colour?" });
  const { pending } = await one.api.run(run.id, { wait: 60 });
  await expect(one.api.answer(run.id, { id: "other", text: "Red" })).rejects.toMatchObject({
    code: "not_pending",
  });
  await expect(other.api.edit(run.projectId, external)).rejects.toMatchObject({ code: "run_active" });
  expect(await one.api.answer(run.id, { id: pending.id, text: "Blue" })).toMatchObject({ status: "running" });
  expect((await asking).text).toContain("Blue");
  expect((await (await one.fetch(`/v1/runs/${run.id}/timeline`)).json()).spans.length).toBeGreaterThan(2);

  await agent.done();
  const events = await watching;
  expect(events.map(({ eventId }) => eventId)).toEqual(events.map((_, index) => index + 1));
  expect(await one.events(run.id)).toEqual(events);
  for (const node of [one, other]) {
    const project = await node.api.project(run.projectId);
    expect(project.head).toBe((await node.api.run(run.id)).commit);
    expect((await getByHost(project.previewUrl)).status).toBe(200);
  }
  const deploy = await one.api.deploy(run.projectId);
  expect((await getByHost((await other.api.getDeploy(run.projectId, deploy.id, 100)).stableUrl)).status).toBe(
    200,
  );
});

test("a cancel on any node ends the run, and its draft is continued from another", async () => {
  const agent = await one.scaffold();
  await agent.write(smallApp("Kept"));
  expect(await other.api.cancel(agent.run.id)).toMatchObject({
    status: "cancelled",
    draft: expect.any(String),
  });
  await (await agentFor(await other.api.continue(agent.run.id))).done();
  expect(await one.text(agent.run.projectId, GREETING)).toContain("Kept");
});

test("a push to one node is fetched from another and reaches the run, and a stale one is refused", async () => {
  const project = await one.project();
  const [first, second] = [await cloneOf(one, project.id), await cloneOf(other, project.id)];
  const agent = await one.edit(project.id);
  await agent.write({ [GREETING]: greeting("By the agent") });
  const pushed = await first.push({ "notes.md": "By a person" });
  await git(second.dir, "commit", "--allow-empty", "-m", "Stale");
  await expect(git(second.dir, "push", "--force")).rejects.toThrow("non-fast-forward");
  expect((await other.api.project(project.id)).head).toBe(pushed);

  await agent.done();
  for (const { dataDir } of [one, other, worker]) {
    rmSync(join(dataDir, "repositories"), { recursive: true });
  }
  const { dir } = await cloneOf(other, project.id);
  expect(await git(dir, "rev-parse", "HEAD^")).toBe(pushed);
  await git(dir, "fsck", "--strict");
});

test("an app's changes are heard on any node, and its rows and files outlive the node that wrote them", async () => {
  const { id: projectId } = await one.project();
  const doomed = await spawnService(apiOnly());
  const ann = await signedUp(await doomed.api.supabase(projectId), "ann@example.com");
  const { session } = (await ann.auth.getSession()).data;
  const annVia = async (node) => {
    const client = visitorOf(await node.api.supabase(projectId));
    await client.auth.setSession(session);
    return client;
  };

  const editor = await one.edit(projectId);
  const bucket = `insert into storage.buckets (id, name) values ('files', 'files');
    create policy own_files on storage.objects for all to authenticated
      using (bucket_id = 'files' and owner_id = (select auth.uid())::text)
      with check (bucket_id = 'files' and owner_id = (select auth.uid())::text);`;
  await editor.mustPass("db_migrate", {
    name: "notes",
    sql: `${NOTES}${bucket} alter publication supabase_realtime add table notes;`,
  });
  await editor.done();
  await ann.from("notes").insert({ body: "first" }).throwOnError();
  const second = await one.edit(projectId);
  const refused = await second.call("db_migrate", {
    name: "title",
    sql: "alter table notes add check (body <> 'first')",
  });
  expect(refused).toMatchObject({ isError: true, text: expect.stringContaining("Nothing was applied") });
  await one.api.cancel(second.run.id);
  const watcher = await annVia(one);
  const heard = await listening(watcher.channel("notes"), "postgres_changes", {
    event: "*",
    schema: "public",
  });
  await (await annVia(other)).from("notes").insert({ body: "second" }).throwOnError();
  await expect.poll(() => heard).toMatchObject([{ new: { body: "second" } }]);
  await watcher.removeAllChannels();
  expect((await ann.storage.from("files").upload("a.txt", "A file")).error).toBeNull();

  await doomed.stop("SIGKILL");
  rmSync(doomed.dataDir, { recursive: true, maxRetries: 5 });
  const later = await annVia(one);
  expect((await later.from("notes").select("body").order("id")).data).toEqual([
    { body: "first" },
    { body: "second" },
  ]);
  expect(await (await later.storage.from("files").download("a.txt")).data.text()).toBe("A file");
});

test("a background server is listed, reached and stopped from any node, and sees no pass", async () => {
  const agent = await one.scaffold({ profile: "team" });
  const command = `node -e 'require("http").createServer((q, s) => s.end(Object.keys(q.headers).join())).listen(5198)'`;
  const starting = agent.mustPass("execute_command", { command, background: true });
  await other.api.answer(agent.run.id, {
    id: (await other.api.run(agent.run.id, { wait: 60 })).pending.id,
    approve: true,
  });
  await starting;
  await one.api.cancel(agent.run.id);

  const path = `/v1/projects/${agent.run.projectId}/servers`;
  const [server] = (await (await other.fetch(path)).json()).servers;
  const url = new URL(server.url);
  url.port = new URL((await other.api.project(agent.run.projectId)).previewUrl).port;
  expect((await getByHost(url)).body.split(",").sort()).toEqual([
    "accept",
    "connection",
    "host",
    "x-forwarded-for",
  ]);
  expect((await one.fetch(`${path}/${server.id}`, { method: "DELETE" })).status).toBe(204);
  expect(await (await other.fetch(path)).json()).toEqual({ servers: [] });
});

test("limits and idempotency keys hold across nodes", async () => {
  const same = await Promise.all(
    [one, other, one].map(({ api }) => api.scaffold(external, { idempotencyKey: "once" })),
  );
  expect(new Set(same.map(({ id }) => id)).size).toBe(1);

  const account = await one.api.createAccount({
    name: "A user",
    limits: { concurrentRuns: 1, requestsPerMinute: 4 },
  });
  const { key } = await one.api.createKey(account.id);
  const clients = [one, other, one, other].map(({ url }) => new StagewrightClient({ url, token: key }));
  const outcomes = await Promise.all(
    clients.map((client) =>
      client.scaffold(external).then(
        () => "started",
        ({ code }) => code,
      ),
    ),
  );
  expect(outcomes.sort()).toEqual(["started", "too_many_runs", "too_many_runs", "too_many_runs"]);
  await expect(clients[0].projects()).rejects.toMatchObject({ code: "rate_limited" });
});

test("a worker's port has health and metrics, and nothing else without a node's pass", async () => {
  expect((await fetch(`${worker.url}/healthz`)).status).toBe(200);
  expect((await fetch(`${worker.url}/metrics`)).status).toBe(401);
  await vi.waitFor(
    async () => expect(await (await worker.fetch("/metrics")).text()).toMatch(/^stagewright_runs_held 2$/m),
    { timeout: 30_000 },
  );
  const headers = {
    "x-stagewright-pass": TOKEN,
    "x-stagewright-errand": encodeURIComponent('{"name":"cancel"}'),
  };
  expect((await fetch(worker.url, { method: "POST", headers })).status).toBe(404);
  expect((await worker.fetch("/v1/projects")).status).toBe(404);
});

test("with no token set, every node has the same made one, and the command line finds a node", async () => {
  const env = onItsOwnDisk({ STAGEWRIGHT_API_TOKEN: "", STAGEWRIGHT_CONCURRENCY: "0" });
  const nodes = [await spawnService(env), await spawnService(env)];
  await vi.waitFor(() => expect(nodes[1].output.stdout).toContain("token="), { timeout: 30_000 });
  const [first, second] = nodes.map(({ output }) => /token=(\S+)/.exec(output.stdout)[1]);
  expect(second).toBe(first);
  expect(await spawnCli(["list"], nodes[0].env).exited).toMatchObject({ code: 0, stderr: "" });
});

test("a wrong set-up is refused with its fix, and no password is shown", async () => {
  const empty = await newInstallation("shared");
  const cases = [
    [{ STAGEWRIGHT_S3_BUCKET: "" }, "Set both"],
    [{ STAGEWRIGHT_DATABASE_URL: "mysql://localhost/db" }, "postgres://"],
    [
      { STAGEWRIGHT_DATABASE_URL: `${installation.STAGEWRIGHT_DATABASE_URL}_missing` },
      "Check STAGEWRIGHT_DATABASE_URL",
    ],
    [{ STAGEWRIGHT_S3_BUCKET: "missing" }, 'the bucket "missing" exists'],
    [{ STAGEWRIGHT_S3_SECRET_ACCESS_KEY: "wrong" }, "STAGEWRIGHT_S3_*"],
    [{ STAGEWRIGHT_S3_BUCKET: empty.STAGEWRIGHT_S3_BUCKET }, "belongs with another bucket"],
    [{ STAGEWRIGHT_DATABASE_URL: empty.STAGEWRIGHT_DATABASE_URL }, "projects that the database doesn't know"],
  ];
  for (const [wrong, fix] of cases) {
    const { message } = await startTestService(onItsOwnDisk(wrong)).catch((error) => error);
    expect(message).toContain(fix);
    expect(message).not.toContain("password-of");
  }
  const doctor = await spawnCli(["doctor"], { ...one.env, STAGEWRIGHT_S3_BUCKET: "missing" }).exited;
  expect(doctor).toMatchObject({ code: 1, stdout: expect.stringMatching(/✗ Store.*"missing" exists/) });
  const alone = await spawnCli(["worker"], { STAGEWRIGHT_DATA_DIR: scratchDir() }).exited;
  expect(alone).toMatchObject({ code: 2, stderr: expect.stringContaining("Set STAGEWRIGHT_DATABASE_URL") });
});
