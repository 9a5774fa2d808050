// The code of a map's version that a change of scripts bears on: the very stretches where it can tell, or whole files.
import { type Hunk, lineOf, type Spans, WHOLE_FILE } from "../../browser/spans.ts";
import { lineAt } from "../../preview/source-text.ts";
import type { Tree } from "../../projects/tree.ts";
import { hunksOf, REWRITTEN } from "./hunks.ts";

const IMPORT = /^import\s(?:([^;'"]*?)\sfrom\s*)?["']([^"']+)["'];?/gm;

/** The lines that hold imports, and for each name that they bind, what it stands for. */
function importsIn(text: string): { lines: Set<number>; names: Map<string, string> } {
  const [lines, names] = [new Set<number>(), new Map<string, string>()];
  for (const { 0: statement, 1: clause, 2: source, index } of text.matchAll(IMPORT)) {
    const first = lineAt(text, index);
    for (const offset of statement.split("\n").keys()) {
      lines.add(first + offset);
    }
    for (const binding of clause?.match(/[\w$*]+(\s+as\s+[\w$]+)?/g) ?? [`"${source}"`]) {
      names.set(binding.split(/\s+/).at(-1) as string, `${binding} ${source}`);
    }
  }
  return { lines, names };
}

/** A name that is newly imported, or no longer, changes only the code that uses it, and that has its own hunk. */
function withoutImports(hunks: Hunk[], before: string, after: string): Hunk[] {
  const [old, now] = [importsIn(before), importsIn(after)];
  const isSame = (name: string) =>
    old.names.get(name) === now.names.get(name) ||
    (!name.startsWith('"') && old.names.has(name) !== now.names.has(name));
  const isOfImports = ([start, end]: Hunk["from"], { lines }: typeof old) =>
    start === end ||
    Array.from({ length: lineOf(end - 1) - lineOf(start) + 1 }).every((_, step) =>
      lines.has(lineOf(start) + step),
    );
  const isImport = (hunk: Hunk) =>
    hunk !== REWRITTEN && isOfImports(hunk.from, old) && isOfImports(hunk.to, now);
  return [...old.names.keys(), ...now.names.keys()].every(isSame)
    ? hunks.filter((hunk) => !isImport(hunk))
    : hunks;
}

type Versions = {
  /** The map's version, if it is at hand. */
  before?: Tree;
  after: Tree;
  /** What lies inside functions in the map's version. */
  functions: Spans;
  /** These files, and those that read a value of theirs. */
  withUsers(files: string[]): string[];
};

/** Only what runs inside a function leaves a trace. So any other change stands for its file and that file's users. */
export function changedCode(
  scripts: string[],
  { before, after, functions, withUsers }: Versions,
): { spans: Spans; edits: Record<string, Hunk[]> } {
  const edits: Record<string, Hunk[]> = {};
  const narrow: Spans = {};
  for (const file of scripts) {
    const [old, now] = [before?.text(file), after.text(file)];
    edits[file] = old === undefined || now === undefined ? [REWRITTEN] : hunksOf(old, now);
    const spans = withoutImports(edits[file], old ?? "", now ?? "").map(({ from }) => from);
    if (spans.every(([start, end]) => functions[file]?.some((all) => all[0] < start && end < all[1]))) {
      narrow[file] = spans;
    }
  }
  const wholly = (files: string[]): Spans =>
    Object.fromEntries(withUsers(files).map((file) => [file, [WHOLE_FILE]]));
  const { added = [], altered = [] } = Object.groupBy(
    scripts.filter((file) => !Object.hasOwn(narrow, file)),
    (file) => (before && !before.files.has(file) ? "added" : "altered"),
  );
  return { edits, spans: { ...wholly(added), ...narrow, ...wholly(altered) } };
}
