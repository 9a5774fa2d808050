import type { Seen } from "../explore/offers.ts";
import { type Agreement, isCutOff, marksIn, textOf } from "./agreement.ts";

/** What JavaScript prints for a value that isn't there, with the usual cause. */
const CAUSES = {
  NaN: "A sum divides by zero, or uses a number that is missing.",
  "Invalid Date": "A date is missing, or can't be read.",
  undefined: "A value is missing, or has another name.",
  "[object Object]": "An object is shown in place of one of its fields.",
};
type Word = keyof typeof CAUSES;

const WORDS = Object.keys(CAUSES) as Word[];
/** Typing words where the app wants a number or a date gives these too. */
const OF_TYPING: string[] = ["NaN", "Invalid Date"];

const patternOf = (word: string): string => `(?<![A-Za-z])${word.replace(/[[\]]/g, "\\$&")}(?![a-z])`;
const lineWith = (word: string, { screen }: Pick<Seen, "screen">) =>
  screen.text.find((line) => RegExp(patternOf(word)).test(line));

export const brokenValuesIn = (seen: Pick<Seen, "screen">): string[] =>
  WORDS.filter((word) => lineWith(word, seen));

/** Those of the words that the app means to show, as a quiz on programming does. */
export function wordsWrittenIn(source: string): string[] {
  const code = source.replace(/typeof [\w.]+ *[!=]==? *["']undefined["']|(?<!:)\/\/.*|\/\*[\s\S]*?\*\//g, "");
  const inText = /["'`]|(?<!=)>\s{0,80}|\p{L}(?<!\b(return|as|case|default|extends)) /u.source;
  const isWritten = (word: string) =>
    code.includes(word) && RegExp(`(${inText})${patternOf(word)}`, "u").test(code);
  return WORDS.filter(isWritten);
}

/** A page shows values, and not what stands for a missing one. */
export const valuesAreThere: Agreement = {
  name: "values are there",
  subjects({ after }, { ownWords }) {
    const words = isCutOff(after) ? [] : brokenValuesIn(after).filter((word) => !ownWords.includes(word));
    return words.map((word) => `${after.route} ${word}`);
  },
  async test(subject, { before, after }, _probe, { sight }) {
    const word = subject.slice(after.route.length + 1) as Word;
    const mayBeTyped = OF_TYPING.includes(word) && marksIn(textOf(after)).length > 0;
    const isNew = sight !== undefined && !sight.brokenValues.includes(word);
    return {
      message: `The page shows "${lineWith(word, after)?.slice(0, 80)}". ${CAUSES[word]} Show something else in that case.`,
      // After a click it may be the right answer, as in a calculator.
      isWarning: !isNew && (before !== undefined || mayBeTyped),
    };
  },
};
