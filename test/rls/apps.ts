import type { Finding, SqlGate } from "../../src/rls/index.ts";

const SIGN_IN = {
  name: "src/Login.tsx",
  text: "db.auth.signInWithPassword(form); db.from('other').select();",
};

export const STAFF = `create table user_roles (user_id uuid not null references auth.users, role text not null check (role in ('admin', 'clerk')));
  alter table user_roles enable row level security;
  create function has_role(wanted text) returns boolean language sql stable security definer set search_path = ''
    as $$ select exists (select from public.user_roles where user_id = auth.uid() and role = wanted) $$;`;

export const PURSES = `create table purses (user_id uuid primary key references auth.users, balance int not null default 0);
  alter table purses enable row level security;`;

export const profilesWith = (columns: string) =>
  `create table profiles (id uuid primary key references auth.users, ${columns});
  alter table profiles enable row level security;
  create policy mine on profiles for all to authenticated using (id = auth.uid());`;

export const shownToAll = (table: string, columns: string) =>
  `create table ${table} (id serial primary key, ${columns});
  alter table ${table} enable row level security; create policy shown on ${table} for select using (true);`;

/** Users read their own rows, and write none. */
export const readOnly = (table: string, columns: string) =>
  `create table ${table} (id serial primary key, user_id uuid not null references auth.users, ${columns});
  alter table ${table} enable row level security;
  create policy seen on ${table} for select to authenticated using (user_id = auth.uid());`;

/** Users add and read their own rows, and change none. */
export const addedOnly = (table: string, columns: string) =>
  `${readOnly(table, columns)}
  create policy added on ${table} for insert to authenticated with check (user_id = auth.uid());`;

/** Checks of a schema beside an app that signs in, and has these pages. */
export function appChecks(gate: SqlGate) {
  const check = (sql: string, pages: Record<string, string> = {}) => {
    const code = [SIGN_IN, ...Object.entries(pages).map(([name, text]) => ({ name, text }))];
    return gate.checkFiles([{ name: "1.sql", sql }], { code });
  };
  const leaksIn = async (sql: string, pages?: Record<string, string>): Promise<Finding[]> => {
    const { findings } = await check(sql, pages);
    return findings.filter(({ severity, likelyIntended }) => severity === "error" && !likelyIntended);
  };
  return { check, leaksIn };
}
