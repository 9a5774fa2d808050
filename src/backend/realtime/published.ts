import { identifier, literal } from "../../rls/sql/quote.ts";
import type { Claims } from "../api/caller.ts";
import { conditionSql } from "../rest/conditions.ts";
import { RestError } from "../rest/errors.ts";
import { type Condition, parseRealtimeFilter } from "../rest/syntax.ts";
import { type AppDatabase, ask, queryOn } from "../sql/database.ts";

/** What a subscriber asked for with `postgres_changes`. */
export type Watch = { event: string; schema?: string; table?: string; filter?: string; select?: string[] };

export type PublishedColumn = { name: string; type: string; isKey: boolean; readers: Claims["role"][] };
/** A table in the publication `supabase_realtime`. `keepsOld` is `replica identity full`. */
export type Published = {
  id: number;
  schema: string;
  name: string;
  hasPolicies: boolean;
  keepsOld: boolean;
  columns: PublishedColumn[];
};

const PUBLISHED = `
  select c.oid as id, p.schemaname as schema, c.relname as name, c.relrowsecurity as "hasPolicies",
    c.relreplident = 'f' as "keepsOld",
    (select json_agg(json_build_object(
        'name', a.attname, 'type', t.typname,
        'isKey', exists (select from pg_constraint where conrelid = c.oid and contype = 'p' and a.attnum = any (conkey)),
        'readers', array(
          select role from unnest(array['anon', 'authenticated', 'service_role']) as role
          where has_column_privilege(role, c.oid, a.attnum, 'select'))
      ) order by a.attnum)
     from pg_attribute a join pg_type t on t.oid = a.atttypid
     where a.attrelid = c.oid and a.attname = any (p.attnames)) as columns
  from pg_publication_tables p join pg_class c on c.oid = format('%I.%I', p.schemaname, p.tablename)::regclass
  where p.pubname = 'supabase_realtime'`;

export function readPublished(database: AppDatabase): Promise<Published[]> {
  return ask(database, `set search_path = pg_catalog; ${PUBLISHED}`);
}

export function isWatched({ schema = "*", table = "*" }: Watch, published: Published): boolean {
  return [published.schema, "*"].includes(schema) && [published.name, "*"].includes(table);
}

export function readableColumns({ columns }: Published, role: Claims["role"]): PublishedColumn[] {
  return columns.filter(({ readers }) => readers.includes(role));
}

/** A filter on a column that the role can't read would tell its values, and so is refused. */
export function filterSql(published: Published, filter: string, role: Claims["role"]): string {
  const names = readableColumns(published, role).map(({ name }) => name);
  const source = { alias: "changed", table: { ...published, isView: false, columns: [], primaryKey: [] } };
  const sqlOf = (condition: Extract<Condition, { field: unknown }>) => {
    if (!names.includes(condition.field.name) || filter.includes("\0")) {
      throw new RestError(400, "42703", `invalid column for filter ${condition.field.name}`);
    }
    return conditionSql(source, condition);
  };
  return parseRealtimeFilter(filter).map(sqlOf).join(" and ");
}

/** Which of the conditions hold for a row, which is given as JSON. */
export async function testRow(
  database: AppDatabase,
  { schema, name }: Published,
  row: string,
  conditions: string[],
): Promise<boolean[]> {
  const script = `select array[${conditions.map((sql) => `(${sql}) is true`).join(", ")}] as results
     from jsonb_populate_record(null::${identifier(schema)}.${identifier(name)}, ${literal(row)}) as changed`;
  const rows = await database.use("visitor", (connection) =>
    queryOn(connection, { timeoutMs: 3000 })<{ results: boolean[] }>(script),
  );
  return rows[0]?.results ?? [];
}

/** Why a subscription can never get a change, if it can't. */
export async function watchFault(
  database: AppDatabase,
  all: Published[],
  watch: Watch,
  claims: Claims,
): Promise<string | undefined> {
  const tables = all.filter((published) => isWatched(watch, published));
  if (tables.length === 0) {
    const name = `${watch.schema ?? "public"}.${watch.table ?? "<table>"}`;
    return `${name} is not in the publication. Add it in a migration: alter publication supabase_realtime add table ${name};`;
  }
  try {
    for (const published of watch.filter ? tables : []) {
      await testRow(database, published, "{}", [filterSql(published, watch.filter ?? "", claims.role)]);
    }
    return undefined;
  } catch (error) {
    return `The filter ${watch.filter} can't be used: ${(error as Error).message}`;
  }
}
