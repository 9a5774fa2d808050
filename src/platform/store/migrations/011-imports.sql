-- For an imported project, where its files differ from its template's.
alter table projects add column layout json;

create table import_reports (
  project_id uuid primary key references projects on delete cascade,
  report json not null
);

-- A project that is being made is listed too, so that its files go if its process dies.
alter table deleted_projects add column not_before timestamptz not null default now();
