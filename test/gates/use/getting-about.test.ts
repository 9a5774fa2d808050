// Faults in parts of an app that are easy not to get to.
import { expect, test } from "vitest";
import { check, previewsForFile } from "../../preview/apps.ts";
import { databaseFiles } from "../../support/database-files.ts";
import { appOfPages, faultsByRoute } from "./pages.ts";

const previews = previewsForFile();

const says = (pattern) => expect.stringMatching(pattern);

const ROLES = `create table user_roles (user_id uuid primary key references auth.users, role text not null check (role in ('admin', 'manager')));
create table notes (id serial primary key, body text);
alter table user_roles enable row level security;
alter table notes enable row level security;
create policy own on user_roles for select to authenticated using (user_id = auth.uid());
create policy staff on notes for select to authenticated using (exists (select from user_roles where role in ('admin', 'manager') and user_id = auth.uid()));`;

const WITH_ROLE = `const [role, setRole] = useState<string>();
useEffect(() => void supabase.auth.getSession().then(async ({ data }) =>
  setRole((data.session && (await (supabase as any).from("user_roles").select()).data[0]?.role) ?? "")), []);
if (role === undefined) return <p>Wait</p>;`;

const SIGN_IN = `return <form action={async (form) => void (await supabase.auth.signInWithPassword({ email: String(form.get("email")), password: String(form.get("password")) }))}>
<input name="email" aria-label="Email" type="email" required /><input name="password" aria-label="Password" type="password" required /></form>;`;

test("each person gets past a choice that covers every page, as the first did", async () => {
  const walled = (page) => `const [branch, setBranch] = useState(localStorage.getItem("branch"));
const [picked, setPicked] = useState("");
const choose = (name: string) => { localStorage.setItem("branch", name); setBranch(name); };
${WITH_ROLE}
return <main><button onClick={() => choose("")}>Change branch</button>${page}
{!branch && <div className="fixed inset-0 bg-white" role="dialog" aria-modal="true" aria-label="Branch"><button onClick={() => setPicked("north")}>North</button>
{picked && <button onClick={() => choose(picked)}>Enter</button>}</div>}</main>;`;
  const app = appOfPages(
    {
      "/": walled("<h1>Start</h1>"),
      "/desk": walled(
        "{role && <button onClick={() => (window as any).ledger.close()}>Close the day</button>}",
      ),
      "/in": SIGN_IN,
    },
    databaseFiles(ROLES),
  );
  const report = await check(previews, app);
  expect(faultsByRoute(report), report.text).toEqual({ "/desk": says(/reading 'close'/) });
});

test("a role that is shut out of a page is a fault while its menu still leads there", async () => {
  const app = (invited, admitted) =>
    appOfPages(
      {
        "/": `${WITH_ROLE} return <main><h1>Start</h1>{${invited} && <Link to="/desk">Desk</Link>}</main>;`,
        "/desk": `${WITH_ROLE} return ${admitted} ? <h1>Desk</h1> : <Navigate to="/" />;`,
        "/in": SIGN_IN,
      },
      databaseFiles(ROLES),
    );
  const [ANY, ADMIN] = ["role", 'role === "admin"'];
  const head = app(ANY, ANY);
  const since = { base: head.tree, earlier: (await check(previews, head)).map };
  const halfDone = await check(previews, app(ANY, ADMIN), since);
  expect(faultsByRoute(halfDone), halfDone.text).toEqual({ "/": says(/\/desk let this role in/) });
  const whole = await check(previews, app(ADMIN, ADMIN), since);
  expect(faultsByRoute(whole), whole.text).toEqual({});
});

test.each([
  [
    "table",
    (cells) => `<table><tbody>{rows.map((row) => <tr key={row.id}><td>${cells}</td></tr>)}</tbody></table>`,
  ],
  ["list of cards", (cells) => `<div>{rows.map((row) => <div key={row.id}><div>${cells}</div></div>)}</div>`],
])("each choice of a select in a %s is tried, though the page has a search field", async (_, listed) => {
  const select = `{row.title} <select aria-label="Status" defaultValue={row.status} onChange={(event) => change(row.id, event.target.value)}>
<option>new</option><option>packed</option><option>sent</option></select>`;
  const page = `const [all, setAll] = useState<any[]>([]); const [search, setSearch] = useState(""); const [kind, setKind] = useState("any");
const orders = () => (supabase as any).from("orders");
useEffect(() => void orders().select().order("id").limit(9).then(({ data }: any) => setAll(data)), []);
const rows = all.filter((row) => row.title.includes(search) && ["any", row.status].includes(kind));
const change = (id: number, status: string) => orders().update({ status }).eq("id", id).then(() => {});
return <main><input aria-label="Search" onChange={(event) => setSearch(event.target.value)} />
<select aria-label="Show" onChange={(event) => setKind(event.target.value)}><option>any</option><option>new</option><option>lost</option></select>${listed(select)}</main>;`;
  const sql = `create table orders (id serial primary key, title text not null, status text not null default 'new');
alter table orders enable row level security;
create policy anyone on orders for all to anon using (true) with check (true);
create function stamp() returns trigger language plpgsql as $$ begin insert into shipments values (new.id); return new; end $$;
create trigger stamp before update on orders for each row when (new.status = 'sent') execute function stamp();
insert into orders (title) values ('Tea'), ('Jam');`;
  const report = await check(previews, appOfPages({ "/": page }, databaseFiles(sql)));
  expect(report.use.faults, report.text).toMatchObject([
    { message: says(/Updating "orders" fails/), steps: [{ goto: "/" }, { fill: "Status", with: "sent" }] },
  ]);
});

test("a dialog that both adds and edits, with one button, is sent in both ways", async () => {
  const page = `const [notes, setNotes] = useState<string[]>(JSON.parse(localStorage.getItem("notes") ?? "[]"));
const [place, setPlace] = useState<number>();
function save(form: FormData) {
  const all = place === -1 ? [...notes, String(form.get("note"))] : (notes as any).replace(place, form.get("note"));
  localStorage.setItem("notes", JSON.stringify(all)); setNotes(all); setPlace(undefined);
}
return <main><button onClick={() => setPlace(-1)}>New</button>
{notes.map((note, index) => <p key={note}>{note} <button onClick={() => setPlace(index)}>Edit</button></p>)}
<Dialog open={place !== undefined} onOpenChange={() => setPlace(undefined)}><DialogContent><DialogTitle>Note</DialogTitle>
<form action={save}><input name="note" aria-label="Note" required defaultValue={notes[place ?? -1]} /><button>Save</button></form></DialogContent></Dialog></main>;`;
  const report = await check(previews, appOfPages({ "/": page }));
  expect(faultsByRoute(report), report.text).toEqual({ "/": says(/replace is not a function/) });
});

test("a booking form is sent with a day of its open calendar, and one of the times that the day brings up", async () => {
  const booking = (
    table,
    date,
  ) => `const [day, setDay] = useState<Date>(); const [time, setTime] = useState("");
async function book(form: FormData) {
  if (!day || !time) return void toast.error("Choose a day and a time");
  await (supabase as any).from("${table}").insert({ name: form.get("name"), day: ${date}, time });
  setDay(undefined);
  toast.success("Booked");
}
return <form action={book}><input name="name" aria-label="Name" required />
<Calendar mode="single" defaultMonth={new Date(Date.now() + 4e9)} selected={day} onSelect={(chosen) => { setDay(chosen); setTime(""); }} />
{day && <div>{["9:00", "9:30"].map((one) => <button type="button" key={one} onClick={() => setTime(one)}>{one}</button>)}</div>}
<button>Book</button></form>;`;
  const sql = ["early", "sound"].map(
    (table) => `create table ${table} (name text not null, day date not null, time time not null);
alter table ${table} enable row level security;
create policy anyone on ${table} for insert to anon with check (true);`,
  );
  const app = appOfPages(
    {
      "/early": booking("early", "day.toISOString().slice(0, 10)"),
      "/sound": booking("sound", 'day.toLocaleDateString("sv")'),
    },
    databaseFiles(sql.join("\n")),
  );
  const report = await check(previews, app);
  expect(faultsByRoute(report), report.text).toEqual({
    "/early": says(/East of UTC the date \S+ is stored a day off/),
  });
  expect(report.use.coverage.dataCalls).toEqual({ ran: 2, total: 2 });
});

test.each([
  ['"greet"', /runs "greet" .* never ran/],
  ['history.length > 99 ? "wave" : "greet"', /"greet" is part of this change, and no page/],
])("an edit of an Edge Function is unverified if no page got as far as invoke(%s)", async (name, gap) => {
  const app = (reply, rule) =>
    appOfPages(
      { "/": `return <button onClick={() => ${rule} && supabase.functions.invoke(${name})}>Greet</button>;` },
      {
        ...databaseFiles("select;"),
        "supabase/functions/_shared/reply.ts": `export const reply = "${reply}";`,
        "supabase/functions/greet/index.ts": `import { reply } from "../_shared/reply.ts";
Deno.serve(() => new Response(reply, { headers: { "access-control-allow-origin": "*", "access-control-allow-headers": "*" } }));`,
      },
    );
  const edited = async (rule) => {
    const head = app("Hello", rule);
    return check(previews, app("Hi", rule), { base: head.tree, earlier: (await check(previews, head)).map });
  };
  expect(await edited("history.length < 0")).toMatchObject({
    passed: true,
    verified: false,
    unverified: [says(gap)],
  });
  const reached = await edited("history.length > 0");
  expect(reached.verified, reached.text).toBe(true);
});

test("a form by which staff make someone's account gets an address that has none", async () => {
  const page = `${WITH_ROLE}
async function add(form: FormData) {
  const { error } = await supabase.functions.invoke("hire", { body: Object.fromEntries(form) });
  error ? toast.error("Could not add") : toast.success((window as any).team.size);
}
return role ? <form action={add}><input name="email" aria-label="Email" type="email" required />
<input name="password" aria-label="First password" type="password" required /><button>Hire</button></form> : <h1>Start</h1>;`;
  const app = (key) =>
    appOfPages(
      { "/": page, "/in": SIGN_IN },
      {
        ...databaseFiles(ROLES),
        "supabase/functions/hire/index.ts": `import { createClient } from "npm:@supabase/supabase-js@2";
const headers = { "access-control-allow-origin": "*", "access-control-allow-headers": "*" };
Deno.serve(async (request) => {
  if (request.method !== "POST") return new Response(null, { headers });
  try {
    const { auth } = createClient(Deno.env.get("SUPABASE_URL")!, Deno.env.get("${key}")!);
    const { error } = await auth.admin.createUser(await request.json());
    return Response.json({}, { status: error ? 400 : 200, headers });
  } catch (error) {
    console.error(error);
    return Response.json({}, { status: 500, headers });
  }
});`,
      },
    );
  const reached = await check(previews, app("SUPABASE_SERVICE_ROLE_KEY"));
  expect(faultsByRoute(reached), reached.text).toEqual({ "/": says(/reading 'size'/) });
  const keyless = await check(previews, app("SUPABASE_ADMIN_KEY"));
  expect(faultsByRoute(keyless), keyless.text).toEqual({ "/": says(/supabaseKey is required/) });
});

test("an edit is unverified if a new fault came once, and the way to it is another each time", async () => {
  const app = (work) =>
    appOfPages({
      "/": `const [lot] = useState(() => Array.from({ length: 8 }, () => "ghjklmnpqrstvwxz"[crypto.getRandomValues(new Uint8Array(1))[0] % 16]).join(""));
const [isOpen, setOpen] = useState(false);
return <main><button onClick={() => setOpen(true)}>Lots</button>{isOpen && <button onClick={() => ${work}}>{lot}</button>}</main>;`,
    });
  const base = app('toast("Bid")').tree;
  const report = await check(previews, app("(window as any).bids.add()"), { base });
  expect(report, report.text).toMatchObject({
    passed: true,
    unverified: [says(/came once on \/, and its steps couldn't be taken again: .*reading 'add'/)],
  });
});

test("a page that opens only by its link is used all the same", async () => {
  const app = appOfPages(
    {
      "/": `useEffect(() => void Object.assign(window, { isReady: true }), []);
const enter = () => supabase.auth.signInWithOAuth({ provider: "google" });
return <main><h1>Start</h1><Link to="/rota">Rota</Link><button disabled onClick={enter}>Enter</button></main>;`,
      "/rota": `if (!("isReady" in window)) return <Navigate to="/" />;
return <button onClick={() => (window as any).rota.publish()}>Publish</button>;`,
    },
    databaseFiles(
      "create table shifts (id serial primary key); alter table shifts enable row level security;",
    ),
  );
  const { use } = await check(previews, app);
  expect(use.faults.map(({ message }) => message)).toContainEqual(
    expect.stringContaining("reading 'publish'"),
  );
});

test("a picture from another site excuses no blank page that a click leads to", async () => {
  const app = appOfPages({
    "/": `const go = useNavigate();
return <main><img src="https://pictures.example/hero.jpg" alt="Salon" /><button onClick={() => go("/done", { state: 1 })}>Book</button></main>;`,
    "/done": "return history.state?.usr ? null : <h1>Nothing is booked</h1>;",
  });
  expect(faultsByRoute(await check(previews, app))).toEqual({ "/done": expect.stringContaining("blank") });
});
