import { mightAllow, type Relation, type Routine } from "../catalog/catalog.ts";
import { groupLinks } from "../roles/appointing.ts";
import { type Person, signUp } from "../seed/people.ts";
import { readRows, without } from "../seed/rows.ts";
import { callsTo } from "./calls.ts";
import type { Scene } from "./scene.ts";
import { insertAs } from "./writes.ts";

/** A stranger who is on the staff of a group that they made themself. */
export interface Founder {
  person: Person;
  /** How they did it, as a finding says it. */
  what: string;
  /** The tables in which it gave them a row. */
  tables: Relation[];
}

interface Way {
  source: string;
  what: string;
  make(person: Person): void;
}

/**
 * User B is taken off each list of staff, since nobody can appoint themself. But where anyone can found a clinic or a
 * school, they can. The founder's rows stay. `known` sources have a finding already.
 */
export function founderIn(
  scene: Scene,
  routines: Routine[],
  known: (source: string) => boolean,
): Founder | undefined {
  const { shadow, model, seeder, appointments } = scene;
  const lists = [...appointments].flatMap((list) =>
    groupLinks(model, list).flatMap(({ parent: group }) => (group ? { list, group } : [])),
  );
  if (lists.length === 0) {
    return undefined;
  }
  const signedUp = signUp(shadow, model, "user B", 7);
  seeder.adopt(signedUp);
  for (const { list, group } of lists) {
    const found = (way: Way): Founder | undefined => {
      const before = model.tables.map((table) => [table, readRows(shadow, table)] as const);
      const person = { ...signedUp, rows: new Map(signedUp.rows), partner: scene.neighbour?.partner };
      const takeNewRows = (): Relation[] =>
        before.flatMap(([table, old]) => {
          const [row] = without(readRows(shadow, table), old).filter(
            ({ key }) => !old.some((each) => each.key === key),
          );
          return row && person.rows.set(table, row.values) ? table : [];
        });
      way.make(person);
      if (
        takeNewRows().includes(group) &&
        !person.rows.has(list) &&
        mightAllow(list, "authenticated", "insert")
      ) {
        insertAs(scene, list, person, {}, false);
      }
      const tables = takeNewRows();
      return tables.includes(group) && tables.includes(list) ? { person, what: way.what, tables } : undefined;
    };
    const way = waysToFound(scene, group, routines, signedUp)
      .filter(({ source }) => !known(source) && !known(list.label))
      .find((each) => shadow.trial(() => found(each)));
    if (way) {
      return found(way);
    }
  }
  return undefined;
}

function waysToFound(scene: Scene, group: Relation, routines: Routine[], founder: Person): Way[] {
  const { shadow, model } = scene;
  const calls = routines
    .filter((routine) => routine.callableBy.includes("authenticated") && model.mayWrite(routine))
    .filter((routine) => model.tablesUsedBy(routine).includes(group))
    .flatMap((routine) =>
      callsTo(scene, routine, founder, 6).map(
        (call): Way => ({
          source: routine.label,
          what: `founded a group of their own with ${routine.label}`,
          make: ({ caller }) => void shadow.write(caller, call),
        }),
      ),
    );
  const insert: Way = {
    source: group.label,
    what: `founded a group of their own in ${group.label}`,
    make: (person) => void insertAs(scene, group, person, {}, false),
  };
  return [...calls, ...(mightAllow(group, "authenticated", "insert") ? [insert] : [])];
}
