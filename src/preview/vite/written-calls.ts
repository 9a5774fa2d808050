// Reads the calls of the Supabase client in a declaration, as far as its source spells them out.
import type { Node } from "oxc-parser";
import type { WrittenCall } from "../builder.ts";
import { lineAt } from "../source-text.ts";
import { bare, literalValue, nameOf, walk } from "./syntax-tree.ts";

const APIS: Record<string, WrittenCall["api"]> = {
  "supabase from": "rest",
  "supabase rpc": "rpc",
  "supabase.storage from": "storage",
  "supabase.functions invoke": "functions",
};
const FILTER = /^(n?eq|[gl]te?|i?like|is|in|contains|overlaps|not|filter)$/;

type Link = { method: string; args: Node[]; end: number };
type Fields = Pick<WrittenCall, "values" | "isWhole">;

function pathOf(given: Node): string {
  const node = bare(given);
  return node.type === "MemberExpression" ? `${pathOf(node.object)}.${nameOf(node.property)}` : nameOf(node);
}

/** `a.b().c()` as the path `a` and the links `b` and `c`. */
function chainOf(given: Node): { start: string; links: Link[] } {
  const node = bare(given);
  const callee = node.type === "CallExpression" ? bare(node.callee) : node;
  if (node.type !== "CallExpression" || callee.type !== "MemberExpression") {
    return { start: pathOf(node), links: [] };
  }
  const { start, links } = chainOf(callee.object);
  return {
    start,
    links: [...links, { method: nameOf(callee.property), args: node.arguments, end: node.end }],
  };
}

/** The texts that an expression may be, of those that are written in it. */
function textsIn(given: Node | undefined): string[] {
  const node = given && bare(given);
  return node?.type === "ConditionalExpression"
    ? [node.consequent, node.alternate].flatMap(textsIn)
    : [literalValue(node)].flat().filter((value) => typeof value === "string");
}

function fieldsOf(given: Node | null | undefined): Fields {
  const node = given && bare(given);
  if (node?.type === "ArrayExpression") {
    return fieldsOf(node.elements[0]);
  }
  const all = node?.type === "ObjectExpression" ? node.properties : [];
  const named = all.flatMap((field) => (field.type === "Property" && !field.computed ? [field] : []));
  const lastSpread = all.findLast(({ type }) => type === "SpreadElement")?.start ?? 0;
  return {
    values: named.map(({ key, value, start }) => [nameOf(key), start > lastSpread ? textsIn(value) : []]),
    isWhole: given === undefined || (node?.type === "ObjectExpression" && named.length === all.length),
  };
}

function tableCall([first, ...rest]: Link[], resolved: (node?: Node) => Node | undefined) {
  const { method = "", args: [sent, options] = [] } = first ?? {};
  const [select] = textsIn(resolved([first, ...rest].find((link) => link?.method === "select")?.args[0]));
  const given = fieldsOf(options);
  const named = given.values.find(([key]) => key === "onConflict")?.[1];
  // It is empty where the key isn't spelled out.
  const onConflict = named || !given.isWhole ? (named?.length === 1 ? named[0] : "") : undefined;
  // With options, an order may be that of an embedded table.
  const filters = rest.filter(
    (link) =>
      FILTER.test(link.method) ||
      (link.method === "order" && fieldsOf(link.args[1]).values.every(([key]) => !key.endsWith("Table"))),
  );
  const has = (pattern: RegExp) => rest.some((link) => pattern.test(link.method));
  return {
    ...{ operation: method, select, onConflict, returnsRows: has(/^select$/) },
    isSingle: has(/^(maybeS|s)ingle$/) && !has(/^(limit|range|match|or)$/),
    ...fieldsOf(/^(insert|upsert|update)$/.test(method) ? resolved(sent) : null),
    filters: filters.flatMap(({ method: test, args: [column, value] }) =>
      textsIn(column).map((name): [string, string[]] => [name, /eq|^in$/.test(test) ? textsIn(value) : []]),
    ),
  };
}

export function findCalls(declaration: Node, text: string): WrittenCall[] {
  const calls = new Map<number, WrittenCall>();
  const constants: { name: string; value: Node }[] = [];
  /** An object that is named once more may have been changed on the way. */
  const resolved = (given?: Node) => {
    const node = given && bare(given);
    const { name, value } =
      constants.findLast((one) => node?.type === "Identifier" && one.name === node.name) ?? {};
    return node && name && value && !text.slice(value.end, node.start).includes(name) ? value : node;
  };
  walk(declaration, (node) => {
    for (const { id, init } of node.type === "VariableDeclaration" ? node.declarations : []) {
      constants.push(...(id.type === "Identifier" && init ? [{ name: id.name, value: init }] : []));
    }
    const { start, links } = node.type === "CallExpression" ? chainOf(node) : { start: "", links: [] };
    const [first, ...rest] = links;
    const api = APIS[`${start} ${first?.method}`];
    const target = literalValue(first?.args[0]);
    // A chain's outermost call comes first, and has all of it.
    if (first && api && typeof target === "string" && !calls.has(first.end)) {
      const line = lineAt(text, first.args[0]?.end ?? first.end);
      const plain = { operation: rest[0]?.method ?? "", filters: [], ...fieldsOf(resolved(first.args[1])) };
      calls.set(first.end, { line, api, target, ...(api === "rest" ? tableCall(rest, resolved) : plain) });
    }
    return true;
  });
  return [...calls.values()];
}
