// An app whose new accounts wait for staff shows them one page, whatever other role they hold.
import type { AppRole } from "../../rls/index.ts";
import { WAITING } from "../../rls/names.ts";
import { hasColumn, ownRowSql } from "./code-roles.ts";
import type { Table } from "./schema.ts";

export const APPROVED = "approved";

const ACCOUNTS = /^((user|app)_)?(profile|user|account|member|approval)s?$/i;
const FLAG = /^((is|account|admin)_?)?(approved|activ(e|ated)|aprovad[oa]|aprobad[oa])$/i;
const STATE = /^((account|approval|user)_?)?status$/i;
/** Of those that a column accepts, the last stays. */
const LET_IN = ["active", "ativo", "activo", "aprovado", "aprobado", "approved"];

function valuesThatLetIn(code: string, { name, type, byDefault }: Table["columns"][number]): string[] {
  if (type === "boolean") {
    return FLAG.test(name) && byDefault !== "true" && code.includes(name) ? ["true"] : [];
  }
  const isWaiting = STATE.test(name) && WAITING.test(byDefault?.slice(1) ?? "");
  return isWaiting ? LET_IN.filter((value) => new RegExp(`${name}\\W{1,8}${value}["'\`]`).test(code)) : [];
}

/** Adds the role of an account that was let in, and lets in the holders of the others. */
export function withApproval(roles: AppRole[], code: string, tables: Table[]): AppRole[] {
  const approvals = tables
    .filter((table) => ACCOUNTS.test(table.name) && (hasColumn(table, "user_id") || hasColumn(table, "id")))
    .flatMap((table) =>
      table.columns.flatMap((column) =>
        valuesThatLetIn(code, column).map((value) => ({
          table: table.name,
          sql: `begin ${ownRowSql(table, column.name, value)}
            exception when data_exception or integrity_constraint_violation then null; end;`,
        })),
      ),
    );
  if (!approvals[0]) {
    return roles;
  }
  const sql = approvals.map((one) => one.sql).join("\n");
  const approved: AppRole = {
    name: APPROVED,
    storedIn: "column",
    object: `public.${approvals[0].table}`,
    opens: [],
    sql: "",
  };
  const all = roles.some(({ name }) => name === APPROVED) ? roles : [approved, ...roles];
  return all.map((role) => ({ ...role, sql: `${role.sql}\n${sql}` }));
}
