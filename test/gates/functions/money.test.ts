// Model-written. A shop with Stripe's own library, a webhook, and one seat that two people want.
import { expect, test } from "vitest";
import { appWith, check, home, previewsForFile } from "../../preview/apps.ts";
import { databaseFiles } from "../../support/database-files.ts";

const previews = previewsForFile();

const SQL = `
create table public.credits (id bigint generated always as identity primary key, user_id uuid not null references auth.users, amount int not null);
alter table public.credits enable row level security;
create policy own on public.credits for select to authenticated using (user_id = auth.uid());
create table public.seats (id bigint generated always as identity primary key, user_id uuid not null default auth.uid());
alter table public.seats enable row level security;
create policy taken on public.seats for select to authenticated using (true);
create policy take on public.seats for insert to authenticated with check (user_id = auth.uid());`;

const SET_UP = `import { createClient } from "npm:@supabase/supabase-js@2";
import Stripe from "npm:stripe@17";
const stripe = new Stripe(Deno.env.get("STRIPE_SECRET_KEY")!);
const admin = createClient(Deno.env.get("SUPABASE_URL")!, Deno.env.get("SUPABASE_SERVICE_ROLE_KEY")!);`;
const VERIFY =
  'await stripe.webhooks.constructEventAsync(await request.text(), request.headers.get("stripe-signature") ?? "", Deno.env.get("STRIPE_WEBHOOK_SECRET")!).catch(() => undefined)';
const CORS = '{ "access-control-allow-origin": "*", "access-control-allow-headers": "*" }';
const CHECKOUT = "supabase/functions/checkout/index.ts";
const WEBHOOK = "supabase/functions/paid/index.ts";

const files = {
  ...databaseFiles(`${SQL}\ngrant all on public.credits to service_role;`),
  "supabase/config.toml": "[functions.paid]\nverify_jwt = false\n",
  [CHECKOUT]: `${SET_UP}
const headers = ${CORS};
Deno.serve(async (request) => {
  if (request.method === "OPTIONS") return new Response(null, { headers });
  const { data: { user } } = await admin.auth.getUser(request.headers.get("authorization")?.slice(7));
  if (!user) return new Response(null, { status: 401, headers });
  const price_data = { currency: "eur", unit_amount: 250, product_data: { name: "Credits" } };
  const { url } = await stripe.checkout.sessions.create({
    mode: "payment", line_items: [{ price_data, quantity: 2 }], metadata: { user_id: user.id }, success_url: request.headers.get("origin") + "/",
  });
  return Response.json({ url }, { headers });
});`,
  [WEBHOOK]: `${SET_UP}
Deno.serve(async (request) => {
  const event = ${VERIFY};
  if (event?.type === "checkout.session.completed") {
    await admin.from("credits").insert({ user_id: event.data.object.metadata!.user_id, amount: event.data.object.amount_total });
  }
  return new Response(null, { status: event ? 200 : 400 });
});`,
  ...home(`import { useEffect, useState } from "react";
import { supabase } from "@/lib/supabase";
export function Home() {
  const [credit, setCredit] = useState(0);
  const [seats, setSeats] = useState(0);
  const count = async () => (await supabase.from("seats").select("id", { count: "exact", head: true })).count ?? 0;
  useEffect(() => { void count().then(setSeats); void supabase.from("credits").select("amount").limit(1).then(({ data }) => setCredit(data?.[0]?.amount ?? 0)); }, []);
  const buy = () => supabase.functions.invoke("checkout").then(({ data }) => data && window.open(data.url));
  const book = async () => (await count()) === 0 && (await supabase.from("seats").insert({}));
  return <main><p>Credit: {credit}</p><p>Seats taken: {seats}</p><button onClick={buy}>Buy</button><button onClick={book}>Book</button></main>;
}`),
};

const look = (steps) => previews.look(appWith(files), { steps });

test("a journey pays on the stand-in for Stripe's checkout, and the signed event grants the credit", async () => {
  const steps = [
    { as: "ann" },
    { click: "Buy" },
    { see: "Total: 5.00 EUR" },
    { click: "Pay" },
    { see: "Credit: 500" },
  ];
  const { failure, logs } = await look(steps);
  expect(failure, JSON.stringify(logs)).toBeUndefined();
});

test("two people who click at once both pass a check that the page makes before it writes", async () => {
  const arrive = ["ann", "bob"].flatMap((name) => [{ as: name }, { goto: "/" }]);
  const { failure } = await look([
    ...arrive,
    { click: "Book", together: ["ann", "bob"] },
    { reload: true },
    { see: "Seats taken: 2" },
  ]);
  expect(failure).toBeUndefined();
});

test("a webhook that takes an unsigned event, and a function with no CORS headers, are refused for good", async () => {
  const careless = {
    ...files,
    [WEBHOOK]: files[WEBHOOK].replace(VERIFY, "await request.json().catch(() => undefined)"),
    [CHECKOUT]: files[CHECKOUT].replace(CORS, "{}"),
  };
  const { functions } = await check(previews, appWith(careless), { base: appWith(files).tree });
  expect(functions.faults.map(({ file, id, message }) => [file, id, message])).toEqual([
    [CHECKOUT, undefined, expect.stringContaining("a browser couldn't call this function")],
    [
      WEBHOOK,
      undefined,
      expect.stringContaining("adds a row to credits in another user's name for an event that nobody signed"),
    ],
  ]);
});

test("a webhook that verifies an event only if it has a signature is refused, and so is a cancellation of anyone's seat", async () => {
  const lenient = {
    ...files,
    ...databaseFiles(`${SQL}\ngrant all on public.credits, public.seats to service_role;`),
    [WEBHOOK]: files[WEBHOOK].replace(
      VERIFY,
      `request.headers.has("stripe-signature") ? ${VERIFY} : await request.json().catch(() => undefined)`,
    ),
    "supabase/functions/cancel/index.ts": `${SET_UP}
Deno.serve(async (request) => {
  const { data: { user } } = await admin.auth.getUser(request.headers.get("authorization")?.slice(7));
  if (!user || request.method !== "POST") return new Response(null, { status: 401 });
  await admin.from("seats").delete().eq("id", (await request.json()).seatId);
  return new Response();
});`,
  };
  const { functions } = await check(previews, appWith(lenient), { base: appWith(files).tree });
  expect(functions.faults.map(({ message }) => message)).toEqual([
    expect.stringContaining("deletes another user's row of seats for a signed-in stranger"),
    expect.stringContaining("for an event that nobody signed"),
  ]);
});
