import { setImmediate } from "node:timers/promises";
import type { SearchResult } from "../api/editor.ts";
import { isBinary } from "../projects/stage/text-file.ts";
import type { Tree } from "../projects/tree.ts";

const MAX_MATCHES = 200;
const MAX_FILE_BYTES = 2 ** 20;
const CONTEXT_BEFORE = 30;
const SHOWN_LENGTH = 200;
const LOCKFILE = /(^|\/)(package-lock\.json|[\w-]+\.lock|pnpm-lock\.yaml)$/;

/** The lines that hold this text, in any letter case. */
export async function searchFiles(tree: Tree, text: string, signal: AbortSignal): Promise<SearchResult> {
  const wanted = text.normalize().toLowerCase();
  const matches: SearchResult["matches"] = [];
  for (const [path, bytes] of tree.files) {
    if (signal.aborted || bytes.length > MAX_FILE_BYTES || LOCKFILE.test(path) || isBinary(bytes)) {
      continue;
    }
    await setImmediate();
    for (const [index, line] of (tree.text(path) ?? "").normalize().split("\n").entries()) {
      const column = line.toLowerCase().indexOf(wanted);
      if (column >= 0 && matches.length === MAX_MATCHES) {
        return { matches, truncated: true };
      }
      if (column >= 0) {
        const start = Math.max(0, column - CONTEXT_BEFORE);
        matches.push({ path, line: index + 1, text: line.slice(start, start + SHOWN_LENGTH).trim() });
      }
    }
  }
  return { matches, truncated: false };
}
