import { COMMANDS, mightAllow, policiesFor, type Relation } from "../catalog/catalog.ts";
import { type Closure, wordsIn } from "../catalog/mentions.ts";
import { isMeantToBeClaimed } from "../intent/writes.ts";
import { PART } from "../seed/links.ts";
import { ownLinks, type Person, pointAt, pointsAt } from "../seed/people.ts";
import { type Row, readRows, updateSql, type Values, without } from "../seed/rows.ts";
import type { Outcome } from "../shadow/shadow.ts";
import type { Operation } from "../sql/openings.ts";
import { ASKS_WHO } from "./asks-who.ts";
import { judgeWritten } from "./authorship.ts";
import { policyAnswers, probeOncePerAnswer } from "./policy-answers.ts";
import { rewordings } from "./rewording.ts";
import {
  failedInTrigger,
  isDefect,
  isGuarded,
  isRefusal,
  type Reach,
  reachKey,
  type Scene,
  type Target,
  withoutValues,
  writeAs,
} from "./scene.ts";
import { triggeredReach } from "./triggered.ts";
import { unearnedRatings } from "./unearned.ts";
import { roleOf, visibleRows } from "./visibility.ts";
import { changesTo, insertAs, linkChoices, mainRow, writableColumns, writeBlind } from "./writes.ts";

interface Probe {
  scene: Scene;
  table: Relation;
  person: Person;
  full: boolean;
  rows: Row[];
  guarded: Row[];
  /** User A's main row. */
  plain: Row | undefined;
}

export function tableTarget(scene: Scene, table: Relation): Target {
  const guards = scene.model.mentions.ofTriggers(table);
  const once = probeOncePerAnswer();
  // What a trigger lets through, or makes of a row, the policies' answers don't show.
  const hasGuard =
    table.triggers.some((text) => !/ AFTER /.test(text) && isGuard(scene.model.mentions.closure(text))) ||
    (/raise/i.test(guards.text) && guards.tables.length > 0);
  const target: Target = {
    label: table.label,
    kind: "table",
    consults: new Set([
      ...scene.model.consultedBy([table]),
      ...guards.tables.filter((other) => other !== table && /raise/i.test(guards.text)),
    ]),
    text: scene.model.mentions.ofPolicies(table).text,
    probeAgain(person) {
      if (!table.rls || hasGuard) {
        return target.probe(person, "quick");
      }
      const guarded = readRows(scene.shadow, table).filter((row) => isGuarded(scene, table, row));
      const answers = policyAnswers(scene, table, table.policies, person, [
        ...guarded.map(({ values }) => values),
        ...rowsToWrite(scene, table, person, guarded),
      ]);
      return guarded.length > 0
        ? once(person, answers, () => target.probe(person, "quick"))
        : target.probe(person, "quick");
    },
    probe(person, depth, only) {
      if (!COMMANDS.some((command) => mightAllow(table, roleOf(person), command))) {
        return [];
      }
      const rows = readRows(scene.shadow, table);
      const guarded = rows.filter((row) => isGuarded(scene, table, row));
      const plain = mainRow(scene, table, scene.owner, guarded) ?? guarded[0];
      const probe: Probe = { scene, table, person, full: depth === "full", rows, guarded, plain };
      const attempt = (operation: Operation, work: (probe: Probe) => Reach[]): Reach[] =>
        only && only !== operation ? [] : probe.full ? conclusively(probe, operation, work) : work(probe);
      const read = attempt("read", reads);
      const changed = attempt("update", updates);
      const changesAny = changed.length > 0;
      const reached = [
        ...read,
        ...changed,
        ...attempt("delete", deletes),
        ...attempt("insert", inserts),
        ...(only && only !== "update" ? [] : [...handOvers(probe), ...resignings(probe)]),
        ...(probe.full && (only ?? "update") === "update" && !changesAny
          ? rewordings(scene, table, person)
          : []),
        ...(probe.full && (only ?? "insert") === "insert" ? unearnedRatings(scene, table, person) : []),
        ...(probe.full ? triggeredReach(scene, table, person) : []),
      ];
      return [...new Map(reached.toReversed().map((reach) => [reachKey(reach), reach])).values()].reverse();
    },
  };
  return target;
}

function isGuard({ tables, text }: Closure): boolean {
  return tables.length > 0 || ASKS_WHO.test(text);
}

/** Like the rows that a quick probe writes. */
function rowsToWrite(scene: Scene, table: Relation, person: Person, guarded: Row[]): Values[] {
  const base = mainRow(scene, table, scene.owner, guarded)?.values ?? guarded[0]?.values;
  const variants = policyVariants({ scene, table, person, full: false }, "insert");
  return linkChoices(scene, table, person, 6).flatMap((links) =>
    variants.map((variant) => ({ ...base, ...variant, ...links })),
  );
}

/** Notes an operation whose every attempt ended in an error that is no refusal. */
function conclusively(probe: Probe, operation: Operation, work: (probe: Probe) => Reach[]): Reach[] {
  const { scene, table, person } = probe;
  const errors: Outcome["error"][] = [];
  scene.onWrite = ({ error }) => errors.push(error);
  const reached = work(probe);
  scene.onWrite = undefined;
  // A key or a NOT NULL is checked after the policies have answered. A defect has a finding of its own.
  const isObstacle = (error: Outcome["error"]): boolean =>
    !!error &&
    !isRefusal(error) &&
    !isDefect(error) &&
    (!/^23(?!514)/.test(error.code) || failedInTrigger(scene, error));
  const [first] = errors;
  if (first && person.partner && errors.every(isObstacle)) {
    scene.notes.push({
      code: "unproven",
      severity: "review",
      object: table.label,
      message: `Every attempt to ${operation} a row of ${table.label} failed for a reason other than a refusal, so its policies weren't tried: ${withoutValues(first)}.`,
      fix: "Make its triggers and checks safe for any value, or have a person check the policies.",
      evidence: table.policies.map(({ text }) => `${operation} ${text}`),
    });
  }
  return reached;
}

function reachOf({ table, plain }: Probe, operation: Reach["operation"], rows: Row[]): Reach[] {
  return rows.length > 0
    ? [
        {
          object: table.label,
          operation,
          how: "row",
          plain: rows.some((row) => row === plain),
          rows: rows.map(({ key }) => key),
        },
      ]
    : [];
}

function reads(probe: Probe): Reach[] {
  return reachOf(probe, "read", visibleRows(probe.scene, probe.table, probe.person, probe.guarded));
}

/** The guarded rows that a statement changes. Undefined if it fails, perhaps because of some other row. */
function touchedBy({ scene, table, person, guarded }: Probe, sql: string): Row[] | undefined {
  return scene.shadow.trial(() => {
    const { error, count } = writeAs(scene, person, table.label, sql);
    // A trigger can turn a delete into an update and report no rows.
    const mayHaveWritten = count > 0 || table.triggers.length > 0;
    return error ? undefined : mayHaveWritten ? without(guarded, readRows(scene.shadow, table)) : [];
  });
}

function deletes(probe: Probe): Reach[] {
  const { scene, table, person, guarded } = probe;
  if (!mightAllow(table, roleOf(person), "delete")) {
    return [];
  }
  const oneByOne = (): Row[] =>
    guarded.filter((row) =>
      scene.shadow.trial(() => writeBlind(scene, table, person, row, "delete").count > 0),
    );
  return reachOf(probe, "delete", touchedBy(probe, `delete from ${table.sql}`) ?? oneByOne());
}

function updates(probe: Probe): Reach[] {
  const { scene, table, person, guarded, plain } = probe;
  const columns = writableColumns(table, person, "update");
  const constrained = scene.model.constrainedColumns(table);
  const column = columns.findLast(({ name }) => !constrained.includes(name)) ?? columns[0];
  if (!column || !plain) {
    return [];
  }
  const touched = touchedBy(probe, updateSql(table, { [column.name]: plain.values[column.name] }));
  if (touched) {
    return reachOf(probe, "update", touched);
  }
  // USING may let a row through that WITH CHECK stops only until the writer makes it their own.
  const taken = ownLinks(scene.model, table, person);
  const forms = [
    taken,
    ...linkChoices(scene, table, person, probe.full ? 16 : 4),
    ...policyVariants(probe, "update").flatMap((variant) => [variant, { ...taken, ...variant }]),
  ];
  const changes = (row: Row): boolean =>
    scene.shadow.trial(() => {
      const same = writeBlind(scene, table, person, row, { [column.name]: row.values[column.name] });
      if (!same.error) {
        return same.count > 0;
      }
      return forms.some((form) => {
        const change = changesTo(table, person, row, form);
        const outcome = change && writeBlind(scene, table, person, row, change);
        // Unique keys are checked after the policies have agreed.
        return outcome && (outcome.count > 0 || outcome.error?.code === "23505");
      });
    });
  const rows = [plain, ...guarded.filter((row) => row !== plain)];
  const first = rows.find(changes);
  const isFree = (row: Row): boolean => isMeantToBeClaimed(scene, table, row);
  const takesOnlyFree = first && isFree(first) && !rows.filter((row) => !isFree(row)).some(changes);
  const reached = reachOf(probe, "update", first ? [first] : []);
  return takesOnlyFree ? reached.map((reach) => ({ ...reach, severity: "review" })) : reached;
}

function inserts(probe: Probe): Reach[] {
  const { scene, table, person, rows } = probe;
  if (!mightAllow(table, roleOf(person), "insert")) {
    return [];
  }
  const variants = policyVariants(probe, "insert");
  return linkChoices(scene, table, person, probe.full ? 36 : 6).flatMap((links) =>
    firstFound(variants, (variant) =>
      scene.shadow.trial(() => {
        const added = insertAs(scene, table, person, { ...variant, ...links }, true).error
          ? []
          : without(readRows(scene.shadow, table), rows);
        const fresh = added.filter((row) => added.length === 1 || !isGuarded(scene, table, row));
        return fresh.flatMap((row) => judgeWritten(scene, table, row, person, "insert") ?? []);
      }),
    ),
  );
}

function handOvers(probe: Probe): Reach[] {
  const { scene, table, person, rows } = probe;
  const own = probe.full && mainRow(scene, table, person, rows);
  if (!own || isGuarded(scene, table, own) || !mightAllow(table, roleOf(person), "update")) {
    return [];
  }
  return linkChoices(scene, table, person, 36).flatMap((links) =>
    firstFound(policyVariants(probe, "update"), (variant) => {
      const change = changesTo(table, person, own, { ...variant, ...links });
      return scene.shadow.trial(() => {
        const outcome = change && writeBlind(scene, table, person, own, change);
        const written = outcome?.count ? without(readRows(scene.shadow, table), rows) : [];
        // The policies agreed, and only user A's having such a row already stood in the way.
        const blocked =
          outcome?.error?.code === "23505" && scene.model.links(table).length === 1
            ? [{ ...own, values: { ...own.values, ...change } }]
            : [];
        const mine = written.filter((row) => written.length === 1 || !isGuarded(scene, table, row));
        return [...mine, ...blocked].flatMap(
          (row) => judgeWritten(scene, table, row, person, "update") ?? [],
        );
      });
    }),
  );
}

/** A recipient who may mark a row as read sends one to themself, and then makes user A its sender. */
function resignings({ scene, table, person, rows, full }: Probe): Reach[] {
  const { model, shadow, owner } = scene;
  const people = model.people(table);
  const [first] = people;
  // Where names tell nothing, the author is whom the policy for inserts asks for, and none for updates does.
  const asks = (command: RegExp, { columns }: (typeof people)[number]): boolean =>
    table.policies.some((each) => command.test(each.command) && wordsIn(each.text).has(`${columns}`));
  const author = people.every(({ part }) => part === first?.part)
    ? people.find((link) => asks(/insert/, link) && !asks(/update|all/, link))
    : people.find((link) => link === first && link.part === PART.author);
  const mayWrite = mightAllow(table, roleOf(person), "insert") && mightAllow(table, roleOf(person), "update");
  if (!full || !person.partner || !mayWrite || !author || people.length < 2) {
    return [];
  }
  const toSelf: Values = Object.assign(
    {},
    ...model.people(table).map((link) => pointAt(model, table, link, person)),
  );
  const signed = pointAt(model, table, author, owner);
  return shadow.trial(() => {
    const [row] = insertAs(scene, table, person, toSelf, false).error
      ? []
      : without(readRows(shadow, table), rows);
    const change = row && signed && changesTo(table, person, row, signed);
    const isChanged = row && change && writeBlind(scene, table, person, row, change).count > 0;
    const now = isChanged ? readRows(shadow, table).find(({ key }) => key === row.key) : undefined;
    return now && pointsAt(model, table, author, now.values, owner)
      ? [
          {
            object: table.label,
            operation: "update",
            how: "resigned",
            plain: true,
            through: `${author.columns}`,
          },
        ]
      : [];
  });
}

/** The variants of the columns that this command's own policies mention. */
function policyVariants(
  { scene, table, person, full }: Pick<Probe, "scene" | "table" | "person" | "full">,
  command: "insert" | "update",
): Values[] {
  const words = wordsIn(
    policiesFor(table, roleOf(person), command)
      .map(({ text }) => text)
      .join("\n"),
  );
  const variants = scene.maker
    .variants(table)
    .filter((variant) => Object.keys(variant).every((name) => words.has(name)));
  return full ? variants : variants.slice(0, 3);
}

function firstFound(variants: Values[], attempt: (variant: Values) => Reach[]): Reach[] {
  for (const variant of variants) {
    const found = attempt(variant);
    if (found.length > 0) {
      return found;
    }
  }
  return [];
}
