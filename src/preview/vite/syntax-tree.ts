import { type Node, visitorKeys } from "oxc-parser";

const TYPE_KEYS = new Set([
  "typeAnnotation",
  "typeArguments",
  "typeParameters",
  "returnType",
  "implements",
  "superTypeArguments",
]);

const WRAPPER = /^(Parenthesized|Chain|TS(As|Satisfies|NonNull))Expression$|^JSXExpressionContainer$/;

/** The nodes directly below this one that exist at run time. */
export function childrenOf(node: Node): Node[] {
  if (node.type === "TSInterfaceDeclaration" || node.type === "TSTypeAliasDeclaration") {
    return [];
  }
  const children: Node[] = [];
  for (const key of visitorKeys[node.type] ?? []) {
    const value = (node as unknown as Record<string, Node | (Node | null)[] | null>)[key];
    if (value && !TYPE_KEYS.has(key)) {
      for (const child of Array.isArray(value) ? value : [value]) {
        if (child) {
          children.push(child);
        }
      }
    }
  }
  return children;
}

/** Visits a node and, unless `visit` returns false, what is below it. */
export function walk(node: Node, visit: (node: Node) => boolean): void {
  if (visit(node)) {
    for (const child of childrenOf(node)) {
      walk(child, visit);
    }
  }
}

/** The expression without the brackets and the types around it. */
export function bare(node: Node): Node {
  return WRAPPER.test(node.type) && "expression" in node ? bare(node.expression as Node) : node;
}

export function nameOf(node: Node): string {
  return "name" in node && typeof node.name === "string" ? node.name : String(literalValue(node));
}

/** The value of an expression written as plain data. Parts that would need running come out undefined. */
export function literalValue(given: Node | null | undefined): unknown {
  const node = given && bare(given);
  switch (node?.type) {
    case "Literal":
      return node.value;
    case "TemplateLiteral":
      return node.expressions.length === 0 ? node.quasis[0]?.value.cooked : undefined;
    case "ArrayExpression":
      return node.elements.map(literalValue).filter((value) => value !== undefined);
    case "ObjectExpression":
      return Object.fromEntries(
        node.properties
          .flatMap((entry) => (entry.type === "Property" && !entry.computed ? [entry] : []))
          .map((entry) => [nameOf(entry.key), literalValue(entry.value)])
          .filter(([key, value]) => value !== undefined && key !== "__proto__"),
      );
    default:
      return undefined;
  }
}
