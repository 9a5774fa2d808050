// Seeded rows can't show every answer that depends on hidden ones, such as a word for a range or last month's sum.
// So a query that ignores RLS, and never asks who is calling, is also read for what it selects.
import type { Node, SelectStmt } from "libpg-query";
import { columnsIn } from "../catalog/assignments.ts";
import type { Relation } from "../catalog/catalog.ts";
import { wordsIn } from "../catalog/mentions.ts";
import { primaryKey } from "../seed/links.ts";
import type { Person } from "../seed/people.ts";
import { readRows } from "../seed/rows.ts";
import { piecesIn } from "../sql/body.ts";
import { nodesOf, valuesAt } from "../sql/tree.ts";
import { ASKS_WHO } from "./asks-who.ts";
import { isGuarded, type Scene } from "./scene.ts";
import { visibleRows } from "./visibility.ts";

/** Anyone can sign up, so asking only for that is no test. */
export const asksWhich = (sql: string): boolean =>
  ASKS_WHO.test(sql.replace(/auth\.uid\(\)\)?\s+is\s+(not\s+)?null/gi, ""));

/** With the sides of each union. */
const queriesIn = (tree: unknown) =>
  ["SelectStmt", "larg", "rarg"].flatMap((key) => valuesAt(tree, key) as SelectStmt[]);

/** The tables whose values the SQL gives out, with no test of any column by which their policies hide rows. */
export function givenUnfiltered(scene: Scene, sql: string, stranger: Person): Relation[] {
  const { model, shadow } = scene;
  const { tables, words, text } = model.mentions.closure(sql);
  const trees = piecesIn(sql).flatMap(({ node, isTest }): Node[] => (isTest ? [] : [node]));
  const tests = nodesOf(trees, "SubLink").filter(({ subLinkType }) => subLinkType !== "EXPR_SUBLINK");
  const consulted = new Set(queriesIn(tests));
  const queries = queriesIn(trees).filter((query) => !consulted.has(query));
  const isGiven = (table: Relation): boolean => {
    const keys = [...primaryKey(table), ...model.linkedColumns(table)];
    const values = table.columns.map(({ name }) => name).filter((name) => !keys.includes(name));
    // A star has no name.
    return queries.some(
      ({ fromClause, targetList }) =>
        nodesOf(fromClause, "RangeVar").some(({ relname }) => relname === table.name) &&
        columnsIn(targetList).some((name) => name === "" || values.includes(name)),
    );
  };
  const isUnfiltered = (table: Relation): boolean => {
    if (table.platform) {
      return table === model.users || table === model.objects;
    }
    const rows = readRows(shadow, table).filter((row) => isGuarded(scene, table, row));
    const shown = visibleRows(scene, table, stranger, rows).length;
    const asked = wordsIn(model.mentions.ofPolicies(table).text);
    const deciding = [table, ...model.consultedBy([table])].flatMap((each) => model.watchedColumns(each));
    // A link decides too, where the rows that lack it are shown.
    const emptied = model
      .linkedColumns(table)
      .filter((name) => text.toLowerCase().includes(`${name} is null`));
    const isTested = [...deciding.map(({ name }) => name), ...emptied].some(
      (name) => asked.has(name) && words.has(name),
    );
    return shown < rows.length && (shown > 0 ? !isTested : model.owningLinks(table).length > 0);
  };
  return asksWhich(text) ? [] : tables.filter((table) => isGiven(table) && isUnfiltered(table));
}
