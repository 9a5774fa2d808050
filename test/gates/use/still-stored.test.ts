// Edits after which a save looks as it did, or is turned down, and the database gets nothing.
import { expect, test } from "vitest";
import { check, previewsForFile } from "../../preview/apps.ts";
import { databaseFiles } from "../../support/database-files.ts";
import { appOfPages, faultsByRoute } from "./pages.ts";

const previews = previewsForFile();

const SQL = `create table orders (id serial primary key, item text not null);
create table receipts (id serial primary key);
alter table orders enable row level security;
alter table receipts enable row level security;
create policy added on orders for insert to anon, authenticated with check (true);
create function on_order() returns trigger language plpgsql security definer as $$ begin insert into public.receipts default values; return new; end $$;
create trigger on_order before insert on orders for each row execute function on_order();`;

const pageThat = (call) => `async function send(form: FormData) {
  const item = String(form.get("item"));
  const { error } = await ${call};
  error ? toast.error(error.message) : toast.success("Ordered");
}
return <form action={send}><input name="item" aria-label="Item" required /><button>Order</button></form>;`;

const triggerThat = (body) => ({
  "supabase/migrations/20260202000000_trigger.sql": `create or replace function on_order() returns trigger language plpgsql security definer as $$ begin ${body}; end $$;`,
});

const functionThat = (body) => ({
  "supabase/functions/order/index.ts": `import { createClient } from "npm:@supabase/supabase-js@2";
const headers = { "access-control-allow-origin": "*", "access-control-allow-headers": "*" };
Deno.serve(async (request) => {
  if (request.method !== "POST") return new Response(null, { headers });
  const db = createClient(Deno.env.get("SUPABASE_URL")!, Deno.env.get("SUPABASE_ANON_KEY")!);
  const { item } = await request.json();
  ${body};
  return Response.json({}, { headers });
});`,
});

const appThat = (call, files) => appOfPages({ "/": pageThat(call) }, { ...databaseFiles(SQL), ...files });

async function editsOf(call, files = {}) {
  const head = appThat(call, files);
  const { map } = await check(previews, head);
  return (more) => check(previews, appThat(call, more), { base: head.tree, earlier: map });
}

test("a trigger's new version is held to the tables that the old one changed", async () => {
  const edited = await editsOf('(supabase as any).from("orders").insert({ item })');
  const forgets = await edited(triggerThat("return new"));
  expect(faultsByRoute(forgets), forgets.text).toEqual({
    "/": expect.stringContaining('"Order" changed rows of "receipts". Now it doesn\'t'),
  });
  expect(await edited(triggerThat("raise exception 'Sold out'"))).toMatchObject({
    passed: true,
    verified: false,
    unverified: expect.arrayContaining([expect.stringContaining("it now turns down what it took before")]),
  });
  const sound = await edited(triggerThat("insert into public.receipts (id) values (default); return new"));
  expect(sound.verified, sound.text).toBe(true);
});

const INVOKES = 'supabase.functions.invoke("order", { body: { item } })';

test("a function that no longer awaits its write is refused", async () => {
  const edited = await editsOf(INVOKES, functionThat('await db.from("orders").insert({ item })'));
  const report = await edited(functionThat('db.from("orders").insert({ item })'));
  expect(faultsByRoute(report), report.text).toEqual({
    "/": expect.stringMatching(/changed rows of .*"orders"/),
  });
});

test("a function that now gives up after its write leaves the edit unverified", async () => {
  const writes = 'await db.from("orders").insert({ item })';
  const edited = await editsOf(INVOKES, functionThat(writes));
  const report = await edited(
    functionThat(`${writes}; if (item) return Response.json({}, { status: 409, headers })`),
  );
  expect(report, report.text).toMatchObject({ passed: true, verified: false });
});

test("a function's query of a missing column is a fault, though the function answers 200", async () => {
  const report = await check(
    previews,
    appThat(INVOKES, functionThat('await db.from("orders").insert({ name: item })')),
  );
  expect(faultsByRoute(report), report.text).toEqual({
    "/": expect.stringContaining('A query of the function "order" fails'),
  });
});
