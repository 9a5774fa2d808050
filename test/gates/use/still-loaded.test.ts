// Edits after which a record is listed without a part of it.
import { expect, test } from "vitest";
import { check, previewsForFile } from "../../preview/apps.ts";
import { databaseFiles } from "../../support/database-files.ts";
import { appOfPages } from "./pages.ts";

const previews = previewsForFile();

const SQL = `create table tools (id serial primary key, name text not null, note text, photo text);
alter table tools enable row level security;
create policy open on tools to anon, authenticated using (true);
insert into storage.buckets (id, name, public) values ('photos', 'photos', true);
create policy added on storage.objects for insert to anon, authenticated with check (bucket_id = 'photos');`;

const LIST = `const [rows, setRows] = useState<any[]>([]);
useEffect(() => void (supabase as any).from("tools").select("id, name, note, photo").limit(50).then(({ data }: any) => setRows(data)), []);
const addressOf = (path: string) => supabase.storage.from("photos").getPublicUrl(path).data.publicUrl;
return <main><h1>Tools</h1><ul>{rows.map((row) => <li key={row.id}><h2>{row.name}</h2><p>{row.note}</p>
{row.photo && <img alt="" src={addressOf(row.photo)} />}</li>)}</ul></main>;`;

const FORM = `async function add(form: FormData) {
  const file = form.get("photo") as File;
  const { data } = file.size > 0 ? await supabase.storage.from("photos").upload(crypto.randomUUID(), file) : { data: null };
  await (supabase as any).from("tools").insert({ name: form.get("name"), note: form.get("note"), photo: data?.path });
  toast.success("Added");
}
return <form action={add}><input name="name" aria-label="Name" required /><input name="note" aria-label="Note" />
<input name="photo" aria-label="Photo" type="file" accept="image/*" /><button>Add</button></form>;`;

function app(...edits: string[][]) {
  const list = edits.reduce((text, [from, to]) => text.replace(from, to), LIST);
  expect(list === LIST).toBe(edits.length === 0);
  return appOfPages({ "/": list, "/new": FORM }, databaseFiles(SQL));
}

let first: ReturnType<typeof check> | undefined;

async function edited(...edits) {
  first ??= check(previews, app());
  const { map, verified, text } = await first;
  expect(verified, text).toBe(true);
  return check(previews, app(...edits), { base: app().tree, earlier: structuredClone(map) });
}

test.each([
  ["a text", "name, note,", "name,", "a saved value that it no longer loads"],
  ["a picture", ", photo", "", "showed an uploaded picture"],
])("an edit whose query leaves out %s that the page shows is refused", async (_, from, to, words) => {
  const { use, text } = await edited([from, to]);
  expect(
    use.faults.map(({ message }) => message),
    text,
  ).toEqual([expect.stringContaining(words)]);
});

test.each([
  ["takes the note off the page and out of the query", ["name, note,", "name,"], ["<p>{row.note}</p>", ""]],
  [
    "takes the picture off the page",
    ['<img alt="" src={addressOf(row.photo)} />', "<a href={addressOf(row.photo)}>Photo</a>"],
  ],
  [
    "shortens the note",
    ["setRows(data)", "setRows(data.map((row: any) => ({ ...row, note: row.note?.slice(0, 4) })))"],
  ],
])("an edit that %s is verified", async (_, ...edits) => {
  const { verified, text } = await edited(...edits);
  expect(verified, text).toBe(true);
});
