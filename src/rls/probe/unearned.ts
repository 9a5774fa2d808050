import { policiesFor, type Relation } from "../catalog/catalog.ts";
import { RATING } from "../names.ts";
import type { Link } from "../seed/links.ts";
import { type Person, pointAt, pointsAt } from "../seed/people.ts";
import { readRows, updateSql, type Values, without } from "../seed/rows.ts";
import { ADMIN } from "../shadow/shadow.ts";
import { signerOf } from "./rewording.ts";
import type { Reach, Scene } from "./scene.ts";
import { insertAs, mainRow } from "./writes.ts";

/** A policy asks for a booking of the reviewer's own, but not that it was with whom they rate. */
export function unearnedRatings(scene: Scene, table: Relation, person: Person): Reach[] {
  const { model } = scene;
  const signer =
    person.partner && table.columns.some(({ name }) => RATING.test(name)) && signerOf(model, table);
  if (!signer) {
    return [];
  }
  const checks = policiesFor(table, "authenticated", "insert").map(({ text }) => text);
  const asked = model.mentions.closure(checks.join("\n")).tables;
  const links = model.owningLinks(table).filter((link) => link !== signer);
  const rated = links.find((link) =>
    links.some(
      ({ parent: dealing }) =>
        dealing &&
        dealing !== link.parent &&
        asked.includes(dealing) &&
        model.links(dealing).some(({ parent }) => parent === link.parent) &&
        ratesOwner(scene, table, person, link, dealing),
    ),
  );
  return rated
    ? [
        {
          object: table.label,
          operation: "insert",
          how: "unearned",
          plain: true,
          through: `${rated.columns}`,
        },
      ]
    : [];
}

/** Whether they can rate user A on the strength of their own dealing, in any of its states. */
function ratesOwner(scene: Scene, table: Relation, person: Person, rated: Link, dealing: Relation): boolean {
  const { model, shadow, maker, owner } = scene;
  const own = mainRow(scene, dealing, person);
  const target = pointAt(model, table, rated, owner);
  const rates = (state: Values): boolean => {
    if (own && Object.keys(state).length > 0) {
      shadow.write(ADMIN, updateSql(dealing, state, own.at), false);
    }
    const before = readRows(shadow, table);
    insertAs(scene, table, person, target ?? {}, true);
    return without(readRows(shadow, table), before).some(({ values }) =>
      pointsAt(model, table, rated, values, owner),
    );
  };
  return !!own && !!target && maker.variants(dealing).some((state) => shadow.trial(() => rates(state)));
}
