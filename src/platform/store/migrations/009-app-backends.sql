create table app_settings (
  project_id uuid primary key references projects on delete cascade,
  settings jsonb not null
);

-- Values and mail are encrypted. A mailed link signs its reader in.
create table app_variables (
  project_id uuid not null references projects on delete cascade,
  name text not null,
  sealed text not null,
  primary key (project_id, name)
);

create table app_mail (
  project_id uuid not null references projects on delete cascade,
  position bigint generated always as identity,
  sealed text not null,
  primary key (project_id, position)
);

create table app_logs (
  project_id uuid not null references projects on delete cascade,
  position bigint generated always as identity,
  entry json not null,
  primary key (project_id, position)
);

create table database_snapshots (
  id uuid primary key,
  position bigint generated always as identity,
  project_id uuid not null references projects on delete cascade,
  snapshot json not null
);

create index database_snapshots_by_project on database_snapshots (project_id, position);
