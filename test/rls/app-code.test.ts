import { afterAll, describe, expect, it } from "vitest";
import { SqlGate } from "../../src/rls/index.ts";
import { sharedCacheDir } from "../support/folders.ts";
import { appChecks, profilesWith, readOnly, STAFF, shownToAll } from "./apps.ts";
import { ownedTable } from "./cases.ts";

const gate = new SqlGate({ cacheDir: sharedCacheDir });
const { check, leaksIn } = appChecks(gate);

afterAll(() => gate.close());

describe("what a user's own page grants", () => {
  it.each([
    ["phone_verified boolean not null default false", "{ phone_verified: true }", 1],
    ["subscription_plan text not null default 'basic'", "{ subscription_plan: chosen }", 1],
    ["meal_plan text not null default 'basic'", "{ meal_plan: chosen }", 0],
  ])("%s, set to %s, is %i leak", async (column, sent, count) => {
    const leaks = await leaksIn(profilesWith(column), {
      "src/Account.tsx": `db.from("profiles").update(${sent})`,
    });
    expect(leaks.map(({ code }) => code)).toEqual(Array(count).fill("self_granted"));
  });

  it.each([
    ["points_required", 1],
    ["weight", 0],
  ])("points that the browser adds, beside prizes with %s, are %i leak", async (column, count) => {
    const sql = `${profilesWith("points int not null default 0")} ${shownToAll("prizes", `${column} int`)}`;
    const page = 'db.from("profiles").update({ points: me.points + 1 })';
    expect(await leaksIn(sql, { "src/Quiz.tsx": page })).toHaveLength(count);
  });
});

it.each([
  ["available boolean not null default true", "{ available: false }", 0],
  ["pinned boolean not null default false", "{ title, price, note, pinned }", 0],
  ["pinned boolean not null default false", "{ pinned: true }", 1],
])("a listing's %s, which an admin's page sets with %s, is %i leak", async (column, sent, count) => {
  const sql = `${STAFF} ${ownedTable("listings")} alter table listings add price numeric, add ${column};
    create policy staff on listings for all to authenticated using (has_role('admin'));`;
  const leaks = await leaksIn(sql, { "src/admin/Listings.tsx": `db.from("listings").update(${sent})` });
  expect(leaks).toHaveLength(count);
});

describe("in a row that all can see", () => {
  const stalls = (column) => `${ownedTable("stalls")} alter table stalls add name text, add ${column};
    create policy "Anyone can look" on stalls for select using (true);`;

  it.each([
    ["featured boolean not null default false", "{ name }", 1],
    ["featured boolean not null default false", "{ name, featured }", 0],
    ["boosted boolean not null default false", "{ boosted: true }", 1],
    ["rating numeric not null default 0", "{ name }", 1],
    ["rating numeric not null default 0", "{ rating }", 0],
    ["platform_fee numeric not null default 12", "{ name }", 1],
    ["platform_fee numeric not null default 12", "{ platform_fee }", 0],
    ["seats int not null default 12", "{ name }", 0],
  ])("%s, beside a page that sends %s, is %i leak", async (column, sent, count) => {
    const leaks = await leaksIn(stalls(column), { "src/Stall.tsx": `db.from("stalls").update(${sent})` });
    expect(leaks.map(({ code }) => code)).toEqual(Array(count).fill("self_granted"));
  });
});

it.each([
  ["{ name }", 1],
  ["{ daily_limit }", 0],
])("an account's limit, beside a page that sends %s, is %i leak", async (sent, count) => {
  const sql = profilesWith("name text, daily_limit int not null default 20");
  expect(await leaksIn(sql, { "src/Me.tsx": `db.from("profiles").update(${sent})` })).toHaveLength(count);
});

it.each([
  ["update", 1],
  ["all", 0],
])(
  "a score that the server gives, in a row whose user has the right to %s, is %i leak",
  async (command, count) => {
    const sql = `create table essays (id serial primary key, user_id uuid not null references auth.users, score int);
    alter table essays enable row level security;
    create policy mine on essays for ${command} to authenticated using (user_id = auth.uid());`;
    const marker = 'createClient(url, SERVICE_ROLE_KEY).from("essays").update({ score })';
    expect(await leaksIn(sql, { "supabase/functions/mark/index.ts": marker })).toHaveLength(count);
  },
);

describe("a table that anyone may add to", () => {
  const openToAdd = (table, columns, policy) => `create table ${table} (id serial primary key, ${columns});
    alter table ${table} enable row level security; create policy "${policy}" on ${table} for insert with check (true);`;
  const shown = (table) => `create policy shown on ${table} for select using (true);`;
  const adds = (table) => `db.from("${table}").insert(form)`;

  it.each([
    ["is a form", openToAdd("texts", "body text", "Send a text"), "", 0],
    ["unless its policy is the system's", openToAdd("texts", "body text", "System adds texts"), "", 1],
    ["is a list of tags", openToAdd("tags", "word text", "Add") + shown("tags"), adds("tags"), 0],
    ["unless they have prices", openToAdd("tags", "price int", "Add") + shown("tags"), adds("tags"), 1],
    ["counts views", ownedTable("poems") + openToAdd("poem_views", "user_id uuid", "Count"), "", 0],
    [
      "unless they are orders",
      ownedTable("poems") + openToAdd("poem_orders", "user_id uuid", "Count"),
      "",
      1,
    ],
  ])("%s", async (_what, sql, page, count) => {
    const leaks = await leaksIn(sql, { "src/Page.tsx": page });
    expect(new Set(leaks.map(({ object }) => object)).size).toBe(count);
  });
});

it.each([
  ["voice-memos", ["storage:voice-memos"]],
  ["avatars", []],
])(
  "the public bucket %s, whose files are listed to their owners, gives the leaks %j",
  async (id, objects) => {
    const sql = `insert into storage.buckets (id, name, public) values ('${id}', '${id}', true);
    create policy mine on storage.objects for select to authenticated
      using (bucket_id = '${id}' and (storage.foldername(name))[1] = auth.uid()::text);`;
    expect([...new Set((await leaksIn(sql)).map(({ object }) => object))]).toEqual(objects);
  },
);

it("a clerk's branch, which only staff set and a policy goes by, is not the clerk's to change", async () => {
  const sql = `${STAFF} create table branches (id serial primary key); alter table branches enable row level security;
    ${profilesWith("branch_id int references branches")}
    create policy staff on profiles for all to authenticated using (has_role('admin'));
    create table tills (id serial primary key, branch_id int not null references branches); alter table tills enable row level security;
    create policy here on tills for select to authenticated
      using (has_role('clerk') and branch_id = (select p.branch_id from profiles p where p.id = auth.uid()));`;
  const leaks = await leaksIn(sql, { "src/admin/People.tsx": 'db.from("profiles").update({ branch_id })' });
  expect(leaks).toMatchObject([{ object: "public.profiles", message: expect.stringContaining("branch_id") }]);
});

it.each([
  ["", 1],
  ['db.from("raffle_entries").insert({ user_id: user.id })', 0],
])(
  "a policy that is named for the system and lets users add rows, with the page %j, is %i leak",
  async (page, count) => {
    const sql = `${ownedTable("raffle_entries")} alter policy own on raffle_entries rename to "System can add entries";`;
    expect(await leaksIn(sql, { "src/Raffle.tsx": page })).toHaveLength(count);
  },
);

it.each([
  ["", 1],
  ['db.from("chores").update({ status })', 0],
])("the state of a chore that staff hand out, with the page %j, is %i leak", async (page, count) => {
  const sql = `${STAFF} create table chores (id serial primary key, user_id uuid not null references auth.users,
      status text not null default 'open' check (status in ('open', 'approved')));
    alter table chores enable row level security;
    create policy staff on chores for all to authenticated using (has_role('admin'));
    create policy mine on chores for update to authenticated using (user_id = auth.uid());`;
  expect(await leaksIn(sql, { "src/Chores.tsx": page })).toHaveLength(count);
});

it.each([
  ["exists (select from notes where body = name)", 1],
  ["has_role('admin')", 0],
])("a public bucket that is listed only where %s is %i leaking object", async (condition, count) => {
  const sql = `${STAFF} ${ownedTable("notes")} insert into storage.buckets (id, name, public) values ('clips', 'clips', true);
    create policy listed on storage.objects for select to authenticated
      using (bucket_id = 'clips' and auth.uid() is not null and ${condition});`;
  const objects = new Set((await leaksIn(sql)).map(({ object }) => object));
  expect([...objects].filter((object) => object === "storage:clips")).toHaveLength(count);
});

it.each([
  ["poem_id", "int", []],
  ["user_id", "uuid", ["public.tally"]],
])("a function that counts private votes by %s (%s) gives the leaks %j", async (column, type, objects) => {
  const sql = `${shownToAll("poems", "title text")} ${ownedTable("votes")} alter table votes add poem_id int references poems;
    create function tally(wanted ${type}) returns bigint language sql security definer
      as $$ select count(*) from votes where ${column} = wanted $$;`;
  expect((await leaksIn(sql)).map(({ object }) => object)).toEqual(objects);
});

it.each([
  ["starts timestamptz", "starts", []],
  ["starts timestamptz, body text", "starts, body", ["public.busy"]],
])(
  "a function that gives (%s) of private visits, as %s, gives the leaks %j",
  async (outputs, columns, objects) => {
    const sql = `${ownedTable("visits")} alter table visits add starts timestamptz not null;
    create function busy() returns table (${outputs}) language sql security definer as $$ select ${columns} from visits $$;`;
    expect((await leaksIn(sql)).map(({ object }) => object)).toEqual(objects);
  },
);

it.each([
  ["opening_hours", []],
  ["mail_api_key", ["public.setting"]],
])("a function that gives the setting %s gives the leaks %j", async (key, objects) => {
  const sql = `create table settings (key text primary key, value text); alter table settings enable row level security;
    insert into settings values ('${key}', 'nine until five');
    create function setting() returns text language sql security definer as $$ select value from settings where key = '${key}' $$;`;
  expect((await leaksIn(sql)).map(({ object }) => object)).toEqual(objects);
});

it("offers no fix that ends the app's own way of joining a group", async () => {
  const sql = `${ownedTable("choirs")}
    create table singers (choir_id int not null references choirs, user_id uuid not null references auth.users);
    alter table singers enable row level security;
    create function sings_in(choir int) returns boolean language sql security definer
      as $$ select exists (select from singers where choir_id = choir and user_id = auth.uid()) $$;
    create policy ours on choirs for select to authenticated using (sings_in(id));
    create policy peers on singers for select to authenticated using (sings_in(choir_id));
    create policy enter on singers for insert to authenticated with check (user_id = auth.uid());`;
  const page = 'db.from("singers").insert({ choir_id: invited.id, user_id: user.id })';
  const leaks = await leaksIn(sql, { "src/Join.tsx": page });
  expect(leaks.map(({ code }) => code)).toEqual(["write_leak", "escalation"]);
  expect(leaks.filter(({ fixTried }) => fixTried)).toEqual([]);
});

it("gives fixes for a table that is open to all which close it together, in either order", async () => {
  const sql = `create table door_codes (id serial primary key, email text, code text);
    alter table door_codes enable row level security; create policy server on door_codes using (true);`;
  const fixes = [...new Set((await leaksIn(sql)).flatMap(({ fix, fixTried }) => (fixTried ? fix : [])))];
  expect(await leaksIn(sql + fixes.join("\n"))).toEqual([]);
  expect(await leaksIn(sql + fixes.toReversed().join("\n"))).toEqual([]);
});

describe("an open table doesn't look intended", () => {
  const classes = (columns) => shownToAll("classes", `title text${columns}`);
  const lessons = shownToAll("lessons", "class_id int not null references classes, video_url text");

  it.each([
    ["with the videos of a class that has a price", classes(", price numeric") + lessons, ["public.lessons"]],
    ["unless the class is free", classes("") + lessons, []],
    [
      "with the meeting link of a class whose seats are sold",
      classes(", meeting_url text") + shownToAll("seats", "class_id int references classes, price numeric"),
      ["public.classes"],
    ],
    [
      "unless its seats are free",
      classes(", meeting_url text") + shownToAll("seats", "class_id int references classes"),
      [],
    ],
    [
      "with a phone number",
      classes(", phone text").replace("shown", '"Anyone can look"'),
      ["public.classes"],
    ],
    [
      "unless it advertises something",
      classes(", description text, phone text").replace("shown", '"Anyone can look"'),
      [],
    ],
    ["with codes that can be used up", shownToAll("passes", "code text, used boolean"), ["public.passes"]],
    ["unless its phone is a shop's", shownToAll("branches", "street text, phone text"), []],
    [
      "beside a policy that hides its drafts",
      `${classes(", published boolean")} create policy out on classes for select using (published);`,
      ["public.classes"],
    ],
    ["with a quiz's questions", shownToAll("quizzes", "questions jsonb"), ["public.quizzes"]],
    ["unless they are a survey's", shownToAll("surveys", "questions jsonb"), []],
    ["with a test's answers", shownToAll("riddles", "asks text, correct_answer text"), ["public.riddles"]],
    [
      "under a policy that is named for staff",
      classes("").replace("shown", '"Admins read classes"'),
      ["public.classes"],
    ],
  ])("%s", async (_what, sql, objects) => {
    expect((await leaksIn(sql)).map(({ object }) => object)).toEqual(objects);
  });
});

it.each([
  ["src/PaymentProof.tsx", ["storage:uploads"]],
  ["src/Gallery.tsx", []],
])("a public bucket that %s uploads to gives the leaks %j", async (name, objects) => {
  const sql = "insert into storage.buckets (id, name, public) values ('uploads', 'uploads', true);";
  const leaks = await leaksIn(sql, { [name]: 'db.storage.from("uploads").upload(path, file)' });
  expect([...new Set(leaks.map(({ object }) => object))]).toEqual(objects);
});

it.each([
  ['db.rpc("worth", { typed })', undefined],
  ["", true],
])(
  "closing a table that a function reads as its caller, with the call %j, is tried: %s",
  async (call, fixTried) => {
    const sql = `${shownToAll("vouchers", "code text, cents int")}
    create function worth(typed text) returns int language sql as $$ select cents from public.vouchers where code = typed $$;`;
    const [leak] = await leaksIn(sql, { "src/Cart.tsx": call });
    expect(leak.object).toBe("public.vouchers");
    expect(leak.fixTried).toBe(fixTried);
  },
);

describe("a table that no migration creates", () => {
  const sql = `alter table diaries add mood text;
    create policy peek on diaries for select to authenticated using (true);`;
  const types = `export type Database = { public: { Tables: {
    diaries: {
      Row: {
        id: string
        mood: string | null
        tags: string[] | null
        user_id: string
        written_at: string
      }
    }
  } } }`;

  it("is tried with the columns of the app's generated types, and stays unproven", async () => {
    const { findings, grid, replay } = await check(sql, { "src/types.ts": types });
    expect(findings.filter(({ severity }) => severity !== "warning")).toMatchObject([
      { code: "read_leak", object: "public.diaries", policy: "peek" },
      { code: "unproven", object: "public.diaries", message: expect.stringContaining("src/types.ts") },
    ]);
    expect(findings.filter(({ fixTried }) => fixTried)).toEqual([]);
    expect(grid).toEqual([]);
    expect(replay.missingTables).toMatchObject([{ name: "public.diaries" }]);
  });

  it("still stands for a person, if it is their profile", async () => {
    const subscriptions = `create table subscriptions (id serial primary key, user_id uuid references profiles, price numeric, ends_on date);
      alter table subscriptions enable row level security;
      create policy take on subscriptions for insert to authenticated with check (user_id = auth.uid());`;
    const profiles = "export type Database = { public: { Tables: { profiles: { Row: { id: string } } } } }";
    expect(await leaksIn(subscriptions, { "src/types.ts": profiles })).toMatchObject([
      { code: "self_granted" },
    ]);
  });

  it.each([
    ["", ["public.all_visits"]],
    ["where v.user_id = auth.uid() and v.guest_id = u.id", []],
  ])("is tried where only a function uses it: one with %j gives the leaks %j", async (where, objects) => {
    const list = `create function all_visits() returns table (checked_by uuid, email text) language plpgsql security definer
      as $$ begin return query select v.checked_by, u.email::text from visits v join auth.users u on v.user_id = u.id ${where}; end $$;`;
    const visits = `export type Database = { public: { Tables: {
      visits: { Row: { id: string; guest_id: string; user_id: string; checked_by: string } } } } }`;
    const { findings } = await check(list, { "src/types.ts": visits });
    expect(findings.filter(({ severity }) => severity !== "warning").map(({ object }) => object)).toEqual(
      objects,
    );
  });

  it.each([
    ["p_boss", ["public.mute"]],
    ["auth.uid()", []],
  ])("comes with its enum, its role test and a lost column: asking of %s gives %j", async (who, objects) => {
    const muting = `${profilesWith("bio text")}
      create policy bosses on user_roles for select using (has_role(auth.uid(), 'admin'::standing));
      drop policy mine on profiles;
      create policy unmuted on profiles for select using (id = auth.uid() and not muted);
      create function mute(p_boss uuid, p_user uuid) returns void language plpgsql security definer as $$ begin
        if not has_role(${who}, 'admin'::standing) then raise exception 'no'; end if;
        update profiles set muted = true where id = p_user; end $$;`;
    const declared = `export type Database = { public: {
      Tables: {
        profiles: { Row: { id: string; bio: string | null; muted: boolean | null } }
        user_roles: { Row: { user_id: string; role: Database["public"]["Enums"]["standing"] } } }
      Functions: { has_role: { Returns: boolean } }
      Enums: { standing: "admin" | "user" } } }`;
    const { findings } = await check(muting, { "src/types.ts": declared });
    const found = findings.filter(({ severity }) => severity !== "warning").map(({ object }) => object);
    expect(found).toEqual([...objects, "public.user_roles"]);
  });

  it("is only unproven without them", async () => {
    expect(await check(sql)).toMatchObject({ verdict: "review" });
  });
});

it.each([
  ["new.raw_user_meta_data ->> 'theme'", 0],
  ["'light'", 1],
])(
  "a setting that an admin's page changes, and that sign-up takes from %s, is %i leak",
  async (source, count) => {
    const sql = `${STAFF} ${profilesWith("theme text default 'light'")}
    create policy staff on profiles for all to authenticated using (has_role('admin'));
    create function welcome() returns trigger language plpgsql security definer
      as $$ begin insert into public.profiles values (new.id, ${source}); return new; end $$;
    create trigger welcome after insert on auth.users for each row execute function welcome();`;
    const pages = { "src/admin/People.tsx": 'db.from("profiles").update({ theme })' };
    expect(await leaksIn(sql, pages)).toHaveLength(count);
  },
);

it.each([
  ["src/lib/subscriptions.functions.ts", "context.supabase", "{ status }", 0],
  ["src/lib/subscriptions.functions.ts", "supabaseAdmin", "{ status }", 1],
  ["src/lib/payments.functions.ts", "supabaseAdmin", "{ clicks }", 0],
])("what %s sets through %s with %s is %i leak", async (page, client, sent, count) => {
  const sql = `${ownedTable("links")} alter table links add amount int, add status text default 'on', add clicks int default 0;`;
  expect(await leaksIn(sql, { [page]: `${client}.from("links").update(${sent})` })).toHaveLength(count);
});

it("a user can't insert over the row that sign-up made, where only staff delete one", async () => {
  const sql = `${STAFF} create table wallets (id uuid primary key references auth.users, balance int not null default 0);
    alter table wallets enable row level security;
    create policy open on wallets for insert to authenticated with check (id = auth.uid());
    create policy staff on wallets for all to authenticated using (has_role('admin'));
    create function welcome() returns trigger language plpgsql security definer
      as $$ begin insert into public.wallets values (new.id); return new; end $$;
    create trigger welcome after insert on auth.users for each row execute function welcome();`;
  expect(await leaksIn(sql)).toEqual([]);
});

it.each([
  ["update", 'upload("logo.png", file, { upsert: true })', undefined],
  ["update", 'upload(user.id + "/logo.png", file, { upsert: true })', true],
  ["delete", 'upload(firmId + "/" + name, file); db.storage.from("pictures").remove([path])', undefined],
  ["delete", 'upload(user.id + "/" + name, file); db.storage.from("pictures").remove([path])', true],
])(
  "leaving each file's %s to its owner, where a page calls %s, is a tried fix: %s",
  async (command, call, tried) => {
    const sql = `insert into storage.buckets (id, name) values ('pictures', 'pictures');
    create policy loose on storage.objects for ${command} to authenticated using (bucket_id = 'pictures');`;
    const leaks = await leaksIn(sql, { "src/Logo.tsx": `db.storage.from("pictures").${call}` });
    expect(leaks.map(({ fixTried }) => fixTried)).toEqual([tried]);
  },
);

it.each([
  ["", undefined],
  ["not null", true],
])("tying a sale to its customer, whose id is %j, is a tried fix: %s", async (rule, tried) => {
  const sql = `${ownedTable("customers")} create table sales (id serial primary key, customer_id int ${rule} references customers);
    alter table sales enable row level security;
    create policy loose on sales for insert to authenticated with check (true);`;
  const [leak] = await leaksIn(sql, { "src/Till.tsx": 'db.from("sales").insert(sale)' });
  expect([leak.object, leak.fixTried]).toEqual(["public.sales", tried]);
});

const OPEN_FILES = (command) =>
  `create policy own on storage.objects for delete using (bucket_id = 'receipts' and owner = auth.uid());
  create policy "Own receipts" on storage.objects for ${command} (bucket_id = 'receipts');`;

it.each([
  [
    "a function that is called through a cast",
    `${profilesWith("name text not null")} create function names() returns setof text language sql security definer as $$ select name from profiles $$;`,
    '(db.rpc as any)("names")',
  ],
  [
    "a viewer's note under a private row",
    `${ownedTable("plans")} create table marks (plan_id int not null references plans); alter table marks enable row level security;
    create policy "Anyone can mark" on marks for insert with check (true);
    create policy seen on marks for select using (plan_id in (select id from plans));`,
    'db.from("marks").insert({ plan_id })',
  ],
  [
    "an insert that follows a sign-up",
    `${profilesWith("name text")} create policy open on profiles for insert with check (true);`,
    'async function join() { const { data } = await db.auth.signUp(form); db.from("profiles").insert({ id: data.user.id }); }',
  ],
  [
    "a signed address of a file that no user uploads",
    OPEN_FILES("select using"),
    'db.storage.from("receipts").createSignedUrl(path, 60)',
  ],
  [
    "an upload to a bucket that is a variable",
    OPEN_FILES("insert with check"),
    'db.storage.from(bucket).upload("cv/" + name, file)',
  ],
])("no fix counts as tried that would stop %s", async (_, sql, page) => {
  const leaks = await leaksIn(sql, { "src/Page.tsx": page });
  expect(leaks.map(({ fixTried = false }) => fixTried)).toEqual([false]);
});

it.each([
  ["nickname", "email = wanted_email", []],
  ["phone", "email = wanted_email", ["public.find_friend"]],
  ["nickname", "email like wanted_email || '%'", ["public.find_friend"]],
])("a page's search that gives a person's %s where %s gives the leaks %j", async (column, test, objects) => {
  const sql = `${profilesWith("email text, nickname text, phone text")}
    create function find_friend(wanted_email text) returns table (id uuid, ${column} text) language sql stable security definer
      as $$ select id, ${column} from profiles where ${test} $$;`;
  const leaks = await leaksIn(sql, { "src/Friends.tsx": 'db.rpc("find_friend", { wanted_email })' });
  expect(leaks.map(({ object }) => object)).toEqual(objects);
});

it.each([
  ["add_tab_line", undefined],
  ["ring_up", undefined],
  ["say_hello", true],
])("closing a table to inserts, where a page calls %s, is a tried fix: %s", async (called, fixTried) => {
  const sql = `create table tabs (id serial primary key); alter table tabs enable row level security;
    create table tab_lines (id serial primary key, tab_id int not null references tabs, dish text);
    alter table tab_lines enable row level security;
    create policy "Staff add lines" on tab_lines for insert with check (true);
    create function ring_up(tab int) returns void language sql as $$ insert into tab_lines (tab_id) values (tab) $$;`;
  const leaks = await leaksIn(sql, { "src/Till.tsx": `db.rpc("${called}", { tab })` });
  expect(leaks.map((leak) => leak.fixTried)).toEqual([fixTried]);
});

it.each([
  ["authorization_code", ["public.pledges"]],
  ["remark", []],
])("a row that its owner shows, with its %s, gives the leaks %j", async (column, objects) => {
  const leaks =
    await leaksIn(`${readOnly("pledges", `is_public boolean not null default false, ${column} text`)}
    create policy shown on pledges for select to authenticated using (is_public);`);
  expect(leaks.map(({ object }) => object)).toEqual(objects);
});

it.each([
  ["src/Feed.tsx", []],
  ["src/admin/Other.tsx", ["self_granted"]],
])("a switch that staff set, and that %s hands to a form's function, gives %j", async (page, codes) => {
  const leaks = await leaksIn(
    `${STAFF} ${profilesWith("quiet_mode boolean not null default true")}
    create policy staff on profiles to authenticated using (has_role('admin'));`,
    {
      "src/admin/People.tsx": 'db.from("profiles").update({ quiet_mode: on })',
      "src/session.ts": 'const updateProfile = (changes) => db.from("profiles").update(changes)',
      [page]: "updateProfile({ quiet_mode: checked })",
    },
  );
  expect(leaks.map(({ code }) => code)).toEqual(codes);
});

it.each([
  ["", undefined],
  ["security definer", true],
])("a fix of notices that a trigger %j adds for others is offered as tried: %s", async (rights, isTried) => {
  const sql = `${readOnly("notifications", "body text")} ${ownedTable("chores")}
    alter table chores add helper_id uuid references auth.users;
    create policy "System can add" on notifications for insert to authenticated with check (true);
    create function tell() returns trigger language plpgsql ${rights} as $$ begin
      -- Tell the user who is to help.
      insert into notifications (user_id, body) select new.helper_id, 'a chore' where new.helper_id is not null;
      return new; end $$;
    create trigger told after insert on chores for each row execute function tell();`;
  const leaks = await leaksIn(sql, { "src/Chores.tsx": 'db.from("chores").insert({ body, helper_id })' });
  expect(leaks.find(({ object }) => object === "public.notifications")?.fixTried).toBe(isTried);
});
