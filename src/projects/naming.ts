import { randomInt } from "node:crypto";

const MAX_TITLE_WORDS = 6;
const MAX_TITLE_LENGTH = 60;
const MAX_SLUG_LENGTH = 24;
const SUFFIX_ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789";
const SUFFIX_LENGTH = 8;

const OPENING = /^(please\s+)?((build|make|create|design|write|i want|i need)\s+(me\s+)?)?((an?|the)\s+)?/i;

/** "Build me a habit tracker with sign-in" gives "Habit tracker". */
export function titleFrom(prompt: string): string {
  const text = prompt
    .slice(0, 500)
    .replace(/[\p{Cc}\uFEFF]/gu, "\n")
    .trim()
    .replace(OPENING, "");
  const [clause = ""] = text.split(/[\n,:;!?]|\.\s|\.$|\s(?:with|that|where|which)\s/i);
  const title = clause
    .split(/\s+/, MAX_TITLE_WORDS)
    .join(" ")
    .slice(0, MAX_TITLE_LENGTH)
    .toWellFormed()
    .trim();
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
