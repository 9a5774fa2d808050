-- All SQL that an author wrote, or can reach through a trigger, default or policy, runs inside one of these
-- SECURITY DEFINER functions. There Postgres refuses every way to change role or end the transaction.
create schema gate;

create function gate.apply(statement text) returns void language plpgsql security definer
  as 'begin execute statement; end';
alter function gate.apply owner to postgres;

do $do$
declare
  runner text;
begin
  foreach runner in array array['postgres', 'anon', 'authenticated'] loop
    execute format($create$
      create function gate.%I(statement text, returns_rows boolean) returns json
      language plpgsql security definer set search_path = public, extensions as $body$
      declare
        answers text[] := '{}';
        answer text;
        touched bigint := 0;
      begin
        if returns_rows then
          for answer in execute statement loop
            answers := answers || answer;
          end loop;
        else
          execute statement;
          get diagnostics touched = row_count;
        end if;
        return json_build_object('rows', answers, 'count', touched);
      end $body$
    $create$, 'as_' || runner);
    execute format('alter function gate.%I owner to %I', 'as_' || runner, runner);
  end loop;
end $do$;

-- A statement that fails is undone and described. The role is set while the runner's argument is evaluated,
-- after its name was resolved: no role but the superuser may look into this schema.
create function gate.run(
  runner text, claims text, subject text, statement text, returns_rows boolean, triggers boolean, watched oid[]
) returns json language plpgsql as $$
declare
  outcome json;
  ignored text;
  failed_constraint text;
  failed_column text;
  context text;
begin
  -- An assignment is much quicker than PERFORM or SET.
  ignored := set_config('request.jwt.claims', claims, true) || set_config('request.jwt.claim.sub', subject, true)
    || set_config('request.jwt.claim.role', case when subject <> '' then 'authenticated' when runner = 'anon' then runner else '' end, true);
  if not triggers then
    set local session_replication_role = replica;
  end if;
  if runner = 'postgres' then
    outcome := gate.as_postgres(statement, returns_rows);
  elsif runner = 'anon' then
    outcome := gate.as_anon(statement || left(set_config('role', runner, true), 0), returns_rows);
  else
    outcome := gate.as_authenticated(statement || left(set_config('role', runner, true), 0), returns_rows);
  end if;
  ignored := pg_catalog.concat(pg_catalog.set_config('role', 'none', true),
    pg_catalog.set_config('search_path', 'pg_catalog', true), pg_catalog.set_config('row_security', 'on', true));
  if not triggers then
    set local session_replication_role = origin;
  end if;
  if watched is null then
    return json_build_array(outcome);
  end if;
  return json_build_array(outcome, array(
    select pg_stat_get_xact_tuples_inserted(one) + pg_stat_get_xact_tuples_updated(one) + pg_stat_get_xact_tuples_deleted(one)
    from unnest(watched) one));
exception when others or assert_failure or query_canceled then
  get stacked diagnostics
    failed_constraint = constraint_name, failed_column = column_name, context = pg_exception_context;
  return json_build_array(json_build_object('rows', '[]'::json, 'count', 0, 'error', json_build_object(
    'code', sqlstate, 'message', left(sqlerrm, 300), 'constraint', failed_constraint,
    'column', failed_column, 'context', left(context, 4000))));
end $$;

revoke execute on function pg_sleep, pg_sleep_for, pg_sleep_until from public;
