import { describeReport } from "../gates/describe-report.ts";
import type { GateReport, GateResult } from "../gates/report.ts";
import { Refusal } from "../platform/errors.ts";
import { storePictures } from "./gate-pictures.ts";
import type { RunParts } from "./run-parts.ts";
import type { FinishCall } from "./tool-dispatcher.ts";
import type { ToolServices } from "./tools/tool.ts";
import type { Candidate } from "./workspace.ts";

const MAX_IMAGES_FOR_AGENT = 2;

function refusalOf(report: GateReport, toolName: string): Refusal {
  const failed = report.results.filter(({ status }) => status === "failed");
  const images = failed.flatMap(({ faults }) => faults.flatMap(({ image }) => image ?? []));
  return new Refusal(describeReport(report).replaceAll("builder_done", toolName), {
    images: images
      .slice(0, MAX_IMAGES_FOR_AGENT)
      .map((image) => ({ mediaType: "image/jpeg", bytes: Buffer.from(image) })),
    isWorthRepeating: failed.every(({ isNotJudged }) => isNotJudged),
  });
}

/** Runs the gates on the tree that would be committed. A report that doesn't pass is a refusal. */
export async function verify(
  { tree, base }: Candidate,
  call: FinishCall,
  { project, journal, controller }: Pick<RunParts, "project" | "journal" | "controller">,
  { checker, blobs }: Pick<ToolServices, "checker" | "blobs">,
): Promise<GateReport> {
  async function record(result: GateResult): Promise<void> {
    const { gate, status, milliseconds } = result;
    call.span
      .child({ kind: "gate", subject: gate, name: `gate ${gate}`, millisecondsAgo: milliseconds })
      .end(status === "failed" ? status : undefined, { "stagewright.gate.status": status });
    const stored = await storePictures(blobs, journal.record, result);
    const others = journal.record.progress.gates.filter((other) => other.gate !== gate);
    void journal.emit({ type: "gate", ...stored }, { gates: [...others, stored] });
  }

  const { signal } = controller;
  const report = await checker.verify(project, tree, {
    base,
    signal,
    waivers: call.request.waive,
    onResult: record,
  });
  if (!report.passed) {
    throw refusalOf(report, call.toolName);
  }
  return report;
}
