import type { Node } from "libpg-query";
import type { Routine, Typed } from "../catalog/catalog.ts";
import { withoutComments } from "../catalog/mentions.ts";
import type { Model } from "../seed/model.ts";
import { piecesIn } from "../sql/body.ts";
import { namesIn, nodesOf } from "../sql/tree.ts";

/** The function only puts it in new rows, in columns that nothing goes by. Then one valid value is as good as another. */
export function isOnlyStored(model: Model, { body }: Routine, { name }: Typed): boolean {
  const isArgument = (value: Node): boolean =>
    "ColumnRef" in value && `${namesIn(value.ColumnRef.fields)}` === name;
  const stores = nodesOf(piecesIn(body), "InsertStmt").flatMap(({ relation, cols, selectStmt }) => {
    const table = model.tables.find((each) => each.name === relation?.relname);
    if (!table || table.triggers.length > 0) {
      return [];
    }
    const telling = [
      ...model.constrainedColumns(table),
      ...model.watchedColumns(table).map((each) => each.name),
    ];
    const columns = nodesOf(cols, "ResTarget").map((target) => target.name ?? "");
    const [row] = selectStmt && "SelectStmt" in selectStmt ? (selectStmt.SelectStmt.valuesLists ?? []) : [];
    const values = row && "List" in row ? (row.List.items ?? []) : [];
    return columns.filter(
      (column, place) => values[place] && isArgument(values[place]) && !telling.includes(column),
    );
  });
  const uses = withoutComments(body).match(new RegExp(`\\b${name.replace(/\W/g, ".")}\\b|\\$\\d`, "gi"));
  return stores.length > 0 && stores.length === uses?.length;
}
