import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { PDFDocument } from "pdf-lib";
import sharp from "sharp";
import { afterAll, expect, test, vi } from "vitest";
import { done, FAKE_KEY, startFakeAnthropic, use } from "../../support/fake-anthropic.ts";
import { repoRoot } from "../../support/folders.ts";
import { serveOnLoopback } from "../../support/loopback.ts";
import { countProcesses, descendants } from "../../support/processes.ts";
import { policyDir, startTestService, TOKEN } from "../../support/service.ts";

const model = await startFakeAnthropic();
const site = await serveOnLoopback(
  () => new Response("<h1>Docs</h1>", { headers: { "content-type": "text/html" } }),
);
const service = await startTestService({
  ...model.env,
  STAGEWRIGHT_POLICY_DIR: policyDir({ "web.json": { allowPrivate: [new URL(site).host] } }),
});
afterAll(() => model.close());
const { api } = service;
const studio = { profile: "studio" };

test("the builder profile has its sixteen tools, and no shell or network", async () => {
  const agent = await service.scaffold();
  expect((await agent.client.listTools()).tools).toHaveLength(16);
  for (const [name, input] of [
    ["Bash", { command: "true" }],
    ["WebFetch", { url: site }],
  ]) {
    expect((await agent.call(name, input)).text).toContain("There is no tool");
  }
  for (const [name, input, key] of [
    ["search_pexels", { query: "a" }, "PEXELS_API_KEY"],
    ["generate_image", { prompt: "a" }, "GEMINI_API_KEY"],
  ]) {
    expect(await agent.call(name, input)).toMatchObject({
      isError: true,
      text: expect.stringContaining(key),
    });
  }
  await api.cancel(agent.run.id);
});

test("a model reads the web and a skill, changes the app with a command, and commits", async () => {
  const project = await service.project();
  const command = "sed -i s/Hello/Shelled/ src/components/Greeting.tsx && node -p 6*7";
  model.script(
    [use("WebFetch", { url: site }), use("load_skill", { name: "forms" }), use("Bash", { command })],
    [done()],
  );
  const run = await service.ended((await api.edit(project.id, { ...studio, prompt: "Change it" })).id);

  expect(run.status).toBe("succeeded");
  expect(JSON.stringify(model.requests[1].messages.at(-1))).toMatch(/# Docs.*aria-describedby.*42/);
  expect(model.requests[0].system[0].text).toContain("- forms: Forms that validate");
  expect(model.requests[0].system[0].text).not.toContain("aria-describedby");
  expect(await service.text(project.id, "src/components/Greeting.tsx")).toContain("Shelled");
});

test("a command sees no data folder, other project, secret or server", async () => {
  const other = await service.scaffold();
  await other.write({ "src/private.txt": "of another project" });
  const agent = await service.scaffold(studio);
  const paths = [service.dataDir, join(service.dataDir, "stages", other.run.id), repoRoot];
  const probe = `node -e 'fetch("${site}").then(() => console.log("reached"), () => console.log("no network"))'`;
  const { text } = await agent.call("Bash", { command: `ls ${paths.join(" ")}; ls ..; env; ${probe}` });

  expect(text.match(/No such file/g)).toHaveLength(3);
  expect(text).toContain("no network");
  expect(text).not.toMatch(new RegExp(`${FAKE_KEY}|${TOKEN}|secret removed|private\\.txt`));
  await Promise.all([api.cancel(other.run.id), api.cancel(agent.run.id)]);
});

test("what a command does to protected files is undone and reported, and the rest is kept", async () => {
  const project = await service.project();
  const agent = await service.edit(project.id, studio);
  const steps = [
    "echo 1 > vite.config.ts",
    "rm tsconfig.json",
    "echo 1 > .env",
    "mkdir -p .git supabase/migrations",
    "echo 1 > supabase/migrations/1.sql",
    "npm pkg set scripts.build=true",
    "rm -r src/scaffold && ln -s /tmp src/scaffold",
    "echo 1 > SRC",
    "echo kept > src/notes.txt",
  ];
  const { text } = await agent.mustPass("Bash", { command: steps.join("; ") });
  const [, undone] = text.split("Undone:");
  for (const path of [
    "vite.config.ts",
    "tsconfig.json",
    ".env",
    ".git",
    "supabase/migrations/1.sql",
    "package.json",
    "src/scaffold",
    "SRC",
  ]) {
    expect(undone).toContain(`- ${path}:`);
  }
  expect(
    (await agent.mustPass("Bash", { command: "ls tsconfig.json src/scaffold/styles.css; test ! -e .env" }))
      .text,
  ).not.toContain("Undone");
  await agent.done();
  expect((await service.events(agent.run.id)).find(({ type }) => type === "commit").files).toEqual([
    "src/notes.txt",
  ]);
});

test("a command reaches the registry, and its dependency changes pass the npm_install lists", async () => {
  const agent = await service.scaffold(studio);
  const refused = [
    "dependencies.event-stream=4",
    "dependencies.zustand=github:a/b",
    "dependencies.zustand=npm:event-stream@4",
  ];
  for (const change of refused) {
    expect((await agent.mustPass("Bash", { command: `npm pkg set ${change}` })).text).toMatch(
      /Undone:\n- package\.json/,
    );
  }
  const command = "(cd /tmp && npm pack --silent zustand@5) && npm install --package-lock-only zustand@5";
  expect((await agent.mustPass("Bash", { command })).text).toMatch(/zustand-5.*Changed:\n- package\.json/s);
  expect((await agent.mustPass("Read", { file_path: "package.json" })).text).toContain("zustand");
  await api.cancel(agent.run.id);
});

test("cancelling leaves no child of a command, and none of its half-made changes", async () => {
  const agent = await service.scaffold(studio);
  const running = agent.call("Bash", {
    command: "echo 1 > src/half.txt; setsid sleep 987650 & nohup sleep 987651 & wait",
  });
  const sleepers = () => descendants().filter(({ command }) => command.startsWith("sleep 98765"));
  await vi.waitFor(() => expect(sleepers()).toHaveLength(2), { timeout: 30_000 });
  expect((await api.cancel(agent.run.id)).draft).toBeNull();
  expect(countProcesses("98765")).toBe(0);
  expect((await running).isError).toBe(true);
  expect(readdirSync(join(service.dataDir, "stages"))).toEqual([]);
});

async function pdfWith(text) {
  const document = await PDFDocument.create();
  document.addPage().drawText(text);
  return document.save();
}

test("Read takes images, PDFs and notebooks, and NotebookEdit changes one cell", async () => {
  const { id } = await service.project();
  const cells = [
    { cell_type: "markdown", id: "intro", metadata: {}, source: ["# Title"] },
    {
      cell_type: "code",
      id: "sum",
      metadata: {},
      source: "1 + 1",
      execution_count: 1,
      outputs: [{ data: { "text/plain": ["2"] } }],
    },
  ];
  const files = {
    "a.png": await sharp({ create: { width: 4000, height: 100, channels: 3, background: "red" } })
      .png()
      .toBuffer(),
    "a.pdf": await pdfWith("Price list"),
    "scan.pdf": await pdfWith(""),
    "a.ipynb": `\uFEFF${JSON.stringify({ cells, metadata: { mine: true }, nbformat: 4, nbformat_minor: 5 })}`,
    ".claude/skills/tone/SKILL.md":
      "\uFEFF---\r\nname: tone\r\ndescription: How we write\r\n---\r\nBe brief.\r\n",
  };
  for (const [path, content] of Object.entries(files)) {
    await api.saveFile(id, path, content);
  }
  const agent = await service.edit(id, studio);
  expect((await agent.call("Glob", { pattern: "*" })).briefing).toContain("- tone: How we write");
  const read = (file_path) => agent.call("Read", { file_path });
  expect((await sharp(Buffer.from((await read("a.png")).content[1].data, "base64")).metadata()).width).toBe(
    1568,
  );
  expect((await read("a.pdf")).text).toContain("Price list");
  expect((await read("scan.pdf")).text).toContain("scan");
  expect((await read("a.ipynb")).text).toMatch(/id sum, code.*1 \+ 1.*output.*2/s);
  expect((await agent.mustPass("load_skill", { name: "tone" })).text).toMatch(/^Be brief\./);

  const notebook_path = "a.ipynb";
  await agent.mustPass("NotebookEdit", { notebook_path, cell_id: "sum", new_source: "a = 2\na" });
  await agent.mustPass("NotebookEdit", { notebook_path, cell_id: "0", edit_mode: "delete" });
  expect((await agent.call("NotebookEdit", { notebook_path, cell_id: "7" })).text).toContain("no such cell");
  await agent.done();
  expect(JSON.parse(await service.text(id, "a.ipynb"))).toMatchObject({
    cells: [{ id: "sum", source: ["a = 2\n", "a"], outputs: [] }],
    metadata: { mine: true },
  });
});

test("a skill that is too long to show says that it was cut", async () => {
  const agent = await service.scaffold(studio);
  await agent.write({ "skills/long/SKILL.md": `---\ndescription: Long\n---\n${"Be brief.\n".repeat(7000)}` });
  expect((await agent.mustPass("load_skill", { name: "long" })).text.slice(-100)).toContain(
    "The rest is left out",
  );
  await api.cancel(agent.run.id);
});

test("in supervised mode a command waits for approval, and a read doesn't", async () => {
  const agent = await service.scaffold({ ...studio, supervised: true });
  await agent.mustPass("WebFetch", { url: site });
  const running = agent.call("Bash", { command: "touch src/made.txt" });
  const { pending } = await api.run(agent.run.id, { wait: 30 });
  expect(pending).toMatchObject({ tool: "Bash", command: "touch src/made.txt" });
  await api.answer(agent.run.id, { id: pending.id, approve: false });
  expect((await running).text).toContain("rejected");
  expect((await api.cancel(agent.run.id)).draft).toBeNull();
});

test("the SQL that the rls-patterns skill teaches passes the gate", async () => {
  const skill = readFileSync(join(repoRoot, "policies/skills/rls-patterns/SKILL.md"), "utf8");
  const sql = [...skill.matchAll(/```sql\n(.*?)```/gs)].map(([, code]) => code).join("\n");
  const { verdict, grid } = await api.checkSql({ sql });
  expect([verdict, grid.length]).toEqual(["accept", 5]);
});
