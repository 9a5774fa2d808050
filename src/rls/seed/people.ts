import { randomUUID } from "node:crypto";
import type { Relation } from "../catalog/catalog.ts";
import { literalsIn } from "../catalog/mentions.ts";
import { ADMIN, type Caller, type Failure, type Shadow } from "../shadow/shadow.ts";
import { literal } from "../sql/quote.ts";
import { type Link, PART } from "./links.ts";
import type { Model } from "./model.ts";
import { insertSql, type Values } from "./rows.ts";
import { arrayOf, sampleValues } from "./values.ts";

export type Metadata = Record<string, unknown>;

/** Someone who sends queries, with the rows that are theirs. */
export interface Person {
  /** As findings name them. */
  name: string;
  /** Null for a visitor. */
  id: string | null;
  email: string;
  caller: Caller;
  /** Their main row in each table. */
  rows: Map<Relation, Values>;
  /** The other party in rows that name two people. */
  partner?: Person;
}

export function visitor(): Person {
  const caller: Caller = { role: "anon", claims: { role: "anon" } };
  return { name: "a visitor", id: null, email: "visitor@example.com", caller, rows: new Map() };
}

/** Signs up the way Supabase Auth does, by an insert that sets off the app's triggers. */
export function signUp(
  shadow: Shadow,
  model: Model,
  name: string,
  rank: number,
  metadata?: Metadata,
  mailbox = "",
): Person & { failure?: Failure } {
  // Ids are random so that SQL can't recognise them, and ordered for checks such as `user_1 < user_2`.
  const id = rank.toString(16) + randomUUID().slice(1);
  const email = `u${id.slice(0, 8)}${mailbox}@${id.slice(-6)}.example`;
  const insert = (data: Metadata, triggers: boolean): Failure | undefined => {
    const values = {
      id,
      email,
      aud: "authenticated",
      role: "authenticated",
      email_confirmed_at: "now",
      raw_app_meta_data: '{"provider": "email", "providers": ["email"]}',
      raw_user_meta_data: JSON.stringify(data),
    };
    return shadow.write(ADMIN, insertSql(model.users, values), triggers).error;
  };
  const keys = metadataKeys(model.mentions.ofTriggers(model.users).text);
  const filled = (wanted: RegExp): Metadata =>
    Object.fromEntries(keys.filter((key) => wanted.test(key)).map((key) => [key, `u${id.slice(0, 8)}`]));
  let failure: Failure | undefined;
  for (const form of [{}, filled(/name|handle/i), filled(/./)]) {
    failure = insert({ ...form, ...metadata }, true);
    if (!failure) {
      break;
    }
  }
  if (failure) {
    insert(metadata ?? {}, false);
  }
  const person: Person = { name, id, email, caller: { role: "authenticated", claims: {} }, rows: new Map() };
  person.rows.set(model.users, { id, email });
  return { ...withFreshToken(shadow, person), failure };
}

/** The same person with the claims that a new access token would carry. */
export function withFreshToken(shadow: Shadow, person: Person): Person {
  const [stored] = shadow.read(
    ADMIN,
    `select json_build_object('email', email, 'user_metadata', raw_user_meta_data, 'app_metadata', raw_app_meta_data)
     from auth.users where id = ${literal(person.id)}`,
  ).rows;
  const standard = {
    sub: person.id,
    role: "authenticated",
    aud: "authenticated",
    aal: "aal2",
    is_anonymous: false,
  };
  return stored ? withClaims(person, { ...standard, ...(JSON.parse(stored) as Metadata) }) : person;
}

/** The same person with the claims that the app's access token hook would add. */
export function withHookClaims(shadow: Shadow, model: Model, person: Person): Person {
  const hook = model.mentions.tokenHook;
  const event = literal(JSON.stringify({ user_id: person.id, claims: person.caller.claims }));
  const [claims] = hook ? shadow.read(ADMIN, `select ${hook.sql}(${event}) -> 'claims'`).rows : [];
  return claims ? withClaims(person, JSON.parse(claims) as Metadata) : person;
}

export function withClaims(person: Person, claims: Metadata): Person {
  return { ...person, caller: { ...person.caller, claims: { ...person.caller.claims, ...claims } } };
}

/** The keys that SQL reads out of JSON documents. */
export function metadataKeys(text: string): string[] {
  const reads = text.match(/(?:->>?|#>>?|\?|\[)\s*'[^']*'/g) ?? [];
  return literalsIn(reads.join(" ")).filter(
    (key) => /^[\w -]+$/.test(key) && !/^(user|app)_metadata$/.test(key),
  );
}

/** The values that point a link at a person or at their row. Undefined if they have nothing to point at. */
export function pointAt(model: Model, table: Relation, link: Link, person: Person): Values | undefined {
  const [name = ""] = link.columns;
  if (link.parent) {
    const parent = person.rows.get(link.parent);
    return (
      parent &&
      Object.fromEntries(
        link.columns.map((column, place) => [column, parent[link.parentColumns[place] ?? ""]]),
      )
    );
  }
  const column = table.columns.find((each) => each.name === name);
  if (person.id === null || !column) {
    return undefined;
  }
  if (link.kind === "group") {
    return { [name]: sampleValues(model.catalog, column, person.id, "")[0] };
  }
  return { [name]: { id: person.id, email: person.email, ids: arrayOf([person.id]) }[link.spelling] };
}

/** The links of a person's own row: they are its author and owner, and their partner is any other party. */
export function ownLinks(model: Model, table: Relation, person: Person): Values {
  const values: Values = {};
  const [main] = model.people(table);
  for (const link of model.links(table)) {
    const isOtherParty =
      link.kind === "person" &&
      link !== main &&
      link.part > PART.stamp &&
      !link.isWriter &&
      link.spelling !== "email";
    const target =
      link.parent === table
        ? undefined
        : pointAt(model, table, link, (isOtherParty && person.partner) || person);
    Object.assign(values, target ?? (link.nullable ? unlinked(link) : {}));
  }
  return values;
}

export function unlinked(link: Link): Values {
  return Object.fromEntries(link.columns.map((column) => [column, null]));
}

export function pointsAt(model: Model, table: Relation, link: Link, values: Values, person: Person): boolean {
  const target = pointAt(model, table, link, person);
  if (target && link.spelling === "ids") {
    return values[link.columns[0] ?? ""]?.includes(person.id ?? "") ?? false;
  }
  return (
    target !== undefined &&
    link.columns.every((column) => values[column] != null && values[column] === target[column])
  );
}
