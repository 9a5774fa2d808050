import type { Node } from "oxc-parser";
import { literalValue, nameOf, walk } from "./syntax-tree.ts";

export const PLACEHOLDER_MARK = "data-stagewright-placeholder";

/** What one top-level statement really uses. */
export type Uses = {
  names: Set<string>;
  dynamicImports: { specifier: string; offset: number }[];
  hasMarkup: boolean;
  isPlaceholder: boolean;
};

export function boundNames(pattern: Node | null | undefined): string[] {
  switch (pattern?.type) {
    case "Identifier":
      return [pattern.name];
    case "ObjectPattern":
      return pattern.properties.flatMap((entry) =>
        boundNames(entry.type === "Property" ? entry.value : entry),
      );
    case "ArrayPattern":
      return pattern.elements.flatMap(boundNames);
    case "AssignmentPattern":
      return boundNames(pattern.left);
    case "RestElement":
      return boundNames(pattern.argument);
    case "VariableDeclaration":
      return pattern.declarations.flatMap((declarator) => boundNames(declarator.id));
    case "FunctionDeclaration":
    case "ClassDeclaration":
    case "TSEnumDeclaration":
      return boundNames(pattern.id);
    default:
      return [];
  }
}

/** Code that mentions a name and does nothing with it: `void A`, `A;`, `false && <A />`, `console.log(A)`. */
function isInert(node: Node): boolean {
  switch (node.type) {
    case "UnaryExpression":
      return (node.operator === "void" || node.operator === "typeof") && node.argument.type === "Identifier";
    case "ExpressionStatement":
      return node.expression.type === "Identifier" || node.expression.type === "JSXElement";
    case "LogicalExpression":
      return node.operator === "&&" && node.left.type === "Literal" && !node.left.value;
    case "CallExpression":
      return node.callee.type === "MemberExpression" && nameOf(node.callee.object) === "console";
    default:
      return false;
  }
}

/** Names that hide outer ones inside this node. */
function scopeNames(node: Node): string[] {
  if (node.type === "BlockStatement") {
    return node.body.flatMap(boundNames);
  }
  return "params" in node ? (node.params as Node[]).flatMap(boundNames) : [];
}

export function findUses(statement: Node): Uses {
  const uses: Uses = { names: new Set(), dynamicImports: [], hasMarkup: false, isPlaceholder: false };

  function scan(root: Node, outer: ReadonlySet<string>): void {
    const declared = scopeNames(root);
    const hidden = declared.length > 0 ? new Set([...outer, ...declared]) : outer;
    const only = (part: Node | null) => {
      if (part) {
        scan(part, hidden);
      }
      return false;
    };
    walk(root, (node) => {
      if (node !== root && scopeNames(node).length > 0) {
        return only(node);
      }
      switch (node.type) {
        case "Identifier":
        case "JSXIdentifier":
          if (!hidden.has(node.name)) {
            uses.names.add(node.name);
          }
          return false;
        case "JSXElement":
        case "JSXFragment":
          uses.hasMarkup = true;
          return true;
        case "JSXAttribute":
          uses.isPlaceholder ||= nameOf(node.name) === PLACEHOLDER_MARK;
          return only(node.value);
        case "JSXMemberExpression":
          return only(node.object);
        case "MemberExpression":
          uses.hasMarkup ||= nameOf(node.object) === "React" && nameOf(node.property) === "createElement";
          return node.computed || only(node.object);
        case "Property":
        case "MethodDefinition":
        case "PropertyDefinition":
          return node.computed || only(node.value);
        case "ImportExpression": {
          const specifier = literalValue(node.source);
          if (typeof specifier === "string") {
            uses.dynamicImports.push({ specifier, offset: node.start });
          }
          return true;
        }
        default:
          return !isInert(node);
      }
    });
  }

  scan(statement, new Set());
  uses.hasMarkup ||= uses.names.has("createElement");
  return uses;
}
