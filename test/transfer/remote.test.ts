import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { scratchDir } from "../support/folders.ts";
import { git, startGitHost, writeFiles } from "../support/git.ts";
import { importCases } from "../support/imports.ts";
import { startTestService } from "../support/service.ts";

const service = await startTestService();
const { api } = service;
const PASSWORD = "token-of-the-git-host";
const signIn = { username: "user", password: PASSWORD };

/** A git host, and someone else's clone of it. */
async function hostWith(files) {
  const host = await startGitHost(PASSWORD);
  const dir = scratchDir();
  await git(dir, "clone", host.dir, ".");
  async function push(changes, message = "A change elsewhere") {
    await git(dir, "pull", "--ff-only", "origin", "main").catch(() => {});
    writeFiles(dir, changes);
    await git(dir, "add", "--all");
    await git(dir, "commit", "-m", message);
    await git(dir, "push", "origin", "HEAD:main");
  }
  await (files && push(files));
  return { ...host, clone: dir, push, show: (path, ref = "main") => git(host.dir, "show", `${ref}:${path}`) };
}

const save = (id, path, text) =>
  service.fetch(`/v1/projects/${id}/files/${path}`, { method: "PUT", body: text });
const inStep = (id) =>
  vi.waitFor(async () => expect((await api.remote(id)).status).toBe("in_step"), { timeout: 30_000 });

test("an imported project exchanges changes with its remote, and what the import changed stays at home", async () => {
  const files = { ...importCases.get("hard-coded-client").files, ".env": "VITE_SHOP=Greenhouse\n" };
  const inFolder = Object.entries(files).map(([path, text]) => [`web/${path}`, text]);
  const host = await hostWith({ ...Object.fromEntries(inFolder), "NOTES.md": "Outside" });
  const { id, report } = await api.importGit({ gitUrl: host.url, remember: true, ...signIn });
  expect(report.at(-1)).toMatchObject({ status: "ok", topic: "remote" });

  await host.push({ "web/src/theirs.js": "export const theirs = 1;\n" }, "Add theirs");
  await save(id, "src/ours.js", "export const ours = 1;\n");
  await inStep(id);

  expect(await service.text(id, "src/theirs.js")).toContain("theirs");
  expect((await api.commits(id))[0].message).toMatch(/^Pull main[\s\S]*Add theirs/);
  expect(await git(host.dir, "show", "--format=%s", "--name-only", "main")).toBe(
    "Edit src/ours.js\n\nweb/src/ours.js",
  );
  expect(await host.show("web/src/App.jsx")).toContain("127.0.0.1:9340");
  expect(await service.text(id, "src/App.jsx")).not.toContain("127.0.0.1:9340");
  expect(await host.show("web/.env")).toContain("Greenhouse");
});

test("a conflict loses neither side, and ends with a merge there or a choice here", async () => {
  const host = await hostWith();
  const { id, head } = await service.project();
  expect(await api.setRemote(id, { url: host.url, ...signIn })).toMatchObject({
    status: "in_step",
    branch: "main",
  });
  expect(await git(host.dir, "rev-parse", "main")).toBe(head);
  async function clash(round) {
    await host.push({ "src/word.ts": `// theirs ${round}` });
    await save(id, "src/word.ts", `// ours ${round}`);
    return api.syncRemote(id);
  }

  const { status, conflicts, conflictBranch } = await clash(1);
  expect([status, conflicts]).toEqual(["conflict", ["src/word.ts"]]);
  expect(await host.show("src/word.ts")).toBe("// theirs 1");
  expect(await host.show("src/word.ts", conflictBranch)).toBe("// ours 1");
  expect(await service.text(id, "src/word.ts")).toBe("// ours 1");
  await git(host.clone, "fetch");
  await git(host.clone, "merge", "--strategy=ours", `origin/${conflictBranch}`);
  await git(host.clone, "push", "origin", "HEAD:main");
  await host.push({ "src/word.ts": "// both" });
  expect((await api.syncRemote(id)).status).toBe("in_step");
  expect(await service.text(id, "src/word.ts")).toBe("// both");

  expect((await clash(2)).status).toBe("conflict");
  expect((await api.syncRemote(id, { keep: "project" })).status).toBe("in_step");
  expect(await host.show("src/word.ts")).toBe("// ours 2");
  expect(await host.show("src/word.ts", "main~1")).toBe("// theirs 2");
});

test("keeping the project's side of a conflict takes only those lines, and none that the import rewrote", async () => {
  const client = (name, last) => `import { createClient } from "@supabase/supabase-js";
export const db = createClient("http://127.0.0.1:9340", "key-of-the-original");
export const name = "${name}";\n\n// One\n// Two\n// Three\n\nexport const last = ${last};\n`;
  const host = await hostWith({
    ...importCases.get("hard-coded-client").files,
    "src/db.js": client("old", 1),
  });
  const { id } = await api.importGit({ gitUrl: host.url, remember: true, ...signIn });
  await host.push({ "src/db.js": client("theirs", 2) });
  await save(id, "src/db.js", (await service.text(id, "src/db.js")).replace("old", "ours"));

  expect((await api.syncRemote(id)).conflictLines).toEqual([
    {
      file: "src/db.js",
      project: 'export const name = "ours";\n',
      remote: 'export const name = "theirs";\n',
    },
  ]);
  await api.syncRemote(id, { keep: "project" });
  expect(await host.show("src/db.js")).toBe(client("ours", 2).trim());
  expect(await service.text(id, "src/db.js")).toMatch(/VITE_SUPABASE_URL.*"ours".*last = 2/s);
});

test("the password is stored encrypted and never read back, and a wrong one or a pulled secret is named", async () => {
  const host = await hostWith({ LICENSE: "Free" });
  const { id } = await service.project();
  await expect(api.setRemote(id, { url: host.url, username: "user", password: "wrong" })).rejects.toThrow(
    /access token/,
  );
  expect(await api.remote(id)).toBeNull();

  const remote = await api.setRemote(id, { url: host.url.replace("//", `//user:${PASSWORD}@`) });
  expect(remote).toMatchObject({ status: "in_step", url: host.url, hasPassword: true });
  expect(await service.text(id, "LICENSE")).toBe("Free");
  expect(await host.show("src/App.tsx")).toContain("Greeting");
  const stored = readdirSync(service.dataDir, { recursive: true, withFileTypes: true }).filter((entry) =>
    entry.isFile(),
  );
  expect(
    stored.filter(({ parentPath, name }) => readFileSync(join(parentPath, name)).includes(PASSWORD)),
  ).toEqual([]);

  await host.push({ "src/key.ts": `"sb_secret_${"a1".repeat(12)}"` });
  expect(await api.syncRemote(id)).toMatchObject({
    status: "failed",
    message: expect.stringContaining("src/key.ts:1"),
  });
  await api.forgetRemote(id);
  await expect(api.syncRemote(id)).rejects.toMatchObject({ status: 409, code: "no_remote" });
});
