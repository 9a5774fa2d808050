import type { CallExpression, Node } from "oxc-parser";
import { childrenOf, literalValue, nameOf } from "./syntax-tree.ts";

const ROUTE_KEYS = ["element", "Component", "component", "lazy", "loader", "children"];

/** TanStack's `createFileRoute("/_layout/posts")({ component })`. One with no component is no page. */
function fileRoutePath({ callee, arguments: [options] }: CallExpression): string | undefined {
  const isRoute = callee.type === "CallExpression" && /^create(Lazy)?FileRoute$/.test(nameOf(callee.callee));
  const keys = options?.type === "ObjectExpression" ? options.properties : [];
  const id =
    isRoute &&
    keys.some((key) => "key" in key && nameOf(key.key) === "component") &&
    literalValue(callee.arguments[0]);
  return typeof id === "string" ? id.replace(/\/(_[^/]*|\([^/]*\))|_(?=\/|$)/g, "") || "/" : undefined;
}

function declaredPath(node: Node): unknown {
  if (node.type === "CallExpression") {
    return fileRoutePath(node);
  }
  if (node.type === "JSXElement") {
    const { name, attributes } = node.openingElement;
    const tag = nameOf(name.type === "JSXMemberExpression" ? name.property : name);
    const path = attributes.find((entry) => entry.type === "JSXAttribute" && nameOf(entry.name) === "path");
    return tag.endsWith("Route") && path?.type === "JSXAttribute" ? literalValue(path.value) : undefined;
  }
  if (node.type === "ObjectExpression") {
    const entries = node.properties.filter((entry) => entry.type === "Property");
    const isRoute = entries.some((entry) => ROUTE_KEYS.includes(nameOf(entry.key)));
    return isRoute ? literalValue(entries.find((entry) => nameOf(entry.key) === "path")?.value) : undefined;
  }
  return undefined;
}

/** The path patterns of `<Route>` elements and route objects, joined to those of the routes around them. */
export function findRoutes(node: Node, parent = "", found: string[] = []): string[] {
  const own = declaredPath(node);
  let path = parent;
  if (typeof own === "string") {
    path = own.startsWith("/") ? own : `${parent.replace(/\/?\*?$/, "")}/${own}`;
    found.push(path);
  }
  for (const child of childrenOf(node)) {
    findRoutes(child, path, found);
  }
  return found;
}
