// @tags again-on-shared-store
import { Webhook } from "standardwebhooks";
import { afterAll, expect, test, vi } from "vitest";
import { StagewrightClient } from "../../../src/api/client.ts";
import { startFakeAnthropic, use } from "../../support/fake-anthropic.ts";
import { scratchDir } from "../../support/folders.ts";
import { git, gitUrl } from "../../support/git.ts";
import { serveOnLoopback } from "../../support/loopback.ts";
import { agentFor, smallApp } from "../../support/mcp-agent.ts";
import { getByHost, policyDir, startTestService } from "../../support/service.ts";

const sharedFolder = scratchDir();
const model = await startFakeAnthropic();
afterAll(() => model.close());
const service = await startTestService({
  ...model.env,
  STAGEWRIGHT_CONCURRENCY: "1",
  STAGEWRIGHT_POLICY_DIR: policyDir({
    "accounts.json": { webhookFirstRetrySeconds: 1 },
    "files.json": { outsideFolders: [sharedFolder] },
  }),
});
const admin = service.api;
const external = { prompt: "An app", agent: "external" };

async function newUser(settings = {}) {
  const account = await admin.createAccount({ name: "A user", ...settings });
  const { key, id: keyId } = await admin.createKey(account.id);
  const send = (path, init = {}) =>
    service.fetch(path, {
      ...init,
      headers: { authorization: `Bearer ${key}`, "content-type": "application/json" },
    });
  return { account, key, keyId, send, api: new StagewrightClient({ url: service.url, token: key }) };
}

const [owner, stranger] = [await newUser(), await newUser()];
const agent = await agentFor(await owner.api.scaffold(external, { idempotencyKey: "same" }));
await agent.write(smallApp());
await agent.done();
const project = await owner.api.project(agent.run.projectId);

test("on every route, another account's project or run is as absent as one that doesn't exist", async () => {
  const { paths } = await (await fetch(`${service.url}/openapi.json`)).json();
  const open = [];
  for (const [path, methods] of Object.entries(paths)) {
    for (const method of Object.keys(methods).filter((name) => methods[name].security?.length !== 0)) {
      const ids = {
        projects: [project.id, project.name],
        runs: [agent.run.id],
        accounts: [owner.account.id],
      }[path.split("/")[2]];
      for (const id of path.includes("{id}") ? (ids ?? [agent.run.id]) : [""]) {
        const init = { method: method.toUpperCase(), body: method === "get" ? undefined : "{}" };
        const response =
          path === "/v1/demo"
            ? { status: 202 }
            : await stranger.send(path.replace("{id}", id).replace(/\{\w+\}/g, "x"), init);
        if (/^\/v1\/(projects|runs)\/\{id\}/.test(path)) {
          expect(`${path} ${(await response.json()).error?.code}`).toMatch(/ (project|run)_not_found$/);
        } else if (![401, 403].includes(response.status)) {
          open.push(`${method} ${path}`);
        }
      }
    }
  }
  expect(open.sort()).toEqual([
    "delete /v1/session",
    "get /v1/projects",
    "get /v1/service",
    "post /v1/demo",
    "post /v1/projects/import",
    "post /v1/scaffold",
    "post /v1/session",
    "post /v1/sql/check",
  ]);
  expect((await stranger.api.projects()).projects).toEqual([]);
  expect((await admin.projects()).projects).toEqual([{ ...project, accountId: owner.account.id }]);
});

test("an account clones, exports and imports its own, and shares no idempotency key or stage", async () => {
  await git(scratchDir(), "clone", gitUrl(service, project.id, owner.key));
  await expect(git(scratchDir(), "clone", gitUrl(service, project.id, stranger.key))).rejects.toThrow(
    /not found/,
  );
  expect((await stranger.api.importZip(await owner.api.exportZip(project.id))).accountId).toBe(
    stranger.account.id,
  );
  const theirs = await stranger.api.scaffold(external, { idempotencyKey: "same" });
  expect(theirs.id).not.toBe(agent.run.id);
  await stranger.api.cancel(theirs.id);

  const editing = await agentFor(await owner.api.edit(project.id, external));
  await editing.write({ "public/draft.txt": "unfinished" });
  expect((await getByHost(`${editing.run.stageUrl}draft.txt`)).body).toBe("unfinished");
  const guessed = editing.run.stageUrl.replace(/stage-\w+/, "stage-000000000000");
  expect((await getByHost(`${guessed}draft.txt`)).body).not.toBe("unfinished");
  await owner.api.cancel(editing.run.id);
});

test("an account reaches neither the operator's folders nor private addresses", async () => {
  const url = service.url.replace("http:", "https:");
  const attempts = [
    () => owner.api.importGit({ gitUrl: service.url }),
    () => owner.api.importGit({ gitUrl: url }),
    () => owner.api.push(project.id, { url }),
    () =>
      owner.api.connectSupabase(project.id, {
        mode: "paste",
        url,
        anonKey: "sb_publishable_abcdefghijklmnop",
      }),
  ];
  for (const attempt of attempts) {
    await expect(attempt()).rejects.toMatchObject({ code: "address_not_allowed" });
  }
  const team = await agentFor(await owner.api.edit(project.id, { ...external, profile: "team" }));
  expect((await team.call("list_dir", { path: sharedFolder })).text).toContain("outside the project");
  await owner.api.cancel(team.run.id);
});

test("a key is shown once, is masked in a prompt, and stops working when revoked", async () => {
  const user = await newUser();
  expect(JSON.stringify(await admin.keys(user.account.id))).not.toContain(user.key);
  const run = await user.api.scaffold({ ...external, prompt: `Use ${user.key}` });
  expect((await user.api.cancel(run.id)).prompt).toBe("Use [secret removed]");
  await admin.revokeKey(user.account.id, user.keyId);
  await expect(user.api.account()).rejects.toMatchObject({ status: 401 });

  await expect(admin.deleteAccount(user.account.id)).rejects.toMatchObject({ status: 409 });
  await admin.deleteProject(run.projectId);
  await admin.deleteAccount(user.account.id);
  expect((await admin.accounts()).accounts.map(({ id }) => id)).not.toContain(user.account.id);
});

test("each limit answers 429 with Retry-After, and usage outlasts its project", async () => {
  const refusal = async (response) => [
    response.status,
    (await response.json()).error.code,
    Number(response.headers.get("retry-after")) > 0,
  ];
  const scaffold = (user, request) =>
    user.send("/v1/scaffold", { method: "POST", body: JSON.stringify(request) });

  const hasty = await newUser({ limits: { requestsPerMinute: 2 } });
  await Promise.all([hasty.api.projects(), hasty.api.projects()]);
  expect(await refusal(await hasty.send("/v1/projects"))).toEqual([429, "rate_limited", true]);

  const busy = await newUser({ limits: { concurrentRuns: 1 } });
  const [accepted, refused] = (await Promise.all([scaffold(busy, external), scaffold(busy, external)])).sort(
    (a, b) => a.status - b.status,
  );
  expect(await refusal(refused)).toEqual([429, "too_many_runs", true]);
  await busy.api.cancel((await accepted.json()).id);

  const wordy = await newUser({ limits: { tokensPerDay: 300 } });
  model.script([use("auth_pattern")]);
  const run = await service.ended((await wordy.api.scaffold({ prompt: "An app", limits: { turns: 2 } })).id);
  await wordy.api.deleteProject(run.projectId);
  expect(await wordy.api.usage()).toEqual([{ day: expect.any(String), runs: 1, ...run.usage }]);
  expect(await refusal(await scaffold(wordy, { prompt: "An app" }))).toEqual([429, "out_of_tokens", true]);
  await admin.updateAccount(wordy.account.id, { limits: {} });
  expect((await wordy.api.account()).limits.tokensPerDay).toBe(20_000_000);
});

test("one account's backlog doesn't hold up another", async () => {
  const greedy = await newUser({ limits: { concurrentRuns: 10 } });
  const backlog = [];
  for (let count = 0; count < 6; count += 1) {
    backlog.push(await greedy.api.scaffold(external));
  }
  const modest = await stranger.api.scaffold(external);
  const running = (run) =>
    vi.waitFor(async () => expect((await admin.run(run.id)).status).toBe("running"), { timeout: 20_000 });
  for (const run of [backlog[0], backlog[1], modest, ...backlog.slice(2)]) {
    await running(run);
    await admin.cancel(run.id);
  }
});

test("webhooks are signed, carry the URL's password, and are retried under the same id", async () => {
  const received = [];
  const webhookUrl = await serveOnLoopback(async (request) => {
    received.push({ body: await request.text(), headers: Object.fromEntries(request.headers) });
    return new Response("", { status: received.length === 1 ? 500 : 200 });
  });
  const user = await newUser({ webhookUrl: webhookUrl.replace("//", "//me:word@") });
  const asking = await agentFor(await user.api.scaffold(external));
  const asked = asking.call("ask_human", { question: "Which \0 colour?" });
  await vi.waitFor(() => expect(received).toHaveLength(2), { timeout: 30_000 });
  await user.api.cancel(asking.run.id);
  await asked;
  await vi.waitFor(() => expect(received).toHaveLength(3), { timeout: 30_000 });

  const notices = received.map(({ body, headers }) =>
    new Webhook(user.account.webhookSecret).verify(body, headers),
  );
  expect(notices.map(({ type, data }) => [type, data.status])).toEqual([
    ["run.waiting", "waiting"],
    ["run.waiting", "waiting"],
    ["run.ended", "cancelled"],
  ]);
  expect(received[1].headers["webhook-id"]).toBe(received[0].headers["webhook-id"]);
  expect(received[0].headers.authorization).toBe(`Basic ${btoa("me:word")}`);
  expect(await user.api.account()).not.toHaveProperty("webhookSecret");
});
