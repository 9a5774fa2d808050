// Faults in what a form saves and in what the page then shows, each beside its sound twin.
import { expect, test } from "vitest";
import { check, previewsForFile } from "../../preview/apps.ts";
import { databaseFiles } from "../../support/database-files.ts";
import { appOfPages, faultsByRoute } from "./pages.ts";

const previews = previewsForFile();

const says = (pattern) => expect.stringMatching(pattern);

/** Each page has a table of its own, which `TABLE` stands for. */
async function faultsOf(columns, pages, sql = "") {
  const tables = Object.keys(pages).map(
    (name) => `create table public.${name} (id bigint generated always as identity primary key, ${columns});
alter table public.${name} enable row level security;
create policy anyone on public.${name} for all to anon, authenticated using (true) with check (true);`,
  );
  const bodies = Object.entries(pages).map(([name, body]) => [
    `/${name}`,
    body.replaceAll("TABLE", `(supabase as any).from("${name}")`),
  ]);
  const app = appOfPages(Object.fromEntries(bodies), databaseFiles(tables.join("\n") + sql));
  const report = await check(previews, app);
  return [faultsByRoute(report), report.text];
}

const LIST = `const [rows, setRows] = useState<any[]>([]);
const load = () => TABLE.select().order("id").limit(20).then(({ data }: any) => setRows(data));
useEffect(() => void load(), []);`;
const TITLE = '<input name="title" aria-label="Title" required';

const adding = (fields, values, shown = "") => `${LIST}
async function add(form: FormData) { await TABLE.insert({ title: form.get("title"), ${values} }); await load(); }
return <main><form action={add}>${TITLE} />${fields}<button>Add</button></form>
{rows.map((row) => <p key={row.id}>{row.title} ${shown}</p>)}</main>;`;

const editing = (field, values) => `${LIST}
const [row, setRow] = useState<any>();
const valuesOf = (form: FormData) => ({ title: form.get("title"), ${field.saved} });
async function add(form: FormData) { await TABLE.insert(valuesOf(form)); await load(); }
async function save(form: FormData) { await TABLE.update(${values}).eq("id", row.id); await load(); setRow(undefined); }
if (row) return <form key="edit" action={save}>${TITLE} defaultValue={row.title} /><input ${field.input} defaultValue={${field.opened}} /><button>Save</button></form>;
return <main><form action={add}>${TITLE} /><input ${field.input} /><button>Add</button></form>
{rows.map((one) => <p key={one.id}>{one.title} <button onClick={() => setRow(one)}>Edit</button></p>)}</main>;`;

test("a field that is named for a column, and that the save leaves out, is a fault", async () => {
  const fields = `<label><input type="checkbox" name="helmet" /> I need a helmet</label>
<label><input type="checkbox" name="terms" /> I accept the terms</label><input name="phone" type="tel" aria-label="Your number" />`;
  const [helmet, phone] = ['helmet: form.has("helmet"),', 'phone: form.get("phone"),'];
  const [faults, text] = await faultsOf(
    "title text not null, helmet bool not null default false, phone text",
    {
      tick: adding(fields, phone),
      number: adding(fields, helmet),
      whole: adding(fields, helmet + phone),
    },
  );
  expect(faults, text).toEqual({
    "/tick": says(/"Add" doesn't keep "I need a helmet": .* leaves out the column "helmet"/),
    "/number": says(/"Add" doesn't keep "Your number"/),
  });
});

test("an edit that drops a date is a fault", async () => {
  const due = {
    input: 'name="day" type="date" aria-label="Day" required',
    saved: 'due: form.get("day")',
    opened: "row.due",
  };
  const [faults, text] = await faultsOf("title text not null, due date not null", {
    dropped: editing(due, '{ title: form.get("title") }'),
    kept: editing(due, "valuesOf(form)"),
  });
  expect(faults, text).toEqual({ "/dropped": says(/"Save" doesn't keep "Day": the request leaves it out/) });
});

const START = 'name="start" type="datetime-local" aria-label="Start" required';
const AS_INSTANT = 'starts_at: new Date(String(form.get("start"))).toISOString()';

test("a time that is shown in another zone than it was typed in is a fault, unless the page says so", async () => {
  const local = "{new Date(row.starts_at).toLocaleString()}";
  const utc = "{row.starts_at.slice(11, 16)}";
  const page = (saved, shown) => adding(`<input ${START} />`, saved, shown);
  const [faults, text] = await faultsOf("title text not null, starts_at timestamptz not null", {
    stored: page('starts_at: form.get("start")', local),
    shown: page(AS_INSTANT, utc),
    sound: page(AS_INSTANT, local),
    plain: page('starts_at: form.get("start")', utc),
    named: page(AS_INSTANT, `${utc} UTC`),
  });
  expect(faults, text).toEqual({
    "/stored": says(/West of UTC the time 10:15 is shown as 0[23]:15/),
    "/shown": says(/West of UTC the time 10:15 is shown as 1[78]:15/),
  });
});

test("a form that opens with another time than it saved is a fault", async () => {
  const page = (opened) => editing({ input: START, saved: AS_INSTANT, opened }, "valuesOf(form)");
  const [faults, text] = await faultsOf("title text not null, starts_at timestamptz not null", {
    moved: page("row.starts_at.slice(0, 16)"),
    local: page('new Date(row.starts_at).toLocaleString("sv").slice(0, 16).replace(" ", "T")'),
  });
  expect(faults, text).toEqual({
    "/moved": says(/"Start" is saved as \S+T10:15, and the form then opens with \S+T1[78]:15/),
  });
});

test("a total or a button that stays as it was until a reload is a fault", async () => {
  const totalled = (then) => `${LIST}
const [count, setCount] = useState(0);
const recount = () => TABLE.select("id", { count: "exact", head: true }).then((reply: any) => setCount(reply.count));
useEffect(() => void recount(), []);
async function add(form: FormData) { await TABLE.insert({ title: form.get("title") }); await load(); ${then} }
return <main><h2>Orders so far: {count}</h2><form action={add}>${TITLE} /><button>Add</button></form>
{rows.map((row) => <p key={row.id}>{row.title}</p>)}</main>;`;
  const closing = (then) =>
    adding(
      "",
      "",
      `{!row.done && <button onClick={() => TABLE.update({ done: true }).eq("id", row.id).then(${then})}>Finish</button>}`,
    );
  const [faults, text] = await faultsOf("title text not null, done bool not null default false", {
    stale: totalled(""),
    fetched: totalled("await recount();"),
    counted: totalled("setCount(count + 1);"),
    offered: closing("() => {}"),
    closed: closing("load"),
  });
  expect(faults, text).toEqual({
    "/stale": says(/reads "Orders so far: \d+" until a reload makes it "Orders so far: \d+"/),
    "/offered": says(/After "Finish" the change is stored, and the page goes on offering it until a reload/),
  });
});

test("an upload that works only once is a fault", async () => {
  const uploading = (key, options = "") => `async function send(file?: File) {
  const { error } = await supabase.storage.from("pictures").upload(${key}, file!${options});
  error ? toast.error(error.message) : toast.success("Uploaded");
}
return <input type="file" aria-label="Picture" onChange={(event) => send(event.target.files?.[0])} />;`;
  const sql = `insert into storage.buckets (id, name, public) values ('pictures', 'pictures', true);
create policy see on storage.objects for select using (bucket_id = 'pictures');
create policy add on storage.objects for insert with check (bucket_id = 'pictures');
create policy replace on storage.objects for update using (bucket_id = 'pictures' and name = 'logo');`;
  const [faults, text] = await faultsOf(
    "title text",
    {
      fixed: uploading('"avatar"'),
      denied: uploading('"cover"', ", { upsert: true }"),
      replaced: uploading('"logo"', ", { upsert: true }"),
      drawn: uploading("crypto.randomUUID()"),
    },
    sql,
  );
  expect(faults, text).toEqual({
    "/fixed": says(/Only the first upload works/),
    "/denied": says(/Only the first upload works/),
  });
});

test("a role's change of another's row that no policy allows is a fault, though members can change their own", async () => {
  const sql = (
    more,
  ) => `create table public.user_roles (user_id uuid primary key references auth.users, role text not null check (role in ('staff')));
alter table public.user_roles enable row level security;
create policy own on public.user_roles for select to authenticated using (user_id = auth.uid());
create function public.is_staff() returns bool language sql stable as $$ select exists (select from public.user_roles where user_id = auth.uid() and role = 'staff') $$;
create table public.bookings (id bigint generated always as identity primary key, user_id uuid not null default auth.uid() references auth.users, title text not null, done bool not null default false);
alter table public.bookings enable row level security;
create policy own on public.bookings for all to authenticated using (user_id = auth.uid());
create policy seen on public.bookings for select to authenticated using (public.is_staff()); ${more}`;
  const toggle = (name) =>
    `{row.done ? "closed" : "open"} <button onClick={() => TABLE.update({ done: !row.done }).eq("id", row.id).then(load)}>${name}</button>`;
  const pages = Object.entries({
    "/": adding("", "", toggle("Cancel")),
    "/desk": `${LIST} const [isStaff, setStaff] = useState(false);
useEffect(() => void (supabase as any).rpc("is_staff").then(({ data }: any) => setStaff(data)), []);
return isStaff ? <main>{rows.map((row) => <p key={row.id}>{row.title} ${toggle("Hand out")}</p>)}</main> : <h1>For staff</h1>;`,
    "/join": `return <form action={async (form) => void (await supabase.auth.signUp({ email: String(form.get("email")), password: String(form.get("password")) }))}>
<input name="email" aria-label="Email" type="email" required /><input name="password" aria-label="Password" type="password" required /><button>Register</button></form>;`,
  }).map(([path, body]) => [
    path,
    body
      .replaceAll("TABLE", '(supabase as any).from("bookings")')
      .replace("setRows(data)", "setRows(data ?? [])"),
  ]);
  const checked = (more) => check(previews, appOfPages(Object.fromEntries(pages), databaseFiles(sql(more))));
  const lacking = await checked("");
  expect(faultsByRoute(lacking), lacking.text).toEqual({
    "/desk": says(/no policy lets the role change another's row/),
  });
  const sound = await checked(
    "create policy kept on public.bookings for update to authenticated using (public.is_staff());",
  );
  expect(faultsByRoute(sound), sound.text).toEqual({});
});

test("an edit after which a function turns down what the page sends is a fault, unless it is a refusal that the page explains", async () => {
  const page = (
    then,
  ) => `const send = () => supabase.functions.invoke("mail", { body: { time: "9:00 - 10:00" } }).then(${then});
return <button onClick={send}>Book</button>;`;
  const app = (rule, then, status = 400) =>
    appOfPages(
      { "/": page(then) },
      {
        ...databaseFiles("select;"),
        "supabase/functions/mail/index.ts": `const headers = { "access-control-allow-origin": "*", "access-control-allow-headers": "*" };
Deno.serve(async (request) => {
  if (request.method !== "POST") return new Response(null, { headers });
  const isSound = ${rule}.test((await request.json()).time);
  return Response.json(isSound ? {} : { error: "Invalid time" }, { status: isSound ? 200 : ${status}, headers });
});`,
      },
    );
  const edited = async (then, status) => {
    const head = app("/^[\\d: -]+$/", then, status);
    const since = { base: head.tree, earlier: (await check(previews, head)).map };
    return faultsByRoute(await check(previews, app("/^[\\d:]+$/", then, status), since));
  };
  expect(await edited('() => toast.success("Booked")')).toEqual({
    "/": says(/"mail" took this call from the page. Now it answers 400 Invalid time/),
  });
  const explains = '({ error }) => error && toast.error("Choose another time")';
  expect(await edited(explains)).toEqual({});
  expect(await edited(explains, 500)).toEqual({ "/": says(/Now it answers 500 .* or answer 400/) });
});
