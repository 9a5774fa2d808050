// A column of JSON can hold a secret or a plan that its own name doesn't show.
import type { Column, Relation } from "../catalog/catalog.ts";
import { isSecretField, squeezed } from "../names.ts";
import type { Scene } from "../probe/scene.ts";
import { writersOf } from "../probe/staff/writers.ts";
import { readRows } from "../seed/rows.ts";

export function holdsSecretField(scene: Scene, table: Relation, column: Column): boolean {
  // Code has many a `config` or `data` that is no column.
  const isDistinct = /^json/.test(column.type) && column.name.includes("_");
  return (
    fieldsOf(scene, table, column).some(isSecretField) ||
    (isDistinct && !!scene.app?.secretHolders.includes(squeezed(column.name)))
  );
}

/** The fields that its default, a stored row, a function, a policy or the app's code gives a column of JSON. */
export function fieldsOf(scene: Scene, table: Relation, column: Column): string[] {
  if (!/^json/.test(column.type)) {
    return [];
  }
  const { model, shadow } = scene;
  const writers = writersOf(scene, table);
  const documents = [
    column.default,
    ...readRows(shadow, table).map(({ values }) => values[column.name]),
    ...(writers ? Object.values(writers).flat() : []).map(({ values }) => values?.[column.name]),
  ];
  const path = new RegExp(String.raw`\b${column.name.replace(/\W/g, ".")}\s*->>?\s*'(\w+)'`, "g");
  const readers = model.catalog.routines.filter((routine) =>
    model.mentions.ofRoutine(routine).tables.includes(table),
  );
  return [
    ...documents.flatMap((text) => text?.match(/\w+(?=["']?\s*:)/g) ?? []),
    ...[model.conditions(table), ...readers.map(({ body }) => body)].flatMap((sql) =>
      [...sql.matchAll(path)].map(([, field = ""]) => field),
    ),
  ];
}
