// A model-written team board with live updates, a password reset and a payment.
export const TEAM_SQL = `create table public.members (
  user_id uuid primary key references auth.users on delete cascade,
  team text not null
);
alter table public.members enable row level security;
create policy own on public.members for select to authenticated using (user_id = (select auth.uid()));
create table public.tasks (
  id bigint generated always as identity primary key,
  user_id uuid not null default auth.uid() references auth.users on delete cascade,
  title text not null,
  state text not null default 'open' check (state in ('open', 'done'))
);
create index on public.tasks (user_id);
alter table public.tasks enable row level security;
create function public.is_teammate(other uuid) returns boolean language sql stable security definer set search_path = '' as $$
  select exists (
    select from public.members mine join public.members theirs using (team)
    where mine.user_id = auth.uid() and theirs.user_id = other)
$$;
create policy own on public.tasks for all to authenticated
  using (user_id = (select auth.uid())) with check (user_id = (select auth.uid()));
create policy team on public.tasks for select to authenticated using (public.is_teammate(user_id));`;

export const PUBLISH_SQL = "alter publication supabase_realtime add table public.tasks;";

const BOARD = `import { useEffect, useState } from "react";
import { supabase } from "@/lib/supabase";

export function Board() {
  const [titles, setTitles] = useState<string[]>([]);
  const [isLive, setLive] = useState(false);
  const [notice, setNotice] = useState("");
  useEffect(() => {
    supabase.from("tasks").select("title").then(({ data }) => setTitles(data?.map((task) => task.title) ?? []));
    const channel = supabase
      .channel("tasks")
      .on("postgres_changes", { event: "INSERT", schema: "public", table: "tasks" }, (change) =>
        setTitles((before) => [...before, change.new.title]),
      )
      .subscribe((status) => setLive(status === "SUBSCRIBED"));
    return () => void supabase.removeChannel(channel);
  }, []);
  async function add(form: FormData) {
    const { error } = await supabase.from("tasks").insert({ title: String(form.get("title")) });
    setNotice(error?.message ?? "Added");
  }
  async function pay() {
    const { data } = await supabase.functions.invoke("pay");
    setNotice(data ? "Paid: " + data.id : "The payment failed");
  }
  return (
    <main>
      <h1>{import.meta.env.VITE_BOARD_NAME}</h1>
      <p>{isLive ? "Live" : "Connecting"}</p>
      <form action={add}><input name="title" aria-label="Task" required /><button>Add</button></form>
      <ul>{titles.map((title, index) => <li key={index}>{title}</li>)}</ul>
      <button onClick={pay}>Pay</button>
      <p role="status">{notice}</p>
    </main>
  );
}`;

const SIGN_IN = `import { useState } from "react";
import { supabase } from "@/lib/supabase";

export function SignIn() {
  const [email, setEmail] = useState("");
  const [password, setPassword] = useState("");
  const [notice, setNotice] = useState("");
  const show = (done: string) => ({ error }: { error: Error | null }) => setNotice(error?.message ?? done);
  return (
    <main>
      <h1>Welcome</h1>
      <input aria-label="Email" type="email" value={email} onChange={(event) => setEmail(event.target.value)} />
      <input aria-label="Password" type="password" value={password} onChange={(event) => setPassword(event.target.value)} />
      <button onClick={() => supabase.auth.signInWithPassword({ email, password }).then(show(""))}>Sign in</button>
      <button onClick={() => supabase.auth.resetPasswordForEmail(email, { redirectTo: location.origin + "/?reset" }).then(show("Check your inbox"))}>
        Forgot password
      </button>
      <p role="status">{notice}</p>
    </main>
  );
}

export function NewPassword() {
  const [notice, setNotice] = useState("");
  async function save(form: FormData) {
    const { error } = await supabase.auth.updateUser({ password: String(form.get("password")) });
    setNotice(error?.message ?? "Password changed");
  }
  return (
    <form action={save}>
      <input name="password" aria-label="New password" type="password" required /><button>Save</button>
      <p role="status">{notice}</p>
    </form>
  );
}`;

const APP = `import { useEffect, useState } from "react";
import { Board } from "@/components/Board";
import { NewPassword, SignIn } from "@/components/SignIn";
import { supabase } from "@/lib/supabase";

export default function App() {
  const [userId, setUserId] = useState<string>();
  useEffect(() => supabase.auth.onAuthStateChange((_event, session) => setUserId(session?.user.id)).data.subscription.unsubscribe, []);
  return !userId ? <SignIn /> : location.search === "?reset" ? <NewPassword /> : <Board />;
}`;

const PAY = `import "jsr:@supabase/functions-js/edge-runtime.d.ts";
import { serve } from "https://deno.land/std@0.168.0/http/server.ts";
import Stripe from "npm:stripe";
import { admin, cors } from "../_shared/backend.ts";

const key = Deno.env.get("STRIPE_SECRET_KEY")!;
const { hostname: host, port, protocol } = new URL(Deno.env.get("STRIPE_URL") ?? "https://api.stripe.com");
const stripe = new Stripe(key, { host, port: port || 443, protocol: protocol === "http:" ? "http" : "https", maxNetworkRetries: 0 });

serve(async (request) => {
  if (request.method === "OPTIONS") return new Response(null, { headers: cors });
  const { data: { user } } = await admin.auth.getUser(request.headers.get("Authorization")!.slice(7));
  if (!user) return Response.json({ error: "Sign in" }, { status: 401, headers: cors });
  const { count } = await admin.from("tasks").select("*", { count: "exact", head: true }).eq("user_id", user.id);
  console.log("Charging with", key);
  const { id } = await stripe.paymentIntents.create({ amount: 500 * (count ?? 0), currency: "eur" });
  return Response.json({ id }, { headers: cors });
});`;

const SHARED = `import { createClient } from "https://esm.sh/@supabase/supabase-js@2";

export const admin = createClient(Deno.env.get("SUPABASE_URL")!, Deno.env.get("SUPABASE_SERVICE_ROLE_KEY")!);
export const cors = {
  "Access-Control-Allow-Origin": "*",
  "Access-Control-Allow-Headers": "authorization, apikey, content-type, x-client-info",
};`;

const journey = (...steps) => JSON.stringify({ name: "A flow", steps });

export const TEAM_FILES = {
  "src/App.tsx": APP,
  "src/components/Board.tsx": BOARD,
  "src/components/SignIn.tsx": SIGN_IN,
  "supabase/functions/_shared/backend.ts": SHARED,
  "supabase/functions/pay/index.ts": PAY,
  "journeys/live.json": journey(
    { as: "ann" },
    { goto: "/" },
    { see: "Live" },
    { fill: "Task", with: "Milk" },
    { click: "Add" },
    { see: "Milk" },
  ),
  "journeys/reset.json": journey(
    { as: "ann" },
    { as: "visitor" },
    { goto: "/" },
    { fill: "Email", with: "ann@example.com" },
    { click: "Forgot password" },
    { see: "Check your inbox" },
    { open_mail: true },
    { fill: "New password", with: "another password" },
    { click: "Save" },
    { see: "Password changed" },
  ),
};
