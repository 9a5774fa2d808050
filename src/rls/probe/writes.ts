import { type Column, grantedColumns, mightAllow, type Relation } from "../catalog/catalog.ts";
import { ownLinks, type Person, pointAt, unlinked } from "../seed/people.ts";
import {
  insertSql,
  keyColumns,
  matching,
  only,
  type Row,
  readRows,
  updateSql,
  type Values,
  without,
} from "../seed/rows.ts";
import { combinations } from "../seed/values.ts";
import { ADMIN, type Outcome } from "../shadow/shadow.ts";
import { type Scene, writeAs } from "./scene.ts";
import { roleOf } from "./visibility.ts";

/** Ways to point a row's links at user A, at the writer or at nothing. The first points all at A. */
export function linkChoices(scene: Scene, table: Relation, writer: Person, limit: number): Values[] {
  const { model, owner } = scene;
  const owning = model.owningLinks(table);
  const choices = model.links(table).map((link) => {
    const theirs = pointAt(model, table, link, owner);
    const mine = pointAt(model, table, link, writer);
    if (!owning.includes(link) || link.parent === table) {
      return link.nullable && link.parent === table ? [unlinked(link), theirs ?? {}] : [theirs ?? {}];
    }
    const third =
      link.kind === "person" &&
      owning.length > 1 &&
      owner.partner &&
      pointAt(model, table, link, owner.partner);
    const needsThird = third && model.people(table).indexOf(link) > 0;
    const options = [needsThird && third, theirs, mine, link.nullable && unlinked(link)].filter(
      (option) => !!option,
    );
    return options.length > 0 ? options : [{}];
  });
  return combinations(choices, limit).map((picked) => Object.assign({}, ...picked));
}

export function writableColumns(table: Relation, person: Person, command: "insert" | "update"): Column[] {
  const columns = mightAllow(table, roleOf(person), command)
    ? grantedColumns(table, roleOf(person), command)
    : [];
  return columns.filter(({ generated, identity }) => !generated && identity !== "a");
}

/** Inserts a valid row with these values. With `makeRoom`, a row that holds the same unique key goes first. */
export function insertAs(
  scene: Scene,
  table: Relation,
  writer: Person,
  wanted: Values,
  makeRoom: boolean,
): Outcome {
  const { maker, model, shadow } = scene;
  const start = { ...maker.plainValues(table, `${writer.id}`), ...ownLinks(model, table, writer), ...wanted };
  const columns = writableColumns(table, writer, "insert");
  const fixed = [...Object.keys(wanted), ...model.linkedColumns(table)];
  return maker.solve(table, start, fixed, (values) => {
    const write = (): Outcome => writeAs(scene, writer, table.label, insertSql(table, only(values, columns)));
    const outcome = write();
    const { code, constraint } = outcome.error ?? {};
    const taken = table.indexes.find(({ name }) => code === "23505" && name === constraint);
    if (!makeRoom || !taken?.columns.every((name) => fixed.includes(name))) {
      return outcome;
    }
    shadow.write(ADMIN, `delete from ${table.sql} where ${matching(values, taken.columns)}`, false);
    return write();
  });
}

/**
 * Aims a statement at one row without a WHERE clause that reads it, which would bring in the read policies.
 * A real caller gets the same effect from a statement with no WHERE clause at all.
 */
export function writeBlind(
  scene: Scene,
  table: Relation,
  writer: Person,
  row: Row,
  change: Values | "delete",
  label = table.label,
): Outcome {
  const sql =
    change === "delete"
      ? `delete from ${table.sql} where current of aim`
      : updateSql(table, change, "current of aim");
  return scene.shadow.aimedAt(table.sql, row.at, () => writeAs(scene, writer, label, sql));
}

/** The present version of a person's main row. */
export function mainRow(scene: Scene, table: Relation, person: Person, rows?: Row[]): Row | undefined {
  const values = person.rows.get(table);
  const key = keyColumns(table);
  return (
    values &&
    (rows ?? readRows(scene.shadow, table)).find((row) =>
      key.every((name) => row.values[name] === values[name]),
    )
  );
}

/** The person's main row, once the server has given it these values. */
export function arranged(scene: Scene, table: Relation, person: Person, values: Values): Row | undefined {
  const row = mainRow(scene, table, person);
  const isSet = row && scene.shadow.write(ADMIN, updateSql(table, values, row.at), false).count > 0;
  return isSet ? mainRow(scene, table, person) : undefined;
}

/** The part of `wanted` that the writer may set and that would change the row. */
export function changesTo(table: Relation, writer: Person, row: Row, wanted: Values): Values | undefined {
  const allowed = Object.entries(only(wanted, writableColumns(table, writer, "update")));
  const changes = allowed.filter(([name, value]) => value !== row.values[name]);
  return changes.length > 0 ? Object.fromEntries(changes) : undefined;
}

/** Whether one of the writes, each undone afterwards, leaves a new or changed row with these values. */
export function anyStores(
  { shadow }: Scene,
  table: Relation,
  values: Values,
  writes: (() => unknown)[],
): boolean {
  const before = readRows(shadow, table);
  const hasValues = (row: Row): boolean =>
    Object.entries(values).every(([name, value]) => row.values[name] === value);
  return writes.some((write) =>
    shadow.trial(() => {
      write();
      return without(readRows(shadow, table), before).some(hasValues);
    }),
  );
}
