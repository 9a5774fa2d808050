import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { commitOnHead } from "../../../src/projects/versions.ts";
import { finishDeletions } from "../../../src/server/upkeep/deleted-projects.ts";
import { removeStrayBlobs } from "../../../src/server/upkeep/stray-blobs.ts";
import { agentFor, smallApp } from "../../support/mcp-agent.ts";
import { newInstallation, openParts, policyDir, startTestService } from "../../support/service.ts";

const GREETING = "src/components/Greeting.tsx";
const soon = (check) => vi.waitFor(check, { timeout: 90_000 });

describe.each(["embedded", "shared"])("on the %s store", (setUp) => {
  test("old drafts and stray stages go, while new drafts, main and a live stage stay", async () => {
    const budget = { "storage.json": { draftsPerProject: 2, collectEverySeconds: 0.3 } };
    const service = await startTestService({
      ...(await newInstallation(setUp)),
      STAGEWRIGHT_POLICY_DIR: policyDir(budget),
    });
    const { api } = service;
    const project = await service.project();
    const live = await service.scaffold();
    await live.write(smallApp());
    const stray = join(service.dataDir, "stages", randomUUID());
    mkdirSync(stray);
    const runs = [];
    for (const text of ["Oldest", "Older", "Newest"]) {
      const agent = await service.edit(project.id);
      await agent.write(smallApp(text));
      runs.push(await api.cancel(agent.run.id));
    }

    await soon(async () =>
      expect(await api.run(runs[0].id)).toMatchObject({
        draft: null,
        message: expect.stringContaining("was removed"),
      }),
    );
    await soon(() =>
      expect(api.files(project.id, `drafts/${runs[0].id}`)).rejects.toMatchObject({ status: 404 }),
    );
    await soon(() => expect(existsSync(stray)).toBe(false));
    await live.done();
    await (await agentFor(await api.continue(runs[1].id))).done();
    expect(await service.text(project.id, GREETING)).toContain("Older");
    expect(await service.text(project.id, GREETING, runs[2].draft)).toContain("Newest");
    await service.close();
  });

  test("a deletion that was cut off is finished, and spares a project that was restored since", async () => {
    const parts = await openParts(await newInstallation(setUp));
    onTestFinished(parts.close);
    const { store, projects, databases } = parts;
    const create = () => projects.create("App", projects.template("vite-react"));
    const [deleted, restored] = [await create(), await create()];
    for (const { id } of [deleted, restored]) {
      await store.blobs.put(`projects/${id}/deploys/file`, Buffer.from("bytes"));
      await databases.databases.make(id);
    }
    const row = await store.database
      .selectFrom("projects")
      .selectAll()
      .where("id", "=", restored.id)
      .execute();
    const cutOff = vi.spyOn(projects, "removeFiles").mockRejectedValue(new Error("Killed"));
    for (const project of [deleted, restored]) {
      await projects.remove(project);
    }
    expect(cutOff).toHaveBeenCalledTimes(2);
    cutOff.mockRestore();
    await store.database
      .insertInto("projects")
      .values({ ...row[0], position: undefined })
      .execute();

    await finishDeletions(parts);
    const traces = async ({ id, repository }) => [
      Boolean(await store.blobs.get(`projects/${id}/deploys/file`)),
      (await databases.engine.list()).some((name) => name.startsWith(id)),
      existsSync(repository.dir),
    ];
    expect(await traces(deleted)).toEqual([false, false, false]);
    expect((await traces(restored)).slice(0, 2)).toEqual([true, true]);
    expect(await store.database.selectFrom("deleted_projects").selectAll().execute()).toEqual([]);
  });
});

test("the files of a project whose process died while making it go, once it can't still be at work", async () => {
  const parts = await openParts(await newInstallation());
  onTestFinished(parts.close);
  const { projects, store } = parts;
  const { dir } = await new Promise((resolve) => {
    const neverEnds = (id) => new Promise(() => resolve(projects.repository(id)));
    void projects.create("App", projects.template("vite-react"), undefined, neverEnds);
  });
  await finishDeletions(parts);
  expect(existsSync(dir)).toBe(true);
  await store.database
    .updateTable("deleted_projects")
    .set({ not_before: new Date(0) })
    .execute();
  await finishDeletions(parts);
  expect(existsSync(dir)).toBe(false);
});

test("blobs that nothing names go once they are old, and idle copies of repositories come back on demand", async () => {
  const { store, projects, close } = await openParts(await newInstallation("shared"));
  onTestFinished(close);
  const project = await projects.create("App", projects.template("vite-react"));
  await commitOnHead(project, "Add", (head) => head.with({ "a.txt": "text" }));
  const keys = async () => (await Array.fromAsync(store.blobs.list("projects"))).map(({ key }) => key).sort();
  for (const key of [`${project.id}/deploys/file`, `${randomUUID()}/packs/of-an-unknown-project`]) {
    await store.blobs.put(`projects/${key}`, Buffer.from("kept"));
  }
  const kept = await keys();
  for (const key of ["packs/stray", "snapshots/stray/0", `checkpoints/${randomUUID()}/1-0`]) {
    await store.blobs.put(`projects/${project.id}/${key}`, Buffer.from("stray"));
  }

  const { signal } = new AbortController();
  expect(await removeStrayBlobs(store, signal)).toBe(0);
  expect(await removeStrayBlobs(store, signal, -1000)).toBe(3);
  expect(await keys()).toEqual(kept);

  expect(await projects.removeIdleCopies()).toBe(0);
  utimesSync(project.repository.dir, 0, 0);
  expect(await projects.removeIdleCopies()).toBe(1);
  expect((await project.repository.git(["show", "main:a.txt"])).toString()).toBe("text");
});
