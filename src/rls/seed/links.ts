import { type Catalog, type Column, type Relation, typeOf } from "../catalog/catalog.ts";
import type { Mentions } from "../catalog/mentions.ts";
import {
  ADDRESSEE,
  AUTHOR,
  GROUP,
  KNOWABLE,
  MAIL,
  OWNER,
  PAYER,
  PERSON,
  PROFILES,
  PURCHASE,
  SECRET,
  SELLER,
  STAMP,
} from "../names.ts";
import { comparedWithCaller } from "../sql/branches.ts";

/** Columns that tie a row to a person, to a parent row, or to a group that has no table. */
export interface Link {
  kind: "person" | "parent" | "group";
  columns: string[];
  parent?: Relation;
  parentColumns: string[];
  /** How a column with no parent spells a person. */
  spelling: "id" | "email" | "ids";
  /** What the name says about the person: lower is nearer to "wrote this row". */
  part: number;
  nullable: boolean;
  /** Its default is whoever writes the row. */
  isWriter: boolean;
}

export const PART = { author: 0, owner: 1, stamp: 2, neutral: 3, addressee: 4 } as const;

const PART_NAMES: [number, RegExp][] = [
  [PART.author, AUTHOR],
  [PART.addressee, ADDRESSEE],
  [PART.owner, OWNER],
  [PART.stamp, STAMP],
];

/** The links of every table. A foreign key to a profile, at any distance from `auth.users`, names a person. */
export function findLinks(catalog: Catalog, mentions: Mentions): Map<Relation, Link[]> {
  const tables = catalog.relations.filter((relation) => relation.kind === "table");
  const links = new Map(
    tables.map((table) => [table, table.platform ? [] : linksOf(table, tables, catalog, mentions)]),
  );
  const isPerson = (table: Relation, key: string[]): boolean =>
    table.label === "auth.users" ||
    (links.get(table) ?? []).some(
      (link) =>
        link.kind === "person" &&
        (`${link.columns}` === `${key}` || (PROFILES.test(table.name) && isUniqueOn(table, link.columns))),
    );
  for (let changed = true; changed; ) {
    changed = false;
    for (const link of [...links.values()].flat()) {
      if (
        link.kind === "parent" &&
        link.parent &&
        link.columns.length === 1 &&
        isPerson(link.parent, link.parentColumns)
      ) {
        link.kind = "person";
        changed = true;
      }
    }
  }
  for (const [table, list] of links) {
    partsOfOpenOrder(
      table,
      list.filter(({ kind }) => kind === "person"),
    );
    // Composite keys come first, so that a person's own column has the last word on a shared value.
    list.sort((a, b) => b.columns.length - a.columns.length || a.part - b.part);
  }
  return links;
}

/** In an order that anyone may place, the link that names its customer. */
export function payerOfOpenOrder({ name, policies }: Relation, people: Link[]): Link | undefined {
  const isOpen = policies.some(({ command, check }) => command === "insert" && check === "true");
  return isOpen && PURCHASE.test(name) ? people.find(({ columns }) => PAYER.test(`${columns}`)) : undefined;
}

/** Such an order is written by its customer, to whoever else it names. */
function partsOfOpenOrder(table: Relation, people: Link[]): void {
  const payer = payerOfOpenOrder(table, people);
  for (const link of payer ? people : []) {
    const isSellers = SELLER.test(`${link.columns}`) ? link.part !== PART.stamp : link.part === PART.neutral;
    link.part = link === payer ? PART.author : isSellers ? PART.addressee : link.part;
  }
}

export function isSecret({ name, isKey, default: given }: Column): boolean {
  return (
    SECRET.test(name) || (/random|nanoid|uuid_generate/.test(given ?? "") && !isKey && !KNOWABLE.test(name))
  );
}

export function isUniqueOn(table: Relation, columns: string[]): boolean {
  return table.indexes.some((index) => index.unique && !index.partial && `${index.columns}` === `${columns}`);
}

export function primaryKey(table: Relation): string[] {
  return table.indexes.find((index) => index.primary)?.columns ?? [];
}

function linksOf(table: Relation, tables: Relation[], catalog: Catalog, mentions: Mentions): Link[] {
  const link = (kind: Link["kind"], columns: string[], rest: Partial<Link> = {}): Link => ({
    kind,
    columns,
    parentColumns: [],
    spelling: "id",
    part: PART_NAMES.find(([, pattern]) => pattern.test(columns[0] ?? ""))?.[0] ?? PART.neutral,
    nullable: table.columns.every((column) => !column.notNull || !columns.includes(column.name)),
    isWriter: table.columns.some(
      (column) => `${columns}` === column.name && /auth\.uid\(\)/.test(column.default ?? ""),
    ),
    ...rest,
  });
  // A history may add the same foreign key twice.
  const keys = new Map(table.foreignKeys.map((key) => [`${key.columns} ${key.parent}`, key]));
  const links = [...keys.values()].map(({ columns, parent, parentColumns }) =>
    link("parent", columns, { parent: tables.find((candidate) => candidate.sql === parent), parentColumns }),
  );
  const policies = mentions.ofPolicies(table);
  const conditions = new Set(table.policies.flatMap(({ using, check }) => [using ?? [], check ?? []].flat()));
  const compared = [...conditions].flatMap(comparedWithCaller);
  for (const column of table.columns) {
    if (column.generated || links.some(({ columns }) => `${columns}` === column.name)) {
      continue;
    }
    const type = typeOf(catalog, column.typeId);
    const holdsId = type.name === "uuid" || type.category === "S";
    const isComparedBy = (kind: string): boolean =>
      compared.some(({ column: name, by }) => name === column.name && by === kind);
    const columns = [column.name];
    if (isComparedBy("id") && (holdsId || type.category === "A")) {
      links.push(link("person", columns, holdsId ? {} : { spelling: "ids", part: PART.neutral }));
    } else if (holdsId && (PERSON.test(column.name) || /auth\.uid\(\)/.test(column.default ?? ""))) {
      links.push(link("person", columns));
    } else if (
      type.category === "S" &&
      (isComparedBy("email") || isLookedUpByAddress(column, table, mentions))
    ) {
      links.push(link("person", columns, { spelling: "email", part: PART.addressee }));
    } else if (
      (/._?id$/i.test(column.name) ||
        (type.name === "uuid" && !column.isKey && parentByUse(column, table, mentions))) &&
      !links.some((other) => other.columns.includes(column.name))
    ) {
      const parent = parentByName(column, table, tables) ?? parentByUse(column, table, mentions);
      if (parent) {
        links.push(link("parent", columns, { parent, parentColumns: primaryKey(parent) }));
      } else if (GROUP.test(column.name) || (policies.words.has(column.name) && /_id$/.test(column.name))) {
        links.push(link("group", columns));
      }
    }
  }
  return links;
}

/** A policy finds the caller's row by matching the column with their address, in a subquery or a function. */
function isLookedUpByAddress({ name }: Column, table: Relation, mentions: Mentions): boolean {
  const isAccount = table.foreignKeys.some(
    ({ parent, columns }) => parent === "auth.users" && isUniqueOn(table, columns),
  );
  if (!MAIL.test(name) || isAccount) {
    return false;
  }
  const own = `\\b${name.replace(/\W/g, ".")}\\b`;
  const match = new RegExp(
    `${own}[\\s)]*=[^=]{0,40}email|email[^=]{0,12}=[\\s(]*(lower\\()?(\\w+\\.)?${own}`,
    "i",
  );
  const lookups = mentions
    .ofPolicies(table)
    .routines.flatMap(({ body }) => body.split(";"))
    .filter((sql) => mentions.relationsIn(sql).includes(table));
  return [...table.policies.map(({ text }) => text), ...lookups].some(
    (sql) => /auth\.(uid|email|jwt)\(/.test(sql) && match.test(sql),
  );
}

/** The table whose key a trigger or rule compares with the column. */
function parentByUse(column: Column, table: Relation, mentions: Mentions): Relation | undefined {
  const { text } = mentions.ofTriggers(table);
  const pattern = new RegExp(`\\b(\\w+) = (?:new|old)\\.${column.name.replace(/\W/g, ".")}\\b`, "i");
  const use = text.split(";").find((statement) => pattern.test(statement)) ?? "";
  const key = pattern.exec(use)?.[1];
  return mentions
    .relationsIn(use)
    .findLast((other) => other !== table && !other.platform && `${primaryKey(other)}` === key);
}

function parentByName(column: Column, table: Relation, tables: Relation[]): Relation | undefined {
  const stem = column.name.replace(/_?id$/i, "").toLowerCase();
  const names = [stem, `${stem}s`, `${stem}es`, stem.replace(/y$/, "ies")];
  return tables.find((candidate) => {
    const key = candidate.columns.find(({ name }) => name === `${primaryKey(candidate)}`);
    return (
      candidate !== table &&
      !candidate.platform &&
      names.includes(candidate.name.toLowerCase()) &&
      key?.type === column.type
    );
  });
}
