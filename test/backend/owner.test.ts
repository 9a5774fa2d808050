import { expect, test } from "vitest";
import { smallApp } from "../support/mcp-agent.ts";
import { policyDir, startTestService } from "../support/service.ts";
import { button, expectAccessible, openStudio } from "../support/studio.ts";
import { fetchByHost, NOTES, signedUp, visitorOf } from "../support/supabase-client.ts";

const MORE = `alter table notes add amount numeric, add tags jsonb;
create policy admins on notes for select to authenticated using ((select auth.jwt()) -> 'app_metadata' ->> 'role' = 'admin');
insert into storage.buckets (id, name) values ('docs', 'docs');
create policy own on storage.objects for all to authenticated
  using (bucket_id = 'docs' and owner_id = (select auth.uid())::text) with check (bucket_id = 'docs' and owner_id = (select auth.uid())::text);`;
const reading = (column) => ({
  "src/notes.ts": `import { supabase } from "@/lib/supabase";\n\nexport const load = async () =>\n  (await supabase.from("notes").select()).data?.map((note) => note.${column});\n`,
});
const RENAME = { name: "rename", sql: "alter table notes rename body to words;" };

const service = await startTestService({
  STAGEWRIGHT_POLICY_DIR: policyDir({ "storage.json": { snapshotsPerProject: 3 } }),
});
const { api } = service;
const builder = await service.scaffold();
const { projectId } = builder.run;
await builder.mustPass("db_migrate", { name: "notes", sql: `${NOTES}\n${MORE}` });
await builder.write({ ...smallApp(), ...reading("body") });
await builder.done();
const backend = api.backend(projectId);
const connection = await api.supabase(projectId);
const ann = await signedUp(connection, "ann@example.com");
await ann
  .from("notes")
  .insert([
    { body: "=1+1", amount: -5, tags: ["a"] },
    { body: 'Crème, "brûlée"\n100%', amount: "12345678901234567890.5" },
    { body: "Milk" },
  ]);
const columns = async () => (await backend.rows("notes")).columns.map(({ name }) => name);

test("rows are paged, sorted, searched and changed", async () => {
  const first = await backend.rows("notes", { limit: 2, sort: "-id" });
  expect(first).toMatchObject({ count: 3, rows: [{ body: "Milk" }, { amount: "12345678901234567890.5" }] });
  expect(await backend.rows("public.notes", { sort: "-id", cursor: first.next })).toMatchObject({
    rows: [{ id: 1 }],
    next: null,
  });
  for (const search of ["CRÈME", "%"]) {
    expect(await backend.rows("notes", { search })).toMatchObject({ count: 1, rows: [{ id: 2 }] });
  }
  const { id } = await backend.addRow("notes", {
    user_id: first.rows[0].user_id,
    body: "'); drop table notes; --",
  });
  expect(await backend.changeRow("notes", { id }, { amount: "7", tags: { a: 1 } })).toMatchObject({
    amount: 7,
    tags: { a: 1 },
  });
  expect((await backend.deleteRow("notes", { id })).body).toBe("'); drop table notes; --");
});

test("a long number keeps its digits, in a JSON column and in a request", async () => {
  const path = `/v1/projects/${projectId}/database/tables/notes/rows`;
  const values = `"amount":1234567890123456789,"tags":{"n":[1234567890123456789,0.1]}`;
  const body = `{"key":{"id":3},"values":{${values}}}`;
  await service.fetch(path, { method: "PATCH", headers: { "content-type": "application/json" }, body });
  expect(await (await service.fetch(path)).text()).toContain(
    `"amount":"1234567890123456789","tags":{"n":[1234567890123456789,0.1]}`,
  );
  await backend.changeRow("notes", { id: 3 }, { amount: null, tags: null });
});

test.each([
  ["row_not_found", () => backend.deleteRow("notes", { id: 99 })],
  ["invalid_key", () => backend.deleteRow("notes", {})],
  [
    expect.stringMatching(/^invalid_/),
    async () => {
      const reply = await service.fetch(`/v1/projects/${projectId}/database/tables/notes/rows`, {
        method: "DELETE",
      });
      throw (await reply.json()).error;
    },
  ],
  ["table_not_found", () => backend.rows("auth.users")],
  ["unknown_column", () => backend.rows("notes", { sort: "id; select 1" })],
  ["query_failed", () => backend.changeRow("notes", { id: 1 }, { amount: "much" })],
  ["query_failed", () => backend.changeRow("notes", { id: 1 }, { body: "a\0" })],
  ["query_failed", () => backend.query("delete from notes; select 1 / 0")],
  ["invalid_sql", () => backend.query("selct")],
  ["schema_change", () => backend.query("select 1; drop table notes")],
  ["schema_change", () => backend.query("select * into copy from notes")],
  ["schema_change", () => backend.query("grant all on notes to anon")],
  ["reserved_name", () => backend.setVariable("NODE_OPTIONS", "x")],
  ["secret_in_public_variable", () => backend.setVariable("VITE_KEY", `sk_live_${"a1".repeat(12)}`)],
  ["invalid_request", () => backend.outbound(["https://example.com/path"])],
])("bad input gets %s, and loses nothing", async (code, send) => {
  await expect(send()).rejects.toMatchObject({ code });
  expect((await backend.query("select count(*) from notes")).rows).toEqual([{ count: 3 }]);
});

test("in an export, text stays text and numbers stay numbers", async () => {
  const csv = await (await service.fetch(backend.csvPath("notes"))).text();
  expect(csv.replace(/[\da-f-]{36}/g, "")).toBe(
    'id,user_id,body,amount,tags\r\n1,,\'=1+1,-5,"[""a""]"\r\n2,,"Crème, ""brûlée""\n100%",12345678901234567890.5,\r\n3,,Milk,,\r\n',
  );
});

test("a user whom the owner makes an admin passes the policy for admins", async () => {
  const bob = await signedUp(connection, "bob@example.com", { role: "admin" });
  expect((await bob.from("notes").select()).data).toEqual([]);
  const { users } = await backend.users({ search: "BOB" });
  expect(users).toMatchObject([{ email: "bob@example.com", admin: false }]);
  await backend.setAdmin(users[0].id, true);
  await bob.auth.refreshSession();
  expect((await bob.from("notes").select()).data).toHaveLength(3);
});

test("stored files are listed, downloaded and deleted", async () => {
  await ann.storage.from("docs").upload("a b/page.html", "<p>Hi</p>", { contentType: "text/html" });
  const { files } = await backend.files();
  expect(files).toMatchObject([{ bucket: "docs", name: "a b/page.html", size: 9 }]);
  expect(await (await service.fetch(backend.filePath(files[0]))).text()).toBe("<p>Hi</p>");
  await backend.deleteFile(files[0]);
  expect((await backend.files()).files).toEqual([]);
});

test("the preview's mail lands in its inbox, and its link leads only to the app", async () => {
  await backend.auth({ confirmEmail: true });
  const { auth } = visitorOf(connection);
  const account = { email: "kept@example.com", password: "correct horse" };
  await auth.signUp({ ...account, options: { emailRedirectTo: "https://elsewhere.example/" } });
  expect((await auth.signInWithPassword(account)).error.code).toBe("email_not_confirmed");
  await expect.poll(() => backend.mail()).toMatchObject([{ to: account.email }]);
  const landing = (await fetchByHost((await backend.mail())[0].links[0])).headers.get("location");
  expect(new URL(landing).origin).toBe(new URL(connection.url).origin);
  expect((await auth.signInWithPassword(account)).error).toBeNull();
});

async function migrateAnswering(agent, migration, answer) {
  const call = agent.call("db_migrate", migration);
  const { pending } = await api.run(agent.run.id, { wait: 60 });
  await api.answer(agent.run.id, { id: pending.id, ...answer });
  return { pending, ...(await call) };
}

test("an approved rename whose run is cancelled changes nothing, and one that nobody approves waits with what it would break", async () => {
  const agent = await service.edit(projectId, { reviewMigrations: true });
  expect((await migrateAnswering(agent, RENAME, { approve: false })).isError).toBe(true);
  const { pending } = await migrateAnswering(agent, RENAME, { approve: true });
  const impact = { rowsAffected: 3, breaks: [{ file: "src/notes.ts", line: 4 }] };
  expect(pending.impact).toMatchObject(impact);
  await agent.write(reading("words"));
  await api.cancel(agent.run.id);
  await service.ended(agent.run.id);
  expect(await columns()).toContain("body");
  expect(await service.text(projectId, "src/lib/database.types.ts")).not.toContain("words");
  expect((await api.database(projectId)).pending).toEqual([]);

  const unwatched = await service.edit(projectId);
  await unwatched.mustPass("db_migrate", RENAME);
  await unwatched.done();
  const [{ name }] = (await api.database(projectId)).pending;
  expect(await backend.pending(name)).toMatchObject({ ...impact, sql: expect.stringContaining("rename") });
});

test("the studio shows the owner's data", async () => {
  const page = await openStudio(service, `/projects/${projectId}/database`);
  await page.getByText("Code that must change with it: src/notes.ts:4").waitFor();
  await button(page, "Update the code with it").waitFor();
  await expectAccessible(page, "backend-schema");
  await button(page, "Rows").click();
  await page.getByLabel("Search rows").fill("milk");
  await page.getByText("1 row", { exact: true }).waitFor();
  await button(page, "Edit row").click();
  await page.getByLabel("body text").fill("Oat milk");
  await expectAccessible(page, "backend-row");
  await button(page, "Save").click();
  await page.getByRole("cell", { name: "Oat milk" }).waitFor();
  await expectAccessible(page, "backend-rows");
  await button(page, "SQL").click();
  await page.getByRole("textbox", { name: "SQL" }).fill("select upper(body) from notes where id = 3");
  await button(page, "Run").click();
  await page.getByRole("cell", { name: "OAT MILK" }).waitFor();
  await button(page, "Users").click();
  await button(page, "Remove admin").click();
  await button(page, "Remove admin").waitFor({ state: "detached" });
  for (const [view, shown] of [
    ["Files", "Nothing here"],
    ["Inbox", "To kept@example.com"],
    ["Logs", "email_not_confirmed"],
    ["Limits", /^Rows: .* of 500/],
  ]) {
    await button(page, view).click();
    await page.getByText(shown).waitFor();
    await expectAccessible(page, `backend-${view.toLowerCase()}`);
  }
  await button(page, "Settings").click();
  await page.getByLabel("Name", { exact: true }).fill("SHOP_KEY");
  await page.getByLabel("Value").fill("a secret value");
  await button(page, "Save variable").click();
  await button(page, "Remove SHOP_KEY").waitFor();
  await expectAccessible(page, "backend-settings");
  await page.close();
});

test("an approved rename changes the types at once, and the database with the code's commit", async () => {
  const agent = await service.edit(projectId, { reviewMigrations: true });
  await migrateAnswering(agent, RENAME, { approve: true });
  await agent.mustPass("db_migrate", {
    name: "short",
    sql: "alter table notes add check (words <> 'Late');",
  });
  expect((await agent.call("builder_done", { summary: "Rename" })).text).toContain("src/notes.ts:4");
  expect(await columns()).toContain("body");
  await agent.write(reading("words"));
  await ann.from("notes").insert({ body: "Late" }).throwOnError();
  expect((await agent.call("builder_done", { summary: "Rename" })).text).toContain("23514");
  expect(await columns()).toContain("body");
  await ann.from("notes").delete().eq("body", "Late");
  await migrateAnswering(agent, RENAME, { approve: true });
  await agent.done();
  expect(await columns()).toContain("words");
  const { pending, migrations } = await api.database(projectId);
  expect([pending, migrations.map(({ name }) => name)]).toEqual([[], ["notes", "rename"]]);
  expect((await service.ended(agent.run.id)).commit).toBe((await api.project(projectId)).head);
});

test("a snapshot brings the rows and the schema back, and so does the one from before the restore", async () => {
  await backend.query("delete from notes where id > 1");
  const snapshots = await backend.snapshots();
  expect(snapshots).toMatchObject([{ before: "rename" }]);
  await backend.restoreSnapshot(snapshots[0].id);
  expect((await ann.from("notes").select("body")).data).toHaveLength(3);
  expect((await api.database(projectId)).pending).toMatchObject([
    { name: expect.stringContaining("rename") },
  ]);
  expect(await service.text(projectId, "src/lib/database.types.ts")).not.toContain("words");

  await backend.restoreSnapshot((await backend.snapshots())[0].id);
  expect((await ann.from("notes").select("words")).data).toHaveLength(1);
  expect((await api.database(projectId)).pending).toEqual([]);
  await backend.restoreSnapshot(snapshots[0].id);
  expect((await backend.snapshots()).map(({ before }) => before)).toEqual(["restore", "restore", "restore"]);
  expect(await columns()).toContain("body");
});
