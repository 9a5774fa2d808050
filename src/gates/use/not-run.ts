// Which parts of an edit never ran.
import type { Token } from "../../browser/code-run.ts";
import { lineOf, meets, positionOf, type Span } from "../../browser/spans.ts";

const MAX_UNMAPPED_LINES = 20;
const MAX_LISTED_LINES = 12;
/** A check makes no request fail, so it seldom gets into such code. */
const HANDLES_FAILURE = /\b(catch|onError)\b|\bif\s*\([^)]*\b\w*(err|error)\b/i;
const WORDS = /(?<=className=")[^"]*|(?<=>|^)[^<>{}=();]+(?=<|$)|(?<=["'])\p{Lu}[^"']*(?=["'])/gu;

/** `spans` are the hunks of the edit. `hasRun`: some function of the file ran. */
export type EditedFile = {
  file: string;
  text: string;
  spans: Span[];
  tokens: Token[];
  hasMarkup: boolean;
  isNew: boolean;
  hasRun: boolean;
  /** Whether only steps that the change reaches ran this code before. */
  wasReached(position: number): boolean;
};

/** The code in the span. A source map may leave out text in markup, which goes by the function around it. */
export function tokensIn(tokens: Token[], [start, end]: Span): Token[] {
  const inside = tokens.filter(({ position }) => position >= start && position < end);
  const above = tokens.findLast(({ position }) => position < start);
  if (above && lineOf(above.position) === lineOf(start) && inside[0]?.position !== start) {
    // The change begins in the middle of a name or a string.
    return inside.length > 0 && start < end ? inside : [above];
  }
  const below = tokens.find(({ position }) => position >= end);
  const isBetween =
    above?.within &&
    above.within === below?.within &&
    lineOf(below.position) - lineOf(above.position) <= 2 * MAX_UNMAPPED_LINES;
  return inside.length === 0 && isBetween ? [above, below] : inside;
}

/** Whether the code that was passed over around this token begins by handling a failure. */
function handlesFailure({ tokens, text }: EditedFile, token: Token): boolean {
  const last = tokens.findLastIndex(({ position, ran }) => ran && position < token.position);
  const line = lineOf(tokens[last + 1]?.position ?? token.position);
  return HANDLES_FAILURE.test(
    text
      .split("\n")
      .slice(Math.max(0, line - 2), line)
      .join("\n"),
  );
}

/** Whether the span lies within a sentence, the text of an element or a list of classes, or its line only logs. */
function isInWords(text: string, [start, end]: Span): boolean {
  const line = text.split("\n")[lineOf(start) - 1] ?? "";
  const [from, to] = [start, end].map((position) => position - positionOf(lineOf(start))) as Span;
  return (
    line.trimStart().startsWith("console.") ||
    [...line.matchAll(WORDS)].some(({ 0: words, index }) => index <= from && to <= index + words.length)
  );
}

function linesOf(tokens: Token[]): string {
  const lines = [...new Set(tokens.map(({ position }) => lineOf(position)))];
  const starts = lines.filter((line) => !lines.includes(line - 1));
  const more = starts.length > MAX_LISTED_LINES ? " and more" : "";
  return `line${starts.length > 1 ? "s" : ""} ${starts.slice(0, MAX_LISTED_LINES).join(", ")}${more}`;
}

/** The first code of each branch that a changed condition now shuts everyone out of. */
function shutBranches(edited: EditedFile): Token[] {
  const { tokens, spans, wasReached } = edited;
  return spans
    .filter((span) => tokensIn(tokens, span).some(({ ran }) => ran))
    .flatMap(([, end]) => {
      const lastLine = lineOf(end - 1) + 1;
      const next = tokens.find(
        ({ position, ran }) => !ran && position >= end && lineOf(position) <= lastLine,
      );
      const isOld =
        next && !meets([next.position + 1, next.position + 1], spans) && wasReached(next.position);
      return isOld && next.within?.ran && !handlesFailure(edited, next) ? [next] : [];
    });
}

type Measured = { ran?: boolean; missed: Token[]; passedOver: Token[] };

function measure(edited: EditedFile, hasRun: (token: Token) => boolean): Measured {
  const { text, tokens, spans, hasMarkup } = edited;
  const hunks = spans.map((span) => tokensIn(tokens, span));
  const inFunctions = hunks.filter((hunk) => hunk.some(({ within }) => within));
  if (inFunctions.length === 0) {
    // A constant has its effect when the functions beside it run.
    const isConstant = hunks.flat().length > 0 && (!hasMarkup || tokens.every(({ within }) => !within));
    const ran = isConstant || edited.hasRun || (hasMarkup ? false : undefined);
    return { ran, missed: [], passedOver: [] };
  }
  const code = inFunctions.map((hunk) => hunk.filter(({ within }) => within));
  const idle = code.filter((hunk) => !hunk.some(hasRun));
  const ran = idle.length < code.length;
  // Beside changed code that ran, other words in a branch that no step took are only named.
  const isReworded = (hunk: Token[]) =>
    hunk.some(({ within }) => within?.ran) &&
    spans.some((span, at) => hunks[at]?.includes(hunk[0] as Token) && isInWords(text, span));
  const isMissed = (hunk: Token[]) => !ran || !(isReworded(hunk) || handlesFailure(edited, hunk[0] as Token));
  const missed = idle.filter(isMissed).flat();
  return { ran, missed, passedOver: idle.filter((hunk) => !isMissed(hunk)).flat() };
}

/** `missed` leaves the change unverified, and `branches` doesn't. Without `hasBranches`, a function runs as a whole. */
export function notRunIn(
  files: EditedFile[],
  { hasBranches }: { hasBranches: boolean },
): { missed: { file: string; spans: Span[]; message: string }[]; branches: string[] } {
  const hasRun = (token: Token) => (hasBranches ? token.ran : token.within?.ran === true);
  const all = files.map((edited) => ({ ...edited, ...measure(edited, hasRun) }));
  const hasAnyRun = all.some(({ ran }) => ran);
  // Beside other changes, a new helper may be for later, and the handling of a failure can't be brought about.
  const isExcused = (one: (typeof all)[number]) =>
    hasAnyRun &&
    ((one.isNew && !one.hasMarkup) ||
      (one.missed.length > 0 && one.missed.every((token) => handlesFailure(one, token))));
  const { counted = [], excused = [] } = Object.groupBy(
    all.filter(({ ran, missed }) => ran === false || missed.length > 0),
    (one) => (isExcused(one) ? "excused" : "counted"),
  );
  const untaken = [
    ...all.map(({ file, passedOver }) => ({ file, tokens: passedOver })),
    ...excused.map(({ file, missed }) => ({ file, tokens: missed })),
  ].filter(({ tokens }) => tokens.length > 0);
  const pointsOf = (tokens: Token[]) => tokens.map(({ position }): Span => [position, position]);
  const shut = (hasBranches ? files : []).flatMap((edited) => {
    const [file, tokens] = [edited.file, shutBranches(edited)];
    const message = `What follows the changed condition in ${file} ran before, and now no step gets there: ${linesOf(tokens)}. Check that someone still can, and show it in a journey.`;
    return tokens.length > 0 ? [{ file, spans: pointsOf(tokens), message }] : [];
  });
  return {
    missed: [
      ...counted.map(({ file, spans, missed, isNew }) => ({
        file,
        spans: missed.length > 0 ? pointsOf(missed) : spans,
        message: `What changed in ${file} never ran${missed.length > 0 && !isNew ? `: ${linesOf(missed)}` : ""}.`,
      })),
      ...shut,
    ],
    branches: untaken.map(
      ({ file, tokens }) => `No step led to what changed in ${file} at ${linesOf(tokens)}.`,
    ),
  };
}
