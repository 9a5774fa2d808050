import { type AppQuery, isCallersId, USER } from "../app/queries.ts";
import type { Relation, Routine } from "../catalog/catalog.ts";
import { withoutComments } from "../catalog/mentions.ts";
import { FOR_ALL, NOT_FOR_STRANGERS } from "../names.ts";
import { asksWho } from "../probe/asks-who.ts";
import type { Scene, Target } from "../probe/scene.ts";
import { hiddenBy } from "../probe/staff/masks.ts";
import { startOf } from "../probe/staff/traits.ts";
import { isForStaff, sends } from "../probe/staff/writers.ts";
import { primaryKey } from "../seed/links.ts";
import type { Operation } from "../sql/openings.ts";

/** What a fix takes from ordinary users: these operations on other people's rows, or on these columns of their own. */
export interface Removal {
  target: Pick<Target, "label" | "kind">;
  operations: Operation[];
  columns?: string[];
  /** It takes them away altogether. */
  isTotal?: boolean;
}

const WRITES: Operation[] = ["insert", "update", "delete"];
const UNREAD = "the app's code wasn't there to tell whether it needs that";

/** Why the app may stop working without it. Undefined if nothing in the schema or the code says so. */
export function needFor(scene: Scene, removal: Removal): string | undefined {
  const { app, model } = scene;
  const { target, operations, columns } = removal;
  const table = model.tables.find(({ label }) => label === target.label);
  const isTotal = removal.isTotal || (!!table && !columns && model.owningLinks(table).length === 0);
  if (!app) {
    return isTotal
      ? `only the server could then do this, and ${UNREAD}`
      : table && needInSchema(scene, table, removal);
  }
  const views = model.catalog.relations.filter(
    ({ invoker, definition }) =>
      invoker && !!table && model.mentions.closure(definition).tables.includes(table),
  );
  const names = [target.label.replace(/^storage:|^[^.]*\./, ""), ...views.map(({ name }) => name)];
  const kind = target.kind === "view" ? "table" : target.kind;
  const used = app.queries.filter(
    (query) => query.kind === kind && (query.name === undefined || names.includes(query.name)),
  );
  // Staff keep their rights under any fix that is offered, so their pages go on working. A function's answer may still shrink.
  const asUser = used.filter((query) => kind === "function" || !hasStaffsRights(scene, query));
  const needs = (query: AppQuery): boolean => {
    if (columns) {
      return !!table && writesColumns(table, query, columns);
    }
    if (!app.signsIn || (app.admitsStaffItself && isForStaff(scene, query))) {
      return true;
    }
    return table ? reachesOthers(scene, table, query, asUser) : reachesBeyondOwn(query, asUser);
  };
  const query = (isTotal && removal.isTotal ? used : asUser)
    .filter(
      ({ operation, alsoReads }) =>
        kind === "function" || operations.includes(operation) || (alsoReads && operations.includes("read")),
    )
    .find((each) => isTotal || needs(each));
  const whole = columns ? undefined : table;
  const needed =
    query ??
    (whole && callThrough(scene, whole, operations)) ??
    (whole && operations.includes("insert") ? triggerThrough(scene, whole) : undefined);
  return needed && `${needed.place} relies on it`;
}

/** On a staff's page the caller may still be the account that it has just made, or a visitor. */
function hasStaffsRights(scene: Scene, query: AppQuery): boolean {
  return isForStaff(scene, query) && !query.followsSignUp && !scene.app?.admitsStaffItself;
}

/** The writes to a table that no page of a user's makes, nor any SQL that runs with their rights. None without the code. */
export function unusedWrites(scene: Scene, table: Relation): Operation[] {
  const { app, model } = scene;
  const isWrittenBySql = model.catalog.routines.some(
    (routine) => !routine.definer && model.mayWrite(routine) && model.tablesUsedBy(routine).includes(table),
  );
  const used = app?.queries
    .filter(({ kind, name }) => kind === "table" && (name === undefined || name === table.name))
    .filter((query) => !hasStaffsRights(scene, query))
    .map(({ operation }) => operation);
  return used && !isWrittenBySql ? WRITES.filter((operation) => !used.includes(operation)) : [];
}

/** A function that runs with its caller's rights does no more than they may. One that goes to their own rows loses nothing. */
function callThrough(scene: Scene, table: Relation, operations: Operation[]): AppQuery | undefined {
  const { model, app } = scene;
  const users = model.catalog.routines.filter(
    (routine) =>
      !routine.definer &&
      model.tablesUsedBy(routine).includes(table) &&
      (operations.includes("read") || model.mayWrite(routine)) &&
      !(model.people(table).length > 0 && asksWho(model, routine.body)),
  );
  // Of one that was made in the dashboard, only the name tells what it touches.
  const mayUse = (called: string): boolean =>
    users.some(({ name }) => name === called) ||
    (called.includes(table.name.replace(/s$/, "")) &&
      !model.catalog.routines.some(({ name }) => name === called));
  return app?.queries.find(
    (query) => query.kind === "function" && mayUse(query.name ?? "") && !isForStaff(scene, query),
  );
}

/** A write whose trigger adds somebody else's row to the table. It runs with the writer's rights, also for staff. */
function triggerThrough({ model, app }: Scene, table: Relation): AppQuery | undefined {
  const addsForOthers = ({ definer, body }: Routine): boolean =>
    !definer &&
    (withoutComments(body).match(/\binsert\s+into\b[^;]*/gi) ?? []).some(
      (sql) =>
        model.mentions.relationsIn(sql)[0] === table &&
        !(model.people(table).length === 1 && asksWho(model, sql)),
    );
  const triggering = model.tables.filter(
    (each) => each !== table && model.mentions.routinesIn(each.triggers.join("\n")).some(addsForOthers),
  );
  return app?.queries.find(
    ({ name, operation }) => operation !== "read" && triggering.some((each) => each.name === name),
  );
}

function needInSchema(scene: Scene, table: Relation, { operations, columns }: Removal): string | undefined {
  const { model, readByStrangers } = scene;
  if (columns || !operations.includes("read")) {
    return undefined;
  }
  const view = model.catalog.relations.find(
    (each) =>
      each.invoker &&
      model.mentions.relationsIn(each.definition).includes(table) &&
      hiddenBy(model, each, table).length > 0,
  );
  const showsPeople = (each: Relation): boolean =>
    each !== table &&
    (model.people(each).length > 1 || (model.people(each).length > 0 && readByStrangers.has(each.label)));
  const shown = model.isProfile(table) ? model.tables.find(showsPeople) : undefined;
  const user = view ?? shown;
  // Whoever bids on a row, or books it, has to find it first.
  const answering = model.tables.find(
    (each) =>
      !model.isProfile(table) &&
      !model.isTrusted(each) &&
      model.links(each).some(({ parent }) => parent === table) &&
      model
        .people(each)
        .some(({ columns, nullable }) => !nullable && !model.linkedColumns(table).includes(`${columns}`)),
  );
  return user
    ? `${user.label} shows people to each other, and may need these rows`
    : answering && `other people add rows to ${answering.label} that point at these`;
}

function writesColumns(table: Relation, query: AppQuery, columns: string[]): boolean {
  return table.columns
    .filter(({ name }) => columns.includes(name))
    .some((column) => !query.values || sends(query, column.name, startOf(column)));
}

function reachesOthers(scene: Scene, table: Relation, query: AppQuery, all: AppQuery[]): boolean {
  const { model, readByStrangers } = scene;
  const links = model.owningLinks(table);
  const isPrivate = ({ kind, parent }: (typeof links)[number]): boolean =>
    kind === "parent" && !!parent && !readByStrangers.has(parent.label);
  const isOwn = ({ filters }: AppQuery): boolean =>
    links.some((link) => {
      const value = filters[`${link.columns}`];
      return link.kind === "person" ? isCallersId(value) : value !== undefined && isPrivate(link);
    });
  // A sale to a passer-by has no customer, and so would be nobody's to add or change.
  const isOptional = ({ nullable, columns }: (typeof links)[number]): boolean =>
    nullable && table.foreignKeys.some((key) => `${key.columns}` === `${columns}` && !key.cascades);
  if (model.people(table).length === 0 && links.every(isOptional) && !isOwn(query)) {
    return true;
  }
  if (query.operation === "insert") {
    const [person] = model.people(table);
    const sent = person && query.values?.[`${person.columns}`];
    const isSigned = person && (sent === undefined ? person.isWriter && !!query.values : isCallersId(sent));
    const mayBeGuest = query.followsSignUp || (person?.nullable && sent?.includes("?."));
    // Whoever was sent a link to a private row may be meant to add to it.
    const isForAll = table.policies.some(({ command, name }) => command === "insert" && FOR_ALL.test(name));
    return person ? !isSigned || !!mayBeGuest : isForAll || !links.some(isPrivate);
  }
  const filtered = Object.keys(query.filters);
  if (
    filtered.length > 0 &&
    !filtered.some((name) => [...primaryKey(table), ...model.linkedColumns(table)].includes(name))
  ) {
    return true;
  }
  // A row is changed by an id that the app has read, so it is the user's own if all that it reads is.
  const readsOwn =
    all.filter(({ operation }) => operation === "read").every(isOwn) || !readByStrangers.has(table.label);
  return !isOwn(query) && (query.operation === "read" || !readsOwn);
}

/** Paths of uploads are tried in the shadow. What a view or function shows can't be, unless it is asked about the caller. */
function reachesBeyondOwn(query: AppQuery, all: AppQuery[]): boolean {
  const { kind, name = "", operation, path, filters, values } = query;
  const isCommon = (place?: string): boolean => place !== undefined && !place.includes(USER);
  if (kind === "bucket" && operation === "update") {
    return isCommon(path);
  }
  // In a firm's or a record's folder, colleagues remove each other's files.
  if (kind === "bucket" && operation === "delete") {
    return all.some(
      (each) => each.operation === "insert" && isCommon(each.path) && each.path?.startsWith("x/"),
    );
  }
  if (kind === "bucket") {
    // Private files are the reader's own only where users put them in folders of their own.
    const isOwn =
      NOT_FOR_STRANGERS.test(name.replaceAll("-", "_")) &&
      all.some((each) => each.operation === "insert" && !isCommon(each.path));
    return operation === "read" && !path?.includes(USER) && !isOwn;
  }
  return !Object.values({ ...filters, ...values }).some(isCallersId);
}
