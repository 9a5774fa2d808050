do $stagewright$
begin
  perform pg_advisory_xact_lock(hashtext('stagewright migration'));
  if to_regclass('supabase_migrations.schema_migrations') is not null then
    if exists (
      select from supabase_migrations.schema_migrations where name = :name and version <> all (:namesakes)
    ) then
      raise exception 'This migration was already applied' using errcode = '55000';
    end if;
  end if;
end $stagewright$;
