// @tags quick
import { expect, test } from "vitest";
import { moved, positionOf, WHOLE_FILE } from "../../src/browser/spans.ts";
import { changedCode } from "../../src/gates/map/changed-code.ts";
import { hunksOf } from "../../src/gates/map/hunks.ts";

const at = positionOf;
const SCRIPT = `import { a } from "./a";
const LIMIT = 3;
export function f() {
  a(1);
  return LIMIT;
}
`;

test.each([
  ["one character", "a(1)", "a(2)", [{ from: [at(4, 4), at(4, 5)], to: [at(4, 4), at(4, 5)] }]],
  ["a new line", "  return", "  a(2);\n  return", [{ from: [at(5), at(5)], to: [at(5), at(6)] }]],
  ["a line less", "  a(1);\n", "", [{ from: [at(4), at(5)], to: [at(4), at(4)] }]],
  ["other indentation", "  a(1)", "\ta(1)", []],
  ["other line ends", /\n/g, "\r\n", []],
])("the hunks of %s", (_, old, now, hunks) => {
  expect(hunksOf(SCRIPT, SCRIPT.replace(old, now))).toEqual(hunks);
});

test("code keeps its trace when lines above it come and go, and changed code keeps the trace of what it replaced", () => {
  const after = SCRIPT.replace("const LIMIT", "// Three\n// at most\nconst LIMIT").replace("a(1)", "a(100)");
  const edits = { f: hunksOf(SCRIPT, after) };
  const spans = { f: [[at(4, 2), at(4, 7)]], other: [[at(4), at(5)]] };
  expect(moved(spans, edits)).toEqual({ f: [[at(6, 2), at(6, 9)]], other: spans.other });
});

test.each([
  ["a function's body", [["a(1)", "a(2)"]], "narrow"],
  [
    "a body that uses a new import",
    [
      ["{ a }", "{ a, b }"],
      ["a(1)", "b(1)"],
    ],
    "narrow",
  ],
  ["a constant", [["= 3", "= 4"]], "whole"],
  ["where a name comes from", [["./a", "./b"]], "whole"],
  ["what a name stands for", [["{ a }", "{ b as a }"]], "whole"],
  ["an import that only runs", [["const LIMIT", 'import "./setup";\nconst LIMIT']], "whole"],
])("a change of %s", (_, pairs, expected) => {
  const treeOf = (text) => ({ text: () => text, files: new Map([["f", text]]) });
  const { spans } = changedCode(["f"], {
    before: treeOf(SCRIPT),
    after: treeOf(pairs.reduce((text, [old, now]) => text.replace(old, now), SCRIPT)),
    functions: { f: [[at(3, 7), at(6, 1)]] },
    withUsers: (files) => files.flatMap((file) => [file, "user"]),
  });
  expect(spans).toEqual(
    expected === "whole"
      ? { f: [WHOLE_FILE], user: [WHOLE_FILE] }
      : { f: [[expect.closeTo(at(4), -2), expect.closeTo(at(4), -2)]] },
  );
});
