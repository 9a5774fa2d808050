import type { Screen } from "../observations.ts";
import { type Agreement, isCutOff } from "./agreement.ts";

const MAX_PER_PAGE = 3;

/** The keys by which the source asks for translations. One without a dot may be the text itself. */
export function textKeysIn(source: string): string[] {
  const calls = source.matchAll(/\bt\(\s*["'`]([a-z]\w*(?:\.\w+)+)["'`]/gi);
  return [...new Set([...calls].map(([, key = ""]) => key.toLowerCase()))];
}

export const keyLikeLines = ({ text }: Pick<Screen, "text">): string[] => [
  ...new Set(text.filter((line) => /^[a-z]\w*(\.\w+)+$/i.test(line))),
];

/** A page shows a translation, and not its key. */
export const textsAreThere: Agreement = {
  name: "texts are there",
  subjects: ({ after }, { textKeys = [] }) =>
    (isCutOff(after) ? [] : keyLikeLines(after.screen))
      .filter((line) => textKeys.includes(line.toLowerCase()))
      .slice(0, MAX_PER_PAGE),
  test: async (key) => ({
    message: `The page shows the key "${key}" in place of its text. Give it a translation in each language.`,
  }),
};
