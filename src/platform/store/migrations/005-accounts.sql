create table accounts (
  id uuid primary key,
  name text not null,
  -- Only those that differ from the policy's.
  limits json not null,
  webhook_url text,
  created_at timestamptz not null default now()
);

create table api_keys (
  id uuid primary key,
  account_id uuid not null references accounts on delete cascade,
  hash text not null unique,
  hint text not null,
  created_at timestamptz not null default now()
);

create index api_keys_by_account on api_keys (account_id);

-- Kept apart from runs, so that deleting a project doesn't erase what it used.
create table usage (
  account_id uuid not null references accounts on delete cascade,
  day text not null,
  runs integer not null,
  input_tokens bigint not null,
  output_tokens bigint not null,
  cache_read_tokens bigint not null,
  cache_write_tokens bigint not null,
  primary key (account_id, day)
);

-- Null for the administrator's own projects.
alter table projects add account_id uuid constraint project_owner references accounts;

create index projects_by_account on projects (account_id, position);
