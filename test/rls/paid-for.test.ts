// What a user gets without paying, and the records of money that they can make disappear.
import { afterAll, expect, it } from "vitest";
import { SqlGate } from "../../src/rls/index.ts";
import { sharedCacheDir } from "../support/folders.ts";
import { addedOnly, appChecks, profilesWith, readOnly, STAFF } from "./apps.ts";

const gate = new SqlGate({ cacheDir: sharedCacheDir });
afterAll(() => gate.close());
const { check, leaksIn } = appChecks(gate);

it.each([
  ["export_usage", ["self_granted"]],
  ["reading_streaks", []],
])("a count in %s that a function raises, and that its user can put back, gives %j", async (table, codes) => {
  const sql = `${readOnly(table, "done_count int not null default 0")}
    create policy changed on ${table} for update to authenticated using (user_id = auth.uid());
    create function note_one() returns void language sql security definer set search_path = public
      as $$ update ${table} set done_count = done_count + 1 where user_id = auth.uid() $$;`;
  expect((await leaksIn(sql)).map(({ code }) => code)).toEqual(codes);
});

it.each([
  ["stripe-webhook", [expect.stringContaining("without paying")]],
  ["import-receipts", []],
])("a purchase that a user can add, and only the server's %s does, gives %j", async (name, messages) => {
  const text =
    "const db = createClient(url, SERVICE_ROLE_KEY); db.from('pack_purchases').insert({ user_id, pack });";
  const leaks = await leaksIn(addedOnly("pack_purchases", "pack text not null"), {
    [`supabase/functions/${name}/index.ts`]: text,
  });
  expect(leaks.map(({ message }) => message)).toEqual(messages);
});

it("a flag that only an admin's page sets is no user's, though no policy asks for it", async () => {
  const leaks = await leaksIn(profilesWith("nickname text, is_admin boolean not null default false"), {
    "src/pages/AdminPeople.tsx": "db.from('profiles').update({ is_admin: true }).eq('id', chosen);",
  });
  expect(leaks).toMatchObject([{ code: "self_granted", message: expect.stringContaining("is_admin") }]);
});

it.each([
  ["cascade", "", ["error"]],
  ["cascade", "db.from('boats').delete().eq('id', id);", ["review"]],
  ["restrict", "", []],
])(
  "bookings that %s when a seller deletes a boat, beside the page %j, give %j",
  async (action, page, found) => {
    const sql = `create table boats (id serial primary key, owner_id uuid not null references auth.users, title text, price int);
    alter table boats enable row level security;
    create policy "Anyone sees boats" on boats for select using (true);
    create policy removed on boats for delete to authenticated using (owner_id = auth.uid());
    ${readOnly("bookings", `boat_id int not null references boats on delete ${action}, total int not null`)}`;
    const { findings } = await check(sql, { "src/Boats.tsx": page });
    const losses = findings.filter(
      ({ code, object }) => code === "write_leak" && object === "public.bookings",
    );
    expect(losses.map(({ severity }) => severity)).toEqual(found);
  },
);

it.each([
  ["invoices", ["public.invoices"]],
  ["wishes", []],
])("%s that go when their user deletes their profile give the leaks %j", async (table, objects) => {
  const sql = `${profilesWith("nickname text")}
    ${readOnly(table, "amount int not null").replace("references auth.users", "references profiles on delete cascade")}`;
  expect((await leaksIn(sql)).map(({ object }) => object)).toEqual(objects);
});

it("a function that counts a use isn't given its caller's rights, which the count's own fix takes away", async () => {
  const sql = `${readOnly("export_usage", "done_count int not null default 0")}
    create policy changed on export_usage for update to authenticated using (user_id = auth.uid());
    create function note_one(who uuid) returns void language sql security definer set search_path = public
      as $$ update export_usage set done_count = done_count + 1 where user_id = who $$;`;
  const leaks = await leaksIn(sql, { "src/Export.tsx": "db.rpc('note_one', { who: user.id });" });
  expect(leaks.map(({ code, fixTried = false }) => [code, fixTried])).toEqual([
    ["bypass", false],
    ["self_granted", true],
  ]);
});

it.each([
  [`'{"plan": "free", "theme": "dark"}'`, ["self_granted"]],
  [`'{"plan": "vegan"}'`, []],
  [`'{"theme": "dark"}'`, []],
])("a document of their own that starts as %s gives %j", async (start, codes) => {
  const leaks = await leaksIn(profilesWith(`options jsonb not null default ${start}`));
  expect(leaks.map(({ code }) => code)).toEqual(codes);
  expect(leaks.filter(({ fixTried }) => fixTried)).toEqual([]);
});

it("a total is found where policies take a profile's own id for its user's", async () => {
  const sql = `create table profiles (id uuid primary key default gen_random_uuid(), user_id uuid not null unique references auth.users);
    create table orders (id serial primary key, buyer_id uuid not null references profiles, total numeric not null);
    alter table profiles enable row level security; alter table orders enable row level security;
    create policy made on orders for insert to authenticated with check (buyer_id = auth.uid());
    create policy seen on orders for select to authenticated using (buyer_id = auth.uid());`;
  const pages = { "src/Checkout.tsx": 'db.from("orders").insert({ buyer_id: me.id, total: sum })' };
  expect(await leaksIn(sql, pages)).toMatchObject([{ code: "self_granted", object: "public.orders" }]);
});

it.each([
  ["id = my_studio() and has_role('clerk')", ["public.studios"]],
  ["false", []],
])("a firm's plan, where its row is changed if %s, gives %j", async (condition, leaks) => {
  const sql = `${STAFF} create table studios (id uuid primary key default gen_random_uuid(), name text, subscription_plan text not null default 'trial');
    ${readOnly("profiles", "studio_id uuid references studios, unique (user_id)")}
    alter table studios enable row level security;
    create function my_studio() returns uuid language sql stable security definer set search_path = public
      as $$ select studio_id from profiles where user_id = auth.uid() $$;
    create policy seen on studios for select to authenticated using (id = my_studio());
    create policy edited on studios for update to authenticated using (${condition});
    create policy above on studios to authenticated using (has_role('admin'));`;
  expect((await leaksIn(sql)).map(({ object }) => object)).toEqual(leaks);
});
