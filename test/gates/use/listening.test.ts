// A page that listens to Realtime hears only of the tables that it names.
import { expect, test } from "vitest";
import { check, previewsForFile } from "../../preview/apps.ts";
import { databaseFiles } from "../../support/database-files.ts";
import { appOfPages } from "./pages.ts";

const previews = previewsForFile();

const SQL = ["tasks", "notices"]
  .map(
    (table) => `create table ${table} (id serial primary key, title text not null);
alter table ${table} enable row level security;
create policy open on ${table} to anon, authenticated using (true);
alter publication supabase_realtime add table ${table};`,
  )
  .join("\n");

const page = (table: string) => `const [rows, setRows] = useState<any[]>([]);
const load = async () => setRows((await (supabase as any).from("tasks").select().limit(50)).data);
useEffect(() => {
  void load();
  supabase.channel("news").on("postgres_changes", { event: "*", schema: "public", table: "${table}" }, load).subscribe();
}, []);
const add = async (form: FormData) => void (await (supabase as any).from("tasks").insert({ title: form.get("title") }));
return <main><form action={add}><input name="title" aria-label="Task" required /><button>Add</button></form>
<ul>{rows.map((row) => <li key={row.id}>{row.title}</li>)}</ul></main>;`;

test.each([
  ["tasks", []],
  ["notices", [expect.stringContaining("only after a reload")]],
])("a list of tasks on a page that listens to %s has the faults %j", async (table, faults) => {
  const { use } = await check(previews, appOfPages({ "/": page(table) }, databaseFiles(SQL)));
  expect(use.faults.map(({ message }) => message)).toEqual(faults);
});
