import {
  COMMANDS,
  type Column,
  type Command,
  mightAllow,
  policiesFor,
  type Relation,
  typeOf,
} from "../catalog/catalog.ts";
import { literalsIn, wordsIn } from "../catalog/mentions.ts";
import type { Fault } from "../faults.ts";
import { ADMIN } from "../shadow/shadow.ts";
import { branchesOf } from "../sql/branches.ts";
import { permits } from "../sql/openings.ts";
import { identifier, literal } from "../sql/quote.ts";
import type { Reach, Scene } from "./scene.ts";

export const ASKS_WHO =
  /\b(uid|jwt|email|role)"?\s*\(|current_setting|(current|session)_(user|role)|\bUSER\b|pg_has_role|_privilege\b/i;
const SIGNED_IN = /^(auth\.uid ?IS NOT NULL|auth\.role ?= 'authenticated'::text)$/;
/** The probes try every combination of this many flags. */
const FLAGS_TRIED = 4;

/**
 * Policy branches that never ask who is calling. Such a branch opens every row that meets it to everyone, even
 * if the seeder couldn't make up such a row.
 */
export function* blindBranches(scene: Scene, reached: Reach[]): Generator<Fault> {
  const { model, openings } = scene;
  const reported = new Set(reached.map(({ object, operation }) => `${object} ${operation}`));
  for (const table of [...model.tables, model.objects].filter(({ rls }) => rls)) {
    for (const command of COMMANDS) {
      const operation = command === "select" ? "read" : command;
      for (const { policy, terms, signedIn } of openBranches(scene, table, command)) {
        const [bucket] = literalsIn(terms.find((term) => term.startsWith("(bucket_id = '")) ?? "");
        const object = table.platform ? `storage:${bucket}` : table.label;
        if (
          (table.platform && !bucket) ||
          reported.has(`${object} ${operation}`) ||
          permits(openings, object, operation, signedIn) ||
          !canHold(scene, table, terms)
        ) {
          continue;
        }
        reported.add(`${object} ${operation}`);
        yield {
          code: table.platform ? "storage" : command === "select" ? "read_leak" : "write_leak",
          severity: "error",
          object,
          message: `The policy "${policy}" lets ${signedIn ? "any signed-in user" : "a visitor"} ${operation} anyone's row in ${object} where ${terms.join(" and ").replace(/\s+/g, " ").slice(0, 300)}.`,
          fix: `Tie that condition to the caller or their group with auth.uid(). If it is meant, declare an opening for ${object}.`,
          evidence: terms.map((term) => `${operation} ${term}`),
        };
      }
    }
  }
}

function* openBranches(
  scene: Scene,
  table: Relation,
  command: Command,
): Generator<{ policy: string; terms: string[]; signedIn: boolean }> {
  const { model } = scene;
  const isGuardedByTrigger = command !== "select" && ASKS_WHO.test(model.mentions.ofTriggers(table).text);
  for (const role of ["anon", "authenticated"] as const) {
    const policies = policiesFor(table, role, command);
    if (
      isGuardedByTrigger ||
      !mightAllow(table, role, command) ||
      policies.some(({ permissive }) => !permissive)
    ) {
      continue;
    }
    for (const { name, using, check } of policies) {
      for (const branch of branchesOf((command === "insert" ? check : using) ?? "false")) {
        const terms = branch.filter(
          (term) =>
            role === "anon" ||
            !SIGNED_IN.test(
              term
                .replace(/SELECT|AS \w+|[()]/g, "")
                .replace(/\s+/g, " ")
                .trim(),
            ),
        );
        const words = wordsIn(terms.join(" "));
        const people = model.people(table).flatMap(({ columns }) => columns);
        const forges =
          table.privileges[role].includes("insert") &&
          people.length > 0 &&
          !people.some((column) => words.has(column));
        if (terms.every((term) => isBlind(scene, term)) && (command !== "insert" || forges)) {
          yield { policy: name, terms, signedIn: role !== "anon" };
        }
      }
    }
  }
}

/** A subquery, or an invoker's function, sees only the caller's rows and so depends on who they are. */
function isBlind({ model }: Scene, term: string): boolean {
  const { text, tables, routines, dynamic } = model.mentions.closure(term);
  const readsAsCaller = /\bFROM\b/.test(term) && model.mentions.relationsIn(term).length > 0;
  return (
    !ASKS_WHO.test(text) &&
    !dynamic &&
    !readsAsCaller &&
    (tables.length === 0 || routines.every(({ definer }) => definer))
  );
}

/** False where types and checks rule the branch out, or where the probes have tried every row that could meet it. */
function canHold(scene: Scene, table: Relation, terms: string[]): boolean {
  const { model, maker, shadow } = scene;
  const columnsIn = (text: string): Column[] => table.columns.filter(({ name }) => wordsIn(text).has(name));
  const linked = model.linkedColumns(table);
  const isFlag = ({ typeId }: Column): boolean => /[BE]/.test(typeOf(model.catalog, typeId).category);
  const whole = terms.join(" ");
  const used = columnsIn(whole);
  const consults = model.mentions.closure(whole).tables.length > 0;
  if (
    !consults &&
    used.length <= FLAGS_TRIED &&
    used.every((column) => isFlag(column) || linked.includes(column.name))
  ) {
    return false;
  }
  return terms.every((term) => {
    const [column, ...others] = columnsIn(term);
    const holds = (source: string): boolean =>
      !/^f/.test(shadow.read(ADMIN, `select (${term}) is true ${source}`).rows[0] ?? "");
    if (!column) {
      return holds("");
    }
    if (others.length > 0) {
      return true;
    }
    if (/^\(\S+ IS NULL\)$/.test(term)) {
      return !column.notNull;
    }
    const isListed = table.checks.some(
      ({ columns, expression }) => `${columns}` === column.name && !/[<>~]/.test(expression),
    );
    return (
      !(isFlag(column) || isListed) ||
      maker
        .choices(table, column)
        .some((value) =>
          holds(`from (select ${literal(value)}::${column.type} as ${identifier(column.name)}) sample`),
        )
    );
  });
}
