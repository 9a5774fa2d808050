import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { messageOf, undefinedIfMissing } from "../errors.ts";
import { log } from "../projects/history.ts";
import { type Project, treeAt } from "../projects/projects.ts";
import { Tree } from "../projects/tree.ts";
import { Stage } from "../stage/stage.ts";
import { inheritedDraft, saveDraft, unfinishedMessage } from "./drafts.ts";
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
  const kept = draft ? { draft } : await inheritedDraft(run, services.records);
  await journal.setStatus("failed", {
    ...end,
    ...kept,
    reason: "interrupted",
    message: unfinishedMessage(INTERRUPTED, kept.draft, migrations),
  });
}

/** Says whether the run can wait in the queue again. The operator may have removed its profile or template. */
async function canStart(run: RunRecord, { profiles, projects }: RunServices): Promise<boolean> {
  return (
    run.status === "queued" &&
    profiles.has(run.spec.profile) &&
    projects.get(run.projectId).then(Boolean, () => false)
  );
}

/** Ends the runs that a dead process left unfinished, and gives those that were still queued. */
export async function recoverRuns(services: RunServices): Promise<RunRecord[]> {
  const queued: RunRecord[] = [];
  const unsalvaged: string[] = [];
  for (const run of await services.records.active()) {
    if (await canStart(run, services)) {
      queued.push(run);
      continue;
    }
    // One run's trouble must not keep the service from starting, or cost it its stage.
    await concludeCutOffRun(run, services).catch((error) => {
      unsalvaged.push(run.id);
      services.telemetry.log("error", "A run could not be recovered, and is tried again at the next start", {
        runId: run.id,
        error: messageOf(error),
      });
    });
  }
  await services.toolServices.databases.settleAll(services.projects);
  const stages = (await readdir(services.stagesDir).catch(undefinedIfMissing)) ?? [];
  for (const id of stages.filter((name) => !unsalvaged.includes(name))) {
    await rm(join(services.stagesDir, id), { recursive: true, force: true }).catch(console.error);
  }
  return queued;
}
