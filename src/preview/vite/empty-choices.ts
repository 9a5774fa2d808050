// Finds the items of a select whose value is written as an empty text.
import type { Node } from "oxc-parser";
import type { EmptyChoice } from "../builder.ts";
import { lineAt } from "../source-text.ts";
import { literalValue, nameOf, walk } from "./syntax-tree.ts";

export function findEmptyChoices(declaration: Node, text: string): EmptyChoice[] {
  const found: EmptyChoice[] = [];
  walk(declaration, (node) => {
    if (node.type === "JSXElement" && nameOf(node.openingElement.name) === "SelectItem") {
      const { attributes, end } = node.openingElement;
      const isEmpty = attributes.some(
        (one) =>
          one.type === "JSXAttribute" && nameOf(one.name) === "value" && literalValue(one.value) === "",
      );
      const label = text.slice(end, node.closingElement?.start ?? end).replace(/\s+/g, " ");
      found.push(...(isEmpty ? [{ label: label.trim().slice(0, 60), line: lineAt(text, node.start) }] : []));
    }
    return true;
  });
  return found;
}
