import type { Catalog, ForeignKey, Table } from "./catalog.ts";
import { nearName, RestError } from "./errors.ts";

/** The way from one table's row to the rows that are embedded in it. */
export type Relationship = { to: Table; isToOne: boolean } & (
  | {
      kind: "many-to-one" | "one-to-many" | "one-to-one";
      key: string;
      columns: [own: string, other: string][];
    }
  | { kind: "many-to-many"; own: ForeignKey; other: ForeignKey }
  | { kind: "computed"; name: string }
);

function computed({ functions, tables }: Catalog, from: Table): Relationship[] {
  return functions.flatMap(({ name, parameters, returnsTable, returnsOneRow }) => {
    const takesRow = parameters.length === 1 && parameters[0]?.table === from.id;
    const to = takesRow && [...tables.values()].find(({ id }) => id === returnsTable);
    return to ? [{ kind: "computed", name, to, isToOne: returnsOneRow }] : [];
  });
}

function declared({ foreignKeys }: Catalog, from: Table): Relationship[] {
  const outgoing = foreignKeys.filter((key) => key.from === from);
  const incoming = foreignKeys.filter((key) => key.to === from);
  // A junction is a table whose primary key holds both foreign keys.
  const isInPrimaryKey = (key: ForeignKey) =>
    key.columns.every(([name]) => key.from.primaryKey.includes(name));
  return [
    ...outgoing.map(
      ({ name, to, columns, isUnique }): Relationship => ({
        kind: isUnique ? "one-to-one" : "many-to-one",
        key: name,
        to,
        columns,
        isToOne: true,
      }),
    ),
    ...incoming.map(
      (key): Relationship => ({
        kind: key.isUnique ? "one-to-one" : "one-to-many",
        key: key.name,
        to: key.from,
        columns: key.columns.map(([theirs, own]) => [own, theirs]),
        isToOne: key.isUnique,
      }),
    ),
    ...incoming
      .filter((own) => !own.isUnique && isInPrimaryKey(own))
      .flatMap((own) =>
        foreignKeys
          .filter(
            (other) =>
              other.from === own.from && other.name !== own.name && !other.isUnique && isInPrimaryKey(other),
          )
          .map((other): Relationship => ({ kind: "many-to-many", own, other, to: other.to, isToOne: false })),
      ),
  ];
}

function matches(relationship: Relationship, from: Table, target: string, hint: string | undefined): boolean {
  const isTarget = relationship.to.name === target;
  if (relationship.kind === "computed") {
    return relationship.name === target;
  }
  if (relationship.kind === "many-to-many") {
    return (
      relationship.to !== from && isTarget && (hint === undefined || hint === relationship.own.from.name)
    );
  }
  const { kind, key, to, columns } = relationship;
  const [own, other] = columns.length === 1 ? (columns[0] ?? []) : [];
  if (to === from) {
    // A table's key to itself goes both ways: the table's name means the children, and the column the parent.
    const isChildren = kind === "one-to-many" && isTarget && (hint === undefined || hint === other);
    return isChildren || (kind === "many-to-one" && hint === undefined && target === own);
  }
  return hint === undefined
    ? isTarget || (!to.isView && [key, own].includes(target))
    : isTarget && [key, own, other].includes(hint);
}

function describe(from: Table, relationship: Relationship): { hint: string; text: string } {
  const list = (columns: [string, string][], side: 0 | 1) =>
    `(${columns.map((pair) => pair[side]).join(", ")})`;
  switch (relationship.kind) {
    case "computed":
      return { hint: "", text: relationship.name };
    case "many-to-many": {
      const keys = [relationship.own, relationship.other].map(({ name, columns }) => name + list(columns, 0));
      return {
        hint: relationship.own.from.name,
        text: `${relationship.own.from.name} using ${keys.join(" and ")}`,
      };
    }
    default: {
      const { key, to, columns } = relationship;
      return {
        hint: key,
        text: `${key} using ${from.name}${list(columns, 0)} and ${to.name}${list(columns, 1)}`,
      };
    }
  }
}

function ambiguous(from: Table, target: string, found: Relationship[]): RestError {
  const choices = found.map((choice) => `'${choice.to.name}!${describe(from, choice).hint}'`).join(", ");
  const message = `Could not embed because more than one relationship was found for '${from.name}' and '${target}'`;
  return new RestError(300, "PGRST201", message, {
    details: found.map((choice) => ({
      cardinality: choice.kind,
      embedding: `${from.name} with ${choice.to.name}`,
      relationship: describe(from, choice).text,
    })),
    hint: `Try changing '${target}' to one of the following: ${choices}. Find the desired relationship in the 'details' key.`,
  });
}

export function findRelationship(catalog: Catalog, from: Table, target: string, hint?: string): Relationship {
  const all = declared(catalog, from);
  const isMatch = (relationship: Relationship) => matches(relationship, from, target, hint);
  // A function overrides the keys to a table of its name.
  const overriding = computed(catalog, from).filter(isMatch);
  const found = overriding.length > 0 ? overriding : all.filter(isMatch);
  if (found.length > 1) {
    throw ambiguous(from, target, found);
  }
  if (found[0]) {
    return found[0];
  }
  const between = `relationship between '${from.name}' and '${target}'`;
  const near = nearName(
    target,
    all.map(({ to }) => to.name),
  );
  throw new RestError(400, "PGRST200", `Could not find a ${between} in the schema cache`, {
    details: `Searched for a foreign key ${between}${hint ? ` using the hint '${hint}'` : ""} in the schema 'public', but no matches were found.`,
    hint: near && `Perhaps you meant '${near}' instead of '${target}'.`,
  });
}
