create table remotes (
  project_id uuid primary key references projects on delete cascade,
  remote json not null,
  sealed_password text
);
