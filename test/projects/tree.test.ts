// @tags quick
import { expect, test } from "vitest";
import { Tree } from "../../src/projects/tree.ts";

test("trees with the same files have the same id, whatever the order", () => {
  const tree = new Tree().with({ a: "1", b: "2" });
  expect(new Tree().with({ b: "2", a: "1" }).id).toBe(tree.id);
  expect(tree.with({ a: "12", b: "" }).id).not.toBe(tree.id);
});

test("changes name what was added, modified and deleted", () => {
  const base = new Tree().with({ kept: "1", edited: "1", gone: "1" });
  expect(base.with({ edited: "2", gone: null, fresh: "" }).changesSince(base)).toEqual([
    { path: "edited", status: "modified" },
    { path: "fresh", status: "added" },
    { path: "gone", status: "deleted" },
  ]);
});
