// What staff, the server or a payment have settled, and a user then gets round.
import { afterAll, describe, expect, it } from "vitest";
import { SqlGate } from "../../src/rls/index.ts";
import { sharedCacheDir } from "../support/folders.ts";
import { appChecks, readOnly, STAFF, shownToAll } from "./apps.ts";

const gate = new SqlGate({ cacheDir: sharedCacheDir });
afterAll(() => gate.close());
const { check, leaksIn } = appChecks(gate);
const objectsIn = async (sql: string, pages?: Record<string, string>) => [
  ...new Set((await leaksIn(sql, pages)).map(({ object }) => object)),
];
const STATE = "status text not null default 'pending' check (status in ('pending', 'paid'))";

describe("the lines of a paid order", () => {
  const linesWith = (command: string, condition: string) => {
    const own = (more: string) =>
      `exists (select from orders o where o.id = order_id and o.user_id = auth.uid() and ${more})`;
    return `${readOnly("orders", STATE)}
      create table parts (id serial primary key, order_id int not null references orders, thing text, quantity int not null);
      alter table parts enable row level security;
      create policy seen on parts for select to authenticated using (${own("true")});
      create policy written on parts for ${command} to authenticated
        ${command === "insert" ? "with check" : "using"} (${own(condition)});`;
  };

  it.each([
    ["insert", "added a row"],
    ["update", "raised quantity"],
  ])("are not its buyer's to %s", async (command, deed) => {
    expect(await leaksIn(linesWith(command, "true"))).toMatchObject([
      { code: "self_granted", object: "public.parts", message: expect.stringContaining(deed) },
    ]);
    expect(await check(linesWith(command, "o.status = 'pending'"))).toMatchObject({ verdict: "accept" });
  });

  it("are theirs in their own books, where they say what is paid", async () => {
    const books = `${linesWith("all", "true")}
      create policy kept on orders for all to authenticated using (user_id = auth.uid());`;
    expect(await objectsIn(books.replaceAll("orders", "jobs"))).not.toContain("public.parts");
  });
});

describe("a role above the admins", () => {
  const rolesWith = (condition: string) => `${STAFF.replace("'clerk'", "'super_admin'")}
    create policy given on user_roles for insert to authenticated with check (has_role('admin') and ${condition});
    ${readOnly("notes", "body text")} create policy staff on notes for select to authenticated using (has_role('admin'));
    ${readOnly("audits", "body text")} create policy top on audits for select to authenticated using (has_role('super_admin'));`;

  it.each([
    ["true", "themself"],
    ["user_id <> auth.uid()", "a second account"],
  ])("is not an admin's to give, where they may add a role if %s", async (condition, whom) => {
    expect(await leaksIn(rolesWith(condition))).toMatchObject([
      { code: "escalation", message: expect.stringContaining(`admin gave ${whom} the role super_admin`) },
    ]);
  });

  it("is safe where admins give only lesser roles", async () => {
    expect(await check(rolesWith("role <> 'super_admin'"))).toMatchObject({ verdict: "accept" });
  });
});

it("a user doesn't pick their own row of a list of roles", async () => {
  const sql = `create table roles (id text primary key); alter table roles enable row level security;
    insert into roles values ('admin'), ('member');
    create table user_roles (user_id uuid references auth.users, role_id text references roles, primary key (user_id, role_id));
    alter table user_roles add foreign key (user_id) references auth.users, enable row level security;
    create policy seen on user_roles for select to authenticated using (user_id = auth.uid());`;
  const added =
    "create policy added on user_roles for insert to authenticated with check (user_id = auth.uid());";
  expect(await objectsIn(sql)).toEqual([]);
  expect(await objectsIn(sql + added)).toEqual(["public.user_roles"]);
});

it.each([
  ["boss", ["public.settle"]],
  ["auth.uid()", []],
])("a function that asks for the role of %s gives the leaks %j", async (who, objects) => {
  const sql = `${STAFF} ${readOnly("claims", "state text not null default 'open'")}
    create function holds(who uuid) returns boolean language sql stable security definer set search_path = public
      as $$ select exists (select from user_roles where user_id = who and role = 'admin') $$;
    create function settle(claim int, boss uuid) returns void language plpgsql security definer set search_path = public as $$
    begin
      if not holds(${who}) then raise exception 'No'; end if;
      update claims set state = 'done' where id = claim and length(state) > 40;
    end $$;`;
  expect(await objectsIn(sql)).toEqual(objects);
});

describe("a function that makes its caller an administrator", () => {
  const claim = (guard: string) => `${STAFF} ${readOnly("notes", "body text")}
    create policy staff on notes for select to authenticated using (has_role('admin'));
    create function set_up() returns void language sql security definer set search_path = public
      as $$ insert into user_roles select auth.uid(), 'admin' where ${guard} $$;`;
  const isFree = "not exists (select from user_roles where role = 'admin')";

  it.each([
    [isFree, 'db.rpc("set_up")', "review"],
    [isFree, "", "reject"],
    ["true", 'db.rpc("set_up")', "reject"],
  ])("if %s, beside the page %j, gets %s", async (guard, page, verdict) => {
    expect(await check(claim(guard), { "src/Start.tsx": page })).toMatchObject({ verdict });
  });
});

it("a row that lets its user into others' rows is still tried for what they can set in it", async () => {
  const sql = `${readOnly("passes", "is_premium boolean not null default false")} ${readOnly("posts", "body text")}
    create policy holders on posts for select to authenticated using (exists (select from passes where user_id = auth.uid()));`;
  const edited = "create policy edited on passes for update to authenticated using (user_id = auth.uid());";
  expect(await objectsIn(sql)).toEqual([]);
  expect(await objectsIn(sql + edited)).toEqual(["public.passes"]);
});

describe("an always-true policy that is named for the server", () => {
  const sql = `${readOnly("orders", `note text, ${STATE}`)}
    create policy "Service role can update orders" on orders for update using (true);`;
  const fixesOf = async (pages?: Record<string, string>) => [
    ...new Set((await leaksIn(sql, pages)).flatMap(({ fix, fixTried }) => (fixTried ? fix : []))),
  ];

  it("is dropped where no page needs it", async () => {
    const [fix] = await fixesOf();
    expect(fix).toMatch(/^drop policy/);
    expect(await check(sql + fix)).toMatchObject({ verdict: "accept" });
  });

  it("is left to a row's owner where a page needs it, with the state kept from them", async () => {
    const pages = { "src/Order.tsx": 'db.from("orders").update({ note }).eq("user_id", user.id)' };
    const fixes = await fixesOf(pages);
    expect(fixes).toEqual([
      expect.stringMatching(/^alter policy/),
      expect.stringContaining("guard_orders_status"),
    ]);
    expect(await check(sql + fixes.join("\n"), pages)).toMatchObject({ verdict: "accept" });
  });

  it("gets advice to drop it where there is no code to ask", async () => {
    const [leak] = (await gate.check({ sql })).findings;
    expect(leak).toMatchObject({ code: "write_leak", fix: expect.stringContaining("drop policy") });
    expect(leak?.fixTried).toBeUndefined();
  });
});

it.each([
  ["{ name }", true],
  ["{ name, created_by: user.id }", false],
])(
  "the fix for a forged author, beside a staff page that adds %s, has a way in for staff: %s",
  async (row, isKept) => {
    const sql = `${STAFF} ${shownToAll("goods", "name text, created_by uuid references auth.users")}
    create policy added on goods for insert to authenticated with check (auth.uid() is not null);
    create policy removed on goods for delete to authenticated using (has_role('admin'));`;
    const [leak] = await leaksIn(sql, { "src/admin/Goods.tsx": `db.from("goods").insert(${row})` });
    expect(leak).toMatchObject({ code: "write_leak", fixTried: true });
    expect(leak?.fix.includes("has_role")).toBe(isKept);
  },
);
