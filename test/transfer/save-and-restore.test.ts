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

test("a restore takes a renamed migration for the same one, and doesn't blame the database for a bad import", async () => {
  const { id } = await service.project();
  const clone = await cloneOf(service, id);
  const [first, renamed] = ["20240101000000", "20250101000000"].map(
    (at) => `supabase/migrations/${at}_a.sql`,
  );
  const before = await clone.push({
    [first]: "select 1;\n",
    "src/broken.ts": 'export { a } from "./missing";\n',
  });
  await clone.push({ [first]: null, [renamed]: "select 1;\n", "src/broken.ts": null });
  expect((await api.restore(id, before)).message).not.toMatch(/database/);

  await clone.push({ "supabase/migrations/20260101000000_b.sql": "select 2;\n", "src/broken.ts": null });
  const restored = await api.restore(id, before);
  expect(restored.keptMigrations).toHaveLength(1);
  expect(restored).toMatchObject({
    mismatchedFiles: [],
    message: expect.stringContaining("errors of its own"),
  });
});

test("a move mends the imports on both sides, and neither it nor a delete passes the policy", async () => {
  const { id } = await service.project({
    ...smallApp(),
    "src/components/word.ts": 'export const word = "Hi";\r\n',
    [GREETING]: 'import { word } from "./word";\r\nexport const Greeting = () => <h1>{word}</h1>;\r\n',
  });
  const editor = api.editor(id);
  await editor.move({ from: GREETING, to: "src/pages/home/Welcome.tsx" });
  expect(await service.text(id, "src/App.tsx")).toContain('"@/pages/home/Welcome"');
  await editor.move({ from: "src/pages/home", to: "src/start" });
  expect(await service.text(id, "src/start/Welcome.tsx")).toContain('from "../components/word";\r\n');
  expect(await editor.build()).toEqual({ pages: ["/"], faults: [] });

  await expect(editor.move({ from: "src/start/Welcome.tsx", to: "src/App.tsx" })).rejects.toMatchObject({
    status: 409,
  });
  await expect(editor.move({ from: "src/main.tsx", to: "src/mine.tsx" })).rejects.toMatchObject({
    status: 400,
  });
  await expect(editor.move({ from: "src/start", to: "../out" })).rejects.toMatchObject({ status: 400 });
  await expect(api.deleteFile(id, "src")).rejects.toMatchObject({ code: "refused_by_policy" });
  await expect(api.deleteFile(id, "src/none.ts")).rejects.toMatchObject({ status: 404 });
  await api.deleteFile(id, "src/start");
  expect((await editor.build()).faults).toMatchObject([{ file: "src/App.tsx", line: 1 }]);
});

test("an undo keeps later changes, and refuses when they build on it", async () => {
  const { id, head } = await service.project();
  const editor = api.editor(id);
  const { commit } = await api.saveFile(id, GREETING, greeting("Ahoy"));
  await api.saveFile(id, "src/later.ts", "export {};\n");
  await editor.undo(commit);
  expect(await service.text(id, GREETING)).toBe(greeting("Hello"));
  expect(await service.text(id, "src/later.ts")).toBe("export {};\n");
  await api.saveFile(id, GREETING, greeting("Howdy"));
  await expect(editor.undo(commit)).rejects.toMatchObject({ code: "undo_conflict" });
  await expect(editor.undo(head)).rejects.toMatchObject({ code: "first_commit" });
});

test("changed text rewords the saved checks that look for it, and unclear text changes nothing", async () => {
  const { id } = await service.project({
    ...smallApp(),
    "src/words.ts": 'export const words = ["Twice", "Twice"];\n',
    "journeys/hello.json": JSON.stringify({ name: "Greets", steps: [{ goto: "/" }, { see: "Hello" }] }),
  });
  const editor = api.editor(id);
  await expect(editor.changeText({ from: "Twice", to: "Once" })).rejects.toMatchObject({
    code: "text_ambiguous",
  });
  await expect(editor.changeText({ from: "A row", to: "B" })).rejects.toMatchObject({
    code: "text_not_found",
  });
  expect(await editor.changeText({ from: "Hello", to: "Good day" })).toMatchObject({ verified: true });
  expect(await service.text(id, "journeys/hello.json")).toContain('"see":"Good day"');
  expect(await api.commits(id)).toHaveLength(2);
});

test("a project's title changes while its address stays, and its shield holds for any run", async () => {
  const { id, previewUrl } = await service.project();
  for (const title of [" ", "two\nlines", "a\0"]) {
    await expect(api.changeProject(id, { title })).rejects.toMatchObject({ status: 400 });
  }
  await api.changeProject(id, { preferences: { supervised: true } });
  expect(await api.changeProject(id, { title: " Café " })).toMatchObject({ title: "Café", previewUrl });
  const { run } = await service.edit(id);
  expect(run.supervised).toBe(true);
  await api.cancel(run.id);
  expect(await api.runs(id, 10, run.id)).toMatchObject([{ kind: "scaffold" }]);
});
