import { unzipSync, zipSync } from "fflate";
import { afterAll, describe, expect, test } from "vitest";
import { agentFor, smallApp } from "../support/mcp-agent.ts";
import { databasesOf, startTestService } from "../support/service.ts";
import { NOTES, signedUp } from "../support/supabase-client.ts";

const TYPES = "src/lib/database.types.ts";
const notes = { name: "Create notes", sql: NOTES };
const addColumn = (name) => ({ name: `add_${name}`, sql: `alter table notes add ${name} text` });
const jwt = (role) =>
  `eyJhbGciOiJIUzI1NiJ9.${Buffer.from(JSON.stringify({ role })).toString("base64url")}.c2ln`;

const service = await startTestService();

async function sqlPaths(projectId) {
  return (await service.api.files(projectId)).map(({ path }) => path).filter((path) => path.endsWith(".sql"));
}

/** A project whose only run made these migrations. */
async function migrated(...calls) {
  const agent = await service.scaffold();
  for (const call of calls) {
    await agent.mustPass("db_migrate", call);
  }
  await agent.write(smallApp());
  await agent.done();
  return service.api.run(agent.run.id);
}

test("a run's migrations land in its one commit, with rising versions, and a retry adds none", async () => {
  const agent = await service.scaffold();
  const calls = [notes, addColumn("a"), addColumn("b"), addColumn("a")];
  for (const call of calls) {
    await agent.mustPass("db_migrate", call);
  }
  await agent.write(smallApp());
  await agent.done();
  const run = await service.api.run(agent.run.id);
  expect(run.migrations.map(({ name }) => name)).toEqual(["create_notes", "add_a", "add_b"]);
  expect(await sqlPaths(run.projectId)).toEqual(run.migrations.map(({ path }) => path));
  expect(new Set(run.migrations.map(({ path }) => /\d{14}/.exec(path)[0])).size).toBe(3);
  expect(await service.api.commits(run.projectId)).toMatchObject([{ runId: run.id }]);
  expect(await service.text(run.projectId, run.migrations[0].path)).toMatch(/grant .* to authenticated/);

  const { tables, grid } = await service.api.database(run.projectId);
  expect(tables[0].columns).toContainEqual({ name: "body", type: "text", nullable: false });
  expect(grid).toMatchObject([{ object: "public.notes", owner: { read: true }, otherUser: { read: false } }]);
});

test("a run that ends without a commit changes nothing, and its draft carries the SQL past later migrations", async () => {
  const { projectId, commit } = await migrated(notes);
  const ann = await signedUp(await service.api.supabase(projectId), "ann@example.com");
  const agent = await service.edit(projectId);
  const required = { name: "required", sql: "alter table notes add title text not null" };
  await agent.mustPass("db_migrate", required);
  const run = await service.api.cancel(agent.run.id);
  expect(run).toMatchObject({ commit: null, migrations: [{ name: "required", status: "draft" }] });
  expect((await service.api.project(projectId)).head).toBe(commit);
  const { data } = await ann.from("notes").insert({ body: "Saved" }).select().throwOnError();
  await ann.from("notes").delete().eq("id", data[0].id);

  const other = await service.edit(projectId);
  await other.mustPass("db_migrate", addColumn("later"));
  await other.done();
  const continued = await agentFor(await service.api.continue(run.id, { agent: "external" }));
  expect((await continued.mustPass("db_migrate", required)).text).toContain("nothing was done again");
  await continued.done();
  expect(await sqlPaths(projectId)).toEqual(
    ["notes", "later", "required"].map((name) => expect.stringContaining(name)),
  );
  expect(await service.text(projectId, TYPES)).toMatch(/later.*title/s);
  expect((await ann.from("notes").select("later, title")).error).toBeNull();
});

test("undo offers to take a run's migrations back in the preview", async () => {
  const { projectId } = await migrated(notes);
  const ann = await signedUp(await service.api.supabase(projectId), "ann@example.com");
  await ann.from("notes").insert({ body: "Kept" });
  const agent = await service.edit(projectId);
  await agent.mustPass("db_migrate", addColumn("a"));
  await agent.done();
  const { commit } = await service.api.run(agent.run.id);
  const editor = service.api.editor(projectId);
  expect(await editor.undoOffer(commit)).toEqual({ migrations: ["add_a"], whyKept: null });
  await editor.undo(commit, { withMigrations: true });
  expect(await sqlPaths(projectId)).toHaveLength(1);
  expect((await ann.from("notes").select()).data).toEqual([
    { id: 1, user_id: expect.any(String), body: "Kept" },
  ]);
});

describe("a rejected migration leaves no trace, and says how to fix it", async () => {
  const PROFILES = `create table profiles (id uuid primary key references auth.users, role text not null default 'member');
    alter table profiles enable row level security;
    create policy reads on profiles for select using (id = auth.uid());
    create policy edits on profiles for update using (id = auth.uid());
    create policy admins on notes using ((select role from profiles where id = auth.uid()) = 'admin');`;
  const MEMBERS = `create table members (team uuid not null, user_id uuid not null references auth.users);
    alter table members enable row level security;
    create policy mates on members for select using (team in (select team from members where user_id = auth.uid()));`;
  const definer = (
    from,
  ) => `create function every_note() returns setof notes language sql security definer as 'select * from notes';
    revoke execute on function every_note from ${from};`;
  const agent = await service.edit((await migrated(notes)).projectId);
  afterAll(async () => {
    expect(await service.api.cancel(agent.run.id)).toMatchObject({ migrations: [], draft: null });
  });

  test.for([
    [
      "a policy that exists",
      "create policy own on notes using (user_id = auth.uid())",
      /drop policy if exists/,
    ],
    ["a policy that queries its own table", MEMBERS, /recursion.*security definer/is],
    ["a role that users may update", PROFILES, /escalation.*grant/is],
    ["a secret key", `comment on table notes is 'sb_secret_${"a1B2".repeat(6)}'`, /secret key/],
    ["a definer function revoked from PUBLIC only", definer("public"), /bypass/],
    ["a definer function revoked from the API roles only", definer("anon, authenticated"), /bypass/],
  ])("%s", async ([, sql, words]) => {
    expect(await agent.call("db_migrate", { name: "bad", sql })).toMatchObject({
      isError: true,
      text: expect.stringMatching(words),
    });
  });
});

test("SQL for review outlives its run, and is applied only when approved", async () => {
  const run = await migrated(
    notes,
    addColumn("a"),
    { name: "drop_a", sql: "alter table notes drop a" },
    { name: "wipe", sql: "truncate notes" },
  );
  const { projectId } = run;
  expect(run.migrations[2]).toMatchObject({
    status: "pending",
    verdict: "review",
    findings: [{ code: "destructive" }],
  });
  const ann = await signedUp(await service.api.supabase(projectId), "ann@example.com");
  expect((await ann.from("notes").insert({ body: "kept", a: "here" })).error).toBeNull();

  const [drop, wipe] = (await service.api.database(projectId)).pending;
  await expect(service.api.markPendingApplied(projectId, drop.name)).rejects.toMatchObject({
    code: "not_hosted",
  });
  const { path } = await service.api.approvePending(projectId, drop.name);
  await expect(service.api.approvePending(projectId, drop.name)).rejects.toMatchObject({ status: 404 });
  await service.api.discardPending(projectId, wipe.name);
  expect(await sqlPaths(projectId)).toEqual([run.migrations[0].path, run.migrations[1].path, path]);
  expect(await service.text(projectId, TYPES)).not.toMatch(/\ba\??:/);
  expect(Object.keys((await ann.from("notes").select()).data[0])).toEqual(["id", "user_id", "body"]);
});

test("an imported migrations folder is applied by the first request, and new versions follow a future one", async () => {
  const { id } = await service.project();
  expect(await databasesOf(service, id)).toEqual([]);
  const files = unzipSync(await service.api.exportZip(id));
  const root = Object.keys(files)
    .find((path) => path.endsWith("package.json"))
    .replace("package.json", "");
  const sql = `\uFEFFBEGIN;\r\nCREATE EXTENSION IF NOT EXISTS citext;\r\n${NOTES}\r\nGRANT ALL ON notes TO authenticated;\r\nCOMMIT;`;
  const imported = await service.api.importZip(
    zipSync({ ...files, [`${root}supabase/migrations/20991231235959_init.sql`]: Buffer.from(sql) }),
  );
  const ann = await signedUp(await service.api.supabase(imported.id), "ann@example.com");
  expect((await ann.from("notes").insert({ body: "hello" })).error).toBeNull();

  const agent = await service.edit(imported.id);
  await agent.mustPass("db_migrate", addColumn("a"));
  expect((await ann.from("notes").select("a")).error.code).toBe("42703");
  await agent.done();
  expect((await ann.from("notes").select("a")).data).toEqual([{ a: null }]);
  expect((await service.api.run(agent.run.id)).migrations[0].path).toContain("21000101000000_add_a");
});

test("paste mode saves SQL and types, applies nothing, and refuses a key that isn't public", async () => {
  const { id } = await service.project();
  const paste = (anonKey, url = `${service.url}/rest/v1/`) =>
    service.api.connectSupabase(id, { mode: "paste", url, anonKey });
  for (const key of [jwt("service_role"), "sb_secret_abcdefghijklmnopqrstuvwx"]) {
    await expect(paste(key)).rejects.toMatchObject({
      status: 400,
      message: expect.stringContaining("bypasses row-level security"),
    });
  }
  await expect(paste("hunter2")).rejects.toMatchObject({ code: "invalid_key" });
  await expect(paste(jwt("anon"), "not a URL")).rejects.toMatchObject({ code: "invalid_url" });
  expect(await paste(jwt("anon"))).toMatchObject({
    mode: "paste",
    url: service.url,
    oauth: { configured: false },
  });
  await expect(service.api.authorizeSupabase(id)).rejects.toThrow("SUPABASE_OAUTH_CLIENT_ID");

  const agent = await service.edit(id);
  await agent.mustPass("db_migrate", notes);
  await agent.done();
  expect((await service.api.run(agent.run.id)).migrations).toMatchObject([{ status: "saved" }]);
  expect(await service.text(id, TYPES)).toContain("notes");
  expect(await databasesOf(service, id)).toEqual([]);
});

test("a supervised run shows the SQL and applies nothing that is refused, and plan mode lacks the tool", async () => {
  const agent = await service.scaffold({ supervised: true });
  const call = agent.call("db_migrate", notes);
  const { pending } = await service.api.run(agent.run.id, { wait: 60 });
  expect(pending.diff).toContain("+grant");
  await service.api.answer(agent.run.id, { id: pending.id, approve: false });
  expect((await call).isError).toBe(true);
  expect((await service.api.cancel(agent.run.id)).migrations).toEqual([]);

  const planner = await service.scaffold({ mode: "plan" });
  expect((await planner.client.listTools()).tools.map(({ name }) => name)).not.toContain("db_migrate");
});

test("POST /v1/sql/check gives verdicts, and refuses input past its limits", async () => {
  const sql = "create policy anyone on notes for select using (true)";
  expect((await service.api.checkSql({ history: [NOTES], sql })).verdict).toBe("reject");
  expect(
    (await service.api.checkSql({ history: [NOTES], sql, access: { notes: ["public_read"] } })).verdict,
  ).toBe("accept");
  await expect(service.api.checkSql({ sql, access: { notes: ["everyone"] } })).rejects.toMatchObject({
    status: 400,
  });
  await expect(service.api.checkSql({ sql: " ".repeat(2_000_001) })).rejects.toMatchObject({ status: 413 });
});
