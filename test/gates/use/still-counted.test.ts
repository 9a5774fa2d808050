// Edits after which a figure or a filter no longer follows the records, and sound ones that look much the same.
import { expect, test } from "vitest";
import { check, previewsForFile } from "../../preview/apps.ts";
import { databaseFiles } from "../../support/database-files.ts";
import { appOfPages } from "./pages.ts";

const previews = previewsForFile();

const SQL = `create table tills (id serial primary key);
create table sales (id serial primary key, item text not null, units int not null, total int, till_id int references tills,
  state text not null default 'open' check (state in ('open', 'paid')));
insert into tills default values;
alter table tills enable row level security;
alter table sales enable row level security;
create policy open on sales to anon, authenticated using (true);`;

const LOAD = `const sales = () => (supabase as any).from("sales");
const [rows, setRows] = useState<any[]>([]);
const load = async () => setRows((await sales().select().order("id").limit(50)).data);
useEffect(() => void load(), []);`;

const SALES = `${LOAD}
const [state, setState] = useState("any");
async function add(form: FormData) {
  const units = Number(form.get("units"));
  await sales().insert({ item: form.get("item"), units, total: units * 7, till_id: 1 });
  await load();
}
const pay = async (id: number) => void (await sales().update({ state: "paid" }).eq("id", id), await load());
return <main><h1>Sales</h1>
<form action={add}><input name="item" aria-label="Item" required /><input name="units" aria-label="Units" type="number" required /><button>Sell</button></form>
<div>{["any", "open", "paid"].map((one) => <button key={one} aria-pressed={one === state} onClick={() => setState(one)}>{one}</button>)}</div>
<ul>{rows.filter((row) => state === "any" || row.state === state).map((row) =>
  <li key={row.id}><p>{row.item}</p>{row.state === "open" && <button onClick={() => pay(row.id)}>Settle</button>}</li>)}</ul></main>;`;

const FIGURES = `${LOAD}
const sum = (some: any[]) => some.reduce((all, row) => all + (row.total ?? 0), 0);
const cards = [["Takings", sum(rows)], ["Settled", rows.filter((row) => row.state === "paid").length], ["Refunds", 0], ["Branches", 14]];
return <main><h1>Figures</h1>{cards.map(([label, figure]) => <section key={label}><p>{figure}</p><p>{label}</p></section>)}</main>;`;

const CART = `const [count, setCount] = useState(1);
const price = 9;
return <main><h1>Cart</h1><p>Loaves: {count}</p><button onClick={() => setCount(count + 1)}>More</button><p>To pay: {count * price}</p></main>;`;

function app(from = "", to = "") {
  expect(SALES + FIGURES + CART).toContain(from);
  const [sales, figures, cart] = [SALES, FIGURES, CART].map((page) => page.replace(from, to));
  return appOfPages({ "/": sales, "/figures": figures, "/cart": cart }, databaseFiles(SQL));
}

let first: ReturnType<typeof check> | undefined;

async function edited(from, to) {
  first ??= check(previews, app());
  const { map, verified, text } = await first;
  expect(verified, text).toBe(true);
  return check(previews, app(from, to), { base: app().tree, earlier: structuredClone(map) });
}

test.each([
  ["adds up a field that rows lack", "row.total ??", "row.amount ??", 'now zero: "Figures · 0 · Takings"'],
  [
    "counts a state that no row has",
    'row.state === "paid").length',
    'row.state === "Paid").length',
    'now zero: "Takings · 0 · Settled"',
  ],
  [
    "leaves the count out of a total",
    "count * price",
    "price",
    '"More" changed a figure that now stays as it is: "To pay: 9"',
  ],
  [
    "stops applying a filter",
    'state === "any" || row.state === state',
    "row.state !== undefined",
    "every choice shows the same",
  ],
  ["stores no total", "total: units * 7, ", "", "filled in sales.total"],
  ["stores no link", ", till_id: 1", "", "filled in sales.till_id"],
])("an edit that %s is refused", async (_, from, to, words) => {
  const { use, text } = await edited(from, to);
  expect(
    use.faults.map(({ message }) => message),
    text,
  ).toContainEqual(expect.stringContaining(words));
});

test.each([
  ["puts the cards in another order", "{cards.map(", "{[cards[1], cards[2], cards[0], cards[3]].map("],
  ["adds up only what is paid", "sum(rows)", 'sum(rows.filter((row) => row.state === "paid"))'],
  [
    "works out a figure that was made up",
    '["Branches", 14]',
    '["Branches", rows.filter((row) => row.branch).length]',
  ],
  ["changes a price", "price = 9", "price = 11"],
  ["lists the newest first", 'order("id")', 'order("id", { ascending: false })'],
])("an edit that %s is verified, with no word of old faults", async (_, from, to) => {
  const { verified, use, text } = await edited(from, to);
  expect({ verified, old: use.oldFaults }, text).toEqual({ verified: true, old: undefined });
});

test("an edit after which nobody is offered a button that is still in the source is unverified", async () => {
  expect(await edited('row.state === "open" &&', 'row.state === "Open" &&')).toMatchObject({
    passed: true,
    unverified: expect.arrayContaining([expect.stringContaining("ran before, and now no step gets there")]),
    verified: false,
  });
  const { verified, text } = await edited('row.state === "open" &&', 'row.state !== "paid" &&');
  expect(verified, text).toBe(true);
});

test("an edit that mends a filter which hid everything is verified", async () => {
  const head = app("row.state === state", "row.status === state");
  const { map } = await check(previews, head);
  const { verified, text } = await check(previews, app(), { base: head.tree, earlier: map });
  expect(verified, text).toBe(true);
});
