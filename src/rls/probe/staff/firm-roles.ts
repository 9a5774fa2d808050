// An app that grew from one firm to many often keeps policies that ask for a role, and not for the firm.
import { COMMANDS, type Command, policiesFor, type Relation } from "../../catalog/catalog.ts";
import { literalsIn, wordsIn } from "../../catalog/mentions.ts";
import type { Fault } from "../../faults.ts";
import { ADMINISTRATOR, FIRMS, TOP_RANK } from "../../names.ts";
import type { Role } from "../../roles/roles.ts";
import type { Model } from "../../seed/model.ts";
import type { Person } from "../../seed/people.ts";
import { branchesOf, conditionOf } from "../../sql/branches.ts";
import { asksWho } from "../asks-who.ts";
import type { Strangers } from "../cast.ts";
import { dismiss } from "../dismissal.ts";
import type { Reach, Scene } from "../scene.ts";
import { DEEDS, isOpenToAll, succeeds } from "./named-ranks.ts";

const MAX_BRANCHES = 32;

/** What one firm's staff can do to another firm's rows, by a role that other policies keep inside its firm. */
export function* passedAcrossFirms(
  scene: Scene,
  tables: Relation[],
  strangers: Strangers,
  reached: Reach[],
): Generator<Fault> {
  const { model, shadow, roles } = scene;
  const confined = confinedRoles(model);
  const kept = tables.filter((table) => isFirms(model, table));
  if (confined.size === 0 || kept.length === 0) {
    return;
  }
  // With nobody above them, the admins may be the app's own.
  const isDoubtful = ({ name }: Role): boolean =>
    ADMINISTRATOR.test(name) && !roles.staff.some((each) => TOP_RANK.test(each.name));
  const suspects = roles.staff
    .filter(({ name }) => confined.has(name) && !TOP_RANK.test(name))
    .sort((a, b) => Number(isDoubtful(a)) - Number(isDoubtful(b)));
  for (const table of kept) {
    // A new firm is nobody else's.
    const commands = COMMANDS.filter(
      (each) => !isOpenToAll(table, each, reached) && !(each === "insert" && FIRMS.test(table.name)),
    );
    const faultOf = (role: Role): Fault | undefined => {
      const found = overreach(scene, table, role, strangers.settled, commands);
      const other = confined.get(role.name) ?? table;
      return (
        found && {
          code: found.command === "select" ? "read_leak" : "write_leak",
          severity: isDoubtful(role) ? "review" : "error",
          object: table.label,
          policy: found.policy,
          message: `The policy "${found.policy}" lets one firm's ${role.name} ${DEEDS[found.command]} another firm's rows of ${table.label}. A policy of ${other.label} keeps that role inside its firm.`,
          fix: "Ask for the caller's firm as well as for the role. Give those who run the whole app a role of their own.",
          involves: [table.label, other.label],
        }
      );
    };
    const fault = shadow.trial(() => {
      dismiss(scene, strangers);
      const opening = suspects.filter(({ opens }) => opens.includes(table));
      return opening.values().map(faultOf).find(Boolean);
    });
    yield* fault ? [fault] : [];
  }
}

/** The first thing that the role adds to what the person can do to user A's row. */
function overreach(
  scene: Scene,
  table: Relation,
  role: Role,
  person: Person,
  commands: Command[],
): { command: Command; policy: string } | undefined {
  for (const command of commands) {
    const can = (who: Person): boolean => scene.shadow.trial(() => succeeds(scene, table, who, command));
    const policy = policiesFor(table, "authenticated", command).find(
      ({ permissive, using, check }) =>
        permissive &&
        branchesIn(command === "insert" ? (check ?? using) : using).some(
          (terms) =>
            literalsIn(`${terms}`).includes(role.name) &&
            !terms.some((term) => asksFirm(scene.model, table, term)),
        ),
    );
    if (policy && scene.roles.as(role, can, person) && !can(person)) {
      return { command, policy: policy.name };
    }
  }
  return undefined;
}

/** The words that a policy asks for beside the caller's firm, each with that policy's table. */
function confinedRoles(model: Model): Map<string, Relation> {
  const pairs = model.catalog.relations.flatMap((table) =>
    (firmColumns(model, table).length > 0 ? table.policies : [])
      .flatMap(({ using, check }) => branchesIn(using ?? check))
      .filter((terms) => terms.some((term) => asksFirm(model, table, term)))
      .flatMap((terms) => terms.filter((term) => !asksFirm(model, table, term) && asksWho(model, term)))
      .flatMap(literalsIn)
      .map((word) => [word, table] as const),
  );
  return new Map(pairs);
}

function branchesIn(condition: string | null): string[][] {
  return [...branchesOf(conditionOf(condition ?? "false"), () => true).take(MAX_BRANCHES)];
}

function asksFirm(model: Model, table: Relation, term: string): boolean {
  return firmColumns(model, table).some((name) => wordsIn(term).has(name)) && asksWho(model, term);
}

function firmColumns(model: Model, table: Relation): string[] {
  return model.links(table).flatMap(({ parent, columns }) => (FIRMS.test(parent?.name ?? "") ? columns : []));
}

/** It is a firm, or hangs on one. */
function isFirms(model: Model, table: Relation, seen = [table]): boolean {
  return (
    FIRMS.test(table.name) ||
    model
      .owningLinks(table)
      .some(({ parent }) => !!parent && !seen.includes(parent) && isFirms(model, parent, [...seen, parent]))
  );
}
