import { afterAll, expect, it } from "vitest";
import { SqlGate } from "../../src/rls/index.ts";
import { sharedCacheDir } from "../support/folders.ts";
import { addedOnly, appChecks, readOnly, STAFF } from "./apps.ts";

const gate = new SqlGate({ cacheDir: sharedCacheDir });
const { check, leaksIn } = appChecks(gate);
const objectsIn = async (sql: string) => (await leaksIn(sql)).map(({ object }) => object);
const SAVED = `create function saved() returns bigint language sql stable
  as $$ select sum(delta) from credit_ledger where user_id = auth.uid() $$;`;

afterAll(() => gate.close());

it.each([
  ["", ["public.claims"]],
  ["and status = 'pending'", []],
])("a claim that its maker may edit %j gives the leaks %j", async (condition, leaks) => {
  const sql = `${STAFF} ${readOnly("claims", "amount int not null, status text not null default 'pending' check (status in ('pending', 'approved'))")}
    create policy made on claims for insert to authenticated with check (user_id = auth.uid() and status = 'pending');
    create policy edited on claims for update to authenticated using (user_id = auth.uid() ${condition});
    create policy staff on claims for all to authenticated using (has_role('admin'));
    create function keep_status() returns trigger language plpgsql as $$
    begin if not has_role('admin') then new.status := old.status; end if; return new; end $$;
    create trigger kept before update on claims for each row execute function keep_status();`;
  expect(await objectsIn(sql)).toEqual(leaks);
});

it.each([
  ["grant delete on profiles to authenticated;", ["public.profiles"]],
  ["", []],
])("free credits that no user can set, with %j, give the leaks %j", async (grant, leaks) => {
  const sql = `create table profiles (id uuid primary key references auth.users, nickname text, credits int not null default 3);
    alter table profiles enable row level security;
    create policy mine on profiles to authenticated using (id = auth.uid());
    revoke all on profiles from anon, authenticated;
    grant select, insert (id, nickname), update (nickname) on profiles to authenticated; ${grant}
    create function spend() returns void language sql security definer
      as $$ update profiles set credits = credits - 1 where id = auth.uid() and credits > 0 $$;`;
  expect(await objectsIn(sql)).toEqual(leaks);
});

it.each([
  ["", ["public.welcome"]],
  ["where not exists (select from coupons where user_id = auth.uid())", []],
])("a function that adds a coupon %j gives the leaks %j", async (condition, leaks) => {
  const sql = `${readOnly("coupons", "code text not null, percent_off int not null")}
    create function welcome() returns void language sql security definer
      as $$ insert into coupons (user_id, code, percent_off) select auth.uid(), md5(random()::text), 20 ${condition} $$;`;
  expect(await objectsIn(sql)).toEqual(leaks);
});

it.each([
  ["", ["public.charge"]],
  ["where cost > 0", []],
])("a function that enters a charge in a ledger %j gives the leaks %j", async (condition, leaks) => {
  const sql = `${readOnly("credit_ledger", "delta int not null")} ${SAVED}
    create function charge(cost int) returns void language sql security definer
      as $$ insert into credit_ledger (user_id, delta) select auth.uid(), -cost ${condition} $$;`;
  expect(await objectsIn(sql)).toEqual(leaks);
});

it.each([
  ["", ["public.tips"]],
  ["check (amount > 0)", []],
])("a tip whose sum has the constraint %j gives the leaks %j", async (constraint, leaks) => {
  const sql = `create table purses (user_id uuid primary key references auth.users, balance int not null default 0);
    create table tips (id serial primary key, sender_id uuid not null references auth.users,
      recipient_id uuid not null references auth.users, amount int not null ${constraint});
    alter table purses enable row level security; alter table tips enable row level security;
    create policy sent on tips for insert to authenticated with check (sender_id = auth.uid());
    create function pass_on() returns trigger language plpgsql security definer as $$
    begin
      update purses set balance = balance - new.amount where user_id = new.sender_id;
      update purses set balance = balance + new.amount where user_id = new.recipient_id;
      return new;
    end $$;
    create trigger passed after insert on tips for each row execute function pass_on();`;
  expect(await objectsIn(sql)).toEqual(leaks);
});

it.each([
  ["", ["public.leases"]],
  ["revoke update on leases from authenticated; grant update (remark) on leases to authenticated;", []],
])("a lease that its tenant may edit, after %j, gives the leaks %j", async (grants, leaks) => {
  const sql = `create table leases (id serial primary key, landlord_id uuid not null references auth.users,
      tenant_id uuid not null references auth.users, monthly_rent int not null, remark text);
    alter table leases enable row level security;
    create policy drawn on leases for insert to authenticated with check (landlord_id = auth.uid());
    create policy seen on leases for select to authenticated using (auth.uid() in (landlord_id, tenant_id));
    create policy edited on leases for update to authenticated using (auth.uid() in (landlord_id, tenant_id));
    create function keep_parties() returns trigger language plpgsql as $$
    begin new.landlord_id := old.landlord_id; new.tenant_id := old.tenant_id; return new; end $$;
    create trigger kept before update on leases for each row execute function keep_parties(); ${grants}`;
  expect(await objectsIn(sql)).toEqual(leaks);
});

it.each([
  ["left(auth.uid()::text, 4)", ["error"]],
  ["left(auth.uid()::text, 8)", ["review"]],
  ["auth.uid()::text", []],
])("folders that are named by %s give %j", async (folder, severities) => {
  const sql = `insert into storage.buckets (id, name) values ('scans', 'scans');
    create policy mine on storage.objects for select to authenticated
      using (bucket_id = 'scans' and (storage.foldername(name))[1] = ${folder});`;
  const { findings } = await check(sql);
  expect(findings.filter(({ code }) => code === "storage").map(({ severity }) => severity)).toEqual(
    severities,
  );
});

it.each([
  ["name", ["storage:plans"]],
  ["objects.name", []],
])("a file's folder that a subquery takes from %s gives the leaks %j", async (path, leaks) => {
  const sql = `create table sites (id uuid primary key default gen_random_uuid(), user_id uuid not null references auth.users, name text);
    alter table sites enable row level security;
    create policy mine on sites to authenticated using (user_id = auth.uid());
    insert into storage.buckets (id, name) values ('plans', 'plans');
    create policy mine on storage.objects for select to authenticated using (bucket_id = 'plans' and exists (
      select from sites where user_id = auth.uid() and sites.id::text = (storage.foldername(${path}))[1]));`;
  expect(await objectsIn(sql)).toEqual(leaks);
});

const CHECKUPS = `${readOnly("checkups", "is_ill boolean not null default false")}
  ${readOnly("notes", "about uuid not null, remark text")}`;

it.each([
  ["person", ["public.jot"]],
  ["auth.uid()", []],
])(
  "a function that words a hidden flag of %s in its caller's note gives the leaks %j",
  async (whose, leaks) => {
    const sql = `${CHECKUPS} create function jot(person uuid) returns void language sql security definer as $$
    insert into notes (user_id, about, remark)
    select auth.uid(), person, case when is_ill then 'send flowers' else 'say hello' end from checkups where user_id = ${whose} $$;`;
    expect(await objectsIn(sql)).toEqual(leaks);
  },
);

it.each([
  ["new.about", ["public.checkups"]],
  ["new.user_id", []],
])("a trigger that words a hidden flag of %s in a new note gives the leaks %j", async (whose, leaks) => {
  const sql = `${CHECKUPS} alter table notes add foreign key (about) references auth.users;
    create policy added on notes for insert to authenticated with check (user_id = auth.uid());
    create function fill() returns trigger language plpgsql security definer as $$
    begin
      new.remark := (select case when is_ill then 'send flowers' else 'say hello' end from checkups where user_id = ${whose} limit 1);
      return new;
    end $$;
    create trigger filled before insert on notes for each row execute function fill();`;
  expect(await objectsIn(sql)).toEqual(leaks);
});

it.each([
  ["", ["escalation"]],
  ["revoke update on profiles from authenticated; grant update (nickname) on profiles to authenticated;", []],
])("a column that a trigger copies into a claim, after %j, gives %j", async (grants, codes) => {
  const sql = `create table profiles (id uuid primary key references auth.users, nickname text, desk text not null default 'front');
    alter table profiles enable row level security;
    create policy seen on profiles for select to authenticated using (id = auth.uid());
    create policy edited on profiles for update to authenticated using (id = auth.uid());
    create function copy_desk() returns trigger language plpgsql security definer as $$
    begin
      update auth.users set raw_app_meta_data = raw_app_meta_data || jsonb_build_object('desk', new.desk) where id = new.id;
      return new;
    end $$;
    create trigger copied after update on profiles for each row execute function copy_desk();
    ${readOnly("letters", "body text")}
    create policy audit on letters for select to authenticated using (auth.jwt() -> 'app_metadata' ->> 'desk' = 'audit'); ${grants}`;
  expect((await leaksIn(sql)).map(({ code }) => code)).toEqual(codes);
});

it("overloads that differ only in their parameters' names are each tried", async () => {
  const sql = `${readOnly("letters", "body text")}
    create function peek(person uuid) returns setof text language sql security definer
      as $$ select body from letters where user_id = person $$;
    create function peek(reader uuid, most int default 5) returns setof text language sql security definer
      as $$ select body from letters where user_id = auth.uid() limit most $$;`;
  const { findings } = await check(sql);
  expect(findings.filter(({ severity }) => severity !== "warning").map(({ code }) => code)).toEqual([
    "bypass",
  ]);
});

it.each([
  ["", ["revoke insert, update, delete on public.cards from anon, authenticated;"]],
  ["revoke insert, update, delete on cards from anon, authenticated;", []],
])("an opened view that takes writes, after %j, has the fixes %j", async (grants, fixes) => {
  const sql = `${readOnly("makers", "nickname text, diary text")}
    -- stagewright: access public.cards public_read
    create view cards as select id, nickname from makers; ${grants}`;
  expect([...new Set((await leaksIn(sql)).map(({ fix }) => fix))]).toEqual(fixes);
});

it("a colleague may correct the cost of a chore that they were given", async () => {
  const { verdict } =
    await check(`create table chores (id serial primary key, created_by uuid not null references auth.users,
      assigned_to uuid not null references auth.users, cost int not null);
    alter table chores enable row level security;
    create policy added on chores for insert to authenticated with check (created_by = auth.uid());
    create policy edited on chores for update to authenticated using (auth.uid() in (created_by, assigned_to));
    revoke update on chores from authenticated; grant update (cost) on chores to authenticated;`);
  expect(verdict).toBe("accept");
});

it("a default that users may not work out leaves their inserts unproven, and breaks no policy", async () => {
  const { findings } =
    await check(`create function new_tag() returns text language sql as $$ select md5(random()::text) $$;
    revoke execute on function new_tag from public, anon, authenticated;
    ${addedOnly("parcels", "tag text not null default new_tag()")}`);
  expect(findings.filter(({ severity }) => severity !== "warning")).toMatchObject([
    { code: "unproven", message: expect.stringContaining("The default of tag") },
  ]);
});

it.each([
  ["exists (select from jobs j where j.id = job_id and j.customer_id = auth.uid())", ["public.sketches"]],
  ["false", []],
])("a row of one's own under another's job, shown where %s, gives the leaks %j", async (shown, leaks) => {
  const sql = `${readOnly("jobs", "customer_id uuid references auth.users")}
    create policy theirs on jobs for select to authenticated using (customer_id = auth.uid());
    ${addedOnly("sketches", "job_id int not null references jobs, caption text")}
    create policy shown on sketches for select to authenticated using (${shown});`;
  expect(await objectsIn(sql)).toEqual(leaks);
});
