import { posix } from "node:path";
import { type Loader, stop, type TransformFailure, transform } from "esbuild";
import { untilAborted } from "../platform/until-aborted.ts";
import { cssFault } from "../preview/css-syntax.ts";
import { lineAt, nestingFault } from "../preview/source-text.ts";
import type { Fault } from "./report.ts";

const DEADLINE_MS = 5000;
const MAX_FAULTS = 5;
const LOADERS: Record<string, Loader> = {
  ".ts": "ts",
  ".mts": "ts",
  ".tsx": "tsx",
  ".js": "jsx",
  ".mjs": "jsx",
  ".jsx": "jsx",
  ".css": "css",
  ".json": "json",
};

/** esbuild parses in a process of its own, so input that overwhelms it can't hurt the service. */
async function parseFaults(file: string, text: string, loader: Loader, mayRetry = true): Promise<Fault[]> {
  const deadline = AbortSignal.timeout(DEADLINE_MS);
  try {
    await untilAborted(transform(text, { loader, logLevel: "silent" }), deadline);
    return [];
  } catch (error) {
    const located = (error as Partial<TransformFailure>).errors?.filter(({ location }) => location) ?? [];
    if (located.length > 0) {
      return located
        .slice(0, MAX_FAULTS)
        .map(({ text, location }) => ({ file, line: location?.line, message: `Syntax error: ${text}` }));
    }
    // It is stuck or dead, perhaps from another caller's file. The next call starts a new one.
    await stop();
    if (mayRetry && !deadline.aborted) {
      return parseFaults(file, text, loader, false);
    }
    return [{ file, line: 1, message: "This file is too deeply nested to parse. Flatten it." }];
  }
}

/** The syntax errors of a TypeScript, JavaScript, CSS or JSON file. Other kinds of file have none. */
export async function syntaxFaults(path: string, text: string): Promise<Fault[]> {
  const loader = LOADERS[posix.extname(path).toLowerCase()];
  if (!loader) {
    return [];
  }
  const source = text.replace(/^\uFEFF/, "");
  const simple = loader === "css" ? cssFault(path, source) : nestingFault(path, source);
  const faults = simple || loader === "css" ? [simple ?? []].flat() : await parseFaults(path, source, loader);

  // Fences in pairs parse as template literals, so one at either end is a fault even without an error.
  const fence = source.search(/^```/m);
  const trimmed = source.trim();
  if (fence !== -1 && (faults.length > 0 || trimmed.startsWith("```") || trimmed.endsWith("\n```"))) {
    const line = lineAt(source, fence);
    const message =
      "Syntax error: a Markdown fence (```). The file must hold only code, with no fence or chat text.";
    return [...faults.filter((fault) => (fault.line ?? 0) < line), { file: path, line, message }];
  }
  return faults;
}
