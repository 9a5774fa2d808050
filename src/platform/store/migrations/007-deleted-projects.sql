-- A project stays here until the collector has seen that its files are gone too.
create table deleted_projects (
  id uuid primary key
);
