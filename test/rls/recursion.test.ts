// A policy that recurses is broken, and the leaks that it hides are listed with it.
import { afterAll, expect, it } from "vitest";
import { SqlGate } from "../../src/rls/index.ts";
import { sharedCacheDir } from "../support/folders.ts";

const gate = new SqlGate({ cacheDir: sharedCacheDir });
afterAll(() => gate.close());

const LOOKUP = "exists (select from people me where me.id = auth.uid() and me.role = 'admin')";
const schema = (diaryRule: string) =>
  `create table people (id uuid primary key references auth.users, role text not null default 'user');
  alter table people enable row level security;
  create policy boss on people for select to authenticated using (${LOOKUP});
  create table diaries (id serial primary key, user_id uuid not null references auth.users, body text);
  alter table diaries enable row level security;
  create policy seen on diaries for select to authenticated using (${diaryRule});`;
const errorsIn = async (sql: string) => {
  const { findings } = await gate.checkFiles([{ name: "1.sql", sql }]);
  return findings.filter(({ severity }) => severity === "error");
};

it("a leak behind a recursion is listed, and said to wait for its mending", async () => {
  const errors = await errorsIn(schema(`${LOOKUP} or user_id is not null`));
  expect(errors).toContainEqual(expect.objectContaining({ code: "broken", object: "public.diaries" }));
  expect(errors.filter(({ code }) => code !== "broken")).toMatchObject([
    { code: "read_leak", object: "public.diaries", message: expect.stringMatching(/^Once the policies/) },
  ]);
});

it("a sound policy behind a recursion is only broken, and the next check finds the schema as it was", async () => {
  const sql = schema(`user_id = auth.uid() or ${LOOKUP}`);
  const errors = await errorsIn(sql);
  expect(new Set(errors.map(({ code }) => code))).toEqual(new Set(["broken"]));
  const { findings } = await gate.checkFiles([{ name: "1.sql", sql }], { incremental: false });
  expect(findings).toEqual(expect.arrayContaining(errors));
});

it("a leak behind a recursion through a function is listed too", async () => {
  const sql = `create table people (id uuid primary key references auth.users, role text not null default 'user', phone text);
    alter table people enable row level security;
    create function is_boss() returns boolean language plpgsql stable as $$ begin return ${LOOKUP}; end $$;
    create policy seen on people for select to authenticated using (is_boss() or id = auth.uid());
    create policy edited on people for update to authenticated using (id = auth.uid());`;
  expect(await errorsIn(sql)).toContainEqual(
    expect.objectContaining({ code: "escalation", message: expect.stringMatching(/^Once the policies/) }),
  );
});
