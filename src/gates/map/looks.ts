// Tells a change of words and classes in markup, which alters how a page looks, from one that may alter what it does.
import type { Tree } from "../../projects/tree.ts";

const MARKUP = /\.[jt]sx$/;
const CLASSES = /\bclassName="([^"]*)"/g;
/** Such a class decides whether a control can be used. */
const HIDES = /\b(hidden|invisible|pointer-events-none|fixed)\b/g;
/** Code that finds elements by their classes breaks when one is renamed. */
const READS_CLASSES = /\b(querySelector|getElementsByClassName|closest|classList)/;
/** The end of a tag. Not an option's, whose words may be the value that is stored. */
const TAG_END = /(?<=[\w"}/]>|^\s*>)(?<!<option\b[^>]*>)/;
/** What follows an element in an expression or a statement, as in `a ? <A /> : b ? <B />`. */
const CODE = /\s*([:,?]|(else|return)\b)/;
const PLAIN_WORDS = /[\p{L}\p{N}\s.,!?:'’…-]+(?=<\/|<[A-Z][\w.]*\s)/u;
const WORDS = new RegExp(`${TAG_END.source}(?!${CODE.source})${PLAIN_WORDS.source}`, "gmu");

function withoutLooks(text: string): string {
  const wordless = text.replace(WORDS, "");
  return READS_CLASSES.test(text)
    ? wordless
    : wordless.replace(CLASSES, (_, names: string) => `className=${names.match(HIDES)}`);
}

const wordsIn = (text: string): string[] =>
  (text.match(WORDS) ?? []).map((words) => words.trim().replace(/\s+/g, " "));

/** The words that these files have lost, or nothing if more than their looks has changed. */
export function lostWordsOf(paths: string[], before: Tree, after: Tree): string[] | undefined {
  const pairs = paths.map((path) => ({ path, old: before.text(path) ?? "", now: after.text(path) ?? "" }));
  const isOfLooks = pairs.every(
    ({ path, old, now }) => MARKUP.test(path) && withoutLooks(old) === withoutLooks(now),
  );
  // The two have their words at the same places, unless a place gained its first or lost its last.
  const lostIn = (old: string[], now: string[]) =>
    old.filter((words, index) => words && words !== now[index]);
  return isOfLooks ? pairs.flatMap(({ old, now }) => lostIn(wordsIn(old), wordsIn(now))) : undefined;
}
