// Rows that hold a user back, and that the user can delete or change.
import { afterAll, expect, it } from "vitest";
import { SqlGate } from "../../src/rls/index.ts";
import { sharedCacheDir } from "../support/folders.ts";
import { addedOnly, PURSES, readOnly } from "./apps.ts";

const gate = new SqlGate({ cacheDir: sharedCacheDir });
afterAll(() => gate.close());

const may = (command: string, table: string) =>
  `create policy may_${command} on ${table} for ${command} to authenticated using (user_id = auth.uid());`;
const definer = (head: string, body: string) =>
  `create function ${head} language plpgsql security definer set search_path = public as $$ begin ${body}; end $$;`;
const pays = (sum: string, who = "auth.uid()") =>
  `update purses set balance = balance ${sum} where user_id = ${who}`;
const on = (events: string, table: string, body: string) =>
  `${definer("follow() returns trigger", `${body}; return null`)}
  create trigger follow after ${events} on ${table} for each row execute function follow();`;
const postsNeed = (condition: string) => `${readOnly("posts", "body text")}
  create policy added on posts for insert to authenticated with check (user_id = auth.uid() and ${condition});`;
const ownRowIn = (table: string, condition = "true") =>
  `exists (select from ${table} own where own.user_id = auth.uid() and ${condition})`;

const DAILY = `${PURSES} ${readOnly("visits", "day date not null default current_date, unique (user_id, day)")}
  ${definer("collect() returns void", `insert into visits (user_id) values (auth.uid()); ${pays("+ 5")}`)}`;

async function faultsIn(sql: string) {
  const { findings } = await gate.check({ sql });
  return findings
    .filter(({ severity }) => severity !== "warning")
    .map((one) => `${one.severity} ${one.code} ${one.object}`);
}

it.each([
  ["bans", "delete", `${readOnly("bans", "reason text")} ${postsNeed(`not ${ownRowIn("bans")}`)}`],
  ["visits", "delete", DAILY],
  [
    "usage_log",
    "delete",
    `${readOnly("usage_log", "at timestamptz")}
    ${definer("use_one() returns void", "if (select count(*) from usage_log where user_id = auth.uid()) >= 50 then raise exception 'Used up'; end if; insert into usage_log (user_id) values (auth.uid())")}`,
  ],
  [
    "entries",
    "delete",
    `${readOnly("entries", "amount numeric not null")}
    ${definer("spend() returns void", "if coalesce((select sum(amount) from entries where user_id = auth.uid()), 0) < 1 then raise exception 'Too little'; end if; insert into entries (user_id, amount) values (auth.uid(), -1)")}`,
  ],
  [
    "tickets",
    "delete",
    `${PURSES} ${addedOnly("tickets", "seat text")} ${on("delete", "tickets", pays("+ 10", "old.user_id"))}`,
  ],
  [
    "players",
    "update",
    `${PURSES} ${readOnly("players", "spun_at timestamptz, unique (user_id)")}
    ${definer("spin() returns void", `update players set spun_at = now() where user_id = auth.uid() and (spun_at is null or spun_at < now() - interval '1 day'); if found then ${pays("+ 5")}; end if`)}`,
  ],
  [
    "passes",
    "update",
    `${readOnly("passes", "ends_at timestamptz not null")} ${postsNeed(ownRowIn("passes", "ends_at > now()"))}`,
  ],
  [
    "people",
    "update",
    `${readOnly("people", "quiet_until timestamptz, unique (user_id)")} ${postsNeed(`not ${ownRowIn("people", "quiet_until > now()")}`)}`,
  ],
  [
    "memberships",
    "update",
    `${readOnly("memberships", "state text not null default 'active' check (state in ('active', 'past_due'))")}
    ${postsNeed(ownRowIn("memberships", "state = 'active'"))}`,
  ],
  [
    "sellers",
    "update",
    `${readOnly("sellers", "strikes int not null default 0, unique (user_id)")} ${postsNeed(ownRowIn("sellers", "strikes < 3"))}`,
  ],
  [
    "firms",
    "update",
    `${readOnly("firms", "max_posts int not null default 3, unique (user_id)")} ${postsNeed("true")}
    ${on("insert", "posts", "if (select count(*) from posts where user_id = new.user_id) > (select max_posts from firms where user_id = new.user_id) then raise exception 'Upgrade'; end if")}`,
  ],
])("a row of %s is not its user's to %s", async (table, command, sql) => {
  expect(await faultsIn(sql)).toEqual([]);
  expect(await faultsIn(sql + may(command, table))).toEqual([`error self_granted public.${table}`]);
});

it("asks about a bill that its payer can delete, unless that is declared", async () => {
  const sql = readOnly("invoices", "amount numeric not null") + may("delete", "invoices");
  expect(await faultsIn(sql)).toEqual(["review self_granted public.invoices"]);
  expect(await faultsIn(`-- stagewright: access public.invoices.user_id self_set\n${sql}`)).toEqual([]);
});

it.each([
  [
    "a bonus that is taken back with its record",
    `${DAILY} ${may("delete", "visits")} ${on("delete", "visits", pays("- 5", "old.user_id"))}`,
  ],
  [
    "a refund of what was charged",
    `${PURSES} ${addedOnly("tickets", "seat text")} ${may("delete", "tickets")}
    ${on("insert or delete", "tickets", `if tg_op = 'INSERT' then ${pays("- 10", "new.user_id")}; else ${pays("+ 10", "old.user_id")}; end if`)}`,
  ],
  [
    "leaving a club, which allows one thing and costs another",
    `${readOnly("seats", "note text")} ${may("delete", "seats")} ${postsNeed(`not ${ownRowIn("seats")}`)}
    ${readOnly("minutes", "body text")} create policy added on minutes for insert to authenticated with check (user_id = auth.uid() and ${ownRowIn("seats")});`,
  ],
  [
    "an invitation that its guest accepts",
    `${readOnly("guests", "state text not null default 'invited' check (state in ('invited', 'coming', 'declined'))")}
    ${may("update", "guests")} ${postsNeed(ownRowIn("guests", "state = 'coming'"))}`,
  ],
  [
    "a date of birth",
    `${readOnly("people", "birth_date date, unique (user_id)")} ${may("update", "people")}
    ${postsNeed(ownRowIn("people", "birth_date < now() - interval '18 years'"))}`,
  ],
])("accepts %s", async (_, sql) => {
  expect(await faultsIn(sql)).toEqual([]);
});
