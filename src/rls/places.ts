import type { Node } from "libpg-query";
import type { Migration } from "./replay/migration.ts";
import type { Finding } from "./schemas.ts";
import { lineAfter } from "./sql/statements.ts";
import { namesIn, nodesOf } from "./sql/tree.ts";

type Place = { file: string; line: number };

const NAME = String.raw`(?:"?\w+"?\.)?(?:"([^"]+)"|(\w+))`;
const IN_BLOCK = new RegExp(
  String.raw`\bcreate\s+(?:policy\s+${NAME}\s+on|(?:or\s+replace\s+)?(?:table|view|function)(?:\s+if\s+not\s+exists)?)\s+${NAME}`,
  "gi",
);

/** Finds the statement that last shaped an object or a policy. Names are compared without their schema. */
export class Places {
  readonly #files: Migration[];
  #index: Map<string, Place> | undefined;

  constructor(files: Migration[]) {
    this.#files = files;
  }

  locate<T extends Finding>(finding: T): T {
    const { object, policy, code } = finding;
    if (finding.file !== undefined) {
      return finding;
    }
    this.#index ??= indexOf(this.#files);
    const isBucket = object.startsWith("storage:");
    const [, name = ""] = object.split(".");
    const keys = [
      policy && `${isBucket ? "objects" : name} ${policy}`,
      code === "rls_off" && `${name} disabled`,
      isBucket ? object : name,
      isBucket && "objects",
    ];
    const place = keys.map((key) => key && this.#index?.get(key)).find(Boolean);
    // What no statement names, such as a table that a loop makes, is put in the newest file.
    return { ...finding, ...(place || { file: this.#files.at(-1)?.name, line: 1 }) };
  }
}

function indexOf(files: Migration[]): Map<string, Place> {
  const index = new Map<string, Place>();
  for (const { name: file, statements } of files) {
    for (const { node, text, line } of statements) {
      for (const key of keysOf(node)) {
        index.set(key, { file, line });
      }
      for (const match of "DoStmt" in node ? text.matchAll(IN_BLOCK) : []) {
        const [, quotedPolicy, policy, quoted, bare] = match;
        const key = [quoted ?? bare?.toLowerCase(), quotedPolicy ?? policy?.toLowerCase()]
          .filter(Boolean)
          .join(" ");
        index.set(key, { file, line: line + lineAfter(text.slice(0, match.index)) - 1 });
      }
    }
  }
  return index;
}

function keysOf(node: Node): string[] {
  if ("CreatePolicyStmt" in node || "AlterPolicyStmt" in node) {
    const { table, policy_name } = "CreatePolicyStmt" in node ? node.CreatePolicyStmt : node.AlterPolicyStmt;
    return [`${table?.relname} ${policy_name}`, ...(table?.schemaname === "storage" ? ["objects"] : [])];
  }
  if ("RenameStmt" in node) {
    const { renameType, relation, newname } = node.RenameStmt;
    const isPolicy = renameType === "OBJECT_POLICY";
    return renameType === "OBJECT_COLUMN"
      ? []
      : [isPolicy ? `${relation?.relname} ${newname}` : `${newname}`];
  }
  if ("AlterTableStmt" in node) {
    const disables = nodesOf(node, "AlterTableCmd").some(
      ({ subtype }) => subtype === "AT_DisableRowSecurity",
    );
    return disables ? [`${node.AlterTableStmt.relation?.relname} disabled`] : [];
  }
  const write = ("InsertStmt" in node && node.InsertStmt) || ("UpdateStmt" in node && node.UpdateStmt);
  if (write) {
    const values = write.relation?.relname === "buckets" ? nodesOf(node, "A_Const") : [];
    return values.map(({ sval }) => `storage:${sval?.sval}`);
  }
  const name =
    ("CreateStmt" in node && node.CreateStmt.relation?.relname) ||
    ("ViewStmt" in node && node.ViewStmt.view?.relname) ||
    ("CreateTableAsStmt" in node && node.CreateTableAsStmt.into?.rel?.relname) ||
    ("CreateFunctionStmt" in node && namesIn(node.CreateFunctionStmt.funcname).at(-1)) ||
    ("CreateTrigStmt" in node && node.CreateTrigStmt.relation?.schemaname === "auth" && "users");
  return name ? [name] : [];
}
