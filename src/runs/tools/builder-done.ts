import { z } from "zod";
import type { GateResult } from "../../gates/report.ts";
import { describeReport, runGates } from "../../gates/run-gates.ts";
import { Refusal } from "../../platform/errors.ts";
import { projectApp } from "../../preview/project-app.ts";
import { defineTool, type ToolContext, type ToolReply } from "./tool.ts";

function recordGate(result: GateResult, { span, reportGate }: ToolContext): void {
  const { gate, status, milliseconds } = result;
  const gateSpan = span.child({
    kind: "gate",
    subject: gate,
    name: `gate ${gate}`,
    millisecondsAgo: milliseconds,
  });
  gateSpan.end(status === "failed" ? status : undefined, { "stagewright.gate.status": status });
  reportGate(result);
}

async function verifyAndCommit(summary: string, context: ToolContext): Promise<ToolReply> {
  const { landing, stage, project, previews, signal } = context;
  const base = await landing.catchUp();
  const { tree } = stage;
  const hasHistory = (await project.repository.head()) !== null;
  if (hasHistory && tree.changesSince(base).length === 0) {
    landing.finish({ summary });
    return { text: "Nothing changed, so there is no commit. The run is over." };
  }

  const app = await context.appFor(project, tree);
  const report = await runGates(app, {
    base: hasHistory ? projectApp(project, base).tree : undefined,
    previews,
    signal,
    onResult: (result) => recordGate(result, context),
  });
  if (!report.passed) {
    throw new Refusal(describeReport(report));
  }
  const commit = await landing.commit(tree, summary);
  // Main moved while the gates ran, and what is committed must be what was checked.
  if (!commit) {
    return verifyAndCommit(summary, context);
  }
  return { text: `${describeReport(report)}\nCommitted as ${commit}. The run is over.` };
}

export const builderDone = defineTool({
  name: "builder_done",
  description:
    "Finish. Checks the wiring, imports, types and bundle, renders every route in a browser, and commits if all is well. Otherwise it lists every fault: fix them all and call it again. Nothing is saved until it passes.",
  input: z.object({
    summary: z
      .string()
      .trim()
      .min(1)
      .max(20_000)
      .describe("For the user and the commit: one short line on what changed, then anything worth knowing"),
  }),
  exclusive: true,
  finishes: true,
  async run({ summary }, context) {
    if (context.spec.mode === "plan") {
      context.landing.finish({ plan: summary });
      return { text: "The plan was delivered. The run is over." };
    }
    return verifyAndCommit(summary, context);
  },
});
