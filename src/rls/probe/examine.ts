import type { AppUse } from "../app/queries.ts";
import { type Column, isReachable, mightAllow, type Relation } from "../catalog/catalog.ts";
import {
  affectedBy,
  changedBetween,
  nodeOf,
  type Prints,
  printsOf,
  withUsed,
  writtenBy,
} from "../changes.ts";
import type { Fault } from "../faults.ts";
import type { State } from "../history.ts";
import { trustedColumns } from "../remedy/candidates.ts";
import { explainEscalation, explainLeak, explainNoRls, explainTakings } from "../remedy/explain.ts";
import { withoutRivalFixes } from "../remedy/rivals.ts";
import type { GridRow } from "../schemas.ts";
import { Model, modelOf } from "../seed/model.ts";
import { readRows } from "../seed/rows.ts";
import type { Shadow } from "../shadow/shadow.ts";
import { blindBranches } from "./blind-branches.ts";
import { setScene } from "./cast.ts";
import { EscalationSearch } from "./escalation.ts";
import { Examination } from "./examination.ts";
import { escalationFaults, leakFault } from "./findings.ts";
import { founderIn } from "./founding.ts";
import { functionTarget } from "./functions.ts";
import { inspect, unrepeatable, unusedOpenings } from "./inspection.ts";
import { misreadPaths } from "./misread-paths.ts";
import { openNotice } from "./notices.ts";
import { openQueue } from "./queues.ts";
import type { Reach } from "./scene.ts";
import { blindFunction, blindView, blindWrite, pinOracle } from "./silence.ts";
import { changedAfterApproval, startedAfresh } from "./staff/afterwards.ts";
import { lostByCascade } from "./staff/cascades.ts";
import { dictatedTo } from "./staff/dictated.ts";
import { type Taking, type Takings, takingFaults, takingsIn } from "./staff/entitlements.ts";
import { passedAcrossFirms } from "./staff/firm-roles.ts";
import { maskedInVain } from "./staff/masks.ts";
import { minting } from "./staff/minting.ts";
import { passedByLowerRanks } from "./staff/named-ranks.ts";
import { payouts } from "./staff/payouts.ts";
import { brokenPromises, ownFilesOfAll, ownRowsOfAll } from "./staff/promises.ts";
import { promotionsAmongStaff } from "./staff/ranks.ts";
import { erasedRestraint, liftedRestraint } from "./staff/restraints.ts";
import { changedSettledLines } from "./staff/settled-lines.ts";
import { skippedLimit, skippedPayment, unguardedStaffCall } from "./staff/shortcuts.ts";
import { bucketTarget, findBuckets, publicBuckets } from "./storage.ts";
import { tableTarget } from "./tables.ts";
import { viewTarget } from "./views.ts";
import { widenedOpenings } from "./widening.ts";

export interface Examined {
  prints: Prints;
  faults: Fault[];
  grid: GridRow[];
}

export interface Step {
  done: number;
  total: number;
  untried: string[];
  faults: Fault[];
}

type Task = [name: string, run: () => void];

/**
 * Seeds the applied schema and tries it as strangers, leaving its rows behind. What `known` has tried is tried
 * again only if it, or something that it uses, has changed.
 */
export async function examine(
  shadow: Shadow,
  state: State,
  known: Examined | undefined,
  onStep?: (step: Step) => Promise<void>,
  app?: AppUse,
  needsFix: (fault: Fault) => boolean = () => true,
): Promise<Examined> {
  const { catalog, openings } = state;
  const whole = modelOf(catalog);
  const prints = printsOf(state);
  const scope = known && scopeOf(whole, known, prints);
  const isProbed = (label: string): boolean => scope?.probed.has(nodeOf(label)) ?? true;
  const isAffected = (label: string): boolean => scope?.affected.has(nodeOf(label)) ?? true;
  const kept = (known?.faults ?? []).filter(({ involves }) => involves && !involves.some(isAffected));
  const keptGrid = (known?.grid ?? []).filter(({ object }) => !isAffected(object));
  const shown = [...inspect(whole, openings)];
  const finish = (found: Fault[], grid: GridRow[]): Examined => {
    // What was probed only as the background of a change keeps its earlier findings.
    const isSettled = ({ code, object }: Fault): boolean =>
      code === "escalation" && kept.some((old) => old.code === code && old.object === object);
    const fresh = found
      .map((fault) => ({ ...fault, involves: fault.involves ?? [fault.object] }))
      .filter((fault) => fault.involves.some(isAffected) && !isSettled(fault));
    const probed = [...kept, ...fresh];
    const unexplained = shown.filter(
      ({ code, object }) =>
        code !== "rls_off" || !probed.some((each) => each.code === code && each.object === object),
    );
    const place = ({ object }: GridRow): number =>
      catalog.relations.findIndex(({ label }) => label === nodeOf(object));
    const rows = [...keptGrid, ...grid.filter(({ object }) => isAffected(object))];
    const order = (row: GridRow): number => ["table", "bucket", "view"].indexOf(row.kind) * 1e6 + place(row);
    return { prints, faults: [...unexplained, ...probed], grid: rows.sort((a, b) => order(a) - order(b)) };
  };
  if (scope?.affected.size === 0) {
    return finish([], []);
  }

  await onStep?.({ done: 0, total: 1, untried: ["any row"], faults: finish([], []).faults });
  const model = new Model(catalog, scope?.seeded, formerRelations(state));
  const [scene, strangers] = setScene(shadow, model, openings);
  scene.app = app;
  // A price list that isn't probed again is still one that strangers read.
  for (const { object } of keptGrid.filter(
    (row) => row.kind === "table" && (row.visitor.read || row.otherUser.read),
  )) {
    scene.readByStrangers.add(object);
  }
  const buckets = isProbed("storage.objects") ? findBuckets(scene) : [];
  scene.guarded.set(model.buckets, new Set(readRows(shadow, model.buckets).map(({ key }) => key)));
  const views = catalog.relations.filter(
    (each) => /view|materialized/.test(each.kind) && isReachable(each) && isProbed(each.label),
  );
  const tables = [...model.tables, model.users, model.buckets].filter(
    (table) => (!table.platform || table.policies.length > 0) && isProbed(table.label),
  );
  // An invoker's function has no more rights than its caller, unless it calls one that does.
  const callable = catalog.routines.filter(
    (routine) =>
      !/trigger$/.test(routine.returns) &&
      (scope?.seeded.has(routine.label) ?? true) &&
      [routine, ...model.mentions.ofRoutine(routine).routines].some(({ definer }) => definer),
  );
  const routines = callable.filter(({ label }) => isProbed(label));
  const targets = [
    ...tables.map((table) => tableTarget(scene, table)),
    ...buckets.map((bucket) => bucketTarget(scene, bucket)),
    ...views.map((view) => viewTarget(scene, view)),
    ...routines.map((routine) => functionTarget(scene, routine)),
  ];

  const examination = new Examination(scene, strangers, targets);
  const search = new EscalationSearch(scene, targets, callable, examination);
  const found: Fault[] = [...publicBuckets(scene, buckets)];
  if (isProbed("storage.objects")) {
    const unused = unusedOpenings(
      openings,
      buckets.map(({ id }) => `storage:${id}`),
      "buckets",
    );
    found.push(...unused);
  }
  let grid: GridRow[] = [];
  const isUnreached = (label: string): boolean => !examination.reached.some(({ object }) => object === label);
  const isSureWrite = ({ operation, severity }: Reach): boolean => operation !== "read" && !severity;
  const readSql = (): void => {
    grid = examination.grid();
    found.push(
      ...widenedOpenings(scene, strangers, state.declaredOn, isProbed),
      ...views
        .filter((view) => !view.invoker)
        .flatMap((view) => [...unrepeatable(view.label, view.definition)]),
      ...routines
        .filter(({ callableBy }) => callableBy.includes("authenticated"))
        .flatMap(({ label, body }) => [
          ...unrepeatable(label, body.match(/\bsession_user|current_database|version\(\)/i)?.[0] ?? ""),
        ]),
    );
  };
  const readWhatNoRowShowed = (): void => {
    found.push(
      ...targets
        .filter(({ kind }) => kind === "bucket")
        .flatMap((bucket) => misreadPaths(scene, bucket, strangers.settled)),
      ...blindBranches(scene, examination.reached, isProbed),
      ...views
        .filter(({ invoker, label }) => !invoker && isUnreached(label))
        .flatMap((view) => blindView(scene, view, strangers.settled)),
      ...routines
        .filter(
          ({ label }) => !examination.reached.some((each) => each.object === label && isSureWrite(each)),
        )
        .flatMap((routine) => openNotice(scene, routine, strangers.settled)),
      ...routines
        .filter(({ label }) => isUnreached(label))
        .flatMap((routine) => [
          ...blindFunction(scene, routine, strangers.settled),
          ...blindWrite(scene, routine, strangers.settled),
          ...pinOracle(scene, routine),
          ...openQueue(scene, routine, strangers.settled),
        ]),
    );
  };
  const tryFounding = (): void => {
    const founder = founderIn(scene, callable, (source) => search.found.has(source));
    if (founder) {
      examination.probeAs(founder);
      search.byWriting(founder.person);
    }
  };
  const own = tables.filter(({ platform }) => !platform);
  const takings: Takings[] = [];
  const takingsOf = (table: Relation): Takings => {
    const escalation = search.found.get(table.label);
    const isChosenAtSignUp = search.found.has("auth.users") && !mightAllow(table, "authenticated", "update");
    const known =
      escalation || isChosenAtSignUp ? trustedColumns(model, table, escalation?.columns ?? []) : [];
    const all = takingsIn(
      scene,
      table,
      strangers,
      known.map(({ name }) => name),
    );
    // A trusted column that is chosen at sign-up has its finding on auth.users.
    const isTold = ({ column, ways }: Taking): boolean =>
      `${ways}` === "sign-up" &&
      search.found.has("auth.users") &&
      model.watchedColumns(table).includes(column);
    return { ...all, taken: all.taken.filter((each) => !isTold(each)) };
  };
  const tryStaffsRights = (): void => {
    takings.push(...own.map(takingsOf).filter(({ taken }) => taken.length > 0));
    found.push(
      ...own.flatMap((table) => [
        ...payouts(scene, table, strangers),
        ...brokenPromises(scene, table, strangers, examination.reached),
        ...ownRowsOfAll(scene, table, examination.reached),
        ...passedByLowerRanks(scene, table, examination.reached),
        ...skippedLimit(scene, table, strangers),
        ...changedSettledLines(scene, table, strangers, takings),
        ...lostByCascade(scene, table, strangers),
      ]),
      // Where a column can be set outright, a way round says nothing new.
      ...own
        .filter(
          (table) =>
            table.rls && !search.found.has(table.label) && !takings.some((each) => each.table === table),
        )
        .flatMap((table) => [
          ...changedAfterApproval(scene, table, strangers),
          ...startedAfresh(scene, table, strangers),
          ...skippedPayment(scene, table, strangers),
          ...erasedRestraint(scene, table, strangers),
          ...liftedRestraint(scene, table, strangers),
        ]),
      ...routines
        .filter(({ label }) => !search.found.has(label) && isUnreached(label))
        .flatMap((routine) => {
          const dictated = dictatedTo(scene, routine, strangers);
          return [
            ...(dictated.length > 0 ? dictated : minting(scene, routine, strangers)),
            ...unguardedStaffCall(scene, routine, strangers),
          ];
        }),
      ...(buckets.length > 0 ? ownFilesOfAll(scene) : []),
      ...passedAcrossFirms(scene, own, strangers, examination.reached),
      ...promotionsAmongStaff(scene, ({ label }) => !isProbed(label) || search.found.has(label)),
      ...views.flatMap((view) => [...maskedInVain(scene, view, strangers)]),
    );
  };
  // A fault is first stated from what was seen, and then replaced by one with its policy and a tried fix.
  const explained = new Map<object, Fault[]>();
  const faults = (): Fault[] => [
    ...withoutRivalFixes(examination.leaks.flatMap((leak) => explained.get(leak) ?? leakFault(scene, leak))),
    ...search.shortest.flatMap((each) => explained.get(each) ?? escalationFaults(scene, each)),
    ...takings.flatMap((each) => explained.get(each) ?? takingFaults(each)),
    ...found,
    ...scene.notes,
  ];
  const tryFixes = (): void => {
    examination.isSqlChanged = true;
    for (const leak of examination.leaks.filter((each) => needsFix(leakFault(scene, each)))) {
      explained.set(leak, [explainLeak(scene, leak, examination, takings)]);
    }
    for (const escalation of search.shortest) {
      explained.set(escalation, explainEscalation(scene, escalation, search));
    }
    for (const each of takings) {
      const recurs = (columns: Column[]): boolean =>
        takingsOf(each.table).taken.some(({ column }) => columns.includes(column));
      explained.set(each, explainTakings(scene, each, recurs));
    }
    for (const fault of shown.filter(({ code, object }) => code === "rls_off" && isAffected(object))) {
      found.push(explainNoRls(scene, fault, examination));
    }
  };
  const tasks: Task[] = [
    ...targets.map((target): Task => [target.label, () => examination.probeDirectly(target)]),
    ["openings", readSql],
    ["rows with other values", () => examination.probeVariants(search)],
    ["policies that no row met", readWhatNoRowShowed],
    ["escalation by a user's writes", () => search.byWriting(strangers.settled)],
    ["escalation by a newcomer's writes", () => search.byWriting(strangers.newcomer)],
    ["escalation by sign-up data", () => search.bySigningUp(strangers.newcomer)],
    ["escalation inside a group", () => search.byPromotion(strangers.newcomer)],
    ["the staff of a new group", tryFounding],
    ["what is staff's to set", tryStaffsRights],
    ["the fixes", tryFixes],
  ];
  for (const [done, [, run]] of tasks.entries()) {
    const untried = tasks.slice(done).map(([name]) => name);
    await onStep?.({ done, total: tasks.length, untried, faults: finish(faults(), []).faults });
    run();
  }
  return finish(faults(), grid);
}

interface Scope {
  /** Their earlier findings no longer hold. */
  affected: Set<string>;
  /** With the tables that decide access to them, where an escalation passes through. */
  probed: Set<string>;
  /** With all that these use, and all that can write to it. */
  seeded: Set<string>;
}

function scopeOf(model: Model, known: Examined, prints: Prints): Scope | undefined {
  const changed = changedBetween(known.prints, prints);
  if (!changed) {
    return undefined;
  }
  // A finding that joins two objects is looked for again from both ends.
  let affected = affectedBy(model, changed);
  for (let size = 0; size < changed.size; affected = affectedBy(model, changed)) {
    size = changed.size;
    for (const labels of known.faults.map(({ involves = [] }) => involves.map(nodeOf))) {
      for (const label of labels.length > 1 && labels.some((each) => affected.has(each)) ? labels : []) {
        changed.add(label);
      }
    }
  }
  const { relations, routines } = model.catalog;
  const read = [
    ...model.consultedBy(relations.filter(({ label }) => affected.has(label))),
    ...routines.filter(({ label }) => affected.has(label)).flatMap((routine) => model.tablesUsedBy(routine)),
    ...relations
      .filter(({ label }) => affected.has(label))
      .flatMap(({ definition }) => model.mentions.closure(definition).tables),
  ];
  const deciding = new Set([...read, ...model.consultedBy(read)]);
  const writers = [...relations, ...routines].filter((each) =>
    writtenBy(model, each).some(
      (table) => deciding.has(table) || (affected.has(table.label) && table !== each),
    ),
  );
  const triggering = writers.filter((each) => !("body" in each));
  const probed = new Set([...affected, ...[...deciding, ...triggering].map(({ label }) => label)]);
  return { affected, probed, seeded: withUsed(model, [...probed, ...writers.map(({ label }) => label)]) };
}

/** Opened relations as they were when their opening was declared, where they have changed since. */
function formerRelations({ declaredOn, catalog }: State): Relation[] {
  return [...declaredOn].flatMap(([object, then]) =>
    then === catalog ? [] : then.relations.filter(({ label }) => label === object),
  );
}
