import { RestError } from "./errors.ts";

/** A column, and the way into it if it holds JSON. */
export type Field = { name: string; path: { arrow: "->" | "->>"; key: string | number }[] };
export type Test = { isNegated: boolean; operator: string; modifier?: string; value: string | string[] };
export type Condition =
  ({ field: Field } & Test) | { isNegated: boolean; joiner: "and" | "or"; conditions: Condition[] };
export type Order = { field: Field; embed?: string; direction: string };
export type Column = { field: Field; alias?: string; cast?: string };
export type Embed = {
  target: string;
  alias?: string;
  hint?: string;
  isInner: boolean;
  isSpread: boolean;
  select: Selected[];
};
export type Selected = Column | Embed;

const MAX_DEPTH = 20;
const QUOTED = /"((?:[^"\\]|\\.)*)"/sy;
const NAME = /[\p{L}\p{M}\p{N}_ $]+(?:-(?!>)[\p{L}\p{M}\p{N}_ $]+)*/uy;
const JSON_KEY = /(?:[^(\-:.,>)]|-(?!>))+/y;
const OPERATOR =
  /(?:(eq|gte?|lte?|i?like|i?match)(?:\((any|all)\))?|((?:pl|ph|w)?fts)(?:\((\w+)\))?|(neq|in|isdistinct|is|cs|cd|ov|sl|sr|nxr|nxl|adj))\./y;
const AGGREGATE = /(?:\.(?:sum|avg|count|min|max)\(\))/y;

/** Reads one value of PostgREST's query string. */
class Reader {
  readonly #what: string;
  readonly #text: string;
  #at = 0;
  #depth = 0;

  constructor(what: string, text: string) {
    this.#what = what;
    this.#text = text;
  }

  take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.#at;
    const match = pattern.exec(this.#text);
    this.#at += match?.[0].length ?? 0;
    return match;
  }

  need(pattern: RegExp, expected: string): RegExpExecArray {
    return this.take(pattern) ?? this.fail(expected);
  }

  fail(expected: string): never {
    const found = this.#at < this.#text.length ? `"${this.#text[this.#at]}"` : "end of input";
    const message = `"failed to parse ${this.#what} (${this.#text})" (line 1, column ${this.#at + 1})`;
    throw new RestError(400, "PGRST100", message, { details: `unexpected ${found} expecting ${expected}` });
  }

  quoted(pattern = QUOTED): string | undefined {
    return this.take(pattern)?.[1]?.replace(/\\(.)/gs, "$1");
  }

  name(): string {
    this.take(/\s+/y);
    return this.quoted() ?? this.need(NAME, "field name (* or [a..z0..9_$])")[0].trim();
  }

  field(name = this.name()): Field {
    const path: Field["path"] = [];
    for (let arrow = this.take(/->>?/y); arrow; arrow = this.take(/->>?/y)) {
      const index = this.take(/-?\d{1,9}(?=->|::|[.,)]|$)/y);
      const key = index ? Number(index[0]) : (this.quoted() ?? this.need(JSON_KEY, "a JSON key")[0].trim());
      path.push({ arrow: arrow[0] as "->" | "->>", key });
    }
    return { name, path };
  }

  list<Item>(item: () => Item): Item[] {
    this.#depth += 1;
    if (this.#depth > MAX_DEPTH) {
      this.fail(`at most ${MAX_DEPTH} levels of nesting`);
    }
    const items = [item()];
    while (this.take(/\s*,/y)) {
      items.push(item());
    }
    this.#depth -= 1;
    return items;
  }

  whole<Result>(result: Result): Result {
    this.need(/\s*$/y, '"," or end of input');
    return result;
  }
}

function noAggregates(): never {
  throw new RestError(400, "PGRST123", "Use of aggregate functions is not allowed");
}

function readSelected(reader: Reader): Selected {
  if (reader.take(/\s*\*/y)) {
    return { field: { name: "*", path: [] } };
  }
  const isSpread = Boolean(reader.take(/\s*\.\.\./y));
  const first = reader.name();
  const alias = reader.take(/:(?!:)/y) ? first : undefined;
  const name = alias === undefined ? first : reader.name();
  if (name === "count" && reader.take(/\(\)/y)) {
    noAggregates();
  }
  const marks: string[] = [];
  while (reader.take(/!/y)) {
    marks.push(reader.name());
  }
  if (isSpread || marks.length > 0 ? reader.need(/\(/y, '"("') : reader.take(/\(/y)) {
    const select = reader.take(/(?=\s*\))/y) ? [] : reader.list(() => readSelected(reader));
    reader.need(/\s*\)/y, '"," or ")"');
    const hint = marks.find((mark) => mark !== "inner" && mark !== "left");
    return { target: name, alias, hint, isInner: marks.includes("inner"), isSpread, select };
  }
  const field = reader.field(name);
  const cast = reader.take(/::/y)
    ? reader.need(/\w+(?: with(?:out)? time zone| precision| varying)?/y, "a type")[0]
    : undefined;
  return reader.take(AGGREGATE) ? noAggregates() : { field, alias, cast };
}

export function parseSelect(text: string): Selected[] {
  const reader = new Reader("select parameter", text || "*");
  return reader.whole(reader.list(() => readSelected(reader)));
}

function readTest(reader: Reader, isInTree: boolean): Test {
  const isNegated = Boolean(reader.take(/not\./y));
  const [, compares, quantifier, searches, language, other] = reader.need(OPERATOR, "operator (eq, gt, ...)");
  const test = { isNegated, operator: compares ?? searches ?? other ?? "", modifier: quantifier ?? language };
  const item = () => reader.quoted(/"((?:[^"\\]|\\.)*)"(?=[,)]|$)/sy);
  if (other === "in") {
    reader.need(/\s*\(/y, '"("');
    const value = reader.take(/(?=\s*\))/y) ? [] : reader.list(() => item() ?? reader.need(/[^,)]*/y, "")[0]);
    reader.need(/\s*\)/y, '"," or ")"');
    return { ...test, value };
  }
  if (other === "is") {
    const expected = "isVal: (null, not_null, true, false, unknown)";
    return { ...test, value: reader.need(/null|not_null|true|false|unknown/iy, expected)[0].toLowerCase() };
  }
  const value = isInTree ? (item() ?? reader.need(/\{[^{}]*\}|[^,)]*/y, "")[0]) : reader.need(/.*/sy, "")[0];
  return { ...test, value };
}

function readCondition(reader: Reader): Condition {
  const tree = reader.take(/\s*(not\.)?(and|or)\s*\(/y);
  if (tree) {
    const conditions = reader.list(() => readCondition(reader));
    reader.need(/\s*\)/y, '"," or ")"');
    return { isNegated: Boolean(tree[1]), joiner: tree[2] as "and" | "or", conditions };
  }
  const field = reader.field();
  reader.need(/\./y, 'delimiter (".")');
  return { field, ...readTest(reader, true) };
}

export function isFilter(value: string): boolean {
  const reader = new Reader("filter", value);
  reader.take(/not\./y);
  return reader.take(OPERATOR) !== null;
}

/** `messages.author.name` is the field `name`, of the embed `author`, of the embed `messages`. */
export function parseKey(key: string): { embeds: string[]; field: Field } {
  const reader = new Reader("tree path", key);
  const embeds = [reader.name()];
  while (reader.take(/\./y)) {
    embeds.push(reader.name());
  }
  return reader.whole({ field: reader.field(embeds.pop()), embeds });
}

export function parseFilter(field: Field, text: string): Condition {
  const reader = new Reader("filter", text);
  return { field, ...readTest(reader, false) };
}

/**
 * `tree` is as in `or(a.eq.1,b.is.null)`. PostgREST ignores what follows its closing bracket, and apps rely on that:
 * in `or(ends.gt.now())` the value is `now(`, which Postgres reads as the present.
 */
export function parseTree(tree: string): Condition {
  return readCondition(new Reader("logic tree", tree));
}

export function parseOrder(text: string): Order[] {
  const reader = new Reader("order", text);
  const term = (): Order => {
    const name = reader.name();
    const embed = reader.take(/\(/y) ? name : undefined;
    const field = embed === undefined ? reader.field(name) : reader.field();
    if (embed !== undefined) {
      reader.need(/\)/y, '")"');
    }
    const way = reader.take(/\.(asc|desc)/y)?.[1] ?? "";
    const nulls = reader.take(/\.nulls(first|last)/y)?.[1];
    return { field, embed, direction: nulls ? `${way} nulls ${nulls}` : way };
  };
  return reader.whole(reader.list(term));
}

export function parseNames(text: string): string[] {
  const reader = new Reader("columns parameter", text);
  return reader.whole(reader.list(() => reader.name()));
}

/** Realtime's filters read `room=eq.1,kind=in.(a,b)`, and all must hold. */
export function parseRealtimeFilter(text: string): ({ field: Field } & Test)[] {
  const reader = new Reader("filter", text);
  const filter = () => {
    const field = { name: reader.name(), path: [] };
    reader.need(/=/y, '"="');
    return { field, ...readTest(reader, true) };
  };
  return reader.whole(reader.list(filter));
}
