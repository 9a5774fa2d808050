// Reads the addresses to which a declaration sends people in the app itself, and any on the developer's machine.
import type { Node } from "oxc-parser";
import type { WrittenAddress } from "../builder.ts";
import { lineAt } from "../source-text.ts";
import { bare, nameOf, walk } from "./syntax-tree.ts";

const OWN_ORIGIN = /^(window\.)?location\.origin$/;
const PATH = /^\/\w[^?#]*/;
const OWN_MACHINE = /^https?:\/\/(localhost|127\.0\.0\.1)(:\d+)?(?=[/*]|$)/;
const DEVELOPMENT = /\b(DEV|PROD|MODE|NODE_ENV|hostname|is(Dev|Local|Prod)\w*)\b/;
const LOCATION = /^(window\.)?location\.href$/;

/** The expressions that a node takes as where to go. */
function destinationsIn(node: Node, sourceOf: (node: Node) => string): (Node | null | undefined)[] {
  switch (node.type) {
    case "CallExpression":
      return /^(navigate|fetch)$/.test(nameOf(node.callee)) ? [node.arguments[0]] : [];
    case "JSXOpeningElement":
      return (/^(Link|NavLink|Navigate)$/.test(nameOf(node.name)) ? node.attributes : []).map((one) =>
        one.type === "JSXAttribute" && nameOf(one.name) === "to" ? one.value : undefined,
      );
    case "AssignmentExpression":
      return LOCATION.test(sourceOf(node.left)) ? [node.right] : [];
    case "Property":
      return /^(emailR|r)edirectTo$/.test(nameOf(node.key)) ? [node.value] : [];
    case "VariableDeclarator":
      return /^redirect(To|Url)$/.test(nameOf(node.id)) ? [node.init] : [];
    default:
      return [];
  }
}

/** Each text that the expression may give, with `*` for a part that varies. */
function textsOf(given: Node, sourceOf: (node: Node) => string): string[] {
  const node = bare(given);
  const partOf = (part?: Node) => (!part || OWN_ORIGIN.test(sourceOf(part)) ? "" : "*");
  switch (node.type) {
    case "Literal":
      return [String(node.value)];
    case "ConditionalExpression":
      return [node.consequent, node.alternate].flatMap((branch) => textsOf(branch, sourceOf));
    case "TemplateLiteral":
      return [node.quasis.map(({ value }, at) => value.cooked + partOf(node.expressions[at])).join("")];
    case "BinaryExpression":
      return [[node.left, node.right].map((side) => textsOf(side, sourceOf)[0]).join("")];
    default:
      return [partOf(node)];
  }
}

export function findAddresses(declaration: Node, text: string): WrittenAddress[] {
  const sourceOf = ({ start, end }: Node) => text.slice(start, end);
  const isForDevelopment = DEVELOPMENT.test(sourceOf(declaration));
  const found: WrittenAddress[] = [];
  walk(declaration, (node) => {
    for (const destination of destinationsIn(node, sourceOf)) {
      for (const address of destination ? textsOf(destination, sourceOf) : []) {
        const isFetched = node.type === "CallExpression" && nameOf(node.callee) === "fetch";
        const [path] =
          (isForDevelopment ? null : OWN_MACHINE.exec(address)) ??
          (isFetched ? null : PATH.exec(address)) ??
          [];
        found.push(...(path ? [{ path, line: lineAt(text, node.start) }] : []));
      }
    }
    return true;
  });
  return found;
}
