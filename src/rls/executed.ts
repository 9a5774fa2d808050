import { type Node, parsePlPgSQLSync } from "libpg-query";
import type { Catalog } from "./catalog/catalog.ts";
import type { Migration } from "./replay/migration.ts";
import { parses, splitStatements } from "./sql/statements.ts";
import { namesIn, nodesOf, valuesAt } from "./sql/tree.ts";

export interface Executed {
  nodes: Node[];
  /** Expressions that build a statement at run time. */
  dynamic: string[];
}

/** The migration's statements, with those in its DO blocks and in the functions it calls, in every branch. */
export function executedBy(migration: Migration, catalog: Catalog): Executed {
  const executed: Executed = { nodes: [], dynamic: [] };
  const definitions = new Map(catalog.routines.map(({ name, definition }) => [name, definition]));
  for (const { node, text } of migration.statements) {
    if ("CreateFunctionStmt" in node) {
      definitions.set(namesIn(node.CreateFunctionStmt.funcname).at(-1) ?? "", text);
    }
  }
  const pending = [...migration.statements];
  const enter = (code: string): void => {
    const body = bodyOf(code);
    executed.dynamic.push(...body.dynamic);
    pending.push(...body.queries.filter(parses).flatMap(splitStatements));
  };
  for (const { node, text } of pending) {
    if ("DoStmt" in node) {
      enter(text);
    } else if (!("CreateFunctionStmt" in node || "RuleStmt" in node)) {
      executed.nodes.push(node);
    }
    const calls =
      "CallStmt" in node ? [node.CallStmt.funccall] : "SelectStmt" in node ? nodesOf(node, "FuncCall") : [];
    for (const name of calls.map((call) => namesIn(call?.funcname).at(-1) ?? "")) {
      const definition = definitions.get(name);
      if (definition && definitions.delete(name)) {
        enter(definition);
      }
    }
  }
  return executed;
}

function bodyOf(code: string): { queries: string[]; dynamic: string[] } {
  const queriesIn = (tree: unknown): string[] =>
    valuesAt(tree, "query").filter((text) => typeof text === "string");
  if (/language\s+'?sql\b/i.test(code)) {
    return { queries: namesIn(splitStatements(code)), dynamic: [] };
  }
  try {
    const tree = parsePlPgSQLSync(code);
    const buildsSql = valuesAt(tree, "PLpgSQL_stmt_dynexecute").length > 0;
    const built = buildsSql ? queriesIn(tree).map(withPlaceholders) : [];
    return {
      queries: [...queriesIn(tree), ...built.filter(isPlain)],
      dynamic: built.filter((text) => !isPlain(text)),
    };
  } catch {
    // This parser has no catalog and can fail on a user's types. The text is then searched instead.
    return { queries: [], dynamic: code.split(/;|\b(?:begin|then|loop|else)\b/i) };
  }
}

/** The text that an expression builds, with `%s` for each part that is only known at run time. */
function withPlaceholders(expression: string): string {
  const strings = [...expression.matchAll(/'((?:[^']|'')*)'|\$(\w*)\$(.*?)\$\2\$/gs)];
  const parts = strings.map((match) => match[3] ?? match[1]?.replaceAll("''", "'") ?? "");
  return expression.includes("||") ? `${parts.join("%s")}%s` : (parts[0] ?? "");
}

function isPlain(sql: string): boolean {
  return parses(sql) && !sql.includes("%");
}
