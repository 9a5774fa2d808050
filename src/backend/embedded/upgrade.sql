-- What was added after setup.sql. It runs again whenever it has changed, on new and stored databases alike.
set local event_triggers = off;

-- Rows wait here from their transaction's commit until the request's end. One with no relation is a broadcast.
create unlogged table if not exists stagewright.changes (
  id bigint generated always as identity,
  relation oid,
  kind text,
  new jsonb,
  old jsonb
);
grant usage on schema stagewright to postgres;
grant insert on stagewright.changes to postgres;

create or replace function realtime.send(payload jsonb, event text, topic text, private boolean default true)
returns void language sql security definer set search_path = '' as $$
  insert into stagewright.changes (new)
  values (jsonb_build_object('payload', payload, 'event', event, 'topic', topic, 'isPrivate', private))
$$;
alter function realtime.send owner to postgres;

create or replace function realtime.broadcast_changes(
  topic_name text, event_name text, operation text, table_name text, table_schema text,
  new record, old record, level text default 'ROW'
) returns void language plpgsql as $$
begin
  perform realtime.send(
    jsonb_build_object('old_record', old, 'record', new, 'operation', operation, 'table', table_name, 'schema', table_schema),
    event_name, topic_name);
end $$;

-- Makes the schema stagewright_realtime for the tables in the publication: a trigger on each, and for each role a
-- function that holds a row against the table's policies. That works for a deleted row too, which no query finds.
create or replace function stagewright.watch_published() returns void language plpgsql
set event_triggers = off set search_path = pg_catalog as $watch$
declare
  published record;
  reader name;
  test text;
begin
  drop schema if exists stagewright_realtime cascade;
  if not exists (select from pg_publication_tables where pubname = 'supabase_realtime') then
    return;
  end if;
  create schema stagewright_realtime;
  grant usage on schema stagewright_realtime to public;
  create function stagewright_realtime.record_change() returns trigger
  language plpgsql security definer set search_path = '' as $$
  begin
    insert into stagewright.changes (relation, kind, new, old) values (tg_relid, tg_op, to_jsonb(new), to_jsonb(old));
    return null;
  end $$;
  alter function stagewright_realtime.record_change owner to postgres;

  for published in
    select c.oid, c.relname, c.relrowsecurity from pg_publication_tables p
    join pg_class c on c.oid = format('%I.%I', p.schemaname, p.tablename)::regclass
    where p.pubname = 'supabase_realtime'
  loop
    execute format(
      'create trigger stagewright_realtime after insert or update or delete on %s
       for each row execute function stagewright_realtime.record_change()', published.oid::regclass);
    foreach reader in array array['anon', 'authenticated', 'service_role'] loop
      select case when not published.relrowsecurity or reader = 'service_role' then 'true' else format('(%s) and %s',
        coalesce(string_agg(qual, ' or ') filter (where polpermissive), 'false'),
        coalesce(string_agg(qual, ' and ') filter (where not polpermissive), 'true')) end
      into test
      from pg_policy, format('(%s)', pg_get_expr(polqual, polrelid)) as qual
      where polrelid = published.oid and polcmd in ('r', '*') and polqual is not null
        and exists (select from unnest(polroles) as role where role = 0 or pg_has_role(reader, role, 'usage'));
      execute format(
        'create function stagewright_realtime.%I(jsonb) returns boolean language sql stable
         return exists (select from jsonb_populate_record(null::%s, $1) as %I where %s)',
        reader || '_reads_' || published.oid, published.oid::regclass, published.relname, test);
      execute format($readers$
        create function stagewright_realtime.%I(changed jsonb, callers text[]) returns int[] language plpgsql as $$
        declare
          readers int[] := '{}';
        begin
          set local role %I;
          for caller in 1 .. cardinality(callers) loop
            perform set_config('request.jwt.claims', callers[caller], true);
            begin
              if stagewright_realtime.%I(changed) then
                readers := readers || caller;
              end if;
            exception when others then
              -- A policy that fails shows its caller nothing.
            end;
          end loop;
          return readers;
        end $$ $readers$, reader || '_readers_' || published.oid, reader, reader || '_reads_' || published.oid);
    end loop;
  end loop;
end $watch$;
select stagewright.watch_published();

-- The owner's SQL can reach a schema change through a function.
create or replace function stagewright.refuse_schema_change() returns event_trigger language plpgsql as $$
begin
  if current_setting('stagewright.rows_only', true) = 'on' and tg_tag <> 'REFRESH MATERIALIZED VIEW' then
    raise '% changes the schema', tg_tag using errcode = 'SW001';
  end if;
end $$;
drop event trigger if exists stagewright_rows_only;
create event trigger stagewright_rows_only on ddl_command_start execute function stagewright.refuse_schema_change();

-- A mailed link that was asked for with PKCE, and the session that it has opened until its code is redeemed.
create table if not exists auth.mailed_links (
  token_hash text primary key,
  code_challenge text not null,
  code text unique,
  refresh_token text,
  created_at timestamptz not null default now()
);
grant all on auth.mailed_links to supabase_auth_admin;

-- Storage's session for a caller with the secret key. A visitor's session can't become service_role.
do $$
begin
  create role stagewright_storage_service bypassrls in role supabase_storage_admin;
exception when duplicate_object then
end $$;
grant service_role to stagewright_storage_service with inherit false;
