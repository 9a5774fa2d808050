// The lines of a page that hold a number.
import type { Observation } from "../actor.ts";
import { MARK } from "./agreement.ts";

/** A mark's number tells rows apart, and is no figure. */
export function linesOf({ screen }: Observation): string[] {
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
