import { readFileSync } from "node:fs";
import type { Access, Verdict } from "../../src/rls/index.ts";

export interface Case {
  id: string;
  kind: string;
  history: string[];
  sql: string;
  access: Access;
  verdict: Verdict;
}

/** Model-labelled migrations, sound and faulty. */
export function readCases(): Case[] {
  return ["cases", "more-cases", "hard-cases"].flatMap((name) =>
    readFileSync(new URL(`./${name}.jsonl`, import.meta.url), "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line)),
  );
}

export function ownedTable(name: string): string {
  return `create table public.${name} (id serial primary key, user_id uuid not null references auth.users, body text);
alter table public.${name} enable row level security;
create policy own on public.${name} to authenticated using (user_id = auth.uid());
`;
}
