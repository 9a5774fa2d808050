import type { ScratchBackend } from "../../backend/scratch/scratch-backend.ts";
import type { Column } from "../../browser/world.ts";

export type Policy = {
  namesVisitors: boolean;
  /** The columns of its own table that it reads. */
  columns: { name: string; isId: boolean; defaultsToUser: boolean }[];
};

export type Check = { definition: string; columns: string[] };

const COMMANDS: Record<string, string> = { GET: "r", HEAD: "r", POST: "a", PATCH: "w", DELETE: "d" };

const POLICIES = `
  select 'anon'::regrole = any (policy.polroles) as "namesVisitors", coalesce((
    select json_agg(json_build_object(
      'name', attname,
      'isId', atttypid = 'uuid'::regtype,
      'defaultsToUser', coalesce(pg_get_expr(adbin, adrelid) like '%uid()%', false)))
    from pg_depend
    join pg_attribute on attrelid = refobjid and attnum = refobjsubid
    left join pg_attrdef on adrelid = attrelid and adnum = attnum
    where classid = 'pg_policy'::regclass and objid = policy.oid and refobjid = policy.polrelid
  ), '[]') as columns
  from pg_policy policy join pg_class on pg_class.oid = polrelid
  where relname = $1 and polpermissive and polcmd::text in ($2, '*')`;

const CHECK = `
  select pg_get_constraintdef(oid) as definition,
    (select coalesce(json_agg(attname), '[]') from pg_attribute where attrelid = conrelid and attnum = any (conkey)) as columns
  from pg_constraint where conname = $1 and contype = 'c'`;

const UNIQUE = `
  select from pg_index
  join pg_class on pg_class.oid = indrelid
  join pg_attribute on attrelid = indrelid and attnum = indkey[0]
  where relname = $1 and attname = $2 and indisunique and indnkeyatts = 1`;

const KEY_COLUMNS = `
  select attname from pg_index
  join pg_class on pg_class.oid = indexrelid
  join pg_attribute on attrelid = indrelid and attnum = any (indkey)
  where relname = $1`;

const COLUMNS = `
  select attname as name, atttypid = 'bool'::regtype as "isFlag", typcategory = 'S' as "isText", not attnotnull as "isOptional"
  from pg_attribute
  join pg_type on pg_type.oid = atttypid
  join pg_class on pg_class.oid = attrelid
  where relname = $1 and relnamespace = 'public'::regnamespace and attnum > 0 and not attisdropped and attgenerated = ''`;

const MAY_WRITE = String.raw`
  select from pg_proc
  where proname = $1 and provolatile = 'v' and prosrc ~* '\m(insert|update|delete|merge|perform|execute|call)\M'`;

/** What the scratch database says of the rule that refused a request. */
export class Catalog {
  readonly #scratch: ScratchBackend;
  readonly #writers = new Map<string, Promise<boolean>>();

  constructor(scratch: ScratchBackend) {
    this.#scratch = scratch;
  }

  async policies(table: string, method: string): Promise<Policy[]> {
    return (await this.#scratch.query(POLICIES, [table, COMMANDS[method] ?? "a"])) as Policy[];
  }

  async check(name: string): Promise<Check | undefined> {
    return (await this.#scratch.query(CHECK, [name]))[0] as Check | undefined;
  }

  async keyColumns(index: string): Promise<string[]> {
    return (await this.#scratch.query(KEY_COLUMNS, [index])).map(({ attname }) => String(attname));
  }

  async columns(table: string): Promise<Column[]> {
    return (await this.#scratch.query(COLUMNS, [table])) as Column[];
  }

  /** An app calls a database function with POST also when it only reads. */
  mayWrite(routine: string): Promise<boolean> {
    const known =
      this.#writers.get(routine) ??
      this.#scratch.query(MAY_WRITE, [routine]).then(({ length }) => length > 0);
    this.#writers.set(routine, known);
    return known;
  }

  async hasAccount(id: string): Promise<boolean> {
    return (await this.#scratch.query("select from auth.users where id::text = $1", [id])).length > 0;
  }

  async isUnique(table: string, column: string): Promise<boolean> {
    return (await this.#scratch.query(UNIQUE, [table, column])).length > 0;
  }
}
