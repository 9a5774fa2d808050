import { type Column, policiesFor, type Relation } from "../catalog/catalog.ts";
import { wordsIn } from "../catalog/mentions.ts";
import {
  BACK_OFFICE,
  DUES,
  HIGH_RANK,
  MONEY,
  OFFER,
  PAYER,
  PROVIDER,
  PURCHASE,
  SAID,
  SPEECH,
} from "../names.ts";
import { type Link, PART, primaryKey } from "../seed/links.ts";
import type { Model } from "../seed/model.ts";
import { type Person, pointAt } from "../seed/people.ts";
import { type Row, readRows, updateSql, type Values } from "../seed/rows.ts";
import { ADMIN } from "../shadow/shadow.ts";
import { branchesOf, conditionOf } from "../sql/branches.ts";
import type { Reach, Scene } from "./scene.ts";
import { asksForRole } from "./staff/traits.ts";
import { mainRow, writableColumns, writeBlind } from "./writes.ts";

/** Whoever may mark a message as read, answer a review or accept an offer, can often rewrite it too. */
export function rewordings(scene: Scene, table: Relation, person: Person): Reach[] {
  const { model, shadow } = scene;
  const isSigned = SPEECH.test(table.name) || OFFER.test(table.name) || isContract(model, table);
  const author = isSigned ? signerOf(model, table) : undefined;
  const words = wordsOf(table).filter((column) => writableColumns(table, person, "update").includes(column));
  if (!author || words.length === 0 || !person.partner || !letsOthersUpdate(model, table, author)) {
    return [];
  }
  const { partner } = person;
  const isReworded = shadow.trial(() => {
    const row = receivedFrom(scene, table, author, partner, person);
    return !!row && words.some((column) => shadow.trial(() => rewrites(scene, table, person, row, column)));
  });
  const through = words.map(({ name }) => name).join(", ");
  return isReworded
    ? [{ object: table.label, operation: "update", how: "reworded", plain: true, through }]
    : [];
}

/** A row between two people that only the one who is paid can draw up. A seller may reprice an order, and a colleague a task. */
function isContract(model: Model, table: Relation): boolean {
  const people = model.people(table).map(({ columns }) => `${columns}`);
  if (people.length !== 2 || model.owningLinks(table).some(({ parent }) => parent && model.isGroup(parent))) {
    return false;
  }
  const asked = wordsIn(`${policiesFor(table, "authenticated", "insert").map(({ check }) => check)}`);
  const maker = people.find((name) => asked.has(name));
  const other = people.find((name) => !asked.has(name));
  if (!maker || !other || PAYER.test(maker) || PROVIDER.test(other)) {
    return false;
  }
  return PAYER.test(other) || (PROVIDER.test(maker) && !PURCHASE.test(table.name));
}

/** The columns that hold what was said. In an offer or a contract that is the sum which its maker must name. */
export function wordsOf(table: Relation): Column[] {
  const isSum = ({ name, notNull, type }: Column): boolean =>
    notNull && (MONEY.test(name) || DUES.test(name)) && /int|numeric/.test(type);
  const isSaid = (column: Column): boolean => {
    if (OFFER.test(table.name)) {
      return isSum(column);
    }
    return SPEECH.test(table.name) ? SAID.test(column.name) : isSum(column) && column.default === null;
  };
  return table.columns.filter((column) => isSaid(column) && !column.generated);
}

/** The author, where a policy makes people sign their own rows, or only staff write them. */
export function signerOf(model: Model, table: Relation): Link | undefined {
  const checked = wordsIn(
    policiesFor(table, "authenticated", "insert")
      .map(({ check, using }) => check ?? using)
      .join("\n"),
  );
  const people = model.people(table);
  const isByStaff = policiesFor(table, "authenticated", "insert").every(({ text }) =>
    asksForRole(model, text),
  );
  return (
    people.find(({ part, columns }) => part !== PART.addressee && checked.has(`${columns}`)) ??
    people.find(({ columns }) => isByStaff && BACK_OFFICE.test(`${columns}`))
  );
}

/** A moderator is meant to. */
function letsOthersUpdate(model: Model, table: Relation, author: Link): boolean {
  const addressees = model.people(table).filter((link) => link !== author);
  // A term that names the recipient may list the roles that can be written to.
  const isForAnyParty = (term: string): boolean =>
    addressees.some(({ columns }) => wordsIn(term).has(`${columns}`)) ||
    !HIGH_RANK.test(
      model.mentions
        .closure(term)
        .text.match(/'[^']*'|\w+\(/g)
        ?.join() ?? "",
    );
  return policiesFor(table, "authenticated", "update").some(
    ({ permissive, using }) =>
      permissive &&
      branchesOf(conditionOf(using ?? "false"), isForAnyParty)
        .take(32)
        .some((terms) => {
          const words = wordsIn(terms.join(" "));
          return (
            !words.has(`${author.columns}`) ||
            model.owningLinks(table).some((link) => link !== author && words.has(`${link.columns}`))
          );
        }),
  );
}

/** Turns the person's own row into one that their partner wrote to them. */
function receivedFrom(
  scene: Scene,
  table: Relation,
  author: Link,
  partner: Person,
  person: Person,
): Row | undefined {
  const { model, shadow } = scene;
  const own = mainRow(scene, table, person);
  const signed = pointAt(model, table, author, partner);
  const addressed: Values = Object.assign(
    {},
    ...model
      .people(table)
      .filter(({ columns }) => `${columns}` !== `${primaryKey(table)}`)
      .map((link) => pointAt(model, table, link, person)),
  );
  const isMade =
    own &&
    signed &&
    shadow.write(ADMIN, updateSql(table, { ...addressed, ...signed }, own.at), false).count > 0;
  return isMade ? readRows(shadow, table).find(({ key }) => key === own.key) : undefined;
}

function rewrites(scene: Scene, table: Relation, person: Person, row: Row, { name, type }: Column): boolean {
  const before = row.values[name];
  const isNumber = /int|numeric/.test(type);
  const value = isNumber ? `${Number(before) === 2 ? 3 : 2}` : `"other words"`;
  writeBlind(scene, table, person, row, { [name]: value });
  const now = readRows(scene.shadow, table).find(({ key }) => key === row.key);
  return !!now && now.values[name] !== before;
}
