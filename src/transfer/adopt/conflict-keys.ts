// An app's types don't say which columns are unique. Its upserts do, since each fails without such a key.
import { name as identifier } from "../../rls/sql/quote.ts";

const IN_SQL = /\binsert\s+into\s+(?:"?public"?\.)?"?(\w+)[^;]*?\bon\s+conflict\s*\(([\w\s,"]+)\)\s*do\b/gi;
const IN_CODE =
  /\.from\(\s*["'`](\w+)["'`][^()]*\)\s*\.upsert\((?:(?!\.from\()[^;])*?\bonConflict:\s*["'`]([\w\s,]+)["'`]/g;

/** For each set of the table's columns that an upsert goes by, the statement that makes it unique. */
export function conflictKeys(table: string, sql: string, code: string): { columns: string; sql: string }[] {
  const keys = [...sql.matchAll(IN_SQL), ...code.matchAll(IN_CODE)].flatMap(([, name, columns = ""]) =>
    name === table ? `${columns.match(/\w+/g)?.sort()}` : [],
  );
  return [...new Set(keys)]
    .filter((columns) => columns !== "id")
    .map((columns) => ({
      columns,
      sql: `alter table public.${identifier(table)} add unique (${columns.split(",").map(identifier).join(", ")});`,
    }));
}
