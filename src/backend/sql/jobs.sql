-- pg_cron and pg_net with their own signatures. The service does what their background workers do.
do $$
begin
  if not exists (select from pg_constraint where conrelid = 'cron.job'::regclass) then
    alter table cron.job add primary key (jobid), add unique (jobname),
      add nodename text default 'localhost', add nodeport int default 5432, add database text, add username text;
    alter table cron.job_run_details
      add job_pid int, add database text, add username text, add command text, add return_message text;
    create table stagewright.job_ticks (name text primary key, due timestamptz not null);
    -- Migrations from before jobs were real scheduled nothing. While this has a row, they are still to be read.
    create table stagewright.unread_jobs as select from stagewright.migrations limit 1;
  end if;
end $$;
grant all on stagewright.job_ticks, stagewright.unread_jobs to postgres;

create or replace function stagewright.jobs_changed() returns trigger
language plpgsql security definer set search_path = '' as $$
begin
  insert into stagewright.changes (kind) values ('jobs');
  return null;
end $$;
alter function stagewright.jobs_changed owner to postgres;
create or replace trigger jobs_changed after insert or update or delete on cron.job
  for each statement execute function stagewright.jobs_changed();

create or replace function stagewright.checked_schedule(schedule text) returns text language plpgsql as $$
begin
  if schedule !~* '^\s*(([1-9]|[1-5]\d)\s+seconds?|@[a-z]+|[\w*$,/-]+(\s+[\w*$,/-]+){4})\s*$' then
    raise invalid_parameter_value using message = 'invalid schedule: ' || schedule,
      hint = 'Give five fields, such as 0 9 * * *, or 1 to 59 seconds.';
  end if;
  return schedule;
end $$;

create or replace function cron.schedule(job_name text, schedule text, command text) returns bigint
language sql set search_path = '' as $$
  insert into cron.job (jobid, jobname, schedule, command, database, username)
  select coalesce(max(jobid), 0) + 1, $1, stagewright.checked_schedule($2), $3, current_database(), current_user from cron.job
  on conflict (jobname) do update set schedule = excluded.schedule, command = excluded.command, active = true
  returning jobid
$$;
create or replace function cron.schedule(schedule text, command text) returns bigint
  language sql as 'select cron.schedule(null, $1, $2)';

create or replace function cron.unschedule(job_id bigint) returns boolean language plpgsql as $$
begin
  delete from cron.job where jobid = job_id;
  if not found then
    raise 'could not find valid entry for job %', job_id;
  end if;
  return true;
end $$;
create or replace function cron.unschedule(job_name text) returns boolean language plpgsql as $$
begin
  delete from cron.job where jobname = job_name;
  if not found then
    raise 'could not find valid entry for job ''%''', job_name;
  end if;
  return true;
end $$;
create or replace function cron.alter_job(
  job_id bigint, schedule text default null, command text default null, database text default null,
  username text default null, active boolean default null
) returns void language sql as $$
  update cron.job set schedule = stagewright.checked_schedule(coalesce($2, job.schedule)),
    command = coalesce($3, job.command), active = coalesce($6, job.active)
  where jobid = $1
$$;

create unlogged table if not exists net._http_response (
  id bigint, status_code int, content_type text, headers jsonb, content text, timed_out boolean, error_msg text,
  created timestamptz not null default now()
);
create index if not exists responses_by_age on net._http_response (created);
create sequence if not exists net.http_request_queue_id_seq;
grant all on net._http_response, net.http_request_queue_id_seq to postgres;

-- A request waits among the transaction's changes, so it is sent only after a commit.
create or replace function stagewright.request(
  method text, url text, params jsonb, headers jsonb, body jsonb, milliseconds int
) returns bigint language sql security definer set search_path = '' as $$
  insert into stagewright.changes (kind, new)
  values ('request', jsonb_build_object('id', nextval('net.http_request_queue_id_seq'), 'method', $1, 'url', $2,
    'params', $3, 'headers', $4, 'body', $5::text, 'milliseconds', $6))
  returning (new ->> 'id')::bigint
$$;
alter function stagewright.request owner to postgres;

create or replace function net.http_get(
  url text, params jsonb default '{}', headers jsonb default '{}', timeout_milliseconds int default 5000
) returns bigint language sql as $$ select stagewright.request('GET', $1, $2, $3, null, $4) $$;
create or replace function net.http_delete(
  url text, params jsonb default '{}', headers jsonb default '{}', timeout_milliseconds int default 5000,
  body jsonb default null
) returns bigint language sql as $$ select stagewright.request('DELETE', $1, $2, $3, $5, $4) $$;
create or replace function net.http_post(
  url text, body jsonb default '{}', params jsonb default '{}', headers jsonb default '{}',
  timeout_milliseconds int default 5000
) returns bigint language sql as $$ select stagewright.request('POST', $1, $3, $4, $2, $5) $$;

-- Database Webhooks. The trigger's arguments are the URL, method, headers, parameters and timeout.
create or replace function supabase_functions.http_request() returns trigger language plpgsql as $$
begin
  perform stagewright.request(tg_argv[1], tg_argv[0], nullif(tg_argv[3], 'null')::jsonb, nullif(tg_argv[2], 'null')::jsonb,
    case when tg_argv[1] = 'POST' then jsonb_build_object(
      'type', tg_op, 'table', tg_table_name, 'schema', tg_table_schema, 'record', new, 'old_record', old) end,
    nullif(tg_argv[4], 'null')::int);
  return new;
end $$;

-- Supabase's guide has the owner store these. Here they stand for whichever environment the database is in.
create or replace view vault.decrypted_secrets as
  select *, secret as decrypted_secret from vault.secrets
  union all
  select md5(name)::uuid, name, '', value, null, now(), now(), value
  from (values ('project_url', 'http://this-app'), ('anon_key', 'this-app'), ('publishable_key', 'this-app')) given (name, value)
  where name not in (select name from vault.secrets where name is not null);
