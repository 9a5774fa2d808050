-- Lets a large copy go back to its present rows, at a cost that grows with what was changed and not with what it holds.
-- A row is the copy's own if it is older than `since`. Such a row is kept when it is first changed.
set event_triggers = off;
create schema stagewright_undo;
create table stagewright_undo.since as select pg_current_xact_id()::xid as id;
create table stagewright_undo.touched (source regclass primary key);
create table stagewright_undo.kept (source regclass, line text);
create table stagewright_undo.sequences as
  select format('%I.%I', schemaname, sequencename) as name, coalesce(last_value, start_value) as value, last_value is not null as is_called
  from pg_sequences;

create function stagewright_undo.note() returns trigger language plpgsql security definer set search_path = pg_catalog as $$
begin
  insert into stagewright_undo.touched values (tg_relid) on conflict do nothing;
  if tg_op <> 'INSERT' and age(old.xmin) > age((select id from stagewright_undo.since)) then
    insert into stagewright_undo.kept values (tg_relid, old::text);
  end if;
  return null;
end $$;

create function stagewright_undo.restore() returns void language plpgsql
set session_replication_role = replica set search_path = pg_catalog as $$
declare
  target regclass;
  columns text;
begin
  for target in delete from stagewright_undo.touched returning source loop
    select string_agg(quote_ident(attname), ', ') into columns
      from pg_attribute where attrelid = target and attnum > 0 and not attisdropped and attgenerated = '';
    execute format('delete from only %s where age(xmin) <= age((select id from stagewright_undo.since))', target);
    execute format(
      'insert into %1$s (%2$s) overriding system value select %2$s from (select (line::%1$s).* from stagewright_undo.kept where source = $1) as own',
      target, columns) using target;
  end loop;
  perform setval(name, value, is_called) from stagewright_undo.sequences;
end $$;

do $$
declare
  target regclass;
begin
  for target in select c.oid from pg_class c join pg_namespace n on n.oid = relnamespace
    where relkind = 'r' and nspname !~ '^(pg_|information_schema$|stagewright)'
  loop
    execute format(
      'create trigger stagewright_undo after insert or update or delete on %s for each row execute function stagewright_undo.note()', target);
  end loop;
end $$;
