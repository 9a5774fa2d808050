// A control of one record does one thing, to that record.
import { expect, test } from "vitest";
import { check, previewsForFile } from "../../preview/apps.ts";
import { databaseFiles } from "../../support/database-files.ts";
import { appOfPages, faultsByRoute } from "./pages.ts";

const previews = previewsForFile();

const SQL = `create table items (id serial primary key, name text not null, note text, is_paid boolean not null default false);
alter table items enable row level security;
create policy open on items to anon, authenticated using (true);`;

const PAGE = `const items = () => (supabase as any).from("items");
const [rows, setRows] = useState<any[]>([]);
const [open, setOpen] = useState<any>();
const load = async () => setRows((await items().select().order("id").limit(50)).data);
useEffect(() => void load(), []);
async function run(query: any) { await query; setOpen(undefined); await load(); }
async function add(form: FormData) {
  const values = { name: form.get("name"), note: form.get("note") || null };
  await run(items().insert(values));
}
const save = (form: FormData) => run(items().update({ name: form.get("name") }).eq("id", open.id));
return <main><form action={add}><input name="name" aria-label="Name" required /><textarea name="note" aria-label="Note" /><button>Add</button></form>
<ul>{rows.map((row) => <li key={row.id}><p>{row.name}</p><p>{row.is_paid ? "Paid" : "Due"}</p>
<button onClick={() => setOpen(row)}>Edit</button>
<button onClick={() => run(items().update({ is_paid: !row.is_paid }).eq("id", row.id))}>Switch</button>
<button onClick={() => run(items().delete().eq("id", row.id))}>Delete</button></li>)}</ul>
{open && <Dialog open onOpenChange={() => setOpen(undefined)}><DialogContent><DialogTitle>Edit</DialogTitle>
<form action={save}><input name="name" aria-label="Title" defaultValue={open.name} required /><button>Save</button></form></DialogContent></Dialog>}</main>;`;

function appWith(from = "", to = "") {
  expect(PAGE).toContain(from);
  return appOfPages({ "/": PAGE.replace(from, to) }, databaseFiles(SQL));
}

const head = appWith();
const since = { base: head.tree, earlier: undefined };

async function edited(from, to) {
  since.earlier ??= (await check(previews, head)).map;
  return check(previews, appWith(from, to), since);
}

const ADDS = "await run(items().insert(values));";

test.each([
  ['removed one row of "items", and now', 'delete().eq("id", row.id)', 'delete().gte("id", row.id)'],
  ['changed one row of "items", and now', 'is_paid }).eq("id", row.id)', 'is_paid }).gte("id", row.id)'],
  ["adds the same row twice", ADDS, `await items().insert(values); ${ADDS}`],
  [
    "Now it adds another",
    'update({ name: form.get("name") }).eq("id", open.id)',
    'upsert({ name: form.get("name") })',
  ],
])("an edit is refused with: %s", async (words, from, to) => {
  const report = await edited(from, to);
  expect(faultsByRoute(report), report.text).toEqual({ "/": expect.stringContaining(words) });
});

test("an edit that saves the same in other words is verified", async () => {
  const report = await edited("insert(values)", "insert([values])");
  expect(report.verified, report.text).toBe(true);
});

test.each([
  [
    'erases "note"',
    'update({ name: form.get("name") })',
    'update({ name: form.get("name"), note: form.get("note") })',
  ],
  ['overwrites "name" of other records', '.eq("id", open.id)', '.gte("id", open.id)'],
  ["shows the record twice", ADDS, `${ADDS} setRows((all) => [...all, { ...values, id: -all.length }]);`],
])("a new app is refused with: %s", async (words, from, to) => {
  const report = await check(previews, appWith(from, to));
  expect(faultsByRoute(report), report.text).toEqual({ "/": expect.stringContaining(words) });
});
