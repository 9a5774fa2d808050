import { type Column, mightAllow, type Relation } from "../catalog/catalog.ts";
import { isSecret } from "../seed/links.ts";
import { type Person, pointsAt } from "../seed/people.ts";
import { type Row, readRows, updateSql, without } from "../seed/rows.ts";
import { listedValues } from "../seed/values.ts";
import { ADMIN } from "../shadow/shadow.ts";
import { asOrdinaryOwner } from "./authorship.ts";
import type { Scene } from "./scene.ts";
import { visibleRows } from "./visibility.ts";
import { mainRow } from "./writes.ts";

const MAX_STATES = 3;

/** A flag or a state in a row of user A's that the person can't read. */
export interface HiddenState {
  table: Relation;
  column: Column;
}

/** Those that the SQL may store. */
export function hiddenStates(scene: Scene, tables: Relation[], text: string, person: Person): HiddenState[] {
  const { model, owner } = scene;
  // A column that only decides whether the write happens is a guard, and stores nothing.
  const stored = text.match(/\b(?:select|values|set)\b.*?(?=\b(?:from|where)\b|;|$)/gis)?.join(" ") ?? "";
  const { words } = model.mentions.closure(stored);
  return tables
    .filter((table) => !table.platform && model.people(table).length > 0 && !scene.appointments.has(table))
    .flatMap((table) => {
      const columns = table.columns.filter(
        (column) => words.has(column.name) && listedValues(model.catalog, table, column).length > 1,
      );
      const row = columns.length > 0 && mainRow(scene, table, owner);
      const isHidden = row && visibleRows(scene, table, person, [row]).length === 0;
      return isHidden ? columns.map((column) => ({ table, column })) : [];
    });
}

/**
 * The table whose hidden state shows in what `write` stores for the person alone, in whatever words.
 * A row that user A reads too is a dealing between them, as when A's setting makes a request wait.
 */
export function reflectedFrom(
  scene: Scene,
  states: HiddenState[],
  tables: Relation[],
  person: Person,
  write: () => boolean,
): Relation | undefined {
  const { model, shadow, owner } = scene;
  const readable = tables.filter((table) => !table.platform && mightAllow(table, "authenticated", "select"));
  const storedWith = ({ table, column }: HiddenState, value: string): string =>
    shadow.trial(() => {
      shadow.write(
        ADMIN,
        updateSql(table, { [column.name]: value }, mainRow(scene, table, owner)?.at ?? "false"),
        false,
      );
      const before = readable.map((each) => readRows(shadow, each));
      return write() ? readable.flatMap((each, place) => ownCells(each, before[place] ?? [])).join() : "";
    });
  const ownCells = (table: Relation, before: Row[]): string[] => {
    const own = without(readRows(shadow, table), before).filter(({ values }) =>
      model.people(table).some((link) => pointsAt(model, table, link, values, person)),
    );
    const shown = own.length > 0 ? visibleRows(scene, table, person, own) : [];
    const shared =
      shown.length > 0 ? asOrdinaryOwner(scene, table, () => visibleRows(scene, table, owner, shown)) : [];
    const columns = table.columns.filter(
      (column) =>
        !column.isKey &&
        !isSecret(column) &&
        !model.linkedColumns(table).includes(column.name) &&
        !/^time/.test(column.type),
    );
    return without(shown, shared).map(({ values }) =>
      JSON.stringify(columns.map(({ name }) => values[name])),
    );
  };
  return states.find((state) => {
    const [first = "", ...others] = listedValues(model.catalog, state.table, state.column).slice(
      0,
      MAX_STATES,
    );
    const stored = storedWith(state, first);
    const differs = (value: string): boolean => !["", stored].includes(storedWith(state, value));
    // What is random differs with nothing changed.
    return stored !== "" && others.some(differs) && !differs(first);
  })?.table;
}
