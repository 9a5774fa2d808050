import type { Policy, Relation } from "../catalog/catalog.ts";
import type { Person } from "../seed/people.ts";
import type { Values } from "../seed/rows.ts";
import { identifier, literal } from "../sql/quote.ts";
import type { Reach, Scene } from "./scene.ts";
import { roleOf } from "./visibility.ts";

/** The answer for a row on which some policy raises an error. */
export const FAILS = "!";

/**
 * What each condition of these policies says of each row, for the person, as a string of 0 and 1 a row. The rows
 * needn't exist. One statement does for many rows what would take several writes for each.
 */
export function policyAnswers(
  scene: Scene,
  table: Relation,
  policies: Policy[],
  person: Person,
  rows: Values[],
): string[] {
  const conditions = new Set(
    policies
      .filter(({ roles }) => roles.includes(roleOf(person)))
      .flatMap(({ using, check }) => [using ?? [], check ?? []].flat()),
  );
  if (conditions.size === 0 || rows.length === 0) {
    return rows.map(() => "0");
  }
  const text = [...conditions].join(" ");
  const columns = table.columns.filter(({ name }) => text.includes(name.replaceAll('"', '""')));
  const bits = [...conditions].map((condition) => `((${condition}) is true)::int`).join(", ");
  const cellsOf = (values: Values): string =>
    `(0${columns.map(({ name, type }) => `, ${literal(values[name] ?? null)}::${type}`).join("")})`;
  const ask = (list: string[]): (string | null)[] | undefined => {
    const names = columns.map(({ name }) => `, ${identifier(name)}`).join("");
    const { rows: answers, error } = scene.shadow.peek(
      person.caller,
      `select concat(${bits}) from (values ${list.join(", ")}) ${identifier(table.name)} (stagewright_row${names})`,
    );
    return error ? undefined : answers;
  };
  const cells = rows.map(cellsOf);
  // A name that a cast rejects fails the statement, so such a row is found once and then left out.
  const key = (row: string): string => `${person.id} ${bits} ${row}`;
  const distinct = [...new Set(cells)].filter((row) => !scene.failingRows.has(key(row)));
  const answers = (distinct.length > 0 && ask(distinct)) || distinct.map((row) => ask([row])?.[0]);
  const byRow = new Map(distinct.map((row, place) => [row, answers[place]]));
  for (const [row, answer] of byRow) {
    if (!answer) {
      scene.failingRows.add(key(row));
    }
  }
  return cells.map((row) => byRow.get(row) ?? FAILS);
}

/** A quick probe's results by what the policies answer. Most writes and variants change no answer. */
export function probeOncePerAnswer(): (person: Person, answers: string[], probe: () => Reach[]) => Reach[] {
  const results = new Map<string, Reach[]>();
  return (person, answers, probe) => {
    if (answers.every((answer) => /^0+$/.test(answer))) {
      return [];
    }
    const key = `${person.id} ${answers}`;
    const reached = (!answers.every((answer) => answer === FAILS) && results.get(key)) || probe();
    results.set(key, reached);
    return reached;
  };
}
