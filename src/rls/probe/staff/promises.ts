import { type Policy, policiesFor, type Relation } from "../../catalog/catalog.ts";
import { literalsIn } from "../../catalog/mentions.ts";
import type { Fault } from "../../faults.ts";
import { ADMINISTRATOR, BACK_OFFICE, INSIDERS, JOURNAL, KIND, REQUEST } from "../../names.ts";
import { metadataKeys, ownLinks, type Person } from "../../seed/people.ts";
import { readRows, without } from "../../seed/rows.ts";
import type { Operation } from "../../sql/openings.ts";
import type { Strangers } from "../cast.ts";
import { dismiss } from "../dismissal.ts";
import { policyAnswers } from "../policy-answers.ts";
import type { Reach, Scene } from "../scene.ts";
import { visibleRows } from "../visibility.ts";
import { insertAs } from "../writes.ts";
import { asksForRole } from "./traits.ts";
import { writersOf } from "./writers.ts";

/** The subject of a policy's name: "Staff can post", "Only admins may add", "coaches_insert". */
const SUBJECT = /^(?:only |allow )?(?:the )?([\p{L} ]+?)(?: can| may| only| to| manage| create| insert|_)/iu;

const OPERATIONS: Record<Policy["command"], Operation[]> = {
  all: ["read", "update"],
  select: ["read"],
  insert: [],
  update: ["update"],
  delete: ["delete"],
};

/**
 * Policies that are named for one of the app's roles or for the server, and let any user add a row. The name alone
 * asks for a review. It is a leak where the read policies or the app's pages agree with the name.
 */
export function* brokenPromises(
  scene: Scene,
  table: Relation,
  strangers: Strangers,
  reached: Reach[],
): Generator<Fault> {
  const { model, shadow, roles } = scene;
  const isLeaking = reached.some(({ object, operation }) => object === table.label && operation === "insert");
  // Under a parent or in a group, the role may be one that its owner has there.
  const isAlone = model.owningLinks(table).every(({ kind, nullable }) => kind === "person" || nullable);
  for (const policy of isLeaking ? [] : policiesFor(table, "authenticated", "insert")) {
    const subject = subjectIn(policy);
    if (subject && isAppointedAuthor(scene, table, subject)) {
      const added = shadow.trial(() => addedUnder(scene, table, policy, strangers));
      yield* added ? [posingAs(subject, table, policy)] : [];
      continue;
    }
    if (!subject || isForOwnRows(policy, table)) {
      continue;
    }
    const isServers = /system|serv/.test(subject) && INSIDERS.test(subject);
    const isStaffs = ADMINISTRATOR.test(subject) || INSIDERS.test(subject);
    const isRole =
      isAlone &&
      !isServers &&
      roles.global.some(
        (each) =>
          each.name.toLowerCase() === subject ||
          (isStaffs && (ADMINISTRATOR.test(each.name) || roles.staff.includes(each))),
      );
    const added = (isRole || isStaffs) && shadow.trial(() => addedUnder(scene, table, policy, strangers));
    if (!added) {
      continue;
    }
    // Nobody sees a row through a policy that fails.
    const isBroken = scene.notes.some(({ code, object }) => code === "broken" && object === table.label);
    const isForStaffsEyes =
      !isServers &&
      !added.isSeen &&
      !isBroken &&
      table.policies.some(({ using }) => asksForRole(model, using ?? ""));
    const isNeverSent =
      isServers &&
      !JOURNAL.test(table.name) &&
      !model.isProfile(table) &&
      writersOf(scene, table)?.user.every(({ operation }) => operation !== "insert");
    const proof = isForStaffsEyes
      ? " Only staff read it."
      : isNeverSent
        ? " No page of the app adds one."
        : "";
    if (proof || isRole) {
      yield {
        code: "write_leak",
        severity: proof ? "error" : "review",
        object: table.label,
        policy: policy.name,
        message: `The policy "${policy.name}" is named for ${subject}, and lets any signed-in user add a row to ${table.label}.${proof}`,
        fix: isServers
          ? "Drop the policy: the service key and SECURITY DEFINER functions need none. If anyone may add such a row, rename it."
          : "Ask for the role in its WITH CHECK. If anyone may add such a row, rename the policy.",
      };
    }
  }
}

/** A policy that promises the holders of a role their own files, and asks only for the role. */
export function* ownFilesOfAll({ model, roles }: Scene): Generator<Fault> {
  for (const { name, command, permissive, using } of model.objects.policies) {
    const bucket = /bucket_id = '([^']*)'/.exec(using ?? "")?.[1];
    const asked = literalsIn(using ?? "");
    const role = roles.global.find((each) => asked.includes(each.name) && !BACK_OFFICE.test(each.name));
    const isBlind = !/\b(name|owner|owner_id|metadata)\b/.test(using ?? "");
    if (bucket && role && permissive && isBlind && /update|delete/.test(command) && /\bown\b/i.test(name)) {
      yield {
        code: "storage",
        severity: "error",
        object: `storage:${bucket}`,
        policy: name,
        message: `The policy "${name}" lets each ${role.name} ${command} every file in storage:${bucket}, and not only their own.`,
        fix: `Beside the role, ask for owner_id = (select auth.uid())::text. If they may ${command} each other's files, rename the policy.`,
      };
    }
  }
}

/** A policy that promises the holders of a role their own rows, and gives them everybody's. */
export function* ownRowsOfAll(scene: Scene, table: Relation, reached: Reach[]): Generator<Fault> {
  const { model, owner } = scene;
  const theirs = owner.rows.get(table);
  for (const policy of theirs && model.owningLinks(table).length > 0 ? table.policies : []) {
    const subject = subjectIn(policy);
    const operation = OPERATIONS[policy.command].find(
      (wanted) => !reached.some((each) => each.object === table.label && each.operation === wanted),
    );
    // The rows are a patient's, and so a patient is no staff.
    const isTheirKind = model.owningLinks(table).some(({ columns }) => `${columns}` === `${subject}_id`);
    if (
      !isTheirKind ||
      !operation ||
      !/\b(own|assigned)\b/i.test(policy.name) ||
      !literalsIn(policy.using ?? "").includes(`${subject}`)
    ) {
      continue;
    }
    const role = scene.roles.global.find(({ name }) => name === subject);
    const meets = (holder: Person): boolean =>
      policyAnswers(scene, table, [{ ...policy, check: null }], holder, [theirs ?? {}])[0] === "1";
    if (role && scene.roles.as(role, meets)) {
      yield {
        code: operation === "read" ? "read_leak" : "write_leak",
        severity: "error",
        object: table.label,
        policy: policy.name,
        message: `The policy "${policy.name}" lets each ${subject} ${operation} another's rows of ${table.label}, and not only their own.`,
        fix: `Ask for the role and for their own ${subject}_id, with AND. If they may ${operation} each other's rows, rename the policy.`,
      };
    }
  }
}

/** Each row names its teacher, others read it, and nobody makes themself a teacher in the app. */
function isAppointedAuthor(scene: Scene, table: Relation, subject: string): boolean {
  const { model, roles } = scene;
  const isNamed = model.people(table).some(({ columns }) => `${columns}` === `${subject}_id`);
  const role = isNamed && scene.app && roles.global.find(({ name }) => name.toLowerCase() === subject);
  if (!role || !roles.staff.some((each) => each !== role)) {
    return false;
  }
  const isChosen =
    writersOf(scene, role.table)?.user.some(
      ({ values }) => !values || Object.keys(role.values).some((name) => name in values),
    ) || metadataKeys(model.mentions.ofTriggers(model.users).text).some((key) => KIND.test(key));
  const isSeen =
    scene.readByStrangers.has(table.label) ||
    model.mentions.ofPolicies(table).tables.some((each) => each !== role.table);
  return !isChosen && isSeen && !REQUEST.test(table.name) && model.people(table).length === 1;
}

function posingAs(subject: string, table: Relation, { name }: Policy): Fault {
  return {
    code: "write_leak",
    severity: "error",
    object: table.label,
    policy: name,
    message: `The policy "${name}" lets a user with no role add a row to ${table.label} as its ${subject}, a role that only staff give in the app.`,
    fix: "Ask for the role in its WITH CHECK. If anyone may add such a row, rename the policy.",
  };
}

function isForOwnRows({ name }: Policy, table: Relation): boolean {
  return /\b(own|their)\b/i.test(name.replaceAll("_", " ")) || name.startsWith(`${table.name}_`);
}

/** Whom the policy is named for, unless that is any user. */
export function subjectIn({ name, permissive }: Policy): string | undefined {
  const subject = SUBJECT.exec(name)?.[1]
    ?.toLowerCase()
    .replace(/(?<=ch)es$|s$/, "");
  const isForUsers = /\b(user|member|owner|anyone|everyone|authenticated|and|or)s?\b/.test(subject ?? "");
  return isForUsers || !permissive ? undefined : subject;
}

/** Undefined unless the policy lets a user with no role add a row. */
function addedUnder(
  scene: Scene,
  table: Relation,
  policy: Policy,
  strangers: Strangers,
): { isSeen: boolean } | undefined {
  const { model, shadow } = scene;
  const { settled } = strangers;
  dismiss(scene, strangers);
  const before = readRows(shadow, table);
  const row = { ...settled.rows.get(table), ...ownLinks(model, table, settled) };
  const [answer] = policyAnswers(scene, table, [{ ...policy, using: null }], settled, [row]);
  if (answer !== "1" || insertAs(scene, table, settled, {}, true).error) {
    return undefined;
  }
  return { isSeen: visibleRows(scene, table, settled, without(readRows(shadow, table), before)).length > 0 };
}
