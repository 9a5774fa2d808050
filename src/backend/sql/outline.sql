-- What an app's schema is made of, in words that are the same on every version of Postgres.
with own as (
  select oid, nspname from pg_namespace where nspname !~ '^(pg_|information_schema$|stagewright|extensions$)'
), relation as (
  select c.*, nspname || '.' || relname as name from pg_class c join own on own.oid = relnamespace
  where not exists (select from pg_depend where objid = c.oid and deptype = 'e')
)
select format('column %s.%s %s%s', name, attname, format_type(atttypid, atttypmod), case when attnotnull then ' not null' end) as part
from relation join pg_attribute on attrelid = relation.oid
where relkind in ('r', 'p', 'v', 'm') and attnum > 0 and not attisdropped
union all select 'row-level security on ' || name from relation where relrowsecurity
union all select format('policy %s on %s', polname, name) from pg_policy join relation on relation.oid = polrelid
union all select format('constraint %s on %s', contype, name) from pg_constraint join relation on relation.oid = conrelid
  where contype in ('p', 'u', 'f', 'c', 'x') and conparentid = 0
union all select 'index on ' || name from pg_index join relation on relation.oid = indrelid
union all select format('rule %s on %s', rulename, name) from pg_rewrite join relation on relation.oid = ev_class
union all select format('trigger %s on %s', tgname, name) from pg_trigger join relation on relation.oid = tgrelid
  where not tgisinternal and tgname !~ '^stagewright'
union all select format('function %s.%s', nspname, proname) from pg_proc p join own on own.oid = pronamespace
  where not exists (select from pg_depend where objid = p.oid and deptype in ('e', 'i'))
union all select format('%s for %s on %s', privilege, role, name)
  from relation, unnest(array['anon', 'authenticated']) role, unnest(array['select', 'insert', 'update', 'delete']) privilege
  where case when relkind in ('r', 'p', 'v', 'm') then has_table_privilege(role, oid, privilege) end
