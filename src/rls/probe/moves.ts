import { type Column, mightAllow, type Relation, type Routine, typeOf } from "../catalog/catalog.ts";
import { MAIL } from "../names.ts";
import { isSecret, isUniqueOn } from "../seed/links.ts";
import { ownLinks, type Person, pointsAt } from "../seed/people.ts";
import { only, type Row, readRows, type Values } from "../seed/rows.ts";
import type { Outcome } from "../shadow/shadow.ts";
import { callsTo } from "./calls.ts";
import { canRead, raiseListedCodes } from "./codes.ts";
import { recruitingCalls, recruitings } from "./recruiting.ts";
import type { Scene } from "./scene.ts";
import { changesTo, insertAs, linkChoices, mainRow, writeBlind } from "./writes.ts";

/** A write that a stranger is allowed to try. `make` says whether it took effect. */
export interface Move {
  source: string;
  what: string;
  tables: Relation[];
  /** Whether it refers to something of user A's, and so may be the first of two steps. */
  approaches: boolean;
  /** The columns that it gives a value of its choice. */
  columns?: string[];
  /** The links that it points at user A's rows. */
  joins?: string[];
  /** Set for an insert, and the same whenever that insert is offered. */
  key?: string;
  make(): boolean;
}

/** Every write worth trying. `matters` says whether any access depends on these tables, and `noticed` on which columns. */
export function* movesOf(
  scene: Scene,
  person: Person,
  routines: Routine[],
  matters: (tables: Relation[], source: string) => boolean,
  noticed: (table: Relation) => string[],
): Generator<Move> {
  const { model, shadow } = scene;
  for (const table of model.tables) {
    const tables = model.withTriggered([table]);
    const allows = (command: "insert" | "update" | "delete"): boolean =>
      mightAllow(table, "authenticated", command);
    if (!matters(tables, table.label) || !(allows("insert") || allows("update") || allows("delete"))) {
      continue;
    }
    const source = table.label;
    const own = mainRow(scene, table, person);
    const ownValues = ownLinks(model, table, person);
    // A group's content that no policy consults needs no combinations of values.
    const isContent =
      !tables.some((each) => model.isTrusted(each)) &&
      !model.hasPrivilegedTriggers(table) &&
      model.owningLinks(table).some(({ kind }) => kind !== "person");
    const all = variantsFor(scene, table, person);
    const variants = isContent ? all.filter((variant) => Object.keys(variant).length < 2).slice(0, 6) : all;
    const attempt = skippingRefusals(scene, table);
    const telling = [
      ...noticed(table),
      ...model.mentions.ofPolicies(table).words,
      ...privilegedWords(scene, table),
    ];
    yield* allows("update") && model.isTrusted(table) ? recruitings(scene, table, person, tables) : [];
    const choices = Map.groupBy([ownValues, ...linkChoices(scene, table, person, 12)], (links) =>
      JSON.stringify(Object.entries(only(links, telling)).sort()),
    );
    for (const [links = {}] of choices.values()) {
      // Only a row that is the writer's, or that ties them to user A, is worth trying with every value.
      const names = (who: Person): boolean =>
        model.owningLinks(table).some((link) => pointsAt(model, table, link, links, who));
      const isPromising =
        links === ownValues ||
        (names(scene.owner) && (names(person) || model.owningLinks(table).length === 1));
      const joins = model
        .owningLinks(table)
        .flatMap((link) => (pointsAt(model, table, link, links, scene.owner) ? link.columns : []));
      for (const [place, variant] of variants.slice(0, isPromising ? undefined : 2).entries()) {
        let wasAdded = false;
        const wanted = { ...links, ...variant };
        const approaches = links !== ownValues && place < 4;
        const change = own && changesTo(table, person, own, wanted);
        if (allows("insert")) {
          yield {
            source,
            tables,
            approaches,
            what: `added a row to ${source}`,
            columns: Object.keys(variant),
            joins,
            key: source + JSON.stringify(wanted),
            make: () => {
              wasAdded = !attempt("insert", wanted, () => insertAs(scene, table, person, wanted, false))
                .error;
              return wasAdded;
            },
          };
        }
        // Changing a row to these values gives no more than adding one did, unless a trigger tells the two apart.
        if (own && change && !(wasAdded && tables.length === 1)) {
          const what = `set ${Object.keys(change).join(", ")} in their own row of ${source}`;
          yield {
            source,
            tables,
            approaches,
            what,
            columns: Object.keys(change),
            joins,
            make: () =>
              attempt("update", wanted, () => writeBlind(scene, table, person, own, change)).count > 0,
          };
        }
        if (own && allows("delete") && allows("insert") && model.isProfile(table)) {
          const make = (): boolean =>
            writeBlind(scene, table, person, own, "delete").count > 0 &&
            !insertAs(scene, table, person, wanted, false).error;
          yield {
            source,
            tables,
            approaches: false,
            what: `deleted their own row of ${source} and added another`,
            columns: Object.keys(variant),
            joins,
            make,
          };
        }
      }
    }
  }
  for (const routine of routines) {
    const tables = model.withTriggered(model.tablesUsedBy(routine));
    const calls = (): string[] => [
      ...callsTo(scene, routine, person, 30),
      ...recruitingCalls(scene, routine, person),
    ];
    for (const call of matters(tables, routine.label) ? calls() : []) {
      yield {
        source: routine.label,
        tables,
        approaches: true,
        what: `called ${routine.label}`,
        make: () => {
          raiseListedCodes(scene, tables, person);
          return !shadow.write(person.caller, call).error;
        },
      };
    }
  }
}

/** A code of user A's that the person can select is one that they can type, in whichever column it is asked for. */
function readableCodes(scene: Scene, table: Relation, person: Person): Values[] {
  const { model, owner } = scene;
  const wanted = model.watchedColumns(table).filter(isSecret);
  const codes = (wanted.length > 0 ? model.tables : []).flatMap((other) =>
    other.columns
      .filter(isSecret)
      .map((column) => ({ other, column, value: owner.rows.get(other)?.[column.name] })),
  );
  const readable = codes.filter(({ other, column, value }) => value && canRead(scene, other, column, person));
  // Seeded rows differ where real ones hold the same code, so its copies are tried too.
  const kindOf = ({ name }: Column): string | undefined => name.split("_").at(-1);
  const known = codes.filter((code) =>
    readable.some(
      (each) =>
        each === code ||
        (each.other !== code.other &&
          !isUniqueOn(code.other, [code.column.name]) &&
          kindOf(each.column) === kindOf(code.column)),
    ),
  );
  return wanted.flatMap(({ name, type }) =>
    [
      ...new Set(
        known
          .filter(({ column }) => (column.type === "uuid") === (type === "uuid"))
          .map(({ value }) => value),
      ),
    ]
      .slice(0, 4)
      .map((value) => ({ [name]: value })),
  );
}

/** What the triggers that reach other tables may copy there. */
function privilegedWords({ model }: Scene, table: Relation): string[] {
  const closures = table.triggers.map((text) => model.mentions.closure(text));
  return closures
    .filter(({ tables }) => tables.some((other) => other !== table))
    .flatMap(({ words }) => [...words]);
}

/** A write that the policies refused is refused again if it differs only in columns that they never read. */
function skippingRefusals(
  { model }: Scene,
  table: Relation,
): (command: string, wanted: Values, write: () => Outcome) => Outcome {
  const refusals = new Map<string, Outcome>();
  const rewrites = table.triggers.filter((text) => !/ AFTER /.test(text)).join("\n");
  const read = [
    ...model.mentions.ofPolicies(table).words,
    ...model.mentions.closure(rewrites).words,
    ...model.linkedColumns(table),
  ];
  return (command, wanted, write) => {
    const key = JSON.stringify([command, only(wanted, read)]);
    const outcome = refusals.get(key) ?? write();
    if (outcome.error?.message.includes(`row-level security policy for table "${table.name}"`)) {
      refusals.set(key, outcome);
    }
    return outcome;
  };
}

/** The constants that policies name, user A's own values, and the rows of lookup tables such as `roles`. */
function variantsFor(scene: Scene, table: Relation, person: Person): Values[] {
  const { model, maker, owner, shadow } = scene;
  const isText = ({ typeId }: Column): boolean => typeOf(model.catalog, typeId).category === "S";
  const copyable = model.watchedColumns(table).filter((column) => !isSecret(column));
  const copies = copyable.map(({ name }) => ({ [name]: owner.rows.get(table)?.[name] ?? null }));
  const lookups = model.links(table).flatMap(({ parent, columns, parentColumns }) => {
    const isLookup = parent && !parent.platform && model.links(parent).length === 0;
    // A group's own rows are among the link choices. The others came with the migrations.
    const isSeeded = ({ values }: Row): boolean =>
      !!parent &&
      model.isGroup(parent) &&
      [owner, person].some(({ rows }) =>
        parentColumns.every((name) => rows.get(parent)?.[name] === values[name]),
      );
    const rows = isLookup
      ? readRows(shadow, parent)
          .filter((row) => !isSeeded(row))
          .slice(0, 12)
      : [];
    return rows.map(({ values }) =>
      Object.fromEntries(columns.map((name, place) => [name, values[parentColumns[place] ?? ""]])),
    );
  });
  const texts = copyable.filter((column) => isText(column));
  const addresses = texts
    .filter(
      ({ name }) =>
        MAIL.test(name) ||
        model
          .conditions(table)
          .split(name)
          .slice(1)
          .some((rest) => /^[^;\n]{0,30}auth\.(email|jwt)\(\)/.test(rest)),
    )
    .flatMap(({ name }) => [{ [name]: person.email }, { [name]: owner.email }]);
  // A policy may match a value of the writer's, such as a department, to a column of another table.
  const compared = model.tables.filter(
    (other) => other !== table && model.mentions.ofPolicies(other).tables.includes(table),
  );
  const borrowed = copyable
    .filter((column) => isText(column) || column.type === "uuid")
    .flatMap((column) => {
      const values = compared.flatMap((other) =>
        other.columns
          .filter((each) => (isText(column) ? isText(each) : each.type === "uuid") && !isSecret(each))
          .filter(({ name }) => model.mentions.ofPolicies(other).words.has(name))
          .flatMap(({ name }) => owner.rows.get(other)?.[name] ?? []),
      );
      return [...new Set(values)].slice(0, 3).map((value) => ({ [column.name]: value }));
    });
  const [plain = {}, ...variants] = maker.variants(table);
  return [
    plain,
    ...addresses.slice(0, 1),
    ...readableCodes(scene, table, person),
    ...variants,
    ...addresses.slice(1),
    ...copies,
    ...borrowed,
    ...lookups,
  ];
}
