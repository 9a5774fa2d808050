create table members (
  id uuid primary key,
  project_id uuid not null references projects on delete cascade,
  name text not null,
  role text not null,
  -- Hashes: of the invitation until it is used, of the browser's cookie, and of a key for git.
  invitation text unique,
  session text unique,
  key text unique,
  created_at timestamptz not null default now()
);
create index members_by_project on members (project_id);

alter table projects add locks json;

-- A run that waits for another person's has no job in the queue yet.
alter table runs add awaits_turn boolean not null default false;
drop index one_active_run_per_project;
create unique index one_active_run_per_project on runs (project_id)
  where status in ('queued', 'running', 'waiting') and not awaits_turn;
create index runs_awaiting_turn on runs (position) where status = 'queued' and awaits_turn;
