// How far a role reaches, who gets it, and what is kept for staff's eyes.
import { afterAll, expect, it } from "vitest";
import { SqlGate } from "../../src/rls/index.ts";
import { sharedCacheDir } from "../support/folders.ts";
import { addedOnly, appChecks, readOnly, STAFF, shownToAll } from "./apps.ts";

const gate = new SqlGate({ cacheDir: sharedCacheDir });
afterAll(() => gate.close());
const { check, leaksIn } = appChecks(gate);
const namesIn = async (sql: string, pages?: Record<string, string>) => [
  ...new Set((await leaksIn(sql, pages)).map(({ code, object }) => `${code} ${object}`)),
];

const firms = (confined: string, reading: string) => `${STAFF}
  create table companies (id uuid primary key default gen_random_uuid(), name text);
  create table profiles (id uuid primary key references auth.users, company_id uuid references companies);
  create table vans (id serial primary key, company_id uuid not null references companies, plate text);
  create table trips (id serial primary key, van_id int not null references vans, miles int);
  alter table companies enable row level security; alter table profiles enable row level security;
  alter table vans enable row level security; alter table trips enable row level security;
  create function my_company() returns uuid language sql stable security definer set search_path = public
    as $$ select company_id from profiles where id = auth.uid() $$;
  create policy kept on vans for all to authenticated using (company_id = my_company() and has_role('${confined}'));
  create policy seen on trips for select to authenticated using (${reading});`;

it.each([
  ["clerk", "has_role('clerk')", ["error read_leak public.trips"]],
  ["admin", "has_role('admin')", ["review read_leak public.trips"]],
  ["clerk", "has_role('clerk') and van_id in (select id from vans)", []],
  ["clerk", "has_role('admin')", []],
])("where a %s is kept to their firm's vans, trips shown by %j give %j", async (role, reading, wanted) => {
  const { findings } = await check(firms(role, reading));
  const found = findings.filter(({ severity }) => severity !== "warning");
  expect(found.map(({ severity, code, object }) => `${severity} ${code} ${object}`)).toEqual(wanted);
});

it.each([
  ["admin", [{ object: "public.claims", message: expect.stringContaining("every account the role admin") }]],
  ["clerk", []],
])("a sign-up that makes everybody %s is blamed, and not the admins' policy", async (role, wanted) => {
  const leaks = await leaksIn(`${STAFF} ${readOnly("claims", "story text")}
    create policy office on claims for select to authenticated using (has_role('admin'));
    create function welcome() returns trigger language plpgsql security definer set search_path = public
      as $$ begin insert into user_roles values (new.id, '${role}'); return new; end $$;
    create trigger welcome after insert on auth.users for each row execute function welcome();`);
  expect(leaks).toMatchObject(wanted);
  expect(leaks.filter(({ fixTried }) => fixTried)).toEqual([]);
});

it.each([
  ["localStorage.setItem('admin_session', name);", undefined],
  ["localStorage.setItem('admin_theme', name);", true],
])("beside %j, a fix that needs staff to be signed in has fixTried %s", async (script, fixTried) => {
  const sql = `${STAFF} ${readOnly("remarks", "words text")}
    create policy adding on remarks for insert with check (true);`;
  const pages = {
    "src/Door.tsx": script,
    "src/admin/Remarks.tsx": "db.from('remarks').insert({ user_id: chosen, words });",
  };
  const staffed = `${sql} create policy office on remarks for select using (has_role('admin'));`;
  expect((await leaksIn(staffed, pages)).map((leak) => leak.fixTried)).toEqual([fixTried]);
});

it.each([
  ["scan_url", ["storage storage:uploads"]],
  ["logo_url", []],
])("a public file whose address a user sends to staff as %s gives %j", async (column, leaks) => {
  const sql = `${STAFF} ${addedOnly("entries", `${column} text`)}
    create policy office on entries for select to authenticated using (has_role('admin'));
    insert into storage.buckets (id, name, public) values ('uploads', 'uploads', true);`;
  const page = `db.storage.from('uploads').upload(path, file);
    db.from('entries').insert({ user_id: user.id, ${column}: address });`;
  expect(await namesIn(sql, { "src/Enter.tsx": page })).toEqual(leaks);
});

it.each([
  ["p.id = recipient_id and p.role in ('admin', 'resident')", ["write_leak public.messages"]],
  ["p.role = 'admin'", []],
])("messages that a person may change where %j give %j", async (condition, leaks) => {
  const sql = `create table profiles (id uuid primary key references auth.users,
      role text not null default 'resident' check (role in ('resident', 'admin')));
    create table messages (id serial primary key, sender_id uuid not null references profiles,
      recipient_id uuid not null references profiles, body text not null, seen boolean);
    alter table profiles enable row level security; alter table messages enable row level security;
    create policy mine on profiles for select using (id = auth.uid());
    create policy ours on messages for select using (auth.uid() in (sender_id, recipient_id));
    create policy sent on messages for insert with check (sender_id = auth.uid());
    create policy marked on messages for update
      using (exists (select from profiles p where p.id = auth.uid() and ${condition}));`;
  expect(await namesIn(sql)).toEqual(leaks);
});

it.each([
  ["exists (select from lessons l where l.id = lesson_id and l.teacher_id = auth.uid())", true],
  ["false", false],
])("the score of a test that is shown where %j is another's to give: %s", async (condition, isLeak) => {
  const sql = `create table lessons (id serial primary key, teacher_id uuid not null references auth.users, title text);
    alter table lessons enable row level security; create policy everyone on lessons for select using (true);
    ${addedOnly("test_runs", "lesson_id int not null references lessons, score int")}
    create policy marked on test_runs for select to authenticated using (${condition});`;
  expect(await namesIn(sql)).toEqual(isLeak ? ["self_granted public.test_runs"] : []);
});

it.each([
  ["payment_status text", ["read_leak public.listings"]],
  ["floor int", []],
])("an open list of flats that names the tenant beside %j gives %j", async (column, leaks) => {
  const sql = shownToAll("listings", `name text, tenant_id uuid references auth.users, ${column}`);
  expect(await namesIn(sql)).toEqual(leaks);
});

it.each([
  ["", "last + 1", "review"],
  ["wanted int", "wanted", "reject"],
])("a function of (%s) that sets the ticket counter to %s gives %s", async (parameter, value, verdict) => {
  const sql = `create table counters (day date primary key, last int not null);
    alter table counters enable row level security;
    create function next_ticket(${parameter}) returns int language sql security definer set search_path = public
      as $$ update counters set last = ${value} returning last $$;`;
  expect(await check(sql)).toMatchObject({ verdict });
});
