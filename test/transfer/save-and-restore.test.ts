import { expect, onTestFinished, test, vi } from "vitest";
import { Repository } from "../../src/projects/repository.ts";
import { cloneOf } from "../support/git.ts";
import { greeting, smallApp } from "../support/mcp-agent.ts";
import { startTestService } from "../support/service.ts";

const service = await startTestService();
const { api } = service;
const GREETING = "src/components/Greeting.tsx";
const TYPES = "src/lib/database.types.ts";

test("a person's save is one commit through the same policy", async () => {
  const { id, head } = await service.project();
  await expect(api.saveFile(id, "Package.json", "{}")).rejects.toMatchObject({
    status: 400,
    code: "refused_by_policy",
  });
  await expect(api.saveFile(id, "src/key.ts", `"sb_secret_${"a1".repeat(12)}"`)).rejects.toMatchObject({
    code: "secret_in_source",
  });

  const saved = await api.saveFile(id, GREETING, "export const = 1;\n", head);
  expect(saved.syntaxErrors).toMatchObject([{ line: 1 }]);
  await expect(api.saveFile(id, GREETING, greeting("Stale"), head)).rejects.toMatchObject({ status: 409 });
  expect((await api.saveFile(id, GREETING, "export const = 1;\n")).commit).toBeNull();
  expect(await api.commits(id)).toMatchObject([{ sha: saved.commit, runId: null }, { sha: head }]);
});

test("neither an agent nor a save can put a file in front of the protected client", async () => {
  const { id } = await service.project();
  const agent = await service.edit(id);
  expect(await agent.call("Write", { file_path: "src/lib/supabase.js", content: "" })).toMatchObject({
    isError: true,
    text: expect.stringContaining("protected"),
  });
  await api.cancel(agent.run.id);
  await expect(api.saveFile(id, "src/lib/supabase.js", "")).rejects.toMatchObject({
    code: "refused_by_policy",
  });
});

test("saves at the same moment all land", async () => {
  const { id } = await service.project();
  const names = ["a", "b", "c", "d"].map((name) => `src/${name}.ts`);
  await Promise.all(names.map((name) => api.saveFile(id, name, "export {};\n")));
  expect((await api.files(id)).map((file) => file.path)).toEqual(expect.arrayContaining(names));
});

test("a restore is a new commit with the old tree", async () => {
  const { id, head } = await service.project();
  await api.saveFile(id, "src/later.ts", "export {};\n");
  const restored = await api.restore(id, head);
  expect(await api.files(id, restored.commit)).toEqual(await api.files(id, head));
  expect(await api.commits(id)).toHaveLength(3);
  await expect(api.restore(id, "f".repeat(40))).rejects.toMatchObject({ status: 404 });
});

test("a restore keeps later migrations and their types, and names the files that no longer fit", async () => {
  const { id } = await service.project(smallApp());
  const clone = await cloneOf(service, id);
  const types = await service.text(id, TYPES);
  const before = await clone.push({
    [TYPES]: `${types}export type Note = { title: string };\n`,
    "src/note.ts":
      'import type { Note } from "@/lib/database.types";\nexport const titleOf = (note: Note) => note.title;\n',
  });
  const migration = "supabase/migrations/20240101000000_rename.sql";
  await clone.push({
    [migration]: "select 1;\n",
    [TYPES]: `${types}export type Note = { heading: string };\n`,
    "src/note.ts": "export {};\n",
  });

  const restored = await api.restore(id, before);
  expect(restored).toMatchObject({ keptMigrations: [migration], mismatchedFiles: ["src/note.ts"] });
  expect(restored.message).toMatch(/not rolled back.*src\/note\.ts/);
  expect(await service.text(id, TYPES)).toContain("heading");
  expect(await service.text(id, "src/note.ts")).toContain("note.title");
});

test("fifty saves at once make fifty commits and no more", async () => {
  const { id } = await service.project();
  const commitTo = vi.spyOn(Repository.prototype, "commitTo");
  onTestFinished(() => commitTo.mockRestore());
  await Promise.all(Array.from({ length: 50 }, (_, index) => api.saveFile(id, `src/${index}.txt`, "text")));
  expect(commitTo).toHaveBeenCalledTimes(50);
  expect(await api.commits(id)).toHaveLength(51);
});
