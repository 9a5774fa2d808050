import { type Catalog, policiesFor, type Relation, type Routine } from "../catalog/catalog.ts";
import type { Fault } from "../faults.ts";
import type { Person } from "../seed/people.ts";
import { readRows } from "../seed/rows.ts";
import { ADMIN } from "../shadow/shadow.ts";
import { declarationLines, permits } from "../sql/openings.ts";
import { callsTo } from "./calls.ts";
import type { Strangers } from "./cast.ts";
import { isGuarded, type Scene } from "./scene.ts";
import { roleOf, visibleRows } from "./visibility.ts";

/** Openings under which strangers now read more of the same rows than the SQL of their declaration allowed. */
export function* widenedOpenings(
  scene: Scene,
  { visitor, newcomer }: Strangers,
  declaredOn: Map<string, Catalog>,
  isProbed: (label: string) => boolean,
): Generator<Fault> {
  const { shadow, model, openings } = scene;
  for (const [object, then] of declaredOn) {
    const named = ({ label }: { label: string }): boolean => label === object;
    const now = model.catalog.relations.find(named) ?? model.catalog.routines.find(named);
    const was = then.relations.find(named) ?? then.routines.find(named);
    if (!now || !was || !isProbed(object) || !permits(openings, object, "read", true)) {
      continue;
    }
    const used = model.mentions.closure(readRules(now).join("\n")).routines;
    const helpers = then.routines.filter((old) =>
      [...used, now].some(
        (each) => "body" in each && each.signature === old.signature && each.definition !== old.definition,
      ),
    );
    if (helpers.length === 0 && `${readRules(now)}` === `${readRules(was)}`) {
      continue;
    }
    const people = permits(openings, object, "read", false) ? [visitor, newcomer] : [newcomer];
    const counts = (former?: Relation | Routine): (number | undefined)[] =>
      people.map((person) => shadow.trial(() => rowsShown(scene, now, person, former)));
    const present = counts();
    const former = shadow.trial(() =>
      helpers.some(({ definition }) => shadow.write(ADMIN, definition).error) ? [undefined] : counts(was),
    );
    const isUnknown = former.includes(undefined);
    // An opening that showed nothing was declared ahead of its policy.
    const isWider = former.some(Boolean) && present.some((count = 0, place) => count > (former[place] ?? 0));
    const added =
      "policies" in now
        ? now.policies.find(
            ({ using, command }) => /select|all/.test(command) && !readRules(was).includes(`${using}`),
          )
        : undefined;
    if (isWider || isUnknown) {
      yield {
        code: isUnknown ? "unproven" : "policies" in now && now.kind === "table" ? "read_leak" : "bypass",
        severity: isUnknown ? "review" : "error",
        object,
        message: isUnknown
          ? `What ${object} shows has changed since its opening was declared, and the two can't be compared.`
          : `Strangers now read rows of ${object} that were hidden when its opening was declared.`,
        fix: `Show only the rows that were opened. If the others are meant to be seen too, declare it again: ${declarationLines(new Map([[object, openings.get(object) ?? []]]))}`,
        ...(added && { policy: added.name }),
        evidence: [...readRules(now), ...used.map(({ body }) => body)],
      };
    }
  }
}

function readRules(object: Relation | Routine): string[] {
  if ("body" in object) {
    return [object.body];
  }
  const reading = object.policies.filter(({ command }) => command === "select" || command === "all");
  return [object.definition, ...reading.flatMap(({ using, roles }) => [`${using}`, `${roles}`])];
}

/** How many rows the person gets, under the present SQL or under `former`. Undefined if that no longer runs. */
function rowsShown(
  scene: Scene,
  object: Relation | Routine,
  person: Person,
  former?: Relation | Routine,
): number | undefined {
  const { shadow } = scene;
  if ("body" in object) {
    const answers = callsTo(scene, object, person, 8).map((call) =>
      shadow.trial(() => shadow.read(person.caller, call)),
    );
    return answers.reduce((sum, { rows }) => sum + rows.filter(Boolean).length, 0);
  }
  const was = former && "policies" in former ? former : undefined;
  if (object.kind !== "table") {
    const caller = { ...person.caller, ...(!object.invoker && { role: "postgres" as const }) };
    const { rows, error } = shadow.read(
      caller,
      `select 1 from (${(was ?? object).definition.replace(/;\s*$/, "")}) shown`,
    );
    return error && was ? undefined : rows.length;
  }
  if (was) {
    const policies = policiesFor(was, "authenticated", "select").concat(
      policiesFor(was, roleOf(person), "select"),
    );
    const own = person.id === null ? policiesFor(was, "anon", "select") : policies;
    // A visitor who now reads what any new account could is no widening.
    const conditions = (permissive: boolean): string[] =>
      (own.some((each) => each.permissive) ? own : policies)
        .filter((each) => each.permissive === permissive)
        .map(({ using }) => `(${using ?? false})`);
    const allowed = [`(${conditions(true).join(" or ") || false})`, ...conditions(false)].join(" and ");
    if (
      shadow.write(
        ADMIN,
        `create policy stagewright_former on ${object.sql} as restrictive for select using (${allowed})`,
      ).error
    ) {
      return undefined;
    }
  }
  const guarded = readRows(shadow, object).filter((row) => isGuarded(scene, object, row));
  return visibleRows(scene, object, person, guarded).length;
}
