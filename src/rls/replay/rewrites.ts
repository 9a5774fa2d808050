import { ASSUMED, INSTALLABLE, UNAVAILABLE } from "../shadow/extensions.ts";
import { identifier } from "../sql/quote.ts";
import type { Statement } from "../sql/statements.ts";
import { missingTableIn, type SqlFailure } from "./failures.ts";

const CREATE_EXTENSION =
  /\bcreate\s+extension\s+(?:if\s+not\s+exists\s+)?"?([\w-]+)"?(?:\s+with\b)?(?:\s+schema\s+"?(\w+)"?)?(?:\s+cascade\b)?/gi;
const FOREIGN_KEY = new RegExp(
  String.raw`(?:foreign\s+key\s*\([^)]*\)\s*)?\breferences\s+((?:"[^"]+"|[\w.$])+)(?:\s*\([^)]*\))?` +
    String.raw`(?:\s+(?:match\s+\w+|on\s+(?:delete|update)\s+(?:cascade|restrict|no\s+action|set\s+\w+)|(?:not\s+)?deferrable|initially\s+\w+))*`,
  "gi",
);
const SPATIAL_TYPE = /(?<=[\w"]\s+)(?:"?\w+"?\.)?"?(?:geography|geometry)\b"?(?:\s*\([^)]*\))?/gi;

/** Supabase lets `postgres` create an extension in a DO block. Here a superuser does it beforehand. */
export function hoistExtensions(block: string): { extensions: string[]; rest: string } {
  const extensions: string[] = [];
  const rest = block.replace(CREATE_EXTENSION, (all, spelled: string, schema: string | undefined) => {
    const name = spelled.toLowerCase();
    if (INSTALLABLE.has(name)) {
      const place = schema ? ` schema ${identifier(schema.toLowerCase())}` : "";
      extensions.push(`create extension if not exists ${identifier(name)}${place} cascade`);
    } else if (!ASSUMED.has(name) && !UNAVAILABLE.test(name)) {
      return all;
    }
    // It does nothing, both as a statement and in a string for EXECUTE.
    return "create extension if not exists plpgsql";
  });
  return { extensions, rest };
}

/** A table is worth having without its key to a table that is missing, or with text for a PostGIS type. */
export function withoutWhatIsMissing(statement: Statement, failure: SqlFailure): Statement | undefined {
  if (!("CreateStmt" in statement.node || "AlterTableStmt" in statement.node)) {
    return undefined;
  }
  const { missingTable } = missingTableIn(failure);
  const isMissing = (name: string): boolean =>
    name.replaceAll('"', "").toLowerCase() === missingTable?.toLowerCase();
  const text = /^type ".*geo(graphy|metry)" does not exist/.test(failure.message)
    ? statement.text.replace(SPATIAL_TYPE, "text")
    : statement.text.replace(FOREIGN_KEY, (all, parent: string) =>
        isMissing(parent) ? "check (true)" : all,
      );
  return text === statement.text ? undefined : { ...statement, text };
}
