import type { Node } from "libpg-query";
import { literalsIn, withoutComments } from "./catalog/mentions.ts";
import type { Fault } from "./faults.ts";
import { ADMINISTRATOR, BACK_OFFICE, PASSWORD } from "./names.ts";
import type { Migration } from "./replay/migration.ts";
import type { Statement } from "./sql/statements.ts";
import { nodesOf } from "./sql/tree.ts";

const HASHES_CONSTANT = /\bcrypt"?\s*\(\s*E?'(?:[^']|'')+'(?:::\w+)?\s*,\s*(?:\w+\.)?gen_salt/i;
const ALREADY_HASHED = /^\$(2[abxy]?|argon2\w*|scrypt)\$/;

/** Accounts whose password a file spells out. The message never repeats it. */
export function writtenPasswords(files: Migration[]): Fault[] {
  return files.flatMap(({ name: file, statements }) => {
    const written = statements.filter(spellsPassword);
    const makesStaff = written.length > 0 && statements.some(namesStaff);
    return written.slice(0, 1).map(({ line }) => ({
      code: makesStaff ? "escalation" : "sensitive",
      severity: makesStaff ? "error" : "review",
      object: `${file}:${line}`,
      file,
      line,
      message: `It spells out the password of ${makesStaff ? "a staff" : "an"} account, so whoever reads the repository can sign in with it.`,
      fix: "Take the password out of the file. If the file has run, change the password in the live project too. Make accounts by signing up, and give them their role afterwards.",
    }));
  });
}

function spellsPassword({ node, text }: Statement): boolean {
  const isSecret = ([column, value]: Cell): boolean => {
    const given = value && "A_Const" in value ? value.A_Const.sval?.sval : undefined;
    return PASSWORD.test(column ?? "") && !!given && !ALREADY_HASHED.test(given);
  };
  return (/crypt/i.test(text) && HASHES_CONSTANT.test(withoutComments(text))) || cellsOf(node).some(isSecret);
}

type Cell = [column: string | undefined, value: Node | undefined];

function cellsOf(node: Node): Cell[] {
  if ("UpdateStmt" in node) {
    return nodesOf(node.UpdateStmt.targetList, "ResTarget").map(({ name, val }) => [name, val]);
  }
  const { cols, selectStmt } = "InsertStmt" in node ? node.InsertStmt : {};
  const names = nodesOf(cols, "ResTarget").map(({ name }) => name);
  const rows = selectStmt && "SelectStmt" in selectStmt ? (selectStmt.SelectStmt.valuesLists ?? []) : [];
  return rows.flatMap((row) =>
    ("List" in row ? (row.List.items ?? []) : []).map((value, place): Cell => [names[place], value]),
  );
}

/** It writes to a table of staff, or gives a row their role or their address. A policy only asks about them. */
function namesStaff({ node, text }: Statement): boolean {
  const write = ("InsertStmt" in node && node.InsertStmt) || ("UpdateStmt" in node && node.UpdateStmt);
  const isStaffs = (value: string): boolean => ADMINISTRATOR.test(value.replace(/@.*/, ""));
  return (
    (!!write && BACK_OFFICE.test(write.relation?.relname ?? "")) ||
    ((!!write || "DoStmt" in node) && literalsIn(text).some(isStaffs))
  );
}
