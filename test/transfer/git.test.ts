// @tags again-on-shared-store
import { chmodSync, lstatSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchDir } from "../support/folders.ts";
import { cloneOf, git, gitUrl, startGitHost, writeFiles } from "../support/git.ts";
import { agentFor, greeting } from "../support/mcp-agent.ts";
import { startTestService } from "../support/service.ts";

const service = await startTestService();
const { api } = service;
const GREETING = "src/components/Greeting.tsx";

test("a clone needs the token, gets no drafts, and can't rewrite history", async () => {
  const project = await service.project();
  const drafting = await service.edit(project.id);
  await drafting.write({ "src/a.ts": "" });
  await api.cancel(drafting.run.id);
  await expect(git(scratchDir(), "clone", gitUrl(service, project.id, "wrong"))).rejects.toThrow(
    /Authentication failed/,
  );

  const { dir } = await cloneOf(service, project.id);
  expect(await git(dir, "ls-remote")).toBe(`${project.head}\tHEAD\n${project.head}\trefs/heads/main`);
  await git(dir, "commit", "--amend", "-m", "Rewritten");
  await expect(git(dir, "push", "--force")).rejects.toThrow(/non-fast-forward/);
});

test("a push during a run is merged under the run's one commit, and checked with it", async () => {
  const project = await service.project();
  const agent = await service.edit(project.id);
  await agent.write({ [GREETING]: `import { mine } from "@/mine";\n${greeting("From the agent {mine}")}` });
  const clone = await cloneOf(service, project.id);
  await clone.push({ "src/mine.ts": "export const other = 1;\n" });

  expect(await agent.call("builder_done", { summary: "Greet" })).toMatchObject({
    isError: true,
    text: expect.stringContaining("mine"),
  });
  const pushed = await clone.push({ "src/mine.ts": "export const mine = 1;\n" });
  await agent.done();
  expect((await api.commits(project.id))[0]).toMatchObject({ parent: pushed, runId: agent.run.id });
  expect(await service.text(project.id, GREETING)).toContain("From the agent");
  expect(await service.text(project.id, "src/mine.ts")).toContain("= 1");
});

test("faults that were pushed earlier don't block an edit, and new ones do", async () => {
  const project = await service.project();
  const key = `sb_secret_${"a1".repeat(12)}`;
  await (await cloneOf(service, project.id)).push({
    ".github/ci.yml": `key: ${key}\n`,
    "src/old.ts": "export const a: number = '';\n",
  });
  const agent = await service.edit(project.id);
  await agent.write({ "src/old.ts": "export const b: number = '';\nexport const a: number = '';\n" });
  const { text } = await agent.call("builder_done", { summary: "More" });
  expect(text.match(/^- src\/old\.ts/gm)).toHaveLength(1);
  expect(text).toContain("there before this change remain: 1. src/old.ts");
  await agent.write({ "src/old.ts": "export const b = 1;\nexport const a: number = '';\n" });
  await agent.done();
  expect((await api.run(agent.run.id)).gates.find(({ gate }) => gate === "types").note).toContain(
    "remain: 1",
  );
});

test("a push to the same lines fails the run, and continuing it shows both sides", async () => {
  const project = await service.project();
  const agent = await service.edit(project.id);
  await agent.write({ [GREETING]: greeting("From the agent"), "README.md": "Agent\n" });
  const pushed = await (await cloneOf(service, project.id)).push({
    [GREETING]: greeting("From a person"),
    "README.md": "Person\n",
  });
  await agent.call("builder_done", { summary: "Greet" });
  expect(await api.run(agent.run.id)).toMatchObject({
    status: "failed",
    reason: "conflict",
    draft: expect.any(String),
  });
  expect((await api.project(project.id)).head).toBe(pushed);

  const resumed = await agentFor(await api.continue(agent.run.id));
  expect((await resumed.call("Read", { file_path: GREETING })).text).toMatch(
    /From the agent.*From a person/s,
  );
  await resumed.write({ [GREETING]: greeting("From both") });
  expect((await resumed.call("builder_done", { summary: "Greet" })).text).toContain(
    "README.md still has conflict markers",
  );
  await resumed.write({ "README.md": "Both\n" });
  await resumed.done();
});

test("pushed links, modes and secrets survive a run, which can follow and read none of them", async () => {
  const project = await service.project();
  const clone = await cloneOf(service, project.id);
  writeFiles(clone.dir, { "run.sh": "echo 1\n" });
  chmodSync(join(clone.dir, "run.sh"), 0o755);
  symlinkSync(scratchDir(), join(clone.dir, "src/link"));
  await clone.push({ ".env": "PRIVATE=only-for-the-owner\n" });

  const agent = await service.edit(project.id);
  expect((await agent.call("Write", { file_path: "src/link/a.ts", content: "" })).text).toContain(
    "symbolic link",
  );
  await agent.write({ [GREETING]: `import text from "../../.env?raw";\n${greeting("{text}")}` });
  expect(await agent.call("builder_done", { summary: "Show" })).toMatchObject({
    isError: true,
    text: expect.not.stringContaining("only-for"),
  });
  await agent.write({ [GREETING]: greeting("Again"), "run.sh": "echo 2\n" });
  await agent.done();

  await git(clone.dir, "pull");
  expect(lstatSync(join(clone.dir, "src/link")).isSymbolicLink()).toBe(true);
  expect(await git(clone.dir, "ls-files", "--stage", "run.sh", ".env")).toMatch(/\.env\n100755 /);
});

test("a project goes to the user's own remote and comes back as an import", async () => {
  const project = await service.project();
  const host = await startGitHost("p@ss word");
  const signIn = { username: "user", password: "p@ss word" };
  await expect(api.push(project.id, { url: host.url })).rejects.toThrow(/access token/);
  expect(await api.push(project.id, { url: host.url, ...signIn })).toEqual({
    commit: project.head,
    branch: "main",
  });
  expect(await git(host.dir, "rev-parse", "main")).toBe(project.head);

  const imported = await api.importGit({ gitUrl: host.url.replace("//", "//user:p%40ss%20word@") });
  expect(await api.files(imported.id)).toEqual(await api.files(project.id));
  await expect(api.push(imported.id, { url: host.url, ...signIn })).rejects.toMatchObject({
    status: 409,
    code: "remote_ahead",
  });
});

test("a remote can't be a local path, SSH or a command", async () => {
  const { dir } = await startGitHost("");
  for (const url of [dir, `file://${dir}`, "ssh://localhost/a.git", "ext::true", "--upload-pack=true"]) {
    await expect(api.importGit({ gitUrl: url })).rejects.toMatchObject({
      status: 400,
      code: "invalid_git_url",
    });
  }
});

test("a push under main/ or to refs/replace is refused with the reason, and moves no ref", async () => {
  const project = await service.project();
  const clone = await cloneOf(service, project.id);
  const { projectId: empty, id } = await api.scaffold({ prompt: "Empty", agent: "external" });
  await api.cancel(id);
  for (const ref of ["refs/heads/main/x", "refs/heads/Main/x/y"]) {
    await expect(git(clone.dir, "push", gitUrl(service, empty), `HEAD:${ref}`)).rejects.toThrow(
      "would take main's place",
    );
  }
  await git(clone.dir, "commit", "--allow-empty", "-m", "Other");
  await expect(
    git(clone.dir, "push", "origin", `HEAD:refs/replace/${project.head}`, "HEAD:refs/heads/side"),
  ).rejects.toThrow("verified commit");
  expect(await git(clone.dir, "ls-remote", "--refs")).toBe(`${project.head}\trefs/heads/main`);
  expect(await api.project(empty)).toMatchObject({ head: null });
  await git(clone.dir, "push", "origin", "HEAD:refs/heads/main-x", "HEAD:refs/notes/commits");
  expect((await service.post(`/v1/projects/${empty}/git/git-receive-pack`, "nonsense")).status).toBe(400);
});

test("a tag that is named after a short sha doesn't take its place", async () => {
  const { id, head } = await service.project();
  const clone = await cloneOf(service, id);
  await clone.push({ [GREETING]: greeting("Unverified") });
  await git(clone.dir, "push", "origin", `HEAD:refs/tags/${head.slice(0, 12)}`, "HEAD:refs/tags/20260101");
  expect(await service.text(id, GREETING, head.slice(0, 12))).toContain("Hello");
  expect(await service.text(id, GREETING, "20260101")).toContain("Unverified");
});

test("a pushed name that no disk can hold is named when an edit starts or ends", async () => {
  const { id, head } = await service.project();
  const agent = await service.edit(id);
  await agent.write({ [GREETING]: greeting("Meanwhile") });
  const { dir } = await cloneOf(service, id);
  const blob = await git(dir, "rev-parse", `HEAD:${GREETING}`);
  await git(dir, "update-index", "--add", "--cacheinfo", `100644,${blob},src/${"é".repeat(150)}`);
  await git(dir, "commit", "-m", "A long name");
  await git(dir, "push");

  expect((await agent.call("builder_done", { summary: "Greet" })).text).toContain("over 255 bytes");
  await api.cancel(agent.run.id);
  await expect(service.edit(id)).rejects.toMatchObject({ status: 409, code: "name_too_long" });
  await api.restore(id, head);
  await api.cancel((await service.edit(id)).run.id);
});
