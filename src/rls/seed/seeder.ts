import { type Relation, typeOf } from "../catalog/catalog.ts";
import { literalsIn } from "../catalog/mentions.ts";
import { APPROVAL, BEST_STANDINGS, STANDING } from "../names.ts";
import { ADMIN, type Caller, type Failure, type Shadow } from "../shadow/shadow.ts";
import { primaryKey } from "./links.ts";
import type { Model } from "./model.ts";
import { ownLinks, type Person, pointAt, pointsAt, unlinked } from "./people.ts";
import type { RowMaker } from "./row-maker.ts";
import {
  insertSql,
  keyColumns,
  matching,
  type Row,
  readRows,
  updateSql,
  type Values,
  without,
} from "./rows.ts";

const KEPT_SEED_ROWS = 25;

/** Gives people rows of their own, with an administrator's rights. */
export class Seeder {
  /** Variants that can't be rows of their own, because a unique key allows only one. */
  readonly unseededVariants = new Map<Relation, Values[]>();
  readonly #shadow: Shadow;
  readonly #model: Model;
  readonly #maker: RowMaker;
  #nextId = 20_000;

  constructor(shadow: Shadow, model: Model, maker: RowMaker) {
    this.#shadow = shadow;
    this.#model = model;
    this.#maker = maker;
  }

  /** Bulk data from a migration would slow every probe and prove no more than its first rows. */
  trimSeedData(): void {
    for (const table of this.#model.tables.filter(
      (each) => readRows(this.#shadow, each).length > KEPT_SEED_ROWS,
    )) {
      const surplus = `select tableoid, ctid from ${table.sql} offset ${KEPT_SEED_ROWS}`;
      this.#shadow.write(ADMIN, `delete from ${table.sql} where (tableoid, ctid) in (${surplus})`, false);
    }
  }

  /** Takes note of the rows that triggers made for a person, and of the groups these put them in. */
  adopt(person: Person, tables = this.#model.withTriggered([this.#model.users])): void {
    for (const table of this.#model.tables.filter(
      (each) => tables.includes(each) && !person.rows.has(each),
    )) {
      const [main] = this.#model.people(table);
      const row =
        main &&
        readRows(this.#shadow, table).find(({ values }) =>
          pointsAt(this.#model, table, main, values, person),
        );
      if (row) {
        person.rows.set(table, row.values);
      }
    }
  }

  /** One row in each table. Returns the reason for each table that took none. */
  seed(person: Person, tables = this.#model.tables): Map<Relation, Failure> {
    const failures = new Map<Relation, Failure>();
    this.adopt(person);
    for (const table of tables) {
      const failure = this.#seedMainRow(person, table);
      if (failure) {
        failures.set(table, failure);
      }
    }
    for (const table of tables) {
      this.#closeCycles(person, table);
    }
    return failures;
  }

  /** A sum of figures that are all zero looks the same with the person's rows and without them. */
  raiseFigures(person: Person, tables: Relation[]): void {
    for (const table of tables.filter((each) => person.rows.has(each))) {
      const watched = this.#model.watchedColumns(table);
      const zeros = table.columns.filter(
        (column) => /^0(\.0*)?$/.test(column.default ?? "") && !watched.includes(column),
      );
      for (const column of zeros) {
        this.#change(person, table, { [column.name]: this.#maker.plainValue(table, column, `${person.id}`) });
      }
    }
  }

  /** More rows for the owner, one for each variant of the columns that policies mention. */
  seedVariants(person: Person): void {
    for (const table of this.#model.tables.filter((each) => person.rows.has(each))) {
      const orphans = this.#model
        .links(table)
        .filter((link) => link.nullable && this.#model.conditions(table).includes(link.columns[0] ?? ""));
      const variants = [...this.#maker.variants(table).slice(1), ...orphans.map(unlinked)];
      const unseeded = variants.filter((variant) => !this.seedVariant(person, table, variant));
      this.unseededVariants.set(table, unseeded);
    }
  }

  /** One more row of the person's, with these values. False if the table takes none. */
  seedVariant(person: Person, table: Relation, variant: Values): boolean {
    const values = { ...this.#newRow(person, table, false), ...variant };
    const fixed = [...Object.keys(variant), ...this.#model.linkedColumns(table)];
    return !this.#maker.solve(table, values, fixed, (row) =>
      this.#shadow.write(asAdmin(person), insertSql(table, row, true), false),
    ).error;
  }

  #seedMainRow(person: Person, table: Relation): Failure | undefined {
    const isAboutPerson =
      this.#model.isTrusted(table) && this.#model.owningLinks(table).every(({ kind }) => kind === "person");
    if (person.rows.has(table) && (isAboutPerson || this.#model.isProfile(table))) {
      return this.#fillBlanks(person, table);
    }
    const values = { ...this.#newRow(person, table, true), ...this.#standing(table) };
    const before = readRows(this.#shadow, table);
    const links = this.#model.links(table);
    const made = before.find((row) => this.#isSameRow(table, row, values));
    if (made) {
      person.rows.set(table, made.values);
      return undefined;
    }
    const spare = [person, person.partner ?? person].map((who) =>
      Object.assign({}, ...links.map((link) => pointAt(this.#model, table, link, who))),
    );
    // A parent that is missing, or comes later in a cycle, gets a placeholder while foreign keys are off.
    for (const column of table.columns.filter(
      ({ name, notNull }) => notNull && links.some((link) => link.columns.includes(name)),
    )) {
      values[column.name] ??= this.#maker.plainValue(table, column, `${person.id}`);
    }
    let failure: Failure | undefined;
    // A trigger that deletes elsewhere would take away the rows that the probes look for.
    const { text } = this.#model.mentions.ofTriggers(table);
    const destroys = /\bdelete\s+from\b/i.test(text) && !/\binsert\s+into\b/i.test(text);
    for (const triggers of destroys ? [false] : [true, false]) {
      const write = (row: Values) =>
        this.#shadow.write(asAdmin(person), insertSql(table, row, true), triggers);
      failure = this.#maker.solve(table, values, [], write, spare).error;
      const [row] = failure ? [] : without(readRows(this.#shadow, table), before);
      if (row) {
        person.rows.set(table, row.values);
        return undefined;
      }
    }
    return before.length > 0 ? undefined : failure;
  }

  /** Whether a trigger already made the row: a unique key over links alone has the same values. */
  #isSameRow(table: Relation, row: Row, values: Values): boolean {
    const linked = this.#model.linkedColumns(table);
    return table.indexes.some(
      ({ unique, partial, columns }) =>
        unique &&
        !partial &&
        columns.length > 0 &&
        columns.every((name) => linked.includes(name) && values[name] && row.values[name] === values[name]),
    );
  }

  /** In their own group a person is an active member of the highest rank. */
  #standing(table: Relation): Values {
    const model = this.#model;
    const inGroup = model.owningLinks(table).some(({ kind }) => kind !== "person");
    if (!model.isTrusted(table) || !inGroup || model.people(table).length === 0 || model.isProfile(table)) {
      return {};
    }
    const named = literalsIn(model.conditions(table));
    const best = model.watchedColumns(table).flatMap((column) => {
      const choices = this.#maker.choices(table, column).filter((value) => named.includes(value ?? ""));
      const ranks = STANDING.test(column.name) ? BEST_STANDINGS : [];
      const isConsent = column.type === "boolean" && APPROVAL.test(column.name);
      const value = isConsent ? "true" : ranks.find((rank) => choices.includes(rank));
      return value ? [[column.name, value]] : [];
    });
    return Object.fromEntries(best);
  }

  #newRow(person: Person, table: Relation, first: boolean): Values {
    const values = {
      ...this.#maker.plainValues(table, `${person.id}`, first),
      ...ownLinks(this.#model, table, person),
    };
    const key = table.columns.find(({ name }) => name === `${primaryKey(table)}`);
    const counts =
      key &&
      typeOf(this.#model.catalog, key.typeId).category === "N" &&
      (key.identity || /nextval/.test(key.default ?? ""));
    // Explicit ids stay clear of seed data, and of any id that a policy names.
    return counts ? { [key.name]: String(this.#nextId++), ...values } : values;
  }

  /** A sign-up trigger leaves most of a profile empty. */
  #fillBlanks(person: Person, table: Relation): undefined {
    const stored = person.rows.get(table) ?? {};
    const blanks = Object.entries(this.#newRow(person, table, true)).filter(
      ([name, value]) => stored[name] === null && value,
    );
    for (const [name, value] of blanks) {
      this.#change(person, table, { [name]: value });
    }
    return undefined;
  }

  #closeCycles(person: Person, table: Relation): void {
    const order = this.#model.tables;
    for (const link of this.#model.links(table)) {
      const target = pointAt(this.#model, table, link, person);
      if (
        target &&
        link.parent &&
        person.rows.has(table) &&
        order.indexOf(link.parent) > order.indexOf(table)
      ) {
        this.#change(person, table, target);
      }
    }
  }

  #change(person: Person, table: Relation, change: Values): void {
    const stored = person.rows.get(table) ?? {};
    const where = matching(
      stored,
      keyColumns(table).filter((name) => stored[name] !== null),
    );
    if (this.#shadow.write(ADMIN, updateSql(table, change, where), false).count > 0) {
      person.rows.set(table, { ...stored, ...change });
    }
  }
}

/** Defaults such as `auth.uid()` still see the person. */
function asAdmin(person: Person): Caller {
  return { role: "postgres", claims: person.caller.claims };
}
