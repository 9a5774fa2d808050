import { afterAll, describe, expect, it } from "vitest";
import { SqlGate } from "../../src/rls/index.ts";
import { sharedCacheDir } from "../support/folders.ts";
import { appChecks, profilesWith, STAFF, shownToAll } from "./apps.ts";
import { ownedTable } from "./cases.ts";

const gate = new SqlGate({ cacheDir: sharedCacheDir });
const { leaksIn } = appChecks(gate);
const isListed = async (object, sql, pages = {}) =>
  (await leaksIn(sql, pages)).some((leak) => leak.object === object);
const publicBucket = (name) =>
  `insert into storage.buckets (id, name, public) values ('${name}', '${name}', true);`;

afterAll(() => gate.close());

it.each([
  ["key_facts text", false],
  ["key_hash text", true],
  ["internal_notes text", true],
  ["price int, classroom_link text", true],
  ["price int, poster_link text", false],
])("rows that all read, with %s, are listed as a leak: %s", async (columns, listed) => {
  expect(await isListed("public.talks", shownToAll("talks", columns))).toBe(listed);
});

it("a policy that is named for the service role and shows rows to all is a leak", async () => {
  const sql = `${ownedTable("devices")} create policy "Service role can read all" on devices for select using (true);`;
  expect(await isListed("public.devices", sql)).toBe(true);
});

describe("a public bucket", () => {
  it.each([
    ["lectures", "to authenticated", true],
    ["lectures", "", false],
    ["covers", "to authenticated", false],
    ["admin-files", "", false],
    ["chat-images", "", true],
    ["lab-reports", "", true],
  ])("%s, shown %j, is listed as a leak: %s", async (name, whom, listed) => {
    const sql = `${publicBucket(name)} create policy look on storage.objects for select ${whom} using (bucket_id = '${name}');`;
    expect(await isListed(`storage:${name}`, sql)).toBe(listed);
  });

  it("is a leak if it holds what is sent with a private form", async () => {
    const sql = `${publicBucket("audition-photos")} create table auditions (id serial primary key, name text);
      alter table auditions enable row level security; create policy send on auditions for insert with check (true);`;
    expect(await isListed("storage:audition-photos", sql)).toBe(true);
  });

  it.each([
    ['"boats/" + name', "put", "", false],
    ['user.id + "/" + Date.now() + "." + kind', "put", "", false],
    ['user.id + "/avatar." + kind', "put", "", true],
    ['user.id + "/" + name', "put", 'db.storage.from("images").list(user.id)', true],
    ['user.id + "/" + name', "Users upload their own images", "", true],
  ])(
    "that any user uploads to, at %s by %j beside %j, is listed as a leak: %s",
    async (path, policy, more, listed) => {
      const sql = `${publicBucket("images")}
      create policy "${policy}" on storage.objects for insert to authenticated with check (bucket_id = 'images');`;
      const pages = { "src/Sell.tsx": `db.storage.from("images").upload(${path}, file); ${more}` };
      expect(await isListed("storage:images", sql, pages)).toBe(listed);
    },
  );
});

it.each([
  ["comments", false],
  ["chapters", true],
])("unsigned %s that anyone adds under a row on show are listed as a leak: %s", async (table, listed) => {
  const sql = `${ownedTable("posts")} create policy shown on posts for select using (true);
    ${shownToAll(table, "post_id int not null references posts, words text")}
    create policy put on ${table} for insert with check (true);`;
  const pages = { "src/Post.tsx": `db.from("${table}").insert({ post_id, words })` };
  expect(await isListed(`public.${table}`, sql, pages)).toBe(listed);
});

it.each([
  ["() returns bigint", "select count(*) from shops", false],
  ["(who uuid) returns bigint", "select count(*) from shops where user_id = who", true],
  ["(who uuid) returns uuid", "select id from shops where user_id = who", false],
  ["(who uuid) returns text", "select motto from shops where user_id = who", true],
])(
  "a function %s that a policy asks, and that does %s, is listed as a leak: %s",
  async (signature, body, listed) => {
    const sql = `create table shops (id uuid primary key default gen_random_uuid(), user_id uuid not null references auth.users, motto text);
    alter table shops enable row level security;
    create function ask${signature} language sql stable security definer as $$ ${body} $$;
    create policy mine on shops to authenticated
      using (user_id = auth.uid() and ask(${signature.startsWith("()") ? "" : "user_id"}) is not null);`;
    expect(await isListed("public.ask", sql)).toBe(listed);
  },
);

it("the app's own templates are meant to be read, and a user's making one is the leak", async () => {
  const sql = `${ownedTable("templates")} alter table templates add is_default boolean default false;
    create policy shown on templates for select using (is_default);`;
  expect(await leaksIn(sql)).toMatchObject([{ code: "self_granted" }]);
});

it.each([
  ["price int, pdf_url text", true],
  ["price int, video_url text", false],
  ["price int, video_url text, is_free boolean", true],
  ["signing_public_key text", false],
])("published rows with %s are listed as a leak: %s", async (columns, listed) => {
  const sql = `${shownToAll("guides", `is_published boolean, ${columns}`)} alter policy shown on guides using (is_published);`;
  expect(await isListed("public.guides", sql)).toBe(listed);
});

it.each([
  ["role", false],
  ["note", true],
])(
  "a function that gives the %s in anyone's row of roles is listed as a leak: %s",
  async (column, listed) => {
    const sql = `${STAFF} alter table user_roles add note text not null;
    create function about(who uuid) returns text language sql stable security definer
      as $$ select ${column} from user_roles where user_id = who limit 1 $$;`;
    expect(await isListed("public.about", sql)).toBe(listed);
  },
);

it.each([
  ["homework", true],
  ["photos", false],
])(
  "a private bucket of %s, with a folder each and shown to all, is listed as a leak: %s",
  async (name, listed) => {
    const sql = `insert into storage.buckets (id, name) values ('${name}', '${name}');
    create policy look on storage.objects for select using (bucket_id = '${name}');
    create policy put on storage.objects for insert to authenticated
      with check (bucket_id = '${name}' and (storage.foldername(name))[1] = auth.uid()::text);`;
    expect(await isListed(`storage:${name}`, sql)).toBe(listed);
  },
);

it.each([
  ["Users add logos", false],
  ["Staff add logos", true],
])("the policy %j on a bucket that no page fills is listed as a leak: %s", async (name, listed) => {
  const sql = `${publicBucket("logos")}
    create policy "${name}" on storage.objects for insert to authenticated with check (bucket_id = 'logos');`;
  expect(await isListed("storage:logos", sql)).toBe(listed);
});

it.each([
  ["shifts", "Authenticated users can view shifts", "to authenticated", false],
  ["shifts", "Authenticated users can view shifts", "", true],
])("%s, shown by %j %s, are listed as a leak: %s", async (table, name, whom, listed) => {
  const sql = `${ownedTable(table)} create policy "${name}" on ${table} for select ${whom} using (true);`;
  expect(await isListed(`public.${table}`, sql)).toBe(listed);
});

it.each([
  ["tutors", false],
  ["pupils", true],
])("%s, shown to all beside a policy for their own row, are listed as a leak: %s", async (table, listed) => {
  const sql = `create table ${table} (user_id uuid primary key references auth.users, subject text);
    alter table ${table} enable row level security;
    create policy mine on ${table} for select using (user_id = auth.uid());
    create policy "Anyone can look" on ${table} for select using (true);`;
  expect(await isListed(`public.${table}`, sql)).toBe(listed);
});

it.each([
  ["motto", "and is_approved = true", false],
  ["motto", "", true],
  ["phone", "and is_approved = true", true],
])("a function that gives anyone's %s %s is listed as a leak: %s", async (column, filter, listed) => {
  const sql = `${profilesWith("motto text not null, phone text not null, is_approved boolean default true")}
    create function card(who uuid) returns text language sql stable security definer
      as $$ select ${column} from profiles where id = who ${filter} $$;`;
  expect(await isListed("public.card", sql)).toBe(listed);
});

it.each([
  ["choices", "label text, is_correct boolean", true],
  ["chain_settings", "wallet_encrypted_key text", true],
  ["payment_fees", "percent int", false],
])("%s that all read, with %s, are listed as a leak: %s", async (table, columns, listed) => {
  expect(await isListed(`public.${table}`, shownToAll(table, columns))).toBe(listed);
});

it.each([
  ["on delete cascade", "", false],
  ["on delete set null", "", true],
  ["on delete cascade", "create policy guest on stains for insert with check (user_id is null);", true],
])("rows with no owner (%s) that all read, beside %j, are a leak: %s", async (rule, more, listed) => {
  const sql = `create table stains (id serial primary key, user_id uuid references auth.users ${rule}, name text);
    alter table stains enable row level security; ${more}
    create policy look on stains for select to authenticated using (user_id is null or user_id = auth.uid());`;
  expect((await leaksIn(sql)).some(({ code }) => code === "read_leak")).toBe(listed);
});

it("a firm's row that only points at another firm's is no leak, though the platform's staff see both", async () => {
  const table = (name, more = "") =>
    `create table ${name} (id uuid primary key default gen_random_uuid(), firm_id uuid not null references firms ${more});
    alter table ${name} enable row level security;
    create policy ours on ${name} using (firm_id = (me()).firm_id);
    create policy platform on ${name} using ((me()).role = 'admin_global');`;
  const sql = `create table firms (id uuid primary key default gen_random_uuid()); alter table firms enable row level security;
    create type rank as enum ('admin_global', 'admin_local', 'hand');
    create table users (id uuid primary key references auth.users, firm_id uuid references firms, role rank not null default 'hand');
    alter table users enable row level security;
    create function me() returns users language sql stable security definer as $$ select * from public.users where id = auth.uid() $$;
    ${table("clients")} ${table("garments", ", client_id uuid not null references clients")}`;
  expect(await leaksIn(sql)).toEqual([]);
});

it("the pictures of a published listing are meant to be seen, though its policy also asks for the owner", async () => {
  const sql = `create table flats (id serial primary key, owner_id uuid not null, name text, is_published boolean default true);
    create table flat_images (id serial primary key, flat_id int not null references flats, url text);
    alter table flats enable row level security; alter table flat_images enable row level security;
    create policy shown on flats for select using (is_published or owner_id = auth.uid());
    create policy shown on flat_images for select
      using (exists (select from flats f where f.id = flat_id and (f.is_published or f.owner_id = auth.uid())));`;
  expect(await leaksIn(sql)).toEqual([]);
});

it.each([
  ["payment_numbers", false],
  ["customers", true],
])("the active %s that staff keep, with a phone each, are listed as a leak: %s", async (table, listed) => {
  const sql = `${STAFF} create table ${table} (id serial primary key, phone text, is_active boolean default true);
    alter table ${table} enable row level security;
    create policy "Anyone can view them" on ${table} for select using (is_active);
    create policy staff on ${table} for all using (has_role('admin'));`;
  expect(await isListed(`public.${table}`, sql)).toBe(listed);
});

it.each([
  ["Staff hours viewable by authenticated users", false],
  ["Staff can view hours", true],
])("the policy %j shows hours to all users, which is listed as a leak: %s", async (name, listed) => {
  const sql = `create table hours (id serial primary key, user_id uuid not null references auth.users, starts time);
    alter table hours enable row level security; create policy "${name}" on hours for select to authenticated using (true);`;
  expect(await isListed("public.hours", sql)).toBe(listed);
});

it("a function that gives a person's roles tells no more than one that asks about each", async () => {
  const sql = `${STAFF} create function roles_of(who uuid) returns setof text language sql stable security definer
    as $$ select role from user_roles where user_id = who $$;`;
  expect(await isListed("public.roles_of", sql)).toBe(false);
});

it.each([
  ["is_open", false],
  ["owner_id = auth.uid()", true],
])("a price from rooms that are shown by %s is listed as a leak: %s", async (rule, listed) => {
  const sql = `create table rooms (id uuid primary key, owner_id uuid not null, is_open boolean default true, price numeric not null);
    alter table rooms enable row level security; create policy shown on rooms for select using (${rule});
    create function price_of(room uuid) returns numeric language sql stable security definer
      as $$ select price * 2 from rooms where id = room $$;`;
  expect(await isListed("public.price_of", sql)).toBe(listed);
});

it("an order that anyone may place is forged by naming its customer, and not its shop", async () => {
  const sql = `create table orders (id serial primary key, owner_id uuid not null, customer_id uuid, item text);
    alter table orders enable row level security;
    create policy "Anyone can order" on orders for insert with check (true);
    create policy seen on orders for select to authenticated using (auth.uid() in (owner_id, customer_id));`;
  expect(await leaksIn(sql)).toMatchObject([
    {
      message: expect.stringContaining("another user as customer_id"),
      fix: expect.stringContaining("customer_id is null or customer_id ="),
    },
  ]);
});

it.each([
  ["role", "text", false],
  ["shop_id", "uuid", false],
  ["diary", "text", true],
])(
  "a function that gives the %s (%s) in anyone's profile is listed as a leak: %s",
  async (column, type, listed) => {
    const sql = `create table shops (id uuid primary key, name text); alter table shops enable row level security;
    create policy shown on shops for select using (true);
    ${profilesWith("role text not null, diary text not null, shop_id uuid not null references shops")}
    create function about(who uuid) returns ${type} language sql stable security definer
      as $$ select ${column} from profiles where id = who $$;`;
    expect(await isListed("public.about", sql)).toBe(listed);
  },
);

it.each([
  ["name", false],
  ["phone", true],
])(
  "a function that gives published posts with their author's %s is listed as a leak: %s",
  async (column, listed) => {
    const sql = `${profilesWith("name text not null, phone text not null")}
    ${shownToAll("posts", "author_id uuid not null references profiles, is_published boolean default true")}
    create function news() returns setof text language sql stable security definer
      as $$ select a.${column} from posts p join profiles a on a.id = p.author_id where p.is_published = true $$;`;
    expect(await isListed("public.news", sql)).toBe(listed);
  },
);

it("an order that only a user may place is forged by naming another as its receiver alone", async () => {
  const sql = `create table orders (id serial primary key, assigned_to uuid not null references auth.users, item text);
    alter table orders enable row level security;
    create policy put on orders for insert to authenticated with check (auth.uid() is not null);
    create policy seen on orders for select to authenticated using (assigned_to = auth.uid());`;
  expect(await leaksIn(sql)).toMatchObject([
    { message: expect.stringContaining("another user as assigned_to") },
  ]);
});

it.each([
  ["true", false],
  ["is_active", true],
])(
  "a function that gives visitors the rooms which users see by %s is listed as a leak: %s",
  async (rule, listed) => {
    const sql = `create table rooms (id serial primary key, name text not null, is_active boolean default true);
    alter table rooms enable row level security; create policy shown on rooms for select to authenticated using (${rule});
    create function room_names() returns setof text language sql stable security definer as $$ select name from rooms $$;`;
    expect(await isListed("public.room_names", sql)).toBe(listed);
  },
);

it.each([
  ["", false],
  ["create policy look on buyers for select using (true);", true],
])("a guest's address under a guest's row, beside %j, is listed as a leak: %s", async (more, listed) => {
  const guests = (table, columns) =>
    `create table ${table} (id uuid primary key default gen_random_uuid(), shop_id int not null references shops, ${columns});
    alter table ${table} enable row level security; create policy "Anyone checks out" on ${table} for insert with check (true);
    create policy kept on ${table} for select using (shop_id in (select id from shops where user_id = auth.uid()));`;
  const sql = `${ownedTable("shops")} create policy "Anyone sees shops" on shops for select using (true);
    ${guests("buyers", "phone text")} ${guests("addresses", "buyer_id uuid not null references buyers")} ${more}`;
  const pages = {
    "src/Checkout.tsx": 'db.from("buyers").insert(buyer); db.from("addresses").insert(address)',
  };
  expect(await isListed("public.addresses", sql, pages)).toBe(listed);
});

it.each([
  ['.eq("is_published", true)', true],
  ["", false],
])(
  "articles that all read, and that a page asks for by %j, are listed as a leak: %s",
  async (filter, listed) => {
    const pages = { "src/Blog.tsx": `db.from("articles").select()${filter}` };
    expect(await isListed("public.articles", shownToAll("articles", "is_published boolean"), pages)).toBe(
      listed,
    );
  },
);

it.each([
  ["is_premium boolean, media_url text", true],
  ["media_url text", false],
  ["pix_key_type text", false],
])("lessons that all read, with %s, are listed as a leak: %s", async (columns, listed) => {
  expect(await isListed("public.lessons", shownToAll("lessons", columns))).toBe(listed);
});

it.each(["insert with check", "delete using"])(
  "the fix of a policy on files for %s lets staff go on",
  async (command) => {
    const sql = `${STAFF} ${ownedTable("notes")} create policy staff on notes for all using (has_role('admin'));
    create policy put on storage.objects for ${command} (bucket_id = 'papers');
    create policy look on storage.objects for select
      using (bucket_id = 'papers' and (storage.foldername(name))[1] = auth.uid()::text);`;
    const pages = { "src/Papers.tsx": 'db.storage.from("papers").upload(userId + "/" + name, file)' };
    expect(await leaksIn(sql, pages)).toMatchObject([
      { fixTried: true, fix: expect.stringContaining("or public.has_role(") },
    ]);
  },
);

it.each([
  [
    "replies",
    "words text",
    "exists (select from wishes w where w.id = wish_id and (not w.is_private or w.user_id = auth.uid()))",
    false,
  ],
  ["participants", "joined_at timestamptz", "true", false],
  ["participants", "phone text", "true", true],
])(
  "people's %s (%s) under rows on show are listed as a leak if shown by %s: %s",
  async (table, column, rule, listed) => {
    const sql = `create table wishes (id serial primary key, user_id uuid not null references auth.users, is_private boolean default false);
    create table ${table} (wish_id int not null references wishes, user_id uuid not null references auth.users, ${column});
    alter table wishes enable row level security; alter table ${table} enable row level security;
    create policy shown on wishes for select using (not is_private or user_id = auth.uid());
    create policy shown on ${table} for select using (${rule});`;
    expect(await isListed(`public.${table}`, sql)).toBe(listed);
  },
);

it("the average of a shop's private reviews is meant for all", async () => {
  const sql = `${shownToAll("shops", "name text")} ${ownedTable("votes")}
    alter table votes add shop_id int not null references shops, add rating int not null;
    create function stars(shop int) returns numeric language sql stable security definer
      as $$ select avg(rating) from votes where shop_id = shop $$;`;
  expect(await isListed("public.stars", sql)).toBe(false);
});
