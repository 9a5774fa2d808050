import { distance } from "fastest-levenshtein";
import { Refusal } from "../../platform/errors.ts";
import { withEndingsOf, withLf, withoutBom } from "./text-file.ts";

const MAX_COMPARED_LINES = 12;
const MAX_COMPARED_WIDTH = 160;
const MAX_ANCHORS = 20;
const MAX_LISTED_PLACES = 10;

/** `all` is left out where the caller has no way to ask for it. */
export type Replacement = { oldText: string; newText: string; all?: boolean };

function positionsOf(text: string, wanted: string, step: number): number[] {
  const positions: number[] = [];
  for (let at = text.indexOf(wanted); at !== -1; at = text.indexOf(wanted, at + step)) {
    positions.push(at);
  }
  return positions;
}

function likeness(a: string, b: string): number {
  return a.includes(b) ? 1 : 1 - distance(a, b) / Math.max(a.length, b.length, 1);
}

/** The numbered lines that look most like `wanted`. The work is bounded, whatever the sizes. */
function nearestLines(text: string, wanted: string): string {
  const squeeze = (line: string) =>
    line
      .slice(0, MAX_COMPARED_WIDTH * 2)
      .trim()
      .slice(0, MAX_COMPARED_WIDTH);
  const lines = text.split("\n");
  const squeezed = lines.map(squeeze);
  const sought = wanted.trim().split("\n", MAX_COMPARED_LINES).map(squeeze);
  const anchor = sought.reduce((longest, line) => (line.length > longest.length ? line : longest), "");
  const windowScore = (start: number) =>
    sought.reduce((sum, line, index) => sum + likeness(squeezed[start + index] ?? "", line), 0);

  const [start = 0] = squeezed
    .map((line, index) => ({
      start: Math.max(0, index - sought.indexOf(anchor)),
      score: likeness(line, anchor),
    }))
    .sort((a, b) => b.score - a.score)
    .slice(0, MAX_ANCHORS)
    .map((candidate) => candidate.start)
    .sort((a, b) => windowScore(b) - windowScore(a));
  return lines
    .slice(start, start + sought.length)
    .map((line, index) => `${start + index + 1}\t${line.slice(0, 500)}`)
    .join("\n");
}

/** Maps rising positions in the LF form of `original` back to `original`. */
function originalPositions(original: string): (position: number) => number {
  const crlfs = positionsOf(original, "\r\n", 2);
  let passed = 0;
  return (position) => {
    while ((crlfs[passed] ?? Number.POSITIVE_INFINITY) - passed < position) {
      passed += 1;
    }
    return position + passed;
  };
}

/**
 * Replaces exact text, taking the new text literally. Line endings don't count in the match, and
 * every byte outside it stays: the byte order mark and mixed endings too.
 */
export function replaceText(original: string, change: Replacement, maxLength: number): string {
  const text = withLf(original);
  const wanted = withLf(withoutBom(change.oldText));
  if (wanted === "") {
    throw new Refusal("`old_string` is empty. Quote the text to replace, or use Write for a whole file.");
  }
  if (wanted === withLf(withoutBom(change.newText))) {
    throw new Refusal("`old_string` and `new_string` are the same. Put the changed text in `new_string`.");
  }
  // Overlapping matches make a single edit ambiguous too; stepping by one is quadratic on long text.
  const positions = positionsOf(text, wanted, change.all || wanted.length > 200 ? wanted.length : 1);
  if (positions.length === 0) {
    throw new Refusal(
      `\`old_string\` was not found. The nearest match is below; copy it exactly, without the line numbers.\n${nearestLines(withoutBom(text), wanted)}`,
    );
  }
  if (positions.length > 1 && !change.all) {
    const lines = positions.slice(0, MAX_LISTED_PLACES).map((at) => text.slice(0, at).split("\n").length);
    throw new Refusal(
      `\`old_string\` matches ${positions.length} places (lines ${lines.join(", ")}). Add context${change.all === undefined ? "" : " or set `replace_all`"}.`,
    );
  }

  const replacement = withEndingsOf(original, withoutBom(change.newText));
  if (positions.length * replacement.length > maxLength) {
    throw new Refusal("The edit would take the file over the size limit. Split the file.");
  }
  const toOriginal = originalPositions(original);
  let result = "";
  let copiedTo = 0;
  for (const at of positions) {
    result += original.slice(copiedTo, toOriginal(at)) + replacement;
    copiedTo = toOriginal(at + wanted.length);
  }
  return result + original.slice(copiedTo);
}

/** Applies the changes in order, each to the result of the last. One that fails refuses them all. */
export function replaceEach(original: string, changes: Replacement[], maxLength: number): string {
  return changes.reduce((text, change, index) => {
    try {
      return replaceText(text, change, maxLength);
    } catch (error) {
      throw error instanceof Refusal
        ? new Refusal(`Nothing was changed. Change ${index + 1}: ${error.message}`)
        : error;
    }
  }, original);
}
