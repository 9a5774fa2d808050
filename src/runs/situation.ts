import type { EarlierRun, Situation } from "./agents/briefing.ts";
import type { RunRecord, RunRecords } from "./records.ts";
import type { Workspace } from "./workspace.ts";

const MAX_EARLIER_RUNS = 10;

// A failure's reason is left out: it would tell the model of the caps.
function recap({ spec, status, progress }: RunRecord): EarlierRun {
  const outcome = progress.plan ? `Planned only: ${progress.plan}` : (progress.summary ?? "Done.");
  return { prompt: spec.prompt, outcome: status === "succeeded" ? outcome : "Not finished." };
}

/** What an agent is told of the project before it starts. */
export async function situationOf(
  run: RunRecord,
  workspace: Workspace,
  records: RunRecords,
): Promise<Situation> {
  const recent = await records.ofProject(run.projectId, MAX_EARLIER_RUNS + 1);
  return {
    prompt: run.spec.prompt,
    isNew: run.spec.kind === "scaffold",
    files: workspace.stage.list(),
    earlierRuns: recent
      .filter(({ id }) => id !== run.id)
      .reverse()
      .map(recap),
    draft: workspace.draft,
  };
}
