// Functions that leak though no row of a user's shows it.
import { afterAll, expect, it } from "vitest";
import { SqlGate } from "../../src/rls/index.ts";
import { sharedCacheDir } from "../support/folders.ts";
import { appChecks, profilesWith, STAFF } from "./apps.ts";

const gate = new SqlGate({ cacheDir: sharedCacheDir });
const { leaksIn } = appChecks(gate);
const objectsIn = async (sql) => (await leaksIn(sql)).map(({ object }) => object);

afterAll(() => gate.close());

it.each([
  ["who", ["public.pin_fits"]],
  ["auth.uid()", []],
])("a yes or no to a guess at the PIN of %s leaks through %j", async (whose, expected) => {
  const sql = `${profilesWith("pin_hash text")}
    create function pin_fits(who uuid, pin text) returns boolean language sql stable security definer
      as $$ select pin_hash = md5(pin) from profiles where id = ${whose} $$;`;
  expect(await objectsIn(sql)).toEqual(expected);
});

it.each([
  ["password_hash", ["public.enrol"]],
  ["remark", []],
])(
  "a function that adds a row with a %s to a closed table about staff leaks through %j",
  async (column, expected) => {
    const sql = `create table staff_entries (id serial primary key, name text not null, ${column} text not null);
    alter table staff_entries enable row level security;
    create function enrol(who text, words text) returns void language sql security definer
      as $$ insert into staff_entries (name, ${column}) values (who, md5(words)) $$;`;
    expect(await objectsIn(sql)).toEqual(expected);
  },
);

it("a function that gives any of staff's settings by its key is a leak", async () => {
  const sql = `${STAFF} create table settings (id serial primary key, key text unique not null, value text not null);
    alter table settings enable row level security;
    create policy kept on settings to authenticated using (has_role('admin'));
    create function setting(_key text) returns text language sql stable security definer
      as $$ select value from settings where key = _key $$;`;
  expect(await objectsIn(sql)).toEqual(["public.setting"]);
});

it("shutting visitors out is no fix where any user can do the same to a row in some state", async () => {
  const sql = `create table banners (id uuid primary key default gen_random_uuid(), user_id uuid not null references auth.users,
      is_running boolean not null default false, budget int not null default 9, shown_to uuid);
    alter table banners enable row level security;
    create policy mine on banners for select to authenticated using (user_id = auth.uid());
    create function show_banner(which uuid) returns void language sql security definer
      as $$ update banners set budget = budget - 1, shown_to = auth.uid() where id = which and is_running $$;`;
  const leaks = await leaksIn(sql);
  expect(leaks.map(({ object }) => object)).toEqual(["public.show_banner"]);
  expect(leaks[0].fix).not.toContain("to authenticated;");
});

it.each([
  ["", ["public.spend"]],
  ["and cost > 0", []],
])("a function that takes any sum %s from the caller's credits leaks through %j", async (test, expected) => {
  const sql = `create table wallets (user_id uuid primary key references auth.users, credits int not null default 0);
    alter table wallets enable row level security;
    create policy mine on wallets for select to authenticated using (user_id = auth.uid());
    create function spend(cost int) returns void language sql security definer
      as $$ update wallets set credits = credits - cost where user_id = auth.uid() and credits >= cost ${test} $$;`;
  expect(await objectsIn(sql)).toEqual(expected);
});

it.each([
  [
    "a recursive query",
    "with recursive up (id) as (select who union all select parent_id from tree join up on user_id = up.id) select count(*) into n from up;",
  ],
  ["a loop", "while who is not null loop select parent_id into who from tree where user_id = who; end loop;"],
])("a tree of referrals that %s walks is probed to the end", async (_, walk) => {
  const sql = `create table tree (user_id uuid not null references auth.users, parent_id uuid references auth.users);
    alter table tree enable row level security;
    create function climb(who uuid) returns boolean language plpgsql stable security definer
      as $$ declare n int; begin ${walk} return true; end $$;
    create policy seen on tree for select using (climb(user_id));
    create policy joined on tree for insert with check (user_id = auth.uid());`;
  expect(await objectsIn(sql)).toContain("public.tree");
});

it.each([
  ["(select avg(stars) from votes where votes.shop_id = shop_key)", []],
  ["5", ["public.rate"]],
])("a function that sets anyone's rating to %s leaks through %j", async (value, expected) => {
  const sql = `create table shops (id serial primary key, owner_id uuid not null, rating numeric default 0);
    create table votes (shop_id int not null references shops, stars int not null default 3);
    alter table shops enable row level security; alter table votes enable row level security;
    create function rate(shop_id int) returns void language plpgsql security definer
      as $$ declare mean numeric; shop_key int := shop_id; begin mean := ${value}; update shops set rating = mean where id = shop_key; end $$;`;
  expect(await objectsIn(sql)).toEqual(expected);
});

it.each([
  ["where not exists (select from reminders r where r.user_id = p.id and r.day = current_date)", []],
  ["", ["public.remind"]],
])("a function that adds the day's reminders %s leaks through %j", async (guard, expected) => {
  const sql = `${profilesWith("name text")} create table reminders (user_id uuid not null references auth.users, day date);
    alter table reminders enable row level security; create policy own on reminders for select using (user_id = auth.uid());
    create function remind() returns void language sql security definer
      as $$ insert into reminders select id, current_date from profiles p ${guard} $$;`;
  expect(await objectsIn(sql)).toEqual(expected);
});

const WALLETS = `create table wallets (user_id uuid primary key references auth.users, balance numeric not null default 0, paid_on date);
  alter table wallets enable row level security; create policy own on wallets for select using (user_id = auth.uid());`;
const SEND = `update wallets set balance = balance - amount where user_id = auth.uid() and balance >= amount;
  if not found then raise exception 'Too little'; end if; update wallets set balance = balance + amount where user_id = who;`;
const BONUS = "update wallets set balance = balance + 5, paid_on = current_date where user_id = auth.uid()";

it.each([
  [SEND, ["public.pay"]],
  [`if amount <= 0 then raise exception 'No'; end if; ${SEND}`, []],
  [`${BONUS};`, ["public.pay"]],
  [`${BONUS} and paid_on is distinct from current_date;`, []],
])("a function that does %j leaks through %j", async (body, expected) => {
  const sql = `${WALLETS} create function pay(who uuid, amount numeric) returns void language plpgsql security definer
    as $$ begin ${body} end $$;`;
  expect(await objectsIn(sql)).toEqual(expected);
});

it.each([
  ["removed", ["public.members"]],
  ["invited", []],
])("a member who is %s and may set their own state leaks through %j", async (state, expected) => {
  const sql = `create table teams (id uuid primary key); create table docs (team_id uuid not null references teams, body text);
    create table members (team_id uuid references teams, user_id uuid references auth.users,
      status text not null default 'active' check (status in ('active', '${state}')), primary key (team_id, user_id));
    alter table teams enable row level security; alter table docs enable row level security; alter table members enable row level security;
    create policy seen on members for select using (user_id = auth.uid());
    create policy changed on members for update using (user_id = auth.uid());
    revoke update on members from anon, authenticated; grant update (status) on members to authenticated;
    create policy seen on docs for select using (team_id in (select team_id from members where status = 'active'));`;
  expect(await objectsIn(sql)).toEqual(expected);
});

it("a payment out of what sign-up gave, with a receipt for its payee, is sound", async () => {
  const sql = `${WALLETS} create table receipts (user_id uuid not null references auth.users, amount numeric);
    alter table receipts enable row level security; create policy own on receipts for select using (user_id = auth.uid());
    create function welcome() returns trigger language plpgsql security definer
      as $$ begin insert into public.wallets values (new.id, 100); return new; end $$;
    create trigger welcome after insert on auth.users for each row execute function welcome();
    create function pay(who uuid, amount numeric) returns void language plpgsql security definer as $$ begin
      if amount <= 0 or amount is null then raise exception 'No'; end if; ${SEND} insert into receipts values (who, amount); end $$;`;
  expect(await objectsIn(sql)).toEqual([]);
});

it("a function that goes through a range day by day is tried with a short one", async () => {
  const sql = `${WALLETS} create function days(since date, until date, times int) returns setof numeric language plpgsql security definer as $$ begin
    if until - since > 366 or times > 366 then loop end loop; end if; for n in 1..times loop null; end loop;
    while since <= until loop return query select balance from wallets; since := since + 1; end loop; end $$;`;
  expect(await objectsIn(sql)).toEqual(["public.days"]);
});

it.each([
  ["auth.uid(), who", []],
  ["who, auth.uid()", ["public.pay"]],
])("a payment with a note from and to %s leaks through %j", async (parties, expected) => {
  const sql = `${WALLETS} alter table wallets alter balance set default 100;
    create table notes (sender_id uuid not null references auth.users, recipient_id uuid not null references auth.users, body text);
    alter table notes enable row level security; create policy own on notes for select using (auth.uid() in (sender_id, recipient_id));
    create function pay(who uuid, amount numeric, words text) returns void language plpgsql security definer as $$ begin
      if amount <= 0 or amount is null then raise exception 'No'; end if; ${SEND} insert into notes values (${parties}, words); end $$;`;
  expect(await objectsIn(sql)).toEqual(expected);
});

it.each([
  ["=", []],
  ["<>", ["public.close_due"]],
  [">=", ["public.close_due"]],
  ["is distinct from", ["public.close_due"]],
])(
  "a loop over what is due that changes rows whose id %s its own leaks through %j",
  async (test, expected) => {
    const sql = `create table loans (id serial primary key, user_id uuid not null references auth.users, due_at timestamptz not null, remark text);
    alter table loans enable row level security; create policy own on loans for select using (user_id = auth.uid());
    create function close_due() returns void language plpgsql security definer as $$ declare due record; begin
      for due in select id from loans where due_at < now() loop update loans set remark = 'late' where id ${test} due.id; end loop; end $$;`;
    expect(await objectsIn(sql)).toEqual(expected);
  },
);
