import { expect, it } from "vitest";
import { CheckQueue } from "../../src/backend/check-queue.ts";

it("one account's endless checks hold up neither another account nor its own projects", async () => {
  const queue = new CheckQueue();
  const endless = Promise.withResolvers();
  const flood = (lane) =>
    Array.from({ length: 70 }, () => queue.run("a", lane, undefined, () => endless.promise));
  const direct = Promise.allSettled(flood("direct"));
  expect(await queue.run("a", "project", undefined, async () => "own")).toBe("own");
  const projects = Promise.allSettled(flood("project"));
  expect(await queue.run("b", "project", undefined, async () => "other")).toBe("other");

  endless.resolve();
  for (const outcomes of [await direct, await projects]) {
    expect(outcomes.flatMap(({ reason }) => reason?.status ?? [])).toEqual(Array(5).fill(429));
  }
});
