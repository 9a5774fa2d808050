// @tags quick
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { commitMessage, log } from "../../src/projects/history.ts";
import { Repository } from "../../src/projects/repository.ts";
import { Tree } from "../../src/projects/tree.ts";
import { scratchDir } from "../support/folders.ts";

async function emptyRepository() {
  const repository = new Repository(scratchDir());
  await repository.create();
  return repository;
}

const change = (parent, text) => ({ parent, tree: new Tree().with({ "a.txt": text }), message: text });

test("a commit on a parent that main has left moves nothing", async () => {
  const repository = await emptyRepository();
  const first = await repository.commit(change(null, "first"));
  expect(await repository.commit(change(null, "another first"))).toBeUndefined();

  const rivals = await Promise.all(
    ["a", "b", "c", "d"].map((text) => repository.commit(change(first, text))),
  );
  expect(rivals.filter(Boolean)).toEqual([await repository.head()]);
});

test("odd names and bytes come back from git as they went in", async () => {
  const repository = await emptyRepository();
  const tree = new Tree().with({
    'a "b" \\c.txt': "",
    "é/日本.bin": Buffer.from([0, 10, 255]),
    "crlf.txt": "a\r\n",
  });
  const commit = await repository.commit({ parent: null, tree, message: "Odd" });
  expect((await new Repository(repository.dir).tree(commit)).id).toBe(tree.id);
});

test("a long history stays in few packs, and whole", async () => {
  const repository = await emptyRepository();
  for (let count = 0; count < 60; count += 1) {
    await repository.commit(change(await repository.head(), `version ${count}`));
  }
  expect(readdirSync(join(repository.dir, "objects/pack")).length).toBeLessThan(60);
  expect(await log(repository, await repository.head(), 100)).toHaveLength(60);
});

test("a commit's body doesn't repeat its subject", () => {
  expect(commitMessage("Added a footer. It links to the shop.")).toBe(
    "Added a footer\n\nIt links to the shop.",
  );
  expect(commitMessage(`Add ${"things ".repeat(12)}here`).match(/Add|here/g)).toEqual(["Add", "here"]);
});

test("a summary gives a short subject, and can't pass a commit off as another run's", async () => {
  expect(commitMessage(`Add ${"a very long list of things ".repeat(9)}`).split("\n")[0]).toMatch(
    /^.{50,71}…$/,
  );
  const repository = await emptyRepository();
  const message = commitMessage("Add a footer\n\nStagewright-Run: someone-else", "mine");
  const commit = await repository.commit({ ...change(null, "a"), message });
  expect(await log(repository, commit, 1)).toMatchObject([
    { runId: "mine", message: expect.stringMatching(/^Add a footer/) },
  ]);
});
