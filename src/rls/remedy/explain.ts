import { type Policy, policiesFor, type Relation, type Routine, readCatalog } from "../catalog/catalog.ts";
import type { Fault } from "../faults.ts";
import { isSensitive, NOT_FOR_STRANGERS } from "../names.ts";
import { callsTo } from "../probe/calls.ts";
import type { Escalation, EscalationSearch } from "../probe/escalation.ts";
import type { Examination, Leak } from "../probe/examination.ts";
import { declaration, escalationFaults, leakFault } from "../probe/findings.ts";
import { ownersAbilities } from "../probe/grid.ts";
import type { Scene, Target } from "../probe/scene.ts";
import { roleOf } from "../probe/visibility.ts";
import { ADMIN } from "../shadow/shadow.ts";
import { identifier } from "../sql/quote.ts";
import { escalationFixes, policyFixes, rlsFixes } from "./candidates.ts";
import {
  isMeantToAnswerAll,
  isMeantToBePublic,
  isMeantToBeRead,
  isMeantToTakeRows,
  isSwitchedOn,
} from "./intent.ts";

const BY_INVITATION =
  "-- Users can then no longer add themselves. Let them in through a SECURITY DEFINER function that checks an invitation.";
const SERVER_ONLY = "-- Only the server, with the service key, can then do this.";

/** The leak with the policy behind it, whether it looks meant, and SQL that was seen to close it. */
export function explainLeak(scene: Scene, leak: Leak, examination: Examination): Fault {
  const { model } = scene;
  const { target, reach, person } = leak;
  const fault = leakFault(scene, leak);
  if (fault.severity === "warning") {
    return fault;
  }
  const readOpening = declaration(
    scene.openings,
    target.label,
    person.id === null ? "public_read" : "shared_read",
  );
  const isOpenBucket = target.isPublic === true && isMeantToBePublic(target.label.slice("storage:".length));
  if (reach.operation === "read" && (isOpenBucket || isMeantToAnswerAll(scene, target))) {
    return { ...fault, likelyIntended: true, fix: readOpening };
  }
  const recurs = examination.repeater(leak);
  if (target.kind === "view" || target.kind === "function") {
    return { ...fault, ...(recurs && indirectFix(scene, target, recurs)) };
  }
  const bucket = target.kind === "bucket" ? target.label.slice("storage:".length) : undefined;
  const table = bucket === undefined ? relationOf(scene, target.label) : model.objects;
  if (!table) {
    return fault;
  }
  const command =
    reach.how === "triggered" || reach.how === "sent"
      ? "insert"
      : reach.operation === "read"
        ? "select"
        : reach.operation;
  const candidates = policiesFor(table, roleOf(person), command).filter(
    ({ permissive, text }) =>
      permissive && (bucket === undefined || !/bucket_id = '/.test(text) || text.includes(`'${bucket}'`)),
  );
  const dropping = (policies: Policy[]): string =>
    policies.map(({ name }) => `drop policy ${identifier(name)} on ${table.sql};`).join("") || "select";
  const isEnough = (policy: Policy): boolean =>
    withSql(scene, dropping(candidates.filter((other) => other !== policy)), () => recurs?.()) ?? false;
  const alone = candidates.length > 1 && recurs ? candidates.filter(isEnough) : [];
  const culprits = alone.length > 0 ? alone : candidates;
  const isMeant = (policy: Policy): boolean => {
    if (reach.how === "unowned") {
      return isMeantToTakeRows(scene, table, culprits, examination.reached);
    }
    return (
      command === "select" &&
      (bucket === undefined
        ? isMeantToBeRead(scene, table, policy, examination.reached)
        : isSwitchedOn(model, policy))
    );
  };
  const faulty = culprits.filter((policy) => !isMeant(policy));
  const [blamed = culprits[0]] = faulty;
  const named = {
    ...fault,
    ...(blamed && { policy: blamed.name, message: `${fault.message} ${quote(blamed, command)}` }),
  };
  if (culprits.length > 0 && faulty.length === 0) {
    const fix =
      command === "insert" ? declaration(scene.openings, target.label, "public_insert") : readOpening;
    return { ...named, likelyIntended: true, fix };
  }
  // What is meant to stay open would keep the leak alive through any fix.
  const isClosed = (): boolean =>
    withSql(scene, dropping(culprits.filter((policy) => !faulty.includes(policy))), () => !recurs?.()) ??
    false;
  const sql = recurs && firstThatWorks(scene, target, policyFixes(model, table, faulty, bucket), isClosed);
  const isOwnerless = bucket === undefined && model.owningLinks(table).length === 0;
  const shared = command === "select" ? "shared_read" : "shared_write";
  const note = `${SERVER_ONLY} If it is meant for all signed-in users, declare ${shared} instead.`;
  return { ...named, ...tried(sql && isOwnerless ? `${sql}\n${note}` : sql) };
}

export function explainEscalation(scene: Scene, escalation: Escalation, search: EscalationSearch): Fault[] {
  const { model } = scene;
  const { source, columns = [], what } = escalation;
  const [fault, ...others] = escalationFaults(scene, escalation);
  const table = model.tables.find(({ label }) => label === source);
  const isClosed = (): boolean => !search.recurs(escalation);
  if (!fault || !table) {
    const sql = what.startsWith("called") ? revocation(scene, source, isClosed) : undefined;
    return fault
      ? [
          { ...fault, ...tried(sql && `${sql}\n${SERVER_ONLY} Or check in the function who is calling.`) },
          ...others,
        ]
      : [];
  }
  const command = what.startsWith("set") || what.startsWith("raised") ? "update" : "insert";
  const policies = policiesFor(table, "authenticated", command).filter(({ permissive }) => permissive);
  const policy = policies.find(({ text }) => model.mentions.closure(text).tables.length === 0) ?? policies[0];
  const target = { label: source, kind: "table" as const };
  const closed = `revoke insert, update on ${table.sql} from anon, authenticated;\n${SERVER_ONLY}`;
  const gentle = escalationFixes(model, table, columns);
  // Where adding oneself is the hole, no fix can leave a user able to.
  const blunt = scene.appointments.has(table)
    ? [closed]
    : gentle
        .filter((each) => command === "insert" && each.startsWith("alter policy"))
        .slice(0, 1)
        .map((each) => `${each}\n${BY_INVITATION}`);
  const sql =
    firstThatWorks(scene, target, gentle, isClosed) ?? blunt.find((each) => withSql(scene, each, isClosed));
  return [{ ...fault, ...(policy && { policy: policy.name }), ...tried(sql) }, ...others];
}

export function explainNoRls(scene: Scene, fault: Fault, examination: Examination): Fault {
  const table = scene.model.tables.find(({ label }) => label === fault.object);
  const target = { label: fault.object, kind: "table" as const };
  const sql =
    table &&
    firstThatWorks(scene, target, rlsFixes(scene.model, table), () => examination.isSafe(fault.object));
  const isCatalogue =
    table &&
    scene.model.owningLinks(table).length === 0 &&
    !table.columns.some(isSensitive) &&
    !NOT_FOR_STRANGERS.test(table.name);
  const note = isCatalogue ? " If anyone may read it, add a select policy and declare public_read." : "";
  const closed = `alter table ${table?.sql} enable row level security;\n-- Then add a policy for each command that the app needs.${note}`;
  return { ...fault, ...(sql ? tried(sql) : table && { fix: closed }) };
}

function indirectFix(scene: Scene, target: Target, recurs: () => boolean): Partial<Fault> | undefined {
  const view = relationOf(scene, target.label);
  const asInvoker = view
    ? `alter view ${view.sql} set (security_invoker = on);`
    : overloads(scene, target.label)
        .map((each) => `alter ${kindOf(each)} ${each.signature} security invoker;`)
        .join("\n");
  const gentle = firstThatWorks(scene, target, [asInvoker], () => !recurs());
  const closing = view ? `revoke all on ${view.sql} from anon, authenticated;` : undefined;
  const blunt = gentle
    ? undefined
    : closing
      ? withSql(scene, closing, () => !recurs()) && closing
      : revocation(scene, target.label, () => !recurs());
  return tried(
    gentle ??
      (blunt
        ? `${blunt}\n${SERVER_ONLY} If the browser needs it, limit it to auth.uid() instead.`
        : undefined),
  );
}

/** Policies, and the functions that run as their caller, would fail without the right to call it. */
function revocation(scene: Scene, label: string, isClosed: () => boolean): string | undefined {
  const { catalog, mentions } = scene.model;
  const routines = overloads(scene, label);
  const users = [
    ...catalog.relations.flatMap(({ policies, definition }) => [
      definition,
      ...policies.map(({ text }) => text),
    ]),
    ...catalog.routines.filter(({ definer }) => !definer).map(({ body }) => body),
  ];
  const isNeeded = mentions.routinesIn(users.join("\n")).some((routine) => routines.includes(routine));
  const sql = routines
    .map((each) => `revoke execute on ${kindOf(each)} ${each.signature} from public, anon, authenticated;`)
    .join("\n");
  return sql && !isNeeded && withSql(scene, sql, isClosed) ? sql : undefined;
}

/** The first SQL after which the leak is closed, no policy fails, and the owner can do all that they could. */
function firstThatWorks(
  scene: Scene,
  target: Pick<Target, "label" | "kind" | "probe"> | Pick<Target, "label" | "kind">,
  candidates: string[],
  isClosed: () => boolean,
): string | undefined {
  const needed =
    candidates.length > 0 ? (withSql(scene, "select", () => powersOver(scene, target)) ?? []) : [];
  return [...new Set(candidates)].find((sql) =>
    withSql(scene, sql, () => {
      const noted = scene.notes.length;
      const powers = powersOver(scene, target);
      const breaksPolicy = (): boolean => scene.notes.slice(noted).some(({ code }) => code === "broken");
      return needed.every((power) => powers.includes(power)) && isClosed() && !breaksPolicy();
    }),
  );
}

/** What user A does with what is theirs. A table that names no user has no owner, and loses nothing. */
function powersOver(
  scene: Scene,
  target: Pick<Target, "label" | "kind"> & Partial<Pick<Target, "probe">>,
): string[] {
  const { shadow, model, owner } = scene;
  const relation = relationOf(scene, target.label);
  if (target.kind === "bucket") {
    return target.probe?.(owner, "quick").map(({ operation }) => operation) ?? [];
  }
  if (relation?.kind === "table") {
    const abilities = model.owningLinks(relation).length > 0 ? ownersAbilities(scene, relation) : {};
    return Object.entries(abilities).flatMap(([power, has]) => (has ? power : []));
  }
  if (relation) {
    return shadow.read(owner.caller, `select 1 from ${relation.sql} limit 1`).rows.map(() => "read");
  }
  return overloads(scene, target.label).flatMap((routine) => {
    const tables = model.mayWrite(routine) ? model.tablesUsedBy(routine) : [];
    const stamp = (): string =>
      tables
        .map(({ sql }) => shadow.read(ADMIN, `select string_agg(ctid::text, '') from ${sql}`).rows)
        .join();
    const before = stamp();
    return callsTo(scene, routine, owner, 6).flatMap((call) =>
      shadow.trial(() => {
        const { rows, error } = routine.procedure
          ? shadow.write(owner.caller, call)
          : shadow.call(owner.caller, call);
        return error
          ? []
          : ["call", ...(rows.some(Boolean) ? ["answer"] : []), ...(stamp() === before ? [] : ["write"])];
      }),
    );
  });
}

/** Runs `work` with the SQL applied, and undoes both. Undefined if the SQL fails. */
function withSql<T>(scene: Scene, sql: string, work: () => T): T | undefined {
  const { shadow, model, notes } = scene;
  const noted = notes.length;
  // Probes choose their statements by the catalog, so it must show new grants and policies meanwhile.
  const stale = /^(grant|revoke \w+(, \w+)? on (?!function|procedure)|create policy|alter table)/m.test(sql)
    ? model.catalog.relations.filter((each) => sql.includes(` ${each.sql} `))
    : [];
  const saved = stale.map(accessOf);
  try {
    return shadow.trial(() => {
      if (shadow.write(ADMIN, sql).error) {
        return undefined;
      }
      const fresh =
        stale.length > 0
          ? readCatalog(
              shadow,
              stale.map((each) => each.sql),
            ).relations
          : [];
      for (const relation of stale) {
        setAccess(relation, accessOf(fresh.find(({ label }) => label === relation.label) ?? relation));
      }
      return work();
    });
  } finally {
    notes.length = noted;
    stale.forEach((relation, place) => {
      setAccess(relation, saved[place] ?? accessOf(relation));
    });
  }
}

type Access = Pick<Relation, "rls" | "privileges" | "policies"> & { grants: string[][] };

function accessOf({ rls, privileges, policies, columns }: Relation): Access {
  return { rls, privileges, policies, grants: columns.map(({ grants }) => grants) };
}

function setAccess(relation: Relation, { grants, ...rest }: Access): void {
  Object.assign(relation, rest);
  relation.columns.forEach((column, place) => {
    column.grants = grants[place] ?? [];
  });
}

function tried(sql: string | undefined): Partial<Fault> | undefined {
  return sql ? { fix: sql, fixTried: true } : undefined;
}

function quote({ name, using, check }: Policy, command: string): string {
  const condition = (command === "insert" ? check : using)?.replace(/\s+/g, " ") ?? "";
  return `The policy "${name}" allows it: ${condition.length > 160 ? `${condition.slice(0, 160)}…` : condition}.`;
}

function relationOf({ model }: Scene, label: string): Relation | undefined {
  return model.catalog.relations.find((each) => each.label === label);
}

function overloads({ model }: Scene, label: string): Routine[] {
  return model.catalog.routines.filter((each) => each.label === label);
}

function kindOf({ procedure }: Routine): string {
  return procedure ? "procedure" : "function";
}
