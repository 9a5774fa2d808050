-- What a database on a shared server needs beyond PGlite's. It runs as the superuser, after each upgrade.
grant supabase_auth_admin to postgres;
grant set on parameter session_replication_role to postgres;
alter schema public owner to postgres;

-- These are the same in every database, and would show other apps' sessions and settings.
revoke all on pg_stat_activity, pg_stat_database, pg_stat_ssl, pg_stat_gssapi, pg_locks, pg_db_role_setting, pg_user,
  pg_roles, pg_shdescription from public;
grant select (oid, rolname, rolsuper, rolinherit, rolcanlogin, rolbypassrls) on pg_roles to public;
do $$
declare
  routine regprocedure;
begin
  for routine in select oid from pg_proc where pronamespace = 'pg_catalog'::regnamespace
    and proname ~ '^(pg_stat_get_(activity|backend|db_|progress)|pg_lock_status|pg_(cancel|terminate)_backend|shobj_description)'
  loop
    execute format('revoke all on function %s from public', routine);
  end loop;
end $$;

-- Some extensions need a superuser. The app can ask for those that the gate knows, and for no others.
create or replace function stagewright.create_extension(name text, home text) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  if name <> all (:installable) or home not in ('public', 'extensions') then
    raise insufficient_privilege using message = format('the extension %s can''t be created in %s', name, home);
  end if;
  execute format('create extension if not exists %I schema %I cascade', name, home);
end $$;
revoke all on function stagewright.create_extension from public;
grant execute on function stagewright.create_extension to postgres;
