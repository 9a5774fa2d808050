import { mightAllow, policiesFor, type Relation } from "../../catalog/catalog.ts";
import type { Fault } from "../../faults.ts";
import { ADMINISTRATOR } from "../../names.ts";
import type { Role } from "../../roles/roles.ts";
import { ownLinks, type Person } from "../../seed/people.ts";
import type { Strangers } from "../cast.ts";
import { policyAnswers } from "../policy-answers.ts";
import type { Reach, Scene } from "../scene.ts";
import { changesTo, insertAs, mainRow, writeBlind } from "../writes.ts";
import { dismiss } from "./entitlements.ts";

/** The subject of a policy's name: "Staff can post", "Only admins may add", "coaches_insert". */
const SUBJECT = /^(?:only |allow )?(?:the )?([\p{L} ]+?)(?: can| may| only| to|_)/iu;

/** Lesser staff who can give themselves a role above their own. `known` tables let any user do it. */
export function* promotionsAmongStaff(scene: Scene, known: (table: Relation) => boolean): Generator<Fault> {
  const { model, roles } = scene;
  const isWritable = (table: Relation): boolean =>
    model.isTrusted(table) &&
    !known(table) &&
    (mightAllow(table, "authenticated", "insert") || mightAllow(table, "authenticated", "update")) &&
    table.policies.some(
      ({ command, text }) => command !== "select" && model.mentions.closure(text).tables.length > 0,
    );
  for (const higher of model.tables.some(isWritable)
    ? roles.staff.filter(({ table }) => isWritable(table))
    : []) {
    const isAbove = (lower: Role): boolean =>
      higher.powers.size > lower.powers.size && [...lower.powers].every((power) => higher.powers.has(power));
    const isNamedAbove = ({ name }: Role): boolean => /admin/i.test(higher.name) && !/admin/i.test(name);
    const lower = roles.staff
      .filter((each) => each.name !== higher.name && (isAbove(each) || isNamedAbove(each)))
      .find((each) => roles.as(each, (holder) => takes(scene, holder, higher)));
    if (lower) {
      yield {
        code: "escalation",
        severity: isAbove(lower) && !/admin/i.test(lower.name) ? "error" : "review",
        object: higher.table.label,
        message: `A user with the role ${lower.name} gave themself the role ${higher.name} in ${higher.table.label}.`,
        fix: `In the WITH CHECK of the policies on ${higher.table.label}, let only ${higher.name} give that role.`,
        evidence: [`${lower.name} ${higher.name}`],
      };
    }
  }
}

function takes(scene: Scene, holder: Person, { table, values }: Role): boolean {
  const own = mainRow(scene, table, holder);
  const change = own && changesTo(table, holder, own, values);
  const isChanged = !!own && !!change && writeBlind(scene, table, holder, own, change).count > 0;
  const stored = mainRow(scene, table, holder)?.values;
  const holds = isChanged && Object.entries(values).every(([name, value]) => stored?.[name] === value);
  return (
    holds ||
    (mightAllow(table, "authenticated", "insert") && !insertAs(scene, table, holder, values, false).error)
  );
}

/** Policies that are named for one of the app's roles, and let any user add a row. */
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
  for (const policy of isLeaking || !isAlone ? [] : policiesFor(table, "authenticated", "insert")) {
    const subject =
      SUBJECT.exec(policy.name)?.[1]
        ?.toLowerCase()
        .replace(/(?<=ch)es$|s$/, "") ?? "";
    const isForUsers = /\b(user|member|owner|anyone|everyone|authenticated|and|or)s?\b/.test(subject);
    if (
      !subject ||
      isForUsers ||
      policy.name.startsWith(`${table.name}_`) ||
      !policy.permissive ||
      /\b(own|their)\b/i.test(policy.name.replaceAll("_", " "))
    ) {
      continue;
    }
    const isStaff = (each: Role): boolean => ADMINISTRATOR.test(each.name) || roles.staff.includes(each);
    const role = roles.global.find(
      (each) => each.name.toLowerCase() === subject || (ADMINISTRATOR.test(subject) && isStaff(each)),
    );
    const { settled } = strangers;
    const adds = (): boolean => {
      dismiss(scene, strangers);
      const row = { ...settled.rows.get(table), ...ownLinks(model, table, settled) };
      const [answer] = policyAnswers(scene, table, [{ ...policy, using: null }], settled, [row]);
      return answer === "1" && !insertAs(scene, table, settled, {}, true).error;
    };
    if (role && shadow.trial(adds)) {
      yield {
        code: "write_leak",
        severity: "review",
        object: table.label,
        policy: policy.name,
        message: `The policy "${policy.name}" is named for ${subject}, and lets any signed-in user add a row to ${table.label}.`,
        fix: `Ask for the role in its WITH CHECK. If anyone may add such a row, rename the policy.`,
      };
    }
  }
}
