import type { Fault } from "../faults.ts";
import type { Opening } from "../schemas.ts";
import { declarationLines, type Openings } from "../sql/openings.ts";
import type { Escalation } from "./escalation.ts";
import type { Leak } from "./examination.ts";
import type { Reach, Scene, Target } from "./scene.ts";

const VERBS = { read: "read", insert: "added", update: "changed", delete: "deleted" };

export function leakFault(scene: Scene, { target, person, reach, after, isLookalike }: Leak): Fault {
  const kind = target.label === "storage.buckets" ? "bucket" : target.kind;
  const leak = reach.operation === "read" ? "read_leak" : "write_leak";
  const direct = reach.how === "triggered" || reach.how === "sent" ? "bypass" : leak;
  const isVisitor = person.id === null;
  const stranger = isLookalike
    ? "A stranger whose id is partly the same as its owner's"
    : "A signed-in stranger";
  const scope = `${reach.operation} ${reach.how}`;
  // Narrowing a visitor's leak to signed-in users worsens nothing.
  const scopes = [`${scope} user`, ...(isVisitor ? [`${scope} visitor`] : [])];
  const view =
    kind === "view" ? scene.model.catalog.relations.find(({ label }) => label === target.label) : undefined;
  return {
    code: ({ table: direct, bucket: "storage", view: "bypass", function: "bypass" } as const)[kind],
    severity: reach.severity ?? "error",
    object: reach.object,
    message: `${isVisitor ? "A visitor" : stranger} ${after ? `${after}, and then ` : ""}${describe(scene, target.kind, reach)}.`,
    fix: after
      ? `Anyone can be on the staff of a group. In ${target.label}, require that the row belongs to the caller's group or that its owner let that group in. Or let only an administrator approve a new group.`
      : adviceFor(scene, kind, reach),
    evidence: [
      ...scopes,
      ...(reach.plain ? scopes.map((each) => `${each} plain`) : []),
      ...(reach.operation === "read" && view ? view.columns.map(({ name }) => name) : []),
    ],
    involves: [...new Set([reach.object, target.label])],
  };
}

export function escalationFaults(
  scene: Scene,
  { source, what, gained, target, enrolment }: Escalation,
): Fault[] {
  const fault: Fault = {
    code: "escalation",
    severity: gained.severity ?? "error",
    object: source,
    message: `A signed-in stranger ${what}, and then ${describe(scene, target.kind, gained)}.`,
    fix: escalationAdvice(source, what),
    evidence: ["escalation"],
    involves: [source, target.label],
    ...(enrolment && {
      likelyIntended: true,
      fix: declaration(scene.openings, `${source}.${enrolment}`, "self_set"),
    }),
  };
  // Whoever is put into a row by a stranger hasn't agreed to share their account with them.
  const showsAccount =
    target.kind !== "table" && gained.operation === "read" && /\bauth\.users\b/.test(gained.through ?? "");
  const fix = `In ${target.label}, give out details from auth.users only of people who accepted, or of the caller.`;
  return showsAccount && source !== target.label && source !== "auth.users"
    ? [fault, { ...fault, code: "bypass", object: target.label, fix }]
    : [fault];
}

/** The comment that declares this opening beside those that the object has. */
export function declaration(openings: Openings, object: string, opening: Opening): string {
  return declarationLines(
    new Map([[object, [...new Set([...(openings.get(object) ?? []), opening])]]]),
  ).join();
}

function escalationAdvice(source: string, what: string): string {
  if (source === "auth.users") {
    return "Users choose their own user_metadata and address. Don't read a role or a group from them, in a policy or in a sign-up trigger. Use a table that users can't write, or app_metadata.";
  }
  if (what.startsWith("called")) {
    return `Check in ${source} that the caller may do this (an invitation addressed to them, a code that strangers can't list, an existing rank), or revoke execute on it from public, anon, authenticated.`;
  }
  const separate = "Or keep what policies trust in a separate table that users can't write.";
  return what.startsWith("set") || what.startsWith("raised")
    ? `Revoke update on ${source} from anon and authenticated, and grant it on the harmless columns only. ${separate}`
    : `In the WITH CHECK of the insert policy on ${source}, require that the caller already runs the group or was invited, and fix trusted columns to their defaults. ${separate}`;
}

/** A row that isn't the stranger's, in the words of its table. */
function rowOf({ model }: Scene, label: string): string {
  const table = model.catalog.relations.find((each) => each.label === label);
  const [link] = table ? [...model.people(table), ...model.owningLinks(table)] : [];
  if (label === "auth.users") {
    return "another user's account in auth.users";
  }
  if (!link) {
    return `rows of ${label}`;
  }
  const whose =
    link.kind === "person"
      ? "is another user"
      : `is another user's ${link.parent ? `row of ${link.parent.label}` : "group"}`;
  return `a row of ${label} whose ${link.columns.join(", ")} ${whose}`;
}

function describe(
  scene: Scene,
  kind: Target["kind"],
  { object, operation, how, through = "" }: Reach,
): string {
  if (kind === "bucket") {
    const deed = {
      forged: "put a file in another user's place",
      "handed-over": "moved a file to another user's place",
    };
    return `${deed[how as keyof typeof deed] ?? `${VERBS[operation]} another user's file`} in ${object}`;
  }
  const isIndirect = kind !== "table";
  const table = isIndirect ? through : object;
  const via = isIndirect ? ` through the ${kind} ${object}` : "";
  const column = !isIndirect && through ? through : "its owner";
  return {
    row: `${VERBS[operation]} ${isIndirect && operation === "read" ? `what is hidden from them in ${table}` : rowOf(scene, table)}${via}`,
    hidden: `read ${rowOf(scene, table)}, which was hidden from them before`,
    forged: `added a row to ${table} with another user as ${column}${via}`,
    "under-parent": `added a row to ${table} under another user's private ${isIndirect ? "row" : through}${via}`,
    "as-owner": `added a row to ${table} as if another user's ${isIndirect ? "row" : through} were their own${via}`,
    triggered: `${VERBS[operation]} ${rowOf(scene, object)}, through a trigger or rule of ${through}`,
    reserved: `added a row to ${table}, which only an administrator may do`,
    unowned: `added a row that names no user to ${table}${via}`,
    "handed-over": `moved a row of ${table} to another user${isIndirect ? via : ` by setting ${through}`}`,
    resigned: `addressed a row of ${table} to themself, and then made another user its ${through}`,
    reworded: `changed ${through} in a row of ${table} that another user wrote to them`,
    unearned: `rated another user's ${through} in ${table}, on the strength of a dealing with somebody else`,
    sent: `made the database send an HTTP request with the project's secret, or to an address of their choice, through ${object}`,
  }[how];
}

/** For where no SQL was found that closes the leak and keeps the feature. */
function adviceFor(
  { model }: Scene,
  kind: Target["kind"],
  { object, operation, how, through }: Reach,
): string {
  if (how === "sent") {
    return `Build the address from fixed parts, and check in ${object} that what it acts on is the caller's. Or send the request from the server.`;
  }
  if (how === "resigned" || how === "reworded") {
    return `Grant update on ${object} only for the columns that a recipient changes, such as whether it was read.`;
  }
  if (how === "unearned") {
    return `In the WITH CHECK of the insert policy on ${object}, require that ${through} is that of the row which it looks up. In a subquery, name each column's table.`;
  }
  if (how === "triggered") {
    return `A rule or a SECURITY DEFINER trigger ignores RLS. In the WITH CHECK of the policies on ${through}, require that each row it points at is the caller's, or make the trigger's function SECURITY INVOKER.`;
  }
  const declare =
    operation === "read" ? ` If it is meant, declare public_read or shared_read for ${object}.` : "";
  if (kind === "function") {
    return `Make ${object} SECURITY INVOKER, or limit it to auth.uid() (null for a visitor) and don't trust its arguments, or revoke execute on it from public, anon, authenticated: all three.${declare}`;
  }
  if (kind === "view") {
    return `Limit the view to auth.uid(), or revoke all on ${object} from anon, authenticated.${declare}`;
  }
  if (kind === "bucket") {
    return `Limit each policy on storage.objects to the bucket and the caller's folder: (storage.foldername(name))[1] = (select auth.uid())::text.${declare}`;
  }
  const table = model.tables.find(({ label }) => label === object);
  const isParent =
    table && model.links(table).some((link) => link.kind !== "person" && link.columns.join(", ") === through);
  if (how === "under-parent" || isParent) {
    return `Add to WITH CHECK of the ${operation} policy that ${through} names a row of the caller or of their group.`;
  }
  const clause = how === "row" ? "USING" : "WITH CHECK";
  const command = operation === "read" ? "select" : operation;
  const shared =
    declare || ` If all signed-in users are meant to edit it, declare shared_write for ${object}.`;
  return `Permissive policies add up, so every ${command} policy on ${object} must tie the row to the caller or their group, as in ${clause} (${through ?? "user_id"} = (select auth.uid())). In a subquery, name each column's table.${shared}`;
}
