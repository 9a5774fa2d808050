-- What the embedded backend needs beyond the gate's imitation of Supabase.
alter table auth.sessions
  add tag text, add refresh_token_hmac_key text, add refresh_token_counter bigint, add scopes text;
create table auth.refresh_tokens (
  id text primary key,
  token varchar(255) not null unique,
  user_id uuid not null,
  session_id uuid references auth.sessions on delete cascade,
  revoked boolean default false,
  parent varchar(255),
  created_at timestamptz default now(),
  updated_at timestamptz default now()
);
create index on auth.refresh_tokens (session_id);
create index on auth.sessions (user_id);
create table auth.audit_log_entries (
  id uuid primary key,
  payload json,
  created_at timestamptz default now(),
  ip_address varchar(64) default ''
);

-- A visitor's session can't become service_role. Auth has a role of its own, as on Supabase.
revoke anon, authenticated, service_role from authenticator;
alter role authenticator noinherit;
grant anon, authenticated to authenticator;
alter role supabase_auth_admin bypassrls;
grant usage on schema auth, extensions to supabase_auth_admin;
grant all on all tables in schema auth to supabase_auth_admin;

-- Supabase allowed this until 2025, so imported histories do it. The gate refuses it in new migrations.
grant create on schema auth, storage to postgres;

create schema stagewright;
create table stagewright.migrations (version text, name text, hash text not null, primary key (version, name));
