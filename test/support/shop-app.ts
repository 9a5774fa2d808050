// A small app with customers: a public list, private notes, and credits that only the shop may change.
import { NOTES } from "./supabase-client.ts";

const sql = `${NOTES}
create table public.offers (id serial primary key, title text not null);
alter table public.offers enable row level security;
create policy anyone on public.offers for select using (true);
insert into public.offers (title) values ('Ten classes');

create table public.accounts (id uuid primary key references auth.users on delete cascade, credits int not null default 10);
alter table public.accounts enable row level security;
create policy own on public.accounts for select to authenticated using (id = (select auth.uid()));
create function public.add_account() returns trigger language plpgsql security definer set search_path = ''
  as $$ begin insert into public.accounts (id) values (new.id); return new; end $$;
create trigger add_account after insert on auth.users for each row execute function public.add_account();

insert into storage.buckets (id, name) values ('receipts', 'receipts');
create policy own on storage.objects for all to authenticated
  using (bucket_id = 'receipts' and owner_id = (select auth.uid())::text)
  with check (bucket_id = 'receipts' and owner_id = (select auth.uid())::text);`;

export const SHOP = { name: "shop", sql, access: { offers: ["public_read"] } };

/** Its page reads that column of the offers. */
export function shopFiles(column = "title", heading = "Shop") {
  return {
    "src/App.tsx":
      'import { Shop } from "@/components/Shop";\n\nexport default function App() {\n  return <Shop />;\n}\n',
    "src/components/Shop.tsx": `import { useEffect, useState } from "react";
import { supabase } from "@/lib/supabase";

export function Shop() {
  const [offers, setOffers] = useState<string[]>([]);
  useEffect(() => {
    supabase.from("offers").select("${column}").then(({ data }) => setOffers(data?.map((offer) => offer.${column}) ?? []));
  }, []);
  return (
    <main>
      <h1>${heading}</h1>
      <ul>{offers.map((offer) => <li key={offer}>{offer}</li>)}</ul>
    </main>
  );
}
`,
  };
}

let version = 20990101000000;

/** A migration as a person would push it. */
export const migrationFile = (name, text) => ({ [`supabase/migrations/${++version}_${name}.sql`]: text });

export const kindsOf = ({ held }) => held?.map(({ kind }) => kind);

/** Runs an edit whose owner approves each of its migrations. */
export async function approvedEdit(service, projectId, migration, files = {}) {
  const agent = await service.edit(projectId, { reviewMigrations: true });
  const call = agent.mustPass("db_migrate", migration);
  const { pending } = await service.api.run(agent.run.id, { wait: 60 });
  await service.api.answer(agent.run.id, { id: pending.id, approve: true });
  await call;
  await agent.write(files);
  return agent;
}
