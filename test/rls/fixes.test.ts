import { afterAll, describe, expect, it } from "vitest";
import { SqlGate } from "../../src/rls/index.ts";
import { sharedCacheDir } from "../support/folders.ts";
import { ownedTable, readCases, TRACKER } from "./cases.ts";

const gate = new SqlGate({ cacheDir: sharedCacheDir });
const [A, B] = ["aaaaaaaa-0000-4000-8000-000000000001", "bbbbbbbb-0000-4000-8000-000000000002"];
const filesOf = (...texts) => texts.map((sql, place) => ({ name: `${place + 1}.sql`, sql }));
const faultsOf = ({ findings }) => findings.filter(({ severity }) => severity !== "warning");
const appOf = (text) => [{ name: "src/page.ts", text: `db.auth.signInWithPassword(form);\n${text}` }];

afterAll(() => gate.close());

it.each(readCases().filter(({ keeps }) => keeps))("the fixes for $id keep its feature", async (each) => {
  const { history, sql, access, keeps } = each;
  const faults = faultsOf(await gate.checkFiles(filesOf(...history, sql), { access }));
  const fixes = new Set(faults.filter(({ fixTried }) => fixTried).map(({ fix }) => fix));
  // The shadow lets no SQL change its role, so a function that `authenticated` owns asks as user B.
  const proof = `insert into auth.users (id) values ('${A}'), ('${B}'); ${keeps.seed}
    select set_config('request.jwt.claims', '{"sub": "${B}", "role": "authenticated"}', true);
    grant create on schema public to authenticated;
    create function public.kept() returns boolean language sql security definer as $$ ${keeps.run} $$;
    alter function public.kept() owner to authenticated;
    select 1 / public.kept()::int;`;
  expect(fixes.size).toBeGreaterThan(0);
  expect((await gate.replay(filesOf(...history, sql, ...fixes, proof))).skipped).toEqual([]);
});

it("an admin who can swap a stranger into their group keeps the right to change roles", async () => {
  const [swap] = faultsOf(
    await gate.check({ sql: TRACKER.replace(/^(revoke|grant) update.*memberships.*/gm, "") }),
  );
  expect(swap).toMatchObject({
    code: "escalation",
    fixTried: true,
    fix: expect.stringContaining("grant update (role,"),
  });
});

describe("a fix is held against the app's code", () => {
  const files = filesOf(
    `${ownedTable("notes")} create policy peek on notes for select to authenticated using (true);`,
  );

  it.each([
    ['db.from("notes").select().eq("user_id", user.id)', true],
    ['db.from("notes").select().order("id")', undefined],
    ['db.from("lists").select("name, notes(body)")', undefined],
    ['db.from("notes").insert({ user_id: friend.id })', true],
    ['db.from("notes").insert({ user_id: friend.id }).select()', undefined],
  ])("%s", async (query, fixTried) => {
    const [leak] = faultsOf(await gate.checkFiles(files, { code: appOf(query) }));
    expect(leak.fixTried).toBe(fixTried);
    expect(leak.fix.includes("src/page.ts:2")).toBe(!fixTried);
  });

  it.each([
    ['db.from("notes").update({ body }).eq("id", id)', true],
    ['db.from("notes").update({ user_id: user.id }).eq("body", address)', undefined],
  ])("%s", async (query, fixTried) => {
    const sql = `${ownedTable("notes")} create policy claim on notes for update to authenticated using (true);`;
    const [leak] = faultsOf(await gate.checkFiles(filesOf(sql), { code: appOf(query) }));
    expect(leak.fixTried).toBe(fixTried);
  });
});

describe("the app's code shows what is staff's to set", () => {
  const files =
    filesOf(`create table perfis (id uuid primary key references auth.users, nome text, ouro boolean not null default false, credits int not null default 0);
    alter table perfis enable row level security;
    create policy mine on perfis for all to authenticated using (id = auth.uid());`);
  const webhook = {
    name: "supabase/functions/stripe-webhook/index.ts",
    text: `const headers = { "Access-Control-Allow-Headers": "authorization" };
      const db = createClient(url, Deno.env.get("SUPABASE_SERVICE_ROLE_KEY"));
      await db.from("perfis").update({ ouro: true }).eq("id", buyer);`,
  };

  it.each([
    ["a column that only a payment sets", "{ nome, credits }", [webhook], "ouro"],
    ["an entitlement that no page sets", "{ nome }", [], "credits"],
    ["nothing that the user's own pages set", "{ ouro, credits }", [webhook], undefined],
    ["nothing that is added to the form later", "form", [webhook], undefined],
  ])("%s", async (_what, sent, server, column) => {
    const form = "const form = { credits }; if (isGold) { form.ouro = true; }";
    const code = [...appOf(`${form} db.from("perfis").update(${sent}).eq("id", user.id)`), ...server];
    const leaks = faultsOf(await gate.checkFiles(files, { code })).filter(
      ({ severity }) => severity === "error",
    );
    expect(leaks).toMatchObject(
      column ? [{ message: expect.stringContaining(`can set ${column} in`), fixTried: true }] : [],
    );
  });
});

it("a balance that the browser adds to is a leak, with advice and no fix", async () => {
  const files = filesOf(
    `${ownedTable("wallets")} alter table wallets add unique (user_id), add balance int not null default 0;`,
  );
  const code = appOf('db.from("wallets").update({ balance: wallet.balance + 5 }).eq("user_id", user.id)');
  const [leak] = faultsOf(await gate.checkFiles(files, { code }));
  expect(leak).toMatchObject({ code: "self_granted", severity: "error" });
  expect(leak.fixTried).toBeUndefined();
});

it.each([
  ["src/pages/Checkout.tsx", "reject"],
  ["src/pages/Bookkeeping.tsx", "accept"],
])("an order's total that %s sends gives %s", async (name, verdict) => {
  const files = filesOf(`${ownedTable("orders")} alter table orders add total numeric not null;`);
  const code = [{ name, text: 'db.from("orders").insert({ user_id: user.id, total })' }];
  expect((await gate.checkFiles(files, { code })).verdict).toBe(verdict);
});

describe("what is staff's to set", () => {
  const wallets = `create table profiles (id uuid primary key references auth.users, name text, earnings numeric not null default 0);
    alter table profiles enable row level security;
    create policy mine on profiles for all to authenticated using (id = auth.uid());
    create function pay(worker uuid, wage numeric) returns void language sql security definer set search_path = ''
      as $$ update public.profiles set earnings = earnings + wage where id = worker $$;
    revoke execute on function pay from public, anon, authenticated;`;

  it("is closed by its fix, at insert too", async () => {
    const [leak] = faultsOf(await gate.check({ sql: wallets }));
    expect(leak).toMatchObject({ code: "self_granted", severity: "error", fixTried: true });
    expect((await gate.check({ sql: `${wallets}\n${leak.fix}` })).verdict).toBe("accept");
  });

  it("is the user's once it is declared, and stays so in later checks", async () => {
    const { recordedSql } = await gate.check({ sql: wallets, access: { "profiles.earnings": ["self_set"] } });
    expect(await gate.checkFiles(filesOf(recordedSql))).toMatchObject({
      verdict: "accept",
      openings: { "public.profiles.earnings": ["self_set"] },
    });
  });

  it("includes a role above one's own", async () => {
    const sql = `create table user_roles (user_id uuid not null references auth.users, role text not null check (role in ('admin', 'manager')));
      alter table user_roles enable row level security;
      create function has_role(wanted text) returns boolean language sql stable security definer set search_path = ''
        as $$ select exists (select from public.user_roles where user_id = auth.uid() and role = wanted) $$;
      create policy hire on user_roles for all to authenticated using (has_role('admin') or has_role('manager'));
      ${ownedTable("salaries")} create policy audit on salaries for select to authenticated using (has_role('admin'));`;
    expect(faultsOf(await gate.check({ sql }))).toMatchObject([
      { code: "escalation", message: expect.stringContaining("manager gave themself the role admin") },
    ]);
  });
});

describe("a tried fix", () => {
  const fixesFor = async (sql) =>
    faultsOf(await gate.checkFiles(filesOf(sql)))
      .filter(({ fixTried }) => fixTried)
      .map(({ fix }) => fix)
      .join("\n");

  it("doesn't leave the reviews of a room to its host", async () => {
    const sql = `${ownedTable("rooms")} create policy shown on rooms for select using (true);
      ${ownedTable("stays")} alter table stays add room_id int not null references rooms;
      create table reviews (id serial primary key, user_id uuid not null references auth.users,
        stay_id int not null references stays, room_id int not null references rooms, rating int not null);
      alter table reviews enable row level security;
      create policy rate on reviews for insert to authenticated
        with check (user_id = auth.uid() and exists (select from stays s where s.id = stay_id and s.user_id = auth.uid()));`;
    expect(await gate.check({ sql, access: { rooms: ["public_read"] } })).toMatchObject({
      verdict: "reject",
    });
    expect(await fixesFor(sql)).not.toContain("from public.rooms p");
  });

  it("takes from visitors alone a function that only a null id gets past", async () => {
    const sql = `${ownedTable("notes")} create function clear(wanted int) returns void language plpgsql security definer as $$
      begin if (select user_id from notes where id = wanted) <> auth.uid() then raise exception 'No'; end if;
      update notes set body = null where id = wanted; end $$;`;
    expect(await fixesFor(sql)).toMatch(
      /^revoke execute .* from public, anon;\ngrant execute .* to authenticated;$/,
    );
  });

  it("lets visitors go on sending a form", async () => {
    const sql = `create table enquiries (id serial primary key, user_id uuid references auth.users, body text);
      alter table enquiries enable row level security; create policy send on enquiries for insert with check (true);`;
    expect(await fixesFor(sql)).toContain("user_id is null or user_id = (select auth.uid())");
  });

  it("doesn't freeze a choice that only its user ever makes", async () => {
    const sql = `create table profiles (id uuid primary key references auth.users, name text, side text);
      alter table profiles enable row level security; create policy mine on profiles to authenticated using (id = auth.uid());
      ${ownedTable("jobs")} create policy offered on jobs for select to authenticated
        using (exists (select from profiles where id = auth.uid() and side = 'courier'));`;
    expect(await gate.check({ sql })).toMatchObject({ verdict: "reject" });
    expect(await fixesFor(sql)).toBe("");
  });
});

it("no tried fix undoes another of the same policy", async () => {
  const sql = `create table events (id serial primary key, user_id uuid references auth.users, what text);
    alter table events enable row level security;
    create policy mine on events for select using (user_id = auth.uid());
    create policy "System adds events" on events for insert with check (true);`;
  const faultsAfter = async (...fixes) => faultsOf(await gate.checkFiles(filesOf(sql, ...fixes)));
  const [first, second] = await faultsAfter();
  expect([first.fixTried, second.fixTried]).toEqual([true, undefined]);
  const [left] = await faultsAfter(first.fix);
  expect(left).toMatchObject({ message: expect.stringContaining("names no user"), fixTried: true });
  expect(await faultsAfter(first.fix, left.fix)).toEqual([]);
});

describe("a flag that a role's own row holds", () => {
  const schema = `create table user_roles (user_id uuid references auth.users, role text not null check (role in ('tutor', 'admin')), primary key (user_id, role));
    create table tutors (id serial primary key, user_id uuid not null unique references auth.users, bio text, approved boolean default false);
    create table pupils (id serial primary key, user_id uuid not null references auth.users, phone text);
    alter table user_roles enable row level security; alter table tutors enable row level security; alter table pupils enable row level security;
    create policy own on user_roles for select to authenticated using (user_id = auth.uid());
    create policy sees on tutors for select to authenticated using (user_id = auth.uid());
    create policy adds on tutors for insert to authenticated with check (user_id = auth.uid());
    create policy edits on tutors for update to authenticated using (user_id = auth.uid());
    create policy own on pupils to authenticated using (user_id = auth.uid());
    create policy taught on pupils for select to authenticated using (
      exists (select from user_roles where user_id = auth.uid() and role = 'tutor') and exists (select from tutors where user_id = auth.uid() and approved));`;
  const leaksOf = async (...more) =>
    faultsOf(await gate.checkFiles(filesOf(schema, ...more))).filter(
      ({ object }) => object === "public.tutors",
    );

  it("is kept from them at insert too", async () => {
    const [leak] = await leaksOf();
    expect(leak).toMatchObject({ fixTried: true, fix: expect.stringContaining("for insert") });
    expect(await leaksOf(leak.fix)).toEqual([]);
  });

  it("is still found when only the update is closed", async () => {
    const half = "revoke update on tutors from authenticated; grant update (bio) on tutors to authenticated;";
    expect(await leaksOf(half)).toMatchObject([{ code: "self_granted" }]);
  });
});
