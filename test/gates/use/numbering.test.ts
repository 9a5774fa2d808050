// An app that numbers its records must go on finding a free number.
import { expect, test } from "vitest";
import { numberColumnOf } from "../../../src/gates/world/numbering.ts";
import { check, previewsForFile } from "../../preview/apps.ts";
import { databaseFiles } from "../../support/database-files.ts";
import { appOfPages } from "./pages.ts";

const previews = previewsForFile();

test.each([
  ["patients", ["token"], "token"],
  ["invoices", ["user_id", "invoice_no"], "invoice_no"],
  ["bookings", ["trip_id", "seat_number"], undefined],
  ["orders", ["number", "day"], undefined],
  ["orders", ["nonce"], undefined],
])("of %s, the key %j is counted up in %s", (table, key, column) => {
  expect(numberColumnOf(table, key)).toBe(column);
});

const COUNT = '"INV-" + (rows.length + 101)';
const HIGHEST = '"INV-" + (Math.max(100, ...rows.map((row) => Number(row.number.slice(4)))) + 1)';

function invoices(number, key) {
  const sql = `create table invoices (id serial primary key, number text not null, client text not null,
    user_id uuid not null default auth.uid() references auth.users, unique (${key}));
  alter table invoices enable row level security;
  create policy own on invoices to authenticated using (user_id = auth.uid());`;
  const page = `const table = () => (supabase as any).from("invoices");
  const [rows, setRows] = useState<any[] | null>([]);
  async function load() {
    const { session } = (await supabase.auth.getSession()).data;
    setRows(session && (await table().select().order("id", { ascending: false }).limit(50)).data);
  }
  useEffect(() => void load(), []);
  if (!rows) return <Navigate to="/in" />;
  async function run(query: any) { const { error } = await query; if (error) toast.error("Not saved"); await load(); }
  return <main><form action={(form) => run(table().insert({ number: ${number}, client: form.get("client") }))}><input name="client" aria-label="Client" required /><button>Add</button></form>
  <ul>{rows.map((row) => <li key={row.id}>{row.client} <button onClick={() => run(table().delete().eq("id", row.id))}>Delete</button></li>)}</ul></main>;`;
  const signIn = `return <button onClick={() => supabase.auth.signInWithOAuth({ provider: "google" })} disabled>Sign in</button>;`;
  return appOfPages({ "/": page, "/in": signIn }, databaseFiles(sql));
}

test.each([
  ["a count of the rows", COUNT, "user_id, number", "isn't the newest, no other can be added"],
  ["the highest of one's own, in a key that all share", HIGHEST, "number", 'picks a "number" that is taken'],
])("%s is refused", async (_, number, key, words) => {
  const { passed, text } = await check(previews, invoices(number, key));
  expect([passed, text]).toEqual([false, expect.stringContaining(words)]);
});

test.each([
  ["the highest of one's own, in a key for each", HIGHEST, "user_id, number"],
  ["what was typed", 'form.get("client")', "number"],
])("%s passes", async (_, number, key) => {
  const { passed, text } = await check(previews, invoices(number, key));
  expect(passed, text).toBe(true);
});
