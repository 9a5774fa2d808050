const MAX_BRANCHES = 64;

/**
 * The ways to meet a condition, each a list of terms that must all hold. The text must be as Postgres prints
 * it, with every AND and OR in parentheses of its own.
 */
export function branchesOf(condition: string): string[][] {
  const text = condition.trim();
  for (const operator of ["OR", "AND"]) {
    const parts = operandsOf(text, ` ${operator} `).map(branchesOf);
    if (parts.length > 0) {
      const join = (left: string[][], right: string[][]): string[][] =>
        left.flatMap((first) => right.map((second) => [...first, ...second])).slice(0, MAX_BRANCHES);
      return operator === "OR" ? parts.flat() : parts.reduce(join);
    }
  }
  return [[text]];
}

/** The operands of `(a OR b OR c)`, or none if the text is something else. */
function operandsOf(text: string, operator: string): string[] {
  if (!text.startsWith("(") || /^\(\s*(SELECT|WITH)\b/.test(text)) {
    return [];
  }
  const masked = text.replace(/'[^']*'|"[^"]*"/g, (quoted) => "_".repeat(quoted.length));
  const operands: string[] = [];
  let depth = 0;
  let start = 1;
  for (let at = 0; at < masked.length - 1; at++) {
    depth += Number(masked[at] === "(") - Number(masked[at] === ")");
    if (depth === 0) {
      return [];
    }
    if (depth === 1 && masked.startsWith(operator, at)) {
      operands.push(text.slice(start, at));
      start = at + operator.length;
    }
  }
  return operands.length > 0 ? [...operands, text.slice(start, -1)] : [];
}
