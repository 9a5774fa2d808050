import { text } from "node:stream/consumers";
import type { SourceFault } from "../../preview/builder.ts";
import { type Deno, withProjectPaths } from "./deno.ts";
import { SHIMS } from "./imports.ts";
import type { FunctionSource } from "./sources.ts";

const LIMITS = { memoryMb: 2048, timeoutMs: 300_000 };
const PLACE = /\bat (?<file>[^\s:]+):(?<line>\d+):\d+/;
/** A value with no declared type runs as well. Turning `noImplicitAny` off would make each `[]` a `never[]`. */
const UNDECLARED = /^TS70\d\d /;

function faultOf(report: string, entry: string): SourceFault {
  const { file = entry, line } = PLACE.exec(report)?.groups ?? {};
  // The indented lines go on with the explanation, up to the quoted source and its marker.
  const lines = report.split("\n");
  const marker = lines.findIndex((text) => /^\s*[~^]+\s*$/.test(text));
  const said = lines.slice(0, Math.min(4, Math.max(1, marker - 1))).join("\n");
  return {
    file,
    line: line ? Number(line) : undefined,
    message: said.replace(/^(TS\d+ \[ERROR\]|error): /, ""),
  };
}

/** What `deno check` finds. It runs none of the function's code. */
export async function checkTypes(
  deno: Deno,
  source: FunctionSource,
  signal: AbortSignal,
): Promise<SourceFault[]> {
  const running = await deno.spawn(source, ["check", SHIMS.globals, source.entry], {
    ...LIMITS,
    env: {},
    signal,
  });
  const [errors, , exit] = await Promise.all([text(running.stderr), text(running.stdout), running.exited]);
  signal.throwIfAborted();
  if (exit.stoppedBy) {
    throw new Error(`Deno's type check of ${source.name} was stopped (${exit.stoppedBy}).`);
  }
  const reports = withProjectPaths(errors).split(/^(?=TS\d+ \[ERROR\]|error: )/m);
  const typeErrors = reports.filter((report) => report.startsWith("TS"));
  return exit.code === 0
    ? []
    : (typeErrors.length > 0 ? typeErrors : reports.slice(-1))
        .filter((report) => !UNDECLARED.test(report))
        .map((report) => faultOf(report, source.entry));
}
