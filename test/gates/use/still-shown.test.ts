// A page goes on showing what was saved on another, with the names of what it belongs to.
import { expect, test } from "vitest";
import { check, previewsForFile } from "../../preview/apps.ts";
import { databaseFiles } from "../../support/database-files.ts";
import { appOfPages } from "./pages.ts";

const previews = previewsForFile();

const SQL = `create table clients (id serial primary key, name text not null, phone text);
create table jobs (id serial primary key, title text not null, client_id int not null references clients);
${["clients", "jobs"].map((table) => `alter table ${table} enable row level security; create policy open on ${table} to anon, authenticated using (true);`).join("\n")}`;

const loading = (query) => `const db = supabase as any; const [rows, setRows] = useState<any[]>([]);
useEffect(() => void db.${query}.order("id").limit(50).then(({ data }: any) => setRows(data)), []);`;
const SAVED = '.then(() => toast.success("Saved"))';

const PAGES = {
  "/client": `return <form action={(form) => (supabase as any).from("clients").insert({ name: form.get("name") })${SAVED}}><input name="name" aria-label="Name" required /><button>Add client</button></form>;`,
  "/job": `${loading('from("clients").select()')}
return <details><summary>New</summary><form action={(form) => db.from("jobs").insert({ title: form.get("title"), client_id: form.get("client") })${SAVED}}><input name="title" aria-label="Title" required />
<select name="client" aria-label="Client" required>{rows.map(({ id, name }) => <option key={id} value={id}>{name}</option>)}</select><button>Add job</button></form></details>;`,
  "/": `${loading('from("jobs").select("*, clients(*)")')}
return <main><h1>Jobs</h1><ul>{rows.map((job) => <li key={job.id}><p>{job.title}</p><p>{job.clients?.name ?? "Unknown client"}</p></li>)}</ul></main>;`,
};

const appWith = (from = "", to = "") =>
  appOfPages({ ...PAGES, "/": PAGES["/"].replace(from, to) }, databaseFiles(SQL));

const head = appWith();
const since = { base: head.tree, earlier: undefined };

async function edited(from, to) {
  since.earlier ??= (await check(previews, head)).map;
  return check(previews, appWith(from, to), since);
}

test.each([
  ["now it shows none of it", "rows.map(", "rows.filter((job) => job.isOpen).map("],
  ['now it shows "Unknown client"', "job.clients?.name", "job.client?.name"],
])("an edit is refused with: %s", async (words, from, to) => {
  const { passed, text } = await edited(from, to);
  expect([passed, text]).toEqual([false, expect.stringContaining(words)]);
});

test.each([
  ["drops the client's name", '<p>{job.clients?.name ?? "Unknown client"}</p>', ""],
  ["shows that a phone number is missing", "</li>", '<p>{job.clients.phone ?? "N/A"}</p></li>'],
])("an edit that %s passes, with no word of an old fault", async (_, from, to) => {
  const { passed, text } = await edited(from, to);
  expect([passed, text]).toEqual([true, expect.not.stringContaining("before this change")]);
});

test("an emptied list is only unverified if head can't take the same steps to compare", async () => {
  since.earlier ??= (await check(previews, head)).map;
  const pages = {
    ...PAGES,
    "/job": PAGES["/job"].replace(">New<", ">Create<"),
    "/": PAGES["/"].replace("rows.map(", "rows.slice(99).map("),
  };
  const { passed, verified, text } = await check(previews, appOfPages(pages, databaseFiles(SQL)), since);
  expect([passed, verified, text]).toEqual([true, false, expect.stringContaining("shows none of it")]);
});
