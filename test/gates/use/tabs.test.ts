// A list behind a tab or a filter is as much a part of its page as one that shows at once.
import { expect, test } from "vitest";
import { check, previewsForFile } from "../../preview/apps.ts";
import { databaseFiles } from "../../support/database-files.ts";
import { appOfPages } from "./pages.ts";

const previews = previewsForFile();

const SQL = `create table orders (id serial primary key, dish text not null, state text not null default 'new' check (state in ('new', 'done')));
alter table orders enable row level security;
create policy open on orders to anon, authenticated using (true);`;

const ACCOUNT = `const [tab, setTab] = useState("about");
const [state, setState] = useState("");
const [rows, setRows] = useState<any[]>([]);
useEffect(() => void (supabase as any).from("orders").select().limit(50).then(({ data }: any) => setRows(data)), []);
return <main><h1>Account</h1><div role="tablist">
{["about", "orders"].map((name) => <button role="tab" key={name} aria-selected={tab === name} onClick={() => setTab(name)}>{name}</button>)}</div>
{tab === "about" ? <p>Open daily</p> : <section><h2>Your orders</h2>
<select aria-label="State" value={state} onChange={(event) => setState(event.target.value)}><option value="new">New</option><option value="done">Done</option><option value="">All</option></select>
<ul>{rows.filter((row) => !state || row.state === state).map((row) => <li key={row.id}>{row.dish}</li>)}</ul></section>}</main>;`;

const ORDER = `const [isOpen, setOpen] = useState(false);
const add = async (form: FormData) => void (await (supabase as any).from("orders").insert({ dish: form.get("dish") }), toast.success("Ordered"));
return <main><h1>Menu</h1>{isOpen ? <form action={add}><input name="dish" aria-label="Dish" required /><button>Order</button></form> : <button onClick={() => setOpen(true)}>Begin</button>}</main>;`;

function app(from = "", to = "") {
  expect(ACCOUNT).toContain(from);
  return appOfPages(
    { "/": "return <h1>Start</h1>;", "/menu": ORDER, "/account": ACCOUNT.replace(from, to) },
    databaseFiles(SQL),
  );
}

let first: ReturnType<typeof check> | undefined;

async function edited(from, to) {
  first ??= check(previews, app());
  const { map, verified, text } = await first;
  expect(verified, text).toBe(true);
  return check(previews, app(from, to), { base: app().tree, earlier: structuredClone(map) });
}

test("a tab that was empty is opened again once there are records", async () => {
  const { use } = await check(previews, app("{row.dish}", "{row.dish.name.trim()}"));
  expect(use.faults.map(({ message }) => message)).toEqual([expect.stringContaining("reading 'trim'")]);
});

test.each([
  ["the tab's list", "rows.filter((row) =>", "rows.filter((row) => row.isMine).filter((row) =>"],
  ["a filter's list", '<option value="new">', '<option value="New">'],
])("an edit that empties %s is refused", async (_, from, to) => {
  const { use, text } = await edited(from, to);
  expect(
    use.faults.map(({ message }) => message),
    text,
  ).toEqual([expect.stringContaining("shows none of it")]);
});

test.each([
  [
    "puts the filter's choices in another order",
    '<option value="new">New</option><option value="done">Done</option>',
    '<option value="done">Done</option><option value="new">New</option>',
  ],
  ["sorts the list", "rows.filter(", "[...rows].reverse().filter("],
  ["opens on the other tab", 'useState("about")', 'useState("orders")'],
])("an edit that %s is verified", async (_, from, to) => {
  const { verified, text } = await edited(from, to);
  expect(verified, text).toBe(true);
});

test("made-up opening hours end after they begin", async () => {
  const page = `const [hours, setHours] = useState<any[]>([]);
useEffect(() => void (supabase as any).from("hours").select().limit(7).then(({ data }: any) => setHours(data)), []);
return <main><h1>Times</h1>{hours.some((day) => day.opens_at < day.closes_at) && <button>Book</button>}</main>;`;
  const sql = `create table hours (id serial primary key, opens_at time not null, closes_at time not null);
alter table hours enable row level security;
create policy open on hours for select using (true);`;
  const { map } = await check(previews, appOfPages({ "/": page }, databaseFiles(sql)));
  expect(map.graph.moves.map(({ name }) => name)).toContain("Book");
});
