// Ways for a group's admin to make user A a member, who never agreed to it.

import { assignmentsIn, columnsIn } from "../catalog/assignments.ts";
import { policiesFor, type Relation, type Routine } from "../catalog/catalog.ts";
import { wordsIn } from "../catalog/mentions.ts";
import { WAITING } from "../names.ts";
import { groupLinks, subjectOf } from "../roles/appointing.ts";
import { type Person, pointAt } from "../seed/people.ts";
import { readRows, type Values, without } from "../seed/rows.ts";
import { combinations } from "../seed/values.ts";
import { callSql } from "../sql/call.ts";
import type { Move } from "./moves.ts";
import type { Scene } from "./scene.ts";
import { ownArguments } from "./staff/dictated.ts";
import { startOf } from "./staff/traits.ts";
import { changesTo, insertAs, writeBlind } from "./writes.ts";

const MAX_STATES = 3;
const MAX_CALLS = 4;

/** Whoever may edit their group's members may put user A in the place of one, or answer an invitation for them. */
export function recruitings(scene: Scene, table: Relation, person: Person, tables: Relation[]): Move[] {
  const { model, shadow, seeder, owner } = scene;
  const member = subjectOf(model, table);
  const [colleague, stranger] = [person.partner, owner].map(
    (who) => member && who && pointAt(model, table, member, who),
  );
  if (!member || !colleague || !stranger || model.isProfile(table) || groupLinks(model, table).length === 0) {
    return [];
  }
  const changesNewRow = (add: () => boolean, wanted: Values): boolean => {
    const before = readRows(shadow, table);
    const [row] = add() ? without(readRows(shadow, table), before) : [];
    const change = row && changesTo(table, person, row, wanted);
    return !!row && !!change && writeBlind(scene, table, person, row, change).count > 0;
  };
  const move = { source: table.label, tables, approaches: false };
  const states = joinedStates(scene, table);
  const swaps = [{}, ...states].map((state) => ({
    ...move,
    what: `set ${member.columns} of a member of their own group in ${table.label} to another user`,
    columns: member.columns,
    make: () => changesNewRow(() => seeder.seedVariant(person, table, { ...colleague, ...state }), stranger),
  }));
  // A state that no policy keeps from a new row is tried by adding one.
  const pinned = wordsIn(`${policiesFor(table, "authenticated", "insert").map(({ text }) => text)}`);
  const answers = states
    .filter((state) => Object.keys(state).some((name) => pinned.has(name)))
    .map((state) => ({
      ...move,
      what: `set ${Object.keys(state)} for another user whom they had added to their own group in ${table.label}`,
      columns: Object.keys(state),
      make: () => changesNewRow(() => !insertAs(scene, table, person, stranger, false).error, state),
    }));
  return [...swaps, ...answers];
}

/** Calls that put user A into a row of the person's own, where the function takes a member from its argument. */
export function recruitingCalls(scene: Scene, routine: Routine, person: Person): string[] {
  const { model, owner } = scene;
  const given = assignmentsIn(model)
    .filter((each) => each.routine === routine && model.isTrusted(each.table))
    .filter(({ table, column }) => `${subjectOf(model, table)?.columns}` === column)
    .flatMap(({ value }) => columnsIn(value));
  if (!routine.parameters.some(({ name }) => given.includes(name))) {
    return [];
  }
  const choices = ownArguments(scene, routine, person, { sum: "1", gains: [] }).map((own, place) =>
    given.includes(routine.parameters[place]?.name ?? "") ? [owner.id] : own,
  );
  return combinations(choices, MAX_CALLS).map((values) => callSql(routine, values));
}

/** The values that end the wait in which a member's row starts. */
function joinedStates({ model, maker }: Scene, table: Relation): Values[] {
  return model
    .watchedColumns(table)
    .flatMap((column) => {
      const start = startOf(column) ?? "";
      const values =
        start === "false" || start === "invited" || WAITING.test(start) ? maker.choices(table, column) : [];
      return values
        .filter((value) => value !== null && value !== start)
        .map((value) => ({ [column.name]: value }));
    })
    .slice(0, MAX_STATES);
}
