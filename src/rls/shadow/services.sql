-- Stand-ins with the signatures of Supabase's background services. None schedules or sends anything: an embedded
-- backend replaces them with ones that do.
create schema cron;
create table cron.job (jobid bigint, schedule text, command text, active boolean default true, jobname text);
create table cron.job_run_details (jobid bigint, runid bigint, status text, start_time timestamptz, end_time timestamptz);
create function cron.schedule(schedule text, command text) returns bigint language sql as 'select 1';
create function cron.schedule(job_name text, schedule text, command text) returns bigint language sql as 'select 1';
create function cron.unschedule(job_name text) returns boolean language sql as 'select true';
create function cron.unschedule(job_id bigint) returns boolean language sql as 'select true';
create function cron.alter_job(
  job_id bigint, schedule text default null, command text default null, database text default null,
  username text default null, active boolean default null
) returns void language sql as '';

create schema net;
create function net.http_get(
  url text, params jsonb default '{}', headers jsonb default '{}', timeout_milliseconds int default 5000
) returns bigint language sql as 'select 1';
create function net.http_post(
  url text, body jsonb default '{}', params jsonb default '{}', headers jsonb default '{}',
  timeout_milliseconds int default 5000
) returns bigint language sql as 'select 1';

create schema vault;
create table vault.secrets (
  id uuid primary key default gen_random_uuid(),
  name text unique,
  description text not null default '',
  secret text not null,
  key_id uuid,
  created_at timestamptz not null default now(),
  updated_at timestamptz not null default now()
);
create view vault.decrypted_secrets as select *, secret as decrypted_secret from vault.secrets;
create function vault.create_secret(
  new_secret text, new_name text default null, new_description text default '', new_key_id uuid default null
) returns uuid language sql
  as 'insert into vault.secrets (secret, name, description) values ($1, $2, $3) returning id';
create function vault.update_secret(
  secret_id uuid, new_secret text default null, new_name text default null,
  new_description text default null, new_key_id uuid default null
) returns void language sql
  as 'update vault.secrets set secret = coalesce($2, secret), name = coalesce($3, name) where id = $1';

create schema supabase_functions;
create function supabase_functions.http_request() returns trigger language plpgsql as 'begin return new; end';
create schema graphql;
create schema graphql_public;

create function realtime.send(payload jsonb, event text, topic text, private boolean default true)
  returns void language sql as '';
create function realtime.broadcast_changes(
  topic_name text, event_name text, operation text, table_name text, table_schema text,
  new record, old record, level text default 'ROW'
) returns void language plpgsql as 'begin end';

grant usage on schema cron, vault, graphql, graphql_public to postgres with grant option;
grant usage on schema net, supabase_functions to postgres, anon, authenticated, service_role;
grant all on all tables in schema cron, vault to postgres with grant option;
