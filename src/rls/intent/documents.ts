// A column of JSON can hold a secret that its own name doesn't show.
import type { Column, Relation } from "../catalog/catalog.ts";
import { isSecretField, squeezed } from "../names.ts";
import type { Scene } from "../probe/scene.ts";
import { writersOf } from "../probe/staff/writers.ts";
import { readRows } from "../seed/rows.ts";

/** Its default, a stored row, a function or the app's code gives the column a field that is named as a secret. */
export function holdsSecretField(scene: Scene, table: Relation, column: Column): boolean {
  if (!/^json/.test(column.type)) {
    return false;
  }
  const { model, shadow, app } = scene;
  const writers = writersOf(scene, table);
  const documents = [
    column.default,
    ...readRows(shadow, table).map(({ values }) => values[column.name]),
    ...(writers ? Object.values(writers).flat() : []).map(({ values }) => values?.[column.name]),
  ];
  const path = new RegExp(String.raw`\b${column.name.replace(/\W/g, ".")}\s*->>?\s*'(\w+)'`, "g");
  const fields = [
    ...documents.flatMap((text) => text?.match(/\w+(?=["']?\s*:)/g) ?? []),
    ...model.catalog.routines
      .filter((routine) => model.mentions.ofRoutine(routine).tables.includes(table))
      .flatMap(({ body }) => [...body.matchAll(path)].map(([, field = ""]) => field)),
  ];
  // Code has many a `config` or `data` that is no column.
  const isDistinct = column.name.includes("_");
  return fields.some(isSecretField) || (isDistinct && !!app?.secretHolders.includes(squeezed(column.name)));
}
