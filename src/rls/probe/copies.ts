import { type Relation, typeOf } from "../catalog/catalog.ts";
import type { Person } from "../seed/people.ts";
import { readRows, without } from "../seed/rows.ts";
import type { Scene } from "./scene.ts";
import type { Snapshot } from "./snapshots.ts";
import { visibleRows } from "./visibility.ts";

/** The tables whose hidden text has been copied, since the snapshot, into a row that the person can read. */
export function copiedFrom(scene: Scene, before: Snapshot, person: Person, asked = ""): Relation[] {
  const shown = [...before].flatMap(([table, old]) => {
    const written = without(readRows(scene.shadow, table), old);
    return written.length > 0 ? visibleRows(scene, table, person, written) : [];
  });
  const answer = JSON.stringify(shown.map(({ values }) => values));
  // The person may have been able to read the text all along, in the row itself or in another.
  const wasReadable = (text: string): boolean =>
    [...before].some(([table, old]) => {
      const holders = old.filter(({ values }) => Object.values(values).includes(text));
      return holders.length > 0 && visibleRows(scene, table, person, holders).length > 0;
    });
  return [...before.keys()].filter((table) =>
    ownersTexts(scene, table, person).some(
      (text) => answer.includes(text) && !asked.includes(text) && !wasReadable(text),
    ),
  );
}

/** Free texts of user A's row. The person's own row shows which texts are the same for everyone. */
function ownersTexts({ model, owner }: Scene, table: Relation, person: Person): string[] {
  const own = person.rows.get(table);
  const linked = model.linkedColumns(table);
  return table.columns.flatMap(({ name, typeId }) => {
    const text = owner.rows.get(table)?.[name] ?? "";
    const isFree = typeOf(model.catalog, typeId).category === "S" && !linked.includes(name);
    return isFree && text.length >= 10 && own && own[name] !== text ? [text] : [];
  });
}
