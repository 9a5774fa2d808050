import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { PUBLISHABLE_KEY, REF, startFakeSupabase } from "../support/fake-supabase.ts";
import { smallApp } from "../support/mcp-agent.ts";
import { spawnService } from "../support/service.ts";
import { NOTES, visitorOf } from "../support/supabase-client.ts";

const APPLY = /^POST (?!.*Only tried).*insert into supabase_migrations/s;
const POSTS = `create table posts (id serial primary key, title text not null, draft text);
alter table posts enable row level security;
create policy anyone on posts for select using (true);`;
const addPost = (title) => ({ name: title, sql: `insert into posts (title) values ('${title}')` });

const fake = await startFakeSupabase();
let service = await spawnService(fake.env);
const builder = await service.scaffold();
const { projectId } = builder.run;
await builder.mustPass("db_migrate", { name: "notes", sql: NOTES });
await builder.mustPass("db_migrate", { name: "posts", sql: POSTS, access: { posts: ["public_read"] } });
await builder.write(smallApp());
await builder.done();

const pick = () => service.api.connectSupabase(projectId, { mode: "oauth", projectRef: REF });
const postsTitled = async (title) => (await fake.rows(`select from posts where title = '${title}'`)).length;

async function expectNoDrift() {
  const paths = (await service.api.files(projectId)).map(({ path }) => path);
  const versions = paths.flatMap((path) => /^supabase\/migrations\/(\d+)_/.exec(path)?.[1] ?? []);
  expect(versions).toEqual((await fake.migrations()).map(({ version }) => version));
}

async function inRun(work) {
  const agent = await service.edit(projectId);
  try {
    await work(agent);
  } finally {
    await service.api.cancel(agent.run.id).catch(() => {});
  }
}

async function committed(...migrations) {
  const agent = await service.edit(projectId);
  for (const migration of migrations) {
    await agent.mustPass("db_migrate", migration);
  }
  await agent.done();
}

test("a state works once, and a refusal of consent comes back as a message", async () => {
  await expect(pick()).rejects.toMatchObject({ status: 409, code: "supabase_unauthorized" });
  const denied = new URL(await fake.consent(service, projectId));
  denied.searchParams.delete("code");
  expect((await fetch(denied, { redirect: "manual" })).headers.get("location")).toContain("supabase_error=");

  const callback = await fake.consent(service, projectId);
  const back = await fetch(callback, { redirect: "manual" });
  expect(back.headers.get("location")).toBe(`/projects/${projectId}/database?supabase=authorized`);
  expect((await fetch(callback, { redirect: "manual" })).status).toBe(400);
  const inBrowser = await fetch(callback, { redirect: "manual", headers: { accept: "text/html" } });
  expect(await inBrowser.text()).toMatch(/<p>This link was already used/);
  expect((await service.api.supabase(projectId)).oauth).toMatchObject({ configured: true, authorized: true });
  expect(await service.api.supabaseProjects(projectId)).toEqual([
    { ref: REF, name: "Hosted", region: "eu-west-1", status: "ACTIVE_HEALTHY" },
  ]);
});

test("a replay that clashes with the hosted project applies nothing", async () => {
  await fake.postgres.exec("create table posts (id int)");
  await expect(pick()).rejects.toMatchObject({ code: "replay_refused" });
  expect(await fake.migrations()).toEqual([]);
  await fake.postgres.exec("drop table posts");
});

test("moving to a hosted project replays the migrations, also after a cut", async () => {
  fake.faults.push({ matches: APPLY, instead: () => {} });
  await expect(pick()).rejects.toMatchObject({ status: 502 });
  expect((await service.api.supabase(projectId)).mode).toBe("embedded");
  expect(await pick()).toMatchObject({
    mode: "oauth",
    url: `https://${REF}.supabase.co`,
    anonKey: PUBLISHABLE_KEY,
  });
  expect(await fake.migrations()).toHaveLength(2);
  await expectNoDrift();
  expect(await service.api.database(projectId)).toMatchObject({
    openings: { "public.posts": ["public_read"] },
    migrations: [
      { name: "notes", status: "applied" },
      { name: "posts", status: "applied" },
    ],
  });
});

test("the gate sees tables, policies and functions that git doesn't know", async () => {
  await fake.postgres.exec(`create type mood as enum ('calm', 'it''s bad');
    create schema private;
    create function private.is_anyone() returns boolean language sql as 'select true';
    grant usage on schema private to authenticated;
    create table "Diary" (id bigserial primary key, user_id uuid not null references auth.users, mood mood default 'calm',
      page text check (page <> ''), size int generated always as (length(page)) stored);
    alter table "Diary" enable row level security;
    create policy "any one" on "Diary" for select to authenticated using (private.is_anyone());
    create view diary_sizes with (security_invoker) as select size from "Diary";`);
  await inRun(async (agent) => {
    const opened = await agent.call("db_migrate", {
      name: "open",
      sql: 'grant select on "Diary" to authenticated',
    });
    expect(opened).toMatchObject({
      isError: true,
      text: expect.stringContaining("read_leak in public.Diary"),
    });
    const sql = 'drop policy "any one" on "Diary"; create policy own on "Diary" using (user_id = auth.uid())';
    await agent.mustPass("db_migrate", { name: "mend", sql });
    await agent.done();
  });
  await expectNoDrift();
  expect(await service.text(projectId, "src/lib/database.types.ts")).toMatch(/Diary: \{.*diary_sizes/s);
});

test("a run that is cancelled sends Supabase nothing, and SQL that its rows refuse is never committed", async () => {
  await inRun((agent) => agent.mustPass("db_migrate", addPost("cancelled")));
  await fake.postgres.exec("insert into posts (title) values ('twice'), ('twice')");
  await inRun(async (agent) => {
    await agent.mustPass("db_migrate", addPost("clash"));
    await agent.mustPass("db_migrate", { name: "unique", sql: "create unique index on posts (title)" });
    expect((await agent.call("builder_done", { summary: "Clash" })).text).toContain("23505");
  });
  expect([await postsTitled("cancelled"), await postsTitled("clash")]).toEqual([0, 0]);
  await expectNoDrift();
});

test("a lost reply never applies a migration twice, nor does one that was still on its way", async () => {
  fake.faults.push({ matches: APPLY, instead: (work) => work() });
  await committed(addPost("lost"));

  let land = async () => {};
  const delay = (work) => {
    land = work;
  };
  fake.faults.push(
    { matches: APPLY, instead: delay },
    { matches: APPLY, instead: (work) => land().then(work) },
  );
  await committed(addPost("late"));
  await vi.waitFor(expectNoDrift, { timeout: 30_000 });
  expect([await postsTitled("lost"), await postsTitled("late")]).toEqual([1, 1]);
});

test("SQL for review isn't applied, and can be marked as run by hand", async () => {
  await committed({ name: "drop_draft", sql: "alter table posts drop draft" });
  await fake.postgres.exec("alter table posts drop draft");
  const { pending } = await service.api.database(projectId);
  await service.api.markPendingApplied(projectId, pending[0].name);
  await expectNoDrift();
  expect(await service.text(projectId, "src/lib/database.types.ts")).not.toContain("draft");
});

test("functions and secrets follow head, and the owner reads rows and accepts the sign-in settings", async () => {
  const backend = service.api.backend(projectId);
  const save = (path, content) => service.api.saveFile(projectId, `supabase/${path}`, content);
  await save("functions/_shared/words.ts", 'export const hello = "Hello";');
  await save(
    "functions/hook/index.ts",
    'import { hello } from "../_shared/words.ts";\nDeno.serve(() => new Response(hello));',
  );
  await save("config.toml", "[functions.hook]\nverify_jwt = false");
  fake.secrets.set("THEIR_OWN", "kept");
  await backend.setVariable("SHOP_KEY", "a secret value");
  await backend.deployFunctions();
  expect(fake.secrets.get("SHOP_KEY")).toBe("a secret value");
  expect(fake.functions.get("hook")).toMatchObject({
    version: 1,
    verify_jwt: false,
    files: ["supabase/functions/_shared/words.ts", "supabase/functions/hook/index.ts"],
  });
  await save("config.toml", "[functions.hook]\nenabled = false");
  await backend.deleteVariable("SHOP_KEY");
  expect([fake.functions.size, [...fake.secrets.keys()]]).toEqual([0, ["THEIR_OWN"]]);

  expect((await backend.rows("posts", { search: "lost" })).count).toBe(1);
  await backend.setHostedAuth((await backend.hostedAuth()).suggested);
  const { previewUrl } = await service.api.project(projectId);
  expect(fake.auth).toMatchObject({ site_url: previewUrl, uri_allow_list: `${previewUrl}**` });
});

test("a paused project and a rate limit get clear messages, and a short limit is waited out", async () => {
  fake.status = "INACTIVE";
  await inRun(async (agent) =>
    expect((await agent.call("db_migrate", addPost("paused"))).text).toContain("is paused"),
  );
  fake.status = "ACTIVE_HEALTHY";
  fake.faults.push({ matches: /projects$/, status: 429, headers: { "x-ratelimit-reset": "42" } });
  await expect(service.api.supabaseProjects(projectId)).rejects.toMatchObject({
    status: 429,
    message: expect.stringContaining("42 seconds"),
  });
  fake.faults.push({ matches: /projects$/, status: 429, headers: { "x-ratelimit-reset": "0" } });
  expect(await service.api.supabaseProjects(projectId)).toHaveLength(1);
});

test("calls that all meet an expired token share one refresh", async () => {
  fake.accessTokens.clear();
  await Promise.all([1, 2, 3, 4].map(() => service.api.supabaseProjects(projectId)));
  expect(fake.refreshes).toBe(1);
});

test("a committed migration reaches Supabase when the service is killed before sending it", async () => {
  const agent = await service.edit(projectId);
  await agent.mustPass("db_migrate", addPost("killed"));
  fake.faults.push({ matches: APPLY, instead: () => service.stop("SIGKILL") });
  agent.done().catch(() => {});
  const { stdout, stderr } = await service.exited;
  await agent.client.close();
  expect(fake.issued.filter((token) => (stdout + stderr).includes(token))).toEqual([]);

  service = await spawnService(service.env);
  await vi.waitFor(expectNoDrift, { timeout: 30_000 });
  expect(await postsTitled("killed")).toBe(1);
});

test("no token is stored in the clear", () => {
  const files = readdirSync(service.dataDir, { recursive: true, withFileTypes: true }).filter((entry) =>
    entry.isFile(),
  );
  const holds = (file) => {
    const bytes = readFileSync(join(file.parentPath, file.name));
    return fake.issued.some((token) => bytes.includes(token));
  };
  expect(files.filter(holds)).toEqual([]);
});

test("a revoked authorization asks to connect again", async () => {
  fake.accessTokens.clear();
  fake.refreshTokens.clear();
  await expect(service.api.supabaseProjects(projectId)).rejects.toThrow("Connect Supabase again");
  expect((await service.api.supabase(projectId)).oauth.authorized).toBe(false);
});

test("disconnecting revokes the tokens, and the embedded database catches up without repeating itself", async () => {
  await fetch(await fake.consent(service, projectId), { redirect: "manual" });
  expect(await service.api.disconnectSupabase(projectId)).toMatchObject({
    mode: "embedded",
    oauth: { authorized: false },
  });
  expect(fake.refreshTokens.size).toBe(0);
  const { error } = await visitorOf(await service.api.supabase(projectId))
    .from("posts")
    .select();
  // The first file that it lacks leans on a table that only the hosted project has, and is passed over.
  expect(error).toBeNull();
});

test("a personal access token stands in for OAuth, whose default callback is on localhost", async () => {
  const backend = service.api.backend(projectId);
  const token = `sbp_${"0a".repeat(20)}`;
  await expect(backend.useAccessToken(token)).rejects.toMatchObject({ code: "invalid_token" });
  fake.accessTokens.add(token);
  const { oauth } = await backend.useAccessToken(token);
  expect(oauth).toMatchObject({
    authorized: true,
    redirectUrl: expect.stringMatching(/^http:\/\/localhost:/),
  });
  expect(await service.api.supabaseProjects(projectId)).toHaveLength(1);
  fake.accessTokens.delete(token);
  await expect(service.api.supabaseProjects(projectId)).rejects.toMatchObject({
    code: "supabase_unauthorized",
  });
});
