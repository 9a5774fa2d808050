import { diffLines } from "diff";

/** A file that differs by more counts as rewritten, which keeps the comparison quick. */
const MAX_EDITS = 400;

/** The lines of `after` that are new or changed, from 1. Where lines were only removed, the one that follows them. */
export function changedLines(before: string, after: string): Set<number> {
  const parts = diffLines(before, after, { ignoreWhitespace: true, maxEditLength: MAX_EDITS });
  const changed = new Set<number>();
  let line = 1;
  for (const { added, removed, count } of parts ?? [
    { added: true, removed: false, count: after.split("\n").length },
  ]) {
    for (let offset = 0; offset < (added ? count : Number(removed)); offset += 1) {
      changed.add(line + offset);
    }
    line += removed ? 0 : count;
  }
  return changed;
}
