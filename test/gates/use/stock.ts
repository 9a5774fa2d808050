// A model-written stock list with a search, a form that adds and edits, and a sign-out. Tests change one thing in it.
import { expect } from "vitest";
import { check } from "../../preview/apps.ts";
import { databaseFiles } from "../../support/database-files.ts";
import { appOfPages } from "./pages.ts";

const SQL = `create table items (id serial primary key, name text not null, note text, price numeric(10, 2), kind text, is_sold boolean not null default false,
  user_id uuid not null default auth.uid() references auth.users);
alter table items enable row level security;
create policy own on items to authenticated using (user_id = auth.uid());
create table profiles (id uuid primary key references auth.users, shop text);
alter table profiles enable row level security;
create function welcome() returns trigger language plpgsql security definer set search_path = '' as $$
begin insert into public.profiles values (new.id, new.raw_user_meta_data ->> 'shop'); return new; end $$;
create trigger welcome after insert on auth.users for each row execute function welcome();`;

const SIGN_UP = `const navigate = useNavigate();
async function join(form: FormData) {
  const [email, password, shop] = ["email", "password", "shop"].map((name) => String(form.get(name)));
  await supabase.auth.signUp({ email, password, options: { data: { shop } } });
  navigate("/");
}
return <form action={join}><input name="shop" aria-label="Laden" required /><input name="email" aria-label="E-Mail" type="email" required />
<input name="password" aria-label="Passwort" type="password" required /><button>Los</button></form>;`;

const STOCK = `const items = () => (supabase as any).from("items");
const BLANK = { name: "", note: "", price: "", kind: "tool" };
const [isIn, setIn] = useState<boolean>();
const [rows, setRows] = useState<any[]>([]);
const [words, setWords] = useState("");
const [draft, setDraft] = useState<any>(BLANK);
const [isOpen, setOpen] = useState(false);
async function load() {
  const { session } = (await supabase.auth.getSession()).data;
  setIn(session !== null);
  setRows(session ? ((await items().select().ilike("name", "%" + words + "%").order("id").limit(50)).data ?? []) : []);
}
useEffect(() => void load(), [words]);
function edit(row: any) { setDraft({ ...row, note: row.note ?? "", price: row.price ?? "" }); setOpen(true); }
function add() { setDraft(BLANK); setOpen(true); }
async function save(event: any) {
  event.preventDefault();
  const values = { name: draft.name, note: draft.note || null, price: draft.price === "" ? null : Number(draft.price), kind: draft.kind };
  const { error } = await (draft.id ? items().update(values).eq("id", draft.id) : items().insert(values));
  if (error) return toast.error("Nicht gespeichert");
  setOpen(false);
  await load();
}
async function remove(row: any) { await items().delete().eq("id", row.id); await load(); }
async function leave() { await supabase.auth.signOut(); await load(); }
const bound = (name: string) => ({ name, value: draft[name], onChange: (event: any) => setDraft({ ...draft, [name]: event.target.value }) });
if (isIn === false) return <Navigate to="/in" />;
return <main><h1>Lager</h1><header><button onClick={leave}>Abmelden</button><button onClick={add}>Neu</button></header>
<div><input type="search" aria-label="Finden" value={words} onChange={(event) => setWords(event.target.value)} /></div>
<ul>{rows.map((row) => <li key={row.id}><p>{row.name}</p><p>{row.price}</p>
<button onClick={() => edit(row)}>Ändern</button><button onClick={() => remove(row)}>Löschen</button></li>)}</ul>
<Dialog open={isOpen} onOpenChange={setOpen}><DialogContent><DialogTitle>Artikel</DialogTitle>
<form onSubmit={save} className="grid"><input aria-label="Bezeichnung" required {...bound("name")} /><textarea aria-label="Notiz" {...bound("note")} />
<input aria-label="Preis" type="number" step="0.01" {...bound("price")} />
<select aria-label="Art" {...bound("kind")}><option value="part">Teil</option><option value="tool">Werkzeug</option></select>
<button>Speichern</button></form></DialogContent></Dialog></main>;`;

export function stockApp(from = "", to = "") {
  expect(STOCK + SIGN_UP).toContain(from);
  const [stock, signUp] = [STOCK, SIGN_UP].map((page) => page.replace(from, () => to));
  return appOfPages({ "/": stock, "/in": signUp }, databaseFiles(SQL));
}

/** Gives a function that checks an edit of the sound app. */
export function stockEdits(previews) {
  const head = stockApp();
  let first: ReturnType<typeof check> | undefined;
  return async (from, to) => {
    first ??= check(previews, head);
    const { map, verified, text, use } = await first;
    expect({ verified, warnings: use.warnings ?? [] }, text).toEqual({ verified: true, warnings: [] });
    return check(previews, stockApp(from, to), { base: head.tree, earlier: structuredClone(map) });
  };
}
