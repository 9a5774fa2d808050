// Each page saves only once its widget has been used as a person would use it.
import { beforeAll, expect, test } from "vitest";
import { check, previewsForFile } from "../../preview/apps.ts";
import { databaseFiles } from "../../support/database-files.ts";
import { appOfPages } from "./pages.ts";

const previews = previewsForFile();

const STATE = `const [a, setA] = useState<any>("");
const [b, setB] = useState<any>("");
const typed = (set: any) => ({ onChange: (event: any) => set(event.target.value) });
const day = (name: string, value: any, set: any) => <Popover><PopoverTrigger>{value ? value.toDateString() : name}</PopoverTrigger>
<PopoverContent><Calendar mode="single" selected={value} onSelect={set} /></PopoverContent></Popover>;`;

const form = (fields, isValid, complaint = "Not yet") => `return <form className="grid" onSubmit={(event) => {
event.preventDefault(); if (${isValid}) save(); else toast.error("${complaint}"); }}>${fields}<button>Send</button></form>;`;
const NOTE = '<input aria-label="Note" />';
const ACCOUNTS = '<option value="">-</option><option>Cash</option><option>Bank</option>';

const PAGES = {
  "a question after a number": `return <button onClick={() => Number(prompt("How many?")) > 0 && save()}>Restock</button>;`,
  "the person's position": `return <button onClick={() => navigator.geolocation.getCurrentPosition(({ coords }) => coords.latitude && save())}>Clock in</button>;`,
  "a word to confirm with": `return <div><label>Digite "ZERAR"<input {...typed(setA)} /></label><button disabled={a !== "ZERAR"} onClick={save}>Zerar</button></div>;`,
  "a combobox": form(
    `${NOTE}<Popover><PopoverTrigger role="combobox">{a || "Client"}</PopoverTrigger><PopoverContent><Command><CommandList>
<CommandItem onSelect={setA}>Ann</CommandItem></CommandList></Command></PopoverContent></Popover>`,
    "a",
  ),
  "suggestions that follow typing": form(
    `<input placeholder="Search clients" onChange={({ target }) => void setTimeout(() => setB(target.value), 300)} />
{b && !a && "Ann Marsh".includes(b) && <p className="cursor-pointer" onClick={() => setA("Ann")}>Ann Marsh</p>}${NOTE}`,
    "a",
  ),
  "tags that Enter adds": form(
    `<input aria-label="Skills" onKeyDown={(event) => { event.preventDefault(); setA(event.currentTarget.value); }} />${NOTE}`,
    "a",
  ),
  "a line that a button adds": form(
    `<input aria-label="Item" {...typed(setB)} /><button type="button" onClick={() => setA(b)}>Add</button>`,
    "a",
  ),
  "a button above a page of settings": `return <main><button onClick={() => a && save()}>Save changes</button><input aria-label="Firm" {...typed(setA)} />
<button>Billing</button><button>Add a contact</button><button>Add a branch</button></main>;`,
  stars: form(
    `<div className="flex">{[1, 2, 3].map((count) => <Star key={count} onClick={() => setA(count)} />)}</div>${NOTE}`,
    "a",
  ),
  "two days from popovers": form(`{day("Arrive", a, setA)}{day("Leave", b, setB)}${NOTE}`, "a && b > a"),
  "a day outside a form": `return <div>${NOTE}{day("When", a, setA)}<button onClick={() => a && save()}>Book</button></div>;`,
  "two accounts that must differ": form(
    `<select aria-label="From" {...typed(setA)}>${ACCOUNTS}</select><select aria-label="To" {...typed(setB)}>${ACCOUNTS}</select>`,
    "a && b && a !== b",
  ),
  "a local phone number": form(
    '<input aria-label="Phone" type="tel" placeholder="07XX XXX XXX" {...typed(setA)} />',
    "/^07\\d{8}$/.test(a)",
  ),
  "a second tab": form(
    `<Tabs defaultValue="name"><TabsList><TabsTrigger value="name">Name</TabsTrigger><TabsTrigger value="cost">Cost</TabsTrigger></TabsList>
<TabsContent value="name"><input aria-label="Title" {...typed(setA)} /></TabsContent>
<TabsContent value="cost"><input aria-label="Cost" {...typed(setB)} /></TabsContent></Tabs>`,
    "a && b",
  ),
  "a till that waits for enough cash": `return <div><input aria-label="Cash" type="number" {...typed(setA)} /><button disabled={a < 45} onClick={save}>Finish</button></div>;`,
  "a least amount": form(
    '<input aria-label="Amount" type="number" {...typed(setA)} />',
    "Number(a) >= 1500",
    "The least deposit is KES 1,500",
  ),
};

const IMPORTS = `import { Star } from "lucide-react";
import { Command, CommandItem, CommandList } from "@/components/ui/command";
import { Tabs, TabsContent, TabsList, TabsTrigger } from "@/components/ui/tabs";
import { Popover, PopoverContent, PopoverTrigger } from "@/components/ui/popover";\n`;
const SAVE = `function save() {
  (supabase as any).from("log").insert({}).then(() => toast.success("Sent"));
}`;
const SQL = `create table log (id serial primary key);
alter table log enable row level security;
create policy adds on log for insert with check (true);`;

const names = Object.keys(PAGES);
let report: Awaited<ReturnType<typeof check>>;

beforeAll(async () => {
  const pages = names.map((name, at) => [`/${at}`, `${STATE}\n${SAVE}\n${PAGES[name]}`]);
  const { tree, ...app } = appOfPages(Object.fromEntries(pages), databaseFiles(SQL));
  const files = names.map((_, at) => `src/components/Page${at}.tsx`);
  const withImports = Object.fromEntries(files.map((file) => [file, IMPORTS + tree.text(file)]));
  report = await check(previews, { ...app, tree: tree.with(withImports) });
}, 300_000);

const movesOn = (name) => report.map.graph.moves.filter(({ route }) => route === `/${names.indexOf(name)}`);

test.each(names)("a save is reached behind %s", (name) => {
  expect(movesOn(name).flatMap(({ trace }) => trace?.results ?? [])).toContain("POST log");
});

test("a page of settings is sent with the button that says Save", () => {
  const forms = movesOn("a button above a page of settings").filter(({ kind }) => kind === "form");
  expect(forms[0]).toMatchObject({ name: "Save changes", trace: { ending: "sent" } });
});

test("none of them is taken for a fault", () => {
  expect(report.verified, report.text).toBe(true);
});

test("a calendar's plain days are one move", async () => {
  const page = `const [day, setDay] = useState<Date>();
return <main><Calendar mode="single" selected={day} onSelect={setDay} /><p>{day ? "Nothing is booked" : ""}</p></main>;`;
  const { use } = await check(previews, appOfPages({ "/": page }));
  expect(use.thingsTried).toBeGreaterThan(2);
  expect(use.thingsTried).toBeLessThan(15);
});

test("a form that grows at each click is left after a few sizes", async () => {
  const page = `const [count, setCount] = useState(0);
return <main><input aria-label="Firm" />{[..."abcdefghijklmnop"].slice(0, count).map((name) => <input key={name} aria-label={name} />)}
<button onClick={() => setCount(count + 1)}>More</button></main>;`;
  const { map } = await check(previews, appOfPages({ "/": page }));
  const sizes = new Set(map.graph.moves.flatMap(({ kind, key }) => (kind === "form" ? [key] : [])));
  expect(sizes.size).toBeGreaterThan(1);
  expect(sizes.size).toBeLessThan(9);
});
