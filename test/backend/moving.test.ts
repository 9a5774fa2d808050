import { gzipSync } from "node:zlib";
import bcrypt from "bcrypt";
import { afterAll, expect, test, vi } from "vitest";
import { readDumps } from "../../src/backend/moving/read-dump.ts";
import { deepTest } from "../support/depth.ts";
import { REF, startFakeSupabase } from "../support/fake-supabase.ts";
import { zipOf } from "../support/imports.ts";
import { startTestService } from "../support/service.ts";
import { kindsOf, SHOP } from "../support/shop-app.ts";
import { button, expectAccessible, openStudio } from "../support/studio.ts";
import { NOTES, visitorOf } from "../support/supabase-client.ts";

const fake = await startFakeSupabase();
const realFetch = fetch;
vi.stubGlobal("fetch", (url, init) =>
  realFetch(
    typeof url === "string"
      ? url.replace(`https://${REF}.supabase.co`, fake.env.STAGEWRIGHT_SUPABASE_API_URL)
      : url,
    init,
  ),
);
afterAll(() => vi.unstubAllGlobals());

const service = await startTestService(fake.env);
const { api, deployed } = service;
const SCHEMA = `insert into storage.buckets (id, name) values ('scans', 'scans');
  create policy scans on storage.objects for select to authenticated using (owner_id = auth.uid()::text);`;
const { id } = await service.project(undefined, { ...SHOP, sql: SHOP.sql + SCHEMA });

const ANN = "aaaaaaaa-0000-4000-8000-000000000001";
const PASSWORD = "her old password";
// Supabase's Auth writes version 2a.
const HASH = await bcrypt.hash(PASSWORD, await bcrypt.genSalt(4, "a"));
const USERS = `INSERT INTO "auth"."users" ("id", "aud", "role", "email", "encrypted_password", "email_confirmed_at", "recovery_token", "newer_column") VALUES
\t('${ANN}', 'authenticated', 'authenticated', 'ann@example.com', '${HASH}', '2026-01-05 09:00:00+00', 'pending', 1);\n`;
const ROWS = `-- Data for Name: notes; Type: TABLE DATA
COPY public.notes (id, user_id, body) FROM stdin;\n41\t${ANN}\tIt's; two\\nlines\n\\.
COPY storage.objects (bucket_id, name, owner_id, metadata) FROM stdin;\nscans\tQ&A 1.txt\t${ANN}\t{"mimetype": "text/plain"}\nscans\tlost.txt\t${ANN}\t{}\n\\.
COPY auth.sessions (id) FROM stdin;\n1\n\\.
SELECT pg_catalog.setval('"public"."notes_id_seq"', 50, true);\n`;
const DUMP = `\\restrict abc\nSET session_replication_role = replica;\n${USERS}${ROWS}`;
const ZIP = zipOf({ "export/data.sql": DUMP, "export/scans/Q&A 1.txt": "Her scan" });

async function whatAnnHas(env) {
  const client = visitorOf(await api.supabase(id, env));
  expect(
    (await client.auth.signInWithPassword({ email: "ann@example.com", password: PASSWORD })).error,
  ).toBeNull();
  await client.from("notes").insert({ body: "New" });
  const file = await client.storage.from("scans").download("Q&A 1.txt");
  return [(await client.from("notes").select("id, body").order("id")).data, await file.data.text()];
}

test("a dump reads the same with CRLF, and as INSERTs beside the schema", async () => {
  const notes = async (text) => (await readDumps([Buffer.from(text)])).tables.get("public.notes");
  const inserts = `create function f() returns void as $_$ insert into notes values (1); $_$ language sql;
    CREATE TABLE public.notes (id bigint, user_id uuid, body text); /* it's */
    INSERT INTO public.notes OVERRIDING SYSTEM VALUE VALUES (41, '${ANN}'::uuid, E'It\\'s; two\\nlines');`;
  expect(await notes(DUMP)).toEqual({
    columns: ["id", "user_id", "body"],
    rows: [["41", ANN, "It's; two\nlines"]],
  });
  expect(await notes(DUMP.replaceAll("\n", "\r\n"))).toEqual(await notes(DUMP));
  expect(await notes(inserts)).toEqual(await notes(DUMP));
});

test.each([
  ["with no users", ROWS, "point to rows of auth.users"],
  [
    "with an unknown table",
    `${DUMP}insert into old_orders (id) values (1);`,
    "no place for public.old_orders",
  ],
  ["that is cut off", gzipSync(DUMP.slice(0, DUMP.indexOf("two"))), "cut off"],
  ["of the schema alone", NOTES, "--data-only"],
  ["in the custom format", "PGDMP\x01", "pg_restore"],
])("a dump %s changes nothing", async (_what, dump, cause) => {
  await expect(api.backend(id).importData({}, dump)).rejects.toThrow(cause);
  expect([(await api.backend(id).rows("notes")).count, (await api.backend(id).users()).users]).toEqual([
    0,
    [],
  ]);
});

test("a CSV is previewed, added whole or not at all, and its ids aren't given out again", async () => {
  const backend = api.backend(id);
  const csv = 'Offers\r\nID;Title\r\n7;Crème\r\n8;"Two; or\r\nmore"\r\n';
  expect(await backend.importData({ table: "offers", preview: true }, csv)).toMatchObject({
    isDone: false,
    sample: {
      columns: ["id", "title"],
      rows: [
        ["7", "Crème"],
        ["8", "Two; or\nmore"],
      ],
    },
  });
  await expect(backend.importData({ table: "offers" }, `${csv}7;Again`)).rejects.toThrow(
    /Row 5: duplicate key/,
  );
  expect((await backend.rows("offers")).count).toBe(1);
  await backend.importData({ table: "offers" }, csv);
  expect([
    (await backend.addRow("offers", { title: "Next" })).id,
    (await backend.rows("offers")).count,
  ]).toEqual([9, 4]);
});

deepTest("the studio shows a spreadsheet's rows before it loads them", async () => {
  const page = await openStudio(service, `/projects/${id}/database?view=Rows`);
  await page.getByRole("combobox", { name: "Table" }).selectOption("public.offers");
  await button(page, "Load CSV").click();
  const buffer = Buffer.from("Title\n<b>Tea</b>\n");
  await page.getByLabel("CSV file").setInputFiles({ name: "offers.csv", mimeType: "text/csv", buffer });
  await page.getByRole("region", { name: "The first rows" }).getByText("<b>Tea</b>").waitFor();
  await expectAccessible(page, "load-csv");
  await button(page, "Load these rows").click();
  await page.getByText("It is loaded.").waitFor();
  expect((await api.backend(id).rows("offers", { search: "<b>Tea" })).count).toBe(1);
});

test("customers come from a dump into live, go with it to Supabase, and can be read from there", async () => {
  expect(await deployed(id)).toMatchObject({ live: true });
  const live = api.backend(id, "live");
  expect(await live.importData({ preview: true }, ZIP)).toMatchObject({ isDone: false });
  expect((await live.users()).users).toEqual([]);
  expect(await live.importData({}, ZIP)).toMatchObject({
    tables: ["auth.users", "public.notes", "storage.objects"].map((name) => ({ name, rows: 1 })),
    notes: [expect.stringContaining("1 of the files")],
  });
  await expect(live.importData({}, ZIP)).rejects.toMatchObject({ code: "would_replace" });
  const notes = [
    { id: 41, body: "It's; two\nlines" },
    { id: 51, body: "New" },
  ];
  expect(await whatAnnHas("live")).toEqual([notes, "Her scan"]);

  await fetch(await fake.consent(service, id), { redirect: "manual" });
  await api.connectSupabase(id, { mode: "oauth", projectRef: REF }, "live");
  expect(kindsOf(await deployed(id))).toContain("moves_database");
  fake.faults.push({ matches: /^POST \/storage/, status: 500 });
  expect(await deployed(id, { confirm: true })).toMatchObject({
    live: false,
    error: expect.stringContaining("bucket scans"),
  });
  expect([(await api.site(id)).status, (await live.rows("notes")).count]).toEqual(["live", 2]);

  expect(await deployed(id, { confirm: true })).toMatchObject({ live: true });
  expect(
    await fake.rows(
      "select encrypted_password, recovery_token, provider from auth.users u join auth.identities on user_id = u.id",
    ),
  ).toEqual([{ encrypted_password: HASH, recovery_token: "", provider: "email" }]);
  expect(await fake.rows("select id, body from notes order by id")).toEqual(notes);
  expect(await fake.rows("select name, owner_id from storage.objects")).toEqual([
    { name: "Q&A 1.txt", owner_id: ANN },
  ]);
  expect(await fake.rows("select from pg_namespace where nspname = 'stagewright_move'")).toEqual([]);

  await api.backend(id).importData({ projectRef: REF, replace: true });
  expect(await whatAnnHas("preview")).toEqual([
    [...notes, { id: expect.any(Number), body: "New" }],
    "Her scan",
  ]);
});
