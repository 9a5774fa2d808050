import { distance } from "fastest-levenshtein";

const MAX_NESTING = 500;

export function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf("\n"); at !== -1 && at < offset; at = text.indexOf("\n", at + 1)) {
    line += 1;
  }
  return line;
}

/** Parsers recurse, so text that nests this deep is refused before it reaches one. */
export function nestingFault(
  file: string,
  text: string,
): { file: string; line: number; message: string } | undefined {
  let depth = 0;
  for (let offset = 0; offset < text.length; offset += 1) {
    const character = text[offset];
    if (character === "(" || character === "[" || character === "{") {
      depth += 1;
    } else if (depth > 0 && (character === ")" || character === "]" || character === "}")) {
      depth -= 1;
    }
    if (depth > MAX_NESTING) {
      const message = `Brackets nest more than ${MAX_NESTING} deep. Flatten this code.`;
      return { file, line: lineAt(text, offset), message };
    }
  }
  return undefined;
}

/** The candidate that `wanted` is most likely a slip for, if any is close. */
export function nearestName(wanted: string, candidates: Iterable<string>): string | undefined {
  const lower = wanted.toLowerCase();
  let best: string | undefined;
  let bestScore = Math.max(2, wanted.length * 0.4) + 0.01;
  for (const candidate of candidates) {
    const other = candidate.toLowerCase();
    const edits = distance(lower, other);
    const extendsIt = other.length > 3 && (lower.startsWith(other) || lower.endsWith(other));
    const score = extendsIt ? Math.min(edits, 1 + edits / 10) : edits;
    if (score < bestScore) {
      best = candidate;
      bestScore = score;
    }
  }
  return best;
}
