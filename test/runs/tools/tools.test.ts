// @tags quick
import { afterEach, beforeEach, expect, test } from "vitest";
import { smallApp } from "../../support/mcp-agent.ts";
import { policy } from "../../support/policy.ts";
import { startTestService } from "../../support/service.ts";

const service = await startTestService();
let agent: Awaited<ReturnType<typeof service.scaffold>>;

beforeEach(async () => {
  agent = await service.scaffold();
});
afterEach(() => service.api.cancel(agent.run.id));

const read = async (file_path, range = {}) => (await agent.mustPass("Read", { file_path, ...range })).text;
const refusal = async (name, input) => {
  const result = await agent.call(name, input);
  expect(result.isError).toBe(true);
  return result.text;
};

test("the profile's tools are listed, with the template's notes as instructions", async () => {
  const { tools } = await agent.client.listTools();
  expect(tools.map((tool) => tool.name)).toEqual(policy.profiles.builder.tools);
  expect(agent.client.getInstructions()).toContain("A greeting");
});

test("an unknown tool or a wrong argument is a tool error that says what to send", async () => {
  expect(await refusal("Bash", { command: "ls" })).toContain("Use one of: Glob");
  expect(await refusal("Read", { path: "src/App.tsx" })).toContain("file_path");
  expect(await refusal("Read", { file_path: "src/Ap.tsx" })).toContain("nearest file is src/App.tsx");
  expect(await refusal("Read", { file_path: "src" })).toContain("Glob");
  expect(await refusal("Read", { file_path: "../../api-token" })).toContain('".."');
  expect(await refusal("Glob", { pattern: "../**" })).toContain("leaves the project");
});

test("Read gives numbered ranges, the same for CRLF and a BOM", async () => {
  await agent.write({ "src/a.txt": "\uFEFFone\r\ntwo\r\nthrée\r\n" });
  expect(await read("src/a.txt")).toBe("1\tone\n2\ttwo\n3\tthrée\n");
  expect(await read("src/a.txt", { offset: 2, limit: 1 })).toBe(
    "2\ttwo\n[3 lines in all. Go on with offset 3.]",
  );
  expect(await refusal("Read", { file_path: "src/a.txt", offset: 9 })).toContain("has 3 lines");
});

test("Glob and Grep search under a path", async () => {
  await agent.write({ "src/notes/a.md": "needle\n", "src/notes/b.txt": "hay\r\nneedle\r\n" });
  expect((await agent.mustPass("Glob", { pattern: "*.md", path: "src/notes" })).text).toBe("src/notes/a.md");
  expect((await agent.mustPass("Grep", { pattern: "needle$", glob: "*.txt" })).text).toBe(
    "src/notes/b.txt:2:needle",
  );
  expect((await agent.mustPass("Grep", { pattern: "NEEDLE", "-i": true, path: "src/notes/a.md" })).text).toBe(
    "src/notes/a.md:1:needle",
  );
});

test("an Edit reaches the commit with the file's BOM and CRLF", async () => {
  await agent.write({ ...smallApp(), "src/a.ts": "\uFEFFexport const a = 1;\r\n" });
  await agent.mustPass("Edit", { file_path: "src/a.ts", old_string: "1;\n", new_string: '"$&";\n// two\n' });
  await agent.done();
  expect(await service.text(agent.run.projectId, "src/a.ts")).toBe(
    '\uFEFFexport const a = "$&";\r\n// two\r\n',
  );
});

test("Write and Edit name a syntax error and its line", async () => {
  const written = await agent.call("Write", {
    file_path: "src/a.tsx",
    content: "export const a = 1;\n```\nHope this helps!\n",
  });
  expect(written.text).toMatch(/syntax error.*src\/a\.tsx:2/s);
  await agent.write({ "src/b.ts": "export const b = 1;\nexport const c = 2;\n" });
  const edited = await agent.call("Edit", { file_path: "src/b.ts", old_string: "2;", new_string: ");" });
  expect(edited.text).toMatch(/syntax error.*src\/b\.ts:2/s);
});

test("a Write that swaps code for a comment leaves the file intact", async () => {
  const lines = Array.from({ length: 200 }, (_, index) => `export const a${index} = 0;`);
  await agent.write({ "src/a.ts": lines.join("\n") });
  const content = [...lines.slice(0, 10), "// ... rest unchanged"].join("\n");
  expect(await refusal("Write", { file_path: "src/a.ts", content })).toContain("Use Edit");
  expect(await read("src/a.ts", { offset: 200 })).toContain("a199");
});

test("npm_install adds all of its packages or none", async () => {
  const before = await read("package.json");
  expect(await refusal("npm_install", { packages: ["zustand", "dayjs@1", "event-stream"] })).toMatch(
    /dayjs@1.*deny list/s,
  );
  expect(await refusal("npm_install", { packages: Array(11).fill("zustand") })).toContain("at most 10");
  expect(await read("package.json")).toBe(before);

  await agent.mustPass("npm_install", { packages: ["zustand", "react"] });
  await agent.write(smallApp());
  await agent.done();
  const { dependencies } = JSON.parse(await service.text(agent.run.projectId, "package.json"));
  expect(dependencies.zustand).toMatch(/^\^\d+\.\d+\.\d+$/);
  expect(before).toContain(`"react": "${dependencies.react}"`);
});
