import type { Recipe } from "../../projects/templates.ts";
import type { Tree } from "../../projects/tree.ts";
import { MAX_FRAMES } from "../browser-frames.ts";
import type { SourceFault } from "../builder.ts";
import { lineAt } from "../source-text.ts";
import { APP_DIR, type Outcome } from "./app-runner.ts";

const TAIL_LENGTH = 800;
const FRAME = /^\s+at (?:async )?(?:(\S.*?) \()?(\S+?):(\d+):(\d+)\)?(?: \{)?$/;

export type Paths = { has(path: string): boolean };

/** Tools put all manner of roots before a path, so the longest ending that is one of the app's counts. */
export function projectFile(written: string, paths: Paths): string | undefined {
  let decoded = written;
  try {
    decoded = decodeURIComponent(written);
  } catch {
    // A percent sign is then part of the name.
  }
  // The fast path names its sources app:src/App.tsx.
  const names = decoded.split(/\/|(?<=\bapp):/).slice(-40);
  const endings = names.includes("node_modules") ? [] : names.map((_, index) => names.slice(index).join("/"));
  return endings.find((path) => paths.has(path));
}

/** Text from a server or a build, with only those stack frames that are in the app's files. */
export function ownFrames(text: string, paths: Paths): { stack: string; file?: string; line?: number } {
  const places: { file: string; line: number }[] = [];
  const lines = text.split("\n").flatMap((line) => {
    const [, name = "<anonymous>", path = "", row, column] = FRAME.exec(line.slice(0, 500)) ?? [];
    const file = projectFile(path, paths);
    if (file && places.length < MAX_FRAMES) {
      places.push({ file, line: Number(row) });
      return [`    at ${name} (${file}:${row}:${column})`];
    }
    return /^\s+(at |digest: )|^\s*\}$/.test(line) ? [] : [line.replaceAll(`${APP_DIR}/`, "")];
  });
  return { stack: lines.join("\n").trim(), ...places[0] };
}

export function limitReached(
  { stoppedBy }: Pick<Outcome, "stoppedBy">,
  memoryMb: number,
): string | undefined {
  if (stoppedBy === "memory") {
    return `used more than ${memoryMb} MB of memory`;
  }
  return stoppedBy === "processes" ? "started too many processes" : undefined;
}

/** What a command's output says went wrong. A failure that no pattern explains is reported by its last words. */
export function outputFaults(
  step: "build" | "check",
  recipe: Recipe,
  outcome: Outcome,
  tree: Tree,
): SourceFault[] {
  const paths = tree.files;
  const { buildSeconds, buildMemoryMb } = recipe.limits;
  if (outcome.stoppedBy) {
    const excess = limitReached(outcome, buildMemoryMb) ?? `took more than ${buildSeconds} s`;
    return [
      {
        message: `The ${step} ${excess} and was stopped. Look for an endless loop in code that runs on import.`,
      },
    ];
  }
  if (outcome.code === 0) {
    return [];
  }
  const matches = recipe[step].faults
    .map((pattern) => [...outcome.output.matchAll(new RegExp(pattern, "gm"))])
    .find((found) => found.length > 0);
  const faults = (matches ?? []).map(
    ({ groups: { file = "", line, message = "", detail = "", json } = {} }) => {
      const { stack, ...thrownAt } = ownFrames(`${json ? unquoted(json) : message}\n${detail}`, paths);
      const own = projectFile(file, paths);
      return own
        ? { file: own, line: Number(line) || undefined, message: stack }
        : { ...thrownAt, message: stack };
    },
  );
  if (faults.length > 0) {
    return [
      ...new Map(faults.map((fault) => [JSON.stringify(fault), inItsStylesheet(fault, tree)])).values(),
    ];
  }
  const { stack, ...place } = ownFrames(outcome.output, paths);
  return [{ ...place, cause: "unexplained", message: `The ${step} failed:\n${stack.slice(-TAIL_LENGTH)}` }];
}

/** Tailwind blames the stylesheet that it started from, and quotes what it found in an imported one. */
function inItsStylesheet(fault: SourceFault, tree: Tree): SourceFault {
  const subject = fault.file?.endsWith(".css") && /[`']([^`']+)[`']/.exec(fault.message)?.[1];
  const file =
    subject && [...tree.files].find(([path, bytes]) => path.endsWith(".css") && bytes.includes(subject))?.[0];
  if (!subject || !file || (file === fault.file && fault.line)) {
    return fault;
  }
  const text = tree.text(file) ?? "";
  return {
    file,
    line: lineAt(text, text.indexOf(subject)),
    message: fault.message.replace(/\S+\.css:\d+:\d+: /, ""),
  };
}

function unquoted(json: string): string {
  try {
    return String(JSON.parse(json));
  } catch {
    return json;
  }
}
