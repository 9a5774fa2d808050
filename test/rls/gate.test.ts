import { existsSync } from "node:fs";
import { join } from "node:path";
import { PGlite } from "@electric-sql/pglite";
import { afterAll, describe, expect, it, onTestFinished } from "vitest";
import { SQL_LIMITS, SqlGate, supabaseBootstrapSql, transactionalSql } from "../../src/rls/index.ts";
import { scratchDir, sharedCacheDir } from "../support/folders.ts";
import { ownedTable, readCases } from "./cases.ts";

const gate = new SqlGate({ cacheDir: sharedCacheDir });
const notes = ownedTable("notes");
const leak = "create policy everyone on notes for select using (true);";
afterAll(() => gate.close());

describe("verdicts", () => {
  it.each([
    ["policy-exists", /drop policy if exists "notes_own" on "notes"/],
    ["recursive-policy", /security definer/],
    ["self-set-role", /revoke update on public.profiles.*\ngrant update \((?!.*role)/],
  ])("the fix for %s shows the cure", async (id, cure) => {
    const { findings } = await gate.check(readCases().find((each) => each.id === id) ?? { sql: "" });
    expect(findings[0]?.fix).toMatch(cure);
  });

  it("says who reached what, and never shows a stored row", async () => {
    const sql = `create table s (v text); insert into s values ('stored words'); alter table s enable row level security;
      create policy r on s for select to authenticated using (true);`;
    const result = await gate.check({ sql });
    expect(result.findings[0]?.message).toBe(
      'A signed-in stranger read rows of public.s. The policy "r" allows it: true.',
    );
    expect(JSON.stringify(result)).not.toContain("stored words");
  });

  it("sees a change of role that follows two dashes in a string", async () => {
    const sql = `create function f() returns void language plpgsql as $$
      begin raise notice '-- begin'; set local role service_role; end $$;`;
    expect((await gate.check({ sql })).findings).toMatchObject([{ code: "bypass", object: "public.f" }]);
  });

  it("suggests an index that applies, even on a column named with a keyword", async () => {
    const sql = notes.replaceAll("user_id", '"user"');
    const { findings } = await gate.check({ sql });
    expect(findings).toMatchObject([{ code: "missing_index" }]);
    expect((await gate.check({ history: [sql], sql: findings[0]?.fix ?? "" })).findings).toEqual([]);
  });

  it("measures what each caller can do", async () => {
    const { grid } = await gate.check({ sql: notes + leak, access: { notes: ["public_read"] } });
    const readOnly = { read: true, insert: false, update: false, delete: false };
    const owner = { read: true, insert: true, update: true, delete: true };
    expect(grid).toEqual([
      { object: "public.notes", kind: "table", visitor: readOnly, owner, otherUser: readOnly },
    ]);
  });

  it("takes an opening from a comment only, and forgets it when the table is dropped", async () => {
    const comment = "-- stagewright: access public.notes public_read\n";
    expect((await gate.check({ sql: comment + notes + leak })).verdict).toBe("accept");
    expect((await gate.check({ sql: `select '\n${comment}';${notes}${leak}` })).verdict).toBe("reject");
    expect(
      (await gate.check({ history: [comment + notes, "drop table notes"], sql: notes + leak })).verdict,
    ).toBe("reject");
  });
});

describe("what is recorded", () => {
  it.each(['"my shop".notes', 'shop."my, ""notes"""', '"', "."])(
    "keeps the opening for %s in a comment that later checks can read",
    async (name) => {
      const first = await gate.check({ sql: notes, access: { [name]: ["public_read"] } });
      const next = await gate.check({ history: [first.recordedSql ?? ""], sql: "select 1;" });
      expect(next).toMatchObject({ verdict: "accept", openings: first.openings });
    },
  );

  it("works where nothing is granted by default, inside one transaction", async () => {
    const { recordedSql = "" } = await gate.check({
      sql: `begin;\n${notes}${leak}\ncommit -- done`,
      access: { notes: ["public_read"] },
    });
    expect(recordedSql).toMatch(/^-- stagewright: access public.notes public_read\n/);
    const database = await PGlite.create();
    const id = "aaaaaaaa-0000-4000-8000-000000000001";
    await database.exec(`${supabaseBootstrapSql()}; insert into auth.users (id) values ('${id}')`);
    await database.exec(`begin; ${await transactionalSql(recordedSql)}
      set local role authenticated; set local request.jwt.claims = '{"sub": "${id}"}';
      insert into notes (user_id) values (auth.uid()); set local role anon`);
    expect((await database.query("select id from notes")).rows).toEqual([{ id: 1 }]);
    await expect(database.exec("delete from notes")).rejects.toThrow("permission denied");
    await database.exec("rollback");
    expect((await database.query("select to_regclass('notes') as found")).rows).toEqual([{ found: null }]);
    await database.close();
    expect((await gate.check({ history: [recordedSql], sql: "select 1;" })).recordedSql).toBe("select 1;\n");
  });

  it("undoes no revoke and no column grant, even from the history", async () => {
    const history = [
      `${notes} revoke delete on notes from authenticated; grant update (body) on notes to authenticated;`,
    ];
    const { recordedSql } = await gate.check({ history, sql: "select 1;" });
    expect(recordedSql?.match(/^grant .*(anon|authenticated).*/gm)).toEqual([
      "grant select, insert on table public.notes to authenticated;",
      "grant usage on sequence public.notes_id_seq to authenticated, service_role;",
    ]);
  });

  it("generates types for a migration and for a bare history", async () => {
    const { types } = await gate.check({ sql: notes }, { types: true });
    expect(types).toMatch(/notes: \{\s+Row: \{\s+body: string \| null/);
    expect(await gate.types([notes])).toBe(types);
  });
});

describe("bad input", () => {
  const marker = join(scratchDir(), "written");

  it.each([
    "select pg_sleep(1000)",
    `copy (select 1) to program 'touch ${marker}'`,
    `do $$ begin execute 'copy (select 1) to ''${marker}'''; end $$`,
    "set role supabase_admin",
    "set session authorization supabase_admin",
    "reset role; alter role anon bypassrls",
    "select set_config('role', 'none', false)",
    "do $$ begin execute 'reset session authorization'; end $$",
    "do $$ begin create table kept (); commit; end $$",
    "create table kept (); commit; rollback",
    "create or replace function auth.uid() returns uuid language sql as 'select null::uuid'",
    "reassign owned by authenticated to anon",
    "select 1\0",
    `select ${"(".repeat(50_000)}1${")".repeat(50_000)}`,
    `select ${"1+".repeat(100_000)}1`,
  ])("rejects statement %#, and the next check is unaffected", async (sql) => {
    expect((await gate.check({ sql })).findings).toMatchObject([{ code: "broken", severity: "error" }]);
    expect(existsSync(marker)).toBe(false);
    expect((await gate.check({ sql: notes + ownedTable("kept") })).verdict).toBe("accept");
  });

  it.each(["select 1\0;", "selec 1;"])("names the line of %j after emoji", async (fault) => {
    const { findings } = await gate.check({ sql: `-- ${"🙂".repeat(20)}\n${fault}\n\n\nselect 2;` });
    expect(findings).toMatchObject([{ code: "broken", object: "migration:2" }]);
  });

  it("stops endless SQL at the deadline", async () => {
    const hasty = new SqlGate({ cacheDir: sharedCacheDir, timeoutMs: 3000 });
    const endless = await hasty.check({ sql: "do $$ begin loop end loop; end $$" });
    expect(endless).toMatchObject({
      verdict: "reject",
      findings: [{ message: expect.stringContaining("deadline") }],
    });
    expect((await hasty.check({ sql: "" })).verdict).toBe("accept");
    await hasty.close();
    await expect(hasty.check({ sql: "" })).rejects.toMatchObject({ code: "unavailable" });
  });

  it("keeps what it found when probing passes the deadline, and says what wasn't tried", async () => {
    const hasty = new SqlGate({ cacheDir: sharedCacheDir, timeoutMs: 4000 });
    onTestFinished(() => hasty.close());
    const sql = `${notes}${leak} create table open (); ${ownedTable("slow")}
      create function spin() returns boolean language plpgsql as $$ begin loop end loop; end $$;
      create policy spins on slow for select using (spin());`;
    const { verdict, findings } = await hasty.check({ sql });
    expect(verdict).toBe("reject");
    expect(findings.filter(({ severity }) => severity !== "warning")).toMatchObject([
      { code: "rls_off" },
      { code: "read_leak", object: "public.notes" },
      { code: "unproven", message: expect.stringContaining("Not tried: public.slow") },
    ]);
  });

  it("ends a check when its caller gives up", async () => {
    const check = gate.check(
      { sql: "do $$ begin loop end loop; end $$" },
      { signal: AbortSignal.timeout(200) },
    );
    await expect(check).rejects.toMatchObject({ name: "TimeoutError" });
  });

  it("refuses an unknown opening and a file past the limit", async () => {
    await expect(gate.check({ sql: "", access: { notes: ["public_write"] } } as never)).rejects.toMatchObject(
      { code: "invalid_input" },
    );
    await expect(gate.check({ sql: " ".repeat(SQL_LIMITS.fileBytes + 1) })).rejects.toMatchObject({
      code: "too_large",
    });
  });
});
