import type { App } from "../preview/app.ts";
import { PreviewError } from "../preview/builder.ts";
import { bundleGate } from "./bundle.ts";
import type { Gate, GateContext, Verdict } from "./gate.ts";
import { importsGate } from "./imports.ts";
import { renderGate } from "./render.ts";
import type { Fault, GateReport, GateResult } from "./report.ts";
import { redactSecrets, secretsGate } from "./secrets.ts";
import { typesGate } from "./types.ts";
import { wiringGate } from "./wiring.ts";

/** In the order of the report. Where two gates fault one line, the earlier says it better. */
const GATES = [wiringGate, importsGate, bundleGate, typesGate, renderGate, secretsGate];
const MAX_FAULTS_KEPT = 200;
const MAX_FAULTS_DESCRIBED = 40;
const MAX_MESSAGE_LENGTH = 900;

/** Compilers and browsers quote source text, which may hold a key. */
function presentable(fault: Fault): Fault {
  const message = redactSecrets(fault.message, "[secret removed]");
  return {
    ...fault,
    message: message.length > MAX_MESSAGE_LENGTH ? `${message.slice(0, MAX_MESSAGE_LENGTH)}…` : message,
  };
}

async function runGate(gate: Gate, app: App, context: GateContext): Promise<GateResult> {
  const started = performance.now();
  const verdict = await gate.check(app, context).catch((error: unknown): Verdict => {
    context.signal.throwIfAborted();
    // A check that couldn't finish proves nothing, so it fails.
    const message =
      error instanceof PreviewError ? error.message : `The ${gate.name} check couldn't finish: ${error}`;
    return { faults: [{ message }] };
  });
  const milliseconds = Math.round(performance.now() - started);
  if ("skipped" in verdict) {
    return { gate: gate.name, status: "skipped", faults: [], note: verdict.skipped, milliseconds };
  }
  const faults = verdict.faults.slice(0, MAX_FAULTS_KEPT).map(presentable);
  return {
    gate: gate.name,
    status: faults.length > 0 ? "failed" : "passed",
    faults,
    note: verdict.note,
    milliseconds,
  };
}

/** Runs every gate at once. It rejects only when the signal aborts. */
export async function runGates(
  app: App,
  { onResult, ...context }: GateContext & { onResult?: (result: GateResult) => void },
): Promise<GateReport> {
  context.signal.throwIfAborted();
  const results = await Promise.all(
    GATES.map(async (gate) => {
      const result = await runGate(gate, app, context);
      context.signal.throwIfAborted();
      onResult?.(result);
      return result;
    }),
  );
  return { passed: results.every(({ status }) => status !== "failed"), results };
}

function describeFault({ file, line, route, message }: Fault): string {
  const place = [route && `route ${route}`, file && (line ? `${file}:${line}` : file)]
    .filter(Boolean)
    .join(", ");
  return `- ${place ? `${place}: ` : ""}${message}`;
}

/** The report as the agent reads it. */
export function describeReport({ passed, results }: GateReport): string {
  const skipped = results
    .filter(({ status }) => status === "skipped")
    .map(({ gate, note }) => `Skipped ${gate}: ${note}`);
  if (passed) {
    const names = results.filter(({ status }) => status === "passed").map(({ gate }) => gate);
    return [`Checks passed: ${names.join(", ")}.`, ...skipped].join("\n");
  }
  const sections: string[] = [];
  const said = new Set<string>();
  for (const { gate, faults } of results) {
    // The compiler repeats what the import check and the bundler found, in other words.
    const isRepeat = (fault: Fault) =>
      said.has(describeFault(fault)) || (gate === "types" && said.has(`${fault.file}:${fault.line}`));
    const fresh = faults.filter((fault) => !isRepeat(fault));
    for (const fault of fresh) {
      said.add(describeFault(fault));
      if (gate === "imports" || gate === "bundle") {
        said.add(`${fault.file}:${fault.line}`);
      }
    }
    if (fresh.length > 0) {
      const more =
        fresh.length > MAX_FAULTS_DESCRIBED ? [`- and ${fresh.length - MAX_FAULTS_DESCRIBED} more`] : [];
      sections.push(
        [`${gate}:`, ...fresh.slice(0, MAX_FAULTS_DESCRIBED).map(describeFault), ...more].join("\n"),
      );
    }
  }
  return [
    "The app is not finished. Fix all of these, then call builder_done again.",
    ...sections,
    ...skipped,
  ].join("\n\n");
}
