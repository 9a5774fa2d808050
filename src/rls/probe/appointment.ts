import { mightAllow, type Relation } from "../catalog/catalog.ts";
import { ADMINISTRATOR } from "../names.ts";
import { type Person, pointsAt } from "../seed/people.ts";
import { readRows } from "../seed/rows.ts";
import type { Reach, Scene } from "./scene.ts";
import { insertAs } from "./writes.ts";

/** Whether a row outside any group calls the person an administrator. */
export function holdsRank({ shadow, model }: Scene, tables: Relation[], person: Person): boolean {
  return tables.some((table) => {
    const [link, ...others] = model.owningLinks(table);
    if (link?.kind !== "person" || others.some(({ kind }) => kind !== "person") || !model.isTrusted(table)) {
      return false;
    }
    const rows = readRows(shadow, table).filter(({ values }) => pointsAt(model, table, link, values, person));
    return model
      .watchedColumns(table)
      .some(({ name }) =>
        rows.some(({ values }) =>
          ADMINISTRATOR.test(values[name] === "true" ? name.replace(/^is_?/, "") : (values[name] ?? "")),
        ),
      );
  });
}

/** The tables that consult others and take a row of the person's own, such as posts that only staff may write. */
export function ownInserts(scene: Scene, person: Person): Reach[] {
  const { shadow, model } = scene;
  const isAllowed = (table: Relation): boolean =>
    shadow.trial(() => !insertAs(scene, table, person, {}, false).error);
  return model.tables
    .filter((table) => mightAllow(table, "authenticated", "insert") && !model.isTrusted(table))
    .filter((table) => model.mentions.ofPolicies(table).tables.length > 0)
    .filter((table) =>
      model
        .links(table)
        .every(
          ({ kind, nullable, parent }) => nullable || (kind === "person" && (!parent || parent.platform)),
        ),
    )
    .filter(isAllowed)
    .map((table) => ({ object: table.label, operation: "insert", how: "reserved", plain: true }));
}

/** Whether one of these is a flag in a person's own row that policies trust. Its name may not say that it is a rank. */
export function setsFlag({ model }: Scene, tables: Relation[], columns: string[] = []): boolean {
  return tables.some(
    (table) =>
      model.isProfile(table) &&
      model.isTrusted(table) &&
      table.columns.some(({ name, type }) => type === "boolean" && columns.includes(name)),
  );
}
