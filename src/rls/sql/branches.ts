import { type FuncCall, type Node, scanSync } from "libpg-query";
import { splitStatements } from "./statements.ts";
import { namesIn, nodesOf } from "./tree.ts";

/** A condition as a tree of AND and OR, down to terms that are neither. */
export type Condition = { text: string } & (
  | { operator: "AND" | "OR"; parts: Condition[] }
  | { operator?: undefined }
);

export function parseExpression(text: string): Node | undefined {
  return nodesOf(splitStatements(`select ${text}`), "ResTarget")[0]?.val;
}

/** The text must be as Postgres prints it, with every AND and OR in parentheses of its own. */
export function conditionOf(source: string): Condition {
  const text = source.trim();
  const node = parseExpression(text);
  const operator = node && "BoolExpr" in node ? node.BoolExpr.boolop?.replace("_EXPR", "") : undefined;
  if (operator !== "AND" && operator !== "OR") {
    return { text };
  }
  // The tree has no end positions, so the operands are cut out at the operator's own tokens.
  const bytes = Buffer.from(text);
  const parts: Condition[] = [];
  let depth = 0;
  let from = 1;
  for (const { text: token, start, end } of scanSync(text).tokens) {
    depth += Number(token === "(") - Number(token === ")");
    if (depth === 0 || (depth === 1 && token === operator)) {
      parts.push(conditionOf(bytes.toString("utf8", from, start)));
      from = end;
    }
  }
  return { text, operator, parts };
}

/** The operands of its outermost OR, or else the whole condition. */
export function alternativesIn(source: string): string[] {
  const condition = conditionOf(source);
  return (condition.operator === "OR" ? condition.parts : [condition]).map(({ text }) => text);
}

/** The ways to meet a condition with `usable` terms alone, each a list of terms that must all hold. */
export function* branchesOf(condition: Condition, usable: (term: string) => boolean): Generator<string[]> {
  if (!condition.operator) {
    yield* usable(condition.text) ? [[condition.text]] : [];
  } else if (condition.operator === "OR") {
    for (const part of condition.parts) {
      yield* branchesOf(part, usable);
    }
  } else if (condition.parts.every((part) => !branchesOf(part, usable).next().done)) {
    yield* product(condition.parts, usable);
  }
}

function* product([first, ...rest]: Condition[], usable: (term: string) => boolean): Generator<string[]> {
  if (!first) {
    yield [];
    return;
  }
  for (const tail of product(rest, usable)) {
    for (const head of branchesOf(first, usable)) {
      yield [...head, ...tail];
    }
  }
}

/** The table's own columns that the condition compares with the caller's id or address. */
export function comparedWithCaller(condition: string): { column: string; by: "id" | "email" }[] {
  return nodesOf(parseExpression(condition), "A_Expr")
    .filter(({ name }) => /^(=|@>|<@|&&)$/.test(namesIn(name).at(-1) ?? ""))
    .flatMap(({ lexpr, rexpr }) =>
      [
        [lexpr, rexpr],
        [rexpr, lexpr],
      ].flatMap(([side, other]) => {
        const by = callerIn(other);
        const isDerived = nodesOf(side, "FuncCall").some(({ args = [] }) => args.length > 1);
        const columns = nodesOf(side, "ColumnRef").map(({ fields }) => namesIn(fields));
        return by && !isDerived
          ? columns.flatMap(([column, further]) => (column && !further ? { column, by } : []))
          : [];
      }),
    );
}

function callerIn(tree: unknown): "id" | "email" | undefined {
  const words = [
    ...nodesOf(tree, "FuncCall").map(({ funcname }) => namesIn(funcname).join(".")),
    ...nodesOf(tree, "A_Const").map(({ sval }) => sval?.sval ?? ""),
    ...nodesOf(tree, "ColumnRef").map(({ fields }) => namesIn(fields).at(-1) ?? ""),
  ];
  if (
    words.some((word) => /^(auth\.)?email$/.test(word)) &&
    words.some((word) => /^(auth\.|request\.jwt)/.test(word))
  ) {
    return "email";
  }
  // An app's function that is given the caller's id answers with something else, such as their team's.
  const isAppsOwn = ({ funcname, args }: FuncCall): boolean =>
    !!args && /^(?!auth\.|pg_catalog\.).+\./.test(namesIn(funcname).join("."));
  const looksUp = nodesOf(tree, "RangeVar").length > 0 || nodesOf(tree, "FuncCall").some(isAppsOwn);
  return !looksUp && words.some((word) => /^(auth\.uid|(request\.jwt\.claim\.)?sub)$/.test(word))
    ? "id"
    : undefined;
}
