// Checks that only the app's pages make a user go through. They need the app's code.

import {
  grantedColumns,
  type Policy,
  policiesFor,
  type Relation,
  type Routine,
} from "../../catalog/catalog.ts";
import type { Fault } from "../../faults.ts";
import { ADMISSION, HISTORY, JOURNAL, PAYMENT, PAYMENTS, SECRET, STATUS } from "../../names.ts";
import { isSelfSet } from "../../sql/openings.ts";
import { ASKS_WHO } from "../asks-who.ts";
import { callsTo } from "../calls.ts";
import type { Strangers } from "../cast.ts";
import { dismiss } from "../dismissal.ts";
import type { Scene } from "../scene.ts";
import { insertAs } from "../writes.ts";
import { asksForRole, charges, payersIn } from "./traits.ts";
import { callsIn, isForStaff, writersOf } from "./writers.ts";

/** It refuses when a stored count or sum is too high or too low. */
const ENFORCES_LIMIT =
  /\bif\s(?:(?!length|\bthen\b)[^;])*\s[<>]=?\s*[a-z_(](?:(?!\bthen\b)[^;])*\bthen\s+raise\b/i;

/** The app adds a row through a function that checks a limit or charges for it, and a policy lets a user add one without it. */
export function skippedLimit(scene: Scene, table: Relation, strangers: Strangers): Fault[] {
  const { model } = scene;
  const addsRow = new RegExp(`\\binsert\\s+into\\s+(\\w+\\.)?${table.name.replace(/\W/g, ".")}\\b`, "i");
  // A made-up entry in a log of charges buys nothing.
  const isBought = (routine: Routine): boolean =>
    !JOURNAL.test(table.name) && !HISTORY.test(table.name) && charges(model, routine);
  const keeper = model.catalog.routines.find(
    (routine) =>
      routine.definer &&
      addsRow.test(routine.body) &&
      (ENFORCES_LIMIT.test(routine.body) || isBought(routine)) &&
      callsIn(scene, routine).some((query) => !isForStaff(scene, query)),
  );
  if (!keeper || !addsWithoutPage(scene, table, strangers)) {
    return [];
  }
  const skipped = isBought(keeper)
    ? `the charge that ${keeper.label} makes`
    : `the limit that ${keeper.label} checks`;
  return [
    {
      code: "self_granted",
      severity: "error",
      object: table.label,
      message: `A user can add a row to ${table.label} directly, past ${skipped} when the app adds one.`,
      fix: `Drop the policy that lets users insert into ${table.label}: ${keeper.label} runs with its owner's rights, and needs none.`,
      involves: [table.label, keeper.label],
    },
  ];
}

/** Only a payment's function records a purchase, and a policy lets a user record one too. */
export function skippedPayment(scene: Scene, table: Relation, strangers: Strangers): Fault[] {
  // A row that starts out waiting buys nothing, and its state is judged by itself.
  const isReceipt =
    (ADMISSION.test(table.name) || PAYMENTS.test(table.name)) &&
    !table.columns.some(({ name }) => STATUS.test(name));
  const [column] = scene.model.people(table)[0]?.columns ?? [];
  const recorder =
    isReceipt &&
    scene.app?.serverQueries.find(
      ({ name, operation, place }) => name === table.name && operation === "insert" && PAYMENT.test(place),
    );
  const isDeclared = isSelfSet(scene.openings, table.label, column ?? "");
  if (!recorder || isDeclared || !addsWithoutPage(scene, table, strangers)) {
    return [];
  }
  return [
    {
      code: "self_granted",
      severity: "error",
      object: table.label,
      message: `A user can add a row to ${table.label} without paying. In the app, only ${recorder.place} adds one.`,
      fix: `Drop the policy that lets users insert into ${table.label}: the service key needs none. If it is the user's to add, declare:\n-- stagewright: access ${table.label}.${column} self_set`,
      evidence: ["insert"],
    },
  ];
}

/** A user can add a row of their own, though no page of theirs does. */
function addsWithoutPage(scene: Scene, table: Relation, strangers: Strangers): boolean {
  const isSent = writersOf(scene, table)?.user.some(({ operation }) => operation === "insert");
  const adds = (): boolean => {
    dismiss(scene, strangers);
    return !insertAs(scene, table, strangers.settled, {}, true).error;
  };
  return !isSent && table.rls && scene.model.people(table).length > 0 && scene.shadow.trial(adds);
}

/** Only staff's pages or the server call the function, and it writes a table of theirs for whoever calls it. */
export function unguardedStaffCall(scene: Scene, routine: Routine, strangers: Strangers): Fault[] {
  const { model, shadow } = scene;
  const calls = callsIn(scene, routine);
  // With no argument it does the same whoever sets it off.
  const isServers =
    routine.parameters.length > 0 &&
    !!scene.app?.serverQueries.some(({ kind, name }) => kind === "function" && name === routine.name);
  const isReserved = (calls.length > 0 || isServers) && calls.every((query) => isForStaff(scene, query));
  if (!isReserved || !model.mayWrite(routine)) {
    return [];
  }
  const isStaffs = (table: Relation): boolean => {
    const policies = policiesFor(table, "authenticated", "insert");
    const isKept = policies.length > 0 || (isServers && table.rls && !JOURNAL.test(table.name));
    const isClosed = ({ text }: Policy): boolean => asksForRole(model, text) || /'service_role'/.test(text);
    return isKept && policies.every(isClosed) && (calls.length > 0 || model.people(table).length === 0);
  };
  const tables = model.tablesUsedBy(routine).filter(isStaffs);
  const writtenBy = (call: string): Relation | undefined => {
    dismiss(scene, strangers);
    const start = shadow.versions.current;
    const { error } = shadow.write(strangers.settled.caller, call);
    return error ? undefined : tables.find(({ sql }) => shadow.versions.changedSince(start, sql));
  };
  const written = (tables.length > 0 ? callsTo(scene, routine, strangers.settled, 4) : [])
    .values()
    .map((call) => shadow.trial(() => writtenBy(call)))
    .find(Boolean);
  const isPayment = !written && calls.length === 0 && paysForAnyCaller(scene, routine, strangers);
  if (!written && !isPayment) {
    return [];
  }
  const deed = written ? `wrote to ${written.label} through` : "can set off a payment into a balance by";
  return [
    {
      code: "bypass",
      severity: "error",
      object: routine.label,
      message: `A user with no role ${deed} ${routine.label}, which only ${calls.length > 0 ? "staff's pages call" : "the server calls"}.`,
      fix:
        calls.length > 0
          ? `Ask for the role at the start of ${routine.label}, and raise an exception without it.`
          : `Revoke execute on ${routine.label} from public, anon, authenticated: all three.`,
      involves: [routine.label, ...(written ? [written.label] : [])],
    },
  ];
}

/** It may pay only for a row that no seed matches, such as a deposit with a certain provider, so it is enough that it runs. */
function paysForAnyCaller(scene: Scene, routine: Routine, { settled }: Strangers): boolean {
  const { model, shadow } = scene;
  const isInOwnRow = (secret: string): boolean =>
    model
      .tablesUsedBy(routine)
      .filter((table) =>
        policiesFor(table, "authenticated", "select").some(({ text }) => !asksForRole(model, text)),
      )
      .flatMap((table) => grantedColumns(table, "authenticated", "select"))
      .some(({ name }) => SECRET.test(name) && secret.endsWith(name));
  return (
    payersIn(model).includes(routine) &&
    !ASKS_WHO.test(model.mentions.ofRoutine(routine).text) &&
    routine.parameters.every(({ name }) => !SECRET.test(name) || isInOwnRow(name)) &&
    callsTo(scene, routine, settled, 4).some((call) =>
      shadow.trial(() => !shadow.write(settled.caller, call).error),
    )
  );
}
