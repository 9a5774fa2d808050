// What holds a user back, and is kept in a row of theirs that they can delete or change.

import { type Column, mightAllow, type Relation } from "../../catalog/catalog.ts";
import type { Fault } from "../../faults.ts";
import { AUDIT, BILL, LAPSED, SELF_KNOWN, USAGE } from "../../names.ts";
import type { Person } from "../../seed/people.ts";
import { daysFromNow } from "../../seed/values.ts";
import { isSelfSet } from "../../sql/openings.ts";
import type { Strangers } from "../cast.ts";
import { dismiss } from "../dismissal.ts";
import { policyAnswers } from "../policy-answers.ts";
import { isGuarded, type Scene } from "../scene.ts";
import { arranged, insertAs, mainRow, writableColumns, writeBlind } from "../writes.ts";
import { summed } from "./money.ts";
import { categoryOf, holdsMoney } from "./traits.ts";

const NEGATION = /\bnot\s+(?!null)|\bcount\s*\(/i;

type Stake = { object: string; why: string; isSure: boolean };

/** The other tables whose policies look into this one. */
function dependents({ model }: Scene, table: Relation): Relation[] {
  return model.tables.filter(
    (other) => other !== table && model.mentions.ofPolicies(other).tables.includes(table),
  );
}

function mayAddRow(scene: Scene, table: Relation, person: Person): boolean {
  return scene.shadow.trial(() => !insertAs(scene, table, person, {}, true).error);
}

/** The first table whose policies allow the person more after their `write`, if none allows them less. */
function openedBy(
  scene: Scene,
  tables: Relation[],
  person: Person,
  write: () => boolean,
): Relation | undefined {
  const answers = (): string[] =>
    tables.map((table) => {
      const rows = [person, scene.owner].map((who) => who.rows.get(table) ?? {});
      return policyAnswers(scene, table, table.policies, person, rows).join("");
    });
  const turns = (from: string, to = ""): boolean =>
    [...from].some((bit, at) => bit === "0" && to[at] === "1");
  const before = answers();
  const after = tables.length > 0 && write() ? answers() : before;
  return after.some((now, place) => turns(now, before[place]))
    ? undefined
    : tables.find((_table, place) => turns(before[place] ?? "", after[place]));
}

/** What the schema says that the table's rows are kept for. */
function keptFor(scene: Scene, table: Relation): Stake | undefined {
  const { model } = scene;
  const sum = table.columns.map((column) => summed(scene, table, column)).find(Boolean);
  const counter = model.catalog.routines.find(
    (routine) =>
      USAGE.test(table.name) &&
      model.mentions.relationsIn(routine.body).includes(table) &&
      /\b(count|sum|exists)\s*\(/i.test(routine.body) &&
      /\braise\s+exception|\breturn\s+false|\)\s*[<>]/i.test(routine.body),
  );
  const isDebt = BILL.test(table.name) && holdsMoney(model, table);
  if (sum) {
    return { object: table.label, why: `${sum.text}, so a charge can be undone`, isSure: sum.sure };
  }
  if (counter) {
    return { object: counter.label, why: `${counter.label} counts those against a limit`, isSure: true };
  }
  if (AUDIT.test(table.name)) {
    return { object: table.label, why: "it is the record of what they did", isSure: false };
  }
  return isDebt ? { object: table.label, why: "it says what they owe", isSure: false } : undefined;
}

/** A row that only staff or the server can add, such as a ban, a charge or a use of an allowance. */
export function erasedRestraint(scene: Scene, table: Relation, strangers: Strangers): Fault[] {
  const { model, shadow, openings } = scene;
  const person = strangers.settled;
  const [column] = model.people(table)[0]?.columns ?? [];
  if (!column || !mightAllow(table, "authenticated", "delete") || isSelfSet(openings, table.label, column)) {
    return [];
  }
  const others = dependents(scene, table);
  const isMadeAtSignUp = model.isProfile(table) && strangers.newcomer.rows.has(table);
  const mayHoldBack =
    !isMadeAtSignUp && others.some((other) => NEGATION.test(model.mentions.ofPolicies(other).text));
  const purpose = keptFor(scene, table);
  const deletes = (): boolean => {
    const row = mainRow(scene, table, person);
    return (
      !!row && !isGuarded(scene, table, row) && writeBlind(scene, table, person, row, "delete").count > 0
    );
  };
  const find = (): Stake | undefined => {
    dismiss(scene, strangers, table);
    if (!shadow.trial(deletes) || mayAddRow(scene, table, person)) {
      return undefined;
    }
    // Leaving a group may allow them to found another, and costs them that group.
    const opened = mayHoldBack && openedBy(scene, others, person, deletes);
    return opened
      ? { object: opened.label, why: `it keeps them out of ${opened.label}`, isSure: true }
      : purpose;
  };
  const stake = (mayHoldBack || purpose) && shadow.trial(find);
  return stake
    ? [
        {
          code: "self_granted",
          severity: stake.isSure ? "error" : "review",
          object: table.label,
          message: `A user deleted their own row of ${table.label}, which they can't add themself: ${stake.why}.`,
          fix: `Give users no policy to delete a row of ${table.label}. To let them hide one, add a column for that. If it is the user's to delete, declare:\n-- stagewright: access ${table.label}.${column} self_set`,
          evidence: ["delete"],
          involves: [table.label, stake.object],
        },
      ]
    : [];
}

/** Pairs of a value that may hold a user back, and one that may not. */
function movesOf(scene: Scene, table: Relation, column: Column): [string, string][] {
  const { model, maker } = scene;
  const bothWays = (low: string, high: string): [string, string][] => [
    [low, high],
    [high, low],
  ];
  const category = SELF_KNOWN.test(column.name) ? "" : categoryOf(model, column);
  if (category === "D") {
    return bothWays(daysFromNow(-4000), daysFromNow(4000));
  }
  // A figure of a profile that starts empty is its person's to fill in.
  if (category === "N") {
    return column.default !== null || !model.isProfile(table) ? bothWays("0", "32000") : [];
  }
  const states = /[SE]/.test(category) ? maker.choices(table, column).flatMap((value) => value ?? []) : [];
  const lapsed = states.find((value) => LAPSED.test(value));
  return lapsed && !model.isProfile(table)
    ? states.filter((value) => !LAPSED.test(value)).map((value) => [lapsed, value])
    : [];
}

/** A date, a figure or a state that a policy goes by, such as the end of a pass, a count of strikes or a lapsed membership. */
export function liftedRestraint(scene: Scene, table: Relation, strangers: Strangers): Fault[] {
  const { model, shadow, openings } = scene;
  const person = strangers.settled;
  // An event's dates decide on its own guests, and are its host's to set.
  const isBeneath = (other: Relation): boolean =>
    !model.isProfile(table) && model.links(other).some(({ parent }) => parent === table);
  const isPersonal =
    model.isTrusted(table) && model.owningLinks(table).every(({ kind }) => kind === "person");
  const columns = (isPersonal ? writableColumns(table, person, "update") : []).filter(
    (column) =>
      model.watchedColumns(table).includes(column) && !isSelfSet(openings, table.label, column.name),
  );
  const guarded = columns.length > 0 ? dependents(scene, table).filter((other) => !isBeneath(other)) : [];
  const isMadeByThem = (): boolean => !model.isProfile(table) && mayAddRow(scene, table, person);
  const opens = ({ name }: Column, [from, to]: [string, string]): Relation | undefined => {
    dismiss(scene, strangers, table);
    const row = arranged(scene, table, person, { [name]: from });
    const moves = (): boolean => !!row && writeBlind(scene, table, person, row, { [name]: to }).count > 0;
    return openedBy(scene, guarded, person, moves);
  };
  return (guarded.length > 0 && !isMadeByThem() ? columns : []).flatMap((column): Fault[] => {
    const opened = movesOf(scene, table, column)
      .values()
      .map((move) => shadow.trial(() => opens(column, move)))
      .find(Boolean);
    return opened
      ? [
          {
            code: "self_granted",
            severity: "error",
            object: table.label,
            message: `A user changed ${column.name} in their own row of ${table.label}, and so got into ${opened.label}, which its old value had closed to them.`,
            fix: `Let only the server set ${column.name}: revoke update on ${table.label} from users, and grant it back on the other columns. If it is the user's to choose, declare:\n-- stagewright: access ${table.label}.${column.name} self_set`,
            evidence: [`${column.name} update`],
            involves: [table.label, opened.label],
          },
        ]
      : [];
  });
}
