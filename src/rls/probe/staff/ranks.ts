import { mightAllow, type Relation } from "../../catalog/catalog.ts";
import type { Fault } from "../../faults.ts";
import type { Role } from "../../roles/roles.ts";
import type { Person } from "../../seed/people.ts";
import type { Scene } from "../scene.ts";
import { changesTo, insertAs, mainRow, writeBlind } from "../writes.ts";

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
