import type { SourceFault } from "./builder.ts";
import { lineAt, nestingFault } from "./source-text.ts";

const TOKEN =
  /\/\*[\s\S]*?(?:\*\/|$)|"(?:[^"\\\n]|\\\r?[\s\S])*"|'(?:[^'\\\n]|\\\r?[\s\S])*'|url\([^"'()\s]*\)|\\.|[{}();"'`]|[^\s{}();"'`/\\(]+(?<!url)|\S/g;

/**
 * The first structural error in a stylesheet. CSS parsers skip what they don't understand, and warn of
 * Tailwind's syntax, so neither tells a broken file from a sound one.
 */
export function cssFault(file: string, text: string): SourceFault | undefined {
  const fault = (offset: number, cause: string) => ({
    file,
    line: lineAt(text, offset),
    message: `Syntax error: ${cause}`,
  });
  const open: number[] = [];
  let ruleStart: number | undefined;
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    if (token.startsWith("/*")) {
      if (!token.endsWith("*/")) {
        return fault(index, "this comment is never closed.");
      }
      continue;
    }
    ruleStart ??= index;
    if (token === "{" || token === "(") {
      open.push(index);
    } else if (token === "}" || token === ")") {
      const opener = open.pop();
      if (opener === undefined) {
        return fault(index, `this "${token}" closes nothing.`);
      }
      if (text[opener] !== (token === "}" ? "{" : "(")) {
        return fault(opener, `this "${text[opener]}" is never closed.`);
      }
    } else if (token === '"' || token === "'" || token === "`") {
      return fault(index, `stray ${token}. The file must hold only CSS.`);
    }
    if (open.length === 0 && (token === "}" || token === ";")) {
      ruleStart = undefined;
    }
  }
  const unclosed = open.at(-1);
  if (unclosed !== undefined) {
    return fault(unclosed, `this "${text[unclosed]}" is never closed.`);
  }
  if (ruleStart !== undefined && text[ruleStart] !== "@") {
    return fault(ruleStart, "this text is not a rule. The file must hold only CSS.");
  }
  return nestingFault(file, text);
}
