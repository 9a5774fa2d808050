import type { Impact } from "../../api/backend.ts";
import { RequestError } from "../../platform/errors.ts";
import type { Tree } from "../../projects/tree.ts";
import type { SqlCheckResult } from "../../rls/index.ts";
import { identifier } from "../../rls/sql/quote.ts";
import type { Backend } from "../backend.ts";

const SCRIPT = /\.(m?[jt]sx?|svelte|vue)$/;
const GENERATED = /(^|\/)(database\.|supabase\/)types\.ts$/;
const MAX_BREAKS = 100;

type Tables = NonNullable<SqlCheckResult["tables"]>;
type Target = { table: string; column?: string };

const escaped = (name: string) => name.replace(/[^\w]/g, "\\$&");

function partsOf(table: string): [schema: string, name: string] {
  return [table.slice(0, table.indexOf(".")), table.slice(table.indexOf(".") + 1)];
}

function targetsIn(tables: Tables): Map<string, Target> {
  return new Map(
    tables.flatMap(({ name: table, columns }): [string, Target][] => [
      [table, { table }],
      ...columns.map(({ name }): [string, Target] => [`${table}.${name}`, { table, column: name }]),
    ]),
  );
}

async function rowsIn(backend: Pick<Backend, "query">, targets: Target[]): Promise<number | null> {
  const counts = [...Map.groupBy(targets, ({ table }) => table)].map(([table, parts]) => {
    const holds = parts.map(({ column }) => (column ? `${identifier(column)} is not null` : "true"));
    return `(select count(*) from ${partsOf(table).map(identifier).join(".")} where ${holds.join(" or ")})`;
  });
  try {
    return Number((await backend.query(`select ${[0, ...counts].join(" + ")} as count`)).rows[0]?.count);
  } catch (error) {
    return error instanceof RequestError ? null : Promise.reject(error);
  }
}

/** A table is named in a string. A column counts as a property or in a string, in a file that speaks of its table. */
function patternFor({ table, column }: Target, text: string): RegExp[] {
  const [, name] = partsOf(table);
  if (!column) {
    return [new RegExp(`["'\`]${escaped(name)}["'\`]|[\\s,:"'\`]${escaped(name)}(![\\w]+)?\\(`)];
  }
  const stem = name.replace(/(ies|s)$/, "").replaceAll("_", "");
  const word = escaped(column);
  return text.replaceAll("_", "").toLowerCase().includes(stem.toLowerCase())
    ? [new RegExp(`(?<!document)\\.${word}\\b|["'\`{,(]\\s*${word}\\s*["'\`},:).]|^\\s*${word}\\??[:,]`)]
    : [];
}

function usesOf(tree: Tree, gone: Target[]): Impact["breaks"] {
  return [...tree.files.keys()]
    .filter((file) => SCRIPT.test(file) && !GENERATED.test(file))
    .flatMap((file) => {
      const text = tree.text(file) ?? "";
      const patterns = gone.flatMap((target) => patternFor(target, text));
      const lines = patterns.length > 0 ? text.split("\n") : [];
      return lines.flatMap((line, index) =>
        patterns.some((pattern) => pattern.test(line.slice(0, 2000))) ? [{ file, line: index + 1 }] : [],
      );
    })
    .slice(0, MAX_BREAKS);
}

/** What a migration would do to the rows that the database holds, and to the code in `tree`. */
export async function impactOf(
  backend: Pick<Backend, "query">,
  tree: Tree,
  before: Pick<SqlCheckResult, "tables">,
  after: Pick<SqlCheckResult, "tables" | "findings">,
): Promise<Impact> {
  const known = targetsIn(before.tables ?? []);
  const kept = targetsIn(after.tables ?? before.tables ?? []);
  const gone = [...known].filter(
    ([name, { table, column }]) => !kept.has(name) && (!column || kept.has(table)),
  );
  const named = after.findings.flatMap(
    ({ code, object }) => (code === "destructive" && known.get(object)) || [],
  );
  return {
    rowsAffected: await rowsIn(backend, named),
    breaks: usesOf(
      tree,
      gone.map(([, target]) => target),
    ),
  };
}
