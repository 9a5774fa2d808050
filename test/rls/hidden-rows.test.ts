// Functions and views that give out what hidden rows hold, in answers that look the same as those from open ones.
import { afterAll, expect, it } from "vitest";
import { SqlGate } from "../../src/rls/index.ts";
import { sharedCacheDir } from "../support/folders.ts";
import { ownedTable } from "./cases.ts";

const gate = new SqlGate({ cacheDir: sharedCacheDir });
const history = [
  `-- stagewright: access public.posts public_read
    ${ownedTable("posts")} alter table posts add title text not null, add is_published boolean not null default true;
    create policy shown on posts for select using (is_published);
    ${ownedTable("wages")} alter table wages add pay numeric not null, add is_sick boolean not null, add bonus int default 0, add day date default now();`,
];
const definer = (signature, body) =>
  `create function answer${signature} language sql stable security definer set search_path = public as $$ ${body} $$;`;
const view = (query) =>
  `create view answer as ${query}; revoke insert, update, delete on answer from anon, authenticated;`;

afterAll(() => gate.close());

it.each([
  definer("(post int) returns text", "select title from posts where id = post"),
  definer(
    "(post int) returns table (words text, mine boolean)",
    "select title, user_id = auth.uid() from posts where id = post",
  ),
  definer("() returns text", "select title from posts where auth.uid() is not null order by title limit 1"),
  definer(
    "(term text) returns setof text",
    "select title from posts where to_tsvector(title) @@ plainto_tsquery(term)",
  ),
  definer(
    "(who uuid) returns text",
    "select case when pay > 999 then 'high' else 'low' end from wages where user_id = who",
  ),
  definer("() returns table (sick boolean, paid boolean)", "select is_sick, pay > 0 from wages"),
  definer(
    "(whose text) returns bigint",
    "select sum(bonus) from wages where whose = 'everyone' or user_id = auth.uid()",
  ),
  definer(
    "() returns table (words text, mine boolean)",
    "select case when is_sick then 'ill' else 'well' end, user_id = auth.uid() from wages",
  ),
  definer(
    "(address text) returns timestamptz",
    "select last_sign_in_at from auth.users where email = address",
  ),
  definer("() returns setof text", "select name from storage.objects"),
  view("select distinct title from posts"),
  view("select coalesce(sum(pay), 0) as total from wages where day = '2001-02-03'"),
])("%s is a leak", async (sql) => {
  const { findings } = await gate.check({ history, sql });
  expect(findings).toContainEqual(
    expect.objectContaining({ code: "bypass", severity: "error", object: "public.answer" }),
  );
});

it.each([
  definer("(post int) returns text", "select title from posts where id = post and is_published"),
  definer("() returns numeric", "select sum(pay) from wages where user_id = auth.uid()"),
  view("select distinct title from posts where is_published"),
])("%s is sound", async (sql) => {
  expect(await gate.check({ history, sql })).toMatchObject({ verdict: "accept" });
});

it("a function that gives only the rows with no owner, which all may read, is sound", async () => {
  const sql = `-- stagewright: access public.themes public_read
    create table themes (id serial primary key, user_id uuid references auth.users, name text not null);
    alter table themes enable row level security;
    create policy seen on themes for select using (user_id is null or user_id = auth.uid());
    ${definer("() returns setof text", "select name from themes where user_id is null")}`;
  expect(await gate.check({ sql })).toMatchObject({ verdict: "accept" });
});
