import type { Node } from "libpg-query";
import { ASSUMED, INSTALLABLE, UNAVAILABLE } from "../shadow/extensions.ts";
import { namesIn, nodesOf, optionOf } from "./tree.ts";

/** Who runs a statement in the shadow. Supabase lets `postgres` do a few things that need a superuser. */
export type Route = "postgres" | "superuser" | "skip";

const SAFE_LANGUAGES = new Set(["sql", "plpgsql"]);
const FILE_FUNCTIONS =
  /\b(pg_read_file|pg_read_binary_file|pg_ls_\w+|pg_stat_file|pg_file_\w+|lo_import|lo_export|dblink\w*)"?\s*\(/i;
const PLATFORM_SCHEMAS = /^(public|auth|storage|extensions|realtime|graphql|graphql_public|vault|cron|net)$/;
const PLATFORM_ROLES = /^(supabase_\w+|dashboard_user|pgbouncer|pgsodium_\w+)$/;

/** What a statement does that reaches outside the database, if anything. */
export function reachOutside(node: Node): string | undefined {
  if ("AlterSystemStmt" in node) {
    return "ALTER SYSTEM changes the server's configuration";
  }
  if ("CopyStmt" in node && node.CopyStmt.filename !== undefined) {
    return `COPY ${node.CopyStmt.is_program ? "runs a program" : "uses a file"} on the server`;
  }
  if ("LoadStmt" in node || "CreateSubscriptionStmt" in node || "CreateForeignServerStmt" in node) {
    return "it loads a library or connects to another server";
  }
  if ("CreateExtensionStmt" in node) {
    const name = node.CreateExtensionStmt.extname ?? "";
    if (/^(dblink|adminpack|\w+_fdw|pl\w+u|plsh)$/.test(name)) {
      return `the extension ${name} reaches files or other servers`;
    }
  }
  const options =
    ("CreateFunctionStmt" in node && node.CreateFunctionStmt.options) ||
    ("DoStmt" in node && node.DoStmt.args) ||
    [];
  const language = optionOf(options, "language")?.toLowerCase() ?? "sql";
  if (!SAFE_LANGUAGES.has(language) && language !== "plv8") {
    return `the language ${language} is untrusted`;
  }
  const calls = nodesOf(node, "FuncCall").map((call) => `${namesIn(call.funcname).at(-1)}(`);
  const body = (optionOf(options, "as") ?? "").replace(/'[^']*'|--.*/g, "");
  const called = FILE_FUNCTIONS.exec([...calls, body].join(" "))?.[1];
  return called && `${called}() reaches the server's files or another server`;
}

export function unavailableExtension(node: Node): string | undefined {
  const name = "CreateExtensionStmt" in node ? node.CreateExtensionStmt.extname : undefined;
  return name && UNAVAILABLE.test(name) ? name : undefined;
}

export function routeOf(node: Node): Route {
  if ("CreateExtensionStmt" in node) {
    const name = node.CreateExtensionStmt.extname ?? "";
    if (INSTALLABLE.has(name)) {
      return "superuser";
    }
    return ASSUMED.has(name) || UNAVAILABLE.test(name) ? "skip" : "postgres";
  }
  if ("DropStmt" in node && node.DropStmt.removeType === "OBJECT_EXTENSION") {
    return namesIn(node).every((name) => INSTALLABLE.has(name)) ? "superuser" : "skip";
  }
  // The event triggers of platform-rules.sql, and the backend's, are no author's to change.
  const eventTriggers =
    "AlterEventTrigStmt" in node
      ? [node.AlterEventTrigStmt.trigname]
      : "DropStmt" in node
        ? namesIn(node)
        : [];
  if (eventTriggers.some((name) => name?.startsWith("stagewright_"))) {
    return "postgres";
  }
  const privileged =
    "CreateEventTrigStmt" in node ||
    "AlterEventTrigStmt" in node ||
    ("DropStmt" in node && node.DropStmt.removeType === "OBJECT_EVENT_TRIGGER") ||
    ("AlterObjectSchemaStmt" in node && node.AlterObjectSchemaStmt.objectType === "OBJECT_EXTENSION") ||
    // These undo nothing but the author's own statements.
    "TransactionStmt" in node;
  if (privileged) {
    return "superuser";
  }
  return concernsPlatform(node) ? "skip" : "postgres";
}

/** Dumps restate what every project has, and settings of roles or databases touch no row. */
function concernsPlatform(node: Node): boolean {
  if ("VariableSetStmt" in node) {
    const { name = "", args } = node.VariableSetStmt;
    const target = nodesOf(args, "A_Const")[0]?.sval?.sval ?? "postgres";
    const staysPostgres = /^(role|session_authorization)$/.test(name) && /^(postgres|none)$/.test(target);
    return staysPostgres || /_timeout$|^(client_encoding|session_replication_role)$/.test(name);
  }
  if ("CreateSchemaStmt" in node) {
    const { schemaname = "", schemaElts } = node.CreateSchemaStmt;
    return PLATFORM_SCHEMAS.test(schemaname) && schemaname !== "public" && !schemaElts;
  }
  if ("AlterOwnerStmt" in node) {
    const { objectType, object, newowner } = node.AlterOwnerStmt;
    const platformSchema = objectType === "OBJECT_SCHEMA" && PLATFORM_SCHEMAS.test(namesIn(object)[0] ?? "");
    return (
      platformSchema || objectType === "OBJECT_EVENT_TRIGGER" || PLATFORM_ROLES.test(newowner?.rolename ?? "")
    );
  }
  if ("AlterDefaultPrivilegesStmt" in node) {
    const roles = nodesOf(node.AlterDefaultPrivilegesStmt.options, "RoleSpec");
    return roles.some((role) => PLATFORM_ROLES.test(role.rolename ?? ""));
  }
  if ("CreatePublicationStmt" in node) {
    return node.CreatePublicationStmt.for_all_tables === true;
  }
  return (
    ("CommentStmt" in node && /EXTENSION|SCHEMA|EVENT_TRIGGER/.test(node.CommentStmt.objtype ?? "")) ||
    "AlterRoleSetStmt" in node ||
    "AlterDatabaseSetStmt" in node ||
    "AlterExtensionStmt" in node
  );
}
