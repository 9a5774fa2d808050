// What the scratch database demands of any request, whoever sends it and whatever rows there are.
import type { ScratchBackend } from "../../backend/scratch/scratch-backend.ts";

const RULES = `
  select (select json_agg(id) from storage.buckets) as buckets, (
    select json_agg(json_build_object('name', proname, 'defaults', pronargdefaults, 'inputs', array(
      select name from unnest(proargnames, proargmodes) as argument (name, mode) where coalesce(mode, 'i') in ('i', 'b', 'v'))))
    from pg_proc where pronamespace = 'public'::regnamespace
  ) as routines, (
    select json_agg(json_build_object(
      'name', relname,
      'commands', case when relrowsecurity then array(select polcmd from pg_policy where polrelid = c.oid and polpermissive) else '{*}' end,
      'policies', array(
        select json_build_object('command', polcmd, 'using', pg_get_expr(polqual, c.oid), 'check', pg_get_expr(polwithcheck, c.oid), 'columns', array(
          select attname from pg_depend join pg_attribute on (attrelid, attnum) = (refobjid, refobjsubid) where objid = p.oid and refobjid = c.oid))
        from pg_policy p where polrelid = c.oid and polpermissive and relrowsecurity),
      'keys', array(
        select to_json(array(select attname from pg_attribute where attrelid = c.oid and attnum = any (indkey)))
        from pg_index where indrelid = c.oid and indisunique and indpred is null),
      'hasOwnId', exists (
        select from pg_index join pg_attribute on attrelid = indrelid and attnum = indkey[0]
        left join pg_attrdef on (adrelid, adnum) = (attrelid, attnum)
        where indrelid = c.oid and indisprimary and attname = 'id'
          and (attidentity <> '' or pg_get_expr(adbin, adrelid) ~ 'nextval|random|uuid_generate')),
      'triggers', array(select prosrc from pg_trigger join pg_proc p on p.oid = tgfoid where tgrelid = c.oid and tgtype & 2 = 2),
      'columns', array(
        select json_build_object(
          'name', attname,
          'isRequired', attnotnull and not atthasdef and attidentity = '',
          'isUuid', atttypid = 'uuid'::regtype,
          'hasParent', exists (select from pg_constraint where conrelid = c.oid and contype = 'f' and conkey = array[attnum]),
          'labels', array(select enumlabel from pg_enum where enumtypid = atttypid order by enumsortorder),
          'checks', array(select pg_get_constraintdef(oid) from pg_constraint where conrelid = c.oid and contype = 'c' and conkey = array[attnum]))
        from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped)))
    from pg_class c where relnamespace = 'public'::regnamespace and relkind in ('r', 'p')
  ) as tables`;

/** `labels` are those of its enum. */
export type ColumnRules = {
  name: string;
  isRequired: boolean;
  isUuid: boolean;
  hasParent: boolean;
  labels: string[];
  checks: string[];
};

export type TableRules = {
  name: string;
  /** Those that some policy allows, as `pg_policy` spells them. */
  commands: string[];
  /** Those that allow something, each with the columns that it asks about. */
  policies: { command: string; using: string | null; check: string | null; columns: string[] }[];
  keys: string[][];
  /** Its primary key is an `id` that is new for each row. */
  hasOwnId: boolean;
  /** The code that runs before a row is written, and may change it. */
  triggers: string[];
  columns: ColumnRules[];
};

export type Rules = {
  buckets: string[] | null;
  routines: { name: string; inputs: string[]; defaults: number }[] | null;
  tables: TableRules[] | null;
};

export async function readRules(scratch: ScratchBackend): Promise<Rules> {
  return (await scratch.query(RULES))[0] as Rules;
}

export const triggersMention = ({ triggers }: TableRules, column: string): boolean =>
  triggers.some((code) => code.toLowerCase().includes(column.toLowerCase()));

/** The only texts that the column's checks allow, if they are a plain list. */
export function listedIn({ checks }: ColumnRules): string[] | undefined {
  const list = checks.find((check) =>
    /^CHECK \(+"?\w+"?\)?(::text)? = ANY \(+ARRAY\['[^\]]*\][^ ]*$/.test(check),
  );
  return list?.match(/'([^']|'')*'/g)?.map((text) => text.slice(1, -1).replaceAll("''", "'"));
}
