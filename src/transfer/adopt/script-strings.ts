// The strings that a script puts together, read without running it. Babel's parser throws where a native one could crash.
import { parse } from "@babel/parser";
import type { Node } from "@babel/types";

/** Known text, or the source of an expression whose value isn't known. */
export type Piece = { text: string } | { source: string };

const OUTSIDE_SCRIPTS = /(?<=^|<\/script>)[\s\S]*?(<script\b[^>]*>|$)|<\/script>/g;

export class Script {
  readonly text: string;
  /** Each node with its parent, the outer ones first. None if the file doesn't parse. */
  readonly nodes: { node: Node; parent: Node | undefined }[] = [];
  readonly #constants = new Map<string, Node | undefined>();

  constructor(path: string, text: string) {
    this.text = text;
    const isMarkup = /\.(vue|svelte)$/.test(path);
    const code = isMarkup ? text.replace(OUTSIDE_SCRIPTS, (markup) => markup.replace(/[^\n]/g, " ")) : text;
    try {
      const plugins = ["typescript" as const, ...(isMarkup || /\.m?ts$/.test(path) ? [] : ["jsx" as const])];
      const { program } = parse(code, {
        sourceType: "module",
        errorRecovery: true,
        plugins,
        attachComment: false,
      });
      this.nodes.push({ node: program, parent: undefined });
    } catch {
      return;
    }
    for (const { node } of this.nodes) {
      for (const child of Object.values(node).flat()) {
        this.nodes.push(...(typeof child?.type === "string" ? [{ node: child, parent: node }] : []));
      }
      if (node.type === "VariableDeclarator" && node.id.type === "Identifier") {
        // A name that is declared twice could be either.
        this.#constants.set(
          node.id.name,
          this.#constants.has(node.id.name) ? undefined : (node.init ?? undefined),
        );
      }
    }
  }

  sourceOf({ start, end }: Node): string {
    return this.text.slice(start ?? 0, end ?? 0);
  }

  /** What a constant was given, or else the expression itself. */
  resolved(given: Node | undefined): Node | undefined {
    const named = bare(given);
    return (named?.type === "Identifier" && bare(this.#constants.get(named.name))) || named;
  }

  /** Undefined for what is no string, template or sum. */
  piecesOf(node: Node): Piece[] | undefined {
    if (node.type === "StringLiteral") {
      return [{ text: node.value }];
    }
    const inner = (part: Node): Piece[] =>
      (part.type === "BinaryExpression" && node.type === "TemplateLiteral"
        ? undefined
        : this.piecesOf(part)) ?? [{ source: this.sourceOf(part) }];
    if (node.type === "TemplateLiteral") {
      return node.quasis.flatMap(({ value }, place) => {
        const next = node.expressions[place];
        return [{ text: value.cooked ?? "" }, ...(next ? inner(next) : [])];
      });
    }
    const terms: Node[] = [];
    let left: Node = node;
    for (; left.type === "BinaryExpression" && left.operator === "+"; left = left.left) {
      terms.push(left.right);
    }
    const whole = (part: Node) =>
      part.type === "BinaryExpression" ? [{ source: this.sourceOf(part) }] : inner(part);
    return terms.length > 0 ? [left, ...terms.reverse()].flatMap(whole) : undefined;
  }
}

function bare(node: Node | undefined): Node | undefined {
  return node?.type === "TSAsExpression" || node?.type === "TSNonNullExpression"
    ? bare(node.expression)
    : node;
}
