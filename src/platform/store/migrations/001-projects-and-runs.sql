-- Documents are json, not jsonb, which can't hold a NUL character.

create table projects (
  id uuid primary key,
  position bigint generated always as identity unique,
  name text not null unique,
  title text not null,
  template text not null,
  created_at timestamptz not null default now()
);

create table runs (
  id uuid primary key,
  position bigint generated always as identity,
  project_id uuid not null references projects on delete cascade,
  status text not null,
  spec json not null,
  progress json not null,
  idempotency_key text unique,
  request_hash text,
  created_at timestamptz not null default now()
);

create index runs_by_project on runs (project_id, position);

create unique index one_active_run_per_project on runs (project_id)
  where status in ('queued', 'running', 'waiting');

create table events (
  run_id uuid not null references runs on delete cascade,
  id integer not null,
  type text not null,
  data json not null,
  created_at timestamptz not null default now(),
  primary key (run_id, id)
);
