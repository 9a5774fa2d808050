import { literalsIn } from "../catalog/mentions.ts";
import { GROUP_KEY, RANK_COLUMN, SECRET } from "../names.ts";

import type { Metadata } from "../seed/people.ts";
import type { Scene, Target } from "./scene.ts";

/** Metadata that a user might choose: the keys that SQL reads, with the values it compares them to. */
export function metadataForms(scene: Scene, keys: string[], targets: Target[]): Metadata[] {
  const { model, owner } = scene;
  const constants = literalsIn(
    [...targets.map(({ text }) => text), model.mentions.ofTriggers(model.users).text].join("\n"),
  );
  const words = constants
    .filter((word) => !keys.includes(word) && /^[\w -]+$/.test(word) && !/_metadata$/.test(word))
    .slice(0, 12);
  const ownersValues = (key: string): unknown[] => {
    const rows = [...owner.rows].filter(([table]) => !table.platform);
    const named = SECRET.test(key) ? [] : rows.map(([, values]) => values[key]);
    const groups = rows
      .filter(([table]) => GROUP_KEY.test(key) && model.links(table).length < 2)
      .map(([, values]) => values.id);
    return [...new Set([...named, ...groups.slice(0, 6), owner.id, owner.email])].filter(Boolean);
  };
  const documents = constants.flatMap((constant) => {
    const document = parseDocument(constant);
    return document ? [(document.user_metadata as Metadata | undefined) ?? document] : [];
  });
  const values = [true, ...words, 1000];
  // Only the first way in is reported, and a rank opens more than a town or a class does.
  const ranksFirst = keys.toSorted((a, b) => Number(RANK_COLUMN.test(b)) - Number(RANK_COLUMN.test(a)));
  const single = ranksFirst.flatMap((key) =>
    [...values, ...ownersValues(key), [...words, ...keys]].map((value) => ({ [key]: value })),
  );
  // A list that is cast to an enum is refused whole if one of its words is no label.
  const readsList = /array_elements/.test(model.mentions.ofTriggers(model.users).text);
  const lists = readsList ? keys.flatMap((key) => words.map((word) => ({ [key]: [word] }))) : [];
  const nested =
    keys.length > 1
      ? values.map((value) =>
          Object.fromEntries(
            keys.map((key) => [key, Object.fromEntries(keys.map((inner) => [inner, value]))]),
          ),
        )
      : [];
  return [
    ...documents,
    ...single,
    ...lists,
    ...values.map((value) => Object.fromEntries(keys.map((key) => [key, value]))),
    ...nested,
  ];
}

function parseDocument(text: string): Metadata | undefined {
  try {
    return text.startsWith("{") ? (JSON.parse(text) as Metadata) : undefined;
  } catch {
    // An array constant starts with a brace too.
    return undefined;
  }
}
