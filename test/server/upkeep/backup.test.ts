import { createHash } from "node:crypto";
import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Webhook } from "standardwebhooks";
import { create, extract } from "tar";
import { afterAll, expect, test, vi } from "vitest";
import { StagewrightClient } from "../../../src/api/client.ts";
import { deepTest, sample } from "../../support/depth.ts";
import { startFakeAnthropic, turnOf } from "../../support/fake-anthropic.ts";
import { scratchDir } from "../../support/folders.ts";
import { cloneOf, git } from "../../support/git.ts";
import { serveOnLoopback } from "../../support/loopback.ts";
import { agentFor } from "../../support/mcp-agent.ts";
import { expectAllOf65828ef, facts, releasedBackup, releasedFolder } from "../../support/released-data.ts";
import { getByHost, newInstallation, spawnCli, startTestService, testEnv } from "../../support/service.ts";
import { visitorOf } from "../../support/supabase-client.ts";
import { scriptRun } from "../faults/scenario.ts";

const PNG =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const model = await startFakeAnthropic();
afterAll(() => model.close());

const cli = async (args, installation) => spawnCli(args, await testEnv(installation)).exited;

async function backUp(installation) {
  const file = join(scratchDir(), "backup.tar.gz");
  expect(await cli(["backup", file], installation)).toMatchObject({ code: 0, stderr: "" });
  return file;
}

async function restored(file, setUp, settings = {}) {
  const installation = await newInstallation(setUp);
  expect(await cli(["restore", file], installation)).toMatchObject({ code: 0, stderr: "" });
  return startTestService({ ...installation, ...model.env, ...settings });
}

/** All that the API and the app show of an installation, less the ports. */
async function everythingIn(service) {
  const { api } = service;
  const { projects } = await api.projects();
  const seen = { projects, accounts: await api.accounts(), each: [] };
  for (const { id, accountId } of projects) {
    const [runs, deploys] = [await api.runs(id), await api.deploys(id)];
    seen.each.push(runs, deploys, await api.commits(id), await api.documents(id), await api.secretNames(id));
    seen.each.push(
      await api.supabase(id),
      accountId && [await api.keys(accountId), await api.usage(accountId)],
    );
    for (const run of runs) {
      seen.each.push(
        await service.events(run.id),
        await api.timeline(run.id),
        run.draft && (await api.files(id, run.draft)),
      );
      seen.each.push(
        run.images.length > 0 &&
          (await (await service.fetch(`/v1/runs/${run.id}/images/0`)).bytes()).toString(),
      );
    }
    seen.each.push(deploys[0] && (await getByHost(deploys[0].stableUrl)).body);
  }
  return JSON.parse(JSON.stringify(seen).replace(/(localhost|127\.0\.0\.1):\d+/g, "$1"));
}

async function habitsIn(service, projectId) {
  const visitor = visitorOf(await service.api.supabase(projectId, "live"));
  await visitor.auth.signInWithPassword({ email: "user@example.com", password: "fixture-password" });
  return { visitor, rows: (await visitor.from("habits").select().order("name").throwOnError()).data };
}

test("a running installation moves to Postgres and S3 and back, with nothing lost", async () => {
  const first = await startTestService(releasedFolder("format-1"));
  const [project] = (await first.api.projects()).projects;
  const { key } = await first.api.createKey(project.accountId);
  const odd = await first.api.scaffold({
    prompt: "NUL \0, half a pair \ud83d, é, line \u2028 and paragraph \u2029 separators, \u0085\r",
    agent: "external",
    images: [{ mediaType: "image/png", data: PNG }],
  });
  await first.api.cancel(odd.id);
  const { rows } = await habitsIn(first, project.id);
  expect(rows).toHaveLength(1);

  const file = await backUp(first.env);
  expect(statSync(file).mode & 0o077).toBe(0);
  const second = await restored(file, "shared");
  expect(await everythingIn(second)).toEqual(await everythingIn(first));
  const moved = await habitsIn(second, project.id);
  expect(moved.rows).toEqual(rows);
  await moved.visitor.from("habits").insert({ name: "Added after the move" }).throwOnError();

  const [cancelled] = await second.api.runs(project.id);
  const owner = new StagewrightClient({ url: second.url, token: key });
  const agent = await agentFor(await owner.continue(cancelled.id));
  const asking = agent.mustPass("execute_command", { command: "echo $SHOP_KEY" });
  await owner.answer(agent.run.id, {
    id: (await owner.run(agent.run.id, { wait: 60 })).pending.id,
    approve: true,
  });
  expect((await asking).text).toContain("[secret SHOP_KEY]");
  await agent.mustPass("task_complete", { summary: "Add a note" });
  const deploy = await owner.deploy(project.id);
  expect(await owner.getDeploy(project.id, deploy.id, 100)).toMatchObject({ live: true });
  expect((await second.api.runs(project.id))[0].id).toBe(agent.run.id);

  const third = await restored(await backUp(second.env), "embedded");
  expect(await everythingIn(third)).toEqual(await everythingIn(second));
  expect((await habitsIn(third, project.id)).rows).toHaveLength(2);
  await git((await cloneOf(third, project.id)).dir, "fsck", "--strict");
}, 480_000);

test("a run that was under way at the backup goes on after the restore", async () => {
  const first = await startTestService({ ...(await newInstallation("embedded")), ...model.env });
  scriptRun(model, "Resumed", { onTurn: (turn) => (turn === 3 ? new Promise(() => {}) : undefined) });
  const { id } = await first.api.scaffold({ prompt: "An app" });
  await vi.waitUntil(() => model.requests.length === 4, { timeout: 60_000 });
  expect((await first.fetch("/backup", { method: "POST" })).status).toBe(401);
  const file = await backUp(first.env);
  await first.api.cancel(id);

  scriptRun(model, "Resumed");
  const second = await restored(file, "shared");
  expect((await second.ended(id)).status).toBe("succeeded");
  expect(model.requests.map(turnOf)).toEqual([3]);
  expect(await cli(["restore", file], second.env)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("Stop them"),
  });
});

test("a webhook that wasn't taken yet is sent after the restore, and one that was is not", async () => {
  const received = [];
  const webhookUrl = await serveOnLoopback(async (request) => {
    const body = await request.text();
    received.push({ body, headers: Object.fromEntries(request.headers) });
    return new Response("", { status: JSON.parse(body).data.prompt === "Taken" ? 200 : 503 });
  });
  const first = await startTestService(await newInstallation("embedded"));
  const account = await first.api.createAccount({ name: "A user", webhookUrl });
  const owner = new StagewrightClient({ url: first.url, token: (await first.api.createKey(account.id)).key });
  for (const [index, prompt] of ["Taken", "Refused"].entries()) {
    await owner.cancel((await owner.scaffold({ prompt, agent: "external" })).id);
    await vi.waitUntil(() => received.length > index, { timeout: 30_000 });
  }
  await first.close();
  const refused = received.splice(0)[1];

  await restored(await backUp(first.env), "shared");
  await vi.waitUntil(() => received.length > 1, { timeout: 60_000 });
  for (const { body, headers } of received) {
    expect(headers["webhook-id"]).toBe(refused.headers["webhook-id"]);
    expect(new Webhook(account.webhookSecret).verify(body, headers)).toEqual(JSON.parse(refused.body));
  }
});

test("a backup that the running service can't finish leaves no file", async () => {
  const service = await startTestService(releasedFolder("format-1"));
  const [{ id }] = (await service.api.projects()).projects;
  rmSync(join(service.dataDir, "repositories", `${id}.git`, "objects"), { recursive: true });
  const dir = scratchDir();
  const outcome = await cli(["backup", join(dir, "backup.tar.gz")], service.env);
  expect(outcome).toMatchObject({ code: 1, stderr: expect.stringContaining("No backup was made") });
  expect(readdirSync(dir)).toEqual([]);
});

// With throwaway keys. Never make it again: it stands for what users have.
test("a stored backup of format 1 restores whole", async () => {
  const service = await restored(fileURLToPath(new URL("format-1.backup.tar.gz", import.meta.url)), "shared");
  const [project] = (await service.api.projects()).projects;
  const [cancelled, built] = await service.api.runs(project.id);
  expect(built).toMatchObject({ status: "succeeded", commit: project.head });
  expect(await service.text(project.id, "src/components/Greeting.tsx", cancelled.draft)).toContain("A draft");
  expect((await service.events(built.id)).at(-1).status).toBe("succeeded");
  expect(await service.api.keys(project.accountId)).toHaveLength(1);
});

deepTest("a stored backup of d53d397 brings back a published app with its rows", async () => {
  const service = await restored(await releasedBackup("d53d397"), "embedded");
  const [{ id }] = (await service.api.projects()).projects;
  const [deploy] = await service.api.deploys(id);
  expect((await getByHost(deploy.stableUrl)).status).toBe(200);
  expect((await habitsIn(service, id)).rows).toMatchObject([{ name: "Water the plants" }]);
});

test("a stored backup of 65828ef restores whole", async () => {
  await expectAllOf65828ef(
    await restored(await releasedBackup("65828ef"), "embedded", { STAGEWRIGHT_API_TOKEN: "" }),
  );
});

test("a stored backup of format 2, made from that data, restores whole", async () => {
  const service = await restored(await releasedBackup("format-2"), "embedded", { STAGEWRIGHT_API_TOKEN: "" });
  const people = service.api.people(facts.published.id);
  expect([await people.members(), await people.locks()]).toMatchObject([
    [{ role: "editor" }],
    ["src/App.tsx"],
  ]);
  await expectAllOf65828ef(service);
});

test("a damaged or newer backup, a full target and a cut-off restore are each refused with the fix", async () => {
  const source = releasedFolder("format-1");
  const file = await backUp(source);
  const bytes = readFileSync(file);
  const target = await newInstallation("embedded");
  const refusal = async (args, installation = target) => {
    const { code, stderr } = await cli(args, installation);
    return `${code} ${stderr}`;
  };
  const variant = (content) => {
    const other = join(scratchDir(), "other.tar.gz");
    writeFileSync(other, content);
    return other;
  };
  async function edited(path, edit) {
    const [cwd, other] = [scratchDir(), variant("")];
    await extract({ file, cwd });
    writeFileSync(join(cwd, path(cwd)), edit(readFileSync(join(cwd, path(cwd)), "utf8")));
    await create({ file: other, cwd, gzip: true }, ["."]);
    return other;
  }

  const flipped = Buffer.from(bytes);
  flipped[bytes.length >> 1] ^= 1;
  for (const damaged of sample([bytes.subarray(0, -5), flipped, ""], (content) => content === flipped)) {
    expect(await refusal(["restore", variant(damaged)])).toMatch(/^1 .*not a whole Stagewright backup/);
  }
  const newer = await edited(
    () => "manifest.json",
    (text) => text.replace('"format":2', '"format":3'),
  );
  expect(await refusal(["restore", newer])).toMatch(/^1 .*newer Stagewright/);
  expect(await refusal(["restore", file], source)).toMatch(/^1 .*nothing was changed/);
  expect(await refusal(["backup", file], source)).toMatch(/^2 .*exists already/);
  expect(await refusal(["backup", `${file}.2`], { STAGEWRIGHT_DATA_DIR: scratchDir() })).toMatch(
    /^1 .*no Stagewright data/,
  );

  const packOf = (cwd) =>
    `projects/${JSON.parse(readFileSync(join(cwd, "manifest.json"))).projects[0]}/repository.pack`;
  expect(await refusal(["restore", await edited(packOf, () => "no pack")])).toContain("Nothing was restored");
  // With the right checksum it passes the check, and git refuses it halfway through the restore.
  const signed = Buffer.concat([Buffer.from("no pack"), createHash("sha1").update("no pack").digest()]);
  expect(await refusal(["restore", await edited(packOf, () => signed)])).toMatch(/^1 /);
  await expect(startTestService(target)).rejects.toThrow("restore was cut off");
  expect(await refusal(["restore", file])).toBe("0 ");
  expect((await (await startTestService(target)).api.projects()).projects).toHaveLength(1);
});
