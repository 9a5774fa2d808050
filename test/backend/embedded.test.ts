import { expect, test } from "vitest";
import { smallApp } from "../support/mcp-agent.ts";
import { databasesOf, startTestService } from "../support/service.ts";
import { fetchByHost, NOTES, signedUp, visitorOf } from "../support/supabase-client.ts";

const SCHEMA = `${NOTES}
create table public.profiles (id uuid primary key references auth.users on delete cascade, nickname text);
alter table public.profiles enable row level security;
create policy own on public.profiles for select to authenticated using (id = (select auth.uid()));
create function public.add_profile() returns trigger language plpgsql security definer set search_path = ''
  as $$ begin insert into public.profiles values (new.id, new.raw_user_meta_data ->> 'nickname'); return new; end $$;
create trigger add_profile after insert on auth.users for each row execute function public.add_profile();

create table public.tags (
  id serial primary key,
  note_id bigint not null references public.notes on delete cascade,
  label text not null, price numeric(6, 2), due timestamptz, colours text[], extra jsonb,
  done boolean, day date, big bigint, ratio real, list jsonb, bytes bytea, counts int[]
);
alter table public.tags enable row level security;
create policy own on public.tags for all to authenticated
  using (exists (select from public.notes where id = note_id)) with check (exists (select from public.notes where id = note_id));

create table public.posts (id serial primary key, title text not null);
alter table public.posts enable row level security;
create policy anyone on public.posts for select using (true);
insert into public.posts (title) values ('Hello');

create function public.claims() returns jsonb language sql stable set search_path = '' as 'select auth.jwt()';
create function public.count_notes(prefix text) returns bigint language sql stable set search_path = ''
  as $$ select count(*) from public.notes where body like prefix || '%' $$;
create function public.spin() returns void language plpgsql set search_path = ''
  as $$ begin while current_setting('request.path', true) = '/rpc/spin' loop end loop; end $$;

insert into storage.buckets (id, name) values ('files', 'files');
create policy own on storage.objects for all to authenticated
  using (bucket_id = 'files' and (storage.foldername(name))[1] = (select auth.uid())::text)
  with check (bucket_id = 'files' and (storage.foldername(name))[1] = (select auth.uid())::text);`;

const service = await startTestService();
const builder = await service.scaffold();
const { projectId } = builder.run;
await builder.mustPass("db_migrate", { name: "schema", sql: SCHEMA, access: { posts: ["public_read"] } });
await builder.write(smallApp());
await builder.done();
const connection = await service.api.supabase(projectId);
const ann = await signedUp(connection, "ann@example.com", { nickname: "Ann" });
const bob = await signedUp(connection, "bob@example.com");

const idOf = async (client) => (await client.auth.getUser()).data.user.id;

test("each user reaches only their own rows, also when their requests overlap", async () => {
  const work = (client, who) =>
    Array.from({ length: 20 }, async (_, index) => {
      expect((await client.from("notes").insert({ body: `${who} ${index}` })).error).toBeNull();
      const { data } = await client.from("notes").select("body");
      expect(new Set(data.map(({ body }) => body.split(" ")[0]))).toEqual(new Set([who]));
    });
  await Promise.all([...work(ann, "ann"), ...work(bob, "bob")]);
  expect((await bob.from("notes").insert({ body: "forged", user_id: await idOf(ann) })).error.code).toBe(
    "42501",
  );
  expect((await bob.from("notes").delete().like("body", "ann%").select()).data).toEqual([]);
  expect((await ann.rpc("count_notes", { prefix: "" })).data).toBe(20);
  expect((await ann.from("notes").select("*", { count: "exact", head: true })).count).toBe(20);
});

test("nothing is granted but what the policies need", async () => {
  const visitor = visitorOf(connection);
  expect((await visitor.from("notes").select()).error.code).toBe("42501");
  expect((await visitor.from("posts").select("title")).data).toEqual([{ title: "Hello" }]);
  expect((await ann.from("posts").delete().eq("id", 1)).error.code).toBe("42501");
});

test("embedded selects, upserts and column types answer as PostgREST does", async () => {
  const { data: note } = await bob.from("notes").insert({ body: "bob tagged" }).select().single();
  const tag = {
    note_id: note.id,
    label: "a",
    price: 1.5,
    due: "2030-01-02T03:04:05+00:00",
    colours: ["red"],
    extra: { a: [1] },
    done: true,
    day: "2030-01-02",
    big: 2 ** 40,
    ratio: 0.5,
    list: ["a", { b: null }],
    bytes: "\\x0102",
    counts: [1, 2],
  };
  const { data: stored } = await bob.from("tags").insert(tag).select().single();
  expect(stored).toEqual({ ...tag, id: 1 });
  expect((await bob.from("tags").upsert({ ...stored, label: "b" })).error).toBeNull();
  const { data } = await bob.from("notes").select("body, tags(label)").eq("id", note.id).single();
  expect(data).toEqual({ body: "bob tagged", tags: [{ label: "b" }] });
  const filtered = bob
    .from("tags")
    .select("id")
    .eq("done", true)
    .contains("colours", ["red"])
    .contains("extra", { a: [1] });
  expect(
    await filtered
      .in("big", [2 ** 40])
      .gte("due", "2030-01-01")
      .or("price.lt.2,day.is.null")
      .order("day")
      .range(0, 5),
  ).toMatchObject({ data: [{ id: 1 }] });
  expect((await bob.from("tags").select("id").eq("done", false)).data).toEqual([]);
  for (const extra of ["text", "12", 12, true, [], [1, 2], null]) {
    const changed = await bob.from("tags").update({ extra }).eq("id", 1).select("extra");
    expect(changed.error ?? changed.data).toEqual([{ extra }]);
  }
  expect((await ann.from("tags").select("*, notes(body)")).data).toEqual([]);
});

test("sign-up fires triggers, and a password, a refresh and a sign-out work", async () => {
  expect((await ann.from("profiles").select("nickname")).data).toEqual([{ nickname: "Ann" }]);
  const { auth } = visitorOf(connection);
  expect((await auth.signInWithPassword({ email: "ann@example.com", password: "wrong" })).error.code).toBe(
    "invalid_credentials",
  );
  await auth.signInWithPassword({ email: "ANN@example.com", password: "correct horse" });
  const { session } = (await auth.refreshSession()).data;
  expect((await auth.getUser(session.access_token)).data.user.email).toBe("ann@example.com");
  expect((await auth.signOut({ scope: "local" })).error).toBeNull();
  expect((await auth.refreshSession(session)).error).not.toBeNull();
  expect((await ann.rpc("claims")).data).toMatchObject({
    role: "authenticated",
    email: "ann@example.com",
    is_anonymous: false,
    user_metadata: { nickname: "Ann" },
  });
});

test("an anonymous user owns rows, and keeps them on taking an email and a password", async () => {
  const guest = visitorOf(connection);
  expect((await guest.auth.signInAnonymously()).error.code).toBe("anonymous_provider_disabled");
  await service.api.backend(projectId).auth({ guests: true });
  const { data, error } = await guest.auth.signInAnonymously({ options: { data: { nickname: "Guest" } } });
  expect(error).toBeNull();
  expect(data.user.is_anonymous).toBe(true);
  await guest.from("notes").insert({ body: "guest note" });
  await guest.auth.refreshSession();
  expect((await guest.rpc("claims")).data).toMatchObject({ sub: data.user.id, is_anonymous: true });
  expect((await guest.from("profiles").select("nickname")).data).toEqual([{ nickname: "Guest" }]);

  const account = { email: "guest@example.com", password: "correct horse" };
  expect((await guest.auth.updateUser(account)).error).toBeNull();
  const later = visitorOf(connection);
  expect((await later.auth.signInWithPassword(account)).data.user.is_anonymous).toBe(false);
  expect((await later.from("notes").select("body")).data).toEqual([{ body: "guest note" }]);
});

test("stored files follow their policies", async () => {
  const path = `${await idOf(ann)}/a.txt`;
  const [hers, his] = [ann.storage.from("files"), bob.storage.from("files")];
  expect((await hers.upload(path, new Blob(["mine"], { type: "text/plain" }))).error).toBeNull();
  expect((await his.download(path)).error).not.toBeNull();
  expect((await his.upload(path, new Blob(["taken"]), { upsert: true })).error).not.toBeNull();
  await his.remove([path]);
  expect(await (await hers.download(path)).data.text()).toBe("mine");
  expect((await hers.list(await idOf(ann))).data.map(({ name }) => name)).toEqual(["a.txt"]);
  const signed = await fetchByHost((await hers.createSignedUrl(path, 60)).data.signedUrl);
  expect([await signed.text(), signed.headers.get("content-security-policy")]).toEqual(["mine", "sandbox"]);
});

test("no admin route, other schema or unsigned role is reachable", async () => {
  const get = (path, headers = {}) =>
    fetchByHost(connection.url + path, { headers: { apikey: connection.anonKey, ...headers } });
  const part = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");
  const unsigned = `Bearer ${part({ alg: "HS256" })}.${part({ role: "service_role" })}.c2ln`;
  expect((await get("/_system/config")).status).toBe(404);
  expect((await get("/auth/v1/admin/users")).status).toBe(403);
  expect((await get("/rest/v1/users", { "accept-profile": "auth" })).status).toBe(406);
  expect((await get("/rest/v1/notes", { authorization: unsigned })).status).toBe(401);
  expect((await fetchByHost(`${connection.url}/rest/v1/notes`)).status).toBe(401);
});

test("an app on another origin may call it", async () => {
  const headers = {
    origin: "http://localhost:5173",
    "access-control-request-method": "PATCH",
    "access-control-request-headers": "apikey,authorization",
  };
  const preflight = await fetchByHost(`${connection.url}/rest/v1/notes`, { method: "OPTIONS", headers });
  expect(preflight.headers.get("access-control-allow-headers")).toBe("apikey,authorization");
  const reply = await fetchByHost(`${connection.url}/rest/v1/posts`, {
    headers: { origin: headers.origin, apikey: connection.anonKey },
  });
  expect(reply.headers.get("access-control-allow-origin")).toBe("*");
});

test("a migration that the stored rows refuse is undone, and quotes none of them", async () => {
  const agent = await service.edit(projectId);
  const sql = "alter table public.posts add slug text; alter table public.notes add check (body::int > 0);";
  const result = await agent.call("db_migrate", { name: "numbers", sql });
  expect(result).toMatchObject({ isError: true, text: expect.stringContaining("22P02") });
  expect(result.text).not.toMatch(/ann|bob/);
  expect(await service.api.cancel(agent.run.id)).toMatchObject({ migrations: [], draft: null });
  expect((await ann.from("posts").select()).data).toEqual([{ id: 1, title: "Hello" }]);
});

test("an endless query is stopped, and rows and sessions outlive it", async () => {
  await service.api.backend(projectId).limits({ userStatementSeconds: 1 });
  expect((await ann.rpc("spin")).error.code).toBe("57014");
  expect((await ann.rpc("count_notes", { prefix: "ann" })).data).toBe(20);
});

test("deleting the project deletes its database", async () => {
  expect(await databasesOf(service, projectId)).toHaveLength(1);
  await service.api.deleteProject(projectId);
  expect(await databasesOf(service, projectId)).toEqual([]);
});
