import type { Catalog, Column, Relation, Routine } from "../catalog/catalog.ts";
import { literalsIn, Mentions, wordsIn } from "../catalog/mentions.ts";
import { literal } from "../sql/quote.ts";
import { findLinks, isUniqueOn, type Link, primaryKey } from "./links.ts";

const USES_STORED_ROWS = /(?<!distinct\s)\bfrom\s|\bupdate\s+(\S+\s+){0,3}set\b|\bmerge\s+into\b/i;

const WRITES = /\b(insert|update|delete|merge|truncate|execute|(create|update)_secret)\b/i;
export const SENDS_REQUEST = /\bhttp(_[a-z]+)?"?\s*\(/i;

const models = new WeakMap<Catalog, Model>();

export function modelOf(catalog: Catalog): Model {
  const model = models.get(catalog) ?? new Model(catalog);
  models.set(catalog, model);
  return model;
}

/** What the schema says about who rows belong to, and which rows decide access to others. */
export class Model {
  readonly catalog: Catalog;
  readonly mentions: Mentions;
  /** The app's tables, parents first. */
  readonly tables: Relation[];
  readonly users: Relation;
  readonly objects: Relation;
  readonly buckets: Relation;
  readonly #links: Map<Relation, Link[]>;
  readonly #trusted = new Set<Relation>();
  readonly #conditions = new Map<Relation, Set<string>>();
  readonly #writes = new Map<Routine, boolean>();
  readonly #watched = new Map<Relation, Column[]>();
  readonly #groups = new Set<Relation>();

  /** `probed` narrows {@link tables}. `formerly` has conditions that no longer stand, and whose rows are still wanted. */
  constructor(catalog: Catalog, probed?: Set<string>, formerly: Relation[] = []) {
    this.catalog = catalog;
    this.mentions = new Mentions(catalog);
    this.#links = findLinks(catalog, this.mentions);
    this.users = this.#platform("auth.users");
    this.objects = this.#platform("storage.objects");
    this.buckets = this.#platform("storage.buckets");
    this.tables = this.#parentsFirst(
      catalog.relations.filter((each) => each.kind === "table" && !each.platform),
    );
    for (const relation of catalog.relations) {
      const policies = this.mentions.ofPolicies(relation);
      this.#note([relation, ...policies.tables], policies.text);
      for (const table of policies.tables) {
        this.#trusted.add(table);
      }
      const view = this.mentions.closure(relation.definition);
      this.#note(view.tables, conditionsIn(view.text));
    }
    for (const routine of catalog.routines.filter(
      ({ definer, returns }) => definer && returns !== "trigger",
    )) {
      const closure = this.mentions.ofRoutine(routine);
      this.#note(closure.tables, conditionsIn(closure.text));
    }
    for (const { label, policies, definition } of formerly) {
      const view = this.mentions.closure(definition);
      const text = [...policies.map((policy) => policy.text), conditionsIn(view.text)].join("\n");
      this.#note([...this.tables.filter((table) => table.label === label), ...view.tables], text);
    }
    for (const table of this.tables.filter((each) => this.hasPrivilegedTriggers(each))) {
      const { text } = this.mentions.ofTriggers(table);
      const tests = text.match(/\b(?:if|elsif|when)\b[^;]*?(?=\bthen\b|\bexecute\b)/gis) ?? [];
      this.#note([table], tests.filter((test) => /\bnew\./i.test(test)).join("\n"));
    }
    this.#noteCopiedClaims();
    for (const table of this.tables.filter((each) => this.isTrusted(each) && this.people(each).length > 0)) {
      // An optional pointer that no condition reads, such as a request's brand, puts nobody in a group.
      const asked = wordsIn(this.conditions(table));
      const isTie = ({ kind, nullable, columns }: Link): boolean =>
        kind === "parent" && (!nullable || columns.some((name) => asked.has(name)));
      for (const { parent } of this.links(table).filter(isTie)) {
        this.#groups.add(parent ?? table);
      }
    }
    this.tables = this.tables.filter(({ label }) => probed?.has(label) ?? true);
  }

  links(table: Relation): Link[] {
    return this.#links.get(table) ?? [];
  }

  linkedColumns(table: Relation): string[] {
    return this.links(table).flatMap(({ columns }) => columns);
  }

  /** Columns whose values can't be copied from row to row: links and unique keys. */
  constrainedColumns(table: Relation): string[] {
    const keys = table.indexes.filter(({ unique }) => unique).flatMap(({ columns }) => columns);
    return [...this.linkedColumns(table), ...keys];
  }

  people(table: Relation): Link[] {
    return this.links(table).filter(({ kind }) => kind === "person");
  }

  /** Some policy looks into this table. */
  isTrusted(table: Relation): boolean {
    return this.#trusted.has(table);
  }

  /** People are tied to its rows by a table that policies trust: a team, a room. */
  isGroup(table: Relation): boolean {
    return this.#groups.has(table);
  }

  /** One row for each person. */
  isProfile(table: Relation): boolean {
    return this.people(table).some((link) => isUniqueOn(table, link.columns));
  }

  /** A profile by whose key other tables name a person. */
  namesPeople(table: Relation): boolean {
    return (
      this.isProfile(table) &&
      this.tables.some((other) => this.people(other).some(({ parent }) => parent === table))
    );
  }

  /** The links that make a row somebody's. A pointer to a lookup table doesn't. */
  owningLinks(table: Relation, seen = new Set([table])): Link[] {
    return this.links(table).filter(({ kind, parent }) => {
      if (kind !== "parent" || !parent) {
        return true;
      }
      return (
        this.isGroup(parent) ||
        (!seen.has(parent) && this.owningLinks(parent, new Set([...seen, parent])).length > 0)
      );
    });
  }

  /** The SQL that decides on this table's rows: policies, and the conditions of views and functions. */
  conditions(table: Relation): string {
    return [...(this.#conditions.get(table) ?? [])].join("\n");
  }

  /** Plain columns that a condition mentions. */
  watchedColumns(table: Relation): Column[] {
    const columns = this.#watched.get(table) ?? this.#findWatched(table);
    this.#watched.set(table, columns);
    return columns;
  }

  #findWatched(table: Relation): Column[] {
    const words = wordsIn(this.conditions(table));
    const linked = this.linkedColumns(table);
    const isSerial = ({ name, identity, default: given }: Column): boolean =>
      `${primaryKey(table)}` === name && (name === "id" || identity !== "" || given !== null);
    return table.columns.filter(
      (column) =>
        words.has(column.name) && !column.generated && !linked.includes(column.name) && !isSerial(column),
    );
  }

  /** The tables whose rows can change what these tables' policies allow. */
  consultedBy(tables: Relation[]): Set<Relation> {
    const consulted = new Set(tables.flatMap((table) => this.mentions.ofPolicies(table).tables));
    for (const table of consulted) {
      for (const further of this.mentions.ofPolicies(table).tables) {
        consulted.add(further);
      }
    }
    return consulted;
  }

  /** A rule or a definer's trigger reaches other tables with rights that the writer doesn't have. */
  hasPrivilegedTriggers(table: Relation): boolean {
    const { routines, tables } = this.mentions.ofTriggers(table);
    const isPrivileged =
      routines.some(({ definer }) => definer) ||
      table.triggers.some((text) => text.startsWith("CREATE RULE"));
    const chain = this.withTriggered([table]);
    // A trigger that only appends to a log touches no stored row and opens no door.
    const matters = chain.some(
      (each) =>
        (each !== table && this.isTrusted(each)) ||
        USES_STORED_ROWS.test(this.mentions.ofTriggers(each).text),
    );
    return isPrivileged && matters && tables.some((other) => other !== table);
  }

  tablesUsedBy(routine: Routine): Relation[] {
    const { tables, dynamic } = this.mentions.ofRoutine(routine);
    return dynamic ? [...new Set([...tables, ...this.tables, this.users])] : tables;
  }

  mayWrite(routine: Routine): boolean {
    const writes = this.#writes.get(routine) ?? WRITES.test(this.mentions.ofRoutine(routine).text);
    this.#writes.set(routine, writes);
    return writes;
  }

  /** These tables, and those that their triggers may write. */
  withTriggered(tables: Relation[]): Relation[] {
    const reached = new Set(tables);
    for (const table of reached) {
      for (const further of this.mentions.ofTriggers(table).tables) {
        reached.add(further);
      }
    }
    return [...reached];
  }

  /** A column that a trigger copies into app_metadata decides whatever the policies ask of that claim. */
  #noteCopiedClaims(): void {
    for (const table of this.tables) {
      const statements =
        this.mentions.ofTriggers(table).text.match(/\bset\s+raw_app_meta_data\b[^;]*/gi) ?? [];
      const copied = statements.flatMap((sql) => sql.split(/\bwhere\b/i)[0]?.match(/\bnew\."?\w+"?/gi) ?? []);
      const asking = (copied.length > 0 ? this.catalog.relations : [])
        .flatMap(({ policies }) => policies.map(({ text }) => this.mentions.closure(text).text))
        .filter((text) => /app_meta_?data/.test(text));
      const values = literalsIn(asking.join("\n").replace(/->>?\s*'[^']*'/g, ""));
      for (const column of copied) {
        this.#note([table], values.map((value) => `${column} = ${literal(value).slice(1)}`).join("\n"));
      }
    }
  }

  #note(tables: Relation[], text: string): void {
    for (const table of tables) {
      this.#conditions.set(table, (this.#conditions.get(table) ?? new Set<string>()).add(text));
    }
  }

  #platform(label: string): Relation {
    const relation = this.catalog.relations.find((each) => each.label === label);
    if (!relation) {
      throw new Error(`${label} is gone`);
    }
    return relation;
  }

  #parentsFirst(tables: Relation[]): Relation[] {
    const ordered = new Set<Relation>();
    const entered = new Set<Relation>();
    const needs = (table: Relation, ancestor: Relation, seen = new Set<Relation>()): boolean =>
      this.links(table).some(
        ({ parent, nullable }) =>
          parent &&
          !nullable &&
          !seen.has(parent) &&
          (parent === ancestor || needs(parent, ancestor, seen.add(parent))),
      );
    const visit = (table: Relation): void => {
      if (table.platform || entered.has(table)) {
        return;
      }
      entered.add(table);
      for (const { parent, nullable } of this.links(table)) {
        // A cycle is cut at a link that may be null.
        if (parent && !(nullable && [...entered].some((open) => !ordered.has(open) && needs(parent, open)))) {
          visit(parent);
        }
      }
      ordered.add(table);
    };
    tables.forEach(visit);
    return [...ordered];
  }
}

export function conditionsIn(text: string): string {
  return (
    text.match(/\b(?:where|if|having)\b[^;]*?(?=;|\bthen\b|\border by\b|\bgroup by\b|$)/gis) ?? []
  ).join("\n");
}
