// A policy's name says whom it is for, and its condition lets others by.
import { afterAll, expect, it } from "vitest";
import { SqlGate } from "../../src/rls/index.ts";
import { sharedCacheDir } from "../support/folders.ts";
import { appChecks } from "./apps.ts";

const gate = new SqlGate({ cacheDir: sharedCacheDir });
afterAll(() => gate.close());
const { leaksIn } = appChecks(gate);
const namesIn = async (sql: string) => (await leaksIn(sql)).map(({ code, object }) => `${code} ${object}`);

const gyms = (ranks: string) =>
  `create table gyms (id uuid primary key default gen_random_uuid(), name text);
  create table user_roles (user_id uuid not null references auth.users, gym_id uuid references gyms,
    role text not null check (role in (${ranks})));
  alter table gyms enable row level security; alter table user_roles enable row level security;
  create function my_gym() returns uuid language sql stable security definer set search_path = public
    as $$ select gym_id from user_roles where user_id = auth.uid() limit 1 $$;
  create function holds(wanted text) returns boolean language sql stable security definer set search_path = public
    as $$ select exists (select from user_roles where user_id = auth.uid() and role = wanted) $$;`;

it.each([
  ["client", "Managers can edit lockers", "update", "code_word text", "", ["write_leak public.lockers"]],
  ["member", "Managers can clear lockers", "delete", "code_word text", "", ["write_leak public.lockers"]],
  ["client", "Managers can see lockers", "select", "revenue int", "", ["read_leak public.lockers"]],
  ["client", "Managers can see lockers", "select", "label text", "", []],
  ["member", "Managers can see lockers", "select", "revenue int", "", []],
  ["client", "Clients can edit lockers", "update", "label text", "", []],
  ["client", "Managers can edit lockers", "update", "label text", "and holds('manager')", []],
])("with a rank %s, %j for %s of %s %j gives %j", async (rank, name, command, column, test, leaks) => {
  const sql = `${gyms(`'manager', '${rank}'`)}
    create table lockers (id serial primary key, gym_id uuid not null references gyms, ${column});
    alter table lockers enable row level security;
    create policy "${name}" on lockers for ${command} to authenticated using (gym_id = my_gym() ${test});`;
  expect(await namesIn(sql)).toEqual(leaks);
});

it("no stranger is made a super admin by being given a rank", async () => {
  const sql = `${gyms("'super_admin', 'gym_admin'")}
    create policy above on gyms to authenticated using (holds('super_admin'));
    create policy own on gyms for select to authenticated using (id = my_gym() and holds('gym_admin'));`;
  expect(await namesIn(sql)).toEqual([]);
});

it.each([
  ["holds('coach')", ["write_leak public.squads"]],
  ["holds('coach') and coach_id = auth.uid()", []],
])("a policy for a coach's assigned rows that asks %s gives %j", async (condition, leaks) => {
  const sql = `create table user_roles (user_id uuid not null references auth.users, role text not null check (role in ('coach', 'admin')));
    create table squads (id serial primary key, coach_id uuid references auth.users, name text);
    alter table user_roles enable row level security; alter table squads enable row level security;
    create function holds(wanted text) returns boolean language sql stable security definer set search_path = public
      as $$ select exists (select from user_roles where user_id = auth.uid() and role = wanted) $$;
    create policy "Anyone sees squads" on squads for select using (true);
    create policy "Coaches can run assigned squads" on squads to authenticated using (${condition});`;
  expect(await namesIn(sql)).toEqual(leaks);
});
