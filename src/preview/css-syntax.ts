import { CssSyntaxError, parse } from "postcss";
import type { SourceFault } from "./builder.ts";
import { nestingFault } from "./source-text.ts";

/** postcss's reasons, in words that say what to do. */
function causeOf(reason: string): string {
  if (reason.startsWith("Unclosed ")) {
    return `this ${reason.slice("Unclosed ".length)} is never closed.`;
  }
  return reason.startsWith("Unknown word")
    ? "this text is not a rule or a declaration. The file must hold only CSS."
    : `${reason}.`;
}

/** The first syntax error in a stylesheet, by the parser that Vite uses. Tailwind's at-rules are no error to it. */
export function cssFault(file: string, text: string): SourceFault | undefined {
  const tooDeep = nestingFault(file, text);
  if (tooDeep) {
    return tooDeep;
  }
  try {
    // Otherwise it would read the file that a sourceMappingURL comment names.
    parse(text, { map: { prev: false } });
    return undefined;
  } catch (error) {
    if (!(error instanceof CssSyntaxError)) {
      throw error;
    }
    return { file, line: error.line ?? 1, message: `Syntax error: ${causeOf(error.reason)}` };
  }
}
