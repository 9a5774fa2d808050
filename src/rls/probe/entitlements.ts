import { type Relation, typeOf } from "../catalog/catalog.ts";
import type { Fault } from "../faults.ts";
import { ENTITLEMENT } from "../names.ts";
import type { Person } from "../seed/people.ts";
import { identifier } from "../sql/quote.ts";
import { isGuarded, type Scene } from "./scene.ts";
import { mainRow, writableColumns, writeBlind } from "./writes.ts";

/** Columns such as `paid` or `verified` that a user sets in their own row. No policy need trust them: the app does. */
export function selfGranted(scene: Scene, table: Relation, person: Person): Fault[] {
  const { shadow, model, maker } = scene;
  const writable = writableColumns(table, person, "update");
  const isPersonal = model.people(table).length > 0 && (model.isProfile(table) || !model.isTrusted(table));
  const candidates = isPersonal ? writable.filter(({ name }) => ENTITLEMENT.test(name)) : [];
  const row = candidates.length > 0 && mainRow(scene, table, person);
  if (!row || isGuarded(scene, table, row)) {
    return [];
  }
  const taken = candidates.filter((column) => {
    const { name, typeId } = column;
    const values =
      typeOf(model.catalog, typeId).category === "N"
        ? [`${Number(row.values[name]) + 1}`]
        : maker.choices(table, column);
    return values
      .filter((value) => value !== null && value !== row.values[name])
      .slice(0, 3)
      .some((value) =>
        shadow.trial(
          () =>
            writeBlind(scene, table, person, row, { [name]: value }).count > 0 &&
            mainRow(scene, table, person)?.values[name] !== row.values[name],
        ),
      );
  });
  const rest = writable.filter((column) => !taken.includes(column)).map(({ name }) => identifier(name));
  const grant = rest.length > 0 ? ` grant update (${rest.join(", ")}) on ${table.sql} to authenticated;` : "";
  return taken.length === 0
    ? []
    : [
        {
          code: "self_granted",
          severity: "warning",
          object: table.label,
          message: `A user can set ${taken.map(({ name }) => name).join(", ")} in their own row of ${table.label}.`,
          fix: `revoke update on ${table.sql} from anon, authenticated;${grant}`,
        },
      ];
}
