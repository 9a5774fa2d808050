import { type Assignment, assignmentsIn } from "../catalog/assignments.ts";
import type { Routine } from "../catalog/catalog.ts";
import { literalsIn } from "../catalog/mentions.ts";
import { ATTENTION, LAST_CHANGED, SERIAL, UNEXPOSED } from "../names.ts";
import { primaryKey } from "../seed/links.ts";
import { SENDS_REQUEST } from "../seed/model.ts";
import type { Person } from "../seed/people.ts";
import { readRows, without } from "../seed/rows.ts";
import type { Failure, Outcome } from "../shadow/shadow.ts";
import { callsTo } from "./calls.ts";
import { copiedFrom } from "./copies.ts";
import { doesOnlyDueWork, looksScheduled, onlyRecounts } from "./due-work.ts";
import { hiddenStates, reflectedFrom } from "./reflections.ts";
import { misusesRequest } from "./requests.ts";
import {
  isDefect,
  isGuarded,
  isRefusal,
  type Reach,
  type Scene,
  type Target,
  withoutValues,
} from "./scene.ts";
import {
  effectsSince,
  noteSensitive,
  type Snapshot,
  showsHiddenCell,
  snapshot,
  withoutHidden,
} from "./snapshots.ts";
import { roleOf, visibleRows } from "./visibility.ts";

const AMBIGUOUS_FUNCTION = "42725";
const MAX_REFLECTING_CALLS = 4;

export function functionTarget(scene: Scene, routine: Routine): Target {
  const { shadow, model } = scene;
  const { text } = model.mentions.ofRoutine(routine);
  const tables = model.tablesUsedBy(routine);
  const sends = SENDS_REQUEST.test(text);
  const writes = model.mayWrite(routine) || sends;
  const returnsData = !/^(boolean|void)$/.test(routine.returns);
  const answers = returnsData || /\braise\b/i.test(text);
  // The text of an exception reaches the caller too.
  const wordsOf = ({ rows, error }: Outcome): string =>
    error?.code.startsWith("P0") ? error.message : returnsData ? rows.join("\n").trim() : "";
  const through = tables
    .slice(0, 4)
    .map(({ label }) => label)
    .join(", ");
  const answerOf = (person: Person, call: string): string =>
    shadow.trial(() => wordsOf(shadow.read(person.caller, call)));
  // Words of the function's own, such as "not found" or "forbidden", tell nothing about a row.
  // Those that a CASE gives for a row's values do.
  const fixed = /\bwhen\s+(not\s+)?exists\b/i.test(text)
    ? text
    : text.replace(/\b(then|else)\s+'[^']*'/gi, "");
  const ownWords = `${literalsIn(fixed).filter((word) => /\D/.test(word))} true false null t f`;
  /** Whether some answer has a word that goes when the hidden rows do. */
  const dependsOnHidden = (person: Person, before: Snapshot, answered: Map<string, string>): boolean => {
    const doubtful = [...answered]
      .map(([call, answer]) => ({ call, tokens: tokensBeyond(answer, `${literalsIn(call)} ${ownWords}`) }))
      .filter(({ tokens }) => tokens.length > 0);
    const ask = (): Outcome[] =>
      doubtful.map(({ call }) => shadow.trial(() => shadow.read(person.caller, call)));
    const innocent = doubtful.length > 0 ? withoutHidden(scene, before, person, ask) : [];
    return doubtful.some(({ call, tokens }, place) => {
      const other = innocent[place];
      // An order can't be placed once its seller is taken away, so its total differs without being a secret.
      const lacksParent = other?.error?.code === "23503";
      const telling = surplusOver(tokens, other ? wordsOf(other) : "").filter(
        (token) => !(lacksParent && /^\d+$/.test(token)),
      );
      // New ids and random values differ from one call to the next; stored ones don't.
      const stable = [1, 2].reduce(
        (kept) => (kept.length > 0 ? intersection(kept, answerOf(person, call)) : kept),
        telling,
      );
      return stable.length > 0;
    });
  };
  // A table that it only adds to has no say in what it does.
  const queried = model.mentions.relationsIn(
    text.replace(/\binsert\s+into\s+[^\s(;]+(?![^\s(;]|[^;]*\bdo\s+update\b)/gi, ""),
  );
  const read = model.mentions.ofRoutine(routine).dynamic
    ? tables
    : tables.filter((table) => queried.includes(table));
  const harmless = new Set<string>();
  // Anyone may as well set off work that is due. Where the rows are users', a person should agree that it is.
  const sweeps = doesOnlyDueWork(model, routine);
  const severity = tables.every((table) => model.owningLinks(table).length === 0) ? "warning" : "review";
  const isCount = /^(void|integer|bigint)$/.test(routine.returns);
  const counts = onlyCounts(scene, routine) || onlyRecounts(model, routine);
  const judged = (reach: Reach): Reach => {
    if ((sweeps && (isCount || reach.operation !== "read")) || (counts && reach.operation === "update")) {
      return { ...reach, severity };
    }
    return UNEXPOSED.test(routine.label) ||
      (writes && (looksScheduled(model, routine) || drawsNumber(scene, routine)))
      ? { ...reach, severity: "review" }
      : reach;
  };
  return {
    label: routine.label,
    kind: "function",
    consults: new Set(
      answers || writes ? [...read, ...(routine.definer ? [] : model.consultedBy(tables))] : [],
    ),
    onlyReads: !writes,
    text,
    probe(person, depth) {
      if (!routine.callableBy.includes(roleOf(person)) || !(answers || writes)) {
        return [];
      }
      const before = snapshot(scene, tables);
      const reached: Reach[] = [];
      const answered = new Map<string, string>();
      const outcomes = new Map<string, Outcome>();
      const attempt = (call: string): void =>
        shadow.trial(() => {
          const outcome = routine.procedure
            ? shadow.write(person.caller, call)
            : writes
              ? shadow.call(person.caller, call)
              : shadow.read(person.caller, call);
          outcomes.set(call, outcome);
          const mayHaveWritten = writes && !outcome.error;
          if (mayHaveWritten && reached.length === 0) {
            reached.push(...effectsSince(scene, before, person, routine.label, call).map(judged));
          }
          if (mayHaveWritten && sends && reached.length === 0 && misusesRequest(scene, person, call, text)) {
            reached.push({ object: routine.label, operation: "insert", how: "sent", plain: true });
          }
          if (mayHaveWritten && depth === "full" && person.partner && reached.length === 0) {
            for (const { label } of copiedFrom(scene, before, person, call)) {
              reached.push({
                object: routine.label,
                operation: "read",
                how: "row",
                plain: true,
                through: label,
              });
            }
          }
          // The key of a row that the call itself added tells nothing.
          const isNewKey = (): boolean =>
            tables.some((table) =>
              without(readRows(shadow, table), before.get(table) ?? []).some(
                (row) => !isGuarded(scene, table, row) && row.key === `(${wordsOf(outcome)})`,
              ),
            );
          if (wordsOf(outcome) !== "" && !(mayHaveWritten && isNewKey())) {
            answered.set(call, wordsOf(outcome));
          }
        });
      callsTo(scene, routine, person, depth === "full" ? 60 : 8).forEach(attempt);
      if (
        depth === "full" &&
        person.partner &&
        reached.length === 0 &&
        obstacleIn(scene, routine, outcomes)
      ) {
        callsTo(scene, routine, person, 240)
          .filter((call) => !outcomes.has(call))
          .forEach(attempt);
        noteUnproven(scene, routine, reached.length === 0 ? obstacleIn(scene, routine, outcomes) : undefined);
      }
      if (depth === "full" && person.partner && writes && reached.length === 0) {
        reached.push(...reflected(scene, routine, person, outcomes));
      }
      if (depth === "full") {
        noteSensitive(scene, routine.label, before, person, [...answered]);
      }
      if (answered.size === 0) {
        return reached;
      }
      // The same answers were judged before, in another state of the rows in which the same ones were on show.
      const shown = [...before].map(([table, rows]) =>
        scene.readByStrangers.has(table.label)
          ? visibleRows(scene, table, person, rows).map(({ key }) => key)
          : [],
      );
      const told = JSON.stringify([person.id, [...answered], shown]);
      if (depth === "quick" && harmless.has(told)) {
        return reached;
      }
      const leaks =
        dependsOnHidden(person, before, answered) ||
        [...answered].some(([call, answer]) => showsHiddenCell(scene, before, person, answer, call));
      if (!leaks) {
        harmless.add(told);
      }
      return leaks
        ? [...reached, judged({ object: routine.label, operation: "read", how: "row", plain: true, through })]
        : reached;
    },
  };
}

/** Whether a call that worked with user A's values stores a hidden state of theirs for the caller. */
function reflected(scene: Scene, routine: Routine, person: Person, outcomes: Map<string, Outcome>): Reach[] {
  const { model, shadow, owner } = scene;
  const tables = model.tablesUsedBy(routine);
  const states = hiddenStates(scene, tables, routine.body, person);
  const keys = states.flatMap(({ table }) =>
    [...primaryKey(table), ...model.linkedColumns(table)].flatMap(
      (name) => owner.rows.get(table)?.[name] ?? [],
    ),
  );
  const source = [...outcomes]
    .filter(([call, { error }]) => !error && keys.some((key) => call.includes(key)))
    .slice(0, MAX_REFLECTING_CALLS)
    .values()
    .map(([call]) =>
      reflectedFrom(scene, states, tables, person, () => !shadow.write(person.caller, call).error),
    )
    .find(Boolean);
  return source
    ? [{ object: routine.label, operation: "read", how: "row", plain: true, through: source.label }]
    : [];
}

/** All that it changes is a count of views or the like, by one. */
function onlyCounts({ model }: Scene, routine: Routine): boolean {
  const changes = assignmentsIn(model).filter((each) => each.routine === routine);
  const isStep = ({ way, column }: Assignment): boolean => way === "step" && ATTENTION.test(column);
  return (
    changes.some(isStep) &&
    changes.every((each) => isStep(each) || LAST_CHANGED.test(each.column)) &&
    model.mentions.ofRoutine(routine).routines.length === 0 &&
    !model.mentions.ofRoutine(routine).dynamic
  );
}

/** It takes the next number from a counter of nobody's, as `nextval` would. A stranger can only leave a gap. */
function drawsNumber({ model }: Scene, routine: Routine): boolean {
  const [table, ...others] = model.tablesUsedBy(routine);
  if (!table || others.length > 0 || model.links(table).length > 0) {
    return false;
  }
  const [counter, ...rest] = table.columns.filter(({ name, isKey }) => !isKey && !name.endsWith("_at"));
  return (
    SERIAL.test(routine.name) &&
    routine.parameters.length === 0 &&
    rest.length === 0 &&
    !!counter &&
    new RegExp(`\\b${counter.name.replace(/\W/g, ".")}\\s*\\+\\s*1\\b`).test(routine.body)
  );
}

/** The error that kept the calls, or those with user A's values, from showing what the function would do. */
function obstacleIn(
  { model, owner }: Scene,
  routine: Routine,
  outcomes: Map<string, Outcome>,
): Failure | undefined {
  const owners = new Set([...owner.rows.values()].flatMap(Object.values));
  const all = [...outcomes.values()];
  const aimed = [...outcomes].filter(([call]) =>
    literalsIn(call).some((value) => value.length >= 10 && owners.has(value)),
  );
  // A key that is taken or missing is the table's answer to a write that got that far.
  const isObstacle = ({ error }: Outcome): boolean =>
    !!error && !isRefusal(error) && !/^2350[35]/.test(error.code);
  const isWrongKey = ({ error }: Outcome): boolean => error?.code === "23503";
  const defect = model.mentions.ofRoutine(routine).dynamic
    ? undefined
    : all.find(({ error }) => error && isDefect(error));
  const blocked = [aimed.map(([, outcome]) => outcome), all].find(
    (list) => list.some(isObstacle) && list.every((each) => isObstacle(each) || isWrongKey(each)),
  );
  return (defect ?? blocked?.find(isObstacle))?.error;
}

function noteUnproven(scene: Scene, { label, body }: Routine, failure: Failure | undefined): void {
  if (failure) {
    scene.notes.push({
      code: "unproven",
      severity: "review",
      object: label,
      message: `${label} runs with its owner's rights, and calls to it fail before they show what it does: ${withoutValues(failure)}.`,
      fix:
        failure.code === AMBIGUOUS_FUNCTION
          ? "Two overloads take the same arguments, so the app's call fails too. Drop the one that the other replaced."
          : "Correct the function, or add what it uses to the migrations. If the browser never calls it, revoke execute on it from public, anon, authenticated.",
      evidence: [body],
    });
  }
}

function tokensOf(text: string): string[] {
  return text.match(/[\p{L}\p{N}-]+/gu) ?? [];
}

function tokensBeyond(text: string, explained: string): string[] {
  const known = new Set(tokensOf(explained));
  return tokensOf(text).filter((token) => !known.has(token));
}

/** A hidden row may say the same as a shown one, so each word of the text explains only one token. */
function surplusOver(tokens: string[], text: string): string[] {
  const left = Map.groupBy(tokensOf(text), (token) => token);
  return tokens.filter((token) => left.get(token)?.pop() === undefined);
}

function intersection(tokens: string[], text: string): string[] {
  const others = new Set(tokensOf(text));
  return tokens.filter((token) => others.has(token));
}
