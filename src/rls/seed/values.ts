import { createHash } from "node:crypto";
import RandExp from "randexp";
import {
  type Catalog,
  type Column,
  type DataType,
  type Relation,
  type Typed,
  typeOf,
} from "../catalog/catalog.ts";
import { literalsIn } from "../catalog/mentions.ts";
import { validatedValues } from "../catalog/validations.ts";
import { END_DATE, MAIL } from "../names.ts";

const DAY_MS = 86_400_000;
/** All of a person's id but its first digit, which is their place in the cast. */
const RANDOM_PART = /[\da-f]{7}(-[\da-f]{4}){3}-[\da-f]{12}/;
const SAMPLES: Record<string, string[]> = {
  bytea: ["\\x01", `\\x${"01".repeat(32)}`],
  interval: ["1 hour", "1 day"],
  time: ["09:00", "10:00", "17:00"],
  timetz: ["09:00+00", "10:00+00", "17:00+00"],
  inet: ["192.0.2.1"],
  cidr: ["192.0.2.0/24"],
  macaddr: ["08:00:2b:01:02:03"],
  point: ["(1,1)"],
  polygon: ["((0,0),(1,0),(1,1))"],
  circle: ["<(0,0),1>"],
  hstore: ["a=>b"],
};
const POSIX_CLASSES: Record<string, string> = {
  alpha: "a-zA-Z",
  alnum: "a-zA-Z0-9",
  digit: "0-9",
  lower: "a-z",
  upper: "A-Z",
  space: " ",
  xdigit: "0-9a-f",
};

/**
 * Values to try for a column or a parameter, likeliest first, as Postgres text. `hints` is SQL whose constants
 * are worth trying. The same `seed` gives the same values, so that one person's rows agree with each other.
 */
export function sampleValues(catalog: Catalog, target: Typed, seed: string, hints: string): string[] {
  const type = typeOf(catalog, target.typeId);
  return [...new Set(samplesOf(catalog, type, target, seed, `${hints} ${type.checks.join(" ")}`))];
}

/** Every value of a flag, an enum, or a text that a CHECK or a trigger holds to a list. None for any other column. */
export function listedValues(catalog: Catalog, table: Relation, column: Column): string[] {
  const { category, labels } = typeOf(catalog, column.typeId);
  const list = table.checks.find(
    ({ columns, expression }) =>
      `${columns}` === column.name && /= (ANY|')/.test(expression) && !/[<>~]/.test(expression),
  );
  const texts = list
    ? literalsIn(list.expression).filter((value) => !value.startsWith("{"))
    : validatedValues(catalog, table, column);
  return { B: ["false", "true"], E: labels, S: texts }[category] ?? [];
}

export function arrayOf(values: string[]): string {
  return `{${values.map((value) => `"${value.replace(/["\\]/g, "\\$&")}"`).join(",")}}`;
}

export function daysFromNow(days: number): string {
  return new Date(Date.now() + days * DAY_MS).toISOString().slice(0, 10);
}

/** All combinations when there are at most `limit`; otherwise each value once, then an even spread. */
export function combinations<T>(choices: T[][], limit: number): T[][] {
  const total = choices.reduce((product, list) => product * list.length, 1);
  const pick = (index: (list: T[], place: number) => number): T[] =>
    choices.map((list, place) => list[index(list, place) % list.length] as T);
  if (total <= limit) {
    const strides = choices.map((_list, place) =>
      choices.slice(0, place).reduce((n, list) => n * list.length, 1),
    );
    return Array.from({ length: total }, (_unused, n) =>
      pick((_list, place) => Math.floor(n / (strides[place] ?? 1))),
    );
  }
  const singles = choices.flatMap((list, varied) =>
    list.slice(1).map((_value, n) => choices.map((_list, place) => (place === varied ? n + 1 : 0))),
  );
  const spread = Array.from({ length: Math.max(limit - singles.length, limit >> 1) }, (_unused, n) =>
    choices.map((list, place) => digest(`${n} ${place}`).readUInt32BE() % list.length),
  );
  const picks = [choices.map(() => 0), ...singles.slice(0, limit * 2), ...spread];
  const distinct = new Map(picks.map((places) => [`${places}`, places]));
  return [...distinct.values()].map((places) => pick((_list, place) => places[place] ?? 0));
}

function samplesOf(catalog: Catalog, type: DataType, target: Typed, seed: string, hints: string): string[] {
  const hash = digest(`${target.name} ${seed}`);
  const hex = hash.toString("hex");
  // SQL compares figures and dates, so random ones would let the same SQL get another verdict.
  const serial = digest(`${target.name} ${seed.replace(RANDOM_PART, "")}`).readUInt32BE();
  const literals = literalsIn(hints);
  const numbers = literals.map(Number).filter((value) => Number.isFinite(value));
  const size = Number(/\((\d+)/.exec(target.type)?.[1] ?? 0);
  if (type.category === "B") {
    return ["false", "true"];
  }
  if (type.category === "E") {
    return type.labels;
  }
  if (type.category === "A") {
    const elements = samplesOf(catalog, typeOf(catalog, type.element), target, seed, hints);
    const counts = [2, ...numbers.filter((count) => Number.isInteger(count) && count > 2 && count < 50)];
    const longer = counts.map((count) =>
      Array.from({ length: count }, (_unused, n) => elements[n % elements.length] ?? ""),
    );
    return [...elements.slice(0, 8).map((element) => arrayOf([element])), ...longer.map(arrayOf), "{}"];
  }
  if (type.category === "N") {
    const near = numbers.flatMap((value) => [value, value + 1, value - 1]);
    return [1000 + (serial % 30_000), 1, ...near, 2, 0, 3, 10, 100, 0.5, -1].map(String);
  }
  if (type.name === "uuid") {
    return [hex.replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, "$1-$2-4$3-8$4-$5")];
  }
  if (/^(date|timestamp)/.test(type.name)) {
    const days = 2 + (serial % 300);
    const usual = END_DATE.test(target.name) ? [days + 300, -days] : [-days, days];
    const dated = literals.filter((value) => /^\d{4}-\d\d-\d\d/.test(value));
    // An interval in a condition marks off the distant past or future.
    const distant = /interval/i.test(hints) ? [-4000, 4000].map(daysFromNow) : [];
    const today = /current_date/i.test(hints) ? [daysFromNow(0)] : [];
    return [
      ...usual.map(daysFromNow),
      ...today,
      ...distant,
      ...dated,
      ...[0, 1, 700, -10_000].map(daysFromNow),
    ];
  }
  if (/^json/.test(type.name)) {
    const words = literals.filter((value) => /^\w+$/.test(value));
    // One document that fails a cast would fail the whole query, and hide what the others show.
    const isCast = /->>\s*'[^']*'(::text)?\)+::(?!text)/.test(hints);
    const objects = (isCast ? [1] : [hex.slice(0, 8), true, 1, [], ...words]).map((value) =>
      Object.fromEntries(words.map((key) => [key, value])),
    );
    const documents = [
      { note: hex.slice(0, 8) },
      ...documentsSought(hints),
      [hex.slice(0, 8)],
      ...objects,
      {},
      [],
    ];
    return [
      ...documents.map((document) => JSON.stringify(document)),
      ...literals.filter((value) => /^[[{]/.test(value)),
    ];
  }
  if (type.category === "S") {
    return textSamples(target.name, hash, literals, [size, ...numbers]);
  }
  if (type.category === "R") {
    const day = serial % 3000;
    const range = /^(ts|date)/.test(type.name)
      ? `[${daysFromNow(day)},${daysFromNow(day + 1)})`
      : `[${day},${day + 1})`;
    const hours = /^ts/.test(type.name) ? ["10:00", "09:30", "17:00"] : [];
    const short = hours.map((end) => `[${daysFromNow(day)} 09:00,${daysFromNow(day)} ${end})`);
    return [range, ...short, `{${range}}`, "(,)", "empty"];
  }
  if (type.category === "C") {
    return [`(${",".repeat(Math.max(type.fields.length - 1, 0))})`];
  }
  if (/vec/.test(type.name)) {
    return [type.name === "tsvector" ? "word" : `[${Array(size || 3).fill(1)}]`];
  }
  // Opening hours that end as they begin would leave an app nothing to book.
  const known = SAMPLES[type.name] ?? [];
  const isClosing = /^time/.test(type.name) && (END_DATE.test(target.name) || /clos/i.test(target.name));
  return [
    ...(isClosing ? known.toReversed() : known),
    ...literals,
    `x${hex.slice(0, 8)}`,
    "1".repeat(size || 1),
    "",
    "{}",
  ];
}

/** For each path that the SQL reads out of a document, a document with the value that it is compared to. */
function documentsSought(hints: string): unknown[] {
  const reads =
    /((?:\s*(?:->>?|#>>?)\s*'[^']*'(?:::text(?:\[\])?)?\)*)+)(?:::\w+\)*)?\s*(?:(=|\?|>=?)\s*\(?(?:'([^']*)'|(\d+)))?/g;
  return [...hints.matchAll(reads)].slice(0, 4).map(([, path = "", operator, word, number]) => {
    const keys = literalsIn(path).filter((key) => !key.startsWith("{"));
    const leaf =
      operator === "?" ? [word] : (word ?? (number ? Number(number) + Number(operator === ">") : true));
    return keys.reduceRight<unknown>((inner, key) => ({ [key]: inner }), leaf);
  });
}

function textSamples(name: string, hash: Buffer, literals: string[], lengths: number[]): string[] {
  const word = [...hash].map((byte) => String.fromCharCode(97 + (byte % 26))).join("");
  const short = word.slice(0, 10);
  const shapes = [`${short}@example.com`, `https://example.com/${short}`];
  const patterns = literals.filter((value) => /[\\^$[+*|]/.test(value));
  const sizes = lengths.filter((length) => Number.isInteger(length) && length > 0 && length <= 5000);
  const sized = sizes.flatMap((length) => [length, length + 1].map((wanted) => "".padEnd(wanted, word)));
  const matches = patterns.flatMap((pattern) => matchesOf(pattern, hash));
  return [
    MAIL.test(name) ? `${short}@example.com` : short,
    ...literals.filter((value) => !patterns.includes(value)).map((value) => value.replaceAll("%", short)),
    ...matches,
    // A check may ask for a length beside a pattern.
    ...(matches.length > 0 ? sizes.map((length) => "".padEnd(length, matches.join(""))) : []),
    ...sized,
    ...[short, ...sized].map((value) => value.toUpperCase()),
    ...shapes,
    word.slice(0, 1),
    "1",
  ];
}

function matchesOf(pattern: string, hash: Buffer): string[] {
  const source = pattern
    .replace(/\[:(\w+):\]/g, (all, name: string) => POSIX_CLASSES[name] ?? all)
    .replace(/\\[mMyAZ]/g, "");
  try {
    const generator = new RandExp(source);
    let draws = 0;
    generator.randInt = (from, to) =>
      from + (digest(`${hash.toString("hex")}${draws++}`).readUInt32BE() % (to - from + 1));
    return [4, 8, 2, 16].map((longest) => {
      generator.max = longest;
      return generator.gen();
    });
  } catch {
    // The constant only looked like a regular expression.
    return [pattern];
  }
}

function digest(text: string): Buffer {
  return createHash("sha256").update(text).digest();
}
