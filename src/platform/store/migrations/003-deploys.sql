create sequence deploy_promotions;

create table deploys (
  id text primary key,
  position bigint generated always as identity,
  project_id uuid not null references projects on delete cascade,
  commit text not null,
  target text not null,
  status text not null,
  error text,
  -- JSON null for an app that needs a server.
  manifest json,
  uploaded_files integer not null default 0,
  -- The highest among a project's deploys on a target is the live one.
  promotion bigint,
  created_at timestamptz not null default now()
);

create index deploys_by_project on deploys (project_id, position);
