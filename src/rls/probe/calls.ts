import {
  type Column,
  type DataType,
  type Relation,
  type Routine,
  type Typed,
  typeOf,
} from "../catalog/catalog.ts";
import { literalsIn } from "../catalog/mentions.ts";
import {
  ADMINISTRATOR,
  isSensitive,
  LOWER_BOUND,
  RANK_COLUMN,
  sensitiveAmong,
  UPPER_BOUND,
} from "../names.ts";
import { isSecret, primaryKey } from "../seed/links.ts";
import { metadataKeys, type Person } from "../seed/people.ts";
import type { Values } from "../seed/rows.ts";
import { arrayOf, combinations, daysFromNow, sampleValues } from "../seed/values.ts";
import { alternativesIn } from "../sql/branches.ts";
import { callSql } from "../sql/call.ts";
import { canRead } from "./codes.ts";
import type { Scene } from "./scene.ts";
import { asksForRole, categoryOf } from "./staff/traits.ts";
import { isOnlyStored } from "./stored-arguments.ts";

/** Statements that call the function with user A's ids and values, the caller's own, and constants from its body. */
export function callsTo(scene: Scene, routine: Routine, person: Person, limit: number): string[] {
  const choices = routine.parameters.map((parameter) => argumentsFor(scene, routine, parameter, person));
  return combinations(choices, limit).map((values) => callSql(routine, values));
}

export function argumentsFor(
  scene: Scene,
  routine: Routine,
  parameter: Typed,
  person: Person,
): (string | null)[] {
  const { model, owner } = scene;
  const { text, dynamic } = model.mentions.ofRoutine(routine);
  const declared = typeOf(model.catalog, parameter.typeId);
  const typeId = declared.element ?? parameter.typeId;
  const type = typeOf(model.catalog, typeId);
  const tables = [...model.tablesUsedBy(routine).slice(0, 12), model.users];
  const stem = parameter.name
    .replace(/^(_|p_|in_|target_|new_)|(_param|_input|_arg|s)$/g, "")
    .replace(/_uuid$/, "_id");
  // A function that goes through a range day by day would take minutes over the decades that are tried otherwise.
  if (/^(date|timestamp)/.test(declared.name) && /\bwhile\b|generate_series/i.test(text)) {
    return [...(UPPER_BOUND.test(stem) ? [20, -20] : [-20, 20]).map(daysFromNow), null];
  }
  const asBound = `(\\.\\.|\\bwhile\\b[^;]*?[<>]=?|generate_series\\s*\\([^;]*?,)\\s*${parameter.name.replace(/\W/g, ".")}\\b`;
  if (declared.category === "N" && new RegExp(asBound, "i").test(text)) {
    return ["3", "1", null];
  }
  const isToken = type.name === "uuid" && isOnlyMatchedWithSecret(parameter, text, tables);
  const known = (who: Person): { value: string; fits: boolean }[] =>
    tables.flatMap((table) => {
      const keys = [...primaryKey(table), ...model.linkedColumns(table)];
      return table.columns.flatMap((column) => {
        const { name, typeId: columnType } = column;
        const value = who.rows.get(table)?.[name];
        const { category, name: typeName } = typeOf(model.catalog, columnType);
        const sameType =
          typeName === type.name ||
          (category === type.category && /[NS]/.test(category)) ||
          (type.category === "S" && keys.includes(name));
        const fits =
          name === stem ||
          (name !== "id" && stem.endsWith(`_${name}`)) ||
          (name === "id" && table.name.startsWith(stem.replace(/y?_id$/, "")));
        const isTelling = keys.includes(name) || fits || (/[SDU]/.test(category) && !/^json/.test(typeName));
        if (!value || !sameType || !isTelling) {
          return [];
        }
        if (!isSecret(column) || namesSetting(table, column)) {
          return isToken ? [] : [{ value, fits }];
        }
        // User B was seeded a row in each table, also in those whose codes only staff make and see.
        const isTheirs = who !== owner && !isOnlyStaffs(scene, table);
        return isTheirs || canRead(scene, table, column, person) ? [{ value, fits: true }] : [];
      });
    });
  const stored = [...known(owner), ...known(person)];
  const samples = sampleValues(model.catalog, { ...parameter, typeId }, "argument", text);
  const documents = structuredArguments(scene, type, tables, text, person);
  const injections =
    dynamic && type.category === "S"
      ? [
          ...tables
            .slice(0, 3)
            .flatMap(({ name, sql }) => [name, `select * from ${sql}`, `delete from ${sql}`]),
          "true",
          "' or true --",
          "' or '1'='1",
        ]
      : [];
  // What a CHECK lists for the column that the parameter is named for.
  const listed = tables.flatMap(({ checks }) =>
    checks
      .filter(({ columns }) => `${columns}` === stem && type.category === "S")
      .flatMap(({ expression }) => literalsIn(expression).slice(0, 2)),
  );
  // The words by which the function chooses what to do.
  const compared = new RegExp(
    `\\b${parameter.name.replace(/\W/g, ".")}\\s*(=\\s*'[^']*'|in\\s*\\([^)]*\\))`,
    "gi",
  );
  const modes =
    type.category === "S" && parameter.name ? literalsIn(`${text.match(compared) ?? ""}`).slice(0, 4) : [];
  // Each other argument is varied beside the first value of this one, so the caller's id is sure to meet the top rank.
  const asked = RANK_COLUMN.test(stem)
    ? literalsIn(tables.map((table) => model.conditions(table)).join("\n"))
    : [];
  const ranks = asked
    .filter((value) => (type.category === "S" ? ADMINISTRATOR.test(value) : type.labels.includes(value)))
    .sort((a, b) => Number(ADMINISTRATOR.test(b)) - Number(ADMINISTRATOR.test(a)))
    .slice(0, 1);
  const likeliest = stored.filter(({ fits }) => fits).map(({ value }) => value);
  if (declared.category === "S" && likeliest.length > 0 && isOnlyStored(model, routine, parameter)) {
    return [...new Set([...likeliest.slice(0, 1), ...listed, ...samples.slice(0, 1)])];
  }
  const neutral =
    {
      S: ["", "%"],
      R: ["(,)"],
      D: /^time(tz)?$/.test(type.name)
        ? []
        : (UPPER_BOUND.test(stem) ? [5000, -5000] : [-5000, 5000]).map(daysFromNow),
      N: LOWER_BOUND.test(stem) ? ["0", "1"] : ["1", "100", "0"],
    }[type.category] ?? [];
  const isId = /id$/i.test(stem) || type.name === "uuid";
  const rest = stored.map(({ value }) => value);
  // User A's and the caller's own come first, so that even a few calls mix the two.
  const mainIds = [0, -1].flatMap((place) =>
    [owner, person].flatMap((who) =>
      likeliest.length > 0
        ? []
        : (known(who).filter(({ value }) => (value === who.id) === place < 0)[0]?.value ?? []),
    ),
  );
  const values = [
    ...new Set([
      ...injections,
      ...ranks,
      ...likeliest,
      ...listed,
      ...modes,
      ...documents,
      ...(isId ? [...mainIds, ...rest, ...neutral] : [...neutral, ...rest.slice(0, 5)]),
      ...samples.slice(0, 6),
    ]),
  ].slice(0, 18);
  return [...(declared.element ? values.map((value) => arrayOf([value])) : values), null];
}

/** A `key` beside a value is in the app's own code. */
function namesSetting({ columns }: Relation, column: Column): boolean {
  return /(^|_)key$/i.test(column.name) && isSensitive(column) && !sensitiveAmong(columns).includes(column);
}

function isOnlyStaffs({ model }: Scene, { policies }: Relation): boolean {
  return (
    policies.length > 0 &&
    policies.every(({ using, check }) =>
      alternativesIn(using ?? check ?? "false").every((text) => asksForRole(model, text)),
    )
  );
}

/** Then no id can match it, and one wrong value is as good as another. */
function isOnlyMatchedWithSecret({ name }: Typed, text: string, tables: Relation[]): boolean {
  const uses = [...text.matchAll(new RegExp(`(?:(\\w+)\\s*=\\s*)?\\b${name.replace(/\W/g, ".")}\\b`, "gi"))];
  const isRandom = (wanted: string | undefined): boolean => {
    const columns = tables.flatMap((table) => table.columns.filter((column) => column.name === wanted));
    return (
      columns.length > 0 &&
      columns.every((each) => isSecret(each) && /random|uuid_generate/.test(each.default ?? ""))
    );
  };
  return name !== "" && !/\$\d/.test(text) && uses.length > 0 && uses.every(([, column]) => isRandom(column));
}

/** Documents, lists and records that name user A's rows or the caller's, under the keys that the function reads. */
function structuredArguments(
  scene: Scene,
  type: DataType,
  tables: Relation[],
  text: string,
  caller: Person,
): string[] {
  if (!/^json/.test(type.name) && type.category !== "C") {
    return [];
  }
  const recordColumns = [...text.matchAll(/[(,]\s*"?(\w+)"?\s+(?:uuid|bigint|int|text)/gi)].map(
    ([, name = ""]) => name,
  );
  const keys = type.category === "C" ? type.fields : [...metadataKeys(text), ...recordColumns];
  const figures = tables.flatMap((table) =>
    table.columns
      .filter((column) => keys.includes(column.name) && categoryOf(scene.model, column) === "N")
      .map(({ name }) => name)
      .filter((name) => !scene.model.constrainedColumns(table).includes(name)),
  );
  return [scene.owner, caller].flatMap((who) => {
    const rows = tables.map((table): Values => {
      const known = table.columns.filter((column) => who === caller || !isSecret(column));
      return Object.fromEntries(
        known.flatMap(({ name }) => (who.rows.has(table) ? [[name, who.rows.get(table)?.[name]]] : [])),
      );
    });
    const stored: Values = Object.assign({}, ...rows.toReversed());
    const valueUnder = (key: string): Values[string] => {
      const snake = key.replace(/([a-z])([A-Z])/g, "$1_$2").toLowerCase();
      const named = tables.findIndex(
        ({ name }) => snake.endsWith("_id") && name.startsWith(snake.replace(/y?_id$/, "")),
      );
      return (
        stored[key] ??
        stored[snake] ??
        rows[named]?.id ??
        (/user|owner/.test(snake) ? who.id : /id$/.test(snake) ? (rows[0]?.id ?? who.id) : "1")
      );
    };
    // No name may say which key takes a row's id, so once they all do.
    const rowId = (tables[0] && rows[0]?.[`${primaryKey(tables[0])}`]) ?? "";
    if (type.category === "C") {
      const records = [keys.map((key) => valueUnder(key) ?? ""), keys.map(() => rowId)];
      return records.map((fields) => `(${arrayOf(fields).slice(1, -1)})`);
    }
    const document = { ...stored, ...Object.fromEntries(keys.map((key) => [key, valueUnder(key)])) };
    // A seeded figure is large, so a cap on a line of a cart would often refuse it.
    const modest = { ...document, ...Object.fromEntries(figures.map((name) => [name, "1"])) };
    const lists = /array_elements|recordset/i.test(text)
      ? [
          [modest],
          [document],
          [stored.id],
          {
            ...document,
            ...Object.fromEntries(
              keys.filter((key) => !(key in stored) && key.endsWith("s")).map((key) => [key, [document]]),
            ),
          },
        ]
      : [];
    const patches = tables.flatMap((table) =>
      scene.model
        .watchedColumns(table)
        .filter((column) => who === caller && keys.includes(column.name) && !isSecret(column))
        .flatMap((column) =>
          scene.maker.choices(table, column).map((value) => ({ ...document, [column.name]: value })),
        ),
    );
    return [
      ...lists,
      document,
      ...patches.slice(0, 8),
      Object.fromEntries(keys.map((key) => [key, rowId])),
    ].map((value) => JSON.stringify(value));
  });
}
