// What the scratch database says of the app's tables, views and functions.
import type { FunctionSource } from "../../backend/functions/sources.ts";
import type { ScratchBackend } from "../../backend/scratch/scratch-backend.ts";
import type { Links } from "../../browser/explore/graph.ts";

const OBJECTS = `
  select relname as name, relkind in ('r', 'p') as "isTable", relrowsecurity as "isGuarded",
    coalesce(case when relkind in ('v', 'm') then pg_get_viewdef(c.oid) else (
      select string_agg(prosrc, ' ') from pg_trigger join pg_proc p on p.oid = tgfoid where tgrelid = c.oid and not tgisinternal
    ) end, '') as code,
    coalesce((
      select json_agg(pg_get_expr(polqual, polrelid)) from pg_policy
      where polrelid = c.oid and polpermissive and polcmd in ('r', '*') and polqual is not null
    ), '[]') as "readRules",
    coalesce((select json_agg(confrelid::regclass::text) from pg_constraint where conrelid = c.oid and contype = 'f'), '[]') as parents,
    coalesce((
      select json_agg((select coalesce(json_agg(attname), '[]') from pg_attribute where attrelid = c.oid and attnum = any (indkey)))
      from pg_index where indrelid = c.oid and indisunique
    ), '[]') as keys,
    coalesce((
      select json_agg(json_build_object('name', attname, 'type', atttypid::regtype::text, 'byDefault', pg_get_expr(adbin, adrelid)) order by attnum)
      from pg_attribute left join pg_attrdef on adrelid = attrelid and adnum = attnum
      where attrelid = c.oid and attnum > 0 and not attisdropped
    ), '[]') as columns
  from pg_class c where relnamespace = 'public'::regnamespace and relkind in ('r', 'p', 'v', 'm')
  union all
  select 'rpc/' || proname, false, false, prosrc, '[]', '[]', '[]', '[]' from pg_proc
  where pronamespace = 'public'::regnamespace and prorettype <> 'trigger'::regtype
    and prolang in (select oid from pg_language where lanname in ('sql', 'plpgsql'))`;

/** With its brackets and spaces taken out. */
const OWN_ROWS = /^(\w+=(select)?(auth\.)?uid(asuid)?|(select)?(auth\.)?uid(asuid)?=\w+)$/i;

type SchemaObject = {
  name: string;
  isTable: boolean;
  isGuarded: boolean;
  /** A view's query, a function's body, or those of a table's triggers. */
  code: string;
  readRules: string[];
  parents: string[];
  /** The columns of each unique index. */
  keys: string[][];
  columns: { name: string; type: string; byDefault: string | null }[];
};

export type Table = SchemaObject & {
  /** Each user reads their own rows, and no others. */ isPrivate: boolean;
};

/** `code` is all the SQL and the functions' source that may write on the app's behalf. */
export type Schema = { tables: Table[]; links: Links; code: string };

export const NO_SCHEMA: Schema = { tables: [], links: {}, code: "" };

export async function readSchema(scratch: ScratchBackend, functions: FunctionSource[]): Promise<Schema> {
  const objects = (await scratch.query(OBJECTS)) as SchemaObject[];
  const codes = new Map([
    ...objects.map(({ name, code }) => [name, code] as const),
    ...functions.map(
      ({ name, files }) => [`functions/${name}`, [...files.files.values()].join("\n")] as const,
    ),
  ]);
  const named = new Map(
    [...codes].map(([name, code]) => {
      const words = [...new Set(code.match(/\w+/g))].flatMap((word) => [word, `rpc/${word}`]);
      return [name, words.filter((word) => codes.has(word))];
    }),
  );
  const behind = (name: string) => {
    const found = new Set(named.get(name));
    for (const other of found) {
      for (const further of named.get(other) ?? []) {
        found.add(further);
      }
    }
    return [...found];
  };
  const isOwnRows = (rule: string) => OWN_ROWS.test(rule.replace(/[()\s]/g, ""));
  return {
    tables: objects
      .filter(({ isTable }) => isTable)
      .map((table) => ({ ...table, isPrivate: table.isGuarded && table.readRules.every(isOwnRows) })),
    links: Object.fromEntries([...codes.keys()].map((name) => [name, behind(name)])),
    code: [...codes.values()].join("\n"),
  };
}
