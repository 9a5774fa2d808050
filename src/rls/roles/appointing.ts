import type { Relation } from "../catalog/catalog.ts";
import { type Link, PART } from "../seed/links.ts";
import type { Model } from "../seed/model.ts";
import { identifier, literal } from "../sql/quote.ts";
import { HOLDER, PEER } from "./description.ts";

/** SQL expressions by column. */
export type Cells = Record<string, string>;

/** The link that says whom a row is about, and not who granted it. */
export function subjectOf(model: Model, table: Relation): Link | undefined {
  const people = model.people(table).filter(({ spelling }) => spelling !== "ids");
  return people.find(({ part }) => part === PART.owner) ?? people[0];
}

/** The links that put a row in a group. */
export function groupLinks(model: Model, table: Relation): Link[] {
  return model
    .owningLinks(table)
    .filter(({ kind, parent, columns }) => kind !== "person" && parent !== table && columns.length === 1);
}

/** What a link holds where it names the user with this id, in any database. */
export function personCell(model: Model, link: Link, id: string): string {
  const { parent, parentColumns, spelling } = link;
  const profile = parent && !parent.platform ? model.people(parent)[0] : undefined;
  if (parent && profile && `${profile.columns}` !== `${parentColumns}`) {
    const where = `${identifier(`${profile.columns}`)} = ${personCell(model, profile, id)}`;
    return `(select ${identifier(`${parentColumns}`)} from ${parent.sql} where ${where} limit 1)`;
  }
  return spelling === "email" ? addressCell(id) : `'${id}'`;
}

export function addressCell(id: string): string {
  return `(select email from auth.users where id = '${id}')`;
}

/** The group that {@link PEER} is in or runs, or else any. */
export function groupCell(model: Model, table: Relation, member: Link, group: Link): string {
  const first = (column: string, from: Relation, link?: Link): string => {
    const where = link ? ` where ${identifier(`${link.columns}`)} = ${personCell(model, link, PEER)}` : "";
    return `(select ${identifier(column)} from ${from.sql}${where} limit 1)`;
  };
  const { parent, parentColumns, columns } = group;
  const founder = parent && subjectOf(model, parent);
  const ways = [
    first(`${columns}`, table, member),
    ...(parent && founder ? [first(`${parentColumns}`, parent, founder)] : []),
    parent ? first(`${parentColumns}`, parent) : first(`${columns}`, table),
  ];
  return `coalesce(${ways.join(", ")})`;
}

/** PL/pgSQL that gives the row with this `key` the `wanted` cells, or adds one with the `rest` too. */
export function upsert(table: Relation, key: Cells, wanted: Cells, rest: Cells): string {
  const pairs = (cells: Cells): string[] =>
    Object.entries(cells).map(([name, cell]) => `${identifier(name)} = ${cell}`);
  const rows = (cells: Cells): string => `from ${table.sql} where ${pairs(cells).join(" and ")}`;
  const all = { ...rest, ...key, ...wanted };
  const known = Object.values(key).map((cell) => `${cell} is not null`);
  const insert = `if ${known.join(" and ")} then
    insert into ${table.sql} (${Object.keys(all).map(identifier)}) values (${Object.values(all)}); end if;`;
  const update = `update ${table.sql} set ${pairs(wanted)} where ctid = (select ctid ${rows(key)} limit 1);`;
  const write = pairs(wanted).length > 0 ? `${update} if not found then ${insert} end if;` : insert;
  return `if not exists (select ${rows({ ...key, ...wanted })}) then ${write} end if;`;
}

export function claimSql(key: string, value: unknown): string {
  const claim = literal(JSON.stringify({ [key]: value }));
  return `update auth.users set raw_app_meta_data = coalesce(raw_app_meta_data, '{}') || ${claim}::jsonb where id = '${HOLDER}';`;
}

export function addressSql(address: string): string {
  return `update auth.users set email = ${literal(address)} where id = '${HOLDER}';`;
}
