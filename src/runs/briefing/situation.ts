import { hasEnded } from "../../api/events.ts";
import type { Stage } from "../../projects/stage/stage.ts";
import type { Template } from "../../projects/templates.ts";
import type { EarlierRun, Situation } from "../agents/briefing.ts";
import type { RunRecord, RunRecords } from "../record/records.ts";
import { digestOf } from "./project-digest.ts";

const MAX_EARLIER_RUNS = 10;

// A failure's reason is left out: it would tell the model of the caps.
function recap({ spec, status, progress }: RunRecord, isWhole: boolean): EarlierRun {
  const outcome = progress.plan ? `Planned only: ${progress.plan}` : (progress.summary ?? "Done.");
  return { prompt: spec.prompt, outcome: status === "succeeded" ? outcome : "Not finished.", isWhole };
}

/** What the user said after the prompt. */
export function usersWords({ progress }: RunRecord): string[] {
  return [...progress.answers, ...progress.messages];
}

/** What an agent is told of the project before it starts. */
export async function situationOf(
  run: RunRecord,
  workspace: { stage: Stage; draft: Situation["draft"] },
  template: Template,
  records: RunRecords,
): Promise<Situation> {
  // Read before any wait, since an external agent's first call runs meanwhile.
  const { tree } = workspace.stage;
  const files = workspace.stage.list();
  const recent = await records.ofProject(run.projectId, MAX_EARLIER_RUNS + 1);
  const said: string[] = [];
  for (let id = run.spec.continues; id; ) {
    const earlier = recent.find((other) => other.id === id);
    said.unshift(...(earlier ? usersWords(earlier) : []));
    id = earlier?.spec.continues ?? null;
  }
  const plan = recent.find(({ progress }) => progress.plan || progress.commit)?.progress.plan;
  // The request to build a plan holds that plan itself.
  const openPlan = plan && !run.spec.prompt.includes(plan.trim()) ? plan : undefined;
  return {
    prompt: run.spec.prompt,
    isNew: run.spec.kind === "scaffold",
    files,
    digest: digestOf(run.spec.prompt, files, tree, template),
    locked: workspace.stage.locks.paths,
    said,
    earlierRuns: recent
      .filter(({ status }) => hasEnded(status))
      .reverse()
      .map((earlier) => recap(earlier, earlier.progress.plan === openPlan)),
    draft: workspace.draft,
  };
}
