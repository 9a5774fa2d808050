// In another language every control has another name, so the whole app would be found again and the known part lost.
import type { Step } from "../../api/journeys.ts";
import { general, type Seen } from "./offers.ts";

const MIN_RENAMED = 3;
const CODES =
  "ar bn cs da de el en es fa fi fr he hi hu id it ja ko ms nl no pl pt ro ru sv sw ta th tr uk ur vi zh".split(
    " ",
  );
/** How each begins, in itself and in English. Arabic also goes without its article. */
const NAMES = CODES.flatMap((code) =>
  [code, "en"].map((locale) =>
    `${new Intl.DisplayNames(locale, { type: "language" }).of(code)}`
      .toLowerCase()
      .replace(/^ال(...).*/, "$1")
      .slice(0, 5),
  ),
);
const SIGN = /^\P{L}*[a-z]{2}(\P{L}+[a-z]{2})?\P{L}*$|\p{Regional_Indicator}|langu|globe/u;

/** "Sign up" may also reword most of a page, which is then another form. */
function namesALanguage(steps: Step[]): boolean {
  const words = steps
    .map((step) => ("click" in step ? step.click : "fill" in step ? step.with : ""))
    .join(" ")
    .toLowerCase();
  return SIGN.test(words) || NAMES.some((name) => words.includes(name));
}

/** By the line of markup that drew them, the names of the page's controls and fields. */
function namesByOrigin({ screen: { controls, forms } }: Seen): Map<string, string> {
  const named = [
    ...controls
      .filter(({ isPassing }) => !isPassing)
      .map(({ name, shape, places }) => ({ names: [name], shape, places })),
    ...forms.map(({ fields, submits, shape, places }) => ({
      names: [...fields, ...submits].map(({ name }) => name),
      shape,
      places,
    })),
  ];
  const byOrigin = Map.groupBy(named, ({ shape, places }) => JSON.stringify([shape, places]));
  return new Map(
    [...byOrigin].map(([origin, all]) => [origin, `${all.flatMap(({ names }) => names).map(general)}`]),
  );
}

/** The page is as it was, in other words. */
export function isTranslated(before: Seen | undefined, steps: Step[], after: Seen): boolean {
  if (before?.screen.address !== after.screen.address || !namesALanguage(steps)) {
    return false;
  }
  const [was, is] = [namesByOrigin(before), namesByOrigin(after)];
  const worded = [...was].filter(([, names]) => !/^unnamed|icon$/.test(names));
  const renamed = worded.filter(([origin, names]) => is.has(origin) && is.get(origin) !== names);
  const isSamePage = was.size === is.size && [...was.keys()].every((origin) => is.has(origin));
  return isSamePage && renamed.length >= Math.max(MIN_RENAMED, worded.length / 2);
}
