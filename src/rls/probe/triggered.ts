import { mightAllow, type Relation, typeOf } from "../catalog/catalog.ts";
import { SENDS_REQUEST } from "../seed/model.ts";
import type { Person } from "../seed/people.ts";
import { type Row, readRows, without } from "../seed/rows.ts";
import { copiedFrom } from "./copies.ts";
import { hiddenStates, reflectedFrom } from "./reflections.ts";
import { sendsSecretAway } from "./requests.ts";
import { isGuarded, type Reach, type Scene } from "./scene.ts";
import { isTally, type Snapshot, snapshot } from "./snapshots.ts";
import { roleOf, visibleRows } from "./visibility.ts";
import { changesTo, insertAs, linkChoices, mainRow, writeBlind } from "./writes.ts";

/** What a person's allowed writes to a table do, through its triggers and rules, to user A's rows elsewhere. */
export function triggeredReach(scene: Scene, table: Relation, person: Person): Reach[] {
  const { model, shadow, maker } = scene;
  const sends = SENDS_REQUEST.test(model.mentions.ofTriggers(table).text);
  if (!(model.hasPrivilegedTriggers(table) || sends) || !person.partner) {
    return [];
  }
  const before = snapshot(scene, model.withTriggered([table]));
  const hidden: Snapshot = new Map(
    [...before].map(([other, rows]) => {
      const guarded = other === table ? [] : rows.filter((row) => isGuarded(scene, other, row));
      return [other, without(guarded, visibleRows(scene, other, person, guarded))];
    }),
  );
  const own = mainRow(scene, table, person);
  const writes = linkChoices(scene, table, person, 8).flatMap((links) =>
    maker
      .variants(table)
      .slice(0, 6)
      .flatMap((variant) => {
        const wanted = { ...variant, ...links };
        const change = own && changesTo(table, person, own, wanted);
        return [
          () =>
            mightAllow(table, roleOf(person), "insert") &&
            !insertAs(scene, table, person, wanted, false).error,
          () => own && change && !writeBlind(scene, table, person, own, change).error,
        ];
      }),
  );
  const firesOnDelete = table.triggers.some((text) => /\bDELETE\b/.test(text));
  for (const write of writes) {
    const reached = shadow.trial((): Reach[] => {
      if (!write()) {
        return [];
      }
      const rows = sends ? readRows(shadow, table).filter((row) => !isGuarded(scene, table, row)) : [];
      if (
        sends &&
        sendsSecretAway(
          scene,
          rows.flatMap(({ values }) => Object.values(values)),
        )
      ) {
        return [{ object: table.label, operation: "insert", how: "sent", plain: true }];
      }
      const found = consequences(scene, table, person, before, hidden);
      const deletes =
        found.length === 0 &&
        firesOnDelete &&
        shadow.write(person.caller, `delete from ${table.sql}`).count > 0;
      return deletes ? consequences(scene, table, person, before, hidden) : found;
    });
    if (reached.length > 0) {
      return reached;
    }
  }
  return reflected(scene, table, person, [...before.keys()]);
}

/** Whether a trigger fills the person's new row from a hidden state of user A's. */
function reflected(scene: Scene, table: Relation, person: Person, tables: Relation[]): Reach[] {
  const { text } = scene.model.mentions.ofTriggers(table);
  const fillsRow =
    /\binto\s+new\.|\bnew\.\w+\s*:=/i.test(text) && mightAllow(table, roleOf(person), "insert");
  const states = fillsRow
    ? hiddenStates(
        scene,
        tables.filter((other) => other !== table),
        text,
        person,
      )
    : [];
  const source = (states.length > 0 ? linkChoices(scene, table, person, 8) : [])
    .values()
    .map((links) =>
      reflectedFrom(
        scene,
        states,
        [table],
        person,
        () => !insertAs(scene, table, person, links, false).error,
      ),
    )
    .find(Boolean);
  return source
    ? [{ object: source.label, operation: "read", how: "triggered", plain: true, through: table.label }]
    : [];
}

function consequences(
  scene: Scene,
  source: Relation,
  person: Person,
  before: Snapshot,
  hidden: Snapshot,
): Reach[] {
  const reached: Reach[] = [];
  const note = ({ label }: Relation, operation: Reach["operation"]): void => {
    reached.push({ object: label, operation, how: "triggered", plain: true, through: source.label });
  };
  for (const [table, old] of before) {
    const now = readRows(scene.shadow, table);
    const written = without(now, old);
    for (const row of without(old, now).filter((each) => table !== source && isGuarded(scene, table, each))) {
      const successor = written.find(({ key }) => key === row.key);
      // A trigger may keep a public row's state, as an order marks a listing sold, and anyone's counters.
      if (!successor) {
        note(table, "delete");
      } else if (
        hidden.get(table)?.includes(row) &&
        !isTally(scene, table, row, written) &&
        !isGift(scene, table, row, successor)
      ) {
        note(table, "update");
      }
    }
  }
  for (const table of copiedFrom(scene, before, person)) {
    note(table, "read");
  }
  return reached;
}

/** A person's own figures only rose, as when they are sent points. */
function isGift({ model }: Scene, table: Relation, row: Row, successor: Row): boolean {
  return table.columns.every(({ name, typeId }) => {
    const [was, is] = [row.values[name], successor.values[name]];
    const { category } = typeOf(model.catalog, typeId);
    return (
      was === is ||
      category === "D" ||
      (model.isProfile(table) && category === "N" && Number(is) > Number(was))
    );
  });
}
