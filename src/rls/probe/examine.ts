import { type Catalog, isGranted, isReachable, type Relation } from "../catalog/catalog.ts";
import type { Fault } from "../faults.ts";
import type { GridRow } from "../schemas.ts";
import { readRows } from "../seed/rows.ts";
import type { Shadow } from "../shadow/shadow.ts";
import { type Openings, permits } from "../sql/openings.ts";
import { blindBranches } from "./blind-branches.ts";
import { viewTarget } from "./bypass.ts";
import { setScene } from "./cast.ts";
import { EscalationSearch } from "./escalation.ts";
import { Examination } from "./examination.ts";
import { escalationFault } from "./findings.ts";
import { functionTarget } from "./functions.ts";
import { inspect, unrepeatable } from "./inspection.ts";
import type { Scene, Target } from "./scene.ts";
import { bucketTarget, findBuckets } from "./storage.ts";
import { tableTarget } from "./tables.ts";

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
    ...scene.notes,
  ];
  return { faults, grid };
}

/** A view that ignores RLS and showed no row to anyone has proved nothing. */
function emptyView(scene: Scene, view: Relation): Fault[] {
  const { shadow, model, owner, openings } = scene;
  const { tables, text } = model.mentions.closure(view.definition);
  const isOpen = (label: string): boolean => permits(openings, label, "read", true);
  const asksWho = /auth\.(uid|jwt|email)\(/.test(text);
  if (asksWho || isOpen(view.label) || tables.length === 0 || !isGranted(view, "authenticated", "select")) {
    return [];
  }
  if (
    shadow.read({ ...owner.caller, role: "postgres" }, `select 1 from ${view.sql} limit 1`).rows.length > 0
  ) {
    return [];
  }
  return [
    {
      code: "bypass",
      severity: "error",
      object: view.label,
      message: `${view.label} reads ${tables.map(({ label }) => label).join(", ")} with its owner's rights and never asks who is calling, so a stranger reads whatever rows it selects.`,
      fix: `alter view ${view.sql} set (security_invoker = on); or revoke all on it from anon, authenticated.`,
    },
  ];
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
