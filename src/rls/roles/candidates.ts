import { type Column, type Relation, typeOf } from "../catalog/catalog.ts";
import { literalsIn } from "../catalog/mentions.ts";
import { ADMINISTRATOR, MAIL, ROLE_COLUMN, ROLE_LIST } from "../names.ts";
import type { Scene } from "../probe/scene.ts";
import { isSecret } from "../seed/links.ts";
import type { Model } from "../seed/model.ts";
import { metadataKeys } from "../seed/people.ts";
import { readRows, type Values } from "../seed/rows.ts";
import { listedValues } from "../seed/values.ts";
import { identifier, literal } from "../sql/quote.ts";
import {
  addressCell,
  addressSql,
  type Cells,
  claimSql,
  groupCell,
  groupLinks,
  personCell,
  subjectOf,
  upsert,
} from "./appointing.ts";
import { type AppRole, HOLDER } from "./description.ts";

const MAX_FORMS = 24;

/** Something that a user could be given. It is a role if policies then answer differently. */
export interface Candidate extends Pick<AppRole, "name" | "storedIn" | "sql"> {
  table: Relation;
  /** What their row then holds. */
  values: Values;
  /** It is in a column or table that is named for roles, so the app's code may ask for it. */
  isCalledRole: boolean;
}

type Form = { values: Values; cells: Cells; name?: string; isCalledRole: boolean };

export function* tokenCandidates({ model }: Scene): Generator<Candidate> {
  const texts = model.catalog.relations.map((each) => model.mentions.ofPolicies(each).text);
  const plain = { table: model.users, isCalledRole: false };
  const claims = texts.filter((text) => /app_meta_?data/.test(text)).join("\n");
  const keys = metadataKeys(claims);
  const words = literalsIn(claims).filter(
    (word) => /^[a-z][\w -]*$/i.test(word) && !keys.includes(word) && !/_metadata$|^(true|false)$/.test(word),
  );
  for (const key of keys.slice(0, 4)) {
    for (const value of [true, ...words.slice(0, 8).flatMap((word) => [word, [word]])]) {
      const name = value === true ? flagName(key) : `${value}`;
      yield { ...plain, name, storedIn: "claim", values: { [key]: `${value}` }, sql: claimSql(key, value) };
    }
  }
  const addresses = literalsIn(texts.join("\n")).filter((word) => /^[\w.+%-]+@[\w.-]+$/.test(word));
  for (const email of addresses.slice(0, 4).map((pattern) => pattern.replace("%", "staff"))) {
    yield { ...plain, name: email, storedIn: "address", values: { email }, sql: addressSql(email) };
  }
}

/** Rows about one person that hold everywhere, or, `inGroups`, those that hold in user A's group. */
export function* rowCandidates(scene: Scene, inGroups: boolean): Generator<Candidate> {
  const { model } = scene;
  for (const table of model.tables) {
    const member = subjectOf(model, table);
    const address = table.columns.find(({ name }) => MAIL.test(name));
    const groups = groupLinks(model, table).filter(({ parent }) => !isLookup(scene, parent));
    const isAsked =
      model.isTrusted(table) ||
      ROLE_LIST.test(table.name) ||
      (model.isProfile(table) && table.columns.some(({ name }) => ROLE_COLUMN.test(name)));
    const isOptional = model.isProfile(table) || groups.every(({ nullable }) => nullable);
    const person = member ? { [`${member.columns}`]: personCell(model, member, HOLDER) } : undefined;
    const key = person ?? (address && { [address.name]: addressCell(HOLDER) });
    if (!key || !isAsked || !(inGroups ? member && groups.length > 0 : isOptional)) {
      continue;
    }
    const joined: Cells = Object.fromEntries(
      groups
        .filter(({ nullable }) => inGroups || !nullable)
        .flatMap((group) => (member ? [[`${group.columns}`, groupCell(model, table, member, group)]] : [])),
    );
    const isProfile = model.isProfile(table);
    const rest = { ...requiredCells(scene, table), ...joined };
    for (const { values, cells, name, isCalledRole } of formsOf(scene, table, inGroups)) {
      const sql = isProfile
        ? upsert(table, key, { ...(inGroups && joined), ...cells }, rest)
        : upsert(table, { ...key, ...joined }, cells, rest);
      const isColumn = isProfile && Object.keys(cells).length > 0 && !ROLE_LIST.test(table.name);
      const storedIn = inGroups ? "membership" : isColumn ? "column" : "table";
      yield { name: name ?? table.name.replace(/(?<!s)s$/, ""), storedIn, table, values, sql, isCalledRole };
    }
  }
}

/** The plain row first, then each value that could matter, then the rows of lookup tables such as `roles`. */
function formsOf(scene: Scene, table: Relation, inGroups: boolean): Form[] {
  const { model, maker } = scene;
  const columnOf = (wanted: string): Column | undefined => table.columns.find(({ name }) => name === wanted);
  const isStanding = ([name, value]: [string, Values[string]]): boolean => {
    const column = columnOf(name);
    return !!column && value !== null && !isSecret(column) && !MAIL.test(name) && column.type !== "uuid";
  };
  const listed = table.columns
    .filter(({ name }) => ROLE_COLUMN.test(name))
    .flatMap((column) =>
      listedValues(model.catalog, table, column).map((value) => ({ [column.name]: value })),
    );
  const variants = [{}, ...listed, ...maker.variants(table)].filter((each) =>
    Object.entries(each).every(isStanding),
  );
  const distinct = new Map<string, Values>(variants.map((values) => [JSON.stringify(values), values]));
  const forms = [...distinct.values()].slice(0, MAX_FORMS).map((values): Form => {
    const entries = Object.entries(values);
    const names = entries
      .toSorted(([a], [b]) => Number(ROLE_COLUMN.test(b)) - Number(ROLE_COLUMN.test(a)))
      .flatMap(([name, value]) => nameOf(model, columnOf(name), value ?? "") ?? []);
    return {
      values,
      cells: Object.fromEntries(entries.map(([name, value]) => [name, literal(value ?? null)])),
      name: names[0],
      isCalledRole:
        entries.length === 0
          ? ADMINISTRATOR.test(table.name.replace(/s$/, ""))
          : names.length > 0 &&
            listed.some((each) => JSON.stringify(each) === JSON.stringify(values)) &&
            (inGroups || model.isProfile(table) || groupLinks(model, table).length === 0),
    };
  });
  const lookups = lookupForms(scene, table);
  // A plain row would point at whichever row of the lookup comes first.
  return [...forms.slice(lookups.length > 0 ? 1 : 0), ...lookups];
}

function nameOf({ catalog }: Model, column: Column | undefined, value: string): string | undefined {
  const { category } = typeOf(catalog, column?.typeId ?? null);
  if (category === "B") {
    return value === "true" ? flagName(column?.name ?? "") : undefined;
  }
  return /[SEA]/.test(category) ? value.replace(/[{}"]/g, "") || undefined : undefined;
}

function flagName(name: string): string {
  return name.replace(/^is_?/, "");
}

/** A fixed list that policies look into, such as `roles`. */
function isLookup({ model, presets }: Scene, table: Relation | undefined): table is Relation {
  return !!table && presets.has(table) && model.isTrusted(table) && model.links(table).length === 0;
}

/** A lookup's row is found by its name, since its id may differ from one database to the next. */
function lookupForms(scene: Scene, table: Relation): Form[] {
  const { model, shadow } = scene;
  return model.links(table).flatMap(({ parent, columns, parentColumns }) => {
    const label = parent?.columns.find(({ typeId }) => /[SE]/.test(typeOf(model.catalog, typeId).category));
    if (!isLookup(scene, parent) || !label || columns.length > 1) {
      return [];
    }
    return readRows(shadow, parent)
      .slice(0, 8)
      .map(({ values }) => {
        const name = values[label.name] ?? "";
        const where = `${identifier(label.name)} = ${literal(name)}`;
        const cell = `(select ${identifier(`${parentColumns}`)} from ${parent.sql} where ${where} limit 1)`;
        const column = `${columns}`;
        return {
          values: { [column]: values[`${parentColumns}`] },
          cells: { [column]: cell },
          name,
          isCalledRole: false,
        };
      });
  });
}

/** For the columns that a new row can't do without. */
function requiredCells({ model, maker }: Scene, table: Relation): Cells {
  const plain = maker.plainValues(table, HOLDER, true);
  const cellOf = (column: Column): string => {
    const { name, type } = column;
    const link = model.links(table).find(({ columns }) => `${columns}` === name);
    const isUnique = table.indexes.some(({ unique, columns }) => unique && `${columns}` === name);
    const isFree = !table.checks.some(({ columns }) => columns.includes(name));
    if (link?.kind === "person") {
      return personCell(model, link, HOLDER);
    }
    if (link?.parent) {
      return `(select ${identifier(`${link.parentColumns}`)} from ${link.parent.sql} limit 1)`;
    }
    if (type === "text" && MAIL.test(name)) {
      return addressCell(HOLDER);
    }
    const isRandom = (isUnique && isFree && /^(text|uuid)$/.test(type)) || (link && type === "uuid");
    return isRandom ? "gen_random_uuid()" : literal(plain[name] ?? maker.plainValue(table, column, HOLDER));
  };
  const required = table.columns.filter(
    (column) =>
      column.notNull &&
      !column.generated &&
      !column.identity &&
      /^(auth\.uid\(\))?$/.test(column.default ?? ""),
  );
  return Object.fromEntries(required.map((column) => [column.name, cellOf(column)]));
}
