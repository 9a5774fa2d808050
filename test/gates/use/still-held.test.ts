// What worked before a change is held to that, though its markup has moved, or its page has a notice and requests that fail.
import { expect, test } from "vitest";
import { check, previewsForFile } from "../../preview/apps.ts";
import { databaseFiles } from "../../support/database-files.ts";
import { appOfPages } from "./pages.ts";

const previews = previewsForFile();

const SQL = `create table guests (id serial primary key, name text not null, phone text, diet text);
alter table guests enable row level security;
create policy open on guests to anon, authenticated using (true);`;

const PAGE = `const guests = () => (supabase as any).from("guests");
const [rows, setRows] = useState<any[]>([]);
const [hasMap, setMap] = useState(false);
const load = async () => setRows((await guests().select().limit(50)).data);
useEffect(() => { void load(); fetch("https://weather.example/today").catch(() => {}); }, []);
useEffect(() => void (supabase as any).from("jokes").select().limit(1).then(), []);
async function add(form: FormData) {
  await guests().insert({ name: form.get("name"), phone: form.get("phone") });
  await load();
}
return <main><h1>Guests</h1><p role="alert">Reply by May</p><nav><button onClick={() => setMap(!hasMap)}>Directions</button></nav>{hasMap && <p>Past the church</p>}
<form action={add} className="grid"><input name="name" aria-label="Name" required /><input name="phone" aria-label="Mobile" required /><button>Add</button></form>
<ul>{rows.map((row) => <li key={row.id}>{row.name}</li>)}</ul></main>;`;

function app(edits: string[][] = []) {
  const page = edits.reduce((text, [from, to]) => {
    expect(text).toContain(from);
    return text.replace(from, to);
  }, PAGE);
  return appOfPages({ "/": page }, databaseFiles(SQL));
}

let first: ReturnType<typeof check> | undefined;

async function edited(...edits: string[][]) {
  first ??= check(previews, app());
  return check(previews, app(edits), { base: app().tree, earlier: structuredClone((await first).map) });
}

const NEW_FIELD = ["<button>Add", '<input name="diet" aria-label="Diet" /><button>Add'];
const STORED = ['phone: form.get("phone")', 'phone: form.get("phone"), diet: form.get("diet")'];
const NEW_NAME = ["<button>Add", "<button>Invite"];
const NEW_BOX = ["<nav><button", "<nav><div><button"];
const BOX_END = ["</button></nav>", "</button></div></nav>"];
const NO_SAVE = ["await guests().insert(", "console.log("];

test.each([
  ["stops saving", [NO_SAVE], 'sent POST to "guests", and now it doesn\'t'],
  [
    "empties a list on a page with an old fault",
    [["select().limit(50)", 'select().limit(50).eq("diet", "none")']],
    "shows none of it",
  ],
  ["renames the button and stops saving", [NEW_NAME, NO_SAVE], "and now it doesn't"],
  [
    "adds a field and drops another's value",
    [NEW_FIELD, ['phone: form.get("phone")', 'diet: form.get("diet")']],
    "Mobile",
  ],
  [
    "adds a field that can't be left empty",
    [
      NEW_FIELD,
      [
        'phone: form.get("phone")',
        'phone: form.get("phone"), diet: String(form.get("diet")).match(/\\w+/)![0]',
      ],
    ],
    "throws",
  ],
  [
    "moves a button and kills it",
    [NEW_BOX, BOX_END, ["setMap(!hasMap)", "setMap(hasMap)"]],
    "a click on it does nothing",
  ],
])("an edit that %s is refused", async (_, edits, words) => {
  const { use, text } = await edited(...edits);
  expect(
    use.faults.map(({ message }) => message),
    text,
  ).toContainEqual(expect.stringContaining(words));
});

test.each([
  ["adds a field", [NEW_FIELD, STORED]],
  ["renames the button", [NEW_NAME]],
  ["moves a button", [NEW_BOX, BOX_END]],
])("an edit that %s is verified", async (_, edits) => {
  const { verified, text } = await edited(...edits);
  expect(verified, text).toBe(true);
});

test.each(["https://spam.example/check", "https://weather.example/check"])(
  "a save that now waits for %s isn't refused",
  async (url) => {
    const asks = `if (!(await fetch("${url}").catch(() => false))) return;\nawait guests().insert(`;
    const { passed, text } = await edited(["await guests().insert(", asks]);
    expect(passed, text).toBe(true);
  },
);
