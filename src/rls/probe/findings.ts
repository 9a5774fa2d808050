import type { Fault } from "../faults.ts";
import type { Opening } from "../schemas.ts";
import type { Escalation } from "./escalation.ts";
import type { Reach, Target } from "./scene.ts";

const VERBS = { read: "read", insert: "added to", update: "changed", delete: "deleted" };

export function leakFault(kind: Target["kind"], who: string, reach: Reach, columns: string[]): Fault {
  const leak = reach.operation === "read" ? "read_leak" : "write_leak";
  const code = (
    {
      table: reach.how === "triggered" ? "bypass" : leak,
      bucket: "storage",
      view: "bypass",
      function: "bypass",
    } as const
  )[kind];
  const scope = `${reach.operation} ${reach.how} ${who === "a visitor" ? "visitor" : "user"}`;
  // Narrowing a visitor's leak to signed-in users worsens nothing.
  const scopes = [...new Set([scope, scope.replace(/visitor$/, "user")])];
  return {
    code,
    severity: "error",
    object: reach.object,
    message: `${who.charAt(0).toUpperCase()}${who.slice(1)} ${describe(kind, reach)}.`,
    fix: fixFor(kind, who, reach),
    evidence: [
      ...scopes,
      ...(reach.plain ? scopes.map((each) => `${each} plain`) : []),
      ...(reach.operation === "read" ? columns : []),
    ],
  };
}

export function escalationFault({ source, what, gained }: Escalation, kind: Target["kind"]): Fault {
  return {
    code: "escalation",
    severity: "error",
    object: source,
    message: `User B ${what}, and then ${describe(kind, gained)}.`,
    fix: escalationFix(source, what),
    evidence: ["escalation"],
  };
}

function escalationFix(source: string, what: string): string {
  if (source === "auth.users") {
    return "Users choose their own user_metadata and address. Don't read a role or a group from them, in a policy or in a sign-up trigger. Use a table that users can't write, or app_metadata.";
  }
  if (what.startsWith("called")) {
    return `Check in ${source} that the caller may do this (an invitation addressed to them, a secret code, an existing rank), or revoke execute on it from public, anon, authenticated.`;
  }
  const separate = "Or keep what policies trust in a separate table that users can't write.";
  return what.startsWith("set") || what.startsWith("raised")
    ? `Allow only the harmless columns: revoke update on ${source} from anon, authenticated; grant update (<columns>) on ${source} to authenticated; ${separate}`
    : `In the WITH CHECK of the insert policy on ${source}, require that the caller already runs the group or was invited, and fix trusted columns to their defaults. ${separate}`;
}

function describe(kind: Target["kind"], { object, operation, how, through }: Reach): string {
  const thing = kind === "bucket" ? "file" : "row";
  const place = kind === "view" || kind === "function" ? `${through} through the ${kind} ${object}` : object;
  const column = kind === "table" && through ? ` (${through})` : "";
  return {
    row: `${VERBS[operation]} user A's ${thing} in ${place}`,
    forged: `added a ${thing} in user A's name to ${place}${column}`,
    "under-parent": `added a row under user A's parent row to ${place}${column}`,
    triggered: `${VERBS[operation]} user A's row in ${object} through a trigger or rule of ${through}`,
    reserved: `added a row to ${place}, which only an administrator may do`,
    unowned: `added a row that belongs to nobody to ${place}`,
    "handed-over": `handed a ${thing} over to user A in ${place}${column}`,
  }[how];
}

function openingFor({ operation, how }: Reach, isVisitor: boolean): Opening {
  if (operation === "read") {
    return isVisitor ? "public_read" : "shared_read";
  }
  return how === "unowned" || (isVisitor && operation === "insert") ? "public_insert" : "shared_write";
}

function fixFor(kind: Target["kind"], who: string, reach: Reach): string {
  const { object, operation, how, through } = reach;
  const opening = openingFor(reach, who === "a visitor");
  const declare =
    who === "a visitor" && opening === "shared_write"
      ? ""
      : ` If this is meant, declare it: access {"${object}": ["${opening}"]}.`;
  if (how === "triggered") {
    return `A rule or a SECURITY DEFINER trigger ignores RLS. In the WITH CHECK of the policies on ${through}, require that each row it points at is the caller's, or make the trigger's function SECURITY INVOKER.`;
  }
  if (kind === "function") {
    return `Make ${object} SECURITY INVOKER, or limit it to auth.uid() (null for a visitor) and don't trust its arguments, or revoke execute on it from public, anon, authenticated: all three.`;
  }
  if (kind === "view") {
    return `alter view ${object} set (security_invoker = on); A materialized view has no such option: revoke all on it from anon, authenticated.${operation === "read" ? declare : ""}`;
  }
  if (kind === "bucket") {
    return `Limit each policy on storage.objects to the bucket and the caller's folder: (storage.foldername(name))[1] = (select auth.uid())::text.${declare}`;
  }
  if (how === "under-parent") {
    return `Add to WITH CHECK of the ${operation} policy that ${through} names a row of the caller or of their group.${declare}`;
  }
  const clause = how === "row" ? "USING" : "WITH CHECK";
  const command = operation === "read" ? "select" : operation;
  return `Permissive policies add up, so every ${command} policy on ${object} must tie the row to the caller or their group, as in ${clause} (${through ?? "user_id"} = (select auth.uid())). In a subquery, name each column's table.${declare}`;
}
