// Calls and addresses in code that no step reaches, each beside its sound twin.
import { expect, test } from "vitest";
import { leadsNowhere } from "../../../src/gates/use/untried-links.ts";
import { appWith, check, previewsForFile, withDependencies } from "../../preview/apps.ts";
import { databaseFiles } from "../../support/database-files.ts";
import { appOfPages } from "./pages.ts";

const previews = previewsForFile();

const SQL = `create type size as enum ('small', 'large');
create table shops (id int primary key, name text);
create table orders (
  id serial primary key, shop_id int references shops, buyer uuid, code text unique, item text not null, size size,
  status varchar(9) default 'new' check (status in ('new', 'paid', 'won''t')), tone text check (tone in ('red', 'blue')),
  note text check (note in ('a') or length(note) > 3), slug text not null
);
create function tidy() returns trigger language plpgsql as $$ begin new.tone := lower(new.tone); new.slug := 'x'; return new; end $$;
create trigger tidy before insert or update on orders for each row execute function tidy();
create function total(shop int, since date default null, out sum int) language sql as 'select 1';
alter table shops enable row level security;
alter table orders enable row level security;
create policy "read" on shops for select to anon using (true);
create policy "all" on orders to anon using (true);
create table rooms (id uuid primary key default gen_random_uuid(), kind text, maker uuid references auth.users);
create table seats (room_id uuid references rooms, user_id uuid default auth.uid());
alter table rooms enable row level security;
alter table seats enable row level security;
create policy "own" on seats for select to authenticated using (user_id = auth.uid());
create policy "add" on rooms for insert to authenticated with check (maker = auth.uid());
create policy "read" on rooms for select to authenticated using (kind = 'open' or id in (select room_id from seats));
create table keys (id serial primary key, holder uuid references auth.users);
create function stamp() returns trigger language plpgsql as $$ BEGIN NEW.HOLDER := auth.uid(); RETURN NEW; END $$;
create trigger stamp before insert on keys for each row execute function stamp();
alter table keys enable row level security;
create policy "add" on keys for insert to authenticated with check (holder = auth.uid());
insert into storage.buckets (id, name) values ('receipts', 'receipts');`;

const orders = (rest) => `supabase.from("orders").${rest}`;
const rooms = (rest) => `supabase.from("rooms").${rest}`;
const BROKEN = {
  'supabase.from("order").select()': /find the table 'public.order'/,
  [orders('select("id, price")')]: /price does not exist/,
  [orders("select(`*,\n  profiles:buyer (name)`)")]: /relationship between 'orders' and 'buyer'/,
  [orders('select().eq("user_id", 1)')]: /user_id does not exist/,
  [orders('select().order("made", { ascending: false })')]: /made does not exist/,
  [orders('select().in("size", ["small", "huge"])')]: /"size" can't be "huge", only "small", "large"/,
  [orders('update({ status: any ? "paid" : "sent" } as any)')]: /"status" can't be "sent", only .* "won't"/,
  [orders("update(changes)")]: /colour does not exist/,
  [orders("insert([{ code: any }])")]: /leaves out "item"/,
  [orders('upsert({ item: any }, { onConflict: "buyer, item" })')]: /onConflict names "buyer", "item"/,
  [orders("upsert({ item: any, code: any })")]:
    /only the first save of a row works. Add . onConflict: "code"/,
  [orders('update({ buyer: "temp-user" })')]: /"buyer" gets "temp-user", which is no row's id/,
  [rooms('insert({ maker: "00000000-0000-0000-0000-000000000000" })')]: /"maker" gets "0{8}-/,
  [rooms('insert({ kind: "private", maker: any }).select().single()')]: /asks for the new row back/,
  '(supabase as any).from("shops").delete().eq("id", 1)': /No policy lets anyone delete/,
  'fetch("http://localhost:3000/send")': /localhost:3000, which for a visitor/,
  'supabase.rpc("totals")': /no such function. Add it/,
  'supabase.rpc("total", { shop_id: 1 })': /takes "shop", "since", and gets "shop_id"/,
  'supabase.rpc("total")': /and gets nothing/,
  'supabase.storage.from("bills").remove([])': /no such bucket/,
  'supabase.functions.invoke("notify")': /supabase\/functions\/notify\/index.ts/,
  'navigate("/orders/" + any)': /leads to \/orders\/\*, which only the catch-all/,
  'supabase.auth.resetPasswordForEmail(any, { redirectTo: window.location.origin + "/reset" })':
    /to \/reset,/,
};
const SOUND = [
  orders('select("id, shop:shops!inner(name), shops(count)").eq("shop.name", any).not("shop", "is", null)'),
  orders('select("*, shops(*)").order("name", { referencedTable: "shops" }).eq("status", "old")'),
  orders("select(any as string).limit(1)"),
  orders('update({ status: "paid", tone: "RED", note: "a long one", size: null })'),
  orders('insert({ status: "odd", ...any })'),
  orders("insert(grown)"),
  orders("upsert({ id: any, item: any, code: any })"),
  orders("upsert({ item: any, code: any }, any)"),
  orders("upsert({ item: any, code: any }, { onConflict: any })"),
  orders('upsert({ item: "Tea" }, { onConflict: "code" })'),
  orders('update({ buyer: "00000000-0000-0000-0000-000000000000" })'),
  rooms('insert({ kind: "private", maker: "0a000000-0000-4000-8000-000000000001" })'),
  'supabase.from("keys").insert({ holder: "00000000-0000-0000-0000-000000000000" })',
  rooms('insert({ kind: "open", maker: any }).select()'),
  rooms("insert({ kind: any, maker: any }).select()"),
  'supabase.schema("other").from("things").select()',
  'supabase.rpc("total", { shop: 1 })',
  'supabase.rpc("total", any)',
  'supabase.storage.from("receipts").list()',
  `navigate(\`/order/\${any}?tab=2\`)`,
  'navigate(any + "/edit")',
  'location.href = "/terms.pdf"',
  'fetch("/manifest")',
];

function app(calls, { sql = SQL, heading = "Shop" } = {}) {
  const { tree, ...rest } = appOfPages(
    {
      "/": `const navigate = useNavigate();
const any: any = localStorage.getItem("key");
const changes = { colour: any };
const grown: any = { code: any };
grown.item = "Tea";
const run = () => [\n${calls.join(",\n")}\n];
return <h1>${heading} {any && <button onClick={run}>Run</button>}</h1>;`,
      "/order/:id": "return <h1>Order</h1>;",
      "*": "return <h1>Lost</h1>;",
    },
    {
      ...databaseFiles(sql),
      "src/lib/spare.ts": `import { supabase } from "./supabase";\nexport const spare = () => supabase.rpc("gone");`,
    },
  );
  const renamed = (path) => tree.text(path).replaceAll("Page2", "NotFound");
  const files = {
    "src/App.tsx": renamed("src/App.tsx"),
    "src/components/NotFound.tsx": renamed("src/components/Page2.tsx"),
  };
  return { ...rest, tree: tree.with({ ...files, "src/components/Page2.tsx": null }) };
}

test("a call or an address that can never work is a fault, though no step reaches it", async () => {
  const built = app([...Object.keys(BROKEN), ...SOUND]);
  const { use, text } = await check(previews, built);
  const lines = built.tree.text("src/components/Page0.tsx").split("\n");
  const found = use.faults.map(({ line, message }) => [lines[line - 1].replace(/,$/, ""), message]);
  const wanted = Object.entries(BROKEN).map(([call, says]) => [
    call.split(/,?\n/)[0],
    expect.stringMatching(says),
  ]);
  expect(Object.fromEntries(found), text).toEqual(Object.fromEntries(wanted));
});

test("such a fault is old if head has it, and new if a migration brings it", async () => {
  const calls = ['supabase.rpc("totals")', 'navigate("/help")', orders('select("note")')];
  const base = app(calls).tree;
  const sql = `${SQL}\nalter table orders drop note;`;
  const { use, text } = await check(previews, app(calls, { sql }), { base });
  expect(use.faults, text).toMatchObject([{ message: expect.stringContaining("note does not exist") }]);
  expect(use.oldFaults).toHaveLength(2);
});

test.each([
  ["/Orders/", false],
  ["/orders/7", false],
  ["/orders/*", false],
  ["/orders/7/8", true],
  ["/admin/users/7", false],
  ["/docs", false],
  ["/docs/en", false],
  ["/orders*", false],
  ["/order/*", true],
  ["/help", true],
])("whether %s leads nowhere", (path, isLost) => {
  const routes = ["/", "/orders", "/orders/:id", "/admin/*", "/docs/:language?", "/*"];
  const catchAll = (file) => [{ path: "*", files: [file] }];
  expect(leadsNowhere(routes, catchAll("src/NotFound.tsx"))(path)).toBe(isLost);
  expect(leadsNowhere(routes, catchAll("src/CmsPage.tsx"))(path)).toBe(false);
});

test.each([
  ["2.2.5", [expect.stringMatching(/^The choice "No size" has value=""/)]],
  ["2.5.1", []],
])(
  "an empty choice of Radix's select %s is a fault if that version throws on it",
  async (version, messages) => {
    const built = appWith({
      ...withDependencies({ "@radix-ui/react-select": version }),
      "src/components/Home.tsx": `import { Select, SelectContent, SelectItem } from "./kit";
export const Home = () => <h1>Shop {localStorage.length > 5 && <Select><SelectContent>
  <SelectItem value="">No size</SelectItem><SelectItem value="small">Small</SelectItem></SelectContent></Select>}</h1>;`,
      "src/components/kit.tsx": 'export { Select, SelectContent, SelectItem } from "@radix-ui/react-select";',
    });
    const { use, text } = await check(previews, built);
    expect(
      use.faults.map(({ message }) => message),
      text,
    ).toEqual(messages);
  },
);

const roles = (rest) => `supabase.from("user_roles").${rest}`;
const ONE_ROLE = roles('select("role").eq("user_id", any).maybeSingle()');
const HIRE = roles('insert({ user_id: any, role: "driver" })');

test.each([
  [[ONE_ROLE, HIRE, roles('select("role").eq("user_id", any).limit(1).single()')], 1],
  [[ONE_ROLE, HIRE, roles('delete().eq("user_id", any)')], 0],
])("a read of a user's one role, among the calls %j, gives %i faults", async (calls, count) => {
  const sql = `create table user_roles (user_id uuid references auth.users, role text, unique (user_id, role));
    alter table user_roles enable row level security;
    create policy own on user_roles to authenticated using (user_id = auth.uid());
    create function welcome() returns trigger language plpgsql security definer
      as $$ begin insert into public.user_roles values (new.id, 'customer'); return new; end $$;
    create trigger welcome after insert on auth.users for each row execute function welcome();`;
  const { use, text } = await check(previews, app(calls, { sql }));
  expect(use.faults, text).toMatchObject(
    Array(count).fill({ message: expect.stringContaining('adds "driver" beside it') }),
  );
});
