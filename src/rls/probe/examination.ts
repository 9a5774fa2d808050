import type { Relation } from "../catalog/catalog.ts";
import type { Fault } from "../faults.ts";
import type { GridRow } from "../schemas.ts";
import { type Person, pointsAt, withClaims } from "../seed/people.ts";
import { readRows, removeRows, updateSql, type Values } from "../seed/rows.ts";
import { ADMIN } from "../shadow/shadow.ts";
import { permits } from "../sql/openings.ts";
import type { Strangers } from "./cast.ts";
import type { EscalationSearch } from "./escalation.ts";
import { leakFault } from "./findings.ts";
import { gridRow } from "./grid.ts";
import { type Reach, reachKey, type Scene, type Target } from "./scene.ts";
import { mainRow } from "./writes.ts";

/** The direct probes: what strangers reach with no earlier write of their own. */
export class Examination {
  readonly faults: Fault[] = [];
  /** Everything that strangers did with no earlier write of their own. */
  readonly reached: Reach[] = [];
  readonly #scene: Scene;
  readonly #strangers: Strangers;
  readonly #targets: Target[];
  readonly #measured = new Map<Person, Map<Target, Reach[]>>();
  readonly #reported = new Set<string>();

  constructor(scene: Scene, strangers: Strangers, targets: Target[]) {
    this.#scene = scene;
    this.#strangers = strangers;
    this.#targets = targets;
  }

  /** What no opening permits, by a quick probe. */
  leaks(targets: Target[], person: Person): Reach[] {
    return targets.flatMap((target) =>
      target.probe(person, "quick").filter((reach) => this.#isLeak(target, reach, person)),
    );
  }

  probeDirectly(): void {
    const { visitor, newcomer, settled } = this.#strangers;
    for (const person of [visitor, newcomer]) {
      this.#measured.set(
        person,
        new Map(this.#targets.map((target) => [target, target.probe(person, "full")])),
      );
    }
    this.#measured.set(
      settled,
      new Map(this.#targets.map((target) => [target, this.#probeAsOrdinaryUser(target)])),
    );
    for (const [person, results] of this.#measured) {
      for (const [target, reached] of results) {
        this.#report(target, person, reached);
      }
    }
    const guest = withClaims(newcomer, { is_anonymous: true, aal: "aal1", email: "" });
    for (const target of this.#targets.filter(({ text }) => /is_anonymous|'aal'|email/.test(text))) {
      this.#report(target, guest, target.probe(guest, "quick"));
    }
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
      for (const variant of new Set([...unseeded, ...(dependents.length > 0 ? variants : [])])) {
        // A role list says who its own person is, and has no say over other people's access.
        const affected = this.#scene.appointments.has(table) ? itself : [...itself, ...dependents];
        this.#withVariant(table, owner, variant, [...new Set(affected)], [visitor, settled]);
      }
      const isMembership =
        model.people(table).length > 0 && !model.isProfile(table) && this.#groupsOf(table).length > 0;
      for (const variant of isMembership && model.isTrusted(table) && !this.#scene.appointments.has(table)
        ? variants
        : []) {
        this.#withVariant(table, settled, variant, dependents, [settled]);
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

  #withVariant(table: Relation, whose: Person, variant: Values, targets: Target[], people: Person[]): void {
    const { shadow } = this.#scene;
    shadow.trial(() => {
      const row = mainRow(this.#scene, table, whose);
      if (row && shadow.write(ADMIN, updateSql(table, variant, row.at), false).count > 0) {
        for (const target of targets) {
          for (const person of people) {
            this.#report(
              target,
              person,
              target.probe(person, "quick").map((reach) => ({ ...reach, plain: false })),
            );
          }
        }
      }
    });
  }

  /**
   * User B was given a row in every table, and one of them may have made B an administrator. Such a row is
   * taken away again. Whether B could have added it is for the escalation search to find.
   */
  #probeAsOrdinaryUser(target: Target): Reach[] {
    const { shadow, model, appointments } = this.#scene;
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
      const namedLikeOne = /admin|staff|moderator|employee|role/i.test(table.name) && !sharesGroup;
      const isParent =
        !namedLikeOne && model.tables.some((other) => this.#groupsOf(other).includes(table.label));
      return (
        !isParent &&
        model.people(table).length > 0 &&
        settled.rows.has(table) &&
        !newcomer.rows.has(table) &&
        (groups.length === 0 || namedLikeOne)
      );
    });
    if (surplus(reached) === 0 || suspects.length === 0) {
      return reached;
    }
    const dismiss = (tables: Relation[]): void => {
      for (const table of tables) {
        const names = ({ values }: { values: Values }): boolean =>
          model.people(table).some((link) => pointsAt(model, table, link, values, settled));
        removeRows(shadow, table, readRows(shadow, table).filter(names));
      }
    };
    const surplusWithout = (tables: Relation[]): number =>
      shadow.trial(() => {
        dismiss(tables);
        return surplus(target.probe(settled, "full"));
      });
    const floor = surplusWithout(suspects);
    const appointing = suspects.filter(
      (table) => surplusWithout(suspects.filter((other) => other !== table)) > floor,
    );
    dismiss(appointing);
    for (const table of appointing) {
      appointments.add(table);
    }
    return target.probe(settled, "full");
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

  #report(target: Target, person: Person, reached: Reach[]): void {
    const relation = this.#scene.model.catalog.relations.find(({ label }) => label === target.label);
    for (const reach of reached.toSorted((a, b) => Number(b.plain) - Number(a.plain))) {
      const key = reachKey(reach);
      if (!this.#isLeak(target, reach, person)) {
        continue;
      }
      this.reached.push(reach);
      // A table without RLS has one finding, and a visitor's leak needs no second one for user B.
      const isNews = !this.#reported.has(key) || (reach.plain && !this.#reported.has(`${key} plain`));
      if (isNews && (target.kind !== "table" || relation?.rls)) {
        this.#reported.add(key).add(reach.plain ? `${key} plain` : key);
        const columns = target.kind === "view" ? (relation?.columns.map(({ name }) => name) ?? []) : [];
        this.faults.push(
          leakFault(
            relation === this.#scene.model.buckets ? "bucket" : target.kind,
            person.name,
            reach,
            columns,
          ),
        );
      }
    }
  }
}
