// Parts of a page that look like what was tried already, and aren't.
import { expect, test } from "vitest";
import { appWith, check, previewsForFile } from "../../preview/apps.ts";
import { databaseFiles } from "../../support/database-files.ts";
import { appOfPages, faultsByRoute } from "./pages.ts";

const previews = previewsForFile();

test("each choice of a dialog with no form is saved, and the last of many tabs is opened", async () => {
  const names = [..."ABCDEFGHIJKL"];
  const report = await check(
    previews,
    appOfPages({
      "/dialog": `const [kind, setKind] = useState("tea");
const prices: any = { tea: { cents: 3 }, milk: { cents: 2 } };
const save = () => localStorage.setItem("price", prices[kind].cents);
return <Dialog><DialogTrigger>Order</DialogTrigger><DialogContent aria-describedby={undefined}>
  <DialogTitle>New order</DialogTitle><input aria-label="Name" />
  <select aria-label="Kind" onChange={(event) => setKind(event.target.value)}>
    <option>tea</option><option>milk</option><option>juice</option>
  </select>
  <button onClick={save}>Save</button><button onClick={() => toast("Nothing was saved")}>Cancel</button>
</DialogContent></Dialog>;`,
      "/tabs": `const [tab, setTab] = useState("");
const panels: any = { ${names.slice(0, -1).map((name) => `${name}: () => <p>About ${name}</p>`)}, L: () => panels.M.title };
return <main><div>{${JSON.stringify(names)}.map((name) => <button key={name} onClick={() => setTab(name)}>Tab {name}</button>)}</div>
  {tab && panels[tab]()}</main>;`,
    }),
  );
  expect(faultsByRoute(report), report.text).toEqual({
    "/dialog": expect.stringContaining("'cents'"),
    "/tabs": expect.stringContaining("'title'"),
  });
});

test("a menu that only a phone shows is used, and what follows is in a wide window again", async () => {
  const report = await check(
    previews,
    appOfPages({
      "/": `const [isOpen, setOpen] = useState(false);
const cart: any = {};
return <main><button className="md:hidden" onClick={() => setOpen(true)}>Menu</button>
  {isOpen && <button onClick={() => cart.open()}>Cart</button>}
  <button onClick={() => innerWidth < 400 && cart.shrink()}>Zoom</button>
  <button onClick={() => innerWidth < 400 && cart.shrink()}>Print</button></main>;`,
    }),
  );
  expect(report.use.faults, report.text).toMatchObject([
    { steps: [{ goto: "/" }, { phone: true }, { click: "Menu" }, { click: "Cart" }] },
  ]);
});

test("selects that each bring the next are filled to the end, as are those of a dialog", async () => {
  const select = (name) =>
    `<select aria-label="${name}" value={chosen.${name} ?? ""} onChange={(event) => choose({ ...chosen, ${name}: event.target.value })}><option value="">Choose</option><option>One</option></select>`;
  const state = "const [chosen, choose] = useState<any>({});";
  const report = await check(
    previews,
    appOfPages({
      "/book": `${state}
return <div>${select("service")}${select("day")}{chosen.day && chosen.service && ${select("doctor")}}{chosen.doctor && ${select("room")}}
  {chosen.room && ${select("time")}}<button disabled={!chosen.time} onClick={() => chosen.slot.start}>Book</button></div>;`,
      "/assign": `${state}
return <Dialog><DialogTrigger>Assign</DialogTrigger><DialogContent aria-describedby={undefined}><DialogTitle>Assign</DialogTitle>
  <button onClick={() => chosen.driver && chosen.state && chosen.order.id}>Save</button>${select("driver")}${select("state")}</DialogContent></Dialog>;`,
    }),
  );
  expect(faultsByRoute(report), report.text).toEqual({
    "/book": expect.stringContaining("'start'"),
    "/assign": expect.stringContaining("'id'"),
  });
});

test.each([
  ["an update", 'from("staff").update({ is_active: false }).in("id", staff!.map(({ id }) => id))'],
  ["a function", 'rpc("dismiss_staff")'],
])("an admin who takes their own role away by %s is relieved by another", async (_, call) => {
  const sql = `create table staff (id uuid primary key references auth.users, is_active boolean not null default true);
create table notes (id serial primary key);
create function is_staff() returns boolean language sql security definer as $$ select exists (select from staff where id = auth.uid() and is_active) $$;
create function note_staff_visit() returns void language sql security definer as $$ insert into notes default values $$;
create function dismiss_staff() returns void language sql security definer as $$ update staff set is_active = false where is_staff() $$;
alter table staff enable row level security;
alter table notes enable row level security;
create policy own on staff to authenticated using (id = auth.uid() or is_staff());
create policy staff on notes to authenticated using (is_staff());`;
  const pages = {
    "/": `const [staff, setStaff] = useState<any[]>();
useEffect(() => void supabase.auth.getSession().then(async ({ data }) => setStaff((data.session && (await supabase.from("staff").select().eq("is_active", true)).data) || [])), []);
useEffect(() => void (staff?.length && supabase.rpc("note_staff_visit").then()), [staff]);
const dismiss = async () => { await supabase.${call}; location.reload(); };
return staff?.length ? <main><button onClick={dismiss}>Dismiss</button><button onClick={() => staff[0].report.total}>Report</button></main> : <button onClick={() => supabase.auth.signInWithPassword({ email: "a@example.com", password: "" })}>For staff</button>;`,
  };
  const report = await check(previews, appOfPages(pages, databaseFiles(sql)));
  expect(faultsByRoute(report), report.text).toEqual({ "/": expect.stringContaining("'total'") });
});

test("a part of a long dialog is sent with each choice, and one that the table refuses fails among made-up rows too", async () => {
  const sql = `create table tickets (id serial primary key, title text not null, status text not null check (status in ('open', 'Done')));
alter table tickets enable row level security;
create policy open on tickets to anon, authenticated using (true);`;
  const page = `const tickets = () => (supabase as any).from("tickets");
const [rows, setRows] = useState<any[]>([]);
const [status, setStatus] = useState("open");
useEffect(() => void tickets().select().order("id").limit(5).then(({ data }: any) => setRows(data)), []);
const update = async (id: number) => (await tickets().update({ status }).eq("id", id)).error && toast.error("Not saved");
return <main><h1>Tickets</h1>{rows.map((row) => <Dialog key={row.id}><DialogTrigger>Details</DialogTrigger><DialogContent aria-describedby={undefined}>
  <DialogTitle>Ticket</DialogTitle>
  <div><select aria-label="Status" onChange={(event) => setStatus(event.target.value)}><option>open</option><option>done</option></select>
  <button onClick={() => update(row.id)}>Update</button></div>
  <input aria-label="Message" />{["Send", "Call", "Assign"].map((name) => <button key={name} onClick={() => toast(name)}>{name}</button>)}
</DialogContent></Dialog>)}</main>;`;
  const report = await check(previews, appOfPages({ "/": page }, databaseFiles(sql)));
  expect(faultsByRoute(report), report.text).toEqual({ "/": expect.stringContaining("the table refuses") });
});

test("a frame's button is used on two pages, and a shared button that each page gives a job is used on all", async () => {
  const frame = `export const Frame = ({ onAdd }: any) => <div><div><div><div><div><div>
<button onClick={() => document.body.classList.toggle("dark")}>Theme</button><button onClick={onAdd}>Add</button></div></div></div></div></div></div>;`;
  const names = [..."abcde"];
  const pages = names.map(
    (name) => `export const Page${name} = () => <Frame onAdd={() => toast("Added to ${name}")} />;`,
  );
  const { map, text } = await check(
    previews,
    appWith({
      "src/components/Frame.tsx": frame,
      "src/components/Pages.tsx": `import { toast } from "sonner";\nimport { Frame } from "./Frame";\n${pages.join("\n")}`,
      "src/App.tsx": `import { Route, Routes } from "react-router";\nimport * as Pages from "@/components/Pages";
export default () => <Routes><Route path="/" element={<h1>Start</h1>} />${names.map((name) => `<Route path="/${name}" element={<Pages.Page${name} />} />`).join("")}</Routes>;`,
    }),
  );
  const uses = (name) => map.graph.moves.filter((move) => move.name === name && move.trace).length;
  expect([uses("Theme"), uses("Add"), text]).toEqual([2, 5, expect.not.stringContaining("Not tried")]);
});
