import { mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { zipSync } from "fflate";
import { expect, onTestFinished, test, vi } from "vitest";
import { Repository } from "../../../src/projects/repository.ts";
import { RunRecords } from "../../../src/runs/record/records.ts";
import { template } from "../../preview/apps.ts";
import { cloneOf, git } from "../../support/git.ts";
import { greeting, smallApp } from "../../support/mcp-agent.ts";
import { newInstallation, startTestService } from "../../support/service.ts";

const service = await startTestService(await newInstallation("embedded"));
const { api } = service;
const GREETING = "src/components/Greeting.tsx";
const zip = zipSync(Object.fromEntries(template.tree.with(smallApp()).files));

const repositoryOf = (id) => join(service.dataDir, "repositories", `${id}.git`);
const importZip = () =>
  service.fetch("/v1/projects/import", {
    method: "POST",
    body: zip,
    headers: { "content-type": "application/zip" },
  });
const imported = async () => (await importZip()).json();

async function emptyProject() {
  const run = await api.scaffold({ prompt: "Empty", agent: "external" });
  await api.cancel(run.id);
  return run.projectId;
}

test("a repository that can't be read breaks no list", async () => {
  const id = await emptyProject();
  mkdirSync(join(repositoryOf(id), "refs/heads"), { recursive: true });
  symlinkSync("main", join(repositoryOf(id), "refs/heads/main"));
  const logged = vi.spyOn(console, "error").mockImplementation(() => {});
  onTestFinished(() => logged.mockRestore());
  expect((await api.projects()).projects[0]).toMatchObject({ id, head: null });
  expect(logged).toHaveBeenCalledWith(expect.stringContaining("can't be read"));
  await api.deleteProject(id);
});

test("a replace ref that is stored already changes nothing, and isn't cloned", async () => {
  const { id, head } = await imported();
  const { commit } = await api.saveFile(id, GREETING, greeting("Other"));
  await git(repositoryOf(id), "update-ref", `refs/replace/${head}`, commit);
  expect((await new Repository(repositoryOf(id)).tree(head)).text(GREETING)).toContain("Hello");
  expect(await git((await cloneOf(service, id)).dir, "ls-remote")).not.toContain("replace");
});

test("a project that is deleted during a request never gives a 500", async () => {
  const requests = [
    (path) => service.fetch(`${path}/files/src/a.ts`, { method: "PUT", body: "export {};" }),
    (path) => service.post(`${path}/edit`, { prompt: "Change it", agent: "external" }),
    (path) => service.post(`${path}/deploys`, {}),
    (path) => service.fetch(`${path}/commits`),
    (path) => service.fetch(path, { method: "DELETE" }),
  ];
  for (const request of requests) {
    for (const delay of [-4, 0, 1, 4, 8]) {
      const path = `/v1/projects/${(await imported()).id}`;
      const [answer, deletion] = await Promise.all([
        sleep(Math.max(0, -delay)).then(() => request(path)),
        sleep(Math.max(0, delay)).then(() => service.fetch(path, { method: "DELETE" })),
      ]);
      expect([200, 202, 204, 404]).toContain(answer.status);
      if (answer.url.endsWith("/edit") && answer.ok) {
        expect(deletion.status).toBe(409);
        await api.cancel((await answer.json()).id);
      } else {
        expect([204, 404]).toContain(deletion.status);
      }
    }
  }
});

test.each([
  ["an import", Repository.prototype, "commit", importZip],
  [
    "a scaffold",
    RunRecords,
    "insert",
    () => service.post("/v1/scaffold", { prompt: "A", agent: "external" }),
  ],
])("%s that fails halfway leaves no project and no files", async (_what, object, method, request) => {
  const stored = async () => [await api.projects(), readdirSync(join(service.dataDir, "repositories"))];
  const before = await stored();
  const spies = [
    vi.spyOn(object, method).mockRejectedValue(new Error("Cut off")),
    vi.spyOn(console, "error").mockImplementation(() => {}),
  ];
  onTestFinished(() => spies.map((spy) => spy.mockRestore()));
  expect((await request()).status).toBe(500);
  expect(await stored()).toEqual(before);
});
