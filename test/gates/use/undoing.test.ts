// Moves that leave their maker unable to make the rest.
import { expect, test } from "vitest";
import { check, previewsForFile } from "../../preview/apps.ts";
import { databaseFiles } from "../../support/database-files.ts";
import { appOfPages, faultsByRoute } from "./pages.ts";

const previews = previewsForFile();

const SQL = `create table profiles (id uuid primary key references auth.users on delete cascade, state text not null default 'open', seen date);
create table entries (id serial primary key, body text, user_id uuid not null default auth.uid() references auth.users on delete cascade);
alter table profiles enable row level security;
alter table entries enable row level security;
create policy own on profiles to authenticated using (id = auth.uid());
create policy own on entries to authenticated using (user_id = auth.uid());
create function welcome() returns trigger language plpgsql security definer as $$ begin insert into public.profiles (id) values (new.id); return new; end $$;
create trigger welcome after insert on auth.users for each row execute function welcome();
create function cerrar_cuenta() returns void language sql security definer as $$ delete from auth.users where id = auth.uid() $$;`;

const SIGN_IN = `return <form action={async (form) => void (await supabase.auth.signInWithPassword({ email: String(form.get("email")), password: String(form.get("password")) }))}>
<input name="email" aria-label="Email" type="email" required /><input name="password" aria-label="Password" type="password" required /></form>;`;

const GUARDED = `const db = supabase as any;
const [me, setMe] = useState<any>();
const [isOpen, setOpen] = useState(false);
async function load() {
  const { session } = (await supabase.auth.getSession()).data;
  setMe(session && { ...(await db.from("profiles").select().maybeSingle()).data });
}
useEffect(() => void load(), []);
const run = async (query: any, next: () => unknown = load) => ((await query).error ? toast("Not now") : next());
if (me === undefined) return <p>Wait</p>;
if (!me) return <Navigate to="/in" />;
if (me.state === "closed") return <h1>This account is closed</h1>;`;

const CRASH = "() => (window as any).streak.extend()";

const appWhere = (leaving, afterWriting = CRASH) =>
  appOfPages(
    {
      "/": `${GUARDED}
const change = (values: object) => db.from("profiles").update(values).eq("id", me.id);
return <main><h1>Home</h1><button onClick={() => run(${leaving})}>Go ahead</button></main>;`,
      "/diary": `${GUARDED}
return <main><h1>Diary</h1><Link to="/">Home</Link>{me.state === "open" && <button onClick={() => setOpen(true)}>Today</button>}
{isOpen && <button onClick={() => run(db.from("entries").insert({ body: "Dear diary" }), ${afterWriting})}>Write</button>}</main>;`,
      "/in": SIGN_IN,
    },
    databaseFiles(SQL),
  );

const CLOSES = 'change({ state: "closed" })';
const SOUND = '() => toast("Kept")';

test.each([
  ["deletes the account", 'db.rpc("cerrar_cuenta")'],
  ["closes every page", CLOSES],
  ["closes the account and signs out", `${CLOSES}, () => supabase.auth.signOut()`],
  ["takes one button of another page away", 'change({ state: "paused" })'],
])("the rest of an app is used in spite of a button that %s", async (_, leaving) => {
  const report = await check(previews, appWhere(leaving));
  expect(faultsByRoute(report), report.text).toEqual({
    "/diary": expect.stringMatching(/^[^\n]*reading 'extend'/),
  });
  expect(report.use.faults).toHaveLength(1);
});

test.each([CLOSES, 'change({ state: "paused" })'])(
  "an edit of what %s would hide is judged from the map",
  async (leaving) => {
    const head = appWhere(leaving, SOUND);
    const first = await check(previews, head);
    expect(first.verified, first.text).toBe(true);
    const edited = (app) => check(previews, app, { base: head.tree, earlier: first.map });
    const harmless = await edited(appWhere(`${leaving}, () => load()`, '() => toast(["Kept"].join())'));
    expect(harmless.verified, harmless.text).toBe(true);
    const broken = await edited(appWhere(leaving));
    expect(faultsByRoute(broken), broken.text).toEqual({ "/diary": expect.stringContaining("'extend'") });
  },
);

test("an edit after which a save shuts its maker out is refused", async () => {
  const head = appWhere('change({ seen: "2030-01-01" })', SOUND);
  const report = await check(previews, appWhere('change({ seen: "2030-01-01", state: "closed" })', SOUND), {
    base: head.tree,
    earlier: (await check(previews, head)).map,
  });
  expect(faultsByRoute(report), report.text).toEqual({
    "/": expect.stringMatching(
      /^After "Go ahead", .* show only "This account is closed"\. Before this change/,
    ),
  });
});

test("an admin who gives themself a lesser role, whose pages look the same, is relieved by another", async () => {
  const sql = `create table user_roles (user_id uuid primary key references auth.users, role text not null check (role in ('admin', 'clerk')));
create table closings (id serial primary key);
create function is_admin() returns boolean language sql security definer as $$ select exists (select from user_roles where user_id = auth.uid() and role = 'admin') $$;
create function step_down() returns void language sql security definer as $$ update user_roles set role = 'clerk' where user_id = auth.uid() $$;
alter table user_roles enable row level security;
alter table closings enable row level security;
create policy own on user_roles for select to authenticated using (user_id = auth.uid());
create policy staff on closings to authenticated using (is_admin());`;
  const page = `const db = supabase as any;
const [role, setRole] = useState<string>();
useEffect(() => void supabase.auth.getSession().then(async ({ data }) => data.session && setRole((await db.from("user_roles").select()).data[0]?.role)), []);
return <main><h1>Desk</h1>{role === "admin" && <div><button onClick={() => db.rpc("step_down").then(() => setRole("clerk"))}>Step down</button>
<button onClick={() => db.from("closings").insert({}).then()}>Close the day</button></div>}</main>;`;
  const report = await check(previews, appOfPages({ "/": page, "/in": SIGN_IN }, databaseFiles(sql)));
  expect(report.verified, report.text).toBe(true);
});
