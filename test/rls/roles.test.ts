import { PGlite } from "@electric-sql/pglite";
import { afterAll, beforeAll, expect, it } from "vitest";
import {
  type AppDescription,
  roleSql,
  SqlGate,
  sampleRowsSql,
  supabaseBootstrapSql,
} from "../../src/rls/index.ts";
import { sharedCacheDir } from "../support/folders.ts";

const [ANN, BEN] = ["aaaaaaaa-0000-4000-8000-000000000001", "bbbbbbbb-0000-4000-8000-000000000002"];
const helper = (head, query) =>
  `create function ${head} returns boolean language sql stable security definer as $$ select exists (${query}) $$;`;
const readBy = (table, condition) => `create table ${table} (id serial primary key, title text not null);
  alter table ${table} enable row level security; create policy r on ${table} for select using (${condition});`;

const SCHEMA = `create type app_role as enum ('user', 'admin', 'editor');
  create table profiles (id uuid primary key default gen_random_uuid(), user_id uuid not null unique references auth.users,
    is_coach boolean not null default false, account_type text default 'buyer' check (account_type in ('buyer', 'seller')));
  create table user_roles (user_id uuid references auth.users, role app_role not null, primary key (user_id, role));
  create function welcome() returns trigger language plpgsql security definer as $$ begin
    insert into profiles (user_id) values (new.id); insert into user_roles values (new.id, 'user'); return new; end $$;
  create trigger welcome after insert on auth.users for each row execute function welcome();
  create table wardens (profile_id uuid primary key references profiles, badge text not null unique);
  create table stewards (email text primary key);
  create table ranks (id uuid primary key default gen_random_uuid(), name text); insert into ranks (name) values ('auditor');
  create table holders (user_id uuid references auth.users, rank_id uuid not null references ranks);
  create table teams (id serial primary key, name text not null);
  create table seats (team_id int references teams, user_id uuid references auth.users,
    rank text not null default 'crew' check (rank in ('crew', 'lead')), primary key (team_id, user_id));
  create table kinds (id uuid primary key default gen_random_uuid(), name text); insert into kinds (name) values ('bug');
  create table tickets (id serial primary key, team_id int not null references teams, author_id uuid not null references profiles,
    kind_id uuid not null references kinds, note text, state text not null default 'open' check (state in ('open', 'done')));
  alter table tickets enable row level security;
  ${helper("has_role(r app_role)", "select from user_roles where user_id = auth.uid() and role = r")}
  ${helper("sits(t int, r text)", "select from seats where team_id = t and user_id = auth.uid() and (r is null or rank = r)")}
  create policy r on tickets for select using (sits(team_id, null));
  create policy d on tickets for delete using (sits(team_id, 'lead'));
  ${readBy("for_admin", "has_role('admin')")}
  ${readBy("for_coach", "exists (select from profiles where user_id = auth.uid() and is_coach)")}
  ${readBy("for_warden", "exists (select from wardens w join profiles p on p.id = profile_id where user_id = auth.uid())")}
  ${readBy("for_steward", "exists (select from stewards where email = auth.email())")}
  ${readBy("for_auditor", "exists (select from holders join ranks r on r.id = rank_id where user_id = auth.uid() and name = 'auditor')")}
  ${readBy("for_support", "auth.jwt() -> 'app_metadata' ->> 'desk' = 'support'")}`;

const gate = new SqlGate({ cacheDir: sharedCacheDir });
let database: PGlite;
let app: AppDescription;

beforeAll(async () => {
  [app, database] = await Promise.all([gate.describe([{ name: "1.sql", sql: SCHEMA }]), PGlite.create()]);
  await database.exec(`${supabaseBootstrapSql({ defaultGrants: true })}; ${SCHEMA}
    insert into auth.users (id, email) values ('${ANN}', 'ann@example.com'), ('${BEN}', 'ben@example.com')`);
  await database.query(sampleRowsSql(app.sample, ANN));
});
afterAll(() => Promise.all([gate.close(), database.close()]));

/** What Ben reads after the statement, with a new token. */
async function readByBen(statement, query) {
  await database.exec(`begin; ${statement};
    select set_config('request.jwt.claims', json_build_object('sub', id, 'email', email, 'app_metadata', raw_app_meta_data)::text, true)
    from auth.users where id = '${BEN}'; set local role authenticated`);
  const { rows } = await database.query(query);
  await database.exec("rollback");
  return rows;
}

it("finds each role however it is stored, and not the one that everyone gets", () => {
  expect(app.roles.map(({ name, storedIn }) => `${name} ${storedIn}`).sort()).toEqual([
    "admin table",
    "auditor table",
    "coach column",
    "editor table",
    "lead membership",
    "seat membership",
    "seller column",
    "steward table",
    "support claim",
    "warden table",
  ]);
});

it.each(["admin", "coach", "warden", "steward", "auditor", "support"])(
  "makes a user %s in another database",
  async (wanted) => {
    const role = app.roles.find(({ name }) => name === wanted);
    expect(role.opens).toEqual([`public.for_${wanted}`]);
    expect(await readByBen("select", `select from for_${wanted}`)).toEqual([]);
    expect(await readByBen(roleSql(role, BEN), `select from for_${wanted}`)).not.toEqual([]);
  },
);

it("lets a user into another's group, where they meet that user's rows", async () => {
  const lead = app.roles.find(({ name }) => name === "lead");
  const authors = "delete from tickets returning (select user_id from profiles p where p.id = author_id)";
  expect(await readByBen("select", authors)).toEqual([]);
  expect(await readByBen(roleSql(lead, BEN, ANN), authors)).toContainEqual({ user_id: ANN });
});

it("gives the user rows with each status and with nothing optional, all with parents, and no role", async () => {
  const { rows } = await database.query(
    `select distinct state, note is null as bare from tickets join profiles p on p.id = author_id
     join kinds k on k.id = kind_id join teams t on t.id = team_id where user_id = '${ANN}' order by 1, 2`,
  );
  expect(rows).toEqual([
    { state: "done", bare: false },
    { state: "open", bare: false },
    { state: "open", bare: true },
  ]);
  const held =
    "select role::text from user_roles union select badge from wardens union select name from kinds order by 1";
  expect((await database.query(held)).rows).toEqual([{ role: "bug" }, { role: "user" }]);
  expect(app.sample.unseeded).toEqual([]);
});

it("adds the other rows when a table lacks a column of the sample", async () => {
  await database.exec("begin; truncate for_admin, for_coach; alter table for_admin drop column title");
  await database.query(sampleRowsSql(app.sample));
  const { rows } = await database.query("select from for_coach");
  await database.exec("rollback");
  expect(rows.length).toBeGreaterThan(0);
});

it("leaves free the numbers that a trigger gives by counting", async () => {
  const sql = `create table staff (id uuid primary key references auth.users, number text not null unique);
    create function hire() returns trigger language plpgsql security definer as $$ begin
      insert into staff select new.id, 'EMP-' || lpad((count(*) + 1)::text, 4, '0') from staff; return new; end $$;
    create trigger hire after insert on auth.users for each row execute function hire();`;
  const { sample } = await gate.describe([{ name: "1.sql", sql }]);
  await database.exec(`begin; drop trigger welcome on auth.users; delete from tickets; ${sql}`);
  await database.query(sampleRowsSql(sample));
  await database.exec("insert into auth.users (id) select gen_random_uuid() from generate_series(1, 3)");
  const { rows } = await database.query("select number from staff order by 1");
  await database.exec("rollback");
  expect(rows.map(({ number }) => number.slice(4))).toEqual(["0003", "0004", "0005", "0502", "0503"]);
});
