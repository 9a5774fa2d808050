// Where two versions of a script differ, to the character.
import { diffLines } from "diff";
import { type Hunk, positionOf, type Span, WHOLE_FILE } from "../../browser/spans.ts";

/** A file that differs by more counts as rewritten, which keeps the comparison quick. */
const MAX_EDITS = 400;

export const REWRITTEN: Hunk = { from: WHOLE_FILE, to: WHOLE_FILE };

type Lines = { first: number; text: string };

function spanIn({ first, text }: Lines, head: number, tail: number): Span {
  const at = (offset: number) => {
    const above = text.slice(0, offset).split("\n");
    return positionOf(first + above.length - 1, above.at(-1)?.length);
  };
  return [at(head), at(text.length - tail)];
}

/** Without the characters that both begin and end with. */
function narrowed(old: Lines, now: Lines): Hunk {
  const most = Math.min(old.text.length, now.text.length);
  let [head, tail] = [0, 0];
  while (head < most && old.text[head] === now.text[head]) {
    head += 1;
  }
  while (head + tail < most && old.text.at(-1 - tail) === now.text.at(-1 - tail)) {
    tail += 1;
  }
  return { from: spanIn(old, head, tail), to: spanIn(now, head, tail) };
}

/** A line that is only indented differently is no change. */
export function hunksOf(before: string, after: string): Hunk[] {
  const parts = diffLines(before, after, { ignoreWhitespace: true, maxEditLength: MAX_EDITS });
  if (!parts) {
    return [REWRITTEN];
  }
  const [oldLines, newLines] = [before.split("\n"), after.split("\n")];
  const cut = (lines: string[], start: number, end: number): Lines => ({
    first: start + 1,
    text: lines.slice(start, end).join("\n"),
  });
  const hunks: Hunk[] = [];
  let [oldStart, oldEnd, newStart, newEnd] = [0, 0, 0, 0];
  for (const { added, removed, count } of [...parts, { added: false, removed: false, count: 0 }]) {
    if (!added && !removed && (oldEnd > oldStart || newEnd > newStart)) {
      const [old, now] = [cut(oldLines, oldStart, oldEnd), cut(newLines, newStart, newEnd)];
      const lines = (start: number, end: number): Span => [positionOf(start + 1), positionOf(end + 1)];
      const isReplaced = oldEnd > oldStart && newEnd > newStart;
      hunks.push(
        isReplaced ? narrowed(old, now) : { from: lines(oldStart, oldEnd), to: lines(newStart, newEnd) },
      );
    }
    oldEnd += added ? 0 : count;
    newEnd += removed ? 0 : count;
    [oldStart, newStart] = added || removed ? [oldStart, newStart] : [oldEnd, newEnd];
  }
  return hunks;
}
