import { type Catalog, isReachable } from "../catalog/catalog.ts";
import type { Fault } from "../faults.ts";
import type { GridRow } from "../schemas.ts";
import { readRows } from "../seed/rows.ts";
import type { Shadow } from "../shadow/shadow.ts";
import { type Openings, permits } from "../sql/openings.ts";
import { blindBranches } from "./blind-branches.ts";
import { setScene } from "./cast.ts";
import { EscalationSearch } from "./escalation.ts";
import { Examination } from "./examination.ts";
import { escalationFault } from "./findings.ts";
import { functionTarget } from "./functions.ts";
import { inspect, unrepeatable } from "./inspection.ts";
import type { Target } from "./scene.ts";
import { emptyFunction, emptyView } from "./silence.ts";
import { bucketTarget, findBuckets } from "./storage.ts";
import { tableTarget } from "./tables.ts";
import { viewTarget } from "./views.ts";

/** Seeds the applied schema and tries everything in it as strangers. It leaves its rows behind. */
export function examine(
  shadow: Shadow,
  catalog: Catalog,
  openings: Openings,
): { faults: Fault[]; grid: GridRow[] } {
  const [scene, strangers] = setScene(shadow, catalog, openings);
  const { model } = scene;
  const buckets = findBuckets(scene);
  scene.guarded.set(model.buckets, new Set(readRows(shadow, model.buckets).map(({ key }) => key)));
  const views = catalog.relations.filter((each) => /view|materialized/.test(each.kind) && isReachable(each));
  const tables = [...model.tables, model.users, model.buckets].filter(
    (table) => !table.platform || table.policies.length > 0,
  );
  // An invoker's function has no more rights than its caller, unless it calls one that does.
  const routines = catalog.routines.filter(
    (routine) =>
      !/trigger$/.test(routine.returns) &&
      [routine, ...model.mentions.ofRoutine(routine).routines].some(({ definer }) => definer),
  );
  const targets = [
    ...tables.map((table) => tableTarget(scene, table)),
    ...buckets.map((bucket) => bucketTarget(scene, bucket)),
    ...views.map((view) => viewTarget(scene, view)),
    ...routines.map((routine) => functionTarget(scene, routine)),
  ];
  const examination = new Examination(scene, strangers, targets);
  examination.probeDirectly();
  const grid = examination.grid();
  const search = new EscalationSearch(scene, targets, routines, examination.reached, (some, person) =>
    examination.leaks(some, person),
  );
  examination.probeVariants(search);
  search.byWriting(strangers.settled);
  search.byWriting(strangers.newcomer);
  search.byMetadata(strangers.newcomer);
  search.byAddress(strangers.newcomer);
  search.byPromotion(strangers.newcomer);

  const kindOf = (label: string): Target["kind"] =>
    targets.find((target) => target.label === label)?.kind ?? "table";
  const faults = [
    ...inspect(
      model,
      openings,
      buckets.map(({ id }) => `storage:${id}`),
    ),
    ...buckets
      .filter(({ id, isPublic }) => isPublic && !permits(openings, `storage:${id}`, "read", false))
      .map(({ id }) => publicBucket(id)),
    ...examination.faults,
    ...blindBranches(scene, examination.reached),
    ...[...search.found.values()].map((found) => escalationFault(found, kindOf(found.gained.object))),
    ...views
      .filter((view) => !view.invoker)
      .flatMap((view) => [...unrepeatable(view.label, view.definition), ...emptyView(scene, view)]),
    ...routines
      .filter(({ callableBy }) => callableBy.includes("authenticated"))
      .flatMap(({ label, body }) => [
        ...unrepeatable(label, body.match(/\bsession_user|current_database|version\(\)/i)?.[0] ?? ""),
      ]),
    ...routines
      .filter(({ label }) => !examination.reached.some(({ object }) => object === label))
      .flatMap((routine) => emptyFunction(scene, routine, strangers.settled)),
    ...scene.notes,
  ];
  return { faults, grid };
}

function publicBucket(id: string): Fault {
  return {
    code: "storage",
    severity: "error",
    object: `storage:${id}`,
    message: `The bucket ${id} is public, so anyone with a file's address can fetch it, whatever the policies say.`,
    fix: `Set public to false, or declare it: access {"storage:${id}": ["public_read"]}.`,
    evidence: ["public"],
  };
}
