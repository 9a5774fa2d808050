import type { Relation } from "../catalog/catalog.ts";
import { policyAnswers } from "../probe/policy-answers.ts";
import type { Scene } from "../probe/scene.ts";
import { ownLinks, type Person, withFreshToken, withHookClaims } from "../seed/people.ts";
import { readRows } from "../seed/rows.ts";
import { ADMIN } from "../shadow/shadow.ts";
import { literal } from "../sql/quote.ts";
import { subjectOf } from "./appointing.ts";
import { type Candidate, rowCandidates, tokenCandidates } from "./candidates.ts";
import { HOLDER, PEER } from "./description.ts";

export interface Role extends Candidate {
  /** The policies' conditions that hold for it and not for a newcomer, each as `<table> <row> <condition>`. */
  powers: Set<string>;
  opens: Relation[];
}

export function reachesOthers({ powers }: Pick<Role, "powers">): boolean {
  return [...powers].some((power) => / 0 \d+$|^storage/.test(power));
}

/** An app's roles, found by giving a newcomer each thing that policies ask about. Each kind is looked for once. */
export class Roles {
  /** Has only signed up. */
  readonly newcomer: Person;
  readonly #scene: Scene;
  #global: Role[] | undefined;
  #members: Role[] | undefined;

  constructor(scene: Scene, newcomer: Person) {
    this.#scene = scene;
    this.newcomer = newcomer;
  }

  /** Those that hold everywhere. */
  get global(): Role[] {
    this.#global ??= this.#tried([...tokenCandidates(this.#scene), ...rowCandidates(this.#scene, false)]);
    return this.#global;
  }

  /** Those that hold everywhere and reach beyond their holder's own rows, mightiest first. */
  get staff(): Role[] {
    return this.global.filter(reachesOthers);
  }

  /** The ranks in user A's groups. */
  get members(): Role[] {
    this.#members ??= this.#tried([...rowCandidates(this.#scene, true)]);
    return this.#members;
  }

  /** The lowest rank that has a use for the table, unless only those who lead a group have. */
  leastIn(table: Relation): Role | undefined {
    const least = this.members.findLast(({ opens }) => opens.includes(table));
    const sizes = this.members.filter((each) => each.table === least?.table).map(({ powers }) => powers.size);
    const size = least?.powers.size ?? 0;
    return size === Math.max(...sizes) && size > Math.min(...sizes) ? undefined : least;
  }

  /** Runs `work` as a person who was given the role, and undoes both. Undefined if it can't be given. */
  as<T>({ sql, table }: Candidate, work: (holder: Person) => T, person = this.newcomer): T | undefined {
    const { shadow, model, seeder, owner } = this.#scene;
    const block = sql.replaceAll(HOLDER, `${person.id}`).replaceAll(PEER, `${owner.id}`);
    return shadow.trial(() => {
      if (shadow.write(ADMIN, `do ${literal(`begin ${block} end`)}`, false).error) {
        return undefined;
      }
      const rows = new Map([...person.rows].filter(([each]) => each !== table || each.platform));
      const signedIn = withFreshToken(shadow, { ...person, rows });
      seeder.adopt(signedIn, [table]);
      return work(withHookClaims(shadow, model, signedIn));
    });
  }

  #tried(candidates: Candidate[]): Role[] {
    const { model } = this.#scene;
    const roles: Role[] = [];
    for (const [table, forms] of Map.groupBy(candidates, (candidate) => candidate.table)) {
      const asking = [...model.tables, model.objects].filter((each) => {
        const { tables, text } = model.mentions.ofPolicies(each);
        return tables.includes(table) || (table.platform && /app_meta_?data|email/.test(text));
      });
      const newcomer = withHookClaims(this.#scene.shadow, model, this.newcomer);
      const anyones = new Set(asking.flatMap((each) => this.#conditionsMet(each, newcomer)));
      for (const form of forms.filter((each) => !this.#isGivenAtSignUp(each))) {
        const met = this.as(form, (holder) => asking.flatMap((each) => this.#conditionsMet(each, holder)));
        const powers = new Set(met?.filter((condition) => !anyones.has(condition)));
        const opens = asking.filter(({ label }) =>
          [...powers].some((power) => power.startsWith(`${label} `)),
        );
        const isNew = powers.size > 0 && !roles.some((role) => isPlainerForm(role, form, powers));
        if (met && (isNew || form.isCalledRole)) {
          roles.push({ ...form, powers, opens });
        }
      }
    }
    // A row that was added with its defaults is the same role as one that names them.
    const isNamedBetter = (role: Role): boolean =>
      Object.keys(role.values).length === 0 &&
      roles.some(
        (other) =>
          other !== role &&
          other.isCalledRole &&
          other.table === role.table &&
          sameSet(other.powers, role.powers),
      );
    return roles.filter((role) => !isNamedBetter(role)).sort((a, b) => b.powers.size - a.powers.size);
  }

  #isGivenAtSignUp({ table, values, storedIn }: Candidate): boolean {
    const { shadow, model } = this.#scene;
    const [column = ""] = subjectOf(model, table)?.columns ?? [];
    const own = this.newcomer.rows.get(table)?.[column];
    return (
      storedIn !== "membership" &&
      own !== undefined &&
      readRows(shadow, table).some(
        (row) =>
          row.values[column] === own && Object.entries(values).every(([name, is]) => row.values[name] === is),
      )
    );
  }

  /** Asked of user A's row, and of the same row in the person's own name. */
  #conditionsMet(table: Relation, person: Person): string[] {
    const { model, owner } = this.#scene;
    const files = readRows(this.#scene.shadow, model.buckets).map(({ values }) => ({
      bucket_id: values.id,
      name: `${owner.id}/file.png`,
    }));
    const theirs = owner.rows.get(table) ?? {};
    const own = Object.entries(ownLinks(model, table, person)).filter(([, value]) => value !== null);
    const rows = table.platform ? files : [theirs, { ...theirs, ...Object.fromEntries(own) }];
    return policyAnswers(this.#scene, table, table.policies, person, rows).flatMap((answer, row) =>
      [...answer].flatMap((bit, condition) => (bit === "1" ? `${table.label} ${row} ${condition}` : [])),
    );
  }
}

/** Whether a role that was already found gives the same with fewer values, or under the same name. */
function isPlainerForm(role: Role, form: Candidate, powers: Set<string>): boolean {
  const isPart = Object.entries(role.values).every(([name, value]) => form.values[name] === value);
  return role.table === form.table && (isPart || role.name === form.name) && sameSet(role.powers, powers);
}

function sameSet(one: Set<string>, other: Set<string>): boolean {
  return one.size === other.size && [...one].every((each) => other.has(each));
}
