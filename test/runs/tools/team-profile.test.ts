import { readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { say, startFakeAnthropic, use } from "../../support/fake-anthropic.ts";
import { scratchDir } from "../../support/folders.ts";
import { writeFiles } from "../../support/git.ts";
import { serveOnLoopback } from "../../support/loopback.ts";
import { smallApp } from "../../support/mcp-agent.ts";
import { countProcesses } from "../../support/processes.ts";
import { getByHost, policyDir, startTestService } from "../../support/service.ts";
import { button, expectAccessible, openStudio, sendPrompt } from "../../support/studio.ts";

const [shared, unshared] = [scratchDir(), scratchDir()];
writeFiles(shared, { "brand/colours.txt": "teal", ".env": "hidden" });
writeFiles(unshared, { "private.txt": "private" });
symlinkSync(unshared, join(shared, "link"));

const model = await startFakeAnthropic();
const site = await serveOnLoopback((request) => new Response(`Page ${new URL(request.url).pathname}`));
const tidier = {
  description: "Tidies.",
  prompt: "Tidy up.",
  tools: ["list_dir", "create_directory", "delete_file", "move_file", "delete_directory"],
};
const policies = policyDir({
  "roles.json": { tidier },
  "files.json": { outsideFolders: [shared] },
  "commands.json": { silentSeconds: 3 },
  "web.json": { allowPrivate: [new URL(site).host] },
});
const service = await startTestService({ ...model.env, STAGEWRIGHT_POLICY_DIR: policies });
afterAll(() => model.close());
const { api } = service;
const team = { profile: "team" };
const creates = Object.entries(smallApp()).map(([path, content]) => use("create_file", { path, content }));
const SERVER = `node -e 'require("http").createServer((q, r) => r.end("served " + q.url)).listen(5199, () => console.log("up"))'`;

/** Makes a call that must wait for the user, answers it, and gives both. */
async function answering(agent, name, input, answer = { approve: true }) {
  const calling = agent.call(name, input);
  const { pending } = await api.run(agent.run.id, { wait: 30 });
  await api.answer(agent.run.id, { id: pending.id, ...answer });
  return { pending, ...(await calling) };
}

test("a planner, a builder and a reviewer share one stage, one budget and one commit", async () => {
  model.script(
    [
      use("create_file", { path: "src/a.ts", content: "" }),
      use("write_document", { name: "Plan", kind: "plan", content: "- [ ] Greet" }),
      use("handoff_to_agent", { agent: "builder", message: "Follow the plan" }),
    ],
    [...creates, use("ask_agent", { agent: "reviewer", question: "Is it sound?" })],
    [use("read_file", { path: "src/App.tsx" }), use("task_complete", { summary: "Not mine to end" })],
    [say("It is sound.")],
    [
      use("edit_document", { name: "Plan", changes: [{ old_string: "[ ]", new_string: "[x]" }] }),
      use("task_complete", { summary: "Greet" }),
    ],
  );
  const run = await service.ended(
    (await api.scaffold({ ...team, role: "planner", prompt: "A greeting" })).id,
  );

  expect(run).toMatchObject({ status: "succeeded", turns: 5, role: "builder", summary: "Greet" });
  expect(model.requests.map(({ system }) => /You are the (\w+)/.exec(system[0].text)[1])).toEqual([
    "planner",
    "builder",
    "reviewer",
    "reviewer",
    "builder",
  ]);
  expect(JSON.stringify(model.requests[1].messages)).toContain("Follow the plan");
  expect(JSON.stringify(model.requests[4].messages.at(-1))).toContain("It is sound.");
  expect((await api.files(run.projectId)).map(({ path }) => path)).not.toContain("src/a.ts");
  expect(await api.commits(run.projectId)).toHaveLength(1);
  expect(await api.documents(run.projectId)).toMatchObject([
    { name: "Plan", kind: "plan", content: "- [x] Greet" },
  ]);
});

test.each([
  ["handoff_to_agent", { message: "Yours" }],
  ["ask_agent", { question: "What do you think?" }],
])("agents that go in a circle with %s hit the cap", async (name, input) => {
  model.respondWith(({ system }) => [
    use(name, { ...input, agent: system[0].text.includes("You are the builder") ? "reviewer" : "builder" }),
  ]);
  const run = await service.ended(
    (await api.scaffold({ ...team, prompt: "A greeting", limits: { turns: 6 } })).id,
  );
  expect([run.reason, model.requests.length]).toEqual(["turn_cap", 6]);
});

test("a task that is not possible ends with the agent's reason and keeps the draft", async () => {
  const agent = await service.scaffold(team);
  await agent.mustPass("create_file", { path: "src/a.ts", content: "" });
  expect((await agent.call("task_complete", { summary: "Done" })).text).toMatch(
    /call task_complete again.*App\.tsx/s,
  );
  await agent.mustPass("task_complete", { status: "not_possible", summary: "It needs a printer." });
  expect(await api.run(agent.run.id)).toMatchObject({
    status: "failed",
    reason: "not_possible",
    message: expect.stringContaining("printer"),
    draft: expect.any(String),
  });
});

test("edit_file makes all of its changes or none", async () => {
  const agent = await service.scaffold(team);
  await agent.mustPass("create_file", { path: "a.txt", content: "one\r\ntwo\r\ntwo\r\n" });
  const first = { old_string: "one", new_string: "1" };
  expect(
    (
      await agent.call("edit_file", {
        path: "a.txt",
        changes: [first, { old_string: "two", new_string: "2" }],
      })
    ).text,
  ).toMatch(/Change 2.*2 places/);
  await agent.mustPass("edit_file", {
    path: "a.txt",
    changes: [first, { old_string: "two\ntwo", new_string: "2" }],
  });
  expect((await agent.mustPass("search_files", { pattern: "^\\d$", path: "a.txt" })).text).toBe(
    "a.txt:1:1\na.txt:2:2",
  );
  await api.cancel(agent.run.id);
});

test("deleting and moving need a role that has them and an approval, and a folder one every time", async () => {
  const agent = await service.scaffold(team);
  for (const path of ["a/1.txt", "a/2.txt", "a/3.txt", "b/1.txt"]) {
    await agent.mustPass("create_file", { path, content: "" });
  }
  expect((await agent.call("delete_file", { path: "a/1.txt" })).text).toContain("The builder has no tool");
  await agent.mustPass("handoff_to_agent", { agent: "tidier", message: "Tidy" });
  for (const [name, input] of [
    ["delete_directory", { path: "." }],
    ["delete_directory", { path: "src" }],
    ["delete_file", { path: "package.json" }],
    ["move_file", { source: "a/1.txt", destination: ".npmrc" }],
  ]) {
    expect((await agent.call(name, input)).text).toMatch(/root can never|protected/);
  }

  const all = { approve: true, approveAll: true };
  await answering(agent, "delete_file", { path: "a/1.txt" }, all);
  await agent.mustPass("delete_file", { path: "a/2.txt" });
  await answering(agent, "move_file", { source: "a/3.txt", destination: "c/3.txt" });
  expect((await answering(agent, "delete_directory", { path: "b" }, all)).isError).toBe(false);
  expect((await answering(agent, "delete_directory", { path: "c" }, { approve: false })).isError).toBe(true);
  await agent.mustPass("create_directory", { path: "d" });
  expect((await agent.mustPass("list_dir")).text.match(/^\w\/$/gm)).toEqual(["c/", "d/"]);
  await api.cancel(agent.run.id);
});

test("deleting a folder takes the empty folders inside it too", async () => {
  const agent = await service.scaffold(team);
  await agent.mustPass("create_file", { path: "a/1.txt", content: "" });
  await agent.mustPass("handoff_to_agent", { agent: "tidier", message: "Tidy" });
  for (const path of ["a/inner", "b/inner", "bb"]) {
    await agent.mustPass("create_directory", { path });
  }
  const folders = async () => (await agent.mustPass("list_dir")).text.match(/^[ab]+\/$/gm);
  await answering(agent, "delete_directory", { path: "a" });
  expect(await folders()).toEqual(["b/", "bb/"]);
  await answering(agent, "delete_directory", { path: "b" });
  expect(await folders()).toEqual(["bb/"]);
  await api.cancel(agent.run.id);
});

test("an outside folder is readable only if listed and approved, and leads nowhere else", async () => {
  const agent = await service.scaffold(team);
  const read = (path) => agent.call("read_file", { path });
  for (const path of [join(unshared, "private.txt"), `${shared}/../x`, `${shared}-sibling/x`]) {
    expect((await read(path)).text).toContain("outside the project");
  }
  expect((await answering(agent, "list_dir", { path: shared }, { approve: false })).isError).toBe(true);
  expect(await answering(agent, "list_dir", { path: shared })).toMatchObject({
    pending: { path: shared },
    text: "brand/",
  });
  expect((await read(join(shared, "brand/colours.txt"))).text).toContain("teal");
  expect([
    (await read(join(shared, "link/private.txt"))).isError,
    (await read(join(shared, ".env"))).isError,
  ]).toEqual([true, true]);
  expect((await agent.call("create_file", { path: join(shared, "new.txt"), content: "" })).isError).toBe(
    true,
  );
  await api.cancel(agent.run.id);
});

test("approving all covers one program, and a failed command waits for a change", async () => {
  const agent = await service.scaffold(team);
  const run = (command) => agent.call("execute_command", { command });
  const first = await answering(
    agent,
    "execute_command",
    { command: "cat package.json" },
    { approve: true, approveAll: true },
  );
  expect(first).toMatchObject({ pending: { scope: "cat" }, text: expect.stringContaining("react") });
  expect(
    (await answering(agent, "execute_command", { command: "cat package.json; id" }, { approve: false }))
      .pending.scope,
  ).toBeUndefined();

  expect(await run("cat a.txt")).toMatchObject({
    isError: true,
    text: expect.stringContaining("Exit code 1"),
  });
  expect((await run("cat a.txt")).text).toContain("just failed");
  await agent.mustPass("create_file", { path: "a.txt", content: "here" });
  expect((await run("cat a.txt")).text).toBe("here");
  await api.cancel(agent.run.id);
});

test("long output is cut for the model and kept for the user, and a silent command is stopped", async () => {
  const agent = await service.scaffold(team);
  const { text } = await answering(agent, "execute_command", { command: "seq 1 3000000" });
  expect(text).toMatch(/^1\n2\n.*left out.*3000000$/s);
  expect(text.length).toBeLessThan(20_100);
  expect((await answering(agent, "execute_command", { command: "echo begun; sleep 100" })).text).toMatch(
    /begun.*3 seconds without output/s,
  );

  await api.cancel(agent.run.id);
  const events = await service.events(agent.run.id);
  const kept = await (
    await service.fetch(
      `/v1/runs/${agent.run.id}/outputs/${events.find(({ outputId }) => outputId).outputId}`,
    )
  ).text();
  expect(Math.round(kept.length / 2 ** 20)).toBe(10);
  expect(events).toContainEqual(expect.objectContaining({ type: "output", text: "begun\n" }));
});

test("a secret reaches commands, and never the model, an event, git or the disk in the clear", async () => {
  const value = "open sesame 4711".padEnd(103, "0123456789");
  const agent = await service.scaffold(team);
  const asked = await answering(
    agent,
    "ask_user",
    { question: "Your key?", type: "secret", name: "SHOP_KEY" },
    { text: value },
  );
  expect(asked).toMatchObject({
    pending: { secret: "SHOP_KEY" },
    text: expect.stringContaining("$SHOP_KEY"),
  });
  const command =
    'echo "$SHOP_KEY"; echo -n "$SHOP_KEY" | wc -c; echo "$SHOP_KEY" | base64; echo "$SHOP_KEY" > src/key.txt; sleep 0.4';
  const { text } = await answering(agent, "execute_command", { command });
  expect(text).toMatch(
    /^\[secret SHOP_KEY\]\n103\n\[secret SHOP_KEY\]\n\[secret SHOP_KEY\].*Undone:\n- src\/key\.txt/s,
  );

  expect((await api.cancel(agent.run.id)).draft).toBeNull();
  const unapproved = await service.edit(agent.run.projectId, { profile: "studio" });
  expect((await unapproved.mustPass("Bash", { command: 'echo "[$SHOP_KEY]"' })).text).toBe("[]");
  await api.cancel(unapproved.run.id);
  expect(await api.secretNames(agent.run.projectId)).toEqual(["SHOP_KEY"]);
  expect(JSON.stringify(await service.events(agent.run.id))).not.toContain(value);
  const stored = readdirSync(service.dataDir, { recursive: true }).map((name) => join(service.dataDir, name));
  expect(stored.filter((file) => statSync(file).isFile() && readFileSync(file).includes(value))).toEqual([]);
});

test("web_fetch is off, asks unless the user wrote the link, or is on", async () => {
  const asking = await service.scaffold({ ...team, prompt: `Copy the look of ${site}/mine.` });
  expect((await asking.mustPass("web_fetch", { url: `${site}/mine` })).text).toContain("Page /mine");
  expect(
    await answering(asking, "web_fetch", { url: `${site}/mine?and=more` }, { approve: false }),
  ).toMatchObject({ isError: true, pending: { url: `${site}/mine?and=more` } });

  const [on, off] = [
    await service.scaffold({ ...team, webFetch: "on" }),
    await service.scaffold({ ...team, webFetch: "off", prompt: site }),
  ];
  expect([
    (await on.call("web_fetch", { url: site })).isError,
    (await off.call("web_fetch", { url: site })).isError,
  ]).toEqual([false, true]);
  await Promise.all([asking, on, off].map(({ run }) => api.cancel(run.id)));
});

test("the studio shows who acts, the approval, the plan and the server, which outlives its run until stopped", async () => {
  model.script(
    [
      use("write_document", { name: "Launch plan", kind: "plan", content: "1. Serve **it**" }),
      use("handoff_to_agent", { agent: "builder", message: "Start a server" }),
    ],
    [
      ...creates,
      use("execute_command", { command: "ls src" }),
      use("execute_command", { command: SERVER, background: true }),
      use("task_complete", { summary: "Serve" }),
    ],
  );
  const page = await openStudio(service);
  await page.getByLabel("Profile").selectOption("team");
  await page.getByLabel("First role").selectOption("planner");
  await sendPrompt(page, "A served greeting");
  await page.getByText("The builder takes over").waitFor();
  await button(page, "Approve ls for this run").waitFor();
  await expectAccessible(page, "team-approval");
  await button(page, "Approve ls for this run").click();
  await page.getByLabel("Command").getByText("createServer").waitFor();
  await button(page, /^Approve Enter/).click();
  await page.getByText(/^Verified/).waitFor();

  await page.getByRole("link", { name: "Plans & tools" }).click();
  await page.getByText("Serve it").waitFor();
  const url = await page.getByRole("link", { name: "Open", exact: true }).getAttribute("href");
  expect((await getByHost(`${url}a?b`)).body).toBe("served /a?b");
  await expectAccessible(page, "team");
  await button(page, "Stop server").click();
  await page.getByText("Nothing is running").waitFor();
  expect(countProcesses("listen(5199")).toBe(0);
});

test("a background command that fails says so, and one that runs stops with the service", async () => {
  const agent = await service.scaffold(team);
  expect(
    (await answering(agent, "execute_command", { command: "echo broken; exit 3", background: true })).text,
  ).toMatch(/exit code 3.*broken/s);
  expect((await answering(agent, "execute_command", { command: SERVER, background: true })).text).toContain(
    "--server-",
  );
  expect(countProcesses("listen(5199")).toBeGreaterThan(0);
  await service.close();
  expect(countProcesses("listen(5199")).toBe(0);
});
