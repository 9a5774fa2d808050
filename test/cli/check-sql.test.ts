import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterEach, expect, it, vi } from "vitest";
import { checkSqlCommand } from "../../src/cli/check-sql.ts";
import { ownedTable } from "../rls/cases.ts";
import { scratchDir, sharedCacheDir } from "../support/folders.ts";

const DUMP = String.raw`\restrict abc
SET statement_timeout = 0;
SET transaction_timeout = 0;
SET client_encoding = 'UTF8';
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET row_security = off;
CREATE SCHEMA public;
ALTER SCHEMA "public" OWNER TO "pg_database_owner";
COMMENT ON SCHEMA "public" IS 'standard public schema';
CREATE EXTENSION IF NOT EXISTS "pg_graphql" WITH SCHEMA "graphql";
CREATE EXTENSION IF NOT EXISTS "supabase_vault" WITH SCHEMA "vault";
CREATE EXTENSION IF NOT EXISTS "uuid-ossp" WITH SCHEMA "extensions";
SET default_table_access_method = "heap";
CREATE TABLE IF NOT EXISTS "public"."tags" ("id" "uuid" DEFAULT "extensions"."uuid_generate_v4"(), "name" "text");
ALTER TABLE "public"."tags" OWNER TO "postgres";
COPY public.tags (id, name) FROM stdin;
\N${"\t"}it's; a\ttag
\.
ALTER TABLE "public"."tags" ENABLE ROW LEVEL SECURITY;
ALTER PUBLICATION "supabase_realtime" OWNER TO "postgres";
GRANT USAGE ON SCHEMA "public" TO "anon";
ALTER DEFAULT PRIVILEGES FOR ROLE "supabase_admin" IN SCHEMA "public" GRANT ALL ON TABLES TO "anon";
RESET ALL;
\unrestrict abc
`;

afterEach(() => vi.restoreAllMocks());

const userCache = scratchDir();

async function run(args: string[]) {
  vi.stubEnv("XDG_CACHE_HOME", userCache);
  vi.stubEnv("STAGEWRIGHT_CACHE_DIR", sharedCacheDir);
  const lines: string[] = [];
  vi.spyOn(console, "log").mockImplementation((line) => lines.push(line));
  vi.spyOn(console, "error").mockImplementation((line) => lines.push(line));
  return { code: await checkSqlCommand(args), output: lines.join("\n") };
}

function folderWith(files: Record<string, string | Buffer>): string {
  const folder = scratchDir();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

it("reads files as people save them, judges only the end state, and keeps its cache where the setting says", async () => {
  const folder = folderWith({
    "1_dump.sql": DUMP,
    "2_windows.SQL": `\uFEFF-- 笔记 заметки 🙂\r\n${ownedTable("notes").toUpperCase().replaceAll("\n", "\r\n")}`,
    "3_empty.sql": "",
    "4_legacy.sql": Buffer.from("-- café\ncreate table open ();", "latin1"),
    "10_wide.sql": Buffer.from(
      "\uFEFF-- STAGEWRIGHT: ACCESS PUBLIC.NOTES PUBLIC_READ\r\ndrop table open; create policy r on notes for select using (true)",
      "utf16le",
    ),
  });
  const { code, output } = await run([folder, "--json"]);
  expect(JSON.parse(output)).toMatchObject({
    verdict: "accept",
    openings: { "public.notes": ["public_read"] },
  });
  expect(code).toBe(0);
  expect(readdirSync(userCache)).toEqual([]);
});

it("exits 1 on a leak in any file, and says what happened and how to fix it", async () => {
  const { code, output } = await run([
    folderWith({ "1.sql": "create table open ();", "2.sql": ownedTable("notes") }),
  ]);
  expect(output).toMatch(
    /error rls_off public.open\n.*\n {2}(Fix|Advice): alter table public.open enable row level security/,
  );
  expect(code).toBe(1);
});

const PRICES = `create table prices (cents int); alter table prices enable row level security;
create policy anyone on prices for select using (true);`;

it("lists leaks before what looks intended, and counts warnings", async () => {
  const { output } = await run([
    folderWith({ "1.sql": PRICES + ownedTable("notes"), "2.sql": "create table open ();" }),
  ]);
  expect(output).toMatch(
    /^Leaks \(1\).*public.open.*Looks intended: confirm \(1\).*1.sql:2: .*Warnings \(1\): missing_index 1/s,
  );
});

it("declares what looks intended in a new migration, and nothing else", async () => {
  const folder = folderWith({ "009_prices.sql": `${PRICES} create table open ();` });
  const { code, output } = await run([folder, "--write-openings"]);
  expect(readFileSync(join(folder, "010_declare_openings.sql"), "utf8").match(/^-- stagewright.*/gm)).toEqual(
    ["-- stagewright: access public.prices public_read"],
  );
  expect(output).not.toContain("Looks intended");
  expect(code).toBe(1);
});

it("with a baseline fails only on what is new, and says where in SARIF", async () => {
  const folder = folderWith({ "1.sql": PRICES });
  const baseline = join(folderWith({ "known.json": (await run([folder, "--json"])).output }), "known.json");
  expect((await run([folder, "--baseline", baseline])).code).toBe(0);

  writeFileSync(join(folder, "2 new.sql"), "\ncreate table open ();");
  const { code, output } = await run([folder, "--baseline", baseline, "--sarif"]);
  const physicalLocation = {
    artifactLocation: { uri: expect.stringMatching(/\/2%20new.sql$/) },
    region: { startLine: 2 },
  };
  expect(JSON.parse(output)).toMatchObject({
    version: "2.1.0",
    runs: [
      {
        tool: { driver: { rules: [{ id: "rls_off" }] } },
        results: [{ ruleId: "rls_off", level: "error", locations: [{ physicalLocation }] }],
      },
    ],
  });
  expect(code).toBe(1);
});

it("reads a project's two folders as one history, holds fixes against its code, and names what it leaves out", async () => {
  const journal = "drizzle/migrations/meta/_journal.json";
  const folder = folderWith({
    "supabase/migrations/20260105090000_notes.sql": ownedTable("notes") + PRICES,
    "supabase/migrations/fix.sql": "select 1;",
    "drizzle/migrations/0000_share.sql": "create policy peek on notes for select using (true);",
    [journal]: JSON.stringify({ version: "7", dialect: "postgresql", entries: [] }),
    "src/feed.ts": 'await db.auth.signInWithOtp({ email });\nawait db.from("notes").select();',
  });
  const { code, output } = await run([join(folder, "supabase", "migrations"), "--write-openings"]);
  expect(output).toMatch(/0000_share.sql:1: .*Advice: .*src.feed.ts:2 relies on it.*fix.sql.*no version/s);
  expect(JSON.parse(readFileSync(join(folder, journal), "utf8")).entries).toMatchObject([
    { idx: 1, tag: "0001_declare_openings" },
  ]);
  expect(code).toBe(1);
});

it("lists a leak that a file with no version brings, and gives that file no credit for mending one", async () => {
  const peek = (table: string) => `create policy peek on ${table} for select to authenticated using (true);`;
  const folder = folderWith({
    "supabase/migrations/20260105090000_start.sql":
      ownedTable("notes") + ownedTable("diaries") + peek("notes"),
    "supabase/migrations/pasted.sql": `drop policy peek on notes; ${peek("diaries")}`,
  });
  const { findings } = JSON.parse((await run([folder, "--json"])).output);
  expect(findings.filter(({ severity }) => severity === "error")).toMatchObject([
    { object: "public.notes", fixTried: true },
    {
      object: "public.diaries",
      message: expect.stringContaining("if the files that have no version were run"),
    },
  ]);
});

it("reads the code of a project whose migrations all lack a version, and tries what only its types make possible", async () => {
  const folder = folderWith({
    "supabase/migrations/open.sql": `create function count_notes() returns bigint language sql as $$ select count(*) from notes $$;
      create policy peek on notes for select using (true); revoke execute on function count_notes from anon;
      create view totals with (security_invoker) as select count_notes();`,
    "src/types.ts":
      "export type Database = { public: { Tables: { notes: { Row: { id: string; user_id: string } } } } };",
  });
  const { findings } = JSON.parse((await run([folder, "--json"])).output);
  expect(findings).toContainEqual(expect.objectContaining({ code: "read_leak", object: "public.notes" }));
  expect(findings.filter(({ message }) => message.startsWith("Not applied"))).toEqual([]);
});

it("doesn't pass what it had no time to try", async () => {
  const sql = `${ownedTable("slow")} create function spin() returns boolean language plpgsql as $$ begin loop end loop; end $$;
    create policy spins on slow for select using (spin());`;
  const { code, output } = await run([folderWith({ "1.sql": sql }), "--timeout", "3"]);
  expect({ code, output }).toEqual({ code: 3, output: expect.stringContaining("Not finished") });
});

it("names the file and line of a statement that fails", async () => {
  const { output } = await run([
    join(folderWith({ "a.sql": "-- é\nselect 1;\n\nselect from missing;" }), "a.sql"),
  ]);
  expect(output).toContain("a.sql:4");
});

it.each([
  [[], "Usage"],
  [["--jsno"], "--jsno"],
  [["a.sql", "--baseline", "no-such.json"], "--json > no-such.json"],
  [["a.sql", "--json", "--sarif"], "not both"],
  [["no-such-folder"], "doesn't exist"],
  [[scratchDir()], "no .sql files"],
])("exits 2 on bad usage: %j", async (args, hint) => {
  expect(await run(args)).toEqual({ code: 2, output: expect.stringContaining(hint) });
});
