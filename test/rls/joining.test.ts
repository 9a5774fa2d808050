import { afterAll, expect, it } from "vitest";
import { SqlGate } from "../../src/rls/index.ts";
import { sharedCacheDir } from "../support/folders.ts";
import { appChecks, STAFF } from "./apps.ts";

const gate = new SqlGate({ cacheDir: sharedCacheDir });
const { check, leaksIn } = appChecks(gate);
const escalationsIn = async (sql: string) =>
  (await leaksIn(sql)).filter(({ code }) => code === "escalation").map(({ object }) => object);
/** Whoever leads a choir reads the profiles of those who have joined it. */
const CHOIRS = `create table profiles (id uuid primary key references auth.users, phone text);
  create table choirs (id uuid primary key default gen_random_uuid(), owner_id uuid not null references auth.users,
    title text, join_code text not null default md5(random()::text));
  create table choir_members (id uuid primary key default gen_random_uuid(), choir_id uuid not null references choirs,
    user_id uuid not null references auth.users, status text not null default 'invited' check (status in ('invited', 'active')),
    unique (choir_id, user_id));
  alter table profiles enable row level security; alter table choirs enable row level security;
  alter table choir_members enable row level security;
  create function sings_in(choir uuid) returns boolean language sql stable security definer
    as $$ select exists (select from choir_members where choir_id = choir and user_id = auth.uid() and status = 'active') $$;
  create function leads(choir uuid) returns boolean language sql stable security definer
    as $$ select exists (select from choirs where id = choir and owner_id = auth.uid()) $$;
  create policy seen on choirs for select to authenticated using (owner_id = auth.uid() or sings_in(id));
  create policy seen on choir_members for select to authenticated using (leads(choir_id) or sings_in(choir_id));
  create policy seen on profiles for select to authenticated using (id = auth.uid() or exists (
    select from choir_members m where m.user_id = profiles.id and m.status = 'active' and leads(m.choir_id)));`;
const JOIN = `create function join_choir(code text) returns void language sql security definer as $$
  insert into choir_members (choir_id, user_id, status) select id, auth.uid(), 'active' from choirs where join_code = code $$;`;

afterAll(() => gate.close());

it.each([
  ["id, join_code", ["public.join_choir"]],
  ["id, title", []],
])("an opened view of each choir's %s gives the escalations %j", async (columns, escalations) => {
  const sql = `${CHOIRS} ${JOIN}
    -- stagewright: access public.directory public_read
    create view directory as select ${columns} from choirs;
    revoke insert, update, delete on directory from anon, authenticated;`;
  expect(await escalationsIn(sql)).toEqual(escalations);
});

it("an opened excerpt of a table hides nothing from that table's own members", async () => {
  const { findings } = await check(`${CHOIRS}
    -- stagewright: access public.directory public_read
    create view directory as select id, title from choirs;
    revoke insert, update, delete on directory from anon, authenticated;`);
  expect(findings.filter(({ severity }) => severity !== "warning")).toEqual([]);
});

it.each([
  ["true", ["public.redeem"]],
  ["has_role('admin')", []],
])("codes that give a role, and are shown where %s, give the escalations %j", async (shown, escalations) => {
  const sql = `${STAFF} create table letters (id serial primary key, user_id uuid not null references auth.users, body text);
    create table passes (id serial primary key, code text not null unique, role text not null default 'clerk' check (role in ('clerk', 'admin')));
    alter table letters enable row level security; alter table passes enable row level security;
    create policy seen on letters for select to authenticated using (user_id = auth.uid() or has_role('admin'));
    create policy seen on passes for select to authenticated using (${shown});
    create function redeem(typed text) returns void language sql security definer
      as $$ insert into user_roles (user_id, role) select auth.uid(), role from passes where code = typed $$;`;
  expect(await escalationsIn(sql)).toEqual(escalations);
});

it.each([
  ["leads(choir_id)", ["public.choir_members"]],
  ["user_id = auth.uid()", []],
])("an invitation that is answered where %s gives the escalations %j", async (answerer, escalations) => {
  const sql = `${CHOIRS}
    create policy invited on choir_members for insert to authenticated with check (leads(choir_id) and status = 'invited');
    create policy answered on choir_members for update to authenticated using (${answerer});
    revoke update on choir_members from authenticated; grant update (status) on choir_members to authenticated;`;
  expect(await escalationsIn(sql)).toEqual(escalations);
});

it.each([
  ["", ["public.hand_over"]],
  [", status = 'invited'", []],
])(
  "a function that hands a seat to another user, with %j, gives the escalations %j",
  async (reset, escalations) => {
    const sql = `${CHOIRS} create function hand_over(choir uuid, leaver uuid, heir uuid) returns void language sql security definer
    as $$ update choir_members set user_id = heir ${reset} where user_id = leaver and choir_id = choir and leads(choir_id) $$;`;
    expect(await escalationsIn(sql)).toEqual(escalations);
  },
);

it.each([
  ["user_id", ["public.choir_members"]],
  ["voice", []],
])(
  "a leader who may change the %s of a member who accepted gives the escalations %j",
  async (column, escalations) => {
    const choirs = CHOIRS.replace(/status text.*/, "accepted boolean not null default false, voice text,")
      .replaceAll("status = 'active'", "accepted")
      .replace("leads(m.choir_id)", "sings_in(m.choir_id)");
    const sql = `${choirs} create policy edited on choir_members for update to authenticated using (leads(choir_id));
    revoke update on choir_members from authenticated; grant update (${column}) on choir_members to authenticated;`;
    expect(await escalationsIn(sql)).toEqual(escalations);
  },
);
