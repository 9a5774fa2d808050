// Stretches of an app's source, such as those that a step ran or that an edit changed.

/** A line and a column as one number, so that places compare and sort. */
export type Position = number;
/** From the first position up to the second, which is left out. */
export type Span = [Position, Position];
/** By file. */
export type Spans = Record<string, Span[]>;
/** What an edit replaced, and what stands there now. Either may be empty. */
export type Hunk = { from: Span; to: Span };

const COLUMNS = 1000;

export const positionOf = (line: number, column = 0): Position =>
  line * COLUMNS + Math.min(column, COLUMNS - 1);
export const lineOf = (position: Position): number => Math.floor(position / COLUMNS);
export const WHOLE_FILE: Span = [0, positionOf(1_000_000)];

/** Spans that only touch meet too, so that an insertion meets what is on either side of it. */
export const meets = ([start, end]: Span, spans: Span[] = []): boolean =>
  spans.some((other) => other[0] <= end && start <= other[1]);

export function overlap(one: Spans, other: Spans): boolean {
  return Object.entries(one).some(([file, spans]) => spans.some((span) => meets(span, other[file])));
}

export function covers(all: Spans, part: Spans): boolean {
  return Object.entries(part).every(([file, spans]) =>
    spans.every(([start, end]) => all[file]?.some((span) => span[0] <= start && end <= span[1])),
  );
}

function joined(spans: Span[]): Span[] {
  const result: Span[] = [];
  for (const [start, end] of spans.toSorted((a, b) => a[0] - b[0])) {
    const last = result.at(-1);
    if (last && start <= last[1]) {
      last[1] = Math.max(last[1], end);
    } else {
      result.push([start, end]);
    }
  }
  return result;
}

export function union(...all: Spans[]): Spans {
  const files = new Set(all.flatMap(Object.keys));
  return Object.fromEntries([...files].map((file) => [file, joined(all.flatMap((one) => one[file] ?? []))]));
}

/** A position inside a hunk goes to that hunk's start or end, as `side` says. */
function movedPosition(position: Position, hunks: Hunk[], side: 0 | 1): Position {
  const hunk = hunks.findLast(({ from }) => from[0] <= position);
  if (!hunk || position <= hunk.from[1]) {
    return hunk ? hunk.to[side] : position;
  }
  const [was, is] = [hunk.from[1], hunk.to[1]];
  return position + (lineOf(position) === lineOf(was) ? is - was : positionOf(lineOf(is) - lineOf(was)));
}

/** Where the same code stands after an edit. `edits` has the hunks of each changed file, in order. */
export function moved(spans: Spans, edits: Record<string, Hunk[]>): Spans {
  const move = ([start, end]: Span, hunks: Hunk[] = []): Span => [
    movedPosition(start, hunks, 0),
    movedPosition(end, hunks, 1),
  ];
  return Object.fromEntries(
    Object.entries(spans).map(([file, own]) => [file, joined(own.map((span) => move(span, edits[file])))]),
  );
}
