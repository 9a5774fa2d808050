import type { Checks } from "../../backend/checks.ts";
import { asHistory, MIGRATIONS, PENDING, sqlFilesIn } from "../../backend/migration-files.ts";
import { describeReport } from "../../gates/describe-report.ts";
import { type GateReport, type GateResult, wasNotJudged } from "../../gates/report.ts";
import { Refusal } from "../../platform/errors.ts";
import type { Template } from "../../projects/templates.ts";
import type { Tree } from "../../projects/tree.ts";
import { storePictures } from "../record/gate-pictures.ts";
import type { RunParts } from "../session/run-parts.ts";
import type { FinishCall } from "../session/tool-dispatcher.ts";
import type { ToolServices } from "../tools/tool.ts";
import type { Candidate } from "./workspace.ts";

const MAX_IMAGES_FOR_AGENT = 2;

function refusalOf(report: GateReport, toolName: string): Refusal {
  const failed = report.results.filter(({ status }) => status === "failed");
  const images = failed.flatMap(({ faults }) => faults.flatMap(({ image }) => image ?? []));
  return new Refusal(describeReport(report, toolName), {
    images: images
      .slice(0, MAX_IMAGES_FOR_AGENT)
      .map((image) => ({ mediaType: "image/jpeg", bytes: Buffer.from(image) })),
    isWorthRepeating: wasNotJudged(report),
  });
}

/**
 * An imported app's types may name what its migrations lack. What breaks only because a migration had them written
 * anew is an old fault, so the base gets the types of its own migrations.
 */
async function comparableBase(
  { tree, base }: Candidate,
  { isImported, databaseTypes }: Template,
  checks: Checks,
): Promise<Tree | undefined> {
  if (
    !isImported ||
    !base?.files.has(databaseTypes) ||
    base.text(databaseTypes) === tree.text(databaseTypes)
  ) {
    return base;
  }
  const { types } = await checks.replay(
    asHistory([MIGRATIONS, PENDING].flatMap((folder) => sqlFilesIn(base, folder))),
  );
  return types ? base.with({ [databaseTypes]: types }) : base;
}

/** Runs the gates on the tree that would be committed. A report that doesn't pass is a refusal. */
export async function verify(
  candidate: Candidate,
  call: FinishCall,
  { project, journal, controller }: Pick<RunParts, "project" | "journal" | "controller">,
  {
    checker,
    commitChecks,
    blobs,
    databases,
  }: Pick<ToolServices, "checker" | "commitChecks" | "blobs" | "databases">,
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
  const report = await checker.verify(project, candidate.tree, {
    base: await comparableBase(candidate, project.template, databases.checks.of(project.accountId)),
    earlier: candidate.base && (await commitChecks.mapOf(project.id)),
    isApproved: journal.record.spec.supervised,
    signal,
    waivers: call.request.waive,
    stopsAtSourceFaults: true,
    onResult: record,
  });
  if (!report.passed) {
    throw refusalOf(report, call.toolName);
  }
  return report;
}
