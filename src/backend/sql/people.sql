-- Removes the preview's test users from a copy, with their rows and whatever can't stand without those.
create function pg_temp.remove(target regclass, condition text, depth int) returns void language plpgsql as $$
declare
  link record;
  is_linked text;
  is_there boolean;
begin
  execute format('select exists (select from %s where %s)', target, condition) into is_there;
  if not is_there or depth > 20 then
    return;
  end if;
  for link in
    select conrelid::regclass as source, confdeltype,
      (select string_agg(quote_ident(attname), ', ' order by array_position(conkey, attnum)) from pg_attribute
        where attrelid = conrelid and attnum = any (conkey)) as own,
      (select string_agg(quote_ident(attname), ', ' order by array_position(confkey, attnum)) from pg_attribute
        where attrelid = confrelid and attnum = any (confkey)) as theirs,
      (select string_agg(format('%I = null', attname), ', ') from pg_attribute
        where attrelid = conrelid and attnum = any (conkey) and not attnotnull) as cleared
    from pg_constraint where contype = 'f' and confrelid = target and conparentid = 0
  loop
    is_linked := format('(%s) in (select %s from %s where %s)', link.own, link.theirs, target, condition);
    if link.confdeltype <> 'c' and link.cleared is not null then
      begin
        execute format('update %s set %s where %s', link.source, link.cleared, is_linked);
        continue;
      exception when check_violation then
        -- The row needs its link after all.
      end;
    end if;
    perform pg_temp.remove(link.source, is_linked, depth + 1);
  end loop;
  execute format('delete from %s where %s', target, condition);
end $$;

do $$
declare
  ids text := (select string_agg(quote_literal(id), ', ') from auth.users
    where email like :address or raw_app_meta_data ->> :mark is not null);
  owned record;
begin
  if ids is null then
    return;
  end if;
  set local session_replication_role = replica;
  -- An owner's column counts whether or not it has a foreign key.
  for owned in
    select c.oid::regclass as source, attname from pg_class c join pg_namespace n on n.oid = relnamespace
    join pg_attribute a on attrelid = c.oid and not attisdropped and atttypid = 'uuid'::regtype
    left join pg_attrdef d on adrelid = c.oid and adnum = attnum
    where relkind = 'r' and nspname !~ '^(pg_|information_schema$|stagewright)'
      and (attname in ('id', 'user_id', 'owner', 'owner_id') or pg_get_expr(adbin, adrelid) = 'auth.uid()')
      and c.oid <> 'storage.buckets'::regclass
  loop
    perform pg_temp.remove(owned.source, format('%I in (%s)', owned.attname, ids), 0);
  end loop;
  -- A list of addresses may hold a test user's role, which would go to whoever signed up with that address.
  for owned in
    select c.oid::regclass as source, attname from pg_class c join pg_namespace n on n.oid = relnamespace
    join pg_attribute a on attrelid = c.oid and not attisdropped and attname ~* 'mail'
    join pg_type t on t.oid = atttypid and typcategory = 'S'
    where relkind = 'r' and nspname !~ '^(pg_|information_schema$|stagewright|auth$)'
  loop
    perform pg_temp.remove(owned.source, format('%I like %L', owned.attname, :address), 0);
  end loop;
end $$;
