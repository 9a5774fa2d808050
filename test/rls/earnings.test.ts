import { afterAll, expect, it } from "vitest";
import { SqlGate } from "../../src/rls/index.ts";
import { sharedCacheDir } from "../support/folders.ts";
import { addedOnly, appChecks, PURSES, profilesWith, STAFF, shownToAll } from "./apps.ts";

const gate = new SqlGate({ cacheDir: sharedCacheDir });
const { leaksIn } = appChecks(gate);
const objectsIn = async (sql: string, pages = {}) => (await leaksIn(sql, pages)).map(({ object }) => object);
afterAll(() => gate.close());

it.each([
  ["+ 5", ["public.leads"]],
  ["- 5", []],
])("the state by which a function changes a balance by %s gives the leaks %j", async (change, leaks) => {
  const sql = `${PURSES} ${addedOnly("leads", "stage text default 'pending' check (stage in ('pending', 'won'))")}
    create function settle() returns void language plpgsql security definer as $$
    declare winner uuid;
    begin
      select user_id into winner from leads where stage = 'won';
      update purses set balance = balance ${change} where user_id = winner;
    end $$;
    revoke execute on function settle from public, anon, authenticated;`;
  expect(await objectsIn(sql)).toEqual(leaks);
});

it.each([
  ["", ["public.reward"]],
  ["update purses set is_rewarded = true where user_id = new_user_id;", []],
])("a payment that no seeded row earns, followed by %j, gives the leaks %j", async (then, leaks) => {
  const sql = `${PURSES} alter table purses add is_rewarded boolean default false;
    create function reward(new_user_id uuid) returns void language plpgsql security definer as $$
    begin
      if (select count(*) from purses where not is_rewarded) < 50 then return; end if;
      update purses set balance = balance + 5 where user_id = new_user_id; ${then}
    end $$;`;
  expect(await objectsIn(sql)).toEqual(leaks);
});

it.each([
  ["", true],
  ["if (gold) bonus = 9;", undefined],
])("a fix pins a sum to its default, after %j in the page: %s", async (statement, fixTried) => {
  const sql = addedOnly("chores", "points_awarded int not null default 0");
  const page = `let bonus = 0; ${statement} db.from("chores").insert({ user_id: user.id, points_awarded: bonus });`;
  const leaks = await leaksIn(sql, { "src/Chores.tsx": page });
  expect(leaks.map((leak) => leak.fixTried)).toEqual([fixTried]);
});

it("a seller's role doesn't make their listing's badge theirs to set", async () => {
  const sql = `${STAFF} ${shownToAll("stalls", "seller_id uuid not null references auth.users, is_featured boolean default false")}
    create policy opened on stalls for insert to authenticated with check (has_role('clerk') and seller_id = auth.uid());
    create policy staff on stalls for update to authenticated using (has_role('admin'));`;
  expect(await leaksIn(sql)).toContainEqual(expect.objectContaining({ code: "self_granted" }));
});

it.each([
  ["quizzes", ["public.tries"]],
  ["puzzles", []],
])("a score in one of a class's %s gives the leaks %j", async (table, leaks) => {
  const sql = `create table classes (id serial primary key, teacher_id uuid not null references auth.users);
    create table ${table} (id serial primary key, class_id int not null references classes);
    alter table classes enable row level security; alter table ${table} enable row level security;
    ${addedOnly("tries", `task_id int not null references ${table}, score int`)}`;
  expect(await objectsIn(sql)).toEqual(leaks);
});

it("no fix hides a lot from those who bid on it", async () => {
  const sql = `create table lots (id serial primary key, seller_id uuid not null references auth.users, secret text);
    alter table lots enable row level security; create policy seen on lots for select to authenticated using (true);
    ${addedOnly("bids", "lot_id int not null references lots")}`;
  const { findings } = await gate.checkFiles([{ name: "1.sql", sql }]);
  const leak = findings.find(({ code }) => code === "read_leak");
  expect(leak?.fix).toContain("other people add rows to public.bids");
});

it("a guest can't accept their own stay, though only the server adds one", async () => {
  const sql = `${shownToAll("cabins", "host_id uuid not null references auth.users")}
    create table stays (id serial primary key, cabin_id int not null references cabins, guest_id uuid not null references auth.users,
      status text not null default 'pending' check (status in ('pending', 'accepted')));
    alter table stays enable row level security;
    create policy guest on stays for update to authenticated using (guest_id = auth.uid());
    create policy host on stays for update to authenticated
      using (cabin_id in (select id from cabins where host_id = auth.uid()));`;
  expect(await leaksIn(sql)).toContainEqual(
    expect.objectContaining({ code: "self_granted", object: "public.stays" }),
  );
});

it.each([
  ["enquiries", []],
  ["bookings", ["public.bookings"]],
])("the state of visitors' %s gives the leaks %j", async (table, leaks) => {
  const sql = `${STAFF} create table ${table} (id serial primary key, phone text, message text,
      status text default 'pending' check (status in ('pending', 'accepted')));
    alter table ${table} enable row level security;
    create policy sent on ${table} for insert with check (true);
    create policy staff on ${table} for all to authenticated using (has_role('admin'));`;
  expect(await objectsIn(sql)).toEqual(leaks);
});

it.each([
  ["cart_items", []],
  ["order_items", ["public.order_items"]],
])("a price in %s gives the leaks %j", async (table, leaks) => {
  const sql = `${shownToAll("wares", "price int")} ${addedOnly(table, "ware_id int not null references wares, price int")}`;
  expect(await objectsIn(sql)).toEqual(leaks);
});

it.each([
  ["unique", ["public.parcels"]],
  ["", []],
])("a stranger's row with a %j link to a private one gives the leaks %j", async (unique, leaks) => {
  const sql = `${addedOnly("crates", "label text")} ${addedOnly("parcels", `crate_id int not null ${unique} references crates`)}`;
  expect(await objectsIn(sql)).toEqual(leaks);
});

it("a visitor's question about a listing is meant", async () => {
  const sql = `${shownToAll("listings", "user_id uuid not null references auth.users")}
    create table questions (id serial primary key, listing_id int not null references listings, phone text, message text);
    alter table questions enable row level security; create policy sent on questions for insert with check (true);`;
  expect(await objectsIn(sql)).toEqual([]);
});

it("nobody claims a role with a code that only staff make and see", async () => {
  const sql = `${STAFF} create table passes (id serial primary key, code text not null unique,
      created_by uuid not null references auth.users, is_used boolean not null default false);
    alter table passes enable row level security;
    create policy staff on passes for all to authenticated using (has_role('admin'));
    create function claim(given text) returns void language plpgsql security definer as $$ begin
      update passes set is_used = true where code = given and not is_used;
      if found and auth.uid() is not null then insert into user_roles values (auth.uid(), 'admin'); end if;
    end $$;`;
  expect(await objectsIn(sql)).toEqual([]);
});

it.each([
  ["sponsored_spots", "", true],
  ["sponsored_spots", ", status text default 'pending'", false],
  ["gym_visits", "", false],
])("the end of a user's own %s%s with a fee is the app's to set: %s", async (table, more, listed) => {
  const sql = `create table ${table} (id serial primary key, user_id uuid not null references auth.users,
      monthly_fee numeric not null, end_date date not null ${more});
    alter table ${table} enable row level security;
    create policy mine on ${table} to authenticated using (user_id = auth.uid());`;
  expect((await leaksIn(sql)).some(({ message }) => message.includes("end_date"))).toBe(listed);
});

it.each([
  [{}, false],
  [{ "src/admin/Jobs.tsx": `db.from("jobs").update({ status: "approved" }).eq("id", id)` }, true],
])(
  "the stage of a firm's own job, beside the staff pages %j, is staff's to set: %s",
  async (more, listed) => {
    const sql = `${STAFF} create table firms (id uuid primary key default gen_random_uuid(), name text);
    create table hands (user_id uuid primary key references auth.users, firm_id uuid not null references firms);
    create type job_stage as enum ('received', 'approved', 'done');
    create table jobs (id serial primary key, firm_id uuid not null references firms, status job_stage not null default 'received');
    alter table firms enable row level security; alter table hands enable row level security; alter table jobs enable row level security;
    create policy mine on hands for select to authenticated using (user_id = auth.uid());
    create policy ours on jobs to authenticated using (firm_id in (select firm_id from hands where user_id = auth.uid()));
    create policy platform on jobs to authenticated using (has_role('admin'));`;
    const pages = { "src/Job.tsx": `db.from("jobs").update({ status: next }).eq("id", id)`, ...more };
    expect((await leaksIn(sql, pages)).some(({ code }) => code === "self_granted")).toBe(listed);
  },
);

it.each([
  ["invoices", "patient_id", "amount numeric, status text default 'pending'", true],
  ["invoices", "user_id", "amount numeric, status text default 'pending'", false],
  ["shops", "user_id", "trial_ends_at timestamptz default now() + interval '14 days'", true],
  ["services", "user_id", "trial_ends_at date", false],
])("%s of a %s that staff read, with %s, are a leak: %s", async (table, person, columns, listed) => {
  const sql = `${STAFF} create table ${table} (id serial primary key, ${person} uuid not null references auth.users, ${columns});
    alter table ${table} enable row level security;
    create policy mine on ${table} to authenticated using (${person} = auth.uid());
    create policy staff on ${table} for select to authenticated using (has_role('admin'));`;
  expect(await objectsIn(sql)).toEqual(listed ? [`public.${table}`] : []);
});

it.each([
  ["credit_cost", ["public.progress"]],
  ["minutes", []],
])("a user's own switch that unlocks a lesson with %s leaks through %j", async (column, expected) => {
  const sql = `${shownToAll("lessons", `${column} int`)}
    ${addedOnly("progress", "lesson_id int not null references lessons, unlocked boolean default false")}`;
  expect(await objectsIn(sql)).toEqual(expected);
});

it("a seller can't lift the block by which staff hide their listing", async () => {
  const sql = `${STAFF} ${addedOnly("listings", "title text, is_blocked boolean not null default false")}
    create policy shown on listings for select using (not is_blocked);
    create policy edited on listings for update to authenticated using (user_id = auth.uid() or has_role('admin'));`;
  const taken = (await leaksIn(sql)).filter(({ code }) => code === "self_granted");
  expect(taken).toMatchObject([{ message: expect.stringContaining("is_blocked") }]);
});

const editable = (table: string, columns: string) =>
  `${addedOnly(table, columns)} create policy changed on ${table} for update to authenticated using (user_id = auth.uid());`;
const COURSES = shownToAll("courses", "title text, price numeric");
const PRIVATE_FLATS = editable("flats", "price numeric");
const state = (...values) =>
  `status text default '${values[0]}' check (status in ('${values.join("', '")}'))`;

it.each([
  ["payments", `course_id int references courses, ${state("pending", "completed")}`, true],
  ["payments", `stripe_id text, ${state("pending", "completed")}`, true],
  ["payments", `flat_id int references flats, ${state("pending", "completed")}`, false],
  [
    "seat_requests",
    `course_id int references courses, ${state("payment_pending", "enrolled", "rejected")}`,
    true,
  ],
  ["applications", `course_id int references courses, ${state("pending", "accepted", "rejected")}`, false],
])("the state of a user's own %s, with %s, is a leak: %s", async (table, columns, isLeak) => {
  const leaks = await objectsIn(`${COURSES} ${PRIVATE_FLATS} ${editable(table, columns)}`);
  expect(leaks).toEqual(isLeak ? [`public.${table}`] : []);
});

it.each([
  ["withdrawals", ["public.quests"]],
  ["diaries", []],
])("a prize's mark of being taken, in an app with %s, gives the leaks %j", async (table, leaks) => {
  const sql = `${editable("quests", "reward_claimed boolean default false")} ${addedOnly(table, "note text")}`;
  expect(await objectsIn(sql)).toEqual(leaks);
});

it("a mark that somebody gives is not its student's to set", async () => {
  const sql = `${STAFF} ${editable("essays", "points_earned int, graded_at timestamptz")}
    create policy staff on essays for update to authenticated using (has_role('admin'));`;
  expect((await leaksIn(sql)).map(({ message }) => message)).toEqual([
    expect.stringContaining("points_earned"),
  ]);
});

it("a switch that hides a balance is its user's", async () => {
  expect(await objectsIn(profilesWith("hide_balance boolean default false"))).toEqual([]);
});

it("a listing's rating is not its owner's, though their form is sent whole", async () => {
  const sql = `${editable("inns", "name text, rating numeric default 0")} create policy shown on inns for select using (true);`;
  const leaks = await leaksIn(sql, { "src/Inn.tsx": 'db.from("inns").update(form).eq("id", id);' });
  expect(leaks).toContainEqual(expect.objectContaining({ code: "self_granted" }));
});

it("a user can't be let rewrite what staff wrote to them", async () => {
  const sql = `${STAFF} create table staff_messages (id serial primary key, user_id uuid not null, admin_id uuid not null, message text not null);
    alter table staff_messages enable row level security;
    create policy staff on staff_messages for all using (has_role('admin'));
    create policy seen on staff_messages for select using (user_id = auth.uid());
    create policy read on staff_messages for update using (user_id = auth.uid());`;
  expect(await objectsIn(sql)).toEqual(["public.staff_messages"]);
});

const withStaff = (table: string, columns: string) =>
  `${STAFF} ${addedOnly(table, columns)} create policy staff on ${table} for all to authenticated using (has_role('admin'));`;

it.each([
  ["reason text", []],
  ["hours int", ["public.reports"]],
])("the state of a report with %s gives the leaks %j", async (column, leaks) => {
  expect(await objectsIn(withStaff("reports", `${column}, ${state("pending", "approved")}`))).toEqual(leaks);
});

it.each([
  ["resolved", []],
  ["approved", ["public.reports"]],
])("the state of a described report that staff make %s gives the leaks %j", async (end, leaks) => {
  const sql = `${withStaff("reports", `description text, ${state("pending", end, "rejected")}`)}
    create policy edited on reports for update to authenticated using (user_id = auth.uid() and status = 'pending');
    create table replies (id serial primary key, report_id int not null references reports);
    alter table replies enable row level security;
    create policy seen on replies for select to authenticated using (report_id in (select id from reports));`;
  expect(await objectsIn(sql)).toEqual(leaks);
});

it.each([
  ["", 'db.from("join_requests").select()', []],
  ["", 'admin.from("join_requests").select().eq("status", "approved")', ["public.join_requests"]],
  [
    `create function is_let_in() returns boolean language sql
      as $$ select exists (select from join_requests where user_id = auth.uid() and status = 'approved') $$;`,
    "",
    ["public.join_requests"],
  ],
])(
  "a request to join that starts approved, beside %j and %j, gives the leaks %j",
  async (more, code, leaks) => {
    const sql = withStaff("join_requests", `reviewed_at timestamptz, ${state("pending", "approved")}`) + more;
    expect(await objectsIn(sql, { "src/join.ts": code })).toEqual(leaks);
  },
);

it.each([
  ["", []],
  ['db.from("usage_logs").select("credits")', ["public.usage_logs"]],
])("credits in a log, beside the page %j, give the leaks %j", async (page, leaks) => {
  const sql = withStaff("usage_logs", "credits int not null default 1");
  expect(await objectsIn(sql, { "src/Usage.tsx": page })).toEqual(leaks);
});

it.each([
  ["teacher_id", []],
  ["student_id", ["public.papers"]],
])("the grade in the row of a %s gives the leaks %j", async (person, leaks) => {
  expect(
    await objectsIn(withStaff("papers", "grade text").replaceAll(/(?<!roles \(|where )user_id/g, person)),
  ).toEqual(leaks);
});

it("the grade in a row that is a user's through its parent is staff's to give", async () => {
  const sql = `${STAFF} ${addedOnly("folders", "name text")}
    create table papers (id serial primary key, folder_id int not null references folders, grade text);
    alter table papers enable row level security; create policy staff on papers for all using (has_role('admin'));
    create policy added on papers for insert with check (folder_id in (select id from folders));`;
  expect(await objectsIn(sql)).toEqual(["public.papers"]);
});

it.each([
  ["monthly_usage", ["public.monthly_usage"]],
  ["habits", []],
])("a count in %s that the browser raises gives the leaks %j", async (table, leaks) => {
  const sql = `${addedOnly(table, "runs int not null default 0")}
    create policy changed on ${table} for update using (user_id = auth.uid());`;
  const pages = { "src/Run.tsx": `db.from("${table}").update({ runs: row.runs + 1 })` };
  expect(await objectsIn(sql, pages)).toEqual(leaks);
});

it.each([
  ["user_purchases", "payment_status text default 'pending'"],
  ["unlocked_songs", "unlocked_at timestamptz default now()"],
])("a row of %s with %s says that a user has paid", async (table, column) => {
  const sql = `${shownToAll("songs", "cost int, points_required int")} ${addedOnly(table, `song_id int not null references songs, ${column}`)}`;
  expect(await objectsIn(sql)).toEqual([`public.${table}`]);
});

it("an author who may edit only drafts may not add a published article", async () => {
  const sql = `${withStaff("articles", "status text not null default 'draft' check (status in ('draft', 'published'))")}
    create policy shown on articles for select using (status = 'published');
    create policy edited on articles for update using (user_id = auth.uid() and status = 'draft');`;
  expect(await objectsIn(sql)).toEqual(["public.articles"]);
});
