// What an edit took out of a script, wherever the rest has moved.
import { numbersIn, plainNumber } from "../../browser/agreements/figures.ts";

/** A class such as `gap-2` holds no figure. */
export const figuresIn = (text: string): string[] =>
  numbersIn(text.replace(/[a-z]-\d+/g, "")).map(plainNumber);

/** Each element, and each value that stands in one. */
export const markupIn = (text: string): string[] =>
  text.match(/(?<!\w)<[A-Za-z][\w.]*|(?<=>\s{0,80}|^ {0,80})\{[\w.?]+\}/gm) ?? [];

/** Each component, and each handler that it is given. */
export const handoversIn = (text: string): string[] =>
  text.match(/(?<!\w)<[A-Z][\w.]*|\bon[A-Z]\w*(?==\{)/g) ?? [];

/** The parts that the text has less often than before. */
export function lostParts(before: string, after: string, partsOf: (text: string) => string[]): string[] {
  const usesIn = (text: string) => Map.groupBy(partsOf(text), (part) => part);
  const kept = usesIn(after);
  return [...usesIn(before)].flatMap(([part, { length }]) =>
    length > (kept.get(part)?.length ?? 0) ? [part] : [],
  );
}
