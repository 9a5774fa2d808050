// @tags quick
import { expect, test } from "vitest";
import { verificationOf } from "../../../src/api/gaps.ts";
import { done, goalOf } from "../../../src/api/step-words.ts";
import { currentEvent, currentProgress } from "../../../src/runs/record/older-records.ts";
import { stepOf } from "../../../src/runs/tools/catalog.ts";

test.each([
  ["passed", [], true],
  ["passed", ["not_reached"], true],
  ["passed", ["not_reached", "waived"], false],
  ["passed", ["incomplete"], false],
  ["skipped", ["skipped"], false],
  ["failed", ["not_judged"], false],
  ["failed", [], false],
])("a gate that is %s with the gaps %j leaves verified %s", (status, kinds, verified) => {
  const gaps = kinds.map((kind) => ({ kind, message: `About ${kind}` }));
  expect(
    verificationOf([
      { status: "passed", gaps: [] },
      { status, gaps },
    ]),
  ).toEqual({
    gaps,
    verified,
    unverified: gaps.map(({ message }) => message),
  });
});

test("what no gate checked is not verified", () => {
  expect(verificationOf([]).verified).toBe(false);
});

test.each([
  ["Write", { file_path: "src/pages/SignIn.tsx", content: "" }, undefined, "Wrote the sign-in page"],
  ["Write", { file_path: "src/index.css", content: "" }, "@@ -0,0 +1 @@", "Added the app's look"],
  ["search_files", { pattern: "a" }, undefined, "Looked through the project"],
  ["npm_install", { packages: ["a", "b", "c", "d", "e"] }, undefined, "Added a, b, c and 2 more"],
  [
    "db_migrate",
    { name: "a", sql: "create table public.check_ins ()" },
    undefined,
    "Checked who can read check-ins",
  ],
  ["web_fetch", { url: "https://example.com/a" }, undefined, "Read a page on example.com"],
  ["Edit", { file_path: 7 }, undefined, "Used edit"],
  ["github_list_issues", null, undefined, "Used github list issues"],
])("a call of %s with %j describes its own step", (name, input, diff, words) => {
  expect(done(stepOf(name, input, diff))).toBe(words);
});

test("a migration is approved as a change to the database", () => {
  expect(goalOf(stepOf("db_migrate", { name: "a", sql: "drop table a" }))).toBe("change the database");
});

test.each([
  ["Write", false, "Created a.ts.", { outcome: "done" }],
  ["Read", false, "No answer came, said the file", { outcome: "done" }],
  ["Edit", true, "No match.", { outcome: "failed" }],
  ["Write", true, "The user rejected this call, so it was not run.", { outcome: "rejected" }],
  ["Write", true, "No approval came in time", { outcome: "timed_out" }],
  ["ask_human", false, "No answer came. Pick a sensible default", { outcome: "timed_out" }],
  ["ask_human", false, "The user answered: Teal", { outcome: "done", answer: "Teal" }],
  ["Grep", true, "The run has ended.", { outcome: "stopped" }],
])("a result of %s that was stored with no outcome gets one", (name, isError, text, expected) => {
  expect(currentEvent({ type: "tool_result", name, isError, text })).toMatchObject({ text, ...expected });
});

test("a run and a call that were stored with no gaps or step get them", () => {
  const gates = [
    { gate: "render", status: "skipped", note: "No browser." },
    { gate: "use", status: "passed", notReached: ["No way in."], isIncomplete: true },
    { gate: "journeys", status: "passed", waived: [{ message: "It stops.\nHere", why: "Meant" }] },
  ];
  expect(currentProgress({ commit: "abc", gates, pending: null }).gaps).toEqual([
    { kind: "skipped", message: "The render check was skipped. No browser." },
    { kind: "incomplete", message: "No way in." },
    { kind: "waived", message: "Waived: It stops. The agent's reason: Meant" },
  ]);
  expect(currentEvent({ type: "tool_call", name: "Glob", input: { pattern: "*" } }).step.kind).toBe("looks");
});
