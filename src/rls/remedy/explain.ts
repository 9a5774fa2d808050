import {
  type Column,
  type Policy,
  policiesFor,
  type Relation,
  type Routine,
  typeOf,
} from "../catalog/catalog.ts";
import { literalsIn, wordsIn } from "../catalog/mentions.ts";
import type { Fault } from "../faults.ts";
import { isMeantToAnswerAll, repeatsWhatUsersSee } from "../intent/answers.ts";
import { isMeantToBePublic, isMeantToShowFiles, isMeantToTakeFiles, isSwitchedOn } from "../intent/files.ts";
import { isMeantToBeRead } from "../intent/reads.ts";
import { isMeantToCount, isMeantToTakeGuests, isMeantToTakeRows } from "../intent/writes.ts";
import { ADMINISTRATOR, isSensitive, NOT_FOR_STRANGERS, ROLE_COLUMN, SUBSCRIPTION } from "../names.ts";
import { asksWho } from "../probe/asks-who.ts";
import { isForGuests } from "../probe/authorship.ts";
import type { Escalation, EscalationSearch } from "../probe/escalation.ts";
import type { Examination, Leak } from "../probe/examination.ts";
import { declaration, escalationFaults, leakFault } from "../probe/findings.ts";
import { signerOf, wordsOf } from "../probe/rewording.ts";
import type { Reach, Scene } from "../probe/scene.ts";
import { type Takings, takingFaults, type Way } from "../probe/staff/entitlements.ts";
import { asksForRole, assignmentsTo, isServersPolicy } from "../probe/staff/traits.ts";
import { roleOf } from "../probe/visibility.ts";
import { isSecret } from "../seed/links.ts";
import { type Operation, permits } from "../sql/openings.ts";
import { identifier } from "../sql/quote.ts";
import { needFor, unusedWrites } from "./app-needs.ts";
import {
  escalationFixes,
  policyFixes,
  rlsFixes,
  serverPolicyFixes,
  signedColumns,
  trustedColumns,
} from "./candidates.ts";
import { chooseFix, costlyAdvice, type Remedy } from "./choose.ts";
import { changedOnlyBy, staffCondition, startsAtDefault, withoutColumns } from "./guards.ts";
import { isWrittenThrough, type Subject } from "./powers.ts";
import { withSql } from "./trial.ts";

const OPERATIONS: Operation[] = ["read", "insert", "update", "delete"];

/** The leak with the policy behind it, whether it looks meant, and SQL that was seen to close it. */
export function explainLeak(scene: Scene, leak: Leak, examination: Examination, takings: Takings[]): Fault {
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
  const isOpenBucket =
    target.isPublic === true && isMeantToBePublic(scene, target.label.slice("storage:".length));
  const isOpenAnswer = (): boolean =>
    isMeantToAnswerAll(scene, target) ||
    (person.id === null && repeatsWhatUsersSee(scene, target, examination.reached));
  if (reach.operation === "read" && (isOpenBucket || isOpenAnswer())) {
    return { ...fault, likelyIntended: true, fix: readOpening };
  }
  const recurs = examination.repeater(leak);
  if (target.kind === "view" || target.kind === "function") {
    const signedIn = person.id === null ? leavingToUsers(scene, target, examination) : undefined;
    const remedy =
      signedIn ??
      (recurs &&
        (readOnlyView(scene, leak, () => !recurs(), fault.fix) ??
          (setsReserved(scene, target, takings) ? closing : indirectFix)(
            scene,
            target,
            () => !recurs(),
            fault.fix,
          )));
    return { ...fault, ...remedy };
  }
  const bucket = target.kind === "bucket" ? target.label.slice("storage:".length) : undefined;
  const table = bucket === undefined ? relationOf(scene, target.label) : model.objects;
  if (!table) {
    return fault;
  }
  const operation = reach.how === "triggered" || reach.how === "sent" ? "insert" : reach.operation;
  const command = operation === "read" ? "select" : operation;
  const candidates = policiesFor(table, roleOf(person), command).filter(
    ({ permissive, text }) =>
      permissive && (bucket === undefined || !/bucket_id = '/.test(text) || text.includes(`'${bucket}'`)),
  );
  const dropping = (policies: Policy[]): string =>
    policies.map(({ name }) => `drop policy ${identifier(name)} on ${table.sql};`).join("") || "select";
  const isEnough = (policy: Policy): boolean =>
    withSql(scene, dropping(candidates.filter((other) => other !== policy)), () => recurs?.()) ?? false;
  const alone = candidates.length > 1 && recurs ? candidates.filter(isEnough) : [];
  const forAnyone = candidates.filter(({ text }) => !asksForRole(model, text));
  const culprits = [alone, forAnyone].find((list) => list.length > 0) ?? candidates;
  const isMeant = (policy: Policy): boolean => {
    if (isMeantToCount(table, policy) && reach.how !== "triggered" && reach.how !== "sent") {
      return true;
    }
    if (reach.how === "unowned") {
      return isMeantToTakeRows(scene, table, culprits, examination.reached);
    }
    if (reach.how === "under-parent" && command === "insert") {
      return isMeantToTakeGuests(scene, table, policy, examination.reached);
    }
    if (bucket !== undefined && command === "insert") {
      return isMeantToTakeFiles(scene, bucket, policy);
    }
    return (
      command === "select" &&
      (bucket === undefined
        ? isMeantToBeRead(scene, table, policy, examination.reached)
        : isSwitchedOn(model, policy) || isMeantToShowFiles(scene, bucket, policy))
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
  if (!recurs) {
    return named;
  }
  const given = person.id !== null && blamed && roleFromSignUp(scene, table, blamed);
  // Any narrower policy would shut out the real staff with the rest.
  if (given) {
    return {
      ...named,
      message: `${named.message} Sign-up gives every account the role ${given}.`,
      fix: `Give a new account a lesser role, and take ${given} from those who shouldn't have it. If each is to be ${given} of their own firm only, ask for the firm in this policy too.`,
    };
  }
  if (reach.how === "reworded") {
    return { ...named, ...leavingWordsToAuthor(scene, table, target, () => !recurs(), fault.fix) };
  }
  const remedy = narrowing(scene, table, leak, {
    faulty,
    operation,
    bucket,
    reached: examination.reached,
    isClosed,
    advice: fault.fix,
  });
  const pinned = !remedy.fixTried && reach.how === "handed-over" && pinning(scene, table, leak, isClosed);
  return { ...named, ...(pinned || remedy) };
}

/** The staff's role that is all the policy asks for, where a newcomer holds it already. */
function roleFromSignUp({ model, roles }: Scene, table: Relation, { text }: Policy): string | undefined {
  if (model.linkedColumns(table).some((name) => wordsIn(text).has(name))) {
    return undefined;
  }
  const asked = model.mentions.closure(text);
  const held = asked.tables
    .filter((list) => model.owningLinks(list).every(({ kind }) => kind === "person"))
    .flatMap((list) => Object.entries(roles.newcomer.rows.get(list) ?? {}))
    .flatMap(([column, value]) => (ROLE_COLUMN.test(column) && value) || []);
  return held.find((role) => ADMINISTRATOR.test(role) && literalsIn(asked.text).includes(role));
}

interface Blame {
  faulty: Policy[];
  operation: Reach["operation"];
  bucket?: string;
  /** All that strangers did. */
  reached: Reach[];
  isClosed(): boolean;
  advice: string;
}

/** Narrows the faulty policies, or withholds the columns by which a row is signed. */
function narrowing(
  scene: Scene,
  table: Relation,
  { target, reach }: Leak,
  { faulty, operation, bucket, reached, isClosed, advice }: Blame,
): Remedy {
  const { model, app } = scene;
  const search = { subject: target, isClosed, advice };
  if (reach.how === "resigned") {
    const columns = signedColumns(model, table, reach.through ?? "");
    const candidates = [withoutColumns(table, "update", columns)];
    return chooseFix(scene, { ...search, candidates, removal: { operations: ["update"], columns } });
  }
  const isUnderParent = reach.how === "under-parent" && model.people(table).length > 0;
  // A test of another parent may refuse the seeded row by chance, and leave the leak open.
  const testsOtherParent = (sql: string): boolean =>
    isUnderParent &&
    model
      .owningLinks(table)
      .some(
        ({ kind, parent, columns }) =>
          kind === "parent" &&
          columns.join(", ") !== reach.through &&
          sql.includes(`exists (select from ${parent?.sql} p `),
      );
  // Keeping the reads of a policy that leaks them would undo the fix of that leak.
  const leaksReads =
    reached.some(({ object, operation }) => object === table.label && operation === "read") &&
    !faulty.every((policy) => isMeantToBeRead(scene, table, policy, reached));
  const keepsLeakingReads = (sql: string): boolean =>
    leaksReads && /^create policy .* for select /m.test(sql);
  // A review or a booking of something on show is for others to write, and not for its owner alone.
  const isGuests = operation === "insert" && reach.how !== "as-owner" && isForGuests(scene, table);
  const shutsOutGuests = (sql: string): boolean =>
    isGuests &&
    model
      .owningLinks(table)
      .some(
        ({ parent }) =>
          !!parent &&
          scene.readByStrangers.has(parent.label) &&
          sql
            .split("exists (")
            .some((test) => test.startsWith(`select from ${parent.sql} p `) && /^[^)]* and /.test(test)),
      );
  const staff = staffCondition(scene, table);
  const narrowed = policyFixes(model, table, faulty, staff, bucket).filter(
    (sql) => !testsOtherParent(sql) && !keepsLeakingReads(sql) && !shutsOutGuests(sql),
  );
  const operations = faulty.some(({ command }) => command === "all") ? OPERATIONS : [operation];
  // Whoever joins a group can't see it yet, so a test of the parent ends the app's own way in.
  const columns = app && isUnderParent && model.isTrusted(table) ? reach.through?.split(", ") : undefined;
  const removal = { operations, columns };
  if (bucket !== undefined || faulty.length === 0 || !faulty.every(isServersPolicy)) {
    return chooseFix(scene, { ...search, candidates: narrowed, removal });
  }
  // Narrowing the server's policy to a row's owner lets them write what only the server should. It is for where a page needs it.
  const candidates = [
    ...serverPolicyFixes(table, faulty, staff),
    ...(app || operation === "insert" ? narrowed : []),
  ];
  return chooseFix(scene, { ...search, candidates, removal, unmeant: unusedWrites(scene, table) });
}

/** Only its author, or staff, may then change what a row says or who signed it. */
function leavingWordsToAuthor(
  scene: Scene,
  table: Relation,
  subject: Subject,
  isClosed: () => boolean,
  advice: string,
): Remedy {
  const author = signerOf(scene.model, table);
  const columns = [...wordsOf(table), ...table.columns.filter(({ name }) => author?.columns.includes(name))];
  const couldHaveWritten = policiesFor(table, "authenticated", "insert").flatMap(
    ({ permissive, check, using }) => (permissive && (check ?? using)) || [],
  );
  const staff = staffCondition(scene, table);
  return chooseFix(scene, {
    subject,
    candidates: [changedOnlyBy(table, columns, [...couldHaveWritten, ...(staff ? [staff] : [])])],
    isClosed,
    removal: { operations: ["update"], columns: columns.map(({ name }) => name) },
    advice,
  });
}

/** Keeps a row where it was first put, if the app never moves it. */
function pinning(
  scene: Scene,
  table: Relation,
  { target, reach }: Leak,
  isClosed: () => boolean,
): Remedy | undefined {
  const columns = table.columns.filter(({ name }) => name === reach.through);
  const staff = staffCondition(scene, table);
  const remedy = chooseFix(scene, {
    subject: target,
    candidates: scene.app && columns.length > 0 ? [changedOnlyBy(table, columns, staff ? [staff] : [])] : [],
    isClosed,
    removal: { operations: ["update"], columns: columns.map(({ name }) => name) },
    advice: "",
  });
  return remedy.fixTried ? remedy : undefined;
}

export function explainEscalation(scene: Scene, escalation: Escalation, search: EscalationSearch): Fault[] {
  const { model } = scene;
  const { source, columns = [], what } = escalation;
  const [fault, ...others] = escalationFaults(scene, escalation);
  const table = model.tables.find(({ label }) => label === source);
  const isClosed = (): boolean => !search.recurs(escalation);
  if (!fault || fault.likelyIntended) {
    return fault ? [fault] : [];
  }
  if (!table && isSetupStep(scene, source, isClosed)) {
    const message = `${fault.message} It works only while nobody holds that role.`;
    const fix = `Make sure that the app has its administrator, and then drop ${source} or revoke execute on it from public, anon, authenticated.`;
    return [{ ...fault, severity: "review", message, fix }];
  }
  if (!table) {
    const subject = { label: source, kind: "function" as const };
    return [
      { ...fault, ...(what.startsWith("called") && closing(scene, subject, isClosed, fault.fix)) },
      ...others,
    ];
  }
  const command = what.startsWith("set") || what.startsWith("raised") ? "update" : "insert";
  const policies = policiesFor(table, "authenticated", command).filter(({ permissive }) => permissive);
  const policy = policies.find(({ text }) => model.mentions.closure(text).tables.length === 0) ?? policies[0];
  const trusted = trustedColumns(model, table, columns);
  // Where adding oneself is the hole, the app's own way of joining goes with it.
  const isJoining =
    trusted.length === 0 ||
    trusted.some((each) => isSecret(each) || model.linkedColumns(table).includes(each.name));
  // With no default, and no policy for staff, only its user ever gives such a column a value.
  const isTheirsToFill =
    policies.every(({ text }) => model.mentions.closure(text).tables.length === 0) &&
    trusted.some((each) => each.default === null && !each.notNull);
  const closed = `revoke insert, update on ${table.sql} from anon, authenticated;`;
  const remedy = chooseFix(scene, {
    subject: { label: source, kind: "table", columns: trusted },
    candidates: [...escalationFixes(model, table, trusted, staffCondition(scene, table)), closed],
    isClosed,
    removal: {
      operations: ["insert", "update"],
      columns: trusted.length > 0 ? trusted.map(({ name }) => name) : model.linkedColumns(table),
      isTotal: (isJoining || isTheirsToFill) && !scene.app && (command === "insert" || trusted.length > 0),
    },
    advice: fault.fix,
  });
  return [{ ...fault, ...(policy && { policy: policy.name }), ...remedy }, ...others];
}

/** A function that the app's own page calls to get its first administrator, and that gives nothing once there is one. */
function isSetupStep({ app, roles, neighbour }: Scene, label: string, isClosed: () => boolean): boolean {
  const isCalled = app?.queries.some(({ kind, name }) => kind === "function" && label.endsWith(`.${name}`));
  const first = neighbour?.partner;
  return !!isCalled && !!first && roles.staff.some((role) => roles.as(role, isClosed, first));
}

/** `recurs` says whether a user can still set one of the columns. */
export function explainTakings(
  scene: Scene,
  takings: Takings,
  recurs: (columns: Column[]) => boolean,
): Fault[] {
  const { model, app } = scene;
  const { table, deciders } = takings;
  const sure = takings.taken.filter(({ reason }) => reason.sure);
  const columns = sure.map(({ column }) => column);
  const by = (way: Way): Column[] =>
    sure.filter(({ ways }) => ways.includes(way)).map(({ column }) => column);
  const [inserted, updated] = [by("insert"), by("update")];
  // Only the app's code shows which states its users move a row to, and SQL that runs as them would be refused too.
  const isUnknown =
    updated.some(
      (column) =>
        !app && /[SE]/.test(typeOf(model.catalog, column.typeId).category) && !model.isProfile(table),
    ) ||
    // The rest of a document is its user's to change.
    columns.some(({ type }) => /^json/.test(type)) ||
    columns.some((column) => assignmentsTo(model, table, column).some(({ routine }) => !routine.definer));
  // No default makes a subscription that a user adds a paid one.
  const starting = SUBSCRIPTION.test(table.name)
    ? undefined
    : startsAtDefault(table, inserted, staffCondition(scene, table));
  const atInsert = inserted.length > 0 ? starting : "";
  // Unlike column grants, a trigger undoes no other fix of the table, and leaves later columns writable.
  const atUpdate = updated.length > 0 ? changedOnlyBy(table, updated, deciders) : "";
  const candidates = isUnknown || atInsert === undefined ? [] : [`${atInsert}\n${atUpdate}`.trim()];
  return takingFaults(takings).map((fault) => ({
    ...fault,
    ...(fault.severity === "error" &&
      chooseFix(scene, {
        subject: { label: table.label, kind: "table", columns },
        candidates: candidates.filter(Boolean),
        isClosed: () => !recurs(columns),
        removal: {
          operations: [
            ...(inserted.length > 0 ? ["insert" as const] : []),
            ...(updated.length > 0 ? ["update" as const] : []),
          ],
          columns: columns.map(({ name }) => name),
        },
        advice: fault.fix,
      })),
  }));
}

export function explainNoRls(scene: Scene, fault: Fault, examination: Examination): Fault {
  const { model } = scene;
  const table = model.tables.find(({ label }) => label === fault.object);
  if (!table) {
    return fault;
  }
  const isCatalogue =
    model.owningLinks(table).length === 0 &&
    !table.columns.some(isSensitive) &&
    !NOT_FOR_STRANGERS.test(table.name);
  const note = isCatalogue ? " If anyone may read it, add a select policy and declare public_read." : "";
  const remedy = chooseFix(scene, {
    subject: { label: fault.object, kind: "table" },
    candidates: rlsFixes(model, table, staffCondition(scene, table)),
    isClosed: () => examination.isSafe(fault.object),
    removal: { operations: OPERATIONS },
    advice: `alter table ${table.sql} enable row level security;\n-- Then add a policy for each command that the app needs.${note}`,
  });
  return { ...fault, ...remedy };
}

/** A function that refuses every user but the right one may still let a visitor by, whose id is null. */
function leavingToUsers(scene: Scene, { label }: Subject, examination: Examination): Remedy | undefined {
  const routines = overloads(scene, label).filter(
    ({ body, callableBy }) => asksWho(scene.model, body) && callableBy.includes("authenticated"),
  );
  const sql = routines
    .map((each) => `${kindOf(each)} ${each.signature}`)
    .map((each) => `revoke execute on ${each} from public, anon;\ngrant execute on ${each} to authenticated;`)
    .join("\n");
  const isEnough =
    routines.length > 0 && !isUsedBySql(scene, label) && withSql(scene, sql, () => examination.isSafe(label));
  return isEnough ? { fix: sql, fixTried: true } : undefined;
}

/** An opened view must go on showing its rows, which it wouldn't with its reader's rights. */
function readOnlyView(
  scene: Scene,
  { target, reach }: Leak,
  isClosed: () => boolean,
  advice: string,
): Remedy | undefined {
  const view = target.kind === "view" ? relationOf(scene, target.label) : undefined;
  if (!view || reach.operation === "read" || !permits(scene.openings, view.label, "read", true)) {
    return undefined;
  }
  return chooseFix(scene, {
    subject: target,
    candidates: [`revoke insert, update, delete on ${view.sql} from anon, authenticated;`],
    isClosed,
    removal: { operations: ["insert", "update", "delete"] },
    advice,
  });
}

/** With its caller's rights, such a function would stop working once that column is kept from users. */
function setsReserved({ model }: Scene, { label }: Subject, takings: Takings[]): boolean {
  return takings.some(({ table, taken }) =>
    taken.some(
      ({ column, reason }) =>
        reason.sure && assignmentsTo(model, table, column).some(({ routine }) => routine.label === label),
    ),
  );
}

function indirectFix(scene: Scene, subject: Subject, isClosed: () => boolean, advice: string): Remedy {
  const view = relationOf(scene, subject.label);
  const asInvoker = view
    ? `alter view ${view.sql} set (security_invoker = on);`
    : overloads(scene, subject.label)
        .map((each) => `alter ${kindOf(each)} ${each.signature} security invoker;`)
        .join("\n");
  // Unless somebody was seen to write through it, nothing shows that they still could.
  const isUntried =
    overloads(scene, subject.label).some((each) => scene.model.mayWrite(each)) &&
    !isWrittenThrough(scene, subject);
  const candidates = isUntried || isUsedBySql(scene, subject.label) ? [] : [asInvoker];
  const gentle = chooseFix(scene, {
    subject,
    candidates,
    isClosed,
    removal: { operations: OPERATIONS },
    advice,
  });
  const blunt = gentle.fixTried ? gentle : closing(scene, subject, isClosed, advice);
  return blunt.fixTried || gentle.fix === advice ? blunt : gentle;
}

/** Leaves a view or function to the server. Nobody keeps it, so only the app's code can show that this is safe. */
function closing(scene: Scene, target: Subject, isClosed: () => boolean, advice: string): Remedy {
  const view = relationOf(scene, target.label);
  const sql = view
    ? `revoke all on ${view.sql} from anon, authenticated;`
    : overloads(scene, target.label)
        .map(
          (each) => `revoke execute on ${kindOf(each)} ${each.signature} from public, anon, authenticated;`,
        )
        .join("\n");
  if (isUsedBySql(scene, target.label) || !withSql(scene, sql, isClosed)) {
    return { fix: advice };
  }
  const need = needFor(scene, { target, operations: OPERATIONS, isTotal: true });
  return need ? { fix: costlyAdvice(advice, need, sql) } : { fix: sql, fixTried: true };
}

/** Policies, views and the functions that run as their caller would change with it, or fail without it. */
function isUsedBySql({ model: { catalog, mentions } }: Scene, label: string): boolean {
  const users = [
    ...catalog.relations.flatMap(({ policies, definition, columns }) => [
      definition,
      ...policies.map(({ text }) => text),
      ...columns.map((column) => column.default),
    ]),
    ...catalog.routines.filter(({ definer }) => !definer).map(({ body }) => body),
  ].join("\n");
  return [...mentions.routinesIn(users), ...mentions.relationsIn(users)].some((each) => each.label === label);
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
