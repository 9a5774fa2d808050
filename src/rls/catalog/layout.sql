select json_build_object(
  'schemas', (select json_agg(nspname) from pg_namespace where nspname !~ '^pg_'),
  'labels', (select json_agg(json_build_object('oid', oid, 'type', enumtypid::regtype::text, 'label', enumlabel)) from pg_enum),
  'routines', array(
    select nspname || '.' || proname from pg_proc p join pg_namespace n on n.oid = pronamespace where p.oid >= 16384),
  'tables', (
    select json_agg(json_build_object(
      'oid', c.oid, 'name', n.nspname || '.' || c.relname, 'isView', c.relkind in ('v', 'm'),
      'columns', (
        select coalesce(json_agg(json_build_object(
          'number', attnum, 'name', attname, 'type', format_type(atttypid, atttypmod))), '[]')
        from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped)))
    from pg_class c join pg_namespace n on n.oid = c.relnamespace
    where c.oid >= 16384 and c.relkind in ('r', 'p', 'v', 'm')))
