create table migration_ledger (
  id uuid primary key,
  position bigint generated always as identity,
  project_id uuid not null references projects on delete cascade,
  landed boolean not null,
  entry json not null
);

create index migration_ledger_by_project on migration_ledger (project_id, position);

create table supabase_connections (
  project_id uuid primary key references projects on delete cascade,
  connection json not null
);

-- Tokens and verifiers are encrypted.
create table supabase_tokens (
  project_id uuid primary key references projects on delete cascade,
  tokens text not null
);

create table oauth_states (
  state_hash text primary key,
  project_id uuid not null references projects on delete cascade,
  verifier text not null,
  expires_at timestamptz not null
);
