// Finds the text that a page shows in its source, and writes other text there so that it stays text.
import { lineAt } from "../preview/source-text.ts";

export type Place = { start: number; end: number; line: number; quote?: string };

const ENTITIES: Record<string, string[]> = {
  "&": ["amp"],
  "<": ["lt"],
  ">": ["gt"],
  '"': ["quot"],
  "'": ["apos"],
  "’": ["rsquo"],
  "‘": ["lsquo"],
  "“": ["ldquo"],
  "”": ["rdquo"],
  "–": ["ndash"],
  "—": ["mdash"],
  "…": ["hellip"],
  "©": ["copy"],
  "·": ["middot"],
  "→": ["rarr"],
  "←": ["larr"],
};
const MARKUP_FILE = /\.([jt]sx|js|svelte|vue|html)$/;
const NEARBY = 400;
const MAX_MATCHES = 200;
/** A string in these places is not text that can be clicked on a page. */
const NOT_SHOWN =
  /(\b(class|className|id|key|href|to|src|type|htmlFor|variant|placeholder|aria-label|alt)=|[=!]==?|\b(case|from|import)|\.(from|select|eq|order)\()\s*$/;

function spellingsOf(character: string): string {
  const code = character.codePointAt(0) ?? 0;
  const named = (ENTITIES[character] ?? []).map((name) => `|&${name};`).join("");
  const backslash = /["'`\\$]/.test(character) ? "\\\\?" : "";
  return `(?:${backslash}\\u{${code.toString(16)}}|&#${code};${named})`;
}

/** Each place where `text` is a whole string, or the whole of a run of text between tags and expressions. */
export function placesOf(text: string, path: string, source: string): Place[] {
  const words = text.split(/\s+/).map((word) => [...word].map(spellingsOf).join(""));
  const pattern = new RegExp(words.join("(?:\\s|&nbsp;)+"), "gu");
  return [...source.matchAll(pattern).take(MAX_MATCHES)].flatMap(({ 0: found, index: start }): Place[] => {
    const end = start + found.length;
    const before = source.slice(Math.max(0, start - NEARBY), start).trimEnd();
    const after = source.slice(end, end + NEARBY).trimStart();
    const quote = /["'`]$/.exec(before)?.[0];
    const isString = quote && after.startsWith(quote) && !NOT_SHOWN.test(before.slice(0, -1));
    const isMarkup = MARKUP_FILE.test(path) && /(?<!=)[>}]$/.test(before) && /^[<{]/.test(after);
    return isString || isMarkup
      ? [{ start, end, line: lineAt(source, start), quote: isString ? quote : undefined }]
      : [];
  });
}

const asEntity = (character: string): string =>
  `&${ENTITIES[character]?.[0] ?? `#${character.charCodeAt(0)}`};`;

export function withText(source: string, { start, end, quote }: Place, text: string): string {
  const isAttribute = quote && /\s[\w:-]+=["']\s*$/.test(source.slice(Math.max(0, start - NEARBY), start));
  const spelled =
    quote && !isAttribute
      ? text.replace(new RegExp(`[\\\\${quote}]${quote === "`" ? "|\\$(?=\\{)" : ""}|(?<=<)/`, "g"), "\\$&")
      : text.replace(new RegExp(`[<>{}${quote ?? ""}]|&(?=[#\\w]+;)`, "g"), asEntity);
  return source.slice(0, start) + spelled + source.slice(end);
}

/** A label that the code also compares against would stop matching. */
export function isAlsoCompared(source: string, { start, end, quote }: Place): boolean {
  const literal = quote + source.slice(start, end) + quote;
  return (
    quote !== undefined && ["== ", "!= ", "case "].some((operator) => source.includes(operator + literal))
  );
}
