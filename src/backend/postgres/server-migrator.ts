import { type Statement, splitStatements } from "../../rls/sql/statements.ts";
import { nodesOf, optionOf } from "../../rls/sql/tree.ts";
import { type Connection, type Migrator, SqlError, sql } from "../sql/database.ts";

const ROLE_NAME = /^"?postgres"?/i;

/** Every place where the parse tree names a role, also where it is not wrapped as a node. */
function rolePlaces(value: unknown): number[] {
  if (typeof value !== "object" || value === null) {
    return [];
  }
  const {
    roletype,
    rolename,
    location = 0,
  } = value as { roletype?: string; rolename?: string; location?: number };
  return roletype && rolename === "postgres" ? [location] : Object.values(value).flatMap(rolePlaces);
}

/** On a shared server each database has an owner of its own, who stands for Supabase's `postgres`. */
export function withOwnRole(text: string): string {
  if (!/postgres/i.test(text)) {
    return text;
  }
  let bytes = Buffer.from(text);
  for (const place of splitStatements(text)
    .flatMap(({ node }) => rolePlaces(node))
    .sort((a, b) => b - a)) {
    const rest = bytes.subarray(place).toString().replace(ROLE_NAME, "session_user");
    bytes = Buffer.concat([bytes.subarray(0, place), Buffer.from(rest)]);
  }
  return bytes.toString();
}

/** What stands in for a statement that PGlite runs as the superuser, who here is every app's. */
function withoutSuperuser({ node }: Statement): string[] {
  if ("CreateExtensionStmt" in node) {
    const { extname, options } = node.CreateExtensionStmt;
    return [
      sql`select stagewright.create_extension(${extname}, ${optionOf(options ?? [], "schema") ?? "public"})`,
    ];
  }
  if (nodesOf(node, "CreateEventTrigStmt").length > 0) {
    throw new SqlError({ code: "42501", message: "an event trigger can't be made on a shared server" });
  }
  // Extensions stay as they are, and there is no event trigger to change.
  return [];
}

export function serverMigrator(connection: Connection): Migrator {
  return {
    // A migration that waits for a table would keep every request to it waiting too.
    enter: "set local lock_timeout = '15s'",
    leave: "reset role; reset all",
    asPostgres: async (text) => connection.exec(withOwnRole(text)),
    control: (text) => connection.exec(text),
    asSuperuser: async (text) => connection.exec(splitStatements(text).flatMap(withoutSuperuser).join(";")),
  };
}
