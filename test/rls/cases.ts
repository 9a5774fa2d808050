import { readFileSync } from "node:fs";
import type { Access, Finding, Verdict } from "../../src/rls/index.ts";

export interface Case {
  id: string;
  kind: string;
  history: string[];
  sql: string;
  access: Access;
  verdict: Verdict;
  /** A second verdict that will do. */
  or?: Verdict;
  /** Fields that some finding must have. */
  finding?: Partial<Finding>;
  /** A code that must not appear. */
  without?: string;
  /** Only names show that the column is staff's to set, so with other names it is no leak. */
  byName?: boolean;
  /** After `seed`, a visitor or user B does `run`. Its last answer, or the administrator's `then`, shows the leak. */
  proof?: { seed?: string; as: "anon" | "B"; claims?: object; run: string; then?: string };
  /** After `seed`, user B's query must stay true under the fixes that were tried. */
  keeps?: { seed: string; run: string };
}

/** Model-labelled migrations, sound and faulty. */
export function readCases(): Case[] {
  return ["cases", "more-cases", "hard-cases", "field-cases", "staff-cases"].flatMap((name) =>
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

export const LEAKS = [
  "rls_off",
  "read_leak",
  "write_leak",
  "escalation",
  "self_granted",
  "bypass",
  "storage",
];

/** A model-written schema of seven tables, of ordinary difficulty. */
export const TRACKER = readFileSync(new URL("./tracker.sql", import.meta.url), "utf8");
