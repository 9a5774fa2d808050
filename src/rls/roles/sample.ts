import { type Relation, typeOf } from "../catalog/catalog.ts";
import type { Link } from "../seed/links.ts";
import type { Model } from "../seed/model.ts";
import { type Person, pointsAt, signUp, unlinked } from "../seed/people.ts";
import { RowMaker } from "../seed/row-maker.ts";
import { type Row, readRows, type Values, without } from "../seed/rows.ts";
import { Seeder } from "../seed/seeder.ts";
import { listedValues } from "../seed/values.ts";
import { ADMIN, type Shadow } from "../shadow/shadow.ts";
import { identifier, literal } from "../sql/quote.ts";
import { addressCell, personCell } from "./appointing.ts";
import type { Sample, SampleRow } from "./description.ts";

/** Above the seeder's own ids, and far from those that the app will draw. */
const FIRST_SERIAL = 25_000;
const MAX_STATUSES = 8;

type Seeded = { model: Model; people: Person[]; stored: Map<Relation, Row[]> };

/** Rows as two users of the app might have left them. `reserved` tables would give them a role, and get none. */
export function sampleOf(shadow: Shadow, model: Model, reserved: Set<Relation>): Sample {
  const seeder = new Seeder(shadow, model, new RowMaker(shadow, model));
  seeder.trimSeedData();
  for (const { sql } of model.catalog.sequences) {
    shadow.write(ADMIN, `alter sequence ${sql} restart ${FIRST_SERIAL}`);
  }
  // Some apps make their first user an administrator.
  signUp(shadow, model, "the first user", 1);
  const stored = new Map(model.tables.map((table) => [table, readRows(shadow, table)]));
  const [first, second] = [signUp(shadow, model, "first", 2), signUp(shadow, model, "second", 3)];
  const people = [first, second];
  [first.partner, second.partner] = [second, first];
  const lookups = model.tables.filter(
    (table) => model.owningLinks(table).length === 0 && stored.get(table)?.[0],
  );
  const tables = model.tables.filter((table) => !reserved.has(table) && !lookups.includes(table));
  const profiles = tables.filter((table) => model.isProfile(table) && model.links(table).length === 1);
  for (const person of people) {
    for (const table of lookups) {
      person.rows.set(table, stored.get(table)?.[0]?.values ?? {});
    }
    seeder.seed(person, profiles);
  }
  const [failures] = people.map((person) => seeder.seed(person, tables));
  const shapes = new Map<string, SampleRow["shape"]>();
  for (const table of tables.filter((each) => !model.isProfile(each))) {
    for (const person of people.filter(({ rows }) => rows.has(table))) {
      for (const [shape, variant] of otherShapes(model, table)) {
        const before = readRows(shadow, table);
        seeder.seedVariant(person, table, variant);
        for (const { at } of without(readRows(shadow, table), before)) {
          shapes.set(at, shape);
        }
      }
    }
  }
  const rows = model.tables.flatMap((table) => {
    const old = new Set(stored.get(table)?.map(({ key }) => key));
    return readRows(shadow, table)
      .filter(({ key }) => !old.has(key))
      .map(({ at, values }) => portable({ model, people, stored }, table, values, shapes.get(at) ?? "full"));
  });
  return {
    people: people.map(({ id, email }) => ({ id: `${id}`, email })),
    rows,
    unseeded: [...(failures?.keys() ?? [])].map(({ label }) => label),
  };
}

function otherShapes(model: Model, table: Relation): [SampleRow["shape"], Values][] {
  const linked = model.linkedColumns(table);
  const plain = table.columns.filter(({ name, generated }) => !generated && !linked.includes(name));
  const [main] = model.owningLinks(table);
  const empty: Values = Object.assign(
    Object.fromEntries(
      plain.filter((each) => !each.notNull && !each.default).map(({ name }) => [name, null]),
    ),
    ...model.links(table).flatMap((link) => (link.nullable && link !== main ? [unlinked(link)] : [])),
  );
  const statuses = plain.flatMap((column) =>
    listedValues(model.catalog, table, column).map((value) => ({ [column.name]: value })),
  );
  return [
    ...(Object.keys(empty).length > 0 ? [["sparse", empty] as [SampleRow["shape"], Values]] : []),
    ...statuses.slice(0, MAX_STATUSES).map((variant): [SampleRow["shape"], Values] => ["status", variant]),
  ];
}

/** Unique, and no other table's way to name the row. */
function isOwnNumber(model: Model, table: Relation, name: string): boolean {
  const isNamedBy = ({ parent, parentColumns }: Link): boolean =>
    parent === table && parentColumns.includes(name);
  return (
    table.indexes.some(({ unique, columns }) => unique && columns.includes(name)) &&
    !model.tables.some((other) => model.links(other).some(isNamedBy))
  );
}

/** A trigger that numbers rows by counting them would come to `EMP-0002` again. */
const renumbered = (value: string): string =>
  value.replace(/(?<=^|\D)(0*)0(\d\d)$/, (_, zeros, rest) => `${zeros}5${rest}`);

function portable(seeded: Seeded, table: Relation, values: Values, shape: SampleRow["shape"]): SampleRow {
  const { model, people } = seeded;
  const guards: string[] = [];
  const madeUp: string[] = [];
  const columns = table.columns.filter(({ generated }) => !generated);
  const cells = columns.map((column) => {
    const { name, notNull, typeId, default: given } = column;
    const value = values[name] ?? null;
    const link = model.links(table).find((each) => `${each.columns}` === name);
    const addressee = people.find(({ email }) => email === value);
    if (addressee || value === null) {
      return addressee ? addressCell(`${addressee.id}`) : "null";
    }
    if (link?.parent) {
      const comesLater = model.tables.indexOf(link.parent) > model.tables.indexOf(table);
      const cell = comesLater && link.nullable ? "null" : parentCell(seeded, table, link, values);
      const key = identifier(`${link.parentColumns}`);
      guards.push(...(comesLater ? [] : [`exists (select from ${link.parent.sql} where ${key} = ${cell})`]));
      return cell;
    }
    const type = typeOf(model.catalog, typeId);
    const isDocument = /^json/.test(type.name) && given === null;
    if (isDocument && !notNull) {
      return "null";
    }
    const isFree =
      type.category === "S" && given === null && listedValues(model.catalog, table, column).length === 0;
    madeUp.push(...(!link && (isFree || isDocument) ? [name] : []));
    return literal(
      type.category === "S" && !link && isOwnNumber(model, table, name) ? renumbered(value) : value,
    );
  });
  const names = columns.map(({ name }) => identifier(name));
  const insert = `insert into ${table.sql} (${names}) overriding system value values (${cells});`;
  const [main] = [...model.people(table), ...model.owningLinks(table)];
  const owner = main && people.find((person) => pointsAt(model, table, main, values, person));
  const sql = `if ${guards.join(" and ") || "true"} then ${insert} end if;`;
  return { table: table.label, personId: owner?.id ?? null, shape, madeUp, sql };
}

/** A profile, or a row that a migration added, may have another id in another database. */
function parentCell({ model, people, stored }: Seeded, table: Relation, link: Link, values: Values): string {
  const person = link.kind === "person" && people.find((each) => pointsAt(model, table, link, values, each));
  if (person) {
    return personCell(model, link, `${person.id}`);
  }
  const { parent, parentColumns, columns } = link;
  const value = values[`${columns}`] ?? null;
  if (!parent || !stored.get(parent)?.some((row) => row.values[`${parentColumns}`] === value)) {
    return literal(value);
  }
  const key = identifier(`${parentColumns}`);
  return `(select ${key} from ${parent.sql} order by ${key} = ${literal(value)} desc limit 1)`;
}
