// The lines of a page that hold a number.
import type { Observation } from "../actor.ts";
import { MARK } from "./agreement.ts";

type Shown = Pick<Observation, "screen">;

/** A time of day, or one that has passed, changes by itself. */
const TIME = /\d:\d\d|\d\s?(m|s|min|sec|seg|sek|мин|сек|分|秒|분|초)/i;
const NUMBER = /\d+(?:[.,]\d+)*/g;

/** A mark's number tells rows apart, and is no figure. */
export function linesOf({ screen }: Shown): string[] {
  return screen.text.map((line) =>
    line.replace(MARK, (mark) => mark.replace(/\d/g, (digit) => "abcdefghij"[Number(digit)] ?? "")),
  );
}

export const isFigure = (line: string): boolean => /\d/.test(line);

/** The same for "1 thing" and "12 things". */
export function wordsOf(line: string): string {
  return (line.match(/\p{L}+/gu) ?? [])
    .map((word) => (/^sample/i.test(word) ? word : word.slice(0, 4)))
    .join(" ");
}

/**
 * By its words and those of the line above. One that shares them with another is a list's, whose rows may move.
 * Between two versions of a page the cards may move too, so there a bare number also goes by the line below.
 */
export function namedFigures(seen: Shown, { acrossVersions = false } = {}): Map<string, string> {
  const lines = linesOf(seen);
  const nameAt = (index: number) => {
    const [above, own, below] = [-1, 0, 1].map((offset) => wordsOf(lines[index + offset] ?? ""));
    return [above, own, ...(acrossVersions && !/\p{L}{4}/u.test(own ?? "") ? [below] : [])].join("\n");
  };
  const named = lines.flatMap((line, index): [string, string][] =>
    isFigure(line) && !TIME.test(line) ? [[nameAt(index), line]] : [],
  );
  const byName = Map.groupBy(named, ([name]) => name);
  return new Map(named.filter(([name]) => byName.get(name)?.length === 1));
}

/** The same for "1,250.50" on a page and 1250.5 in the source. */
export const plainNumber = (number: string): string => number.replace(/\D/g, "").replace(/0+$/, "");

export const numbersIn = (text: string): string[] => text.match(NUMBER) ?? [];
