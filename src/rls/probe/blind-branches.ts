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
import { isSwitchedOn } from "../intent/files.ts";
import { isMeantToBeRead } from "../intent/reads.ts";
import { MAX_CHOICES, MAX_VARIANTS } from "../seed/row-maker.ts";
import { ADMIN } from "../shadow/shadow.ts";
import { branchesOf, conditionOf } from "../sql/branches.ts";
import { permits } from "../sql/openings.ts";
import { identifier, literal } from "../sql/quote.ts";
import { ASKS_WHO, isSignedInTest } from "./asks-who.ts";
import { declaration } from "./findings.ts";
import type { Reach, Scene } from "./scene.ts";

/** The probes try every combination of this many flags. */
const FLAGS_TRIED = 4;
const MAX_BRANCHES = 2000;

/**
 * Policy branches that never ask who is calling. Such a branch opens every row that meets it to everyone, even
 * if the seeder couldn't make up such a row.
 */
export function* blindBranches(
  scene: Scene,
  reached: Reach[],
  isProbed: (label: string) => boolean,
): Generator<Fault> {
  const { model, openings } = scene;
  const reported = new Set(reached.map(({ object, operation }) => `${object} ${operation}`));
  for (const table of [...model.tables, model.objects].filter(({ rls, label }) => rls && isProbed(label))) {
    for (const command of COMMANDS) {
      const operation = command === "select" ? "read" : command;
      for (const { policy, terms, signedIn } of openBranches(scene, table, command)) {
        if (!terms) {
          const message = `The policy "${policy}" has more than ${MAX_BRANCHES} ways to hold that don't ask who is calling, and not all were read.`;
          yield {
            code: "unproven",
            severity: "review",
            object: table.label,
            policy,
            message,
            fix: "Split the policy, or have a person check it.",
          };
          continue;
        }
        const [bucket] = literalsIn(terms.find((term) => term.startsWith("(bucket_id = '")) ?? "");
        const object = table.platform ? `storage:${bucket}` : table.label;
        if (
          (table.platform && !bucket) ||
          reported.has(`${object} ${operation}`) ||
          permits(openings, object, operation, signedIn) ||
          wasTried(scene, table, terms)
        ) {
          continue;
        }
        reported.add(`${object} ${operation}`);
        yield {
          code: table.platform ? "storage" : command === "select" ? "read_leak" : "write_leak",
          severity: "error",
          object,
          policy,
          message: `The policy "${policy}" lets ${signedIn ? "any signed-in user" : "a visitor"} ${operation} any row of ${object} where ${terms.join(" and ").replace(/\s+/g, " ").slice(0, 300)}.`,
          fix: `Tie that condition to the caller or their group with auth.uid(). If it is meant, declare an opening for ${object}.`,
          ...(command === "select" &&
            table.policies.some(
              (each) =>
                each.name === policy &&
                (table.platform ? isSwitchedOn(model, each) : isMeantToBeRead(scene, table, each, reached)),
            ) && {
              likelyIntended: true,
              fix: declaration(openings, object, signedIn ? "shared_read" : "public_read"),
            }),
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
): Generator<{ policy: string; terms?: string[]; signedIn: boolean }> {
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
      const condition = conditionOf((command === "insert" ? check : using) ?? "false");
      const isGiven = (term: string): boolean => role !== "anon" && isSignedInTest(term);
      const verdicts = new Map<string, boolean>();
      const usable = (term: string): boolean => {
        verdicts.set(
          term,
          verdicts.get(term) ?? (isGiven(term) || (isBlind(scene, term) && canHold(scene, table, term))),
        );
        return verdicts.get(term) === true;
      };
      let count = 0;
      for (const branch of branchesOf(condition, usable)) {
        if (++count > MAX_BRANCHES) {
          yield { policy: name, signedIn: role !== "anon" };
          break;
        }
        const terms = branch.filter((term) => !isGiven(term));
        const words = wordsIn(terms.join(" "));
        const people = model.people(table).flatMap(({ columns }) => columns);
        const forges =
          table.privileges[role].includes("insert") &&
          people.length > 0 &&
          !people.some((column) => words.has(column));
        if (command !== "insert" || forges) {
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

/** Whether the probes have tried every row that could meet the branch. */
function wasTried(scene: Scene, table: Relation, terms: string[]): boolean {
  const { model } = scene;
  const whole = terms.join(" ");
  const used = columnsIn(table, whole);
  const linked = model.linkedColumns(table);
  const sizes = used
    .filter(({ name }) => !linked.includes(name))
    .map((column) => valuesOf(scene, column)?.length ?? Number.POSITIVE_INFINITY);
  return (
    model.mentions.closure(whole).tables.length === 0 &&
    used.length <= FLAGS_TRIED &&
    sizes.every((size) => size <= MAX_CHOICES) &&
    sizes.reduce((product, size) => product * size, 1) <= MAX_VARIANTS
  );
}

/** False where types and checks rule the term out. */
function canHold(scene: Scene, table: Relation, term: string): boolean {
  const [column, ...others] = columnsIn(table, term);
  const holds = (source: string): boolean =>
    !/^f/.test(scene.shadow.read(ADMIN, `select bool_or((${term}) is true) ${source}`).rows[0] ?? "");
  if (!column || others.length > 0) {
    return column !== undefined || holds("");
  }
  if (/^\(\S+ IS NULL\)$/.test(term)) {
    return !column.notNull;
  }
  const list = table.checks.find(
    ({ columns, expression }) => `${columns}` === column.name && !/[<>~]/.test(expression),
  );
  const values = valuesOf(scene, column) ?? (list && literalsIn(list.expression));
  if (!values) {
    return true;
  }
  const all = [...values, ...(column.notNull ? [] : [null])].map(literal);
  return holds(`from unnest(array[${all}]::${column.type}[]) sample (${identifier(column.name)})`);
}

/** Every value of a flag or an enum. */
function valuesOf({ model }: Scene, { typeId }: Column): string[] | undefined {
  const { category, labels } = typeOf(model.catalog, typeId);
  return { B: ["false", "true"], E: labels }[category];
}

function columnsIn(table: Relation, text: string): Column[] {
  const words = wordsIn(text);
  return table.columns.filter(({ name }) => words.has(name));
}
