import type { FoundFault } from "./gate.ts";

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

export function oldFaultsNote(old: FoundFault[]): string {
  const examples = old.slice(0, 3).map(({ route, file, message }) => {
    const [firstLine = ""] = message.split("\n");
    return `${route ?? file ?? "the app"}: ${firstLine.slice(0, 160)}`;
  });
  return `Faults that were there before this change remain: ${old.length}. ${examples.join(" ")}`;
}
