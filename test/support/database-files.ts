/** As db_migrate would add them: each role gets what its policies name. */
const GRANTS = `
do $$
declare policy record;
begin
  for policy in select * from pg_policies where schemaname = 'public' loop
    execute format('grant %s on public.%I to %s', policy.cmd, policy.tablename, array_to_string(policy.roles, ','));
  end loop;
  grant usage on all sequences in schema public to anon, authenticated;
  grant execute on all functions in schema public to authenticated;
end $$;`;

/** What db_migrate leaves in a project, without its time in the SQL gate. The client is left untyped. */
export function databaseFiles(sql) {
  return sql
    ? {
        "supabase/migrations/20260101000000_tables.sql": `${sql}\n${GRANTS}`,
        "src/lib/database.types.ts": "export type Database = any;\n",
      }
    : {};
}
