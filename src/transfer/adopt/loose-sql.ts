import { MIGRATIONS, sqlFilesIn } from "../../backend/migration-files.ts";
import type { Tree } from "../../projects/tree.ts";
import { SQL_LIMITS } from "../../rls/index.ts";

const NOT_THE_SCHEMA =
  /^supabase\/(pending\/|tests\/|seed\.sql$)|(^|\/)[^/]*(rollback|reset|cleanup|teardown|\.down)[^/]*$/i;
const OTHER_DIALECT = /\bAUTO_?INCREMENT\b|\bENGINE\s*=/i;
const CREATED_TABLE = /\bcreate\s+table\s+(?:if\s+not\s+exists\s+)?(?:"?public"?\.)?"?(\w+)"?\s*\(/gi;
/** What pg_dump writes for psql: rows, which must not reach a preview, and backslash commands. */
const FOR_PSQL = /^COPY .* FROM stdin;\r?\n(?:.*\r?\n)*?\\\.\r?$|^\\\w.*$/gm;

export function tablesCreatedBy(sql: string): string[] {
  return [...sql.matchAll(CREATED_TABLE)].map(([, name = ""]) => name.toLowerCase());
}

/**
 * The SQL outside the migrations that the database needs, in order: a dump, or scripts that were run by hand.
 * With no migrations that is all of it. Otherwise it is the files that create a table which they lack.
 */
export function looseSql(tree: Tree): { path: string; sql: string }[] {
  const migrations = sqlFilesIn(tree, MIGRATIONS);
  const created = new Set(migrations.flatMap(({ sql }) => tablesCreatedBy(sql)));
  const isWhole = (path: string) =>
    Number(/schema|dump|setup|init/i.test(path.split("/").at(-1) ?? "") && !/(^|\/)\d[^/]*$/.test(path));
  const files = [...tree.files.keys()]
    .filter(
      (path) =>
        /\.sql$/i.test(path) && !NOT_THE_SCHEMA.test(path) && !migrations.some((file) => file.path === path),
    )
    .sort((a, b) => isWhole(b) - isWhole(a) || a.localeCompare(b, "en", { numeric: true }))
    .map((path) => ({ path, sql: (tree.text(path) ?? "").replace(FOR_PSQL, "") }))
    .filter(({ sql }) => !OTHER_DIALECT.test(sql) && Buffer.byteLength(sql) < SQL_LIMITS.fileBytes - 1000);
  const adding = files.filter(({ sql }) => tablesCreatedBy(sql).some((name) => !created.has(name)));
  return migrations.length === 0 && adding.length > 0 ? files : adding;
}
