-- A scratch database can save all its rows and sequences under a name, and go back to them.
create schema if not exists stagewright_saved;
create table if not exists stagewright_saved.tables (state text, source regclass, copy text, columns text, stamp text);
create table if not exists stagewright_saved.sequences (state text, source regclass, last_value bigint, is_called boolean);

create or replace view stagewright_saved.relations as
  select c.oid::regclass as source, c.relkind, c.relispopulated
  from pg_class c join pg_namespace n on n.oid = c.relnamespace
  where n.nspname !~ '^(pg_|information_schema$|stagewright_saved$)' and c.oid <> 'stagewright.migrations'::regclass;

-- Any insert or update raises the newest transaction id in a table, and a delete alone lowers its count.
create or replace function stagewright_saved.stamp(source regclass) returns text language plpgsql as $$
declare
  stamp text;
begin
  execute format('select concat(count(*), '' '', max(xmin::text::bigint)) from only %s', source) into stamp;
  return stamp;
end $$;

create or replace function stagewright_saved.forget(name text) returns void language plpgsql as $$
declare
  old record;
begin
  for old in delete from stagewright_saved.tables where state = name returning copy loop
    continue when old.copy is null;
    execute format('drop table %s', old.copy);
  end loop;
  delete from stagewright_saved.sequences where state = name;
end $$;

create or replace function stagewright_saved.save(name text) returns void language plpgsql as $$
declare
  relation record;
  stamp text;
  copy text;
  columns text;
begin
  perform stagewright_saved.forget(name);
  for relation in select * from stagewright_saved.relations where relkind in ('r', 'S') loop
    if relation.relkind = 'S' then
      execute format('insert into stagewright_saved.sequences select $1, $2, last_value, is_called from %s', relation.source)
        using name, relation.source;
      continue;
    end if;
    stamp := stagewright_saved.stamp(relation.source);
    copy := null;
    if stamp <> '0 ' then
      copy := format('stagewright_saved.%I', name || relation.source::oid);
      select string_agg(quote_ident(attname), ', ') into columns
        from pg_attribute where attrelid = relation.source and attnum > 0 and not attisdropped and attgenerated = '';
      execute format('create table %s as select %s from only %s', copy, columns, relation.source);
    end if;
    insert into stagewright_saved.tables values (name, relation.source, copy, columns, stamp);
  end loop;
end $$;

create or replace function stagewright_saved.restore(name text) returns void language plpgsql
set session_replication_role = replica as $$
declare
  saved record;
begin
  for saved in select * from stagewright_saved.tables where state = name loop
    continue when stagewright_saved.stamp(saved.source) = saved.stamp;
    execute format('delete from only %s', saved.source);
    if saved.copy is not null then
      execute format('insert into %s (%s) overriding system value select * from %s', saved.source, saved.columns, saved.copy);
      update stagewright_saved.tables set stamp = stagewright_saved.stamp(source) where copy = saved.copy;
    end if;
  end loop;
  perform setval(source, last_value, is_called) from stagewright_saved.sequences where state = name;
  for saved in select source from stagewright_saved.relations where relkind = 'm' and relispopulated order by source loop
    execute format('refresh materialized view %s', saved.source);
  end loop;
end $$;

-- Changes when a seed makes or drops something, which restoring rows would not undo.
create or replace function stagewright_saved.schema_stamp() returns text language sql as $$
  select concat_ws(' ',
    (select count(*) from pg_attribute join stagewright_saved.relations on attrelid = source where not attisdropped),
    (select count(*) from pg_proc), (select count(*) from pg_policy), (select count(*) from pg_trigger),
    (select count(*) from pg_constraint), (select count(*) from pg_enum))
$$;
