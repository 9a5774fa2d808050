// @tags quick
import { expect, test } from "vitest";
import { syntaxFaults } from "../../src/gates/syntax.ts";
import { template } from "../preview/apps.ts";

test.each([
  ["a.tsx", "export const a = <p />;\n```\nThat is the component.", 2, /fence/],
  ["a.ts", "```ts\nexport const a = 1;\n```\n", 1, /fence/],
  ["a.tsx", "export const a = 1;\r\n\r\nLet me know if you need more!", 3, /Syntax error/],
  ["a.JSX", "const a = <p>;\n", 2, /Syntax error/],
  ["a.json", '{\n"a": 1,\n}', 2, /Syntax error/],
  ["a.css", "a { color: red }\nb {\n", 2, /never closed/],
  ["a.css", "a { color: red }\n\nThis styles the links.", 3, /not a rule/],
  ["a.css", "a {\n  color: red\n  margin: 0;\n}", 2, /Missed semicolon/],
  ["a.css", "a {".repeat(500_000), 1, /nest/],
  ["a.css", "a { color: red }\n```", 2, /fence/],
  ["a.ts", `const a = ${"(".repeat(500_000)}`, 1, /nest/],
  ["a.json", "[".repeat(500_000), 1, /nest/],
])("names the line of a fault in %s (%#)", async (path, text, line, cause) => {
  expect((await syntaxFaults(path, text))[0]).toEqual({
    file: path,
    line,
    message: expect.stringMatching(cause),
  });
});

test.each([
  ["a.json", '\uFEFF{"é": 1}\r\n'],
  ["a.ts", "export const same = <T>(value: T) => value;\n/*\n```ts\nsame(1)\n```\n*/\n"],
  [
    "a.css",
    "@theme { --color-*: initial; }\n.a\\:b { background: url(data:a/b;c,d/*e); content: '}'; width: calc(1px*(2/3)) }\n/* it's */",
  ],
  ["a.css", "a { color: red }\n/*# sourceMappingURL=data:application/json;unknown,x */"],
  ["notes.md", "```\n{"],
])("finds nothing in a sound %s", async (path, text) => {
  expect(await syntaxFaults(path, text)).toEqual([]);
});

test("finds nothing in the template", async () => {
  for (const path of template.tree.files.keys()) {
    expect(await syntaxFaults(path, template.tree.text(path))).toEqual([]);
  }
});

test("survives nesting that has no brackets", async () => {
  expect(await syntaxFaults("a.tsx", `const a = ${"<a>".repeat(100_000)}`)).not.toEqual([]);
  expect(await syntaxFaults("a.ts", "const a = 1;")).toEqual([]);
});
