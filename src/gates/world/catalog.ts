import type { ScratchBackend } from "../../backend/scratch/scratch-backend.ts";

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

/** What the scratch database says of the rule that refused a request. */
export class Catalog {
  readonly #scratch: ScratchBackend;

  constructor(scratch: ScratchBackend) {
    this.#scratch = scratch;
  }

  async policies(table: string, method: string): Promise<Policy[]> {
    return (await this.#scratch.query(POLICIES, [table, COMMANDS[method] ?? "a"])) as Policy[];
  }

  async check(name: string): Promise<Check | undefined> {
    return (await this.#scratch.query(CHECK, [name]))[0] as Check | undefined;
  }

  async isUnique(table: string, column: string): Promise<boolean> {
    return (await this.#scratch.query(UNIQUE, [table, column])).length > 0;
  }
}
