import { type Column, type Relation, typeOf } from "../catalog/catalog.ts";
import { literalsIn, wordsIn } from "../catalog/mentions.ts";
import { validatedValues } from "../catalog/validations.ts";
import { ENDED, HIGH_RANK, KIND, TOP_RANK } from "../names.ts";
import { ADMIN, type Failure, type Outcome, type Shadow } from "../shadow/shadow.ts";
import { identifier, literal } from "../sql/quote.ts";
import { isSecret } from "./links.ts";
import type { Model } from "./model.ts";
import type { Values } from "./rows.ts";
import { combinations, sampleValues } from "./values.ts";

export const MAX_VARIANTS = 48;
export const MAX_CHOICES = 10;

/** Makes up the plain columns of rows so that types, domains and checks are met. */
export class RowMaker {
  readonly #shadow: Shadow;
  readonly #model: Model;
  readonly #validity = new Map<string, boolean>();
  readonly #solutions = new Map<Relation, Values>();
  readonly #variants = new Map<Relation, Values[]>();
  #serial = 0;

  constructor(shadow: Shadow, model: Model) {
    this.#shadow = shadow;
    this.#model = model;
  }

  /** A new row for `person`, without its links. Unless `first`, unique columns get values not used before. */
  plainValues(table: Relation, person: string, first = false): Values {
    const linked = this.#model.linkedColumns(table);
    const values: Values = {};
    for (const column of table.columns) {
      if (column.generated || column.identity || column.default !== null || linked.includes(column.name)) {
        continue;
      }
      const unique = table.indexes.some((index) => index.unique && index.columns.includes(column.name));
      const seed = unique && !first ? `${person} ${this.#serial++}` : person;
      values[column.name] =
        !column.notNull && ENDED.test(column.name) ? null : this.plainValue(table, column, seed);
    }
    return { ...values, ...this.#solutions.get(table) };
  }

  plainValue(table: Relation, column: Column, seed: string): string | null {
    const samples = [
      validatedValues(this.#model.catalog, table, column),
      this.#samples(table, column, seed),
    ].flatMap((list) => this.#plainFirst(table, list));
    return samples.find((value) => this.#isValid(table, column, value)) ?? null;
  }

  /** The values of a column that could change a policy's answer. */
  choices(table: Relation, column: Column): (string | null)[] {
    const conditions = this.#model.conditions(table);
    const nearby = conditions
      .split(column.name)
      .slice(1)
      .map((rest) => /^(?:[^'\n]|'[^']*'){0,90}/.exec(rest)?.[0]);
    const samples = this.#samples(table, column, "variant", `${nearby.join("\n")}\n${conditions}`);
    const valid = samples.slice(0, 40).filter((value) => this.#isValid(table, column, value));
    const { category, name } = typeOf(this.#model.catalog, column.typeId);
    const checks = table.checks.filter(({ columns }) => columns.includes(column.name));
    const compared = /'/.test(nearby.join()) ? nearby.join("\n") : conditions;
    const named = literalsIn(
      `${compared} ${KIND.test(column.name) ? conditions : ""} ${checks.map(({ expression }) => expression)}`,
    );
    if (category === "S" && isSecret(column)) {
      // A secret with a made-up constant for its value would be guessed by the next call.
      const direct = nearby.map((rest) => /^[^']*?(?=\b(?:and|or|then)\b|;)|.*/is.exec(rest ?? "")?.[0]);
      const constants = literalsIn(direct.join("\n")).filter((value) => /\D/.test(value));
      const sought = valid.filter((value) => constants.includes(value));
      return [
        ...sought,
        ...(column.notNull ? [] : [null]),
        ...valid.filter((value) => value.length >= 6 && !named.includes(value)).slice(0, 1),
      ];
    }
    const isTelling = (value: string): boolean =>
      category !== "S" || named.some((text) => value.startsWith(text.split("%")[0] || text));
    const kept = valid
      .filter(isTelling)
      .slice(
        0,
        category === "D"
          ? /interval|current_date/i.test(nearby.join())
            ? 5
            : 2
          : name === "uuid"
            ? 1
            : MAX_CHOICES,
      );
    // A condition that excludes some values is met by one that it doesn't name.
    const excludes = nearby.some((rest) => /^"?\)*(::\w+)?\s*(<>|!=|!~|not\b|is distinct)/i.test(rest ?? ""));
    const other = excludes ? valid.filter((value) => !isTelling(value)).slice(0, 1) : [];
    return [
      ...(kept.length > 0 ? [...kept, ...other] : valid.slice(0, 1)),
      ...(column.notNull ? [] : [null]),
    ];
  }

  /** Combinations of the columns that policies mention. The first is the plain row. */
  variants(table: Relation): Values[] {
    let variants = this.#variants.get(table);
    if (!variants) {
      const columns = this.#model.watchedColumns(table);
      const conditions = this.#model.conditions(table);
      const choices = columns.map((column) =>
        this.choices(table, column).map((value): Values => ({ [column.name]: value })),
      );
      // Null meets no comparison, so it is combined with other values only where a condition asks for it.
      const isTelling = (choice: Values): boolean =>
        Object.entries(choice).every(
          ([name, value]) =>
            value !== null || new RegExp(`${name.replace(/\W/g, ".")}"? is null`, "i").test(conditions),
        );
      const telling = choices.map((list) => list.filter(isTelling)).filter((list) => list.length > 0);
      const combined = telling.length > 1 ? combinations(telling, MAX_VARIANTS) : [];
      variants = [{}, ...choices.flat(), ...combined.map((picked) => Object.assign({}, ...picked))];
      this.#variants.set(table, variants);
    }
    return variants;
  }

  /**
   * Tries `write` with other values for the columns of each constraint that it breaks. `fixed` columns stay.
   * `spare` has further values to try, such as another person for a link.
   */
  solve(
    table: Relation,
    start: Values,
    fixed: string[],
    write: (values: Values) => Outcome,
    spare: Values[] = [],
  ): Outcome {
    let values = start;
    let outcome = write(values);
    const met = new Set<string>();
    while (outcome.error && met.size < 12) {
      const failure = outcome.error;
      const columns = this.#culprits(table, failure).filter(
        ({ name, generated }) => !generated && !fixed.includes(name),
      );
      if (columns.length === 0) {
        return outcome;
      }
      met.add(nameOf(failure));
      const choices = columns.map((column) => this.#alternatives(table, column, values, spare));
      const attempts = combinations(choices, fixed.length > 0 && spare.length === 0 ? 16 : 250);
      const solved = attempts.slice(1).some((picked) => {
        const change = Object.fromEntries(columns.map(({ name }, place) => [name, picked[place]]));
        const next = write({ ...values, ...change });
        // Another constraint may object next, but the value must be of the right type and break none that was met.
        if (next.error && (met.has(nameOf(next.error)) || /^22|23503/.test(next.error.code))) {
          return false;
        }
        [values, outcome] = [{ ...values, ...change }, next];
        return true;
      });
      if (!solved) {
        return outcome;
      }
    }
    if (!outcome.error && spare.length > 0 && values !== start && !this.#solutions.has(table)) {
      this.#remember(table, values, start);
    }
    return outcome;
  }

  #remember(table: Relation, solved: Values, start: Values): void {
    const varying = this.#model.constrainedColumns(table);
    const checked = table.checks.flatMap(({ columns }) => (columns.length > 1 ? columns : []));
    const isKept = (name: string): boolean =>
      !varying.includes(name) && (solved[name] !== start[name] || checked.includes(name));
    this.#solutions.set(table, Object.fromEntries(Object.entries(solved).filter(([name]) => isKept(name))));
  }

  #culprits(table: Relation, { code, constraint, column, context }: Failure): Column[] {
    let names: string[] = [];
    if (code === "23502") {
      names = [column];
    } else if (code === "23505" || code === "23P01") {
      names = table.indexes.find(({ name }) => name === constraint)?.columns ?? [];
    } else if (code === "23514") {
      names = table.checks.find(({ name }) => name === constraint)?.columns ?? [
        ...wordsIn(constraint ? "" : `${table.partitioning} ${table.bounds}`),
      ];
    } else if (code === "22003") {
      names = table.columns
        .filter(({ type }) => /^(numeric|smallint|integer)/.test(type))
        .map(({ name }) => name);
    }
    const triggers = this.#model.mentions.ofTriggers(table);
    if (
      names.length === 0 &&
      /^2[12]/.test(code) &&
      triggers.routines.some(({ name }) => context.includes(`${name}()`))
    ) {
      // The trigger can't digest some value that it reads.
      const linked = this.#model.linkedColumns(table);
      names = [...wordsIn(triggers.text.match(/(?<=\bnew\.)"?\w+"?/gi)?.join(" ") ?? "")].filter(
        (name) => !linked.includes(name),
      );
    }
    const sources = table.columns.filter(({ name, generated }) => generated && names.includes(name));
    const all = [...names, ...wordsIn(sources.map((source) => source.default).join())];
    return table.columns.filter(({ name }) => all.includes(name));
  }

  #alternatives(table: Relation, column: Column, values: Values, spare: Values[]): Values[string][] {
    const linked = this.#model.linkedColumns(table).includes(column.name);
    const samples = linked
      ? spare.map((other) => other[column.name]).filter((value) => value !== undefined)
      : this.#plainFirst(table, this.#samples(table, column, `spare ${this.#serial++}`)).filter((value) =>
          this.#isValid(table, column, value),
        );
    const siblings = linked
      ? []
      : table.columns.filter(({ type }) => type === column.type).map(({ name }) => values[name]);
    const nothing = column.notNull || (linked && spare.length === 0) ? [] : [null];
    return [
      ...new Set([
        values[column.name],
        ...nothing,
        ...samples.slice(0, 10),
        ...siblings.filter(Boolean).slice(0, 3),
      ]),
    ];
  }

  /** Values that no policy names come first, so that nobody becomes an administrator by accident. */
  #plainFirst(table: Relation, values: string[]): string[] {
    const named = literalsIn(this.#model.conditions(table));
    const weight = (value: string): number =>
      Number(named.includes(value) || HIGH_RANK.test(value)) + Number(TOP_RANK.test(value));
    return values.toSorted((a, b) => weight(a) - weight(b));
  }

  #samples(table: Relation, column: Column, seed: string, hints = ""): string[] {
    const checks = table.checks
      .filter(({ columns }) => columns.includes(column.name))
      .map(({ expression }) => expression);
    const bounds = [table.partitioning, table.bounds ?? ""].filter((text) => text.includes(column.name));
    return sampleValues(this.#model.catalog, column, seed, [hints, ...checks, ...bounds].join("\n"));
  }

  #isValid(table: Relation, column: Column, value: string): boolean {
    const checks = table.checks.filter(({ columns }) => `${columns}` === column.name);
    if (checks.length === 0 && /^(text|uuid|boolean)$/.test(column.type)) {
      return true;
    }
    if (value.length > Number(/^character[a-z ]*\((\d+)\)$/.exec(column.type)?.[1] ?? value.length)) {
      return false;
    }
    const name = identifier(column.name);
    const condition = checks.map(({ expression }) => `(${expression})`).join(" and ") || "true";
    const sql = `select (${condition}) is not false from (select ${literal(value)}::${column.type} as ${name}) sample
      where ${name}::text is not null`;
    const valid = this.#validity.get(sql) ?? /^t/.test(this.#shadow.read(ADMIN, sql).rows[0] ?? "");
    this.#validity.set(sql, valid);
    return valid;
  }
}

function nameOf({ code, constraint, column }: Failure): string {
  return `${code} ${constraint} ${column}`;
}
