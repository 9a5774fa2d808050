import type { Node } from "libpg-query";
import type { Model } from "../seed/model.ts";
import { piecesIn } from "../sql/body.ts";
import { namesIn, nodesOf } from "../sql/tree.ts";
import type { Relation, Routine } from "./catalog.ts";

/** A place where a function gives a stored row's column a new value. */
export interface Assignment {
  routine: Routine;
  table: Relation;
  column: string;
  value: Node | undefined;
  where: Node | undefined;
  /** It adds to or takes from the old value, adds up or counts other rows, or does none of these. */
  way: "shift" | "step" | "total" | "count" | "set";
}

const known = new WeakMap<Model, Assignment[]>();

export function assignmentsIn(model: Model): Assignment[] {
  const found =
    known.get(model) ?? model.catalog.routines.flatMap((routine) => [...assignmentsBy(model, routine)]);
  known.set(model, found);
  return found;
}

/** The tables whose writes set off a trigger function. */
export function firedBy({ catalog, mentions }: Model, routine: Routine): Relation[] {
  return routine.returns === "trigger"
    ? catalog.relations.filter(({ triggers }) => mentions.routinesIn(triggers.join("\n")).includes(routine))
    : [];
}

export function columnsIn(tree: unknown): string[] {
  return nodesOf(tree, "ColumnRef").map(({ fields }) => namesIn(fields).at(-1) ?? "");
}

function* assignmentsBy(model: Model, routine: Routine): Generator<Assignment> {
  for (const { node, into } of piecesIn(routine.body)) {
    const updates = [
      ...nodesOf(node, "UpdateStmt"),
      ...nodesOf(node, "InsertStmt").map(({ relation, onConflictClause }) => ({
        relation,
        ...onConflictClause,
      })),
    ];
    for (const { relation, targetList, whereClause: where } of updates) {
      const table = model.tables.find(({ name }) => name === relation?.relname);
      for (const target of table ? (targetList ?? []) : []) {
        const { name: column = "", val: value } = "ResTarget" in target ? target.ResTarget : {};
        yield* table ? [{ routine, table, column, value, where, way: wayOf(column, value) }] : [];
      }
    }
    for (const column of into.flatMap((name) => /^new\.(.+)/.exec(name)?.[1] ?? [])) {
      for (const table of firedBy(model, routine)) {
        yield { routine, table, column, value: node, where: undefined, way: wayOf(column, node) };
      }
    }
  }
}

function wayOf(column: string, value: Node | undefined): Assignment["way"] {
  const calls = nodesOf(value, "FuncCall").map(({ funcname }) => namesIn(funcname).at(-1));
  const shifts = nodesOf(value, "A_Expr").filter(
    ({ name, lexpr }) => /^[+-]$/.test(namesIn(name).join()) && columnsIn(lexpr).includes(column),
  );
  if (shifts.length > 0) {
    const isOne = (side: Node | undefined): boolean =>
      !!side && "A_Const" in side && side.A_Const.ival?.ival === 1;
    return shifts.every(({ rexpr }) => isOne(rexpr)) ? "step" : "shift";
  }
  return calls.includes("sum") || calls.includes("avg") ? "total" : calls.includes("count") ? "count" : "set";
}
