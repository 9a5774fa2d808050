import { meets, positionOf } from "../browser/spans.ts";
import type { Tree } from "../projects/tree.ts";
import type { FoundFault } from "./gate.ts";
import { hunksOf } from "./map/hunks.ts";

/** Lines are left out, since an edit shifts them. */
export function identityOf({ identity, route, file, message }: FoundFault): string {
  return identity ?? [route, file, message].join("\0");
}

/** Splits the faults into those that head has too, and those that the change adds. */
export function splitByAge(
  faults: FoundFault[],
  atHead: FoundFault[],
): { old: FoundFault[]; added: FoundFault[] } {
  const unmatched = [...atHead];
  const takesTwin = (keyOf: (fault: FoundFault) => string | undefined) => (fault: FoundFault) => {
    const key = keyOf(fault);
    const index = key === undefined ? -1 : unmatched.findIndex((other) => keyOf(other) === key);
    return index >= 0 && unmatched.splice(index, 1).length > 0;
  };
  const same = new Set(faults.filter(takesTwin(identityOf)));
  // Only a fault of head's that is gone can have come back under other words.
  const isReworded = takesTwin(({ likeness, file }) => likeness && `${likeness} ${file}`);
  const { old = [], added = [] } = Object.groupBy(faults, (fault) =>
    same.has(fault) || isReworded(fault) ? "old" : "added",
  );
  return { old, added };
}

/** Whether the change wrote the fault's own line, or for a request, any SQL. */
export function isInChange({ kind, file, line }: FoundFault, before: Tree, after: Tree): boolean {
  const paths = after.changesSince(before).map(({ path }) => path);
  if (kind === "request" && paths.some((path) => path.endsWith(".sql"))) {
    return true;
  }
  if (!file || !paths.includes(file)) {
    return false;
  }
  const written = hunksOf(before.text(file) ?? "", after.text(file) ?? "").map(({ to }) => to);
  return !line || meets([positionOf(line), positionOf(line + 1) - 1], written);
}

function summaryOf({ route, file, message }: FoundFault): string {
  const [firstLine = ""] = message.split("\n");
  return `${route ?? file ?? "the app"}: ${firstLine.slice(0, 160)}`;
}

export function uncoveredNote(fault: FoundFault): string {
  return `A fault showed in a part that never ran before this change, and the change didn't write it. ${summaryOf(fault)}`;
}

export function oldFaultsNote(old: FoundFault[]): string {
  const examples = old.slice(0, 3).map(summaryOf);
  return `Faults that were there before this change remain: ${old.length}. ${examples.join(" ")}`;
}
