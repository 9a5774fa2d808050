import { type Column, mightAllow, type Policy, type Relation, typeOf } from "../catalog/catalog.ts";
import { wordsIn } from "../catalog/mentions.ts";
import { ENTITLEMENT, RANK_COLUMN } from "../names.ts";
import { asksWho, isSignedInTest } from "../probe/asks-who.ts";
import { type Link, PART } from "../seed/links.ts";
import type { Model } from "../seed/model.ts";
import { branchesOf, conditionOf } from "../sql/branches.ts";
import { identifier, literal, name } from "../sql/quote.ts";
import { changedOnlyBy, startsAtDefault, withoutColumns } from "./guards.ts";

const CALLER = "(select auth.uid())";

/** SQL that may stop these policies from letting strangers in, gentlest first. `staff` is a condition that may always pass. */
export function policyFixes(
  model: Model,
  table: Relation,
  policies: Policy[],
  staff?: string,
  bucket?: string,
): string[] {
  const ways = policies.map((policy) =>
    bucket === undefined
      ? tableFixes(model, table, policy, staff)
      : bucketFixes(table, policy, bucket, staff),
  );
  const rounds = Math.max(0, ...ways.map((list) => list.length));
  return Array.from({ length: rounds }, (_unused, round) =>
    ways.map((list) => list[round] ?? list.at(-1)).join("\n"),
  );
}

/** SQL that takes the server's policies from ordinary users altogether. */
export function serverPolicyFixes(table: Relation, policies: Policy[], staff?: string): string[] {
  const ways = [
    (policy: Policy) => dropping(table, policy),
    ...(staff ? [(policy: Policy) => alter(table, policy, { using: staff, check: staff })] : []),
  ];
  return ways.map((way) => policies.map(way).join("\n"));
}

function dropping(table: Relation, { name }: Policy): string {
  return `drop policy if exists ${identifier(name)} on ${table.sql};`;
}

/** SQL that turns RLS on and lets each row's owner keep it. */
export function rlsFixes(model: Model, table: Relation, staff?: string): string[] {
  const enable = `alter table ${table.sql} enable row level security;`;
  const create = `${enable}\ncreate policy "Owners manage their rows" on ${table.sql} to authenticated`;
  const owned = withStaff(ownerConditions(model, table), staff).map(
    (condition) => `${create} using (${condition}) with check (${condition});`,
  );
  return [...(table.policies.length > 0 ? [enable] : []), ...owned];
}

/** The columns that a stranger set, with the others by which policies tell a rank. */
export function trustedColumns(model: Model, table: Relation, columns: string[]): Column[] {
  const linked = model.linkedColumns(table);
  const main = model.people(table)[0]?.columns ?? [];
  // Whoever only re-pointed a row took no rank, and a group's admin must go on giving those.
  const isRelinked =
    !model.isProfile(table) && columns.length > 0 && columns.every((each) => linked.includes(each));
  const ranks = model
    .watchedColumns(table)
    .filter(({ name }) => !isRelinked && (RANK_COLUMN.test(name) || ENTITLEMENT.test(name)));
  return table.columns
    .filter((each) => columns.includes(each.name) || ranks.includes(each))
    .filter(({ name }) => !main.includes(name) && (!linked.includes(name) || model.isProfile(table)));
}

/** What an author stands behind: who a row is from and to, and its words unless the author may edit those. */
export function signedColumns(model: Model, table: Relation, author: string): string[] {
  const isEditable = table.policies.some(
    ({ command, text }) => /update|all/.test(command) && wordsIn(text).has(author),
  );
  const words = table.columns.filter(
    (column) => !isEditable && column.type === "text" && column.notNull && column.default === null,
  );
  return [...model.people(table).flatMap(({ columns }) => columns), ...words.map((each) => each.name)];
}

/** SQL that may stop users from writing what policies trust. */
export function escalationFixes(model: Model, table: Relation, trusted: Column[], staff?: string): string[] {
  const linked = model.linkedColumns(table);
  const plain = trusted.map((each) => each.name);
  const keep = (command: "insert" | "update", withheld: string[]): string =>
    withoutColumns(table, command, withheld);
  const writing = table.policies.filter(
    ({ permissive, command, check }) => permissive && check && /insert|update|all/.test(command),
  );
  const underOwnParent = parentConditions(model, table).map((condition) =>
    writing.map((policy) => alter(table, policy, { check: both(policy.check, condition) })).join("\n"),
  );
  const starting = startsAtDefault(table, trusted, staff);
  const atInsert = starting ?? keep("insert", plain);
  // Whoever has no row yet can add one with the value, and the strangers who were tried may all have had theirs.
  const isOpenAtInsert =
    starting !== undefined &&
    mightAllow(table, "authenticated", "insert") &&
    model.owningLinks(table).every(({ kind }) => kind === "person");
  const atUpdate = [keep("update", plain), ...(staff ? [changedOnlyBy(table, trusted, [staff])] : [])];
  const ways = (sql: string): string[] => [...(isOpenAtInsert ? [] : [sql]), `${sql}\n${atInsert}`];
  const byColumn = plain.length > 0 ? atUpdate.flatMap(ways) : [];
  return [
    ...byColumn,
    ...underOwnParent.filter(Boolean),
    keep("update", [...plain, ...linked]),
    ...underOwnParent.filter(Boolean).map((sql) => `${sql}\n${keep("update", [...plain, ...linked])}`),
  ];
}

/** Each condition alone, and then each with a way in for staff. */
function withStaff(conditions: string[], staff: string | undefined): string[] {
  return [...conditions, ...(staff ? conditions.map((condition) => `${condition} or ${staff}`) : [])];
}

function tableFixes(model: Model, table: Relation, policy: Policy, staff?: string): string[] {
  const drop = dropping(table, policy);
  const owners = ownerConditions(model, table);
  if (owners.length === 0) {
    const roles = policy.roles.includes("anon") ? "anon, authenticated" : "authenticated";
    const readOnly = `${drop}\ncreate policy ${identifier(policy.name)} on ${table.sql} for select to ${roles} using (${policy.using});`;
    const forStaff = staff ? [alter(table, policy, { using: staff, check: staff })] : [];
    // Where another policy shows the rows, keeping this one's reads would undo the fix of its read leak.
    const showsAlone =
      policy.command === "all" && policy.using && !table.policies.some(({ command }) => command === "select");
    return [...(showsAlone ? [readOnly] : []), drop, ...forStaff];
  }
  const tied = (text: string | null): string | undefined => {
    const condition = text === null ? undefined : conditionOf(text);
    const parts = condition?.operator === "OR" ? condition.parts : [];
    const usable = (term: string): boolean => isSignedInTest(term) || !asksWho(model, term);
    return (
      parts
        .filter((part) => branchesOf(part, usable).next().done)
        .map((part) => part.text)
        .join(" or ") || undefined
    );
  };
  const tight = { using: tied(policy.using), check: tied(policy.check) };
  const people = model.people(table).map((link) => isCaller(model, table, link));
  const parents = parentConditions(model, table);
  const parties = people.length > 1 && /select|update/.test(policy.command) ? [people.join(" or ")] : [];
  const underParent = policy.command === "select" && people.length > 0 ? parents : [];
  const readers = [...parties, ...underParent.map((parent) => [...people, parent].join(" or "))];
  const signed = parents.flatMap((parent) => people.slice(0, 1).map((person) => `${person} and ${parent}`));
  const isBlind = !branchesOf(
    conditionOf(policy.using ?? "false"),
    (term) => isSignedInTest(term) || !asksWho(model, term),
  ).next().done;
  const narrowed = withStaff(
    [...owners, ...readers, ...(policy.command === "select" ? [] : signed)],
    staff,
  ).map((condition) =>
    alter(table, policy, {
      using:
        isBlind || policy.command === "select" || policy.command === "delete"
          ? both(policy.using, condition)
          : undefined,
      check: both(policy.check, condition),
    }),
  );
  const isCovered = table.policies.some(
    (other) => other !== policy && other.permissive && [policy.command, "all"].includes(other.command),
  );
  // A form that visitors send names no user, and must go on working.
  const [signer] = model.people(table);
  const isOpenForm =
    policy.command === "insert" &&
    policy.roles.includes("anon") &&
    policy.check === "true" &&
    signer?.nullable;
  const unsigned = isOpenForm && `${name(`${signer.columns}`)} is null or ${isCaller(model, table, signer)}`;
  return [
    ...(unsigned ? [alter(table, policy, { check: unsigned })] : []),
    ...(isCovered ? [drop] : []),
    ...(tight.using || tight.check ? [alter(table, policy, tight)] : []),
    ...narrowed,
  ];
}

function bucketFixes(objects: Relation, policy: Policy, bucket: string, staff?: string): string[] {
  const isOneBucket = /bucket_id = '/.test(policy.text);
  // Storage makes each uploader the owner, so asking for that would stop no upload.
  const byOwner = policy.command === "insert" ? [] : [`owner_id = ${CALLER}::text`];
  const conditions = [`(storage.foldername(name))[1] = ${CALLER}::text`, ...byOwner];
  // Staff's pages write in their customers' folders and in common ones, which no probe of a role's own files shows.
  const isStaffs = staff && policy.command !== "select";
  return withStaff(conditions, staff)
    .slice(isStaffs ? conditions.length : 0)
    .map((condition) =>
      isOneBucket ? condition : `(bucket_id <> ${literal(bucket).slice(1)} or ${condition})`,
    )
    .map((condition) =>
      alter(objects, policy, { using: both(policy.using, condition), check: both(policy.check, condition) }),
    );
}

/** Conditions that tie a row to the caller: by a column of its own, or through its parent. */
function ownerConditions(model: Model, table: Relation): string[] {
  const people = model.people(table).filter(({ part }, place) => place === 0 || part <= PART.stamp);
  return [...people.map((link) => isCaller(model, table, link)), ...parentConditions(model, table)];
}

function parentConditions(model: Model, table: Relation): string[] {
  return model.owningLinks(table).flatMap(({ kind, parent, columns, parentColumns, nullable }) => {
    if (kind !== "parent" || !parent || parent === table) {
      return [];
    }
    const own = columns.map((column) => `${name(table.name)}.${name(column)}`);
    const join = own
      .map((column, place) => `p.${name(parentColumns[place] ?? "")} = ${column}`)
      .join(" and ");
    const [person] = model.people(parent);
    // The parent's own policies decide the first of these.
    return [join, ...(person ? [`${join} and ${isCaller(model, parent, person, "p.")}`] : [])]
      .map((where) => `exists (select from ${parent.sql} p where ${where})`)
      .map((exists) =>
        nullable && model.people(table).length > 0 ? `(${own[0]} is null or ${exists})` : exists,
      );
  });
}

function isCaller(model: Model, table: Relation, link: Link, alias = ""): string {
  const column = table.columns.find((each) => each.name === link.columns[0]);
  const own = alias + name(column?.name ?? "");
  const profile = link.parent && !link.parent.platform ? model.people(link.parent)[0] : undefined;
  if (link.parent && profile && `${profile.columns}` !== `${link.parentColumns}`) {
    return `${own} in (select ${name(`${link.parentColumns}`)} from ${link.parent.sql} where ${name(`${profile.columns}`)} = ${CALLER})`;
  }
  const id = typeOf(model.catalog, column?.typeId ?? null).category === "S" ? `${CALLER}::text` : CALLER;
  return { id: `${own} = ${id}`, email: `${own} = (select auth.email())`, ids: `${CALLER} = any (${own})` }[
    link.spelling
  ];
}

function both(old: string | null, added: string): string {
  const isEmpty = old === null || old === "true" || isSignedInTest(old) || old.includes(added);
  return isEmpty ? added : `${old.replace(/\n\s*/g, " ")} and ${/ or /.test(added) ? `(${added})` : added}`;
}

function alter(
  table: Relation,
  policy: Policy,
  { using, check }: { using?: string; check?: string },
): string {
  const clauses = [
    using && policy.command !== "insert" && ` using (${using})`,
    check && !/select|delete/.test(policy.command) && ` with check (${check})`,
  ];
  return `alter policy ${identifier(policy.name)} on ${table.sql}${clauses.filter(Boolean).join("")};`;
}
