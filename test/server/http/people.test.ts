// @tags again-on-shared-store
import { describe, expect, test } from "vitest";
import { StagewrightClient } from "../../../src/api/client.ts";
import { newPage } from "../../support/browser.ts";
import { scratchDir } from "../../support/folders.ts";
import { git, gitUrl, writeFiles } from "../../support/git.ts";
import { agentFor, greeting, smallApp } from "../../support/mcp-agent.ts";
import { getByHost, startTestService, TOKEN } from "../../support/service.ts";
import { button, expectAccessible, tab } from "../../support/studio.ts";

const service = await startTestService();
const { api } = service;
const GREETING = "src/components/Greeting.tsx";
const external = { prompt: "A greeting", agent: "external" };

const account = await api.createAccount({ name: "Olga", limits: { requestsPerMinute: 10_000 } });
const ownerKey = (await api.createKey(account.id)).key;
const owner = new StagewrightClient({ url: service.url, token: ownerKey });
const first = await agentFor(await owner.scaffold(external));
await first.write(smallApp());
await first.done();
const { projectId } = first.run;
const people = owner.people(projectId);

const open = (url, headers = {}) => fetch(url, { redirect: "manual", headers });

async function join(name, role, id = projectId) {
  const member = await api.people(id).invite({ name, role });
  const cookie = (await open(member.signInUrl)).headers.get("set-cookie").split(";")[0];
  const answer = await fetch(`${service.url}/v1/projects/${id}/members/me/key`, {
    method: "POST",
    headers: { cookie },
  });
  const { key } = await answer.json();
  return { ...member, cookie, key, api: new StagewrightClient({ url: service.url, token: key }) };
}

const [eve, vic] = [await join("Ève O'Neil", "editor"), await join("Vic", "viewer")];

describe("access", () => {
  test("every route lets in those whom it declares, and nobody else", async () => {
    const other = await api.scaffold(external);
    await api.cancel(other.id);
    const neighbour = await api.createAccount({ name: "Ned", limits: { requestsPerMinute: 10_000 } });
    const keys = {
      nobody: "no-such-key",
      memberElsewhere: (await join("Max", "editor", other.projectId)).key,
      otherAccount: (await api.createKey(neighbour.id)).key,
      viewer: (await join("Val", "viewer")).key,
      editor: (await join("Ed", "editor")).key,
      owner: ownerKey,
      admin: TOKEN,
    };
    const letIn = {
      signed_in: Object.keys(keys).slice(1),
      account: ["otherAccount", "owner", "admin"],
      own_account: ["otherAccount", "owner", "admin"],
      viewer: ["viewer", "editor", "owner", "admin"],
      editor: ["editor", "owner", "admin"],
      owner: ["owner", "admin"],
      admin: ["admin"],
    };
    const refusals =
      /^(unauthorized|admin_only|account_only|owner_only|editors_only|(project|run)_not_found)$/;
    const { paths } = await (await service.fetch("/openapi.json")).json();
    const routes = Object.entries(paths).flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, route]) => ({
        method: method.toUpperCase(),
        path,
        need: route["x-access"],
      })),
    );
    const wrong = [];
    for (const { method, path, need } of routes.filter((route) => route.need !== "anyone")) {
      const isInProject = /^\/v1\/(projects|runs)\/\{id\}/.test(path);
      const id = path.startsWith("/v1/runs") ? first.run.id : isInProject ? projectId : "me";
      const url = service.url + path.replace("{id}", id).replace(/\{\w+\}/g, "x");
      for (const [who, key] of Object.entries(keys)) {
        for (const query of isInProject ? ["", "?env=live", "?env=preview&env=live"] : [""]) {
          const mayEnter = letIn[query ? "owner" : need].includes(who);
          // What is let in would happen, unless its body is refused first.
          const wouldAct = method === "DELETE" || /\/(demo|renew|key|advisories)$/.test(path);
          if (!mayEnter || !(wouldAct || query || who === "admin")) {
            const response = await fetch(url + query, {
              method,
              headers: { authorization: `Bearer ${key}`, "content-type": "application/json" },
              body: method === "GET" ? undefined : "{",
            });
            const code = response.ok ? await response.body?.cancel() : (await response.json()).error.code;
            if (refusals.test(code ?? "") === mayEnter) {
              wrong.push(`${who}: ${method} ${path}${query} gave ${response.status} ${code}`);
            }
          }
        }
      }
    }
    expect(wrong).toEqual([]);

    const needing = (...needs) => routes.filter(({ need }) => needs.includes(need));
    const named = (list) =>
      list.map(({ method, path }) => `${method} ${path.replace("/v1/projects/{id}", "")}`).sort();
    expect(named(needing("anyone"))).toEqual([
      "GET /.well-known/agent-card.json",
      "GET /healthz",
      "GET /supabase/callback",
      "POST /mcp/{id}",
    ]);
    // The git transfer asks for more when it is a push.
    expect(named(needing("viewer").filter(({ method }) => method !== "GET"))).toEqual([
      "POST /git/{service}",
      "POST /members/me/key",
      "POST /test-users",
    ]);
    const ownersAlone = /\/(deploys|site|env|secrets|auth|remote|push|snapshots|refresh|database\/import)\b/;
    expect(named(needing("viewer", "editor").filter(({ path }) => ownersAlone.test(path)))).toEqual([]);
  });

  test("an invitation works once, and a chat app's look at it doesn't spend it", async () => {
    const { id, signInUrl } = await people.invite({ name: "Ina", role: "viewer" });
    const statusOf = async () => (await people.members()).find((member) => member.id === id).status;
    expect(
      (await open(signInUrl, { "user-agent": "Slackbot-LinkExpanding 1.0" })).headers.has("set-cookie"),
    ).toBe(false);
    expect(await statusOf()).toBe("invited");

    const answers = await Promise.all([open(signInUrl), open(signInUrl)]);
    expect(answers.map(({ headers }) => [headers.get("location"), headers.has("set-cookie")]).sort()).toEqual(
      [
        ["/?link=spent", false],
        [`/projects/${projectId}`, true],
      ],
    );
    expect(await statusOf()).toBe("joined");
    expect(JSON.stringify(await people.members())).not.toContain("swk_");
    expect((await vic.api.projects()).projects).toMatchObject([{ id: projectId, you: { role: "viewer" } }]);
    const fromPreview = { cookie: vic.cookie, "sec-fetch-site": "same-site" };
    expect((await getByHost(`${service.url}/v1/projects`, fromPreview)).status).toBe(401);
  });

  test("a viewer clones, and only an editor pushes", async () => {
    const dir = scratchDir();
    await git(dir, "clone", gitUrl(service, projectId, vic.key), ".");
    writeFiles(dir, { "notes.md": "Hello\n" });
    await git(dir, "add", ".");
    await git(dir, "commit", "-m", "Add notes");
    await expect(git(dir, "push")).rejects.toThrow(/403/);
    await git(dir, "push", gitUrl(service, projectId, eve.key), "main");
    expect(await service.text(projectId, "notes.md")).toBe("Hello\n");
  });
});

describe("two people", () => {
  test("a second person's prompt waits its turn, and prompts, answers and commits carry names", async () => {
    const owners = await agentFor(await owner.edit(projectId, external));
    const waiting = await eve.api.edit(projectId, external);
    await expect(eve.api.edit(projectId, external)).rejects.toMatchObject({ code: "run_active" });
    await expect(owner.edit(projectId, external)).rejects.toMatchObject({ code: "run_active" });

    const asked = owners.call("ask_human", { question: "Which word?" });
    const { pending } = await vic.api.run(owners.run.id, { wait: 30 });
    await eve.api.answer(owners.run.id, { id: pending.id, text: "Hi" });
    await asked;
    await owners.write({ [GREETING]: greeting("Hi") });
    expect(await vic.api.run(waiting.id)).toMatchObject({
      status: "queued",
      author: eve.name,
      memberId: eve.id,
    });
    await owners.done("Say hi");
    expect(await service.events(owners.run.id)).toContainEqual(
      expect.objectContaining({ type: "answered", author: eve.name }),
    );

    const eves = await agentFor(waiting);
    expect((await eves.mustPass("Read", { file_path: GREETING })).text).toContain("Hi");
    await eves.write({ [GREETING]: greeting("Hey") });
    await eves.mustPass("builder_done", { summary: "Say hey", lastingWish: "Greet people informally." });
    await service.ended(waiting.id);
    await eve.api.saveFile(projectId, "notes.md", "Bye\n");
    await api.saveFile(projectId, "notes.md", "Bye now\n");
    expect((await api.commits(projectId)).slice(0, 4).map(({ author }) => author)).toEqual([
      "Stagewright",
      eve.name,
      eve.name,
      "Olga",
    ]);
  });

  test("the studio shows each person what is theirs", async () => {
    const page = await newPage({ viewport: { width: 1440, height: 900 } });
    await page.goto(`${service.url}/signin?token=${ownerKey}&project=${projectId}`);
    await button(page, "Add to the instructions").click();
    await page.getByText("In the instructions: Greet people informally.").waitFor();
    expect(await service.text(projectId, "AGENTS.md")).toBe("Greet people informally.\n");
    await tab(page, "Settings");
    await page.getByLabel("File or folder").fill("src/components");
    await button(page, "Lock").click();
    await page.getByLabel("Their name").fill("Pat");
    await button(page, "Invite").click();
    const link = /http\S+/.exec(await page.getByRole("figure", { name: "Invitation link" }).innerText())[0];
    await expectAccessible(page, "people");
    await button(page, "Unlock src/components").click();
    await expect.poll(() => people.locks()).toEqual([]);
    await page.context().close();

    const pats = await newPage({ viewport: { width: 1440, height: 900 } });
    const refused = [];
    pats.on("response", (response) => response.status() === 403 && refused.push(response.url()));
    await pats.goto(link);
    await pats.getByText(eve.name, { exact: true }).waitFor();
    expect(await button(pats, "Publish").isDisabled()).toBe(true);
    for (const name of ["Code", "Database", "Plans & tools", "History", "Settings"]) {
      await tab(pats, name);
      await pats
        .getByRole("status", { name: /Loading/ })
        .first()
        .waitFor({ state: "detached" });
    }
    await button(pats, "Make a key").waitFor();
    await expectAccessible(pats, "member");
    expect(refused).toEqual([]);
    await pats.context().close();
  });

  test("removing someone ends their streams, their run, their keys and the preview's address", async () => {
    const rex = await join("Rex", "editor");
    const { previewUrl } = await rex.api.project(projectId);
    const owners = await agentFor(await owner.edit(projectId, external));
    const secret = owners.call("ask_human", { question: "The key?", secrets: ["STRIPE_KEY"] });
    const { pending } = await rex.api.run(owners.run.id, { wait: 30 });
    await expect(
      rex.api.answer(owners.run.id, { id: pending.id, text: "sk_test_mine" }),
    ).rejects.toMatchObject({ code: "owner_only" });
    const own = await rex.api.edit(projectId, external);
    const stream = await fetch(`${service.url}/v1/runs/${owners.run.id}/events`, {
      headers: { cookie: rex.cookie },
    });
    const ending = stream.text().catch(() => "cut");

    await people.remove(rex.id);
    expect(await ending).toBe("cut");
    expect((await api.run(own.id)).status).toBe("cancelled");
    expect((await api.run(owners.run.id)).status).toBe("waiting");
    await expect(rex.api.project(projectId)).rejects.toMatchObject({ status: 401 });
    await expect(git(scratchDir(), "clone", gitUrl(service, projectId, rex.key), ".")).rejects.toThrow(
      /Authentication/,
    );
    expect((await getByHost(previewUrl)).status).toBe(404);
    await api.cancel(owners.run.id);
    await secret;
  });
});

describe("locks", () => {
  test("they hold for every tool, from the moment that they are set", async () => {
    const agent = await service.edit(projectId, { profile: "studio" });
    await agent.write({ [GREETING]: greeting("Too early"), "src/lib/price.ts": "export const price = 1;\n" });
    const paths = ["./src/components/", "package.json", "src/App.tsx", "supabase/migrations"];
    expect(await people.setLocks(paths)).toEqual([
      "package.json",
      "src/App.tsx",
      "src/components",
      "supabase/migrations",
    ]);
    await expect(people.setLocks(["../x"])).rejects.toMatchObject({ status: 400 });

    for (const file_path of [GREETING, "src/Components/New.tsx", "src/App.ts"]) {
      expect((await agent.call("Write", { file_path, content: "export {};\n" })).text).toMatch(
        /the owner has locked/,
      );
    }
    const migration = {
      name: "notes",
      sql: "create table notes (id int primary key); alter table notes enable row level security;",
    };
    expect((await agent.call("db_migrate", migration)).text).toMatch(
      /the owner has locked supabase\/migrations/,
    );
    const command = await agent.call("Bash", { command: "rm src/App.tsx && echo x > made.txt" });
    expect(command.text).toMatch(/Changed:\n- made\.txt[\s\S]*Undone:\n- src\/App\.tsx: .*locked/);

    expect((await agent.call("builder_done", { summary: "Add a price" })).text).toMatch(
      /Greeting\.tsx, so your changes there were taken back/,
    );
    await people.setLocks(["src/components"]);
    await agent.write({ "src/App.tsx": `${smallApp()["src/App.tsx"]}\n` });
    await agent.done("Add a price");
    expect(await service.text(projectId, GREETING)).toContain("Hey");
    await owner.saveFile(projectId, GREETING, greeting("By hand"));
  });
});
