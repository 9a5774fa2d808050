import { literal } from "../../rls/sql/quote.ts";

/** Moves the counters of these tables past the ids that their rows came with. None goes back. */
export function catchUpCountersSql(tables: string[]): string {
  return `do ${literal(`declare owned record; highest bigint; begin
    for owned in select attrelid::regclass as source, attname, pg_get_serial_sequence(attrelid::regclass::text, attname) as counter
      from pg_attribute where attrelid = any (array[${tables.map(literal)}]::regclass[]) and attnum > 0 and not attisdropped
        and atttypid in ('int2'::regtype, 'int4'::regtype, 'int8'::regtype)
    loop
      continue when owned.counter is null;
      execute format('select max(%I) from %s', owned.attname, owned.source) into highest;
      if highest > coalesce(pg_sequence_last_value(owned.counter::regclass), 0) then
        perform setval(owned.counter, highest);
      end if;
    end loop; end`)}`;
}

/** Also for those that belong to no column, such as a counter of invoices. */
export function setCountersSql(values: Map<string, string>): string {
  return `select count(setval(format('%I.%I', schemaname, sequencename), value::bigint))
    from pg_sequences join jsonb_each_text(${literal(JSON.stringify(Object.fromEntries(values)))}) on key = schemaname || '.' || sequencename
    where value::bigint > coalesce(last_value, 0)`;
}
