import { randomInt } from "node:crypto";

const MAX_TITLE_LENGTH = 60;
const MAX_SLUG_LENGTH = 24;
const SUFFIX_ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789";
const SUFFIX_LENGTH = 8;

const OPENING = /^(please\s+)?((build|make|create|design|write|i want|i need)\s+(me\s+)?)?((an?|the)\s+)?/i;

const JOINING_WORDS = /(\s(for|of|to|in|on|at|by|from|about|and|or|but|so|like|using|an?|the|my|our))+\s/gi;

/** A clause that is too long ends before a phrase, or else after a word. */
function shortened(clause: string): string {
  if (clause.length <= MAX_TITLE_LENGTH) {
    return clause;
  }
  const phraseStarts = [...clause.matchAll(JOINING_WORDS)].map(({ index }) => index);
  const end =
    phraseStarts.findLast((index) => index <= MAX_TITLE_LENGTH) ?? clause.lastIndexOf(" ", MAX_TITLE_LENGTH);
  return clause.slice(0, end > 0 ? end : MAX_TITLE_LENGTH);
}

/** "Build me a habit tracker with sign-in" gives "Habit tracker". */
export function titleFrom(prompt: string): string {
  const text = prompt
    .slice(0, 500)
    .replace(/[\p{Cc}\uFEFF]/gu, "\n")
    .trim()
    .replace(OPENING, "");
  const [clause = ""] = text.split(/[\n,:;!?]|\.\s|\.$|\s(?:with|that|where|which)\s/i);
  const title = shortened(clause.replace(/\s+/g, " ").trim()).toWellFormed();
  return title ? title.charAt(0).toUpperCase() + title.slice(1) : "New app";
}

/** Lower-case letters, digits and single hyphens. Empty for text in another script. */
export function slugOf(text: string, maxLength: number): string {
  return text
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .slice(0, maxLength)
    .replace(/^-|-$/g, "");
}

/** A DNS label. Previews need no sign-in, so the suffix keeps their addresses from being guessed. */
export function uniqueName(title: string): string {
  const slug = slugOf(title, MAX_SLUG_LENGTH);
  const suffix = Array.from(
    { length: SUFFIX_LENGTH },
    () => SUFFIX_ALPHABET[randomInt(SUFFIX_ALPHABET.length)],
  );
  return `${slug || "app"}-${suffix.join("")}`;
}
