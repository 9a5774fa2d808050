import type { Node } from "libpg-query";

type Kind = Node extends infer Each ? (Each extends unknown ? keyof Each : never) : never;
type NodeOf<K extends Kind> = Extract<Node, Record<K, unknown>>[K];

/** Every node of one kind, at any depth. It keeps a list of its own, because trees can be very deep. */
export function nodesOf<K extends Kind>(tree: unknown, kind: K): NodeOf<K>[] {
  return valuesAt(tree, kind) as NodeOf<K>[];
}

export function valuesAt(tree: unknown, key: string): unknown[] {
  const found: unknown[] = [];
  const pending: unknown[] = [tree];
  for (const item of pending) {
    if (typeof item !== "object" || item === null) {
      continue;
    }
    for (const [name, child] of Object.entries(item)) {
      if (name === key) {
        found.push(child);
      }
      if (typeof child === "object") {
        pending.push(child);
      }
    }
  }
  return found;
}

/** The parts of a dotted name, or the text of an option. */
export function namesIn(tree: unknown): string[] {
  return nodesOf(tree, "String").map((part) => part.sval ?? "");
}

export function optionOf(options: Node[] | undefined, name: string): string | undefined {
  return namesIn(nodesOf(options, "DefElem").find((option) => option.defname === name))[0];
}
