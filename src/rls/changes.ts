import { hash } from "node:crypto";
import type { Node } from "libpg-query";
import { type Relation, type Routine, typeOf } from "./catalog/catalog.ts";
import type { State } from "./history.ts";
import { ROLE_LIST } from "./names.ts";
import { isSecret } from "./seed/links.ts";
import { type Model, modelOf } from "./seed/model.ts";
import { valuesAt } from "./sql/tree.ts";

/** A digest of each table, view and function by label, and of all else under {@link EVERYTHING}. */
export type Prints = Map<string, string>;

const EVERYTHING = "";
/** The catalog, as the gate reads it, shows all that these do. */
const SHOWN_IN_CATALOG = new Set([
  "AlterEnumStmt",
  "AlterFunctionStmt",
  "AlterPolicyStmt",
  "AlterPublicationStmt",
  "CommentStmt",
  "CreateEnumStmt",
  "CreateFunctionStmt",
  "CreatePolicyStmt",
  "GrantStmt",
  "IndexStmt",
  "TransactionStmt",
]);
/** These change the relation that they name, and no other but through its triggers. */
const ABOUT_ONE_RELATION = new Set([
  "AlterTableStmt",
  "CreateStmt",
  "CreateTrigStmt",
  "InsertStmt",
  "ViewStmt",
]);

const printed = new WeakMap<State, Prints>();

export function printsOf(state: State): Prints {
  const known = printed.get(state);
  if (known) {
    return known;
  }
  const { catalog, files, openings, declaredOn } = state;
  const model = modelOf(catalog);
  const parts = new Map<string, unknown[]>([[EVERYTHING, []]]);
  const add = (label: string, part: unknown): void => {
    parts.set(label, [...(parts.get(label) ?? []), part]);
  };
  // Ids differ from one shadow to the next, and what was granted has no bearing on a probe.
  const plain = (key: string, value: unknown): unknown => {
    if (key === "typeId" || key === "element") {
      return value && typeOf(catalog, `${value}`);
    }
    return /^(oid|granted|grantees)$/.test(key) ? undefined : value;
  };
  for (const relation of catalog.relations) {
    const watched = model.watchedColumns(relation).map(({ name }) => name);
    const links = model.links(relation).map((link) => ({ ...link, parent: link.parent?.label }));
    add(relation.label, [relation, watched, links, model.isTrusted(relation), model.isGroup(relation)]);
  }
  for (const routine of catalog.routines) {
    add(routine.label, routine);
  }
  for (const [label, used] of usesIn(model)) {
    add(label, [...used]);
  }
  for (const [object, list] of openings) {
    const then = declaredOn.get(object)?.relations.find(({ label }) => label === object);
    const table = catalog.relations.find(({ label }) => object.startsWith(`${label}.`));
    add(table?.label ?? nodeOf(object), [object, list, then?.policies, then?.definition]);
  }
  for (const { node, text } of files.flatMap(({ statements }) => statements)) {
    for (const label of changedBy(node, model)) {
      add(label, text.trim());
    }
  }
  const prints = new Map(
    [...parts].map(([label, list]) => [label, hash("sha256", JSON.stringify(list, plain))]),
  );
  printed.set(state, prints);
  return prints;
}

/** The labels whose digests differ. Undefined if anything at all may behave differently. */
export function changedBetween(before: Prints, after: Prints): Set<string> | undefined {
  const labels = [...before.keys(), ...after.keys()];
  const changed = new Set(labels.filter((label) => before.get(label) !== after.get(label)));
  return changed.has(EVERYTHING) ? undefined : changed;
}

/** What changed, the tables that it can write, and all that uses any of these. */
export function affectedBy(model: Model, changed: Set<string>): Set<string> {
  const uses = usesIn(model);
  const writers = [...model.catalog.relations, ...model.catalog.routines].filter(({ label }) =>
    changed.has(label),
  );
  const affected = new Set([
    ...changed,
    ...writers.flatMap((each) => writtenBy(model, each).map(({ label }) => label)),
  ]);
  for (const label of affected) {
    for (const [user, used] of uses) {
      if (used.has(label)) {
        affected.add(user);
      }
    }
  }
  return affected;
}

/** These objects with all that they use. */
export function withUsed(model: Model, labels: Iterable<string>): Set<string> {
  const uses = usesIn(model);
  const reached = new Set(labels);
  for (const label of reached) {
    for (const used of uses.get(label) ?? []) {
      reached.add(used);
    }
  }
  return reached;
}

/** The tables that a call, or a write to the relation, may change. */
export function writtenBy(model: Model, object: Relation | Routine): Relation[] {
  if ("body" in object) {
    return model.mayWrite(object) ? model.withTriggered(model.tablesUsedBy(object)) : [];
  }
  return model.withTriggered([object]).filter((table) => !table.platform || table === object);
}

/** Buckets are judged together, under the table that holds their policies. */
export function nodeOf(object: string): string {
  return object.startsWith("storage:") ? "storage.objects" : object;
}

const graphs = new WeakMap<Model, Map<string, Set<string>>>();

function usesIn(model: Model): Map<string, Set<string>> {
  const uses = graphs.get(model) ?? new Map<string, Set<string>>();
  const { relations, routines } = model.catalog;
  for (const object of graphs.has(model) ? [] : [...relations, ...routines]) {
    const texts =
      "body" in object
        ? [object.body]
        : [
            object.definition,
            ...object.triggers,
            ...object.policies.map(({ text }) => text),
            ...object.checks.map(({ expression }) => expression),
            ...object.columns.map((column) => column.default ?? ""),
          ];
    const closure = model.mentions.closure(texts.join("\n"));
    const used = [
      ...(closure.dynamic ? relations.filter(({ platform }) => !platform) : closure.tables),
      ...closure.routines,
      ...relations.filter(({ kind, name }) => kind !== "table" && closure.words.has(name)),
      ...("body" in object ? [] : model.links(object).flatMap(({ parent }) => parent ?? [])),
      ...("body" in object ? [] : unnamedSources(model, object)),
      ...(object === model.objects ? [model.buckets] : []),
      model.users,
    ];
    uses.set(object.label, new Set([...(uses.get(object.label) ?? []), ...used.map(({ label }) => label)]));
  }
  graphs.set(model, uses);
  return uses;
}

/** Tables that bear on this one though its SQL doesn't name them: where a code can be read, and where a role that a policy's name promises is kept. */
function unnamedSources(model: Model, table: Relation): Relation[] {
  const asksCode = model.watchedColumns(table).some(isSecret);
  const mayPromise = table.policies.some(
    ({ name, command }) => /insert|all/.test(command) && !/user|own|their/i.test(name),
  );
  return model.catalog.relations.filter(
    (each) =>
      !each.platform &&
      each !== table &&
      ((asksCode && each.columns.some(isSecret)) || (mayPromise && ROLE_LIST.test(each.name))),
  );
}

function changedBy(node: Node, model: Model): string[] {
  const [kind = "", fields] = Object.entries(node)[0] ?? [];
  const dropsShown =
    "DropStmt" in node && /_(POLICY|TRIGGER|FUNCTION|INDEX|VIEW)$/.test(node.DropStmt.removeType ?? "");
  if (SHOWN_IN_CATALOG.has(kind) || dropsShown) {
    return [];
  }
  const { relation, view, inhRelations } = fields as Record<string, { relname?: string } | undefined>;
  const calls =
    kind === "InsertStmt" && (valuesAt(node, "withClause").length > 0 || callsRoutine(node, model));
  if (
    !ABOUT_ONE_RELATION.has(kind) ||
    inhRelations ||
    calls ||
    /"AT_(\w*Partition|\w*Inherit)/.test(JSON.stringify(valuesAt(node, "subtype")))
  ) {
    return [EVERYTHING];
  }
  return model.catalog.relations
    .filter(({ name }) => name === (relation ?? view)?.relname)
    .map(({ label }) => label);
}

function callsRoutine(node: Node, { catalog }: Model): boolean {
  const called = valuesAt(valuesAt(node, "funcname"), "sval");
  return catalog.routines.some(({ name }) => called.includes(name));
}
