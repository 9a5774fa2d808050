import { scanSync } from "libpg-query";
import { splitStatements } from "../../src/rls/sql/statements.ts";
import { nodesOf } from "../../src/rls/sql/tree.ts";
import type { Case } from "./cases.ts";

const AUTH_NAMES = ["id", "email", "phone", "role", "users", "created_at"];
const STORAGE_NAMES = ["id", "name", "owner", "owner_id", "metadata", "objects", "buckets", "filename"];

/** The case with other names for its tables and columns. Keywords, and names that Supabase's own tables share, stay. */
export function renamed(
  original: Case,
  tableName: (n: number) => string,
  columnName?: (n: number) => string,
): Case {
  const whole = [...original.history, original.sql].join("\n;");
  const statements = splitStatements(whole);
  const kept = [
    ...(/(?<!references\s)auth\.users/i.test(whole) ? AUTH_NAMES : []),
    ...(/storage\./i.test(whole) ? STORAGE_NAMES : []),
  ];
  const names = new Map<string, string>();
  const add = (name: string | undefined, make?: (n: number) => string): void => {
    const isFree = /^[a-z_]\w*$/.test(name ?? "-") && !kept.includes(name ?? "") && !names.has(name ?? "");
    if (
      name &&
      make &&
      isFree &&
      (scanSync(name).tokens[0]?.keywordKind === 0 ||
        /^(role|owner|name|content|label|value|level|admin|text_)$/.test(name))
    ) {
      names.set(name, make(names.size));
    }
  };
  for (const { relation } of nodesOf(statements, "CreateStmt")) {
    add(relation?.relname, tableName);
  }
  for (const { colname } of nodesOf(statements, "ColumnDef")) {
    add(colname, columnName);
  }
  const rename = (text: string): string =>
    text.replace(
      /(?<![\w']|auth\.|auth\.users ?\(|storage[.:]|row |set local )\w+(?![\w']| to\b| on function)/g,
      (word) => names.get(word) ?? word,
    );
  const renameAll = (text: string): string =>
    rename(text).replace(/(?<=\bon (?:public\.)?)\w+(?= to\b)/g, (word) => names.get(word) ?? word);
  return {
    ...original,
    history: original.history.map(renameAll),
    sql: renameAll(original.sql),
    access: Object.fromEntries(Object.entries(original.access).map(([name, list]) => [rename(name), list])),
  };
}
