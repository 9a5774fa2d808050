import { Refusal } from "../../platform/errors.ts";

const MAX_COMMENT_LENGTH = 240;
const MIN_LOST_LINES = 3;
const SHRUNK_TO = 0.6;

const COMMENT = /(?:^|[\s{;,(>])(?:\/\/|\/\*|<!--)(.*)|^\*\s(.*)/;
const CODE = String.raw`(?:code|file|component|implementation|function|method|import|style|css|jsx|markup|logic|content|handler|route|section|page|module|class|hook)(?:e?s)?\b`;
const ELLIPSIS = String.raw`(?:\.\.\.|…)`;
const STAYS = String.raw`\b(?:unchanged|unmodified|untouched|the same|same as|as before|as is|as it was|no changes?|omitted|truncated|snip(?:ped)?|elided)\b`;
const REMAINDER = String.raw`\b(?:rest|remainder|remaining|existing|previous|original|other|everything else)\b`;
const FILLER = String.raw`(?:\W+(?:is|are|go(?:es)?|stays?|remains?|left|kept|continues?|exactly|below|above))*\W*`;

/** Says outright that code was left out. */
const PLAIN_ELISION = new RegExp(
  [
    `${REMAINDER}.{0,40}${CODE}${FILLER}(?:${STAYS}|\\bhere\\b|${ELLIPSIS})(?: before| above| for brevity)?\\W*$`,
    `${ELLIPSIS}.{0,20}(?:${REMAINDER}|${STAYS})`,
    `^\\W*(?:the )?(?:rest|remainder) of (?:the |your |this )?${CODE}\\W*$`,
    `^\\W*(?:the )?(?:rest|everything else)(?: is| stays| remains)? ${STAYS}\\W*$`,
    String.raw`\bkeep (?:the )?existing code\b|\bfor brevity\b`,
  ].join("|"),
  "i",
);

/** Could be an honest comment, so it counts only when much of the file went too. */
const POSSIBLE_ELISION = new RegExp(
  `${STAYS}|\\b(?:rest|remainder) of\\b|${REMAINDER}.{0,20}${CODE}|${ELLIPSIS}`,
  "i",
);

function linesOf(text: string): string[] {
  return text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
}

function commentIn(line: string): string {
  const found = line.length <= MAX_COMMENT_LENGTH ? COMMENT.exec(line) : null;
  return found?.[1] ?? found?.[2] ?? "";
}

/** Refuses a rewrite that drops real code and leaves a new "rest unchanged" comment in its place. */
export function checkNothingElided(path: string, before: string, after: string): void {
  const oldLines = linesOf(before);
  const newLines = linesOf(after);
  const kept = new Set(newLines);
  const lost = oldLines.filter((line) => !kept.has(line)).length;
  if (lost < MIN_LOST_LINES) {
    return;
  }
  const had = new Set(oldLines);
  const hasShrunk = newLines.length < oldLines.length * SHRUNK_TO;
  const marker = newLines.find((line) => {
    const comment = had.has(line) ? "" : commentIn(line);
    return PLAIN_ELISION.test(comment) || (hasShrunk && POSSIBLE_ELISION.test(comment));
  });
  if (marker) {
    throw new Refusal(
      `Nothing was written: this drops ${lost} lines of ${path} and leaves the comment ${JSON.stringify(marker)} in their place. A comment doesn't keep code. Use Edit for a partial change, or Write the whole file without that comment.`,
    );
  }
}
