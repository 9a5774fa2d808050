import type { GateReport, GateResult } from "../gates/report.ts";
import { describeReport, runGates } from "../gates/run-gates.ts";
import { Refusal } from "../platform/errors.ts";
import type { Span } from "../platform/telemetry/span.ts";
import { projectApp } from "../preview/project-app.ts";
import type { Journal } from "./journal.ts";
import type { RunParts } from "./run-parts.ts";
import type { FinishCall } from "./tool-dispatcher.ts";
import type { ToolServices } from "./tools/tool.ts";
import type { Candidate } from "./workspace.ts";

function recordGate(result: GateResult, span: Span, journal: Journal): void {
  const { gate, status, milliseconds } = result;
  span
    .child({ kind: "gate", subject: gate, name: `gate ${gate}`, millisecondsAgo: milliseconds })
    .end(status === "failed" ? status : undefined, { "stagewright.gate.status": status });
  const others = journal.record.progress.gates.filter((other) => other.gate !== gate);
  void journal.emit({ type: "gate", ...result }, { gates: [...others, result] });
}

/** Runs the gates on the tree that would be committed. A report that doesn't pass is a refusal. */
export async function verify(
  { tree, base }: Candidate,
  call: FinishCall,
  { project, journal, controller }: Pick<RunParts, "project" | "journal" | "controller">,
  { appFor, previews }: Pick<ToolServices, "appFor" | "previews">,
): Promise<GateReport> {
  const report = await runGates(await appFor(project, tree), {
    base: base && projectApp(project, base).tree,
    previews,
    signal: controller.signal,
    onResult: (result) => recordGate(result, call.span, journal),
  });
  if (!report.passed) {
    throw new Refusal(describeReport(report).replaceAll("builder_done", call.toolName));
  }
  return report;
}
