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
  const unmatched = atHead.map(identityOf);
  const { old = [], added = [] } = Object.groupBy(faults, (fault) => {
    const index = unmatched.indexOf(identityOf(fault));
    if (index >= 0) {
      unmatched.splice(index, 1);
    }
    return index < 0 ? "added" : "old";
  });
  return { old, added };
}

export function oldFaultsNote(old: FoundFault[]): string {
  const examples = old.slice(0, 3).map(({ route, file, message }) => {
    const [firstLine = ""] = message.split("\n");
    return `${route ?? file ?? "the app"}: ${firstLine.slice(0, 160)}`;
  });
  return `Faults that were there before this change remain: ${old.length}. ${examples.join(" ")}`;
}
