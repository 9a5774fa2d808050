-- Projects of format 1 have one database for the preview and the live site. They are upgraded at start.
alter table projects add format integer not null default 1, add preview_name text;
create unique index projects_by_preview_name on projects ((coalesce(preview_name, name)));

create table environments (
  project_id uuid not null references projects on delete cascade,
  kind text not null,
  state jsonb not null,
  primary key (project_id, kind)
);

create table sites (
  project_id uuid primary key references projects on delete cascade,
  name text not null unique,
  is_offline boolean not null default false
);

alter table app_variables add environment text not null default 'both';
alter table app_variables drop constraint app_variables_pkey, add primary key (project_id, name, environment);
alter table app_mail add environment text not null default 'preview';
alter table app_logs add environment text not null default 'preview';
alter table database_snapshots add environment text not null default 'preview';

create table app_usage (
  project_id uuid not null references projects on delete cascade,
  environment text not null,
  row_bytes bigint not null,
  file_bytes bigint not null,
  measured_at timestamptz not null default now(),
  -- When it last got its daily snapshot, and its unused files were removed.
  tended_at timestamptz not null default now(),
  primary key (project_id, environment)
);

-- In the form that rate-limiter-flexible reads.
create unlogged table app_rates (
  key varchar(255) primary key,
  points integer not null default 0,
  expire bigint
);

alter table deploys
  add is_confirmed boolean not null default false,
  add copies_data boolean not null default true,
  add held json,
  add rehearsal json,
  -- Set while it is being put live: what a process that finds it so needs in order to finish.
  add switch json;
