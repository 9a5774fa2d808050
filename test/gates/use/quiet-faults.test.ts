// Faults that bring no page down, each beside its sound twin.
import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { check, previewsForFile } from "../../preview/apps.ts";
import { databaseFiles } from "../../support/database-files.ts";
import { appOfPages, faultsByRoute } from "./pages.ts";

const previews = previewsForFile();

const says = (pattern) => expect.stringMatching(pattern);
const kept = ({ map }) => JSON.parse(JSON.stringify(map));
const saving = (work, handling) => `const plan: any = {};
const save = () => { try { ${work} } catch (error: any) { ${handling} } };
return <button onClick={save}>Save</button>;`;

test("a mistake that a handler catches is a fault, and a refusal of the app's own is not", async () => {
  const LOGS = 'console.error("Saving failed:", error); toast.error("Could not save");';
  const report = await check(
    previews,
    appOfPages({
      "/logged": saving("plan.steps.push(1);", LOGS),
      "/shown": saving("plan.store();", "alert(error.message);"),
      "/refused": saving('throw new Error("Choose a plan first");', LOGS),
      "/optional": saving("plan.track();", "console.error(error); toast.success('Saved');"),
    }),
  );
  expect(faultsByRoute(report), report.text).toEqual({
    "/logged": says(/"Could not save", because .*Cannot read properties of undefined \(reading 'push'\)/),
    "/shown": says(/store is not a function/),
  });
  expect(report.use.faults.find(({ route }) => route === "/logged")).toMatchObject({
    file: "src/components/Page0.tsx",
    line: 8,
  });
});

test("a call to the developer's own machine is a fault, and is not made", async () => {
  let calls = 0;
  const server = createServer((_, response) => response.end(String(++calls))).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const origin = `http://localhost:${server.address().port}`;
  const page = `return <button onClick={() => fetch("${origin}/send").catch(() => {})}>Send</button>;`;
  const report = await check(previews, appOfPages({ "/": page }));
  expect(faultsByRoute(report), report.text).toEqual({
    "/": says(`asks ${origin}/send, which for a visitor`),
  });
  expect(calls).toBe(0);
});

test("a missing picture or figure is a fault, also in an app with nothing to click", async () => {
  const picture = (path, more = "") =>
    `return <img src="${path}" alt="Logo" width={40} height={40} ${more} />;`;
  const SVG = '<svg xmlns="http://www.w3.org/2000/svg" />';
  const pages = {
    "/missing": picture("/hero.png"),
    "/case": picture("/Logo.svg"),
    "/source": picture("/src/assets/mark.svg"),
    "/figure": "return <p>Share: {0 / 0} %</p>;",
    "/there": picture("/logo.svg"),
    "/fallback": picture("/photo.png", "onError={() => {}}"),
  };
  const report = await check(
    previews,
    appOfPages(pages, { "public/logo.svg": SVG, "src/assets/mark.svg": SVG }),
  );
  expect(faultsByRoute(report), report.text).toEqual({
    "/missing": says(/hero.png is broken, since the app has no such file/),
    "/figure": says(/shows "Share: NaN %"/),
    "/case": says(/Logo.svg is broken/),
    "/source": says(/only public\/ is served/),
  });
});

test("a drawn terminal that says it is loading is no page that never loads", async () => {
  const lines = (...texts) => `return <main><h1>Guide</h1><Link to="/">Back</Link>
<div>{${JSON.stringify(texts)}.map((text) => <p className="py-1" key={text}>{text}</p>)}</div></main>;`;
  const report = await check(
    previews,
    appOfPages({
      "/terminal": lines("> Loading task 48...", "> Language: Python", "> Accepted"),
      "/sample": "return <main><h1>Guide</h1><pre><code>Loading plugins…</code></pre></main>;",
      "/stuck": lines("Name: Ann", "Plan: free", "Loading orders..."),
    }),
  );
  expect(faultsByRoute(report), report.text).toEqual({ "/stuck": says(/keeps showing "Loading orders/) });
});

test("a fault behind a control that is named after a drawn id is found again", async () => {
  const page = `const [id] = useState(() => crypto.randomUUID().replace(/^./, "7")); const [order, setOrder] = useState<any>();
return order ? <button onClick={() => order.lines.push(1)}>Add a line</button> : <button onClick={() => setOrder({})}>Order #{id.slice(0, 8)}</button>;`;
  const report = await check(previews, appOfPages({ "/": page }));
  expect(faultsByRoute(report), report.text).toEqual({ "/": says(/reading 'push'/) });
});

test("a page that doesn't follow a link to its own address is a fault", async () => {
  const shelf = (path, value) => `const [query] = useSearchParams(); const { id } = useParams();
const [shown] = ${value};
return <main><h1>Shelf: {shown}</h1><Link to="${path}tea">Tea</Link><Link to="${path}jam">Jam</Link></main>;`;
  const report = await check(
    previews,
    appOfPages({
      "/": 'return <main><Link to="/stale/tea">Old</Link><Link to="/live/tea">New</Link></main>;',
      "/stale": shelf("/stale?kind=", 'useState(query.get("kind"))'),
      "/stale/:id": shelf("/stale/", "useState(id)"),
      "/live": shelf("/live?kind=", '[query.get("kind")]'),
      "/live/:id": shelf("/live/", "[id]"),
      "/random": shelf("/random?kind=", "useState(Math.random())"),
    }),
  );
  expect(report.use.faults.map(({ message }) => message).sort(), report.text).toEqual([
    says(/"Jam" changes the address to \/stale\/jam, and the page shows .* only after a reload/),
    says(/"Tea" changes the address to \/stale\?kind=tea/),
  ]);
});

const SIGN_UP = (then) => `const go = useNavigate();
return <form action={async (form) => { await supabase.auth.signUp({ email: String(form.get("email")), password: String(form.get("password")) }); go("${then}"); }}>
  <input name="email" aria-label="Email" type="email" required /><input name="password" aria-label="Password" type="password" required /><button>Register</button></form>`;
const SESSION = {
  "src/lib/session.ts": `import { useSyncExternalStore } from "react";
import { supabase } from "@/lib/supabase";
let user: string | null | undefined;
const listeners = new Set<() => void>();
const set = (id: string | null) => { user = id; listeners.forEach((tell) => tell()); };
supabase.auth.onAuthStateChange((event, session) => {
  if (event === "INITIAL_SESSION") setTimeout(set, 300, session?.user.id ?? null);
  else if (user !== undefined) set(session?.user.id ?? null);
});
Object.assign(globalThis, { useUser: () => useSyncExternalStore((tell) => { listeners.add(tell); return () => void listeners.delete(tell); }, () => user) });`,
};
const guarded = (away, wait = "") => `const user = (globalThis as any).useUser(); ${wait}
return user ? <h1>Private</h1> : <Navigate to="${away}" />;`;

test("a guard that turns a member away on a reload is a fault, and one that waits for the session is not", async () => {
  const app = appOfPages(
    {
      "/": 'return <nav><Link to="/orders">Orders</Link><Link to="/patient">Profile</Link><Link to="/closed">Closed</Link></nav>;',
      "/in": SIGN_UP("/desk"),
      "/desk": guarded("/in"),
      "/orders": guarded("/"),
      "/patient": guarded("/", "if (user === undefined) return <p>Wait</p>;"),
      "/closed": 'return <Navigate to="/" />;',
    },
    SESSION,
  );
  const entry = `import "@/lib/session";\n${app.tree.text("src/App.tsx")}`;
  const report = await check(previews, { ...app, tree: app.tree.with({ "src/App.tsx": entry }) });
  expect(report.use.faults.map(({ message }) => message).sort(), report.text).toEqual([
    says(/^"Orders" opens \/orders, and a reload there sends the same person to \/\./),
    says(/^Signing in leads to \/desk, and a reload there ends at the sign-in on \/in/),
  ]);
});

test("a client that waits for its own session hangs on each reload, and on no other load", async () => {
  // As supabase-js did in 2025: it tells its listeners of a stored session while it holds its lock.
  const start = (call) => `const [isReady, setReady] = useState(false);
useEffect(() => {
  listeners.push(async () => { ${call} });
  void started.then(() => setReady(true));
}, []);
return isReady ? <main><h1>Ready</h1><Link to="/in">Join</Link></main> : <p>Loading…</p>;
}
const listeners: (() => Promise<void>)[] = [];
const started: Promise<unknown> = navigator.locks.request("lock:session", async () => {
  for (const tell of localStorage.length > 0 ? listeners : []) await tell();
});
{`;
  const app = (call) => appOfPages({ "/": start(call), "/in": SIGN_UP("/") });
  const hanging = await check(previews, app("await started;"));
  expect(hanging.use.faults, hanging.text).toMatchObject([
    { message: says(/awaited inside onAuthStateChange/), steps: expect.arrayContaining([{ reload: true }]) },
  ]);
  expect(hanging.coverage.pages).toEqual({ ran: 2, total: 2 });
  const deferring = await check(previews, app("setTimeout(() => started);"));
  expect(deferring.verified, deferring.text).toBe(true);
});

test("a file that was uploaded and doesn't come back is a fault", async () => {
  const sql = `insert into storage.buckets (id, name) values ('papers', 'papers');
create policy anyone on storage.objects for all to anon using (bucket_id = 'papers') with check (bucket_id = 'papers');`;
  const page = (asked) => `const papers = supabase.storage.from("papers");
async function send(file: File) {
  const key = crypto.randomUUID();
  await papers.upload(key, file);
  await papers.createSignedUrl(${asked}, 60);
}
return <input type="file" aria-label="Paper" onChange={(event) => send(event.target.files![0]!)} />;`;
  const pages = {
    "/by-key": page("key"),
    "/by-address": page("papers.getPublicUrl(key).data.publicUrl"),
    "/another": page('"none.pdf"'),
  };
  const report = await check(previews, appOfPages(pages, databaseFiles(sql)));
  expect(faultsByRoute(report), report.text).toEqual({ "/by-address": says(/uploaded doesn't come back/) });
});

test("an edit after which a button is dead, or a page opens with an error, is refused", async () => {
  const sql = `create table public.settings (id int primary key);
alter table public.settings enable row level security;
create policy anyone on public.settings for select using (true);`;
  const app = (handler, read) =>
    appOfPages(
      {
        "/help": `const [isOpen, setOpen] = useState(false);
return <main><button ${handler}>Help</button>{isOpen && <p>Call us</p>}</main>;`,
        "/settings": `useEffect(() => void supabase.from("settings").select().eq("id", -1).${read}().then(({ error }) => error && toast.error("Could not load")), []);
return <h1>Settings</h1>;`,
      },
      databaseFiles(sql),
    );
  const head = app("onClick={() => setOpen(true)}", "maybeSingle");
  const options = { base: head.tree, earlier: kept(await check(previews, head)) };
  const report = await check(previews, app("", "single"), options);
  expect(faultsByRoute(report), report.text).toEqual({
    "/help": says(/"Help" showed something, and now a click on it does nothing/),
    "/settings": says(/opened without an error. Now a request of it fails, and it says "Could not load"/),
  });
});

test("an edit after which a record's form opens empty is refused", async () => {
  const app = (opening) =>
    appOfPages({
      "/": `const [note, setNote] = useState(localStorage.getItem("note"));
const [draft, setDraft] = useState<string>();
function add(form: FormData) {
  localStorage.setItem("note", String(form.get("note")));
  setNote(String(form.get("note")));
}
if (draft !== undefined) return <form><input aria-label="Text" defaultValue={draft} /></form>;
return note ? <main><p>{note}</p><button onClick={() => setDraft(${opening})}>Edit</button></main>
  : <form action={add}><input name="note" aria-label="Note" required /><button>Add</button></form>;`,
    });
  const options = { base: app("note").tree, earlier: kept(await check(previews, app("note"))) };
  const [emptied, trimmed] = [
    await check(previews, app('""'), options),
    await check(previews, app("note.trim()"), options),
  ];
  expect(faultsByRoute(emptied), emptied.text).toEqual({
    "/": says(/"Edit" showed the record's value in "Text"/),
  });
  expect(trimmed.verified, trimmed.text).toBe(true);
});

test("an edit of a file that nothing uses is unverified, unless the app itself changed too", async () => {
  const app = (heading, words) =>
    appOfPages(
      { "/": `return <h1>${heading}</h1>;` },
      { "src/components/Old.tsx": `export const Old = () => <p>${words}</p>;` },
    );
  const base = app("Shop", "Open").tree;
  const message = "What changed in src/components/Old.tsx never ran: nothing in the app uses that file.";
  expect(await check(previews, app("Shop", "Shut"), { base })).toMatchObject({
    verified: false,
    gaps: [{ kind: "not_run", message }],
  });
  expect(await check(previews, app("Store", "Shut"), { base })).toMatchObject({
    verified: true,
    gaps: [{ kind: "not_reached", message }],
  });
});

test("an edit of a call that the database turns down, as it did before, is unverified", async () => {
  const sql = `create table public.notes (id int primary key, title text);
alter table public.notes enable row level security;
create policy anyone on public.notes for select using (true);`;
  const app = (table, columns) =>
    appOfPages(
      {
        "/": `useEffect(() => void (supabase as any).from("${table}").select("${columns}").then(() => {}), []);
return <h1>Notes</h1>;`,
      },
      databaseFiles(sql),
    );
  const edited = (table) => check(previews, app(table, "id,title"), { base: app(table, "id").tree });
  expect(await edited("memos")).toMatchObject({
    passed: true,
    verified: false,
    gaps: [{ kind: "not_run", message: says(/reads "memos" .* the database turned it down each time/) }],
  });
  expect((await edited("notes")).verified).toBe(true);
});

test("a link that led to a part of the page, and a button that scrolled or gave a file, still do", async () => {
  const app = (id, save) =>
    appOfPages({
      "/": `return <main><a href="#prices">Prices</a><a href="#soon">Blog</a>
<button onClick={() => document.getElementById("prices")?.scrollIntoView()}>See plans</button>
<button onClick={() => { ${save} }}>Export</button>
<section id="${id}">Cheap</section></main>;`,
    });
  const sound = app("prices", "URL.createObjectURL(new Blob());");
  const head = await check(previews, sound);
  expect(head.passed, head.text).toBe(true);
  expect(head.use.warnings).toContainEqual(
    expect.objectContaining({ message: 'Clicking "Blog" does nothing.' }),
  );
  const report = await check(previews, app("plans", "new Blob();"), {
    base: sound.tree,
    earlier: kept(head),
  });
  expect(report.use.faults.map(({ message }) => message).sort(), report.text).toEqual([
    says(/"Export" .* does nothing/),
    says(/"Prices" led to a part of the page, and now nothing there has the id "prices"/),
    says(/"See plans" .* does nothing/),
  ]);
});

test("a step of a wizard that now turns down what it took is unverified, until a journey gets through", async () => {
  const app = (rule, more = {}) =>
    appOfPages(
      {
        "/": `const [price, setPrice] = useState("");
const [isDone, setIsDone] = useState(false);
const next = () => (${rule} ? setIsDone(true) : toast.error("Fill in all fields"));
if (isDone) return <main><h1>Photos</h1><button onClick={() => toast("None yet")}>Choose</button></main>;
return <form onSubmit={(event) => { event.preventDefault(); next(); }}>
  <input aria-label="Price" value={price} onChange={(event) => setPrice(event.target.value)} /><button>Next</button></form>;`,
      },
      more,
    );
  const options = { base: app("price").tree, earlier: kept(await check(previews, app("price"))) };
  const strict = "price.endsWith(' EUR')";
  expect(await check(previews, app(strict), options)).toMatchObject({
    passed: true,
    verified: false,
    gaps: [
      { kind: "not_run", message: says(/Page0.tsx ran before, and now no step gets there: line 9/) },
      { kind: "not_run", message: says(/behind "Next" on \/ never ran/) },
    ],
  });
  const steps = [{ goto: "/" }, { fill: "Price", with: "5 EUR" }, { click: "Next" }, { see: "Photos" }];
  const journey = { "journeys/listing.json": JSON.stringify({ name: "List a ware", steps }) };
  for (const sound of [app(strict, journey), app("price.trim()")]) {
    const report = await check(previews, sound, options);
    expect(report.verified, report.text).toBe(true);
  }
});

test("a key in place of its translation, and a footer that is there twice, are faults", async () => {
  const texts = 'const t = (key: string) => ({ "cart.title": "Cart" })[key] ?? key;';
  const footer = (words) => `<footer><Link to="/">Home</Link> ${words}</footer>`;
  const report = await check(
    previews,
    appOfPages({
      "/key": `${texts} return <main><h1>{t("cart.title")}</h1><p className="uppercase">{t("cart.empty")}</p></main>;`,
      "/words": `${texts} return <main><h1>{t("cart.title")}</h1><p>example.com</p></main>;`,
      "/twice": `return <div><h1>Shop</h1>${footer("© Shop")}<footer>© 2026 Shop Ltd</footer></div>;`,
      "/parts": `return <div><article>${footer("by our editors")}</article><article>${footer("by our editors")}</article>${footer("and more")}${footer("© Shop")}</div>;`,
    }),
  );
  expect(faultsByRoute(report), report.text).toEqual({
    "/key": says(/shows the key "CART.EMPTY" in place of its text/),
    "/twice": says(/has <footer.* twice/),
  });
});
