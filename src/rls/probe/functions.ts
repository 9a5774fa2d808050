import { type Relation, type Routine, type Typed, typeOf } from "../catalog/catalog.ts";
import { literalsIn } from "../catalog/mentions.ts";
import { primaryKey } from "../seed/links.ts";
import { metadataKeys, type Person } from "../seed/people.ts";
import { arrayOf, combinations, sampleValues } from "../seed/values.ts";
import type { Outcome } from "../shadow/shadow.ts";
import { literal } from "../sql/quote.ts";
import { effectsSince, showsHiddenCell, snapshot, withoutHidden } from "./bypass.ts";
import type { Reach, Scene, Target } from "./scene.ts";
import { roleOf } from "./visibility.ts";

/** A stranger can learn ids, names and addresses. These they would have to be given. */
export const SECRET_NAME = /token|secret|code|password|hash|(^|_)(key|pin)$/i;

export function tablesUsedBy(scene: Scene, routine: Routine): Relation[] {
  const { tables, dynamic } = scene.model.mentions.ofRoutine(routine);
  return dynamic ? [...new Set([...tables, ...scene.model.tables, scene.model.users])] : tables;
}

export function mayWrite(scene: Scene, routine: Routine): boolean {
  return /\b(insert|update|delete|merge|truncate|execute)\b/i.test(
    scene.model.mentions.ofRoutine(routine).text,
  );
}

/** Statements that call the function with user A's ids and values, the caller's own, and constants from its body. */
export function callsTo(scene: Scene, routine: Routine, person: Person, limit: number): string[] {
  const choices = routine.parameters.map((parameter) => argumentsFor(scene, routine, parameter, person));
  return combinations(choices, limit).map((values) => {
    const list = routine.parameters.map(({ type }, place) => {
      const spread = routine.variadic && place === values.length - 1 ? "variadic " : "";
      return `${spread}${literal(values[place] ?? null)}::${type.replace(/^any(array)?\w*/, (_all, array) => (array ? "text[]" : "text"))}`;
    });
    const call = `${routine.sql}(${list.join(", ")})`;
    return routine.procedure ? `call ${call}` : `select (${call})::text limit 2000`;
  });
}

export function functionTarget(scene: Scene, routine: Routine): Target {
  const { shadow, model } = scene;
  const { text } = model.mentions.ofRoutine(routine);
  const tables = tablesUsedBy(scene, routine);
  const writes = mayWrite(scene, routine);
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
  return {
    label: routine.label,
    kind: "function",
    consults: new Set(answers || writes ? [...tables, ...model.consultedBy(tables)] : []),
    text,
    probe(person, depth) {
      if (!routine.callableBy.includes(roleOf(person)) || !(answers || writes)) {
        return [];
      }
      const before = snapshot(scene, tables);
      const reached: Reach[] = [];
      const answered = new Map<string, string>();
      for (const call of callsTo(scene, routine, person, depth === "full" ? 60 : 8)) {
        shadow.trial(() => {
          const outcome = routine.procedure
            ? shadow.write(person.caller, call)
            : shadow.read(person.caller, call);
          reached.push(
            ...(writes && !outcome.error && reached.length === 0
              ? effectsSince(scene, before, person, routine.label)
              : []),
          );
          if (wordsOf(outcome) !== "") {
            answered.set(call, wordsOf(outcome));
          }
        });
      }
      if (answered.size === 0) {
        return reached;
      }
      const innocent = withoutHidden(scene, before, person, () =>
        [...answered.keys()].map((call) => answerOf(person, call)),
      );
      const leaks = [...answered].some(([call, answer], place) => {
        // Words of the function's own, such as "not found" or "forbidden", tell nothing about a row.
        const explained = new Set(
          tokensOf(
            `${innocent[place]} ${call} ${literalsIn(text).filter((word) => /\D/.test(word))} true false null t f`,
          ),
        );
        const telling = tokensOf(answer).filter((token) => !explained.has(token));
        // New ids and random values differ from one call to the next; stored ones don't.
        const stable = [1, 2].reduce(
          (kept) => (kept.length > 0 ? intersection(kept, answerOf(person, call)) : kept),
          telling,
        );
        return stable.length > 0 || showsHiddenCell(scene, before, person, answer, call);
      });
      return leaks
        ? [...reached, { object: routine.label, operation: "read", how: "row", plain: true, through }]
        : reached;
    },
  };
}

function tokensOf(text: string): string[] {
  return text.match(/[\p{L}\p{N}-]+/gu) ?? [];
}

function intersection(tokens: string[], text: string): string[] {
  const others = new Set(tokensOf(text));
  return tokens.filter((token) => others.has(token));
}

function argumentsFor(scene: Scene, routine: Routine, parameter: Typed, person: Person): (string | null)[] {
  const { model, owner } = scene;
  const { text, dynamic } = model.mentions.ofRoutine(routine);
  const declared = typeOf(model.catalog, parameter.typeId);
  const typeId = declared.element ?? parameter.typeId;
  const type = typeOf(model.catalog, typeId);
  const tables = [...tablesUsedBy(scene, routine).slice(0, 12), model.users];
  const stem = parameter.name
    .replace(/^(_|p_|in_|target_|new_)|(_param|_input|_arg|s)$/g, "")
    .replace(/_uuid$/, "_id");
  const known = (who: Person): { value: string; fits: boolean }[] =>
    tables.flatMap((table) => {
      const keys = [...primaryKey(table), ...model.links(table).flatMap(({ columns }) => columns)];
      return table.columns.flatMap(({ name, typeId: columnType }) => {
        const value = who.rows.get(table)?.[name];
        const { category, name: typeName } = typeOf(model.catalog, columnType);
        const sameType =
          typeName === type.name ||
          (category === type.category && /[NS]/.test(category)) ||
          (type.category === "S" && keys.includes(name));
        const fits = name === stem || (name === "id" && table.name.startsWith(stem.replace(/y?_id$/, "")));
        const isKnown =
          (keys.includes(name) || category === "S" || fits) && (who !== owner || !SECRET_NAME.test(name));
        return value && sameType && isKnown ? [{ value, fits }] : [];
      });
    });
  const stored = [...known(owner), ...known(person)];
  const samples = sampleValues(model.catalog, { ...parameter, typeId }, "argument", text);
  const documents = /^json/.test(type.name)
    ? [owner, person].map((who) =>
        JSON.stringify({
          ...Object.fromEntries(metadataKeys(text).map((key) => [key, who.id])),
          ...Object.assign({}, ...tables.toReversed().map((table) => who.rows.get(table))),
        }),
      )
    : [];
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
  const likeliest = stored.filter(({ fits }) => fits).map(({ value }) => value);
  const neutral =
    { S: ["", "%"], N: /offset|skip|page$|threshold|min/i.test(stem) ? ["0", "1"] : ["1", "100", "0"] }[
      type.category
    ] ?? [];
  const isId = /id$/i.test(stem) || type.name === "uuid";
  const rest = stored.map(({ value }) => value);
  const values = [
    ...new Set([
      ...injections,
      ...likeliest,
      ...documents,
      ...(isId ? [...rest, ...neutral] : [...neutral, ...rest.slice(0, 5)]),
      ...samples.slice(0, 6),
    ]),
  ].slice(0, 18);
  return [...(declared.element ? values.map((value) => arrayOf([value])) : values), null];
}
