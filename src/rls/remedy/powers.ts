import { isCallersId } from "../app/queries.ts";
import { type Column, mightAllow, type Relation } from "../catalog/catalog.ts";
import { asOrdinaryOwner } from "../probe/authorship.ts";
import { callsTo } from "../probe/calls.ts";
import { abilitiesOf } from "../probe/grid.ts";
import type { Scene, Target } from "../probe/scene.ts";
import { valuesToTry } from "../probe/staff/entitlements.ts";
import { startOf } from "../probe/staff/traits.ts";
import { writersOf } from "../probe/staff/writers.ts";
import { visibleRows } from "../probe/visibility.ts";
import { insertAs, mainRow, writeBlind } from "../probe/writes.ts";
import type { Role } from "../roles/roles.ts";
import { ownLinks, type Person, pointAt, unlinked, visitor } from "../seed/people.ts";
import { readRows, updateSql, type Values } from "../seed/rows.ts";
import { ADMIN } from "../shadow/shadow.ts";
import { permits } from "../sql/openings.ts";

/** What a fix is about. `columns` are those that it may take from users, and must leave to staff. */
export type Subject = Pick<Target, "label" | "kind" | "powers"> & { columns?: Column[] };

/** Someone with a claim on the object, and a measure of what they can do with it now. */
export interface Party {
  who: string;
  isStaff?: boolean;
  powers(): string[];
}

/** Everyone whom a fix must leave as able as they were: the owner, each role, a row's other parties, and those let in by an opening. */
export function partiesTo(scene: Scene, subject: Subject): Party[] {
  const { model, owner, roles } = scene;
  const table = model.tables.find(({ label }) => label === subject.label);
  const holder = (role: Role, powers: (person: Person) => string[]): Party => ({
    who: role.storedIn === "membership" ? `a group's ${role.name}` : `the role ${role.name}`,
    isStaff: role.storedIn !== "membership",
    powers: () => roles.as(role, powers) ?? [],
  });
  const isOwnerless = table && model.owningLinks(table).length === 0;
  const members = table && isShared(scene, table) ? roles.members : [];
  // A teammate's name is theirs to read, and not to change.
  const ofMember = (person: Person): string[] =>
    powersOver(scene, subject, person).filter(
      (power) => power.startsWith("read") || !(table && model.isProfile(table)),
    );
  const plain = { ...subject, columns: [] };
  // The owner loses nothing by having to leave those columns as they start.
  const starts: Values = Object.fromEntries(
    (subject.columns ?? [])
      .filter((column) => startOf(column) !== undefined || (column.default === null && !column.notNull))
      .map((column) => [column.name, startOf(column) ?? null]),
  );
  return [
    ...(isOwnerless
      ? []
      : [
          {
            who: "the owner",
            powers: () => asOrdinaryOwner(scene, table, () => powersOver(scene, plain, owner, starts)),
          },
        ]),
    ...roles.staff.map((role) =>
      holder(role, (person) => [
        ...powersOver(scene, subject, person),
        ...(table ? addedByStaffPages(scene, table, person) : []),
      ]),
    ),
    ...members.map((role) => holder(role, ofMember)),
    ...(table ? [{ who: "another party to a row", powers: () => partysPowers(scene, table) }] : []),
    ...(table ? [{ who: "a stranger", powers: () => openedPowers(scene, table) }] : []),
  ];
}

export function isWrittenThrough(scene: Scene, routine: Subject): boolean {
  return partiesTo(scene, routine).some(({ powers }) => powers().some((power) => power.startsWith("write ")));
}

function isShared({ model }: Scene, table: Relation): boolean {
  const inGroup = (each: Relation, seen: Relation[]): boolean =>
    model.isGroup(each) ||
    model
      .owningLinks(each)
      .some(
        ({ kind, parent }) =>
          kind === "group" ||
          (kind === "parent" && !!parent && !seen.includes(parent) && inGroup(parent, [...seen, parent])),
      );
  return model.isProfile(table) || inGroup(table, [table]);
}

function powersOver(scene: Scene, subject: Subject, person: Person, starts?: Values): string[] {
  const { shadow, model } = scene;
  const relation = model.catalog.relations.find(({ label }) => label === subject.label);
  if (subject.kind === "bucket") {
    return subject.powers?.(person) ?? [];
  }
  if (relation?.kind === "table") {
    const abilities = Object.entries(abilitiesOf(scene, relation, person, starts));
    // Their policies see only what this table shows to the caller.
    const dependents = model.tables.filter(
      (each) =>
        each !== relation &&
        each.policies.some(({ text }) => model.mentions.relationsIn(text).includes(relation)),
    );
    return [
      ...abilities.flatMap(([power, has]) => (has ? `${power} rows of ${relation.label}` : [])),
      ...(subject.columns ?? [])
        .filter((column) => sets(scene, relation, column, person))
        .map(({ name }) => `set ${name}`),
      ...dependents
        .filter((each) => readsOwners(scene, each, person))
        .map(({ label }) => `read rows of ${label}`),
    ];
  }
  if (relation) {
    return shadow
      .read(person.caller, `select 1 from ${relation.sql} limit 1`)
      .rows.map(() => `read ${relation.label}`);
  }
  return model.catalog.routines
    .filter(({ label }) => label === subject.label)
    .flatMap((routine) =>
      callsTo(scene, routine, person, 6).flatMap((call) =>
        shadow.trial(() => {
          const start = shadow.versions.current;
          const { rows, error } = routine.procedure
            ? shadow.write(person.caller, call)
            : shadow.call(person.caller, call);
          const deeds = [
            "call",
            ...(rows.some(Boolean) ? ["get an answer from"] : []),
            ...model
              .tablesUsedBy(routine)
              .filter(({ sql }) => shadow.versions.changedSince(start, sql))
              .map(({ label }) => `write ${label} through`),
          ];
          return error ? [] : deeds.map((deed) => `${deed} ${routine.label}`);
        }),
      ),
    );
}

/** Staff's pages also add rows that name somebody else, or nobody. */
function addedByStaffPages(scene: Scene, table: Relation, person: Person): string[] {
  const { model, shadow, owner } = scene;
  const [link] = model.people(table);
  if (!link) {
    return [];
  }
  const inserts = writersOf(scene, table)?.staff.filter(({ operation }) => operation === "insert") ?? [];
  return inserts.flatMap(({ place, values }) => {
    const sent = values ? values[`${link.columns}`] : "unknown";
    if (sent === undefined ? link.isWriter : isCallersId(sent)) {
      return [];
    }
    const named = sent === undefined ? unlinked(link) : pointAt(model, table, link, owner);
    const row = { ...ownLinks(model, table, owner), ...named };
    const isAdded = shadow.trial(() => !insertAs(scene, table, person, row, true).error);
    return isAdded ? [`add the row of ${place}`] : [];
  });
}

function sets(scene: Scene, table: Relation, column: Column, person: Person): boolean {
  const row = mainRow(scene, table, scene.owner);
  const others = [...valuesToTry(scene, table, column), ...scene.maker.choices(table, column)];
  return others
    .filter((value) => row && value !== row.values[column.name])
    .slice(0, 3)
    .some((value) =>
      scene.shadow.trial(
        () => !!row && writeBlind(scene, table, person, row, { [column.name]: value }).count > 0,
      ),
    );
}

function readsOwners(scene: Scene, table: Relation, person: Person): boolean {
  const row = mainRow(scene, table, scene.owner);
  return !!row && visibleRows(scene, table, person, [row]).length > 0;
}

/** For each link in turn, what user A can do with a stranger's row that names A there: as its recipient, or its parent's owner. */
function partysPowers(scene: Scene, table: Relation): string[] {
  const { shadow, model, owner } = scene;
  const links = model.owningLinks(table).filter(({ parent }) => parent !== table);
  const theirs = links.length > 1 && scene.neighbour && mainRow(scene, table, scene.neighbour);
  return (theirs ? links : []).flatMap((link) =>
    asOrdinaryOwner(scene, table, () => {
      const target = pointAt(model, table, link, owner);
      const before = readRows(shadow, table).map(({ at }) => at);
      if (!theirs || !target || shadow.write(ADMIN, updateSql(table, target, theirs.at), false).count === 0) {
        return [];
      }
      const row = readRows(shadow, table).find(({ at }) => !before.includes(at));
      const plain = table.columns.findLast(
        ({ name, generated }) => !generated && !model.constrainedColumns(table).includes(name),
      );
      const reads = !!row && visibleRows(scene, table, owner, [row]).length > 0;
      const isAskedFor = table.policies.some(
        ({ command, text }) =>
          /update|all/.test(command) &&
          model.mentions.closure(text).tables.some((each) => each === link.parent),
      );
      const changes =
        !!row &&
        !!plain &&
        (link.kind === "person" || isAskedFor) &&
        mightAllow(table, "authenticated", "update") &&
        writeBlind(scene, table, owner, row, { [plain.name]: row.values[plain.name] }).count > 0;
      return [...(reads ? ["read"] : []), ...(changes ? ["update"] : [])].map(
        (power) => `${power} a row that names them in ${link.columns}`,
      );
    }),
  );
}

function openedPowers(scene: Scene, table: Relation): string[] {
  return [visitor(), scene.neighbour ?? visitor()].flatMap((person) => {
    const opened = (["read", "insert", "update", "delete"] as const).filter((operation) =>
      permits(scene.openings, table.label, operation, person.id !== null),
    );
    const abilities = opened.length > 0 ? abilitiesOf(scene, table, person) : undefined;
    return opened
      .filter((operation) => abilities?.[operation])
      .map((operation) => `${operation} rows as ${person.id ? "a user" : "a visitor"}, which is declared`);
  });
}
