// The codes and tokens of user A's that a stranger can get at.

import { type Column, grantedColumns, isGranted, type Relation, typeOf } from "../catalog/catalog.ts";
import type { Closure } from "../catalog/mentions.ts";
import { ADMINISTRATOR } from "../names.ts";
import { isSecret } from "../seed/links.ts";
import type { Person } from "../seed/people.ts";
import { updateSql } from "../seed/rows.ts";
import { listedValues } from "../seed/values.ts";
import { ADMIN } from "../shadow/shadow.ts";
import { callSql } from "../sql/call.ts";
import type { Scene } from "./scene.ts";
import { roleOf, visibleRows } from "./visibility.ts";
import { mainRow } from "./writes.ts";

/** A shorter value may be in an answer by chance. */
const MIN_CODE_LENGTH = 6;
const ASKS_FOR_ALL: Record<string, string> = { S: "", N: "100" };

/** A secret of user A's is no secret to someone who can select it, from its table or through a view or function. */
export function canRead(scene: Scene, table: Relation, column: Column, person: Person): boolean {
  const row = mainRow(scene, table, scene.owner);
  if (!row) {
    return false;
  }
  const isSelectable = grantedColumns(table, roleOf(person), "select").includes(column);
  if (isSelectable && visibleRows(scene, table, person, [row]).length > 0) {
    return true;
  }
  const code = row.values[column.name] ?? "";
  return (
    code.length >= MIN_CODE_LENGTH &&
    listingsOf(scene, table, column, person).some((sql) =>
      scene.shadow.peek(person.caller, sql).rows.join().includes(code),
    )
  );
}

/** Queries of the views and functions that may give out the column past its table's policies. */
function listingsOf({ model }: Scene, table: Relation, column: Column, person: Person): string[] {
  const { catalog, mentions } = model;
  const mayShow = ({ tables, words, text }: Closure): boolean =>
    tables.includes(table) && (words.has(column.name) || /(select\s+|\.)\*/i.test(text));
  const views = catalog.relations.filter(
    (view) =>
      view.kind === "view" &&
      !view.invoker &&
      isGranted(view, roleOf(person), "select") &&
      mayShow(mentions.closure(view.definition)),
  );
  const routines = catalog.routines.filter(
    (routine) =>
      routine.definer &&
      /^(setof |json)/.test(routine.returns) &&
      routine.callableBy.includes(roleOf(person)) &&
      !model.mayWrite(routine) &&
      mayShow(mentions.ofRoutine(routine)),
  );
  return [
    ...views.map(({ sql }) => `select shown::text from ${sql} shown limit 2000`),
    ...routines.map((routine) =>
      callSql(
        routine,
        routine.parameters.map(({ typeId }) => ASKS_FOR_ALL[typeOf(catalog, typeId).category] ?? null),
      ),
    ),
  ];
}

/** Where a code that the person can list comes with a rank, makes user A's the code for an administrator. */
export function raiseListedCodes(scene: Scene, tables: Relation[], person: Person): void {
  const { model, shadow, owner } = scene;
  const lists = tables.filter((each) => !each.platform && !model.isTrusted(each) && !model.isProfile(each));
  for (const table of tables.some((each) => model.isTrusted(each)) ? lists : []) {
    const codes = table.columns.filter(isSecret);
    const ranks = (codes.length > 0 ? table.columns : []).flatMap((column) =>
      listedValues(model.catalog, table, column)
        .filter((value) => ADMINISTRATOR.test(value))
        .slice(0, 1)
        .map((value) => [column.name, value]),
    );
    const row = ranks.length > 0 && mainRow(scene, table, owner);
    if (row && codes.some((column) => canRead(scene, table, column, person))) {
      shadow.write(ADMIN, updateSql(table, Object.fromEntries(ranks), row.at), false);
    }
  }
}
