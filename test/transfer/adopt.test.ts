import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import which from "which";
import { loadTemplates } from "../../src/projects/templates.ts";
import { Tree } from "../../src/projects/tree.ts";
import { schemaIn } from "../../src/rls/app/declared-schema.ts";
import { tableSql } from "../../src/rls/app/stand-in-sql.ts";
import { conflictKeys } from "../../src/transfer/adopt/conflict-keys.ts";
import { leftoverItems } from "../../src/transfer/adopt/leftover-address.ts";
import { pointAtOwnBackend, pointingBackAt } from "../../src/transfer/adopt/supabase-client.ts";
import { titleOf } from "../../src/transfer/adopt/title.ts";
import { typesFilesOf } from "../../src/transfer/adopt/types-files.ts";
import { ownedTable } from "../rls/cases.ts";
import { newPage } from "../support/browser.ts";
import { repoRoot, scratchDir } from "../support/folders.ts";
import { importCases, zipOf } from "../support/imports.ts";
import { startTestService } from "../support/service.ts";

const templates = await loadTemplates(join(repoRoot, "templates"));
const service = await startTestService();
const { api } = service;

const ORIGINAL = "https://abcdefghij0123456789.supabase.co";
const ANON_KEY = `eyJhbGciOiJIUzI1NiJ9.${Buffer.from('{"role":"anon"}').toString("base64url")}.made-up`;
const URL_VARIABLE = "import.meta.env.VITE_SUPABASE_URL";
const KEY_VARIABLE = "import.meta.env.VITE_SUPABASE_ANON_KEY";
const treeOf = (files) => new Tree().with(files);

describe("the original backend's address and key", () => {
  const redirected = (code, template = "vite-react", env = {}) =>
    pointAtOwnBackend(treeOf({ "src/a.tsx": code }), templates.get(template), env).tree.text("src/a.tsx");

  test.each([
    [
      `const A = "${ORIGINAL}";\r\nconst B='${ANON_KEY}';`,
      `const A = ${URL_VARIABLE};\r\nconst B=${KEY_VARIABLE};`,
    ],
    [`fetch("${ORIGINAL}/functions/v1/pay")`, `fetch((${URL_VARIABLE} + "/functions/v1/pay"))`],
    [`fetch(\`${ORIGINAL}/rest/v1/\${table}\`)`, `fetch(\`\${${URL_VARIABLE}}/rest/v1/\${table}\`)`],
    [`\`https://\${projectId}.supabase.co/functions/v1/a\``, `\`\${${URL_VARIABLE}}/functions/v1/a\``],
    [`\`Bearer ${ANON_KEY}\``, `\`Bearer \${${KEY_VARIABLE}}\``],
    [
      'get("https://" + ref + ".supabase.co/rest/v1/" + table)',
      `get(\`\${${URL_VARIABLE}}/rest/v1/\${table}\`)`,
    ],
    ['import.meta.env["VITE_SUPABASE_KEY"]', KEY_VARIABLE],
    [
      'import "@supabase/supabase-js";\nconst at = "https://db.shop.example" as string;\ncreateClient<Db>(/* ours */ at, key!)',
      `import "@supabase/supabase-js";\nconst at = ${URL_VARIABLE} as string;\ncreateClient<Db>(/* ours */ at, key!)`,
    ],
    ["import.meta.env.VITE_SUPABASE_PUBLISHABLE_DEFAULT_KEY", KEY_VARIABLE],
  ])("are replaced in %s", (before, after) => expect(redirected(before)).toBe(after));

  test.each([
    `const logo = "${ORIGINAL}/storage/v1/object/public/brand/logo.png";`,
    `const link = <a href="${ORIGINAL}">Status</a>;`,
    `if (url === "${ORIGINAL}") warn();`,
    'import { createClient } from "redis";\ncreateClient("http://127.0.0.1:6379", "name");',
  ])("stay in %s", (code) => expect(redirected(code)).toBe(code));

  test.each([
    ["config.yaml", `backend:\r\n  url: ${ORIGINAL}\r\n`, true],
    ["src/settings.json", `{"url": "${ORIGINAL}/"}`, true],
    ["src/team.json", `{"photo": "${ORIGINAL}/storage/v1/object/public/team/ann.png"}`, false],
  ])("in %s are kept from the client, if the file has the address itself", (path, text, isReplaced) => {
    const client = (url, key) =>
      `import "@supabase/supabase-js";\nconst at = ${url};\ncreateClient(at, ${key});`;
    const before = treeOf({ [path]: text, "src/a.ts": client("settings.url", "settings.key") });
    const template = templates.get("vite-react");
    const { tree, original } = pointAtOwnBackend(before, template);
    expect(tree.text("src/a.ts")).toBe(
      isReplaced ? client(URL_VARIABLE, KEY_VARIABLE) : before.text("src/a.ts"),
    );
    expect(original.url).toBe(isReplaced ? ORIGINAL : undefined);
    expect(pointingBackAt(before, template)(tree).id).toBe(before.id);
  });

  test.each([
    ["config.yaml", 1],
    [".storybook/preview.ts", 1],
    [".github/workflows/deploy.yml", 0],
  ])("left in %s give %i items in the report", (path, count) => {
    expect(leftoverItems(treeOf({ [path]: `"${ORIGINAL}"` }), ORIGINAL)).toHaveLength(count);
  });

  test("are found under any variable's name, and read as Next reads them", () => {
    expect(redirected("process.env.NEXT_PUBLIC_DB", "next", { NEXT_PUBLIC_DB: ORIGINAL })).toBe(
      "process.env.NEXT_PUBLIC_SUPABASE_URL!",
    );
  });
});

test.each([
  [{ "index.html": "<title>Salt &amp; Pepper - the best in town</title>" }, "Salt & Pepper"],
  [{ "app/layout.tsx": 'export const metadata = { title: { default: "Ann\'s Café" } };' }, "Ann's Café"],
  [{ "index.html": "<title>Vite + React + TS</title>" }, "Seed shop"],
  [{ "app/layout.tsx": "export const metadata = { title: 'v0 App' };" }, "Seed shop"],
])("the title of %j is %s", (files, title) => {
  expect(titleOf(treeOf(files), [undefined, "seed-shop", "vite_react_shadcn_ts"])).toBe(title);
});

test("generated types never overwrite a file that holds more", () => {
  const tree = treeOf({
    "src/lib/database.types.ts": "export interface Database {}\nexport type Note = { id: string };",
  });
  expect(typesFilesOf(tree, templates.get("vite-react")).generated).toBe(
    "src/lib/generated.database.types.ts",
  );
});

const app = {
  ...importCases.get("own-env-variable").files,
  "package.json": importCases.get("edge-function").files["package.json"],
};
const TYPES = `export type Database = {
  public: {
    Tables: {
      beds: {
        Row: { id: string; kind: Database["public"]["Enums"]["bed_kind"]; tags: string[] | null; user_id: string }
        Insert: { id?: string; kind?: Database["public"]["Enums"]["bed_kind"]; tags?: string[] | null; user_id: string }
        Relationships: []
      }
      plants: {
        Row: { id: number; bed_id: string; "sown on": string | null }
        Insert: { id?: number; bed_id: string; "sown on"?: string | null }
        Relationships: [
          { foreignKeyName: "plants_bed_id_fkey"; columns: ["bed_id"]; isOneToOne: false; referencedRelation: "beds"; referencedColumns: ["id"] },
        ]
      }
      tips: { Row: { id: number; votes: number | null } }
    }
    Views: { [_ in never]: never }
    Enums: {
      bed_kind:
        | "raised"
        | "flat"
    }
  }
}`;

test.each([
  ["the app makes it", "id: string; user_id: string", "text"],
  ["the database makes it", "id?: string; user_id: string", "uuid"],
  ["it may be the user's", "id: string", "uuid"],
])("a guessed id and the keys to it have one type when %s", (_, insert, type) => {
  const schema = schemaIn(
    TYPES.replace(/Row: \{ id: string;.*\n.*/, `Row: { ${insert.replace("?", "")} }\nInsert: { ${insert} }`),
  );
  const [beds, plants] = schema.tables.map((table) => tableSql(table, schema));
  expect(beds).toMatch(new RegExp(`\\bid"? ${type} `));
  expect(plants).toMatch(new RegExp(`bed_id"? ${type} `));
});

test.each([
  ["insert into public.beds (a) values (1) on conflict (user_id) do nothing;", "", ["user_id"]],
  ['INSERT INTO beds VALUES (1) ON CONFLICT ("b", a) DO UPDATE SET c = 1;', "", ["a,b"]],
  ["", 'db.from("beds")\n.upsert({ a: f(1) }, { onConflict: "b, a" });', ["a,b"]],
  ["insert into beds values (1) on conflict (id) do nothing;", "", []],
  ["insert into beds values (1); insert into tips values (1) on conflict (a) do nothing;", "", []],
  ["", 'db.from("beds").upsert(a)\ndb.from("tips").upsert(b, { onConflict: "a" })', []],
])("the upserts in %j and %j need these keys of a guessed table: %j", (sql, code, keys) => {
  expect(conflictKeys("beds", sql, code).map(({ columns }) => columns)).toEqual(keys);
});

const pathsOf = async ({ id }) => (await api.files(id)).map(({ path }) => path);
const about = ({ report }, topic) => report.filter((item) => item.topic === topic);

test("what was made in the dashboard comes from the types, works, and doesn't send later migrations to review", async () => {
  const project = await api.importZip(
    zipOf({
      ...app,
      "src/integrations/supabase/types.ts": TYPES,
      "src/beds.js": 'export const addBed = (db, bed) => db.from("beds").insert(bed);',
      "src/plants.js":
        'export const sow = (db, row) => db.from("plants").upsert(row, { onConflict: "bed_id" });',
      "supabase/migrations/20250101000000-a.sql": `create table tips (id int primary key, old_code text not null);
        alter table tips enable row level security;
        create policy own on plants using (exists (select from beds where beds.id = bed_id));
        create policy own on visits using (auth.uid() = user_id);
        alter table beds add column if not exists tags text[] default '{new}';
        this is not SQL;`,
    }),
  );
  expect(
    about(project, "database")
      .map(({ message }) => message)
      .join("\n"),
  ).toMatch(
    /use visits and nothing[\s\S]*creates beds and plants.*beds \(select, insert\)[\s\S]*unique.*plants\.bed_id[\s\S]*tips\.votes[\s\S]*optional.*tips\.old_code/,
  );

  const page = await newPage();
  await page.goto(project.previewUrl);
  const { anonKey } = await api.supabase(project.id);
  const ask = (path, init) =>
    page.evaluate(async ([path, init]) => (await fetch(`/_supabase/${path}`, init)).json(), [path, init]);
  const post = (path, body, more = {}) =>
    ask(path, {
      method: "POST",
      body: JSON.stringify(body),
      headers: { apikey: anonKey, "content-type": "application/json", ...more },
    });
  const { access_token, user } = await post("auth/v1/signup", {
    email: "ann@example.com",
    password: "long enough",
  });
  const asAnn = { authorization: `Bearer ${access_token}`, prefer: "return=representation" };
  const [bed] = await post("rest/v1/beds", { user_id: user.id }, asAnn);
  expect(bed.tags).toEqual(["new"]);
  expect(await post("rest/v1/plants?select=id,beds(kind)", { bed_id: bed.id }, asAnn)).toEqual([
    { id: 1, beds: { kind: "raised" } },
  ]);
  expect(await ask("rest/v1/beds", { headers: { apikey: anonKey } })).toEqual([]);

  const agent = await service.edit(project.id);
  const { text } = await agent.mustPass("db_migrate", {
    name: "note",
    sql: "alter table tips add note text;",
  });
  expect(text).toMatch(/accept/i);
});

test("Drizzle's folder goes on from Supabase's, gets the next migration, and the report follows", async () => {
  const journal = "drizzle/migrations/meta/_journal.json";
  const entries = [{ idx: 0, version: "7", when: 1792918736021, tag: "0000_share", breakpoints: true }];
  const project = await api.importZip(
    zipOf({
      ...app,
      ".env": "VITE_SHOP=Greenhouse\rVITE_TOWN=Ghent\r",
      "yarn.lock": "<<<<<<< HEAD\n",
      "public/widget.js": `fetch("${ORIGINAL}/rest/v1/notes")`,
      "supabase/migrations/20260105090000_notes.sql": Buffer.from(`\uFEFF${ownedTable("notes")}`, "utf16le"),
      "supabase/migrations/fix.sql": "select 1;",
      "drizzle/migrations/0000_share.sql": "create policy peek on notes for select using (true);",
      "drizzle/migrations/0001_unlisted.sql": "alter table notes add title text;",
      [journal]: JSON.stringify({ version: "7", dialect: "postgresql", entries }),
    }),
  );
  const said = (report) => report.map(({ message }) => message).join("\n");
  for (const words of [
    '"peek"',
    "fix.sql",
    "yarn.lock can't be read",
    "public/widget.js:1",
    "VITE_SHOP and VITE_TOWN",
  ]) {
    expect(said(project.report)).toContain(words);
  }

  const agent = await service.edit(project.id);
  const opened = await agent.mustPass("db_migrate", {
    name: "open",
    sql: "select 1;",
    access: { notes: ["public_read"] },
  });
  expect(opened.text).toMatch(/Verdict: review. Nothing was applied/);
  await agent.mustPass("db_migrate", { name: "close", sql: "drop policy peek on notes;" });
  await agent.done();
  expect(await pathsOf(project)).toContain("drizzle/migrations/0002_close.sql");
  expect(JSON.parse(await service.text(project.id, journal)).entries).toMatchObject([
    ...entries,
    { idx: 2, tag: "0002_close" },
  ]);
  expect((await api.backend(project.id).rows("notes")).columns.at(-1).name).toBe("title");
  expect(said(await api.importReport(project.id))).not.toContain('"peek"');
});

test("a dump becomes a migration without its rows, and its leak comes with a fix", async () => {
  const dump = `\\restrict abc\nSELECT pg_catalog.set_config('search_path', '', false);
CREATE TABLE IF NOT EXISTS "public"."orders" ("id" integer PRIMARY KEY, "user_id" "uuid", "address" "text");
ALTER TABLE "public"."orders" OWNER TO "postgres";
COPY "public"."orders" ("id", "user_id", "address") FROM stdin;\n1\t\\N\t1 Real Street\n\\.
GRANT ALL ON TABLE "public"."orders" TO "anon";\n`;
  const project = await api.importZip(zipOf({ ...app, "supabase/schema.sql": dump }));
  const migrations = (await pathsOf(project)).filter((path) => path.startsWith("supabase/migrations/"));
  expect(migrations).toEqual(["supabase/migrations/00000000000001_schema.sql"]);
  expect(await service.text(project.id, migrations[0])).not.toContain("Real Street");
  expect(about(project, "security")[0]).toMatchObject({
    status: "needs_you",
    fix: expect.stringMatching(/public\.orders[\s\S]*row level security/i),
  });
});

test("the report has a table's worst leak, all that looks intended in one item, and a stale sitemap", async () => {
  const sql = `create table crags (id int primary key, name text);
alter table crags enable row level security;
create policy look on crags for select using (true);
create policy add on crags for insert with check (true);
create policy edit on crags for update using (true);
${["grades", "regions"].map((name) => `create table ${name} (id int primary key); alter table ${name} enable row level security; create policy look on ${name} for select using (true);`).join("")}`;
  const sitemap = "<urlset><url><loc>https://crags.lovable.app/</loc></url></urlset>";
  const project = await api.importZip(
    zipOf({ ...app, "supabase/migrations/20250101000000_crags.sql": sql, "public/sitemap.xml": sitemap }),
  );
  expect(about(project, "files")[0].message).toContain("old address, crags.lovable.app");
  expect(about(project, "security").slice(1)).toMatchObject([
    { message: expect.stringContaining("public.grades and public.regions. This looks intended") },
  ]);
  expect(about(project, "security")[0].message).toMatch(/^A visitor (changed|added) .*public\.crags/);
});

test("of .env, only public values are taken, secrets are named, and the original backend is offered", async () => {
  const env = `\uFEFFVITE_SHOP_NAME="Green house"\r\nVITE_SUPABASE_URL=${ORIGINAL}\r\nVITE_SUPABASE_KEY=${ANON_KEY}\r\nRESEND_KEY=re_1\r\nVITE_AI=sk-ant-${"a".repeat(24)}\r\n`;
  const project = await api.importZip(
    zipOf({ ...app, ".env": env, "supabase/functions/pay/index.ts": 'Deno.env.get("STRIPE_KEY");' }),
  );
  expect(await api.backend(project.id).variables()).toEqual([
    { name: "VITE_SHOP_NAME", secret: false, value: "Green house" },
  ]);
  expect(about(project, "variables")[0].variables.toSorted()).toEqual(["RESEND_KEY", "STRIPE_KEY"]);
  expect(about(project, "security")[0].message).toContain("VITE_AI");
  expect(about(project, "database")[0].connect).toEqual({ url: ORIGINAL, anonKey: ANON_KEY });
  expect(JSON.stringify(project)).not.toMatch(/re_1|sk-ant/);
});

test("an export comes back with its title and its files", async () => {
  const project = await api.importZip(
    zipOf({ ...app, "index.html": app["index.html"].replace("Case", "Crêpes") }),
  );
  await service.fetch(`/v1/projects/${project.id}/files/index.html`, {
    method: "PUT",
    body: app["index.html"],
  });
  const again = await api.importZip(await api.exportZip(project.id));
  expect([again.title, await pathsOf(again)]).toEqual(["Crêpes", await pathsOf(project)]);
});

test("with no sandbox, the report says how the preview may differ", async () => {
  const programs = scratchDir();
  symlinkSync(await which("npm"), join(programs, "npm"));
  symlinkSync(process.execPath, join(programs, "node"));
  const bare = await startTestService({ PATH: programs });
  const { report } = await bare.api.importZip(zipOf(importCases.get("tailwind3-changed-look").files));
  expect(report[0]).toMatchObject({
    status: "needs_you",
    message: expect.stringMatching(/may differ.*Tailwind 3.*bubblewrap/),
  });
});

test("code that types a function which no migration creates doesn't block the first migration's run", async () => {
  const uses = (part, name) =>
    `import type { Database } from "./integrations/supabase/types";\nexport type Used = Database["public"]["${part}"]["${name}"];`;
  const project = await api.importZip(
    zipOf({
      ...app,
      "tsconfig.json": '{ "compilerOptions": { "strict": true }, "include": ["src"] }',
      "src/integrations/supabase/types.ts":
        "export type Database = { public: { Tables: { tips: { Row: { id: number } } }; Functions: { tally: { Returns: number } } } }",
      "src/tally.ts": uses("Functions", "tally"),
      "supabase/migrations/20250101000000_tips.sql":
        "create table tips (id int primary key);\nalter table tips enable row level security;",
    }),
  );
  const agent = await service.edit(project.id);
  await agent.mustPass("db_migrate", { name: "note", sql: "alter table tips add note text;" });
  await agent.write({ "src/new.ts": uses("Tables", "nowhere") });
  expect((await agent.call("builder_done", { summary: "Add notes" })).text).toMatch(
    /types:\n- src\/new\.ts[^\n]*\n\n/,
  );
  await agent.write({ "src/new.ts": uses("Tables", "tips") });
  expect((await agent.done()).text).toMatch(/before this change remain: 1\. src\/tally\.ts/);
});
