import type { ResTarget, SelectStmt } from "libpg-query";
import { columnsIn } from "../../catalog/assignments.ts";
import { grantedColumns, type Relation, typeOf } from "../../catalog/catalog.ts";
import type { Fault } from "../../faults.ts";
import { FOR_ALL } from "../../names.ts";
import type { Model } from "../../seed/model.ts";
import type { Person } from "../../seed/people.ts";
import { readRows } from "../../seed/rows.ts";
import { permits } from "../../sql/openings.ts";
import { splitStatements } from "../../sql/statements.ts";
import { nodesOf } from "../../sql/tree.ts";
import type { Strangers } from "../cast.ts";
import { dismiss } from "../dismissal.ts";
import { isGuarded, type Scene } from "../scene.ts";
import { roleOf, visibleRows } from "../visibility.ts";

/** A view that hides columns from people who read them in the table beneath it. */
export function* maskedInVain(scene: Scene, view: Relation, strangers: Strangers): Generator<Fault> {
  const { model, shadow, roles } = scene;
  // A view that is opened to outsiders leaves columns out for them, and not for members.
  const isExcerpt =
    !view.invoker && permits(scene.openings, view.label, "read", true) && !/\bCASE\b/.test(view.definition);
  for (const table of model.mentions
    .relationsIn(view.definition)
    .filter((each) => model.tables.includes(each))) {
    const hidden = hiddenBy(model, view, table);
    const reads = (person: Person): boolean =>
      grantedColumns(table, roleOf(person), "select").some(({ name }) => hidden.includes(name)) &&
      visibleRows(
        scene,
        table,
        person,
        readRows(shadow, table).filter((row) => isGuarded(scene, table, row)),
      ).length > 0;
    const isReadByStranger = (): boolean => {
      dismiss(scene, strangers);
      return [strangers.visitor, strangers.settled].some(reads);
    };
    const isReadByMember = (): boolean => {
      const least = isExcerpt ? undefined : roles.leastIn(table);
      return !!least && roles.as(least, reads) === true;
    };
    const reader =
      hidden.length > 0 && (shadow.trial(isReadByStranger) ? "a stranger" : isReadByMember() && "any member");
    if (reader) {
      yield {
        code: "read_leak",
        severity: "review",
        object: table.label,
        message: `The view ${view.label} hides ${hidden.join(", ")}, but ${reader} reads that from ${table.label} itself.`,
        fix: `Show rows of ${table.label} only to those who may see all of it, and let the view run as its owner with the test of who may read in its WHERE. Or move ${hidden.join(", ")} to a table of its own.`,
        evidence: hidden,
        involves: [table.label, view.label],
      };
    }
  }
}

/** The columns that a view shows only sometimes, or leaves out where it has no other purpose. */
export function hiddenBy(model: Model, view: Relation, table: Relation): string[] {
  const [select]: SelectStmt[] = nodesOf(splitStatements(view.definition), "SelectStmt");
  const targets = (select?.targetList ?? []).flatMap((node) => ("ResTarget" in node ? node.ResTarget : []));
  const shown = targets.flatMap(({ val }) => (val && "ColumnRef" in val ? columnsIn(val) : []));
  const masked = targets.flatMap((target) => maskedIn(model, table, target));
  const isOneTable =
    nodesOf(select, "RangeVar").length === 1 && !select?.groupClause && !select?.distinctClause;
  const isProjection = shown.length === targets.length && !select?.whereClause;
  const omits = isOneTable && (isProjection || FOR_ALL.test(view.name));
  const used = columnsIn([select?.targetList, select?.whereClause]);
  return table.columns
    .filter(({ name, typeId, isKey }) => {
      const isOmitted =
        omits && !used.includes(name) && !isKey && typeOf(model.catalog, typeId).category !== "D";
      return isOmitted || (masked.includes(name) && !shown.includes(name));
    })
    .map(({ name }) => name);
}

/** A CASE that gives a column or a stand-in, by who is asking or by a flag of the row. */
function maskedIn(model: Model, table: Relation, { val }: ResTarget): string[] {
  const { args, defresult } = val && "CaseExpr" in val ? val.CaseExpr : {};
  const whens = nodesOf(args, "CaseWhen");
  const results = [...whens.map(({ result }) => result), defresult];
  const tests = whens.map(({ expr }) => expr);
  const flags = table.columns.filter(({ type }) => type === "boolean").map(({ name }) => name);
  const asks = nodesOf(tests, "FuncCall").length > 0 && /"(uid|jwt)"/.test(JSON.stringify(tests));
  const hasStandIn = results.some((result) => columnsIn(result).length === 0);
  const isFigure = (name: string): boolean =>
    table.columns.some((each) => each.name === name && typeOf(model.catalog, each.typeId).category === "N");
  const columns = results.flatMap((result) => (result && "ColumnRef" in result ? columnsIn(result) : []));
  const isByFlag = columnsIn(tests).some((name) => flags.includes(name));
  return hasStandIn ? columns.filter((name) => asks || (isByFlag && !isFigure(name))) : [];
}
