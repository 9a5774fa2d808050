-- The tables, keys and functions that requests can name, as one JSON value. Other schemas' tables are listed
-- because a view in public may show them.
with relations as (
  select c.oid, c.relname, c.relkind, n.nspname
  from pg_class c join pg_namespace n on n.oid = c.relnamespace
  where c.relkind in ('r', 'p', 'v', 'm', 'f') and not c.relispartition
    and n.nspname !~ '^(pg_|information_schema$|stagewright)'
)
select json_build_object(
  'relations', (
    select coalesce(json_agg(json_build_object(
      'id', r.oid::bigint,
      'name', r.relname,
      'isExposed', r.nspname = 'public',
      'definition', case when r.relkind in ('v', 'm') then pg_get_viewdef(r.oid) end,
      'columns', (
        select coalesce(json_agg(json_build_object(
          'number', a.attnum,
          'name', a.attname,
          'type', format_type(a.atttypid, a.atttypmod),
          'baseType', format_type(coalesce(nullif(t.typbasetype, 0), t.oid), null),
          'default', case
            when a.attidentity = 'd'
              then format('nextval(%L)', pg_get_serial_sequence(r.oid::regclass::text, a.attname))
            when a.attgenerated = '' then coalesce(pg_get_expr(d.adbin, d.adrelid), t.typdefault)
          end
        ) order by a.attnum), '[]')
        from pg_attribute a
        join pg_type t on t.oid = a.atttypid
        left join pg_attrdef d on d.adrelid = a.attrelid and d.adnum = a.attnum
        where a.attrelid = r.oid and a.attnum > 0 and not a.attisdropped
      )
    ) order by r.relname), '[]')
    from relations r
  ),
  'keys', (
    select coalesce(json_agg(json_build_object(
      'name', conname, 'kind', contype, 'table', conrelid::bigint, 'columns', conkey,
      'target', confrelid::bigint, 'targetColumns', confkey
    ) order by conname), '[]')
    from pg_constraint
    where contype in ('p', 'u', 'f') and conparentid = 0 and conrelid in (select oid from relations)
  ),
  'functions', (
    select coalesce(json_agg(json_build_object(
      'name', p.proname,
      'isVolatile', p.provolatile = 'v',
      'returnsSet', p.proretset,
      'returnsOneRow', not p.proretset or p.prorows = 1,
      'returnsTable', t.typrelid::bigint,
      'returns', case
        when t.typname = 'void' then 'nothing'
        when t.typtype = 'c' or p.proargmodes::text[] && '{t,b,o}' then 'rows'
        else 'values'
      end,
      'parameters', (
        select coalesce(json_agg(json_build_object(
          'name', coalesce(name, ''),
          -- Without a length, these two would cut a value to one character.
          'type', case type
            when 'bpchar'::regtype then 'character varying' when 'bit'::regtype then 'bit varying'
            else format_type(type, null)
          end,
          'table', (select typrelid::bigint from pg_type where oid = type),
          'isRequired', position <= p.pronargs - p.pronargdefaults,
          'isVariadic', mode is not distinct from 'v'
        ) order by position), '[]')
        from (
          select *, row_number() over (order by place) as position
          from unnest(coalesce(p.proallargtypes, p.proargtypes::oid[]), p.proargnames, p.proargmodes)
            with ordinality as given (type, name, mode, place)
          where coalesce(mode, 'i') in ('i', 'b', 'v')
        ) inputs
      )
    ) order by p.proname, p.pronargs, p.proargtypes::regtype[]::text), '[]')
    from pg_proc p join pg_type t on t.oid = p.prorettype
    where p.pronamespace = to_regnamespace('public') and p.prokind = 'f' and t.typname !~ '^(event_)?trigger$'
      and (select count(*) from unnest(p.proargtypes::oid[]) with ordinality as given (type, place)
           where coalesce(p.proargnames[place], '') = '') <= 1
  )
) as catalog
