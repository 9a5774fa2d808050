-- Rows were loaded with no key checked. The message names no value.
do $check$
declare
  link record;
  loose bigint;
begin
  for link in
    select conrelid::regclass as source, confrelid::regclass as target,
      string_agg(format('s.%I is not null', own.attname), ' and ') as is_set,
      string_agg(format('s.%I = t.%I', own.attname, theirs.attname), ' and ') as is_linked
    from pg_constraint c cross join unnest(conkey, confkey) as pair (own_number, their_number)
    join pg_attribute own on own.attrelid = conrelid and own.attnum = own_number
    join pg_attribute theirs on theirs.attrelid = confrelid and theirs.attnum = their_number
    where contype = 'f' and convalidated and conparentid = 0
      and connamespace::regnamespace::text !~ '^(auth|storage|realtime|vault|pgsodium|stagewright)'
    group by c.oid, conrelid, confrelid
  loop
    execute format('select count(*) from %s s where %s and not exists (select from %s t where %s)',
      link.source, link.is_set, link.target, link.is_linked) into loose;
    if loose > 0 then
      raise exception '% rows of % point to rows of % that would not be there. Bring that table too', loose, link.source, link.target;
    end if;
  end loop;
end $check$
