import { afterAll, expect, it } from "vitest";
import { SqlGate } from "../../src/rls/index.ts";
import { sharedCacheDir } from "../support/folders.ts";
import { addedOnly, appChecks, PURSES, readOnly, STAFF } from "./apps.ts";
import { ownedTable } from "./cases.ts";

const gate = new SqlGate({ cacheDir: sharedCacheDir });
const { leaksIn } = appChecks(gate);
const objectsIn = async (sql, pages) => (await leaksIn(sql, pages)).map(({ object }) => object);

afterAll(() => gate.close());

it.each([
  ["held >= allowed", 'db.rpc("borrow")', ["public.loans"]],
  ["held >= allowed", 'db.rpc("borrow"); db.from("loans").insert({ body })', []],
  ["auth.uid() is null", 'db.rpc("borrow")', []],
])(
  "a row that a function refuses if %s, where the app does %s, gives the leaks %j",
  async (test, page, objects) => {
    const sql = `${ownedTable("loans")} create function borrow() returns void language plpgsql security definer as $$
    declare allowed int := 3; held int := (select count(*) from loans where user_id = auth.uid());
    begin if ${test} then raise exception 'No'; end if; insert into loans (user_id) values (auth.uid()); end $$;`;
    expect(await objectsIn(sql, { "src/Shelf.tsx": page })).toEqual(objects);
  },
);

it.each([
  ["src/admin/Rooms.tsx", "", ["public.record"]],
  ["src/admin/Rooms.tsx", "where has_role('admin')", []],
  ["src/Rooms.tsx", "", []],
])(
  "a function that %s calls, and that writes staff's table %j, gives the leaks %j",
  async (page, test, objects) => {
    const sql = `${STAFF} create table decisions (id serial primary key, made_by uuid references auth.users, what text);
    alter table decisions enable row level security;
    create policy staff on decisions for all to authenticated using (has_role('admin'));
    create function record(what text) returns void language sql security definer
      as $$ insert into decisions (made_by, what) select auth.uid(), what ${test} $$;
    revoke execute on function record from public, anon;`;
    expect(await objectsIn(sql, { [page]: 'db.rpc("record", { what })' })).toEqual(objects);
  },
);

it.each([
  ["", "", ["public.notices"]],
  ["and has_role('clerk')", "", []],
  ["", 'db.from("user_roles").insert({ role })', []],
])(
  "a policy for clerks' own rows with the test %j, where a page does %j, gives the leaks %j",
  async (test, page, objects) => {
    const sql = `${STAFF} create table notices (id serial primary key, clerk_id uuid not null references auth.users, title text);
    alter table notices enable row level security;
    create policy "Anyone reads" on notices for select using (true);
    create policy staff on notices for delete to authenticated using (has_role('admin'));
    create policy "Clerks manage own notices" on notices for insert with check (clerk_id = auth.uid() ${test});`;
    expect(await objectsIn(sql, { "src/Join.tsx": page })).toEqual(objects);
  },
);

it.each([
  ["Clerks delete own scans", "", ["storage:scans"]],
  ["Clerks delete own scans", "and owner_id = auth.uid()::text", []],
  ["Clerks delete scans", "", []],
])("the policy %j, which asks for the role %s, gives the leaks %j", async (name, test, objects) => {
  const sql = `${STAFF} insert into storage.buckets (id, name) values ('scans', 'scans');
    create policy "${name}" on storage.objects for delete to authenticated
      using (bucket_id = 'scans' and has_role('clerk') ${test});`;
  expect(await objectsIn(sql)).toEqual(objects);
});

it.each([
  ["supabase/functions/hook/index.ts", "admin", ["public.mark_handled"]],
  ["src/Hook.tsx", "db", []],
])(
  "a function that adds to a closed table, and that %s calls, gives the leaks %j",
  async (file, client, objects) => {
    const sql = `create table handled (id text primary key); alter table handled enable row level security;
    create function mark_handled(event text) returns void language sql security definer
      as $$ insert into handled values (event) $$;`;
    expect(await objectsIn(sql, { [file]: `${client}.rpc("mark_handled", { event })` })).toEqual(objects);
  },
);

it.each([
  ["hives", true, ["public.hives"]],
  ["hives", false, []],
  ["hive_history", true, []],
])(
  "a row of %s that a function charges for, and that users may add: %s, gives the leaks %j",
  async (table, isOpen, objects) => {
    const sql = `${PURSES} ${(isOpen ? addedOnly : readOnly)(table, "place text")}
    create function buy() returns void language plpgsql security definer as $$
    begin
      update purses set balance = balance - 40 where user_id = auth.uid();
      insert into ${table} (user_id) values (auth.uid());
    end $$;`;
    expect(await objectsIn(sql, { "src/Shop.tsx": 'db.rpc("buy")' })).toEqual(objects);
  },
);

it.each([
  ["slip", "", ["public.settle"]],
  ["slip", "revoke execute on function settle from public, anon, authenticated;", []],
  ["bank_token", "", ["public.settle"]],
  ["bank_token", "revoke select on top_ups from authenticated;", []],
])(
  "a server's function that pays for a top-up by its %s, after %j, gives the leaks %j",
  async (key, grants, objects) => {
    const sql = `${PURSES} ${readOnly("top_ups", `${key} text, bank text, amount int`)}
    create function settle(p_${key} text) returns void language plpgsql security definer as $$
    declare sent record;
    begin
      delete from top_ups where ${key} = p_${key} and md5(bank) = md5('north' || 'bank') returning * into sent;
      update purses set balance = balance + sent.amount where user_id = sent.user_id;
    end $$; ${grants}`;
    const hook = { "supabase/functions/bank/index.ts": 'admin.rpc("settle", sent)' };
    expect(await objectsIn(sql, hook)).toEqual(objects);
  },
);
