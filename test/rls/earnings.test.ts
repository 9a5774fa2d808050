import { afterAll, expect, it } from "vitest";
import { SqlGate } from "../../src/rls/index.ts";
import { sharedCacheDir } from "../support/folders.ts";
import { appChecks, STAFF, shownToAll } from "./apps.ts";

const gate = new SqlGate({ cacheDir: sharedCacheDir });
const { leaksIn } = appChecks(gate);
const objectsIn = async (sql: string, pages = {}) => (await leaksIn(sql, pages)).map(({ object }) => object);
/** Users add and read their own rows, and change none. */
const addedOnly = (table: string, columns: string) =>
  `create table ${table} (id serial primary key, user_id uuid not null references auth.users, ${columns});
  alter table ${table} enable row level security;
  create policy seen on ${table} for select to authenticated using (user_id = auth.uid());
  create policy added on ${table} for insert to authenticated with check (user_id = auth.uid());`;
const PURSES = `create table purses (user_id uuid primary key references auth.users, balance int not null default 0);
  alter table purses enable row level security;`;

afterAll(() => gate.close());

it.each([
  ["+ 5", ["public.leads"]],
  ["- 5", []],
])("the state by which a function changes a balance by %s gives the leaks %j", async (change, leaks) => {
  const sql = `${PURSES} ${addedOnly("leads", "stage text default 'pending' check (stage in ('pending', 'won'))")}
    create function settle() returns void language plpgsql security definer as $$
    declare winner uuid;
    begin
      select user_id into winner from leads where stage = 'won';
      update purses set balance = balance ${change} where user_id = winner;
    end $$;
    revoke execute on function settle from public, anon, authenticated;`;
  expect(await objectsIn(sql)).toEqual(leaks);
});

it.each([
  ["", ["public.reward"]],
  ["update purses set is_rewarded = true where user_id = new_user_id;", []],
])("a payment that no seeded row earns, followed by %j, gives the leaks %j", async (then, leaks) => {
  const sql = `${PURSES} alter table purses add is_rewarded boolean default false;
    create function reward(new_user_id uuid) returns void language plpgsql security definer as $$
    begin
      if (select count(*) from purses where not is_rewarded) < 50 then return; end if;
      update purses set balance = balance + 5 where user_id = new_user_id; ${then}
    end $$;`;
  expect(await objectsIn(sql)).toEqual(leaks);
});

it.each([
  ["", true],
  ["if (gold) bonus = 9;", undefined],
])("a fix pins a sum to its default, after %j in the page: %s", async (statement, fixTried) => {
  const sql = addedOnly("chores", "points_awarded int not null default 0");
  const page = `let bonus = 0; ${statement} db.from("chores").insert({ user_id: user.id, points_awarded: bonus });`;
  const leaks = await leaksIn(sql, { "src/Chores.tsx": page });
  expect(leaks.map((leak) => leak.fixTried)).toEqual([fixTried]);
});

it("a seller's role doesn't make their listing's badge theirs to set", async () => {
  const sql = `${STAFF} ${shownToAll("stalls", "seller_id uuid not null references auth.users, is_featured boolean default false")}
    create policy opened on stalls for insert to authenticated with check (has_role('clerk') and seller_id = auth.uid());
    create policy staff on stalls for update to authenticated using (has_role('admin'));`;
  expect(await leaksIn(sql)).toContainEqual(expect.objectContaining({ code: "self_granted" }));
});

it.each([
  ["quizzes", ["public.tries"]],
  ["puzzles", []],
])("a score in one of a class's %s gives the leaks %j", async (table, leaks) => {
  const sql = `create table classes (id serial primary key, teacher_id uuid not null references auth.users);
    create table ${table} (id serial primary key, class_id int not null references classes);
    alter table classes enable row level security; alter table ${table} enable row level security;
    ${addedOnly("tries", `task_id int not null references ${table}, score int`)}`;
  expect(await objectsIn(sql)).toEqual(leaks);
});

it("no fix hides a lot from those who bid on it", async () => {
  const sql = `create table lots (id serial primary key, seller_id uuid not null references auth.users, secret text);
    alter table lots enable row level security; create policy seen on lots for select to authenticated using (true);
    ${addedOnly("bids", "lot_id int not null references lots")}`;
  const { findings } = await gate.checkFiles([{ name: "1.sql", sql }]);
  const leak = findings.find(({ code }) => code === "read_leak");
  expect(leak?.fix).toContain("other people add rows to public.bids");
});

it("a guest can't accept their own stay, though only the server adds one", async () => {
  const sql = `${shownToAll("cabins", "host_id uuid not null references auth.users")}
    create table stays (id serial primary key, cabin_id int not null references cabins, guest_id uuid not null references auth.users,
      status text not null default 'pending' check (status in ('pending', 'accepted')));
    alter table stays enable row level security;
    create policy guest on stays for update to authenticated using (guest_id = auth.uid());
    create policy host on stays for update to authenticated
      using (cabin_id in (select id from cabins where host_id = auth.uid()));`;
  expect(await leaksIn(sql)).toContainEqual(
    expect.objectContaining({ code: "self_granted", object: "public.stays" }),
  );
});
