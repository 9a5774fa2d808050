import { rm } from "node:fs/promises";
import { join } from "node:path";
import { log } from "../projects/history.ts";
import { type Project, treeAt } from "../projects/projects.ts";
import { Tree } from "../projects/tree.ts";
import { Stage } from "../stage/stage.ts";
import { saveDraft, unfinishedMessage } from "./drafts.ts";
import { Journal } from "./journal.ts";
import type { RunRecord } from "./records.ts";
import type { RunServices } from "./run-services.ts";
import { committedMessage } from "./workspace.ts";

export const INTERRUPTED = "The service stopped during the run.";

const COMMITS_TO_SEARCH = 100;

async function salvageDraft(run: RunRecord, project: Project, services: RunServices): Promise<string | null> {
  const onDisk = await Stage.salvage(join(services.stagesDir, run.id));
  if (!onDisk) {
    return null;
  }
  const base = await treeAt(project, run.progress.base);
  const hidden = [...base.files].filter(([path]) => project.policy.isHidden(path));
  return saveDraft(project, run, new Tree([...onDisk.files, ...hidden]), services.redact);
}

async function concludeCutOffRun(run: RunRecord, services: RunServices): Promise<void> {
  const project = await services.projects.get(run.projectId);
  await services.projects.clearStaleLocks(project);
  const journal = new Journal(run, services.events, services.redact, console.error);
  const migrations = await services.toolServices.databases.settle(project, run.id);
  const end = { migrations, pending: null, endedAt: new Date().toISOString() };

  // The process may have died between the commit and the status.
  const head = await project.repository.head();
  const commits = head ? await log(project.repository, head, COMMITS_TO_SEARCH) : [];
  const own = commits.find(({ runId }) => runId === run.id);
  if (own) {
    await journal.setStatus("succeeded", {
      ...end,
      commit: own.sha,
      summary: own.message,
      message: committedMessage(own.sha),
    });
    return;
  }
  const draft = await salvageDraft(run, project, services);
  await journal.setStatus("failed", {
    ...end,
    draft,
    reason: "interrupted",
    message: unfinishedMessage(INTERRUPTED, draft, migrations),
  });
}

/** Ends the runs that a dead process left unfinished, and gives those that were still queued. */
export async function recoverRuns(services: RunServices): Promise<RunRecord[]> {
  const active = await services.records.active();
  // The operator may have removed a profile while the service was down.
  const canStart = ({ status, spec }: RunRecord) =>
    status === "queued" && services.profiles.has(spec.profile);
  for (const run of active.filter((record) => !canStart(record))) {
    await concludeCutOffRun(run, services);
  }
  await services.toolServices.databases.settleAll(services.projects);
  await rm(services.stagesDir, { recursive: true, force: true });
  return active.filter(canStart);
}
