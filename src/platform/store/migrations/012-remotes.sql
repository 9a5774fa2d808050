create table remotes (
  project_id uuid primary key references projects on delete cascade,
  remote json not null,
  -- The user name too, since GitHub takes a token in its place.
  sealed_sign_in text not null
);
