// Model-written. One small sign-in app, on each template that has a server.
import { casesOf } from "./variants.ts";

const sql = `
create table public.notes (id uuid primary key default gen_random_uuid(), owner uuid not null default auth.uid() references auth.users, body text not null);
alter table public.notes enable row level security;
create policy own on public.notes for all to authenticated using (owner = auth.uid()) with check (owner = auth.uid());`;
const NO_OWNER = [/Adding to "notes"/, ["sql", " default auth.uid()", ""]];

const next = {
  "src/app/page.tsx":
    'import { Notes } from "@/components/Notes";\nexport default function Page() { return <Notes />; }',
  "src/app/api/count/route.ts":
    "export async function POST(request: Request) { return Response.json((await request.json()).notes.length); }",
  "src/components/Notes.tsx": `"use client";
import { useEffect, useState } from "react";
import { supabase } from "@/lib/supabase";
export function Notes() {
  const [isIn, setIn] = useState(false);
  const [notes, setNotes] = useState<{ id: string; body: string }[]>([]);
  const [count, setCount] = useState("");
  const load = () => supabase.from("notes").select().then(({ data }) => setNotes(data ?? []));
  useEffect(() => supabase.auth.onAuthStateChange((_, session) => setIn(!!session)).data.subscription.unsubscribe, []);
  useEffect(() => void (isIn && load()), [isIn]);
  if (!isIn) return <form className="grid" action={async (f) => void (await supabase.auth.signUp({ email: String(f.get("e")), password: String(f.get("p")) }))}>
    <label>Email <input name="e" type="email" required /></label><label>Password <input name="p" type="password" required /></label><button>Join</button></form>;
  return <main><h1>Notes</h1><form action={async (f) => { await supabase.from("notes").insert({ body: f.get("b") }); await load(); }}><input name="b" aria-label="Note" required /><button>Add</button></form>
    <ul>{notes.map((note) => <li key={note.id}>{note.body}</li>)}</ul>
    <button onClick={async () => setCount(await (await fetch("/api/count", { method: "POST", body: JSON.stringify({ notes }) })).text())}>Count</button>{count}</main>;
}`,
};

const svelteKit = {
  "src/routes/+page.svelte":
    '<script lang="ts">import Notes from "#lib/components/Notes.svelte";</script>\n<Notes />',
  "src/lib/components/Notes.svelte": `<script lang="ts">
  import { onMount } from "svelte";
  import { supabase } from "#lib/supabase.ts";
  let isIn = $state(false), email = $state(""), password = $state(""), body = $state("");
  let notes = $state<{ id: string; body: string }[]>([]);
  const load = async () => { notes = (await supabase.from("notes").select()).data ?? []; };
  onMount(() => supabase.auth.onAuthStateChange((_, session) => { isIn = !!session; if (isIn) setTimeout(load); }).data.subscription.unsubscribe);
</script>
{#if isIn}
  <h1>Notes</h1>
  <form onsubmit={async (event) => { event.preventDefault(); await supabase.from("notes").insert({ body }); await load(); }}><input aria-label="Note" bind:value={body} required /><button>Add</button></form>
  <ul>{#each notes as note (note.id)}<li>{note.body}</li>{/each}</ul>
{:else}
  <form class="grid" onsubmit={(event) => { event.preventDefault(); void supabase.auth.signUp({ email, password }); }}>
    <label>Email <input type="email" bind:value={email} required /></label><label>Password <input type="password" bind:value={password} required /></label><button>Join</button>
  </form>
{/if}`,
};

export const cases = [
  ...casesOf(
    "next",
    { template: "next", sql, files: next },
    {
      broken: {
        "a route handler throws": [
          /route\.ts:1.*length/,
          ["src/app/api/count/route.ts", ".notes.", ".items."],
        ],
      },
    },
  ),
  ...casesOf(
    "sveltekit",
    { template: "sveltekit", sql, files: svelteKit },
    { broken: { "no owner": NO_OWNER } },
  ),
];
