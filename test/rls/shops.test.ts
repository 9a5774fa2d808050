import { afterAll, describe, expect, it } from "vitest";
import { SqlGate } from "../../src/rls/index.ts";
import { sharedCacheDir } from "../support/folders.ts";
import { addedOnly, appChecks, profilesWith, readOnly, STAFF } from "./apps.ts";

const gate = new SqlGate({ cacheDir: sharedCacheDir });
const { check, leaksIn } = appChecks(gate);
const leaking = async (sql: string, pages?: Record<string, string>) => [
  ...new Set((await leaksIn(sql, pages)).map(({ object }) => object.replace("public.", ""))),
];
const staffManage = (table: string) =>
  `create policy staff on ${table} for all to authenticated using (has_role('admin'));`;

afterAll(() => gate.close());

describe("a fix is held against", () => {
  const VISITS = `create table visits (id serial primary key, user_id uuid references auth.users, note text);
    alter table visits enable row level security;
    create policy added on visits for insert to authenticated with check (true);`;
  const isTried = async (page: string) => {
    const leaks = await leaksIn(VISITS, { "src/Visit.tsx": page });
    expect(leaks).not.toEqual([]);
    return leaks.some(({ fixTried }) => fixTried);
  };

  it.each([
    ["visits", false],
    ["letters", true],
  ])("a page that doesn't parse and adds to %s, so tried is %j", async (table, tried) => {
    expect(await isTried(`const open = (;\nawait db\n  .from("${table}")\n  .insert({ note });`)).toBe(tried);
  });

  it.each([
    ["{ note }", false],
    ["{ user_id: user.id }", true],
  ])("both sides of a choice, where the second is %s, so tried is %j", async (second, tried) => {
    expect(await isTried(`db.from("visits").insert(long ? { user_id: user.id, note } : ${second})`)).toBe(
      tried,
    );
  });
});

describe("a state that grants nothing", () => {
  const waiting = (table: string) => `${STAFF} ${staffManage("user_roles")}
    ${addedOnly(table, "status text not null default 'pending' check (status in ('pending', 'approved', 'rejected'))")}
    ${staffManage(table)}`;
  const appoint = (guard: string, condition: string) => `create function appoint(asked int) returns void
    language plpgsql security definer as $$ begin ${guard}
      update clerk_requests set status = 'approved' where id = asked ${condition};
      insert into user_roles select user_id, 'clerk' from clerk_requests where id = asked and found; end $$;`;

  it.each([
    ["clerk_requests", "", []],
    ["clerk_requests", appoint("if not has_role('admin') then raise 'no'; end if;", ""), []],
    ["clerk_requests", appoint("", "and status = 'approved'"), ["clerk_requests"]],
    ["parking_requests", "", ["parking_requests"]],
  ])("in %s, beside %j, gives the leaks %j", async (table, routine, leaks) => {
    expect((await leaking(waiting(table) + routine)).filter((name) => name === table)).toEqual(leaks);
  });

  it.each([
    ["", []],
    ['db.from("days_off").update({ status: verdict })', ["days_off"]],
  ])("which the user's page grants outright, beside %j, gives the leaks %j", async (review, leaks) => {
    const pages = {
      "src/Away.tsx": 'db.from("days_off").insert({ user_id: user.id, status: "approved" })',
      "src/Rota.tsx": review,
    };
    expect(await leaking(waiting("days_off"), pages)).toEqual(leaks);
  });
});

describe("what looks meant to be read", () => {
  const BRANCHES = `${STAFF} create table branches (id serial primary key, manager_id uuid references auth.users,
      name text, phone text, is_active boolean not null default true);
    alter table branches enable row level security; ${staffManage("branches")}`;

  it.each([
    ["", []],
    ["alter table branches add manager_phone text;", ["branches"]],
  ])("open branches, after %j, give the leaks %j", async (change, leaks) => {
    const shown = `create policy "Anyone finds a branch" on branches for select using (is_active);`;
    expect(await leaking(BRANCHES + change + shown)).toEqual(leaks);
  });

  it.each([
    ["is_active and branch_id is null", []],
    ["branch_id is null", ["shelves"]],
  ])("a list of staff's that is shown where %s gives the leaks %j", async (shown, leaks) => {
    const sql = `${BRANCHES} create table shelves (id serial primary key, label text,
        branch_id int references branches on delete set null, is_active boolean not null default true);
      alter table shelves enable row level security; ${staffManage("shelves")}
      create policy "Staff see shelves" on shelves for select to authenticated using (${shown});`;
    expect(await leaking(sql)).toEqual(leaks);
  });

  it.each([
    ["", []],
    ["alter table user_roles add remark text;", ["user_roles"]],
  ])("who holds each role, after %j, gives the leaks %j", async (change, leaks) => {
    const sql = `${STAFF} ${change}
      create policy mine on user_roles for select to authenticated using (user_id = auth.uid());
      create policy "Colleagues view all roles" on user_roles for select to authenticated using (true);`;
    expect(await leaking(sql)).toEqual(leaks);
  });

  it.each([
    ["role", []],
    ["remark", ["standing"]],
  ])("a function that gives a member's %s in one shop gives the leaks %j", async (column, leaks) => {
    const sql = `${readOnly("user_roles", "shop_id uuid not null, role text not null, remark text")}
      create function standing(person uuid, shop uuid) returns text language sql stable security definer
        as $$ select ${column} from user_roles where user_id = person and shop_id = shop $$;`;
    expect(await leaking(sql)).toEqual(leaks);
  });

  it.each([
    ["body text", "", "db.auth.signUp(form)", []],
    ["body text", "", "", ["messages"]],
    ["body text", '.eq("user_id", user.id)', "db.auth.signUp(form)", ["messages"]],
    ["body text, from_staff boolean", "", "db.auth.signUp(form)", ["messages"]],
  ])(
    "messages with %s, read by %j, beside %j, give the leaks %j",
    async (columns, filter, joining, leaks) => {
      const sql = `${addedOnly("messages", columns)} alter policy seen on messages using (true);`;
      const pages = { "src/Room.tsx": `db.from("messages").select()${filter}`, "src/Join.tsx": joining };
      expect(await leaking(sql, pages)).toEqual(leaks);
    },
  );

  it.each([
    ["total numeric", ["parts"]],
    ["title text", []],
  ])("priced lines under a row with %s give the leaks %j", async (column, leaks) => {
    const sql = `${readOnly("jobs", column)}
      create table parts (id serial primary key, job_id int not null references jobs, name text, price numeric);
      alter table parts enable row level security; create policy "Anyone reads" on parts for select using (true);`;
    expect(await leaking(sql)).toEqual(leaks);
  });

  it.each([
    ["has_role('admin')", ["storage:fitting-photos"]],
    ["true", []],
  ])(
    "public pictures that their owners read, and others where %s, give the leaks %j",
    async (others, leaks) => {
      const sql = `${STAFF} ${staffManage("user_roles")}
      insert into storage.buckets (id, name, public) values ('fitting-photos', 'fitting-photos', true);
      create policy mine on storage.objects for select to authenticated
        using (bucket_id = 'fitting-photos' and (storage.foldername(name))[1] = auth.uid()::text);
      create policy others on storage.objects for select to authenticated using (bucket_id = 'fitting-photos' and ${others});`;
      expect(await leaking(sql)).toEqual(leaks);
    },
  );
});

it.each([
  ["", "taken_by is null", "review"],
  ["", "true", "error"],
  [", fee numeric", "taken_by is null", "error"],
])("a slot%s that a page claims where %s gives %s", async (column, free, severity) => {
  const sql = `create table slots (id serial primary key, taken_by uuid references auth.users, starts timestamptz ${column});
    alter table slots enable row level security;
    create policy claimed on slots for update to authenticated using (${free}) with check (taken_by = auth.uid());`;
  const { findings } = await check(sql, { "src/Book.tsx": 'db.from("slots").update({ taken_by: user.id })' });
  expect(findings.find(({ code }) => code === "write_leak")?.severity).toBe(severity);
});

it.each([
  ["buyer", ["check_out"]],
  ["auth.uid()", []],
])(
  "a checkout that caps each line of a cart, and adds it for %s, gives the leaks %j",
  async (whose, leaks) => {
    const sql = `${readOnly("parcels", "pieces int not null")}
    create function check_out(buyer uuid, cart jsonb) returns void language plpgsql security definer as $$
    declare line jsonb; begin
      for line in select jsonb_array_elements(cart) loop
        if coalesce((line ->> 'pieces')::int, 0) not between 1 and 20 then raise 'Too many'; end if;
        insert into parcels (user_id, pieces) values (${whose}, (line ->> 'pieces')::int);
      end loop; end $$;`;
    expect(await leaking(sql)).toEqual(leaks);
  },
);

it.each([
  ["or", ["receipts"]],
  ["and", []],
])(
  "a policy for a clerk's own rows that asks for the role %s the row gives the leaks %j",
  async (joint, leaks) => {
    const sql = `${STAFF} create table receipts (id serial primary key, clerk_id uuid not null references auth.users, note text);
    alter table receipts enable row level security;
    create policy "Clerks can see own receipts" on receipts for select to authenticated
      using (clerk_id = auth.uid() ${joint} has_role('clerk'));`;
    expect(await leaking(sql)).toEqual(leaks);
  },
);

it.each([
  ["all", ["subscriptions"]],
  ["select", []],
])(
  "a shop's subscription, with a policy for %s by its owner's rank, gives the leaks %j",
  async (command, leaks) => {
    const sql = `create table shops (id uuid primary key default gen_random_uuid(), name text);
    alter table shops enable row level security;
    ${readOnly("user_roles", "shop_id uuid not null references shops, role text not null check (role in ('owner', 'cashier'))")}
    create function runs(shop uuid) returns boolean language sql stable security definer
      as $$ select exists (select from user_roles where user_id = auth.uid() and shop_id = shop and role = 'owner') $$;
    create table subscriptions (id serial primary key, shop_id uuid not null references shops, stripe_id text, expires_at timestamptz);
    alter table subscriptions enable row level security;
    create policy owners on subscriptions for ${command} to authenticated using (runs(shop_id));`;
    expect(await leaking(sql)).toEqual(leaks);
  },
);

it.each([
  ["", ["alert_admins"]],
  ["and has_role('clerk')", []],
])("a function that sends administrators its caller's words %j gives the leaks %j", async (guard, leaks) => {
  const sql = `${STAFF} ${readOnly("notifications", "message text")}
    create function alert_admins(p_message text) returns void language sql security definer as $$
      insert into notifications (user_id, message) select user_id, p_message from user_roles where role = 'admin' ${guard} $$;`;
  expect(await leaking(sql)).toEqual(leaks);
});

it.each([
  ["{ body }", ["posts"]],
  ["{ body, pinned }", []],
])(
  "a pin that only staff can change, in a post that a page adds as %s, gives the leaks %j",
  async (sent, leaks) => {
    const sql = `${STAFF} ${addedOnly("posts", "body text, pinned boolean not null default false")}
    alter policy seen on posts using (true); ${staffManage("posts")}`;
    const page = `db.from("posts").insert(${sent}); db.from("posts").update({ pinned })`;
    expect(await leaking(sql, { "src/Board.tsx": page })).toEqual(leaks);
  },
);

it.each([
  ["plan_type text not null default 'free' check (plan_type in ('free', 'pro'))", "error"],
  ["lifetime_access boolean not null default false", "error"],
  ["step_free_access boolean not null default false", undefined],
])("a profile's %s gives %s", async (column, severity) => {
  const { findings } = await check(profilesWith(column));
  expect(findings.find(({ code }) => code === "self_granted")?.severity).toBe(severity);
});
