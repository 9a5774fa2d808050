// @tags quick
import { expect, test, vi } from "vitest";
import { continueRun, openPlan } from "../../src/web/chat/drafts.ts";

vi.mock("../../src/web/api.ts", () => ({ api: { continue: async (_id, request) => request } }));

const plan = { mode: "plan", status: "succeeded", plan: "1. Greet" };

test.each([
  ["nothing", [], true],
  ["a question about it", [{ mode: "plan", status: "succeeded" }], true],
  ["a refinement that failed", [{ mode: "plan", status: "failed" }], true],
  ["a run that is working", [{ mode: "plan", status: "running" }], false],
  ["a newer plan", [{ ...plan }], false],
  ["a commit", [{ mode: "build", status: "succeeded", commit: "abc" }], false],
  ["a build that was stopped", [{ mode: "build", status: "cancelled" }], false],
])("whether a plan can still be built after %s", (_, later, isOpen) => {
  expect(openPlan([...later, plan]) === plan).toBe(isOpen);
});

test("Continue goes on with the present choices, and leaves the work with the role that has it", async () => {
  const stopped = { id: "a", agent: "external", mode: "build", profile: "builder" };
  const choices = { mode: "plan", profile: "team", supervised: true };
  expect(await continueRun(stopped, { ...choices, role: "planner" })).toEqual({
    ...choices,
    agent: "builtin",
    reviewMigrations: true,
  });
});
