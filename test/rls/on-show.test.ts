// Which of the rows, answers and files that strangers get are listed as leaks, and which look intended.
import { afterAll, describe, expect, it } from "vitest";
import { SqlGate } from "../../src/rls/index.ts";
import { sharedCacheDir } from "../support/folders.ts";
import { addedOnly, appChecks, readOnly, STAFF, shownToAll } from "./apps.ts";

const gate = new SqlGate({ cacheDir: sharedCacheDir });
afterAll(() => gate.close());
const { check, leaksIn } = appChecks(gate);
const objectsIn = async (sql: string, pages?: Record<string, string>) => [
  ...new Set((await leaksIn(sql, pages)).map(({ object }) => object)),
];
const definer = (head: string, body: string) =>
  `create function ${head} language sql security definer set search_path = public as $$ ${body} $$;`;
const SHOPS = `create table shops (id uuid primary key default gen_random_uuid(), owner_id uuid not null references auth.users, name text);
  alter table shops enable row level security; create policy "Anyone sees shops" on shops for select using (true);`;
const underShop = (table: string, columns: string) =>
  `create table ${table} (id serial primary key, shop_id uuid not null references shops, ${columns});
  alter table ${table} enable row level security;`;

it.each([
  ["pin_hash text", ["public.tills"]],
  ["pin_code text", ["public.tills"]],
  ["city text, pin_code text", []],
  ["map_pin text", []],
])("an open table with %s gives the leaks %j", async (columns, objects) => {
  expect(await objectsIn(shownToAll("tills", `name text, ${columns}`))).toEqual(objects);
});

it.each([
  ["note", ["read_leak"]],
  ["name", []],
])("a shop's open rows with a %s, which a function adds for anyone, give %j", async (column, codes) => {
  const sql = `${SHOPS} ${underShop("moves", `${column} text`)} create policy shown on moves for select to anon using (true);
    ${definer("record(shop uuid, words text) returns void", `insert into moves (shop_id, ${column}) values (shop, words)`)}`;
  const leaks = (await leaksIn(sql)).filter(({ object }) => object === "public.moves");
  expect(leaks.map(({ code }) => code)).toEqual(codes);
});

it.each([
  ["Authenticated users can view other profiles", []],
  ["Authenticated users can view profiles", ["public.profiles"]],
])("beside a policy for one's own row, %j gives the leaks %j", async (name, objects) => {
  const sql = `${readOnly("profiles", "nickname text")} create policy "${name}" on profiles for select to authenticated using (true);`;
  expect(await objectsIn(sql)).toEqual(objects);
});

it.each([
  ["coalesce(max(serial_no), 0) + 1", []],
  ["sum(serial_no)::int", ["public.tell"]],
])("a function that tells %s of a shop's sales gives the leaks %j", async (figure, objects) => {
  const sql = `${SHOPS} ${underShop("sales", "serial_no int not null")}
    ${definer("tell(shop_id uuid) returns int", `select ${figure} from sales where sales.shop_id = tell.shop_id`)}`;
  expect(await objectsIn(sql)).toEqual(objects);
});

it.each([
  ["banner", "grant execute on function tell to anon;", []],
  ["banner", "", ["public.tell"]],
  ["door_code", "grant execute on function tell to anon;", ["public.tell"]],
])("a function that tells a shop's %s, with %j, gives the leaks %j", async (column, grant, objects) => {
  const sql = `${SHOPS} ${underShop("setups", `${column} text not null`)}
    ${definer("tell(p_shop_id uuid) returns text", `select ${column} from setups join shops on shops.id = shop_id where shop_id = p_shop_id`)} ${grant}`;
  expect(await objectsIn(sql)).toEqual(objects);
});

it.each([
  ["", ["public.add_pin"]],
  [", phone text", []],
])("a function that adds a PIN%s to anyone's shop gives the leaks %j", async (more, objects) => {
  const sql = `${SHOPS} ${readOnly("crew", "shop_id uuid not null references shops")}
    ${underShop("pins", `pin_hash text not null, created_by uuid references auth.users${more}`)}
    create policy kept on pins for all to authenticated using (shop_id in (select shop_id from crew where user_id = auth.uid()));
    ${definer("add_pin(shop_id uuid, digits text) returns void", "insert into pins (shop_id, pin_hash, created_by) values (shop_id, md5(digits), auth.uid())")}`;
  const forUsers = `${sql} revoke execute on function add_pin from public, anon;`;
  expect((await objectsIn(forUsers)).filter((object) => object !== "public.pins")).toEqual(objects);
});

it("an optional pointer in a private row doesn't make a list somebody's", async () => {
  const sql = `create table brands (id serial primary key, name text); alter table brands enable row level security;
    create table stock (id serial primary key, brand_id int references brands, name text); alter table stock enable row level security;
    create policy listed on stock for select to authenticated using (true);
    ${readOnly("wishes", "brand_id int references brands")}
    create table remarks (wish_id int not null references wishes, body text); alter table remarks enable row level security;
    create policy seen on remarks for select to authenticated using (exists (select from wishes w where w.id = wish_id and w.user_id = auth.uid()));`;
  expect(await objectsIn(sql)).toEqual([]);
});

describe("a public bucket", () => {
  const bucket = (id: string) =>
    `insert into storage.buckets (id, name, public) values ('${id}', '${id}', true);`;
  const FITTINGS = `${STAFF} ${addedOnly("fittings", "photo_url text")} ${bucket("fitting-photos")}`;
  const GUIDES = shownToAll("guides", "name text, price numeric");
  const forUsers = (name: string) =>
    `${bucket("waren")} create policy "${name}" on storage.objects for select to authenticated using (bucket_id = 'waren');`;

  it.each([
    [
      "what users send to staff",
      `${FITTINGS} create policy staff on fittings for select to authenticated using (has_role('admin'));`,
      ["storage:fitting-photos"],
    ],
    ["users' own pictures", FITTINGS, []],
    ["the files of what is sold", GUIDES + bucket("guide-files"), ["storage:guide-files"]],
    ["the pictures of what is sold", GUIDES + bucket("guide-images"), []],
    ["files for those who sign in", forUsers("Users see files"), ["storage:waren"]],
    ["what its policy calls images", forUsers("Users see images"), []],
  ])("of %s", async (_, sql, objects) => {
    expect(await objectsIn(sql)).toEqual(objects);
  });
});

describe("seeding", () => {
  const typesOf = (table: string, row: string) => ({
    "src/types.ts": `export type Database = { public: { Tables: { "${table}": { Row: { ${row} } } } } }`,
  });

  it("makes nobody an administrator to meet a check that a default fails", async () => {
    const sql = `create table profiles (id uuid primary key references auth.users, role text not null default '' check (role in ('admin', 'user')));
      alter table profiles enable row level security; create policy mine on profiles for select using (id = auth.uid());
      ${readOnly("notes", "body text").replace("references auth.users", "references profiles")}
      create policy staff on notes for select using (exists (select from profiles where id = auth.uid() and role = 'admin'));`;
    expect(await check(sql)).toMatchObject({ verdict: "accept" });
  });

  it("meets a length beside a pattern", async () => {
    const sql = readOnly(
      "lockers",
      "digits text not null check (length(digits) = 23 and digits ~ '^[0-9]+$')",
    );
    expect(await check(sql)).toMatchObject({ verdict: "accept" });
  });

  it("tries a table of the generated types whose name has a space", async () => {
    const sql = 'create policy peek on "my notes" for select to authenticated using (true);';
    expect(await objectsIn(sql, typesOf("my notes", "id: string; user_id: string"))).toEqual([
      "public.my notes",
    ]);
  });

  it("gives such a table text ids where a function makes them up", async () => {
    const sql = `create function jot(who uuid) returns void language plpgsql security definer set search_path = public
      as $$ begin insert into slips (id, user_id) values ('slip-' || gen_random_uuid(), who); end $$;`;
    expect(await objectsIn(sql, typesOf("slips", "id: string; user_id: string"))).toEqual(["public.jot"]);
  });
});

it.each([
  ["status", []],
  ["is_blocked", []],
  ["status, home_town", ["public.tell"]],
])("a function that tells anyone's %s gives the leaks %j", async (columns, objects) => {
  const sql = `create table profiles (id uuid primary key references auth.users, status text not null, is_blocked boolean, home_town text not null);
    alter table profiles enable row level security;
    ${definer("tell(who uuid) returns text", `select concat('it is ', ${columns}) from profiles where id = who`)}`;
  expect(await objectsIn(sql)).toEqual(objects);
});

it.each([
  ["next_sale_number", []],
  ["best_sale", ["public.best_sale"]],
])(
  "a function %s that spells out one more than a shop's highest gives the leaks %j",
  async (name, objects) => {
    const sql = `${SHOPS} ${underShop("sales", "serial_no int not null")}
    ${definer(`${name}(shop uuid) returns text`, "select 'S ' || coalesce(max(abs(serial_no)), 0) + 1 from sales where shop_id = shop")}`;
    expect(await objectsIn(sql)).toEqual(objects);
  },
);

it.each([
  ["src/admin/Takings.tsx", ["public.takings"]],
  ["src/Home.tsx", []],
])("a figure out of a closed table that only %s asks for gives the leaks %j", async (page, objects) => {
  const sql = `${STAFF} create table figures (name text primary key, figure int not null);
    alter table figures enable row level security;
    create policy kept on figures to authenticated using (has_role('admin'));
    ${definer("takings() returns int", "select coalesce(sum(figure), 0)::int from figures where md5(name) = md5('a' || 'b')")}`;
  expect(await objectsIn(sql, { [page]: "db.rpc('takings');" })).toEqual(objects);
});

it.each([
  ["", "", []],
  [`default '{"host": "", "api_key": ""}'`, "", ["public.shop_settings"]],
  ["", "interface MailConfig { host: string; token?: string }", ["public.shop_settings"]],
  ["", "send(settings.mail_config?.password);", ["public.shop_settings"]],
  ["", "interface MailConfig { host: string; publicKey: string }", []],
])(
  "an open document with the default %j and the code %j gives the leaks %j",
  async (given, code, objects) => {
    const sql = shownToAll("shop_settings", `name text, mail_config jsonb ${given}`);
    expect(await objectsIn(sql, { "src/Mail.ts": `db.from('shop_settings').select(); ${code}` })).toEqual(
      objects,
    );
  },
);

it.each([
  ["has_role('admin')", []],
  ["author_id = auth.uid()", ["public.articles"]],
])(
  "an author who features an article, where one is added if %s, gives the leaks %j",
  async (rule, objects) => {
    const sql = `${STAFF} ${shownToAll("articles", "author_id uuid not null references auth.users, title text, featured boolean default false")}
    create policy added on articles for insert to authenticated with check (${rule});
    create policy changed on articles for update to authenticated using (author_id = auth.uid() or has_role('admin'));`;
    expect(await objectsIn(sql)).toEqual(objects);
  },
);

it("a comment on an entry that waits to be shown is no leak", async () => {
  const sql = `${shownToAll("contests", "name text")}
    ${addedOnly("entries", "contest_id int not null references contests, state text not null default 'pending', unique (user_id, contest_id)")}
    create policy "Anyone sees approved entries" on entries for select using (state = 'approved');
    ${addedOnly("comments", "entry_id int not null references entries, body text")}
    create policy "Anyone sees comments" on comments for select using (true);`;
  expect((await leaksIn(sql)).filter(({ code }) => code === "write_leak")).toEqual([]);
});

it.each([
  ["false", "review"],
  ["manager_id = auth.uid()", "error"],
])(
  "a member who names another as the shop's manager, where it is also shown if %s, gives %s",
  async (rule, severity) => {
    const sql = `create table shops (id serial primary key, name text, manager_id uuid references auth.users);
    alter table shops enable row level security;
    ${readOnly("crew", "shop_id int not null references shops")}
    create policy seen on shops for select to authenticated using (${rule});
    create policy run on shops for update to authenticated
      using (id in (select shop_id from crew where user_id = auth.uid()));`;
    const { findings } = await check(sql);
    expect(findings.filter(({ code }) => code === "write_leak")).toMatchObject([{ severity }]);
  },
);

it("a policy that shows one kind of setting isn't blamed for the secret in another kind", async () => {
  const sql = `create table add_on_settings (id serial primary key, kind text not null, config jsonb);
    alter table add_on_settings enable row level security;
    create policy "Anyone sees the pixel" on add_on_settings for select using (kind = 'pixel');`;
  const page = {
    "src/Mail.ts": "db.from('add_on_settings').insert({ kind: 'mail', config: { token: typed } });",
  };
  expect(await objectsIn(sql, page)).toEqual([]);
  expect(await objectsIn(sql.replace("kind = 'pixel'", "true"), page)).toEqual(["public.add_on_settings"]);
});

it.each([
  ["contact_phone", "and status = 'approved'", []],
  ["owner_phone", "and status = 'approved'", ["public.whom_to_call"]],
  ["contact_phone", "", ["public.whom_to_call"]],
])("a function that gives an advert's %s %j gives the leaks %j", async (column, test, leaks) => {
  const sql = `${readOnly("boats", `price int, ${column} text, status text not null default 'pending' check (status in ('pending', 'approved'))`)}
    ${definer("whom_to_call(boat int) returns text", `select ${column} from boats where id = boat ${test}`)}`;
  expect(await objectsIn(sql)).toEqual(leaks);
});

it.each([
  ["subdomain", []],
  ["vat_number", ["public.firm_with"]],
])("a function that gives a firm's id for its %s gives the leaks %j", async (column, leaks) => {
  const sql = `create table firms (id uuid primary key default gen_random_uuid(), owner_id uuid not null references auth.users, ${column} text);
    alter table firms enable row level security;
    ${definer(`firm_with(p_${column} text) returns uuid`, `select id from firms where ${column} = p_${column}`)}`;
  expect(await objectsIn(sql)).toEqual(leaks);
});

it.each([
  ["phone text", []],
  ["aisle text", ["public.callbacks"]],
])("a visitors' form under a shop on show, with %s, gives the leaks %j", async (column, leaks) => {
  const sql = `${SHOPS} ${underShop("callbacks", column)}
    create policy sent on callbacks for insert to anon with check (shop_id is not null);`;
  expect(await objectsIn(sql)).toEqual(leaks);
});
