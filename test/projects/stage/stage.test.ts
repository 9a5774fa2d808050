// @tags quick
import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { Searches } from "../../../src/projects/stage/searches.ts";
import { Stage } from "../../../src/projects/stage/stage.ts";
import { Tree } from "../../../src/projects/tree.ts";
import { scratchDir } from "../../support/folders.ts";
import { writePolicy } from "../../support/policy.ts";

const tree = new Tree().with({ "src/App.tsx": "app", "package.json": "{}", ".env": "KEY=hidden-value" });
const open = (limits = {}, more = {}) =>
  Stage.open({ dir: scratchDir(), tree, policy: writePolicy(limits), ...more });
const { signal } = new AbortController();
const searches = new Searches(2);
afterAll(() => searches.close());

test("a symbolic link leads no read or write out of the stage", async () => {
  const outside = scratchDir();
  writeFileSync(join(outside, "note.txt"), "outside");
  const stage = await open({}, { links: ["src/in-git"] });
  symlinkSync(outside, join(stage.root, "src/out"));
  symlinkSync("../package.json", join(stage.root, "src/alias.json"));

  for (const path of ["src/out/new.txt", "src/out/note.txt", "src/alias.json", "src/in-git/a.ts"]) {
    await expect(stage.write(path, "changed")).rejects.toThrow(/symbolic link/);
  }
  expect(() => stage.read("src/out/note.txt")).toThrow(/doesn't exist/);
  expect(readdirSync(outside)).toEqual(["note.txt"]);
  expect(readFileSync(join(stage.root, "package.json"), "utf8")).toBe("{}");
});

test("hidden files are not on disk, listed or searched", async () => {
  const stage = await open();
  expect(existsSync(join(stage.root, ".env"))).toBe(false);
  expect(await searches.glob(stage, { pattern: "**" }, signal)).toEqual(["package.json", "src/App.tsx"]);
  expect(await searches.grep(stage, { pattern: "hidden", most: 10 }, signal)).toEqual([]);
});

test("a file can't clash with another on a file system that ignores case", async () => {
  const stage = await open();
  await expect(stage.write("src/app.tsx", "")).rejects.toThrow("Use src/App.tsx");
  await expect(stage.write("SRC/Other.tsx", "")).rejects.toThrow("Use src");
  await expect(stage.write("src/App.tsx/inner.ts", "")).rejects.toThrow("a file, not a folder");
});

test("a file stored with decomposed accents is found by its composed name", async () => {
  const stage = await open({}, { tree: tree.with({ ["src/é.ts".normalize("NFD")]: "old" }) });
  await stage.write("src/é.ts", "new");
  expect(stage.list("src")).toHaveLength(2);
  expect(stage.read("src/é.ts").bytes.toString()).toBe("new");
});

test("each size limit refuses the write and changes nothing", async () => {
  const stage = await open({ maxWriteBytes: 1024, maxFiles: 5, maxStageBytes: 1500 });
  await expect(stage.write("src/a.ts", "é".repeat(600))).rejects.toThrow("1 KiB");
  await stage.write("src/a.ts", "x".repeat(1000));
  await expect(stage.write("src/b.ts", "x".repeat(1000))).rejects.toThrow("may hold at most");
  await stage.write("src/b.ts", "");
  await expect(stage.write("src/c.ts", "")).rejects.toThrow("at most 5 files");
  expect((await Stage.salvage(dirname(stage.root))).id).toBe(stage.tree.with({ ".env": null }).id);
});

test("the check before a commit passes only the service's own changes to protected files", async () => {
  const stage = await open();
  await stage.writeAsService({ "package.json": '{"a":1}' });
  expect(() => stage.checkChanges(stage.tree, tree)).not.toThrow();
  expect(() => stage.checkChanges(stage.tree.with({ "package.json": '{"b":2}' }), tree)).toThrow(/protected/);
});

test("a pattern that backtracks for ever is stopped, and another stage searches meanwhile", async () => {
  const [slow, other] = [await open(), await open()];
  await slow.write("src/a.txt", `${"a".repeat(60)}!`);
  const order = [];
  const stuck = searches
    .grep(slow, { pattern: "(a+)+$", most: 10 }, signal)
    .finally(() => order.push("slow"));
  const quick = searches
    .grep(other, { pattern: "(?i)APP", glob: "*.tsx", most: 10 }, signal)
    .finally(() => order.push("quick"));

  await expect(stuck).rejects.toThrow(/too slow/);
  expect(await quick).toEqual(["src/App.tsx:1:app"]);
  expect(order).toEqual(["quick", "slow"]);
  await expect(searches.grep(slow, { pattern: "(", most: 10 }, signal)).rejects.toThrow(/pattern is invalid/);
});
