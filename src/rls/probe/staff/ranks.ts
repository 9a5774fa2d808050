import { mightAllow, type Relation } from "../../catalog/catalog.ts";
import type { Fault } from "../../faults.ts";
import { TOP_RANK } from "../../names.ts";
import { subjectOf } from "../../roles/appointing.ts";
import type { Role } from "../../roles/roles.ts";
import { type Person, pointAt } from "../../seed/people.ts";
import type { Scene } from "../scene.ts";
import { anyStores, changesTo, insertAs, mainRow, writeBlind } from "../writes.ts";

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
    // An admin who hands out roles is usual. It is not if one of those is set above admins, and can do what they can't.
    const isSetAbove = (lower: Role): boolean =>
      TOP_RANK.test(higher.name) &&
      !TOP_RANK.test(lower.name) &&
      [...higher.powers].some((power) => !lower.powers.has(power));
    const lowers = roles.staff.filter(
      (each) => each.name !== higher.name && (isAbove(each) || isNamedAbove(each) || isSetAbove(each)),
    );
    const climber = lowers.find((each) => roles.as(each, (holder) => takes(scene, holder, higher)));
    const lower =
      climber ??
      lowers.filter(isSetAbove).find((each) => roles.as(each, (holder) => gives(scene, holder, higher)));
    if (lower) {
      yield {
        code: "escalation",
        severity: isSetAbove(lower) || (isAbove(lower) && !/admin/i.test(lower.name)) ? "error" : "review",
        object: higher.table.label,
        message: `A user with the role ${lower.name} gave ${climber ? "themself" : "a second account"} the role ${higher.name} in ${higher.table.label}.`,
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

/** A sign-up is free, so whoever can appoint somebody else can appoint an account of their own. */
function gives(scene: Scene, holder: Person, { table, values }: Role): boolean {
  const { model, owner } = scene;
  const link = subjectOf(model, table);
  const theirs = mainRow(scene, table, owner);
  const change = theirs && changesTo(table, holder, theirs, values);
  return anyStores(scene, table, values, [
    () => theirs && change && writeBlind(scene, table, holder, theirs, change),
    () => link && insertAs(scene, table, holder, { ...values, ...pointAt(model, table, link, owner) }, false),
  ]);
}
