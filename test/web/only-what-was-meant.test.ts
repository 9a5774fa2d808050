import { expect, test } from "vitest";
import { printedRows } from "../../src/backend/hosted/printed-rows.ts";
import { git, startGitHost } from "../support/git.ts";
import { smallApp } from "../support/mcp-agent.ts";
import { startTestService } from "../support/service.ts";
import { appIn, button, expectAccessible, openStudio, shows, tab } from "../support/studio.ts";
import { signedUp } from "../support/supabase-client.ts";

const GREETING = "src/components/Greeting.tsx";
const PAGE = `import { useState } from "react";
import { cn } from "../lib/utils";

const links = ["Menu", "Hours"];

export function Greeting() {
  const [note, setNote] = useState(localStorage.getItem("note") ?? "none");
  const keep = () => {
    localStorage.setItem("note", "kept");
    setNote("kept");
  };
  return (
    <main className={cn("p-4")}>
      {links.map((label) => <p key={label}>{label}</p>)}
      <em>{["Me", "nu"].join("")}</em>
      <h1>Menu</h1>
      <h2>Note: {note}</h2>
      <button type="button" onClick={keep}>Keep</button>
    </main>
  );
}
`;
const tableNamed = (name, columns) => ({
  name,
  access: { [name]: ["public_read"] },
  sql: `create table ${name} (${columns}); alter table ${name} enable row level security;
create policy seen on ${name} for select to anon, authenticated using (true);`,
});
const THINGS = tableNamed(
  "things",
  "id bigint primary key, name text not null, code varchar(3), facts jsonb, ids bigint[], price numeric(6,2), days date[], ratio float8",
);
const FILES = {
  name: "files",
  sql: `insert into storage.buckets (id, name) values ('docs', 'docs');
create policy own on storage.objects for all to authenticated
  using (bucket_id = 'docs' and owner_id = (select auth.uid())::text) with check (bucket_id = 'docs' and owner_id = (select auth.uid())::text);`,
};

const service = await startTestService();
const { api } = service;
const project = await service.project({ ...smallApp(), [GREETING]: PAGE }, THINGS, FILES);
const { id } = project;
const backend = api.backend(id);
const open = (pane) => openStudio(service, `/projects/${id}/${pane}`);
const BIG = "1234567890123456789";

test("a migration's card has its own openings and no earlier ones", async () => {
  const [run] = await api.runs(id);
  expect(run.migrations.map(({ openings }) => openings)).toEqual([{ "public.things": ["public_read"] }, {}]);
});

test("each person has a storage of their own, in the preview and under History", async () => {
  const page = await open("preview");
  const become = async (person, note) => {
    const before = await page.locator('iframe[title="App preview"]').elementHandle();
    await page.getByLabel("View the app as").selectOption(person);
    await before.waitForElementState("hidden");
    await shows(page, `Note: ${note}`);
  };
  await become("Ann", "none");
  await button(appIn(page), "Keep").click();
  await shows(page, "Note: kept");
  await become("Ben", "none");
  await become("you", "none");
  await become("Ann", "kept");
  expect(await page.getByText("can't reach previews").count()).toBe(0);

  await tab(page, "History");
  await button(page, "App").click();
  const earlier = page.frameLocator('iframe[title="Preview of this commit"]');
  await earlier.getByText("Note: kept").waitFor();
  expect(await earlier.locator("body").evaluate(() => JSON.stringify(localStorage))).toContain("ann@");
});

test("a browser that can't reach previews is told what to do", async () => {
  const page = await open("preview");
  await page.route(/\.localhost/, (route) => route.abort("namenotresolved"));
  await page.reload();
  await page.getByText(/can't reach previews.*Open the studio in Chrome/).waitFor();
  await expectAccessible(page, "unreachable");
});

test("edited text changes in the clicked place, and never in a heading of the same words", async () => {
  const page = await open("preview");
  const change = async (tag) => {
    await shows(page, "Menu");
    await button(page, "Edit text").click();
    await appIn(page).locator(tag).first().click();
    await page.getByRole("textbox", { name: "Text" }).fill("Dishes");
    await page.keyboard.press("Enter");
  };
  await change("em");
  await page.getByText("is not written in this part").waitFor();
  await button(page, "Cancel").click();
  await change("main p");
  await page.getByText("The text is changed").waitFor({ timeout: 100_000 });
  expect(await service.text(id, GREETING)).toBe(PAGE.replace('["Menu"', '["Dishes"'));

  const { head } = await api.project(id);
  await api.editor(id).undo(head);
  expect((await api.commits(id, { limit: 2 })).map(({ undoes }) => undoes)).toEqual([head, null]);
});

test("values are shown, saved and exported as Postgres prints them", async () => {
  await backend.query(
    `insert into things values (${BIG}, 'Tea', null, '{"n": ${BIG}}', '{${BIG}}', 12.5, '{2026-03-01}', 'NaN')`,
  );
  const page = await open("database");
  await button(page, "Rows").click();
  await expect
    .poll(() => page.getByRole("row", { name: /Tea/ }).getByRole("cell").allTextContents())
    .toEqual([BIG, "Tea", "null", `{"n": ${BIG}}`, `{${BIG}}`, "12.50", "{2026-03-01}", "NaN", ""]);
  await button(page, "Edit row").click();
  await page.getByLabel("facts jsonb").fill(`{"n": ${BIG}, "m": 1.10}`);
  await page.getByLabel("ids bigint[]").fill(`{${BIG},2}`);
  await page.getByLabel("name text").fill("");
  await page.getByLabel(/^code/).fill("long");
  await button(page, "Save").click();
  await page.getByText("value too long").waitFor();
  await page.getByLabel(/^code/).fill("");
  await expectAccessible(page, "row");
  await button(page, "Save").click();
  await page.getByRole("dialog").waitFor({ state: "detached" });
  expect((await backend.rows("things", { values: "text" })).rows).toMatchObject([{ name: "", code: null }]);
  expect(await (await service.fetch(backend.csvPath("things"))).text()).toContain(
    `${BIG},,,"{""m"": 1.10, ""n"": ${BIG}}","[${BIG},2]",12.50,"[""2026-03-01""]",NaN`,
  );

  const sql = "select count(*), count(code), sum(price), max(facts::text)::jsonb as sum from things; -- all";
  const expected = { count: "1", "count (2)": "0", sum: "12.50", "sum (2)": `{"m": 1.10, "n": ${BIG}}` };
  await button(page, "SQL").click();
  await page.getByRole("textbox", { name: "SQL" }).fill(sql);
  await button(page, "Run").click();
  await expect.poll(() => page.getByRole("cell").allTextContents()).toEqual(Object.values(expected));
  const asJson = async (text) => (await backend.query(text)).rows;
  expect(await printedRows(asJson, `select 'é'; ${sql}`)).toEqual([expected]);
});

test("a double click saves once, and an emptied page leads to the one before", async () => {
  await backend.query(
    "delete from things; insert into things (id, name) select n, 'x' from generate_series(1, 50) n",
  );
  const page = await open("database");
  const posts = [];
  page.on("request", (request) => request.method() === "POST" && posts.push(request.url()));
  page.on("dialog", (dialog) => dialog.accept());
  await button(page, "Rows").click();
  await button(page, "Add row").click();
  await page.getByLabel(/^id bigint/).fill("51");
  await page.getByLabel("name text").fill("Last");
  await button(page, "Save").dblclick();
  await page.getByText("51 rows").waitFor();
  expect(posts).toHaveLength(1);
  await button(page, "Next").click();
  await button(page.getByRole("row", { name: /Last/ }), "Edit row").click();
  await button(page, "Delete row").click();
  await page.getByText("50 rows").waitFor();
  await expect.poll(() => button(page, "Edit row").count()).toBe(50);
});

test("files download whatever their names hold", async () => {
  const user = await signedUp(await api.supabase(id), "cleo@example.com");
  for (const name of ["Q&A.txt", "10:30.txt", "a, b.txt"]) {
    await user.storage.from("docs").upload(name, name);
    expect(await (await service.fetch(backend.filePath({ bucket: "docs", name }))).text()).toBe(name);
  }
});

test("a rename keeps unsaved text and what else changed, or shows the conflict", async () => {
  const page = await open(`code?file=${GREETING}`);
  async function typeAndRename(from, to, text, meanwhile = async () => {}) {
    await page.getByRole("textbox", { name: `Contents of ${from}` }).click();
    await page.keyboard.press("ControlOrMeta+End");
    await page.keyboard.type(text);
    await meanwhile();
    await button(page, "Rename this file").click();
    await page.getByLabel("Path").fill(to);
    await page.keyboard.press("Enter");
    await page.getByRole("dialog").waitFor({ state: "detached" });
    await page.getByRole("textbox", { name: `Contents of ${to}` }).waitFor();
    await button(page, "Save").click();
  }
  const deep = "src/pages/home/Greeting.tsx";
  await typeAndRename(GREETING, deep, "// mine");
  await page.getByText("Saved", { exact: true }).waitFor();
  expect(await service.text(id, deep)).toMatch(/"(\.\.\/\.\.|@)\/lib\/utils".*\/\/ mine$/s);

  const theirs = `${await service.text(id, deep)} and theirs`;
  await typeAndRename(deep, GREETING, " again", () => api.saveFile(id, deep, theirs));
  await page.getByRole("region", { name: "Conflict" }).getByText("and theirs").waitFor();
  expect(await service.text(id, GREETING)).toMatch(/and theirs$/);
});

test("a restore keeps the instructions", async () => {
  await api.saveFile(id, "AGENTS.md", "Prices are in euros.");
  await api.restore(id, project.head);
  expect([await service.text(id, "AGENTS.md"), await service.text(id, GREETING)]).toEqual([
    "Prices are in euros.",
    PAGE,
  ]);
});

test("an answer that was typed when the time ran out goes on as a message", async () => {
  const agent = await service.edit(id, { limits: { answerSeconds: 4 } });
  const page = await open("chat");
  await page.getByRole("textbox", { name: "Prompt" }).waitFor();
  const asking = agent.call("ask_human", { question: "Which colour?" });
  await page.getByLabel("Your answer").fill("Green, and");
  await asking;
  await expect.poll(() => page.getByRole("textbox", { name: "Prompt" }).inputValue()).toBe("Green, and");
  await api.cancel(agent.run.id);
});

test("home keeps a typed prompt under an example, and its image and template over a reload", async () => {
  const page = await openStudio(service);
  const prompt = page.getByRole("textbox", { name: "Prompt" });
  await prompt.fill("In Welsh");
  await button(page, "Habit tracker").click();
  await button(page, "Bakery site").click();
  const [template] = await page.getByLabel("Template").selectOption({ index: 1 });
  const buffer = await page.screenshot({ clip: { x: 0, y: 0, width: 40, height: 40 } });
  await page.locator("input[type=file]").setInputFiles({ name: "logo.png", mimeType: "image/png", buffer });
  await page.getByAltText("logo.png").waitFor();
  await page.reload();
  await page.getByAltText("logo.png").waitFor();
  expect(await prompt.inputValue()).toMatch(/^In Welsh\n\nA warm one-page site[^\n]*$/);
  expect(await page.getByLabel("Template").inputValue()).toBe(template);
});

test("a push that fails shows beside the chat", async () => {
  const host = await startGitHost("a-token");
  await expect(
    api.setRemote(id, { url: host.url, username: "user", password: "wrong" }),
  ).rejects.toMatchObject({
    message: expect.stringContaining("`password`"),
    plain: expect.not.stringContaining("`password`"),
  });
  await api.setRemote(id, { url: host.url, username: "user", password: "a-token" });
  const page = await open("chat");
  await git(host.dir, "config", "http.receivepack", "false");
  await api.saveFile(id, "AGENTS.md", "Prices are in pounds.");
  await page.getByText("Syncing with the git remote has stopped").waitFor();
  await expectAccessible(page, "sync-stopped");
});

test("the model dialog shows the stored address, and drops a key only when told to", async () => {
  await api.chooseModel({ model: "compatible:local", url: `${service.url}/one`, key: "ollama" });
  const page = await openStudio(service);
  await button(page, /compatible:local/).click();
  const address = page.getByLabel("Server's address");
  expect(await address.inputValue()).toBe(`${service.url}/one`);
  await address.fill(`${service.url}/two`);
  await page.getByLabel("API key").fill("   ");
  await button(page, "Save").click();
  expect(await page.locator("input[type=checkbox]:invalid").count()).toBe(1);
  const { providers } = await api.modelSettings();
  expect(providers.find(({ name }) => name === "compatible")).toMatchObject({
    hasKey: true,
    url: `${service.url}/one`,
  });
});
