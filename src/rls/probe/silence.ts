import { assignmentsIn } from "../catalog/assignments.ts";
import { isGranted, type Relation, type Routine, type Typed } from "../catalog/catalog.ts";
import { wordsIn } from "../catalog/mentions.ts";
import type { Fault } from "../faults.ts";
import { isMeantToAnswerAll } from "../intent/answers.ts";
import { BACK_OFFICE, LAST_CHANGED, PERSON, PIN, ROLE_LIST, SECRET, UNEXPOSED } from "../names.ts";
import { isSecret } from "../seed/links.ts";
import type { Model } from "../seed/model.ts";
import type { Person } from "../seed/people.ts";
import { readRows } from "../seed/rows.ts";
import { permits } from "../sql/openings.ts";
import { ASKS_WHO } from "./asks-who.ts";
import { callsTo } from "./calls.ts";
import { declaration } from "./findings.ts";
import { isRefusal, type Scene } from "./scene.ts";
import { payersIn } from "./staff/traits.ts";
import { callsIn, isForStaff } from "./staff/writers.ts";
import { asksWhich, givenUnfiltered } from "./unfiltered.ts";
import { visibleRows } from "./visibility.ts";

const NOTHING = /^[\s(),0[\]{}]*$/;

function blindRead(object: string, tables: { label: string }[], fix: string): Fault {
  const message = `${object} reads ${tables.map(({ label }) => label).join(", ")} with its owner's rights and never asks who is calling, so a stranger reads whatever rows it selects.`;
  return { code: "bypass", severity: UNEXPOSED.test(object) ? "review" : "error", object, message, fix };
}

/** A view that ignores RLS has proved nothing if it showed no row to anyone, or selects from rows that it doesn't test. */
export function blindView(scene: Scene, view: Relation, stranger: Person): Fault[] {
  const { shadow, model, owner, openings } = scene;
  const { tables, text } = model.mentions.closure(view.definition);
  const isOpen = (label: string): boolean => permits(openings, label, "read", true);
  const asksWho = /auth\.(uid|jwt|email)\(/.test(text);
  if (asksWho || isOpen(view.label) || tables.length === 0 || !isGranted(view, "authenticated", "select")) {
    return [];
  }
  const { rows } = shadow.read({ ...owner.caller, role: "postgres" }, `select 1 from ${view.sql} limit 1`);
  const read = rows.length > 0 ? givenUnfiltered(scene, view.definition, stranger) : tables;
  if (read.length === 0) {
    return [];
  }
  const fix = `alter view ${view.sql} set (security_invoker = on); or revoke all on it from anon, authenticated.`;
  const isMeant = isMeantToAnswerAll(scene, { label: view.label, text, onlyReads: true });
  const opening = declaration(
    openings,
    view.label,
    isGranted(view, "anon", "select") ? "public_read" : "shared_read",
  );
  return [{ ...blindRead(view.label, read, fix), ...(isMeant && { likelyIntended: true, fix: opening }) }];
}

/** The same holds for a definer's query, unless it wants a secret. */
export function blindFunction(scene: Scene, routine: Routine, stranger: Person): Fault[] {
  const { shadow, model, openings } = scene;
  const { tables, text, words } = model.mentions.ofRoutine(routine);
  // A table that shows strangers all its rows has a finding of its own.
  const hidesRows = (table: Relation): boolean => {
    const rows = readRows(shadow, table);
    return (
      !scene.readByStrangers.has(table.label) ||
      visibleRows(scene, table, stranger, rows).length < rows.length
    );
  };
  // What only staff's pages ask for is private, though its table names no user.
  const calls = callsIn(scene, routine);
  const isStaffs = calls.length > 0 && calls.every((query) => isForStaff(scene, query));
  const closed = tables.filter(
    (table) =>
      (model.owningLinks(table).length > 0 || isStaffs) &&
      !permits(openings, table.label, "read", true) &&
      hidesRows(table),
  );
  const wantsSecret =
    routine.parameters.some(({ name }) => SECRET.test(name)) ||
    (routine.parameters.length > 0 &&
      tables.some((table) => table.columns.some((column) => isSecret(column) && words.has(column.name))));
  const isQuery = routine.definer && !/^(boolean|void)$/.test(routine.returns) && !model.mayWrite(routine);
  if (
    !isQuery ||
    permits(openings, routine.label, "read", true) ||
    !routine.callableBy.includes("authenticated") ||
    wantsSecret ||
    asksWhich(text)
  ) {
    return [];
  }
  const given = givenUnfiltered(scene, routine.body, stranger);
  const outcomes = (closed.length + given.length > 0 ? callsTo(scene, routine, stranger, 20) : []).map(
    (call) => shadow.trial(() => shadow.read(stranger.caller, call)),
  );
  const isEmpty = outcomes.every(({ rows }) => NOTHING.test(rows.join("")));
  const read = given.length === 0 && isEmpty ? closed : given;
  if (outcomes.every(({ error }) => error) || read.length === 0) {
    return [];
  }
  const fix = `Make ${routine.label} SECURITY INVOKER, or limit it to auth.uid(), or revoke execute on it from public, anon, authenticated: all three.`;
  const isMeant = isMeantToAnswerAll(scene, { label: routine.label, text, onlyReads: true });
  const opening = declaration(
    openings,
    routine.label,
    routine.callableBy.includes("anon") ? "public_read" : "shared_read",
  );
  return [{ ...blindRead(routine.label, read, fix), ...(isMeant && { likelyIntended: true, fix: opening }) }];
}

/**
 * A definer's write for any person shows nothing where it yields to the row that they already have, or where it wants
 * an administrator's id as an argument, which a stranger can learn like any other. Nor does a payment that no seeded
 * row has earned.
 */
export function blindWrite(scene: Scene, routine: Routine, stranger: Person): Fault[] {
  const { shadow, model } = scene;
  const { text, tables } = model.mentions.ofRoutine(routine);
  const vouched = rankedArgument(model, routine);
  const person =
    vouched ??
    routine.parameters.find(({ name }) =>
      PERSON.test(name.replace(/^(_|p_|target_)|^\w+_(?=user)/, "").replace(/uuid$/, "id")),
    );
  const isUnguarded =
    routine.definer &&
    routine.callableBy.includes("authenticated") &&
    model.mayWrite(routine) &&
    !ASKS_WHO.test(text) &&
    !routine.parameters.some(({ name }) => SECRET.test(name));
  if (!person || !isUnguarded) {
    return [];
  }
  const yields = (text.match(/\binsert\s+into\b[^;]*\bon\s+conflict\b[^;]*\bdo\s+nothing/gi) ?? [])
    .filter((sql) => wordsIn(sql).has(person.name))
    .flatMap((sql) => model.mentions.relationsIn(sql))
    .some((table) => model.people(table).length > 0 && !model.isProfile(table));
  const takesRankOnTrust =
    !!vouched ||
    (tables.some(({ name }) => ROLE_LIST.test(name)) &&
      routine.parameters.some(({ name, type }) => type === "uuid" && BACK_OFFICE.test(name)));
  const isCalled = (call: string): boolean =>
    shadow.trial(() => {
      const { error } = shadow.write(stranger.caller, call);
      return !error || (takesRankOnTrust && isRefusal(error));
    });
  // One that marks what it has paid for pays once, whoever sets it off.
  const paysAgain =
    payersIn(model).includes(routine) &&
    !/\b(exists|found|do\s+nothing)\b/i.test(routine.body) &&
    assignmentsIn(model).every(
      (each) => each.routine !== routine || each.way !== "set" || LAST_CHANGED.test(each.column),
    );
  if (!(yields || takesRankOnTrust || paysAgain) || !callsTo(scene, routine, stranger, 8).some(isCalled)) {
    return [];
  }
  return [
    {
      code: "bypass",
      severity: UNEXPOSED.test(routine.label) ? "review" : "error",
      object: routine.label,
      message: `${routine.label} writes for any ${person.name} with its owner's rights, and never asks who is calling.`,
      fix: `Take the caller from auth.uid() and not from an argument, or revoke execute on ${routine.label} from public, anon, authenticated: all three.`,
    },
  ];
}

/** The argument that must name somebody with a role, or the function refuses. */
function rankedArgument(model: Model, { body, parameters }: Routine): Typed | undefined {
  const refusals = (body.match(/\bif\s+not\b[^;]*?\bthen\s+raise\b/gi) ?? []).filter((test) =>
    model.mentions.closure(test).tables.some(({ name }) => ROLE_LIST.test(name)),
  );
  const words = wordsIn(refusals.join("\n"));
  return parameters.find(({ name, type }) => type === "uuid" && words.has(name));
}

/** A yes or no gives nothing away, unless it is to a guess at somebody's PIN, and no wrong guess is counted. */
export function pinOracle({ model }: Scene, routine: Routine): Fault[] {
  const { text, tables, words } = model.mentions.ofRoutine(routine);
  const isPersonal = (table: Relation): boolean =>
    model.people(table).length > 0 && table.columns.some(({ name }) => PIN.test(name) && words.has(name));
  const isOracle =
    routine.definer &&
    routine.returns === "boolean" &&
    routine.callableBy.includes("authenticated") &&
    routine.parameters.some(({ name }) => PIN.test(name)) &&
    routine.parameters.some(({ type }) => type === "uuid") &&
    tables.some(isPersonal) &&
    !model.mayWrite(routine) &&
    !ASKS_WHO.test(text);
  const fault: Fault = {
    code: "bypass",
    severity: UNEXPOSED.test(routine.label) ? "review" : "error",
    object: routine.label,
    message: `${routine.label} tells anyone whether a PIN is another user's, and counts no wrong guess, so each PIN can be found.`,
    fix: `Take the user from auth.uid() and not from an argument, or revoke execute on ${routine.label} from public, anon, authenticated: all three.`,
  };
  return isOracle ? [fault] : [];
}
