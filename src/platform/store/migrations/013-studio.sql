-- What the owner chose in the prompt box.
alter table projects add column preferences json;

-- The database that the build was made for, which it keeps when the project moves to another.
alter table deploys add column connection json;

update deploys set connection = '{"mode":"embedded"}'
where project_id not in (
  select project_id from supabase_connections where connection::json ->> 'mode' <> 'embedded'
);
