create table documents (
  project_id uuid not null references projects on delete cascade,
  name text not null,
  kind text not null,
  content text not null,
  updated_at timestamptz not null,
  primary key (project_id, name)
);

create table secrets (
  project_id uuid not null references projects on delete cascade,
  name text not null,
  sealed text not null,
  primary key (project_id, name)
);
