import { type Openings, permits } from "../sql/openings.ts";
import {
  type ApiRole,
  type Catalog,
  COMMANDS,
  type Command,
  policiesFor,
  type Relation,
  type Routine,
} from "./catalog.ts";
import { Mentions } from "./mentions.ts";

const ROLES: ApiRole[] = ["anon", "authenticated", "service_role"];

/**
 * The GRANT statements that a schema needs where nothing is granted by default.
 *
 * `catalog` has the old defaults, and is the ceiling: it is what the probes tried, and what a role lacks there
 * an author revoked.
 */
export function grantsToAdd(catalog: Catalog, openings: Openings): string[] {
  const mentions = new Mentions(catalog);
  const grantees = new Map<string, ApiRole[]>();
  const grant = (what: string, role: ApiRole): void => {
    grantees.set(what, [...(grantees.get(what) ?? []), role]);
  };
  for (const role of ROLES) {
    const needs = needsOf(role, catalog, mentions, openings);
    const defaults: string[] = [];
    for (const [relation, commands] of needs.relations) {
      const missing = COMMANDS.filter(
        (command) =>
          commands.has(command) &&
          relation.privileges[role].includes(command) &&
          !relation.granted.includes(`${role} ${command}`) &&
          !relation.columns.some((column) => column.grants.includes(`${role} ${command}`)),
      );
      if (missing.length > 0) {
        grant(`${missing.join(", ")} on table ${relation.sql}`, role);
      }
      if (commands.has("insert")) {
        defaults.push(
          ...relation.columns.map((column) => column.default ?? ""),
          mentions.ofTriggers(relation).text,
        );
      }
    }
    const drawnFrom = new Set([...defaults.join().matchAll(/nextval\('([^']+)'/gi)].map((match) => match[1]));
    for (const { sql, usableBy, grantedTo } of catalog.sequences) {
      const used = drawnFrom.has(sql) || drawnFrom.has(sql.replace(/^public\./, ""));

      if (used && usableBy.includes(role) && !grantedTo.includes(role)) {
        grant(`usage on sequence ${sql}`, role);
      }
    }
    for (const { signature, grantees: allowed, procedure } of needs.routines) {
      if (allowed.includes(role) && !allowed.includes(`granted_${role}`)) {
        grant(`execute on ${procedure ? "procedure" : "function"} ${signature}`, role);
      }
    }
  }
  return [...grantees].map(([what, roles]) => `grant ${what} to ${roles.join(", ")};`);
}

interface Needs {
  relations: Map<Relation, Set<Command>>;
  routines: Set<Routine>;
}

function needsOf(role: ApiRole, catalog: Catalog, mentions: Mentions, openings: Openings): Needs {
  const needs: Needs = { relations: new Map(), routines: new Set() };
  // Policies, invoker views and invoker functions run with the caller's rights on whatever they use.
  const use = (text: string): void => {
    for (const relation of mentions.relationsIn(text)) {
      need(relation, "select");
    }
    mentions.routinesIn(text).forEach(call);
  };
  const call = (routine: Routine): void => {
    if (!needs.routines.has(routine) && !/trigger$/.test(routine.returns)) {
      needs.routines.add(routine);
      use(routine.definer ? "" : routine.body);
    }
  };
  const need = (relation: Relation, command: Command): void => {
    const commands = needs.relations.get(relation) ?? new Set();
    const unguarded = relation.kind === "table" && !relation.rls && role !== "service_role";
    if (relation.platform || unguarded || commands.has(command)) {
      return;
    }
    needs.relations.set(relation, commands.add(command));
    use(relation.invoker ? relation.definition : "");
    for (const policy of policiesFor(relation, role, command)) {
      use(policy.text);
    }
    if (command !== "select") {
      const triggers = mentions.routinesIn(relation.triggers.join()).filter((routine) => !routine.definer);
      use(
        [...triggers.map(({ body }) => body), ...relation.columns.map((column) => column.default)].join("\n"),
      );
    }
    // The API finds the rows to change with a WHERE clause.
    if (command === "update" || command === "delete") {
      need(relation, "select");
    }
  };

  for (const relation of catalog.relations) {
    for (const command of COMMANDS.filter((each) => isWanted(relation, role, each, mentions, openings))) {
      need(relation, command);
    }
    for (const policy of relation.platform && role === "authenticated" ? relation.policies : []) {
      use(policy.text);
    }
  }
  // Revoking from PUBLIC shows that the author meant to name the callers.
  const open = catalog.routines.filter(
    ({ grantees }) => role === "service_role" || grantees.includes("public"),
  );
  const opened = catalog.routines.filter(({ label }) => permits(openings, label, "read", role !== "anon"));
  [...(role === "anon" ? [] : open), ...opened].forEach(call);
  return needs;
}

function isWanted(
  relation: Relation,
  role: ApiRole,
  command: Command,
  mentions: Mentions,
  openings: Openings,
): boolean {
  const isOpen = ({ label }: Relation): boolean =>
    permits(openings, label, command === "select" ? "read" : command, false);
  if (relation.kind !== "table") {
    const sources = mentions.closure(relation.definition).tables;
    return command === "select" && (role !== "anon" || isOpen(relation) || sources.every(isOpen));
  }
  const hasPolicy = policiesFor(relation, role, command).some((policy) => policy.permissive);
  return role === "service_role" || (hasPolicy && (role === "authenticated" || isOpen(relation)));
}
