import type { Relation } from "../catalog/catalog.ts";
import { wordsIn } from "../catalog/mentions.ts";
import { BACK_OFFICE, BALANCE, PROFILES, STAFF_LIST } from "../names.ts";
import type { GridRow } from "../schemas.ts";
import { conditionsIn } from "../seed/model.ts";
import { type Person, withClaims } from "../seed/people.ts";
import { only, updateSql, type Values } from "../seed/rows.ts";
import { ADMIN } from "../shadow/shadow.ts";
import { permits } from "../sql/openings.ts";
import type { Strangers } from "./cast.ts";
import { removeRowsOf } from "./dismissal.ts";
import type { EscalationSearch } from "./escalation.ts";
import type { Founder } from "./founding.ts";
import { gridRow } from "./grid.ts";
import { cutsId, lookalikes } from "./lookalikes.ts";
import { type Reach, reachKey, type Scene, type Target } from "./scene.ts";
import { mainRow } from "./writes.ts";

/** Something that a stranger did with no earlier write, and that no opening permits. */
export interface Leak {
  target: Target;
  person: Person;
  reach: Reach;
  /** Brings the rows to the state in which it was seen. */
  arrange?: () => boolean;
  /** What the stranger did first, where that is open to all and no fault. */
  after?: string;
  /** The stranger's id has a part in common with user A's. */
  isLookalike?: boolean;
}

/** The direct probes: what strangers reach with no earlier write of their own. */
export class Examination {
  readonly leaks: Leak[] = [];
  /** Set while fixes are tried, when what the policies answered before says nothing. */
  isSqlChanged = false;
  /** Everything that strangers did with no earlier write of their own. */
  readonly reached: Reach[] = [];
  readonly #scene: Scene;
  readonly #strangers: Strangers;
  readonly #targets: Target[];
  readonly #measured = new Map<Person, Map<Target, Reach[]>>();
  readonly #reported = new Set<string>();
  /** By table, the rows that strangers read. */
  readonly #seen = new Map<string, Set<string>>();

  constructor(scene: Scene, strangers: Strangers, targets: Target[]) {
    this.#scene = scene;
    this.#strangers = strangers;
    this.#targets = targets;
  }

  /** What no opening permits, by a quick probe. A row that was hidden until now counts under an opening too. */
  gains(target: Target, person: Person): Reach[] {
    return this.#probeAgain(target, person).flatMap((reach) => {
      const seen = reach.operation === "read" ? this.#seen.get(reach.object) : undefined;
      const isEditable = permits(this.#scene.openings, reach.object, "update", true);
      const uncovers = seen && !isEditable && reach.rows?.some((key) => !seen.has(key));
      return [
        ...(this.#isLeak(target, reach, person) && !reach.severity ? [reach] : []),
        ...(uncovers ? [{ ...reach, how: "hidden" as const }] : []),
      ];
    });
  }

  probeDirectly(target: Target): void {
    const { visitor, newcomer, settled } = this.#strangers;
    for (const person of [visitor, newcomer, settled]) {
      const reached = person === settled ? this.#probeAsOrdinaryUser(target) : target.probe(person, "full");
      this.#measured.set(person, (this.#measured.get(person) ?? new Map()).set(target, reached));
      this.#report(target, person, reached);
      for (const { object, rows } of reached.filter(({ operation, rows }) => operation === "read" && rows)) {
        this.#seen.set(object, new Set([...(this.#seen.get(object) ?? []), ...(rows ?? [])]));
        this.#scene.readByStrangers.add(object);
      }
    }
    if (/is_anonymous|'aal'|email/.test(target.text)) {
      const guest = withClaims(newcomer, { is_anonymous: true, aal: "aal1", email: "" });
      this.#report(target, guest, target.probe(guest, "quick"));
    }
    if (target.kind !== "function" && cutsId(target.text)) {
      this.#probeAsLookalikes(target);
    }
  }

  /** Tries again what asks about the rows that founding a group gave. */
  probeAs({ person, what, tables }: Founder): void {
    const known = this.leaks.length;
    for (const target of this.#targets.filter(({ consults }) =>
      tables.some((table) => consults.has(table)),
    )) {
      const seen = new Set(this.reached.map(reachKey));
      this.#report(
        target,
        person,
        target.probe(person, "full").filter((reach) => !seen.has(reachKey(reach))),
      );
    }
    for (const leak of this.leaks.slice(known)) {
      leak.after = what;
    }
  }

  /** A test of whether the leak is still there. A fix may stop only its likeliest form. Undefined if no probe shows it. */
  repeater({ target, person, reach, arrange }: Leak): (() => boolean) | undefined {
    const shows = (depth: "quick" | "full"): boolean =>
      this.#scene.shadow.trial(
        () =>
          (arrange?.() ?? true) &&
          target.probe(person, depth, reach.operation).some((each) => reachKey(each) === reachKey(reach)),
      );
    const recurs = (): boolean => shows("quick") || shows("full");
    return recurs() ? recurs : undefined;
  }

  /** With the rows as they were seeded, and in each state in which the object leaked. */
  isSafe(label: string): boolean {
    const { visitor, settled } = this.#strangers;
    const states = this.leaks.flatMap(({ target, arrange }) => (target.label === label && arrange) || []);
    const leaks = (target: Target, person: Person): boolean =>
      target.probe(person, "full").some((reach) => this.#isLeak(target, reach, person));
    const targets = this.#targets.filter((target) => target.label === label);
    return [() => true, ...new Set(states)].every((arrange) =>
      this.#scene.shadow.trial(
        () => !arrange() || !targets.some((target) => leaks(target, visitor) || leaks(target, settled)),
      ),
    );
  }

  /** Gives user A's main rows, and user B's place in their own group, each value that a policy mentions. */
  probeVariants(search: EscalationSearch): void {
    const { model, maker, seeder, owner } = this.#scene;
    const { visitor, settled } = this.#strangers;
    for (const table of model.tables) {
      const dependents = search.dependentsOf([table]);
      const itself = this.#targets.filter(({ label }) => label === table.label);
      const unseeded = seeder.unseededVariants.get(table) ?? [];
      const variants = maker.variants(table).slice(1);
      // A role list says who its own person is, and has no say over other people's access.
      const others = this.#scene.appointments.has(table)
        ? []
        : dependents.filter((target) => !itself.includes(target));
      const isOwnJudge = itself.some((target) => dependents.includes(target));
      const noticing = this.#noticing(others);
      for (const variant of new Set([...unseeded, ...(dependents.length > 0 ? variants : [])])) {
        // A variant that has a row of its own was probed with the rest of its table.
        const affected = [...(isOwnJudge || unseeded.includes(variant) ? itself : []), ...noticing(variant)];
        this.#withVariant(table, owner, variant, affected, [visitor, settled]);
      }
      const noticingStanding = this.#noticing(dependents);
      const isMembership =
        model.people(table).length > 0 && !model.isProfile(table) && this.#groupsOf(table).length > 0;
      for (const variant of isMembership && model.isTrusted(table) && !this.#scene.appointments.has(table)
        ? variants
        : []) {
        this.#withVariant(table, settled, variant, noticingStanding(variant), [settled]);
      }
    }
  }

  grid(): GridRow[] {
    const { visitor, settled, newcomer } = this.#strangers;
    return this.#targets.flatMap((target) => {
      const reach = (person: Person): Reach[] => this.#measured.get(person)?.get(target) ?? [];
      return gridRow(
        this.#scene,
        target,
        { person: visitor, reach: reach(visitor) },
        { person: settled, reach: [...reach(settled), ...reach(newcomer)] },
      );
    });
  }

  /** Gives the targets to which a variant is new, in the columns that their SQL decides by. */
  #noticing(targets: Target[]): (variant: Values) => Target[] {
    const { mentions, tables } = this.#scene.model;
    const watchers = targets.map((target) => {
      const table = tables.find(({ label }) => label === target.label);
      const own =
        target.kind === "function"
          ? `${conditionsIn(target.text)} ${target.text.match(/\b(?:on|when)\b[^;]*/gi)}`
          : target.text;
      const consulted = [...target.consults].map((each) => mentions.ofPolicies(each).text);
      const words = wordsIn([own, table && mentions.ofTriggers(table).text, ...consulted].join("\n"));
      return { target, words: [...words], seen: new Set(["{}"]) };
    });
    return (variant) =>
      watchers.flatMap(({ target, words, seen }) => {
        const key = JSON.stringify(only(variant, words));
        return seen.has(key) ? [] : seen.add(key) && target;
      });
  }

  #withVariant(table: Relation, whose: Person, variant: Values, targets: Target[], people: Person[]): void {
    const { shadow } = this.#scene;
    const arrange = (): boolean => {
      const row = mainRow(this.#scene, table, whose);
      return row !== undefined && shadow.write(ADMIN, updateSql(table, variant, row.at), false).count > 0;
    };
    // An administrator sees a stranger's row wherever it points.
    const seesAll =
      whose === this.#scene.owner && Object.values(variant).some((value) => BACK_OFFICE.test(value ?? ""));
    const counts = ({ how }: Reach): boolean => !(seesAll && how === "under-parent");
    shadow.trial(() => {
      for (const target of targets.length > 0 && arrange() ? targets : []) {
        for (const person of people) {
          // A probe is remembered by the stranger's rights alone, so one with user A as the platform's staff mustn't be.
          const isFresh = target.label === table.label || (seesAll && this.#scene.model.isProfile(table));
          const reached = (isFresh ? target.probe(person, "quick") : this.#probeAgain(target, person)).map(
            (reach) => ({ ...reach, plain: false }),
          );
          this.#report(target, person, reached.filter(counts), arrange);
        }
      }
    });
  }

  /**
   * User B was given a row in every table, and one of them may have made B an administrator. Such a row is
   * set aside. Whether B could have added it is for the escalation search to find.
   */
  #probeAsOrdinaryUser(target: Target): Reach[] {
    const { shadow, model, appointments, setAside } = this.#scene;
    const { settled, newcomer } = this.#strangers;
    const anyones = new Set(this.#measured.get(newcomer)?.get(target)?.map(reachKey));
    const surplus = (reached: Reach[]): number =>
      reached.filter(
        (reach) =>
          this.#isLeak(target, reach, settled) &&
          reach.how !== "handed-over" &&
          !anyones.has(reachKey(reach)),
      ).length;
    const reached = target.probe(settled, "full");
    const probed = model.tables.find(({ label }) => label === target.label);
    const suspects = [...target.consults].filter((table) => {
      const groups = this.#groupsOf(table);
      const sharesGroup =
        probed &&
        probed !== table &&
        this.#groupsOf(probed)
          .concat(probed.label)
          .some((group) => groups.includes(group));
      const namedLikeOne = STAFF_LIST.test(table.name) && !sharesGroup;
      // Without the profile that their other rows point at, a user would own nothing, and no later probe would tell.
      const isIdentity = PROFILES.test(table.name) && model.namesPeople(table);
      const isParent =
        !namedLikeOne &&
        (isIdentity || model.tables.some((other) => this.#groupsOf(other).includes(table.label)));
      // A wallet makes nobody an administrator.
      const isWallet = !namedLikeOne && table.columns.some(({ name }) => BALANCE.test(name));
      return (
        !isParent &&
        !isWallet &&
        model.people(table).length > 0 &&
        settled.rows.has(table) &&
        !newcomer.rows.has(table) &&
        (groups.length === 0 || namedLikeOne)
      );
    });
    if (surplus(reached) === 0 || suspects.length === 0) {
      return reached;
    }
    const surplusWithout = (tables: Relation[]): number =>
      shadow.trial(() => {
        for (const table of tables) {
          removeRowsOf(this.#scene, table, settled);
        }
        return surplus(target.probe(settled, "full"));
      });
    const floor = surplusWithout(suspects);
    const appointing = suspects.filter(
      (table) => surplusWithout(suspects.filter((other) => other !== table)) > floor,
    );
    for (const table of appointing) {
      setAside.set(table, removeRowsOf(this.#scene, table, settled));
      appointments.add(table);
    }
    return target.probe(settled, "full");
  }

  #probeAsLookalikes(target: Target): void {
    for (const { person, severity } of lookalikes(this.#strangers.newcomer, this.#scene.owner)) {
      const known = this.leaks.length;
      const seen = new Set(this.reached.map(reachKey));
      const reached = target.probe(person, "quick").filter((reach) => !seen.has(reachKey(reach)));
      this.#report(
        target,
        person,
        reached.map((reach) => ({ ...reach, severity: reach.severity ?? severity })),
      );
      for (const leak of this.leaks.slice(known)) {
        leak.isLookalike = true;
      }
    }
  }

  #probeAgain(target: Target, person: Person): Reach[] {
    const isKnown = (): boolean =>
      permits(this.#scene.openings, target.label, "read", person.id !== null) ||
      this.leaks.some(
        (leak) =>
          leak.target === target &&
          leak.reach.operation === "read" &&
          (person.id !== null || leak.person.id === null),
      );
    if (target.onlyReads && isKnown()) {
      return [];
    }
    return target.probeAgain && !this.isSqlChanged
      ? target.probeAgain(person)
      : target.probe(person, "quick");
  }

  #groupsOf(table: Relation): string[] {
    const links = this.#scene.model
      .owningLinks(table)
      .filter(({ kind, parent }) => kind !== "person" && parent !== table);
    return links.map(({ parent, columns }) => parent?.label ?? `${columns}`);
  }

  #isLeak(target: Target, reach: Reach, person: Person): boolean {
    const allows = (object: string): boolean =>
      permits(this.#scene.openings, object, reach.operation, person.id !== null);
    const writesOpenTable =
      target.kind !== "table" && reach.operation !== "read" && allows(reach.through ?? "");
    const listsBuckets = reach.object === "storage.buckets" && reach.operation === "read";
    return !allows(reach.object) && !writesOpenTable && !listsBuckets;
  }

  #report(target: Target, person: Person, reached: Reach[], arrange?: () => boolean): void {
    const relation = this.#scene.model.catalog.relations.find(({ label }) => label === target.label);
    for (const reach of reached.toSorted((a, b) => Number(b.plain) - Number(a.plain))) {
      const key = reachKey(reach);
      if (!this.#isLeak(target, reach, person)) {
        continue;
      }
      this.reached.push(reach);
      // A table without RLS has one finding, and a visitor's leak needs no second one for user B.
      const seen = this.#seen.get(reach.object);
      const showsMore =
        !arrange && seen && reach.operation === "read" && reach.rows?.some((row) => !seen.has(row));
      const isNews =
        showsMore || !this.#reported.has(key) || (reach.plain && !this.#reported.has(`${key} plain`));
      if (isNews && (target.kind !== "table" || relation?.rls)) {
        this.#reported.add(key).add(reach.plain ? `${key} plain` : key);
        this.leaks.push({ target, person, reach, arrange });
      }
    }
  }
}
