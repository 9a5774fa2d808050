-- Whatever fails is tried again after the rest, which finds an order that dependencies allow.
declare
  waiting text[] := :statements;
  failed text[];
  statement text;
  lost_rule text;
begin
  loop
    failed := '{}';
    lost_rule := null;
    foreach statement in array waiting loop
      begin
        execute statement;
      exception when others then
        failed := failed || statement;
        -- A table that needs a missing extension can be left out whole. A table short of a policy would mislead.
        if statement like 'create policy %' and to_regclass(substring(statement from '(?s) /\*on\*/ on (.*?) /\*as\*/')) is not null then
          lost_rule := sqlerrm;
        end if;
      end;
    end loop;
    exit when cardinality(failed) in (0, cardinality(waiting));
    waiting := failed;
  end loop;
  if lost_rule is not null then
    raise exception 'a hosted policy could not be copied to the shadow database: %', lost_rule;
  end if;
end
