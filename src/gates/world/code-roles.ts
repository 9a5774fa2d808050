// Roles that only the app's code asks for, so that no policy gives them away.
import type { AppRole } from "../../rls/index.ts";
import { addressSql, claimSql } from "../../rls/roles/appointing.ts";
import { HOLDER } from "../../rls/roles/description.ts";
import { identifier, literal } from "../../rls/sql/quote.ts";
import type { Table } from "./schema.ts";

const CLAIM = /\bapp_metadata\??\.(?!providers?\b)(\w+)/g;
const ADDRESS =
  /(?:\bemail\s*[!=]==?\s*|\b(?:ADMIN|OWNER|admin|owner)_?(?:EMAIL|Email)[sS]?\b[^;\n"'`]{0,30})["'`]([\w.+-]+@[\w.-]+)["'`]/g;
const PROFILE_COLUMN =
  /\b(?:profile|user|account)\w*[!?]?\.(\w*role|\w+_type)\s*[!=]==?\s*["'`]([\w -]+)["'`]/gi;
const PROFILE_FLAG = /\.(is_(?:admin|staff|moderator))\b/g;

const matches = (code: string, pattern: RegExp): string[][] =>
  [...code.matchAll(pattern)].map((match) => match.slice(1));

function claims(code: string): AppRole[] {
  const role = (name: string, key: string, value: unknown): AppRole => ({
    name,
    storedIn: "claim",
    object: "auth.users",
    opens: [],
    sql: claimSql(key, value),
  });
  return [...new Set(matches(code, CLAIM).flat())].flatMap((key) => {
    const compared = matches(
      code,
      new RegExp(String.raw`\b${key}\s*[!=]==?\s*["'\x60]([\w -]+)`, "g"),
    ).flat();
    const listed = matches(
      code,
      new RegExp(String.raw`\b${key}\??\.includes\(\s*["'\x60]([\w -]+)`, "g"),
    ).flat();
    return [
      ...compared.map((value) => role(value, key, value)),
      ...listed.map((value) => role(value, key, [value])),
      ...(/^is_?/.test(key) ? [role(key.replace(/^is_?/, ""), key, true)] : []),
    ];
  });
}

export const hasColumn = ({ columns }: Table, name: string): boolean =>
  columns.some((one) => one.name === name);

/** Sets a column in the row of the role's holder. */
export function ownRowSql(table: Table, column: string, value: string): string {
  const key = hasColumn(table, "user_id") ? "user_id" : "id";
  return `update public.${identifier(table.name)} set ${identifier(column)} = ${literal(value)} where ${key}::text = '${HOLDER}';`;
}

function columns(code: string, tables: Table[]): AppRole[] {
  const asked = [
    ...matches(code, PROFILE_COLUMN),
    ...matches(code, PROFILE_FLAG).map(([flag = ""]) => [flag, "true"]),
  ];
  return asked.flatMap(([column = "", value = ""]) => {
    const table = tables.find((one) => hasColumn(one, column) && /profile|user|account/i.test(one.name));
    const sql = table && ownRowSql(table, column, value);
    const name = value === "true" ? column.replace(/^is_/, "") : value;
    return sql ? [{ name, storedIn: "column" as const, object: `public.${table.name}`, opens: [], sql }] : [];
  });
}

export function rolesInCode(code: string, tables: Table[]): AppRole[] {
  const addresses = matches(code, ADDRESS)
    .flat()
    .map(
      (name): AppRole => ({
        name,
        storedIn: "address",
        object: "auth.users",
        opens: [],
        sql: addressSql(name),
      }),
    );
  const all = [...claims(code), ...columns(code, tables), ...addresses];
  return [...new Map(all.map((role) => [role.sql, role])).values()];
}
