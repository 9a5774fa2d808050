// @tags quick
import { afterAll, expect, it } from "vitest";
import { SqlGate } from "../../src/rls/index.ts";
import { sharedCacheDir } from "../support/folders.ts";

const gate = new SqlGate({ cacheDir: sharedCacheDir });
afterAll(() => gate.close());

const TABLES = `create type rank as enum ('low', 'high');
  create table people (id uuid primary key references auth.users, email text, rank rank);
  create table invites (sent_to text, email text);
  alter table people enable row level security; alter table invites enable row level security;`;
const routine = (name, head, body) =>
  `create function ${name}${head} language plpgsql as $$ ${body} $$; revoke all on function ${name} from public, anon, authenticated;`;
const onSignUp = (name, body, when = "") =>
  `${routine(name, "() returns trigger", `declare r rank; n int; begin ${body}; return new; end`)}
   create trigger ${name} after update on auth.users for each row ${when} execute function ${name}();`;
const policy = (name, condition) => `create policy ${name} on invites for select using (${condition});`;

const TRUSTING = {
  by_claim: policy("by_claim", "lower(sent_to) = lower(auth.jwt() ->> 'email')"),
  by_list: policy("by_list", "(select auth.email()) in ('a@example.com', 'b@example.com')"),
  by_domain: policy("by_domain", "auth.email() like '%@example.com'"),
  by_profile: policy("by_profile", "sent_to in (select p.email from people p where p.id = auth.uid())"),
  by_helper: `create function my_address() returns text language sql as 'select auth.email()';
    ${policy("by_helper", "sent_to = my_address()")}`,
  claims: routine(
    "claims",
    "() returns void",
    "declare mine text; begin select email into mine from auth.users where id = auth.uid(); delete from invites where sent_to = mine; end",
  ),
  promotes: routine(
    "promotes",
    "(wanted text) returns void",
    "begin update people set rank = 'high' where id = (select id from auth.users u where u.email = wanted); end",
  ),
  first_admin: onSignUp(
    "first_admin",
    "select 'low', 1 into r, n; if new.email = 'boss@example.com' then r := 'high'; end if",
  ),
  accepts: onSignUp("accepts", "delete from invites where lower(sent_to) = lower(new.email)"),
  when_staff: onSignUp("when_staff", "r := 'high'", "when (new.email like '%@example.com')"),
};
const OTHERS = [
  policy("has_one", "auth.email() <> '' and auth.email() is not null and false"),
  policy("own_column", "email = 'x' and false"),
  onSignUp("copies", "update people set email = split_part(new.email, '@', 1) where id = new.id"),
  onSignUp("follows", "if new.email is distinct from old.email then n := 1; end if"),
  routine(
    "finds",
    "(q text) returns int",
    "begin return (select count(*) from people where email ilike q); end",
  ),
];

it("names each policy, function and trigger that decides by an address, and no other", async () => {
  const sql = [TABLES, ...Object.values(TRUSTING), ...OTHERS].join("\n");
  const { findings } = await gate.checkFiles([{ name: "1.sql", sql }]);
  const found = findings.filter(({ code }) => code === "trusts_address");
  expect(found.map(({ policy, object }) => policy ?? object.replace("public.", "")).sort()).toEqual(
    Object.keys(TRUSTING).sort(),
  );
  expect(new Set(found.map(({ severity }) => severity))).toEqual(new Set(["warning"]));
});
