import { rm } from "node:fs/promises";
import { join } from "node:path";
import { verificationOf } from "../../api/gaps.ts";
import { messageOf, RunAbort } from "../../platform/errors.ts";
import { log } from "../../projects/history.ts";
import { type Project, treeAt } from "../../projects/projects.ts";
import { Stage } from "../../projects/stage/stage.ts";
import { Tree } from "../../projects/tree.ts";
import { type CheckpointServices, loadCheckpoint } from "../life/checkpoints.ts";
import { type ConclusionServices, conclude } from "../life/conclusion.ts";
import { Journal, type JournalServices } from "../record/journal.ts";
import { INTERRUPTED } from "../record/lease.ts";
import { type Outcome, progressOf, recordedSuccess } from "../record/outcome.ts";
import type { RunRecord } from "../record/records.ts";
import { redactorFor } from "../record/redaction.ts";
import type { RunServices } from "../run-services.ts";

export type RecoveryServices = CheckpointServices &
  ConclusionServices &
  JournalServices &
  Pick<RunServices, "stagesDir" | "profiles" | "secretsOf" | "redact">;

const COMMITS_TO_SEARCH = 100;
// A run that itself kills its process must not take down one node after another.
const MAX_DEATHS = 3;

/** The stage that a dead process left on this machine, or else the last checkpoint. */
async function workSoFar(
  journal: Journal,
  project: Project,
  services: CheckpointServices & Pick<RunServices, "stagesDir">,
): Promise<Tree | undefined> {
  const { record } = journal;
  const onDisk = await Stage.salvage(join(services.stagesDir, record.id));
  if (onDisk) {
    const base = await treeAt(project, record.progress.base);
    return new Tree([...onDisk.files, ...[...base.files].filter(([path]) => project.policy.isHidden(path))]);
  }
  const checkpoint = await loadCheckpoint(record, project, services);
  if (checkpoint) {
    await journal.update({ base: checkpoint.state.base });
  }
  return checkpoint?.tree;
}

/** The process may have died between the commit and the status, or in the middle of a call. */
async function catchUpWithFacts(
  journal: Journal,
  project: Project,
  { events }: Pick<RunServices, "events">,
): Promise<void> {
  const { id, progress } = journal.record;
  const head = await project.repository.head();
  const commits = head ? await log(project.repository, head, COMMITS_TO_SEARCH) : [];
  const own = commits.find(({ runId }) => runId === id);
  if (own && !progress.commit) {
    await journal.update(
      progressOf({
        kind: "committed",
        commit: own.sha,
        summary: own.message,
        coverage: progress.gates.find(({ coverage }) => coverage)?.coverage ?? null,
        ...verificationOf(journal.record.progress.gates),
      }),
    );
  }
  for (const { callId, name } of await events.openCalls(id)) {
    await journal.emit({
      type: "tool_result",
      callId,
      name,
      outcome: "stopped",
      isError: true,
      changed: false,
      text: INTERRUPTED,
    });
  }
}

function canResume(
  { spec, progress, attempt }: RunRecord,
  { profiles }: Pick<RunServices, "profiles">,
): boolean {
  // A run that was under way before its first claim is from a release that saved no checkpoints.
  const hasHistory = attempt > 1;
  return (
    spec.agent === "builtin" &&
    hasHistory &&
    !recordedSuccess(progress) &&
    progress.deaths < MAX_DEATHS &&
    profiles.has(spec.profile)
  );
}

/**
 * Deals with a claimed run that no process is working on. With `abort` it ends. Otherwise a built-in
 * run goes back to the queue, and any other ends as interrupted. Gives the run as it is then.
 */
export async function recover(
  claimed: RunRecord,
  project: Project,
  services: RecoveryServices,
  abort?: RunAbort,
): Promise<RunRecord> {
  const redact = redactorFor(await services.secretsOf(project).load(), services.redact);
  let failure: unknown;
  const journal = new Journal(claimed, services, redact, (error) => {
    failure = error;
  });
  if (claimed.status !== "queued") {
    await project.repository.clearStaleLocks();
    await catchUpWithFacts(journal, project, services);
  }
  if (!abort && canResume(journal.record, services)) {
    await journal.setStatus("queued", { pending: null, deaths: claimed.progress.deaths + 1 });
  } else {
    const tree = await workSoFar(journal, project, services);
    const stopped: Outcome = { kind: "stopped", abort: abort ?? new RunAbort("interrupted", INTERRUPTED) };
    const outcome = recordedSuccess(journal.record.progress) ?? stopped;
    await conclude({ journal, project, tree, outcome }, services);
  }
  if (!journal.isStored && !journal.isLost) {
    throw new Error(`Run ${claimed.id} could not be stored: ${messageOf(failure)}`);
  }
  await rm(join(services.stagesDir, claimed.id), { recursive: true, force: true, maxRetries: 3 });
  return journal.record;
}
