import { type Assignment, assignmentsIn } from "../../catalog/assignments.ts";
import { mightAllow, type Relation } from "../../catalog/catalog.ts";
import type { Fault } from "../../faults.ts";
import { ownLinks, type Person, pointAt } from "../../seed/people.ts";
import { readRows, sumOf, updateSql, type Values, without } from "../../seed/rows.ts";
import { listedValues } from "../../seed/values.ts";
import { ADMIN } from "../../shadow/shadow.ts";
import { isSelfSet } from "../../sql/openings.ts";
import { namesIn, nodesOf } from "../../sql/tree.ts";
import type { Strangers } from "../cast.ts";
import { dismiss } from "../dismissal.ts";
import { isGuarded, type Scene } from "../scene.ts";
import { changesTo, insertAs, linkChoices, mainRow, writeBlind } from "../writes.ts";
import { FUNDS } from "./dictated.ts";
import { categoryOf, isMoney } from "./traits.ts";

type Gain = { theirs: number; all: number };

/** Triggers that add money to someone's row, and that a user sets off again and again with nobody paying. */
export function* payouts(scene: Scene, source: Relation, strangers: Strangers): Generator<Fault> {
  const { model, shadow, openings } = scene;
  const { routines } = model.mentions.ofTriggers(source);
  const paying = assignmentsIn(model).filter(
    ({ routine, table, column, way }) =>
      /shift|total/.test(way) &&
      routine.definer &&
      routines.includes(routine) &&
      !isSelfSet(openings, table.label, column) &&
      table.columns.some((each) => each.name === column && isMoney(model, table, each)),
  );
  for (const [object, [assignment]] of Map.groupBy(
    paying,
    ({ table, column }) => `${table.label}.${column}`,
  )) {
    const gain = shadow.trial(() => {
      dismiss(scene, strangers, source);
      return assignment && repeatableGain(scene, source, strangers.settled, assignment);
    });
    // A user's own accounts, in an app that keeps their books, are theirs to fill.
    if (assignment && gain && (gain.theirs > 0 || model.isProfile(assignment.table))) {
      const whose = gain.theirs > 0 ? "another user's" : "their own";
      yield {
        code: gain.theirs > 0 ? "bypass" : "self_granted",
        severity: "error",
        object: source.label,
        message: `A signed-in stranger raised ${whose} ${object} again and again by writing to ${source.label}, through the trigger ${assignment.routine.label}. Nobody paid for it.`,
        fix: `Let only the server make the write that pays, such as after a payment's webhook, and pay once for each. Or take the same amount from the writer in that trigger.`,
        evidence: [object],
        involves: [source.label, assignment.table.label],
      };
    } else if (assignment && shadow.trial(() => drains(scene, source, strangers, assignment))) {
      yield {
        code: "bypass",
        severity: "error",
        object: source.label,
        message: `A signed-in stranger took from another user's ${object} by sending a sum below zero to ${source.label}, through the trigger ${assignment.routine.label}.`,
        fix: `Add a check to ${source.label} that the sum is above zero.`,
        evidence: [`${object} drained`],
        involves: [source.label, assignment.table.label],
      };
    }
  }
}

function repeatableGain(
  scene: Scene,
  source: Relation,
  person: Person,
  assignment: Assignment,
): Gain | undefined {
  const { shadow, model, owner } = scene;
  const { table, column } = assignment;
  const sums = (): Gain => {
    const rows = readRows(shadow, table);
    const guarded = rows.filter((row) => isGuarded(scene, table, row));
    return { theirs: sumOf(guarded, column), all: sumOf(rows, column) };
  };
  const gainBy = (write: () => boolean): Gain | undefined => {
    const before = sums();
    const after = write() ? sums() : before;
    return after.all > before.all
      ? { theirs: after.theirs - before.theirs, all: after.all - before.all }
      : undefined;
  };
  const payee = mainRow(scene, table, owner);
  const wanted = conditionsOn(assignment);
  if (payee && Object.keys(wanted).length > 0) {
    shadow.write(ADMIN, updateSql(table, wanted, payee.at), false);
  }
  const { words } = model.mentions.ofTriggers(source);
  const states = source.columns
    .filter(({ name }) => words.has(name))
    .flatMap((each) =>
      listedValues(model.catalog, source, each).map((value): Values => ({ [each.name]: value })),
    );
  const variants = [
    ...scene.maker.variants(source).slice(0, 8),
    ...states.slice(0, 12),
    ...negativeSums(scene, source, assignment),
  ];
  const isRefunded = source.triggers.some((text) => / DELETE /.test(text));
  const referrals = model
    .people(source)
    .map((link) => ({ ...ownLinks(model, source, person), ...pointAt(model, source, link, owner) }));
  for (const links of [...referrals, ...linkChoices(scene, source, person, 8)]) {
    for (const variant of variants) {
      const values = { ...links, ...variant };
      const adds = (): boolean =>
        mightAllow(source, "authenticated", "insert") &&
        !insertAs(scene, source, person, values, false).error;
      const set = (change: Values): boolean => {
        const own = mainRow(scene, source, person);
        const needed = own && changesTo(source, person, own, change);
        return !!own && !!needed && writeBlind(scene, source, person, own, needed).count > 0;
      };
      const addsAndDeletes = (): boolean => {
        const before = readRows(shadow, source);
        const [added] = adds() ? without(readRows(shadow, source), before) : [];
        return !!added && writeBlind(scene, source, person, added, "delete").count > 0;
      };
      const start = mainRow(scene, source, person)?.values ?? {};
      const back = Object.fromEntries(Object.keys(values).map((name) => [name, start[name]]));
      const gain =
        shadow.trial(() => gainBy(adds) && gainBy(adds)) ??
        (isRefunded ? shadow.trial(() => gainBy(addsAndDeletes) && gainBy(addsAndDeletes)) : undefined) ??
        shadow.trial(() => gainBy(() => set(values)) && gainBy(() => set(back) && set(values)));
      if (gain) {
        return gain;
      }
    }
  }
  return undefined;
}

/** Rows whose sum, which the trigger moves, is below zero. */
function negativeSums({ model }: Scene, source: Relation, { value }: Assignment): Values[] {
  const moved = nodesOf(value, "ColumnRef").map(({ fields }) => namesIn(fields).join("."));
  return source.columns
    .filter((column) => categoryOf(model, column) === "N" && moved.includes(`new.${column.name}`))
    .map(({ name }) => ({ [name]: "-1" }));
}

/** Whether a payment below zero to user A leaves them with less. */
function drains(scene: Scene, source: Relation, strangers: Strangers, assignment: Assignment): boolean {
  const { shadow, owner } = scene;
  const { table, column } = assignment;
  const sums = mightAllow(source, "authenticated", "insert") ? negativeSums(scene, source, assignment) : [];
  const payee = sums.length > 0 && mainRow(scene, table, owner);
  if (!payee) {
    return false;
  }
  dismiss(scene, strangers, source);
  shadow.write(ADMIN, updateSql(table, { [column]: FUNDS }, payee.at), false);
  const takes = (values: Values): boolean =>
    !insertAs(scene, source, strangers.settled, values, false).error &&
    Number(mainRow(scene, table, owner)?.values[column]) < Number(FUNDS);
  return linkChoices(scene, source, strangers.settled, 8).some((links) =>
    sums.some((sum) => shadow.trial(() => takes({ ...links, ...sum }))),
  );
}

/** The constants that the paid row must hold. */
function conditionsOn({ where, table }: Assignment): Values {
  const tests = nodesOf(where, "A_Expr").flatMap(({ name, lexpr, rexpr }) => {
    const column = lexpr && "ColumnRef" in lexpr ? namesIn(lexpr).at(-1) : undefined;
    const { sval, boolval } = rexpr && "A_Const" in rexpr ? rexpr.A_Const : {};
    const value = sval?.sval ?? (boolval && `${!!boolval.boolval}`);
    const isTest =
      namesIn(name).join() === "=" && value && table.columns.some((each) => each.name === column);
    return isTest ? [[column, value]] : [];
  });
  return Object.fromEntries(tests);
}
