create table commit_checks (
  project_id uuid not null references projects on delete cascade,
  commit text not null,
  verification json not null,
  primary key (project_id, commit)
);

-- What the latest check learned of the app, as gzipped JSON. Without it the next check is a full one.
create table app_maps (
  project_id uuid primary key references projects on delete cascade,
  commit text not null,
  map bytea not null
);
