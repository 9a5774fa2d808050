import { isGranted, mightAllow, type Relation } from "../catalog/catalog.ts";
import type { Abilities, GridRow } from "../schemas.ts";
import { ownLinks, type Person, pointAt } from "../seed/people.ts";
import type { Values } from "../seed/rows.ts";
import { asOrdinaryOwner } from "./authorship.ts";
import type { Reach, Scene, Target } from "./scene.ts";
import { roleOf, visibleRows } from "./visibility.ts";
import { insertAs, mainRow, writableColumns, writeBlind } from "./writes.ts";

/** What the visitor, the owner and another user were measured to do to one object. */
export function gridRow(
  scene: Scene,
  target: Target,
  visitor: { person: Person; reach: Reach[] },
  other: { person: Person; reach: Reach[] },
): GridRow[] {
  const { label: object, kind } = target;
  const relation = scene.model.catalog.relations.find(({ label }) => label === object);
  if (kind === "function" || relation?.platform) {
    return [];
  }
  const abilities = (person: Person, reach: Reach[]): Abilities => {
    const did = (operation: Reach["operation"]): boolean =>
      reach.some((each) => each.object === object && each.operation === operation);
    const read = relation && kind === "view" ? showsRows(scene, relation, person, did("read")) : did("read");
    return { read, insert: did("insert"), update: did("update"), delete: did("delete") };
  };
  const owner = asOrdinaryOwner(scene, relation, () =>
    relation && kind === "table"
      ? abilitiesOf(scene, relation, scene.owner)
      : abilities(scene.owner, target.probe(scene.owner, "quick")),
  );
  return [
    {
      object,
      kind,
      visitor: abilities(visitor.person, visitor.reach),
      owner,
      otherUser: abilities(other.person, other.reach),
    },
  ];
}

/** A view over public rows gives out nothing hidden, and still shows a stranger the owner's rows. */
function showsRows(scene: Scene, view: Relation, person: Person, leaks: boolean): boolean {
  const { shadow, model } = scene;
  const hasRows =
    isGranted(view, roleOf(person), "select") &&
    shadow.read(person.caller, `select 1 from ${view.sql} limit 1`).rows.length > 0;
  const seesOwnersRow = (table: Relation): boolean => {
    const row = mainRow(scene, table, scene.owner);
    return row !== undefined && visibleRows(scene, table, person, [row]).length > 0;
  };
  return (
    leaks ||
    (hasRows &&
      (person === scene.owner || model.mentions.closure(view.definition).tables.every(seesOwnersRow)))
  );
}

/** What the person can do to user A's row, and whether they can add one of their own beside it, with the values of `starts`. */
export function abilitiesOf(scene: Scene, table: Relation, person: Person, starts: Values = {}): Abilities {
  const { shadow, model, maker, owner } = scene;
  const row = mainRow(scene, table, owner);
  const column = writableColumns(table, person, "update").at(-1)?.name;
  const signed = model
    .people(table)
    .slice(0, 1)
    .map((link) => pointAt(model, table, link, person));
  const links: Values = Object.assign(ownLinks(model, table, owner), ...signed);
  const adds = (): boolean =>
    maker
      .variants(table)
      .some((variant) =>
        shadow.trial(() => !insertAs(scene, table, person, { ...links, ...variant, ...starts }, true).error),
      );
  return {
    read: !!row && visibleRows(scene, table, person, [row]).length > 0,
    insert: mightAllow(table, roleOf(person), "insert") && adds(),
    update:
      !!row &&
      !!column &&
      shadow.trial(() => writeBlind(scene, table, person, row, { [column]: row.values[column] }).count > 0),
    delete:
      !!row &&
      mightAllow(table, roleOf(person), "delete") &&
      shadow.trial(() => writeBlind(scene, table, person, row, "delete").count > 0),
  };
}
