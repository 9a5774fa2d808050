with recursive
api(role) as (values ('anon'), ('authenticated'), ('service_role')),
own_schema as (
  select oid, nspname, nspname in ('auth', 'storage', 'realtime', 'vault', 'cron', 'net', 'supabase_functions') as platform
  from pg_namespace where nspname !~ '^pg_' and nspname not in ('information_schema', 'gate')
),
-- Each domain with every type beneath it.
domain_chain(domain, type) as (
  select oid, oid from pg_type where typtype = 'd' and oid >= 16384
  union all
  select domain, typbasetype from domain_chain join pg_type on oid = type where typtype = 'd'
),
relation as (
  select c.*, s.nspname, s.platform and c.oid < (select max(oid) from pg_proc where pronamespace = 'gate'::regnamespace) as platform
  from pg_class c join own_schema s on s.oid = c.relnamespace
  where c.relkind in ('r', 'p', 'v', 'm', 'f', 'S') and c.oid >= 16384 and (:only is null or c.oid = any (:only))
    and not exists (select from pg_depend where classid = 'pg_class'::regclass and objid = c.oid and deptype = 'e')
),
routine as (
  select p.*, s.nspname, coalesce(p.proacl, acldefault('f', p.proowner)) as acl
  from pg_proc p join own_schema s on s.oid = p.pronamespace
  where p.oid > (select max(oid) from pg_proc where pronamespace = 'gate'::regnamespace) and p.prokind in ('f', 'p') and :only is null
    and not exists (select from pg_depend where classid = 'pg_proc'::regclass and objid = p.oid and deptype = 'e')
),
used_type(oid) as (
  select atttypid from relation join pg_attribute on attrelid = relation.oid where attnum > 0
  union select unnest(proargtypes::oid[]) from routine
  union select coalesce(nullif(typbasetype, 0), typelem) from used_type join pg_type using (oid)
)
select json_build_object(
  'types', (
    select json_object_agg(t.oid, json_build_object(
      'name', b.typname, 'category', b.typcategory,
      'element', case when b.typcategory = 'A' then b.typelem end,
      'labels', array(select enumlabel from pg_enum where enumtypid = b.oid order by enumsortorder),
      'fields', array(
        select attname from pg_attribute where attrelid = b.typrelid and attnum > 0 and not attisdropped order by attnum),
      'checks', array(
        select pg_get_constraintdef(k.oid) from domain_chain join pg_constraint k on contypid = type where domain = t.oid)))
    from used_type t join pg_type b on b.oid = coalesce(
      (select type from domain_chain join pg_type on oid = type where domain = t.oid and typtype <> 'd'), t.oid)),
  'sequences', array(
    select json_build_object('sql', r.oid::regclass::text, 'usableBy', array(
      select role from api where has_sequence_privilege(role, r.oid, 'usage')), 'grantedTo', array(
      select role from api where has_sequence_privilege('granted_' || role, r.oid, 'usage')))
    from relation r where relkind = 'S'),
  'relations', array(
    select json_build_object(
      'oid', r.oid, 'label', r.nspname || '.' || r.relname, 'name', r.relname, 'sql', r.oid::regclass::text,
      'kind', case r.relkind when 'v' then 'view' when 'm' then 'materialized' when 'f' then 'foreign' else 'table' end,
      'platform', r.platform, 'rls', r.relrowsecurity, 'isPartition', r.relispartition,
      'inherits', exists (select from pg_inherits where inhrelid = r.oid),
      'owner', r.relowner::regrole::text,
      'invoker', coalesce((select option_value::boolean from pg_options_to_table(r.reloptions) where option_name = 'security_invoker'), false),
      'definition', case when r.relkind in ('v', 'm') then pg_get_viewdef(r.oid) else '' end,
      'partitioning', concat_ws(' ', pg_get_partkeydef(r.oid), (
        select string_agg(pg_get_expr(p.relpartbound, p.oid), ' ') from pg_inherits join pg_class p on p.oid = inhrelid
        where inhparent = r.oid)),
      'privileges', (
        select json_object_agg(role, array(
          select privilege from unnest(array['select', 'insert', 'update', 'delete']) privilege
          where has_schema_privilege(role, r.relnamespace, 'usage') and has_table_privilege(role, r.oid, privilege)))
        from api),
      'granted', array(
        select role || ' ' || privilege from api, unnest(array['select', 'insert', 'update', 'delete']) privilege
        where has_table_privilege('granted_' || role, r.oid, privilege)),
      'columns', array(
        select json_build_object(
          'name', a.attname, 'type', format_type(a.atttypid, a.atttypmod), 'typeId', a.atttypid,
          'isKey', exists (select from pg_index where indrelid = r.oid and indisprimary and a.attnum = any(indkey::int2[])),
          'notNull', a.attnotnull, 'generated', a.attgenerated <> '', 'identity', a.attidentity,
          'default', (select pg_get_expr(adbin, adrelid) from pg_attrdef where adrelid = r.oid and adnum = a.attnum),
          'grants', case when a.attacl is null then '{}' else array(
            select role || ' ' || lower(privilege_type) from api, aclexplode(a.attacl)
            where (grantee = 0 or pg_has_role(role, grantee, 'usage')) and has_schema_privilege(role, r.relnamespace, 'usage')) end)
        from pg_attribute a where a.attrelid = r.oid and a.attnum > 0 and not a.attisdropped order by a.attnum),
      'indexes', array(
        select json_build_object(
          'name', (select relname from pg_class where oid = i.indexrelid), 'primary', i.indisprimary,
          'unique', i.indisunique or i.indisexclusion, 'partial', i.indpred is not null,
          'columns', array(
            select attname from pg_attribute where attrelid = r.oid and attnum > 0 and (attnum = any(i.indkey::int2[])
              or pg_get_expr(i.indexprs, r.oid) ~ ('\m' || regexp_replace(attname, '\W', '.', 'g') || '\M'))
            order by array_position(i.indkey::int2[], attnum)))
        from pg_index i where i.indrelid = r.oid),
      'checks', array(
        select json_build_object('name', k.conname, 'expression', pg_get_expr(k.conbin, r.oid),
          'columns', array(select attname from pg_attribute where attrelid = r.oid and attnum = any(k.conkey)))
        from pg_constraint k where k.conrelid = r.oid and k.contype = 'c' order by k.conname),
      'bounds', case when r.relispartition then pg_get_partition_constraintdef(r.oid) end,
      'foreignKeys', array(
        select json_build_object('parent', k.confrelid::regclass::text, 'cascades', k.confdeltype = 'c',
          'columns', array(select attname from pg_attribute where attrelid = r.oid and attnum = any(k.conkey) order by array_position(k.conkey, attnum)),
          'parentColumns', array(select attname from pg_attribute where attrelid = k.confrelid and attnum = any(k.confkey) order by array_position(k.confkey, attnum)))
        from pg_constraint k where k.conrelid = r.oid and k.contype = 'f'
          and not exists (select from pg_constraint above where above.oid = k.conparentid and above.conrelid = r.oid)
        order by k.oid),
      'policies', array(
        select json_build_object('name', polname, 'permissive', polpermissive,
          'command', case polcmd when 'r' then 'select' when 'a' then 'insert' when 'w' then 'update' when 'd' then 'delete' else 'all' end,
          'roles', array(select role from api where exists (
            select from unnest(polroles) listed where case listed when 0 then true else pg_has_role(role, listed, 'usage') end)),
          'using', pg_get_expr(polqual, r.oid),
          'check', pg_get_expr(coalesce(polwithcheck, polqual), r.oid),
          'text', concat_ws(' ', pg_get_expr(polqual, r.oid), pg_get_expr(polwithcheck, r.oid)))
        from pg_policy where polrelid = r.oid order by polname),
      'triggers', array(
        select pg_get_triggerdef(oid) from pg_trigger where tgrelid = r.oid and not tgisinternal and tgenabled <> 'D'
          and tgfoid <> 'storage.protect_delete'::regproc
        union all
        select pg_get_ruledef(oid) from pg_rewrite where ev_class = r.oid and ev_type <> '1'))
    from relation r where relkind <> 'S' order by r.oid),
  'routines', array(
    select json_build_object(
      'label', p.nspname || '.' || p.proname, 'name', p.proname, 'sql', format('%I.%I', p.nspname, p.proname),
      'signature', p.oid::regprocedure::text, 'definer', p.prosecdef, 'procedure', p.prokind = 'p',
      'volatile', p.provolatile = 'v', 'variadic', p.provariadic <> 0,
      'returns', case when p.proretset then 'setof ' else '' end || format_type(p.prorettype, null),
      'outputs', array(
        select json_build_object('name', name, 'type', format_type(type, null))
        from unnest(p.proargnames, p.proargmodes, p.proallargtypes) as given(name, mode, type) where mode in ('o', 'b', 't')
        union all
        select json_build_object('name', attname, 'type', format_type(atttypid, null))
        from pg_type t join pg_attribute on attrelid = typrelid where t.oid = p.prorettype and attnum > 0 and not attisdropped),
      'definition', pg_get_functiondef(p.oid), 'body', coalesce(pg_get_function_sqlbody(p.oid), p.prosrc),
      'fixedSearchPath', exists (select from unnest(p.proconfig) setting where setting like 'search_path=%'),
      'parameters', array(
        select json_build_object('type', format_type(type, null), 'typeId', type, 'name', coalesce((
          select name from unnest(p.proargnames, p.proargmodes) with ordinality as given(name, mode, place)
          where coalesce(mode, 'i') in ('i', 'b', 'v') order by place offset position - 1 limit 1), ''))
        from unnest(p.proargtypes::oid[]) with ordinality as argument(type, position) order by position),
      'callableBy', array(
        select role from api where has_schema_privilege(role, p.pronamespace, 'usage') and has_function_privilege(role, p.oid, 'execute')),
      'grantees', array(select case grantee when 0 then 'public' else grantee::regrole::text end from aclexplode(p.acl)))
    from routine p order by p.oid))
