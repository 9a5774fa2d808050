-- What a project needs beyond supabase.sql to behave as a hosted one. It may run again on a stored database.
create or replace function storage.operation() returns text language sql stable
  as $$ select current_setting('storage.operation', true) $$;
create or replace function storage.allow_any_operation(expected_operations text[]) returns boolean language sql stable as $$
  select coalesce(bool_or(regexp_replace(wanted, '^storage\.', '') = regexp_replace(storage.operation(), '^storage\.', '')), false)
  from unnest(expected_operations) wanted where wanted not in ('', 'storage.')
$$;
create or replace function storage.allow_only_operation(expected_operation text) returns boolean language sql stable
  as $$ select storage.allow_any_operation(array[expected_operation]) $$;

-- There the Auth, Storage and Realtime services own their tables, and an extension lets postgres manage policies
-- and triggers on them. Plain Postgres asks for an owner, so postgres is one, and all else is refused here.
do $do$
begin
  execute format($create$
    create or replace function extensions.refuse_platform_change() returns event_trigger
    language plpgsql set search_path = pg_catalog as $$
    declare
      owned constant oid[] := %L;
      touched text;
    begin
      if current_setting('is_superuser')::boolean and current_user <> 'postgres' then
        return;
      elsif tg_tag = 'REVOKE' then
        -- postgres didn't make these grants, so its REVOKE does nothing.
        grant all on storage.buckets, storage.objects to anon, authenticated, service_role;
      elsif tg_event = 'sql_drop' then
        select object_name into touched from pg_event_trigger_dropped_objects()
        where classid = 'pg_class'::regclass and objid = any (owned) and objsubid = 0;
      else
        select relname into touched from pg_event_trigger_ddl_commands() command, pg_class
        where oid = any (owned) and oid = case command.classid
          when 'pg_class'::regclass then coalesce((select indrelid from pg_index where indexrelid = objid), objid)
          when 'pg_policy'::regclass then (select polrelid from pg_policy p where p.oid = objid and tg_tag = 'COMMENT')
          when 'pg_trigger'::regclass then (select tgrelid from pg_trigger t where t.oid = objid)
          when 'pg_rewrite'::regclass then (select ev_class from pg_rewrite r where r.oid = objid)
        end;
      end if;
      if touched is not null then
        raise insufficient_privilege using message = 'must be owner of table ' || touched;
      end if;
    end $$
  $create$, array(
    select to_regclass(name)::oid from unnest(array[
      'auth.users', 'auth.identities', 'auth.sessions', 'auth.mfa_factors',
      'storage.buckets', 'storage.objects', 'realtime.messages'
    ]) name));
end $do$;

drop event trigger if exists stagewright_platform_changes;
drop event trigger if exists stagewright_platform_drops;
create event trigger stagewright_platform_changes on ddl_command_end
  when tag in ('ALTER TABLE', 'CREATE INDEX', 'COMMENT', 'CREATE RULE', 'ALTER TRIGGER', 'REVOKE')
  execute function extensions.refuse_platform_change();
create event trigger stagewright_platform_drops on sql_drop when tag in ('DROP TABLE')
  execute function extensions.refuse_platform_change();
