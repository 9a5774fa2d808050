-- Only in the shadow: what lets the gate see more than a real project shows.

-- The Storage API sets this before it deletes. SQL that doesn't is refused.
create function storage.protect_delete() returns trigger language plpgsql as $$
begin
  if current_user = 'postgres' and current_setting('storage.allow_delete_query', true) is distinct from 'true' then
    raise insufficient_privilege using message = 'hosted Supabase allows no direct deletion from storage tables';
  end if;
  return null;
end $$;
create trigger protect_objects_delete before delete on storage.objects execute function storage.protect_delete();
create trigger protect_buckets_delete before delete on storage.buckets execute function storage.protect_delete();

-- Requests are recorded, and never sent.
create table net.http_request_queue (id uuid primary key default gen_random_uuid(), url text, headers text, body text);
grant all on net.http_request_queue to postgres;
create function net.record(url text, headers text, body text) returns bigint language sql security definer
  set search_path = '' as 'insert into net.http_request_queue (url, headers, body) values ($1, $2, $3) returning 1';
alter function net.record owner to postgres;

create or replace function net.http_get(
  url text, params jsonb default '{}', headers jsonb default '{}', timeout_milliseconds int default 5000
) returns bigint language sql as 'select net.record(url, headers::text, params::text)';
create or replace function net.http_post(
  url text, body jsonb default '{}', params jsonb default '{}', headers jsonb default '{}',
  timeout_milliseconds int default 5000
) returns bigint language sql as 'select net.record(url, headers::text, concat(body, params))';
create function net.http_delete(
  url text, params jsonb default '{}', headers jsonb default '{}', timeout_milliseconds int default 5000,
  body jsonb default null
) returns bigint language sql as 'select net.record(url, headers::text, concat(body, params))';

-- The interface of the extension http.
create domain extensions.http_method as text;
create type extensions.http_header as (field varchar, value varchar);
create type extensions.http_request as (
  method extensions.http_method, uri varchar, headers extensions.http_header[], content_type varchar, content varchar);
create type extensions.http_response as (status int, content_type varchar, headers extensions.http_header[], content varchar);
create function extensions.http_header(field varchar, value varchar) returns extensions.http_header language sql
  as 'select $1, $2';
create function extensions.http(request extensions.http_request) returns extensions.http_response language sql as $$
  select 199 + net.record($1.uri, $1.headers::text, $1.content)::int, 'application/json'::varchar,
    null::extensions.http_header[], '{}'::varchar
$$;
create function extensions.urlencode(string varchar) returns text language sql as 'select $1::text';
create function extensions.http_set_curlopt(curlopt varchar, value varchar) returns boolean language sql as 'select true';
do $$
declare
  verb text;
begin
  foreach verb in array array['get', 'head', 'delete', 'post', 'put', 'patch'] loop
    execute format(
      'create function extensions.http_%s(uri varchar, content varchar default null, content_type varchar default null)
       returns extensions.http_response language sql as %L',
      verb, format('select extensions.http((%L, $1, null, $3, $2)::extensions.http_request)', verb));
  end loop;
end $$;

-- Each GRANT to an API role is also made to its twin here, which has no default privileges and no member. So one
-- database shows both what the old defaults allow and what the author granted.
create role granted_anon;
create role granted_authenticated;
create role granted_service_role;
