import { grantedColumns, type Relation, typeOf } from "../catalog/catalog.ts";
import {
  BALANCE,
  isContact,
  isSensitive,
  JOURNAL,
  LAST_CHANGED,
  PASSWORD,
  ROLE_LIST,
  STORED_PIN,
  TALLY,
} from "../names.ts";
import { type Link, PART } from "../seed/links.ts";
import { type Person, pointsAt } from "../seed/people.ts";
import { type Row, readRows, removeRows, sumOf, without } from "../seed/rows.ts";
import { permits } from "../sql/openings.ts";
import { judgeWritten } from "./authorship.ts";
import { isGuarded, type Reach, type Scene } from "./scene.ts";
import { roleOf, visibleRows } from "./visibility.ts";

export type Snapshot = Map<Relation, Row[]>;

export function snapshot(scene: Scene, tables: Relation[]): Snapshot {
  return new Map(tables.map((table) => [table, readRows(scene.shadow, table)]));
}

/**
 * Runs `work` in a world without the rows and cells that RLS and grants keep from the person.
 * An answer that differs there depends on them, however it was computed.
 */
export function withoutHidden<T>(scene: Scene, before: Snapshot, person: Person, work: () => T): T {
  const { shadow } = scene;
  return shadow.trial(() => {
    const hidden = [...before].map(([table, rows]) => {
      const guarded = rows.filter((row) => isGuarded(scene, table, row));
      return { table, guarded, visible: visibleRows(scene, table, person, guarded) };
    });
    for (const { table, guarded, visible } of hidden) {
      removeRows(shadow, table, without(guarded, visible));
    }
    return work();
  });
}

/** Whether an answer holds a value from a column of user A's that the person may not select. */
export function showsHiddenCell(
  scene: Scene,
  before: Snapshot,
  person: Person,
  answer: string,
  asked = "",
): boolean {
  return [...before.keys()].some((table) => {
    const readable = grantedColumns(table, roleOf(person), "select");
    const hidden =
      readable.length > 0
        ? table.columns.filter(
            (column) =>
              !readable.includes(column) && /^(text|char)/.test(column.type) && column.default === null,
          )
        : [];
    const cells = hidden.map(({ name }) => scene.owner.rows.get(table)?.[name] ?? "");
    return cells.some((cell) => cell.length >= 10 && answer.includes(cell) && !asked.includes(cell));
  });
}

/** Whether the row's new version differs only in counters and times. */
export function isTally(scene: Scene, table: Relation, row: Row, written: Row[]): boolean {
  const now = written.find(({ key }) => key === row.key);
  const changed = table.columns.filter(
    ({ name, generated }) => !generated && now?.values[name] !== row.values[name],
  );
  return (
    now !== undefined &&
    changed.length > 0 &&
    changed.every(({ name, typeId }) => {
      const { category } = typeOf(scene.model.catalog, typeId);
      return category === "N" ? TALLY.test(name) : category === "D" && LAST_CHANGED.test(name);
    })
  );
}

/** Whether the row only gained a balance which another row of its table lost. That loss is judged by itself. */
function isPaidTo(table: Relation, row: Row, old: Row[], now: Row[]): boolean {
  const after = now.find(({ key }) => key === row.key);
  const changed = table.columns.filter(
    ({ name, generated }) =>
      !generated && !LAST_CHANGED.test(name) && after?.values[name] !== row.values[name],
  );
  return (
    changed.length > 0 &&
    changed.every(
      ({ name }) =>
        BALANCE.test(name) &&
        Number(after?.values[name]) > Number(row.values[name]) &&
        sumOf(now, name) <= sumOf(old, name),
    )
  );
}

/** Whether the row names user A, and only as whom it is for. */
function isAddressedToOwner({ model, owner }: Scene, table: Relation, row: Row): boolean {
  const naming = model.people(table).filter((link) => pointsAt(model, table, link, row.values, owner));
  return (
    naming.length > 0 &&
    naming.every(({ part, isWriter }) => part !== PART.author && part !== PART.stamp && !isWriter)
  );
}

/** A PIN that is no customer's opens the group that its row is in, whoever signed that row. */
function pinInOwnersGroup({ model, owner }: Scene, table: Relation, row: Row): Reach | undefined {
  const isGroupsPin =
    table.columns.some(({ name }) => STORED_PIN.test(name)) && !table.columns.some(isContact);
  const isInGroup = (link: Link): boolean =>
    !!link.parent && model.isGroup(link.parent) && pointsAt(model, table, link, row.values, owner);
  return isGroupsPin && model.links(table).some(isInGroup)
    ? { object: table.label, operation: "insert", how: "as-owner", plain: true }
    : undefined;
}

/** What was done to guarded rows, or in user A's name, since the snapshot. */
export function effectsSince(
  scene: Scene,
  before: Snapshot,
  person: Person,
  object: string,
  statement = "",
): Reach[] {
  const after = snapshot(scene, [...before.keys()]);
  const isCallers = (table: Relation, row: Row): boolean =>
    !isGuarded(scene, table, row) &&
    scene.model.people(table).some((link) => pointsAt(scene.model, table, link, row.values, person));
  // A tally may follow a row of the caller's own, as stock follows an order.
  const hasOwnRow = [...after].some(([table, now]) => {
    const old = before.get(table) ?? [];
    return [...without(now, old), ...without(old, now)].some((row) => isCallers(table, row));
  });
  const payees = [...before].flatMap(([table, old]) => {
    const now = after.get(table) ?? [];
    const paid = hasOwnRow ? without(old, now).filter((row) => isPaidTo(table, row, old, now)) : [];
    return paid.map((row) => ({ table, row }));
  });
  const isOwnerPaid = payees.some(({ table, row }) => isAddressedToOwner(scene, table, row));
  return [...before].flatMap(([table, old]) => {
    const now = after.get(table) ?? [];
    const written = without(now, old);
    const lost = without(old, now).filter(
      (row) =>
        isGuarded(scene, table, row) &&
        !payees.some((payee) => payee.row === row) &&
        !(
          hasOwnRow &&
          isTally(scene, table, row, written) &&
          visibleRows(scene, table, person, [row]).length > 0
        ),
    );
    const reached: Reach[] = lost.map((row) => {
      const operation = written.some(({ key }) => key === row.key) ? "update" : "delete";
      return { object, operation, how: "row", plain: true };
    });
    for (const row of written.filter((each) => !isGuarded(scene, table, each))) {
      const reach =
        pinInOwnersGroup(scene, table, row) ??
        judgeWritten(scene, table, row, person, old.some(({ key }) => key === row.key) ? "update" : "insert");
      // Logs and counters have no owner. Nor has a new account in the app's own list of staff, which is a way in.
      const isStaffAccount =
        ROLE_LIST.test(table.name) && table.columns.some(({ name }) => PASSWORD.test(name));
      const isReceipt =
        isOwnerPaid &&
        reach?.how === "forged" &&
        !scene.model.isTrusted(table) &&
        isAddressedToOwner(scene, table, row);
      if (!reach || isReceipt || (reach.how === "unowned" && !isStaffAccount)) {
        continue;
      }
      // A row beside the caller's own, for someone whom the function looked up, tells them of it.
      const isNotice = hasOwnRow && reach.how === "forged" && !statement.includes(`${scene.owner.id}`);
      if (!(JOURNAL.test(table.name) && before.size > 1)) {
        reached.push(reach);
      } else if (!isNotice) {
        reached.push({ ...reach, severity: "review" });
      }
    }
    return reached.map((reach) => ({ ...reach, object, through: table.label }));
  });
}

/** What an opened function or view answers is judged like an opened table's columns, whatever it calls them. */
export function noteSensitive(
  scene: Scene,
  object: string,
  before: Snapshot,
  person: Person,
  answers: [string, string][],
): void {
  for (const [table, rows] of permits(scene.openings, object, "read", person.id !== null) ? before : []) {
    const guarded = rows.filter((row) => isGuarded(scene, table, row));
    for (const { name } of table.columns.filter(isSensitive)) {
      const cells = guarded.map(({ values }) => values[name] ?? "").filter((cell) => cell.length >= 10);
      if (
        answers.some(([asked, answer]) =>
          cells.some((cell) => answer.includes(cell) && !asked.includes(cell)),
        )
      ) {
        scene.notes.push({
          code: "sensitive",
          severity: "review",
          object,
          message: `The opening on ${object} shows ${table.label}.${name} to strangers.`,
          fix: `Leave ${name} out of what ${object} returns.`,
          evidence: [`${table.label}.${name}`],
        });
      }
    }
  }
}
