// User B is seeded a row in every table, and some of those rows would make them more than an ordinary user.
import type { Relation } from "../catalog/catalog.ts";
import { type Person, pointsAt } from "../seed/people.ts";
import { insertSql, type Row, readRows, removeRows } from "../seed/rows.ts";
import { ADMIN } from "../shadow/shadow.ts";
import type { Strangers } from "./cast.ts";
import type { Scene } from "./scene.ts";

/** Removes the rows that name the person, and returns them. */
export function removeRowsOf({ shadow, model }: Scene, table: Relation, person: Person): Row[] {
  const theirs = readRows(shadow, table).filter(({ values }) =>
    model.people(table).some((link) => pointsAt(model, table, link, values, person)),
  );
  removeRows(shadow, table, theirs);
  return theirs;
}

/**
 * Takes user B off each list of staff. In the `probed` table they get back a row that was set aside, such as a pass,
 * since what they can do to it is the question. They don't if that row would also answer the table's own policies.
 */
export function dismiss(scene: Scene, { settled, newcomer }: Strangers, probed?: Relation): void {
  const { shadow, model, appointments, setAside } = scene;
  for (const table of [...appointments].filter((each) => !newcomer.rows.has(each))) {
    removeRowsOf(scene, table, settled);
  }
  if (probed && setAside.has(probed) && !model.consultedBy([probed]).has(probed)) {
    for (const { values } of setAside.get(probed) ?? []) {
      shadow.write(ADMIN, insertSql(probed, values, true), false);
    }
  }
}
