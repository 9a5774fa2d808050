// @tags quick
// What the gates read from an app's source, without running it.
import { expect, test } from "vitest";
import { whyBuildDiffers, whyTypesGoUnchecked } from "../../src/gates/missing-tools.ts";
import { findSecrets } from "../../src/gates/secrets.ts";
import { dataCallsIn, placeOfCall, talliedTables } from "../../src/gates/world/app-source.ts";
import { withApproval } from "../../src/gates/world/approval.ts";
import { rolesInCode } from "../../src/gates/world/code-roles.ts";
import { plausibleRows } from "../../src/gates/world/plausible-rows.ts";
import { packagePath } from "../../src/platform/package-info.ts";
import { loadTemplates } from "../../src/projects/templates.ts";
import { Tree } from "../../src/projects/tree.ts";

test.each([
  ['supabase\n  .from("items")\n  .update({ a })', ["PATCH items"]],
  ['supabase.from("items" as any).select("*")', ["GET items"]],
  ['supabase.storage.from("pics").upload(key, file)', ["storage/pics"]],
  [
    "supabase.storage\n  .from(BUCKET).upload(key, file); Array.from(ids).map((id) => seen.delete(id))",
    ["storage/"],
  ],
  ['supabase.rpc("total"); supabase.functions.invoke<List>("pay")', ["rpc/total", "functions/pay"]],
  [
    '// supabase.from("items").delete()\nArray.from("abc"); supabase.storage.from("pics").getPublicUrl(key)',
    [],
  ],
])("the data calls in %j", (code, requests) => {
  expect(dataCallsIn([["a.ts", code]]).map(({ request }) => request)).toEqual(requests);
});

test.each([
  ["{ data }", "setTotal(data?.length ?? 0)", ["items"]],
  ["{ data: rows, error }", "setStats({ all: 1, sum: (rows || []).reduce(add, 0) })", ["items"]],
  ["{ data }", "setItems(data); return <p>{items.length} left</p>", []],
  ["{ data }", "setIsEmpty(data.length === 0)", []],
  [
    "{ data, count }",
    'setTotal(count); db.from("tags").select().then(({ data }) => setTags(data.length))',
    [],
  ],
])("after reading %s, %s tallies %j", (reply, use, tables) => {
  const code = `const ${reply} = await db\n  .from("items").select("*"); ${use};`;
  expect(talliedTables([["a.tsx", code]])).toEqual(tables);
});

test.each([
  ['const { role } = x; user.app_metadata?.role; role === "editor"', ["editor claim"]],
  ["user.app_metadata.is_admin", ["admin claim"]],
  ['profile?.role === "coach"', ["coach column"]],
  ['const ADMIN_EMAIL = "boss@shop.example"', ["boss@shop.example address"]],
  ['message.role === "assistant"; user.app_metadata.provider === "google"', []],
])("the roles in %s", (code, roles) => {
  const tables = [{ name: "profiles", columns: [{ name: "id" }, { name: "role" }] }];
  expect(rolesInCode(code, tables).map(({ name, storedIn }) => `${name} ${storedIn}`)).toEqual(roles);
});

test.each([
  [
    "a list that the owner fills",
    'db.from("notes").select(); <p>{note.title}</p>',
    ["a full", "b full", "b sparse"],
    [],
  ],
  [
    "a table that the app fills",
    'db.from("notes").insert(row); <p>{note.title}</p>',
    ["a full", "b full"],
    [],
  ],
  ["one row for each user", 'db.from("notes").select().eq("user_id", id).single()', ["b full"], []],
  [
    "text that the app looks up",
    'db.from("notes").insert(row); COLOURS[note.title]',
    ["a full", "b full"],
    ["notes"],
  ],
])("the seeded rows of %s", (_, code, kept, madeUp) => {
  const rows = ["a full", "b full", "b sparse"].map((row) => {
    const [personId, shape] = row.split(" ");
    return { table: "public.notes", personId, shape, madeUp: ["title"] };
  });
  const found = plausibleRows({ people: [{ id: "a" }, { id: "b" }], rows }, [], [["a.tsx", code]]);
  expect(found.sample.rows.map(({ personId, shape }) => `${personId} ${shape}`)).toEqual(kept);
  expect(found.madeUp).toEqual(madeUp);
});

const GOOGLE = `AIza${"Sy0a".repeat(9)}`.slice(0, 39);

test.each([
  [`VITE_GEMINI_KEY=${GOOGLE}`, ["Gemini API key"]],
  [
    `const key = "${GOOGLE}";\nfetch("https://generativelanguage.googleapis.com/v1?key=" + key)`,
    ["Gemini API key"],
  ],
  [`const mapsKey = "${GOOGLE}"; // beside the Gemini chat`, []],
  [`VITE_GOOGLE_KEY=${GOOGLE}`, []],
  [`new Resend("re_${"a1B2".repeat(2)}_${"c3D4".repeat(6)}")`, ["Resend API key"]],
])("the secrets in %s", (text, kinds) => {
  expect(findSecrets(text).map(({ kind }) => kind)).toEqual(kinds);
});

const templates = await loadTemplates(packagePath("templates"));

function imported(name, dependencies, files) {
  const tree = new Tree().with({ "package.json": JSON.stringify({ dependencies }), ...files });
  return { template: { ...templates.get(name), isImported: true }, tree };
}

test("TypeScript that nothing would check is not a pass, and plain JavaScript needs no checker", () => {
  const kit = (more, files) =>
    whyTypesGoUnchecked(imported("sveltekit", { "@sveltejs/kit": "2", ...more }, files));
  const typed = { "src/lib/a.ts": "", "tsconfig.json": "{}" };
  expect(kit({}, typed)).toContain("no svelte-check");
  expect(kit({ "svelte-check": "4" }, typed)).toBeUndefined();
  expect(kit({}, { "src/lib/a.js": "" })).toBeUndefined();
});

test("a Tailwind 3 app that is built with no sandbox is not built as it will be published", async () => {
  const app = imported(
    "vite-react",
    { vite: "5", tailwindcss: "^3.4.0" },
    { "tailwind.config.js": "", "postcss.config.js": "" },
  );
  const previews = (available) => ({
    sandbox: { check: async () => ({ available, fix: "Install bubblewrap." }) },
  });
  expect(await whyBuildDiffers(app, previews(false))).toContain("Install bubblewrap.");
  expect(await whyBuildDiffers(app, previews(true))).toBeUndefined();
});

test.each([
  ["profiles", "is_approved", "boolean", "false", "!profile.is_approved", true],
  ["profiles", "is_active", "boolean", "true", "!profile.is_active", false],
  ["profiles", "is_approved", "boolean", "false", "profile.name", false],
  ["reviews", "is_approved", "boolean", "false", "review.is_approved", false],
  ["users", "status", "text", "'pending'::text", "me.status !== 'active'", true],
  ["users", "status", "text", "'offline'::text", "me.status !== 'active'", false],
])(
  "%s.%s, a %s that starts as %s, beside %s makes accounts wait: %s",
  (table, name, type, byDefault, code, waits) => {
    const tables = [{ name: table, columns: [{ name: "id" }, { name, type, byDefault }] }];
    expect(withApproval([], code, tables).map((role) => role.name)).toEqual(waits ? ["approved"] : []);
  },
);

test("an insert into a table that a variable names isn't blamed on a delete from it", () => {
  const tree = new Tree().with({
    "src/remove.ts": 'await supabase.from("costs").delete().eq("id", id);',
    "src/save.ts": 'const table = isOwn ? "costs" : "wages";\nawait supabase.from(table).insert(row);',
  });
  const call = { target: "costs", methods: ["insert"], columns: ["id"] };
  expect(placeOfCall(tree, call)).toEqual({ file: "src/save.ts", line: 1 });
});
