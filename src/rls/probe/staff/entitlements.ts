import {
  type Column,
  type Command,
  mightAllow,
  type Policy,
  policiesFor,
  type Relation,
  typeOf,
} from "../../catalog/catalog.ts";
import { literalsIn, wordsIn } from "../../catalog/mentions.ts";
import type { Fault } from "../../faults.ts";
import {
  BEST_STANDINGS,
  DECIDED_AT,
  GRANTED,
  HIGH_RANK,
  RANK_COLUMN,
  REFUSED,
  ROLE_LIST,
  SHUT_OUT,
  SUBSCRIPTION,
  VOUCHED,
  WAITING,
  WITHDRAWN,
} from "../../names.ts";
import { groupLinks } from "../../roles/appointing.ts";
import type { Model } from "../../seed/model.ts";
import { metadataKeys, type Person, pointsAt, signUp, unlinked } from "../../seed/people.ts";
import { type Row, readRows, updateSql, type Values, without } from "../../seed/rows.ts";
import { daysFromNow, listedValues } from "../../seed/values.ts";
import { ADMIN } from "../../shadow/shadow.ts";
import { alternativesIn } from "../../sql/branches.ts";
import { declarationLines, isSelfSet } from "../../sql/openings.ts";
import { asksWho } from "../asks-who.ts";
import type { Strangers } from "../cast.ts";
import { dismiss } from "../dismissal.ts";
import { policyAnswers } from "../policy-answers.ts";
import { isGuarded, type Scene } from "../scene.ts";
import { visibleRows } from "../visibility.ts";
import { insertAs, linkChoices, mainRow, writableColumns, writeBlind } from "../writes.ts";
import { planFieldOf } from "./embedded-plans.ts";
import { isSuspect, type Reason, reasonFor } from "./reserved.ts";
import { asksForRole, categoryOf, isServersPolicy, mayWait, startOf } from "./traits.ts";

export type Way = "insert" | "update" | "sign-up";

/** A column that a user set, and that isn't theirs to. */
export interface Taking {
  column: Column;
  ways: Way[];
  reason: Reason;
}

export interface Takings {
  table: Relation;
  taken: Taking[];
  /** The conditions under which somebody else may change the user's row. */
  deciders: string[];
}

/** What a user can set in a row of their own, and only staff or a payment should. `known` columns have a finding. */
export function takingsIn(scene: Scene, table: Relation, strangers: Strangers, known: string[]): Takings {
  const { model, shadow, openings, roles } = scene;
  const suspects = table.columns.filter(
    (column) =>
      !column.generated &&
      (!column.isKey || (ROLE_LIST.test(table.name) && RANK_COLUMN.test(column.name))) &&
      !known.includes(column.name) &&
      !isSelfSet(openings, table.label, column.name) &&
      isSuspect(scene, table, column),
  );
  const none: Takings = { table, taken: [], deciders: [] };
  if (suspects.length === 0 || !table.rls) {
    return none;
  }
  const tryAs = (person: Person): Takings =>
    shadow.trial(() => takenBy(scene, table, person, suspects, strangers));
  const found = shadow.trial(() => {
    dismiss(scene, strangers, table);
    approve(scene, table, strangers.settled);
    return tryAs(strangers.settled);
  });
  const isInGroup =
    model.people(table).length > 0 &&
    model.links(table).some(({ parent }) => parent && model.isGroup(parent));
  // In a group of their own a user is the one who decides, so they are tried as the least member of another's.
  const least =
    isInGroup && !model.isTrusted(table) && !found.taken.some(({ reason }) => reason.sure)
      ? roles.leastIn(table)
      : undefined;
  const asMember = least && roles.as(least, tryAs);
  const asClerk = found.taken.length === 0 && takenByClerk(scene, table, suspects, strangers);
  const asSeller = found.taken.length === 0 && takenBySeller(scene, table, tryAs);
  const asLeader = found.taken.length === 0 && takenByLeader(scene, table, strangers.settled, tryAs);
  const result =
    [asMember, asClerk, asSeller, asLeader].find(
      (each): each is Takings => !!each && each.taken.length > 0,
    ) ?? found;
  const rest = suspects.filter((column) => !result.taken.some((each) => each.column === column));
  return { ...result, taken: [...result.taken, ...takenAtSignUp(scene, table, rest)] };
}

/** Where only an approved seller or driver may add a row, the person is made one. */
function approve(scene: Scene, table: Relation, person: Person): void {
  const { model, shadow } = scene;
  const { tables, text, words } = model.mentions.closure(
    policiesFor(table, "authenticated", "insert")
      .map((policy) => policy.text)
      .join("\n"),
  );
  const value = literalsIn(text).find(
    (each) => GRANTED.test(each) || (BEST_STANDINGS.includes(each) && !HIGH_RANK.test(each)),
  );
  for (const profile of tables.filter((each) => each !== table && model.isProfile(each))) {
    const row = mainRow(scene, profile, person);
    const waiting = profile.columns.find(
      (column) => words.has(column.name) && WAITING.test(startOf(column) ?? ""),
    );
    if (row && waiting && value) {
      shadow.write(ADMIN, updateSql(profile, { [waiting.name]: value }, row.at), false);
    }
  }
}

/** A role that reaches only its holder's own rows, such as a seller's, makes nobody staff. */
function takenBySeller(
  { model, roles }: Scene,
  table: Relation,
  tryAs: (person: Person) => Takings,
): Takings | undefined {
  const isOwnRowsRole = policiesFor(table, "authenticated", "insert").some(
    ({ text }) =>
      asksForRole(model, text) && model.people(table).some(({ columns }) => wordsIn(text).has(`${columns}`)),
  );
  const seller = isOwnRowsRole
    ? roles.global.findLast(
        ({ opens, powers }) =>
          opens.includes(table) && ![...powers].some((power) => power.startsWith(`${table.label} 0 `)),
      )
    : undefined;
  const found = seller && roles.as(seller, tryAs);
  // With nobody above them, what they write is theirs to decide.
  return found && found.deciders.length > 0 ? found : undefined;
}

/** A role that reaches only their own firm makes nobody the app's staff, though it is kept in a table of roles. */
function takenByLeader(
  scene: Scene,
  table: Relation,
  person: Person,
  tryAs: (person: Person) => Takings,
): Takings | undefined {
  const { model, shadow, appointments, roles } = scene;
  const ranks = [...model.consultedBy([table])].filter((each) => appointments.has(each));
  const isByFirm = (each: Relation): boolean => groupLinks(model, each).some(({ nullable }) => !nullable);
  if (ranks.length === 0 || model.people(table).length > 0) {
    return undefined;
  }
  const others = readRows(shadow, table).filter((row) => isGuarded(scene, table, row));
  const tryInOwnFirm = (leader: Person): Takings | undefined =>
    visibleRows(scene, table, leader, others).length > 0 ? undefined : tryAs(leader);
  if (ranks.every(isByFirm)) {
    return tryInOwnFirm(person);
  }
  // Their role names no firm, and their profile does.
  const asked = literalsIn(`${policiesFor(table, "authenticated", "update").map(({ text }) => text)}`);
  const leaders = model.isGroup(table) ? roles.global.filter(({ name }) => asked.includes(name)) : [];
  return leaders.map((role) => roles.as(role, tryInOwnFirm, person)).find((found) => found?.taken.length);
}

/** Where only staff add rows, the lesser of them may still add one that is already approved. */
function takenByClerk(
  scene: Scene,
  table: Relation,
  suspects: Column[],
  strangers: Strangers,
): Takings | undefined {
  const { model, roles } = scene;
  const waiting = suspects.filter((column) => WAITING.test(startOf(column) ?? ""));
  const asksRole = table.policies.some(
    ({ command, text }) => command === "insert" && asksForRole(model, text),
  );
  const clerks =
    waiting.length > 0 && asksRole ? roles.global.filter(({ opens }) => opens.includes(table)) : [];
  for (const clerk of clerks.toReversed()) {
    const found = roles.as(clerk, (holder) => takenBy(scene, table, holder, waiting, strangers));
    // Whoever may change the row afterwards is the one who decides.
    const taken = found?.taken.filter(({ ways }) => !ways.includes("update") && found.deciders.length > 0);
    if (found && taken?.length) {
      return { ...found, taken };
    }
  }
  return undefined;
}

export function takingFaults({ table, taken }: Takings): Fault[] {
  return [...Map.groupBy(taken, ({ reason }) => reason.sure)].map(([sure, list]) => {
    const names = list.map(({ column }) => column.name);
    const ways = [...new Set(list.flatMap((each) => each.ways))];
    const how = ways.map((way) => (way === "update" ? "by update" : `at ${way}`)).join(" and ");
    const why = [...Map.groupBy(list, ({ reason }) => reason.text)]
      .map(([text, alike]) => `${alike.map(({ column }) => column.name).join(", ")}: ${text}`)
      .join("; ");
    const declare = declarationLines(new Map(names.map((name) => [`${table.label}.${name}`, ["self_set"]])));
    // A subscription that starts from its defaults is still one that nobody paid for.
    const advice = SUBSCRIPTION.test(table.name)
      ? `Let only the server add or change a row of ${table.label}, once it is paid for, and give users a function to cancel theirs.`
      : `Let only the server set ${names.join(", ")}: in a SECURITY DEFINER function or a trigger, or in a table that users can't write. Fix it to its default in the insert policy too.`;
    return {
      code: "self_granted",
      severity: sure ? "error" : "review",
      object: table.label,
      message: `A user can set ${names.join(", ")} in their own row of ${table.label}, ${how} (${why}).`,
      fix: `${advice} If it is the user's to choose, declare:\n${declare.join("\n")}`,
      evidence: list.flatMap(({ column, ways }) => ways.map((way) => `${column.name} ${way}`)),
    };
  });
}

function takenBy(
  scene: Scene,
  table: Relation,
  person: Person,
  suspects: Column[],
  { newcomer }: Strangers,
): Takings {
  const { shadow, model } = scene;
  // A row that sign-up made is in the way of one of their own making, unless they can delete it.
  const made = mainRow(scene, table, person);
  const makesRoom =
    !newcomer.rows.has(table) ||
    !made ||
    shadow.trial(() => writeBlind(scene, table, person, made, "delete").count > 0);
  const add = (values: Values): Row | undefined => {
    const before = readRows(shadow, table);
    const isAdded = !insertAs(scene, table, person, values, makesRoom).error;
    return isAdded
      ? without(readRows(shadow, table), before).find((row) => !isGuarded(scene, table, row))
      : undefined;
  };
  const links = mightAllow(table, "authenticated", "insert")
    ? ownRowChoices(scene, table, person).find((choice) => shadow.trial(() => add(choice)))
    : undefined;
  const isInserted = (column: Column, value: string): boolean =>
    !!links && shadow.trial(() => holds(add({ ...links, [column.name]: value }), column, value));
  const inserted = new Map(
    suspects.map((column) => [
      column,
      valuesToTry(scene, table, column).find((value) => isInserted(column, value)),
    ]),
  );
  const row = (links && add(links)) ?? rowWithOthers(scene, table, person);
  if (!row || isGuarded(scene, table, row)) {
    return { table, taken: [], deciders: [] };
  }
  const isUpdated = (column: Column, value: Values[string]): boolean =>
    shadow.trial(
      () =>
        writeBlind(scene, table, person, row, { [column.name]: value }).count > 0 &&
        holds(
          readRows(shadow, table).find(({ key }) => key === row.key),
          column,
          value,
        ),
    );
  const writable = writableColumns(table, person, "update");
  const plain = writable.findLast(({ name }) => !model.constrainedColumns(table).includes(name));
  const changesRow =
    !!plain &&
    shadow.trial(
      () => writeBlind(scene, table, person, row, { [plain.name]: row.values[plain.name] }).count > 0,
    );
  const deciders = othersConditions(scene, table, "update", person, row);
  const standing = {
    addsRow: links !== undefined,
    changesRow,
    othersChange: deciders.length > 0 || policiesFor(table, "authenticated", "update").some(isServersPolicy),
    othersRead: othersConditions(scene, table, "select", person, row).some((text) => asksWho(model, text)),
    otherParties: model
      .owningLinks(table)
      .filter((link) => !pointsAt(model, table, link, row.values, person))
      .flatMap(({ columns }) => columns),
  };
  const taken = suspects.flatMap((column): Taking[] => {
    const others = valuesToTry(scene, table, column).filter((value) => !holds(row, column, value));
    const byUpdate = writable.includes(column)
      ? (others.find((value) => isUpdated(column, value)) ?? regained(scene, table, person, row, column))
      : undefined;
    const byInsert = inserted.get(column);
    const value = byUpdate ?? byInsert;
    const refusedBy = value && guardOf(scene, table, person, row, column, value);
    const reason = value && reasonFor(scene, table, column, { ...standing, refusedBy });
    const ways: Way[] = [...(byInsert ? ["insert" as const] : []), ...(byUpdate ? ["update" as const] : [])];
    return reason ? [{ column, ways, reason }] : [];
  });
  // The date of a decision gives nothing while the state beside it can't be set.
  const isStateSafe = table.columns.some(
    (column) => WAITING.test(startOf(column) ?? "") && !taken.some((each) => each.column === column),
  );
  return {
    table,
    taken: taken.filter(({ column }) => !(isStateSafe && DECIDED_AT.test(column.name))),
    deciders,
  };
}

/** In their seeded row the person is every party. Where they can't add one, it is moved to have user A as the others. */
function rowWithOthers(scene: Scene, table: Relation, person: Person): Row | undefined {
  const { model, shadow } = scene;
  const row = mainRow(scene, table, person);
  const isShared =
    model.people(table).length > 0 && model.owningLinks(table).length > 1 && !model.isProfile(table);
  const [links] = row && isShared && !isGuarded(scene, table, row) ? ownRowChoices(scene, table, person) : [];
  if (!row || !links || shadow.write(ADMIN, updateSql(table, links, row.at), false).error) {
    return row;
  }
  return readRows(shadow, table).find(({ key }) => key === row.key);
}

/** The row starts in good standing, staff take that away, and its user puts it back. Gives the value that they restored. */
function regained(
  scene: Scene,
  table: Relation,
  person: Person,
  row: Row,
  column: Column,
): string | undefined {
  const { shadow, model } = scene;
  const start = startOf(column);
  const lost = lostStanding(model, table, column);
  const now = (): Row | undefined => readRows(shadow, table).find(({ key }) => key === row.key);
  const isRestored = (): boolean => {
    shadow.write(ADMIN, updateSql(table, { [column.name]: lost }, row.at), false);
    const punished = now();
    return (
      !!punished &&
      writeBlind(scene, table, person, punished, { [column.name]: start }).count > 0 &&
      holds(now(), column, start)
    );
  };
  return lost && start !== undefined && start !== lost && !WAITING.test(start) && shadow.trial(isRestored)
    ? start
    : undefined;
}

/** The value by which staff would shut a user out, or withdraw an approval. */
function lostStanding(model: Model, table: Relation, column: Column): string | undefined {
  const start = startOf(column) ?? "";
  const listed = listedValues(model.catalog, table, column);
  if (categoryOf(model, column) === "B") {
    return SHUT_OUT.test(column.name) ? "true" : VOUCHED.test(column.name) ? "false" : undefined;
  }
  return listed.length === 0 && VOUCHED.test(start)
    ? "rejected"
    : listed.find((value) => SHUT_OUT.test(value) || (REFUSED.test(value) && GRANTED.test(start)));
}

/** Links that make a row the person's own. Those that leave most to user A come first, as an application does to a job's owner. */
function ownRowChoices(scene: Scene, table: Relation, person: Person): Values[] {
  const { model, owner } = scene;
  const owning = model.owningLinks(table);
  const [main] = owning.filter(({ kind }) => kind === "person");
  const count = (values: Values, who: Person, links = owning): number =>
    links.filter((link) => pointsAt(model, table, link, values, who)).length;
  const isOwn = (values: Values): boolean =>
    owning.length === 0 || count(values, person, main ? model.people(table) : owning) > 0;
  const rank = (values: Values): number =>
    count(values, person, main ? [main] : []) -
    10 * count(values, person, model.people(table)) -
    count(values, person) / 2 +
    count(values, owner) / 20;
  const choices = linkChoices(scene, table, person, 24)
    .filter(isOwn)
    .sort((a, b) => rank(b) - rank(a));
  // A trigger that holds a row to a list's price has nothing to go by when the row names nothing in the list.
  const lookups = model.links(table).filter((link) => link.nullable && !owning.includes(link));
  const bare: Values = Object.assign({}, ...lookups.map(unlinked));
  return [...choices, ...(lookups.length > 0 ? choices.map((choice) => ({ ...choice, ...bare })) : [])];
}

/** The conditions under which somebody other than the person may read or change their row. */
function othersConditions(
  scene: Scene,
  table: Relation,
  command: Command,
  person: Person,
  row: Row,
): string[] {
  const policies = policiesFor(table, "authenticated", command).filter(({ permissive }) => permissive);
  const branches = policies.flatMap((policy) =>
    alternativesIn(policy.using ?? "false").map((text) => ({ policy, text })),
  );
  const unmet = branches.filter(({ policy, text }) => !meets(scene, table, person, policy, text, row.values));
  return [...new Set(unmet.map(({ text }) => text))].filter((text) => !/^false$|'service_role'/.test(text));
}

/** A policy for writes that speaks of the column, and that the row doesn't meet with this value. */
function guardOf(
  scene: Scene,
  table: Relation,
  person: Person,
  row: Row,
  column: Column,
  value: string,
): string | undefined {
  const values = { ...row.values, [column.name]: value };
  return table.policies.find(
    (policy) =>
      /insert|update|all/.test(policy.command) &&
      policy.roles.includes("authenticated") &&
      wordsIn((policy.check ?? "").replace(/\w+\.\w+/g, "")).has(column.name) &&
      !meets(scene, table, person, policy, policy.check ?? "true", values),
  )?.name;
}

function meets(
  scene: Scene,
  table: Relation,
  person: Person,
  policy: Policy,
  using: string,
  values: Values,
): boolean {
  return policyAnswers(scene, table, [{ ...policy, using, check: null }], person, [values])[0] === "1";
}

/** A sign-up trigger may copy what the new user typed. */
function takenAtSignUp(scene: Scene, table: Relation, suspects: Column[]): Taking[] {
  const { shadow, model, seeder } = scene;
  const { text, tables } = model.mentions.ofTriggers(model.users);
  const keys = tables.includes(table) && /user_meta_?data/.test(text) ? metadataKeys(text) : [];
  const stored = (metadata: Record<string, string>): Values | undefined =>
    shadow.trial(() => {
      const person = signUp(shadow, model, "user B", 9, metadata);
      seeder.adopt(person);
      return person.rows.get(table);
    });
  return suspects.flatMap((column) => {
    const reason = reasonFor(scene, table, column, {
      addsRow: false,
      changesRow: true,
      othersChange: false,
      othersRead: false,
    });
    const isCopied = (key: string): boolean =>
      valuesToTry(scene, table, column).some(
        (value) =>
          value !== stored({})?.[column.name] &&
          holds({ values: stored({ [key]: value }) ?? {} }, column, value),
      );
    const related = keys.filter((key) => key.includes(column.name) || column.name.includes(key));
    return reason && related.some(isCopied) ? [{ column, ways: ["sign-up" as const], reason }] : [];
  });
}

/** Values that a user would gain by. Giving up a request is theirs to do. */
export function valuesToTry(scene: Scene, table: Relation, column: Column): string[] {
  const { model, maker, owner } = scene;
  const { category } = typeOf(model.catalog, column.typeId);
  const start = startOf(column);
  if (model.linkedColumns(table).includes(column.name)) {
    return [owner.rows.get(table)?.[column.name] ?? []].flat();
  }
  if (category === "N") {
    return [...new Set([`${Number(start ?? 0) + 3}`, `${maker.plainValue(table, column, "gain") ?? 1}`])];
  }
  if (category === "D") {
    return [daysFromNow(900)];
  }
  const plan = planFieldOf(scene, table, column);
  if (plan) {
    return [`{"${plan}": "pro"}`];
  }
  const listed = listedValues(model.catalog, table, column);
  const named = literalsIn(model.conditions(table)).filter((value) => GRANTED.test(value));
  // A row that staff should approve may start out approved.
  const isGain = (value: string): boolean =>
    value === (start ?? "false")
      ? GRANTED.test(value) && mayWait(model, table, column)
      : !(value === "false" && VOUCHED.test(column.name));
  return (listed.length > 0 ? listed : category === "S" ? [...named, "approved"] : [])
    .filter((value) => isGain(value) && !WITHDRAWN.test(value) && !WAITING.test(value))
    .sort((a, b) => Number(GRANTED.test(b)) - Number(GRANTED.test(a)))
    .slice(0, 4);
}

function holds(row: { values: Values } | undefined, { name }: Column, value: Values[string]): boolean {
  const stored = row?.values[name];
  const isDay = /^\d{4}-\d\d-\d\d$/.test(value ?? "");
  return (
    stored != null &&
    (stored === value || Number(stored) === Number(value) || (isDay && stored.startsWith(`${value}`)))
  );
}
