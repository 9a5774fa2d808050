import { messageOf } from "../../platform/errors.ts";
import type { Project } from "../../projects/projects.ts";
import type { Tree } from "../../projects/tree.ts";
import { DRAFTS, inheritedDraft, saveDraft, unfinishedMessage } from "../record/drafts.ts";
import type { Journal } from "../record/journal.ts";
import type { Outcome } from "../record/outcome.ts";
import type { RunServices } from "../run-services.ts";
import { removeCheckpoints } from "./checkpoints.ts";
import { landedMigrations } from "./own-migrations.ts";

export type ConclusionServices = Pick<RunServices, "telemetry" | "databases" | "records" | "blobs">;

/** `tree` is the run's work so far. */
type Ending = { journal: Journal; project: Project; outcome: Outcome; tree?: Tree };

/** Keeps unfinished work as a draft, brings a hosted preview up to a commit, and stores the final status. */
export async function conclude(
  { journal, project, outcome, tree }: Ending,
  services: ConclusionServices,
): Promise<void> {
  const { record } = journal;
  const report = (what: string) => (error: unknown) =>
    services.telemetry.log("error", what, { runId: record.id, error: journal.redact(messageOf(error)) });
  const hasCheckpoints = record.progress.checkpoints.length > 0;
  const migrations =
    outcome.kind === "committed"
      ? await landedMigrations(project, record, services.databases)
      : record.progress.migrations;
  const end = { migrations, pending: null, checkpoints: [], endedAt: new Date().toISOString() };
  if (outcome.kind !== "stopped") {
    await journal.setStatus("succeeded", end);
  } else {
    const { abort } = outcome;
    // With no tree, a process that died while ending the run may have saved the draft already.
    const saving = tree
      ? saveDraft(project, record, tree, journal.redact)
      : project.repository.readRef(DRAFTS + record.id);
    const draft = await saving.catch(report("A draft could not be saved"));
    const kept = draft ? { draft } : await inheritedDraft(record, services.records);
    const isCancelled = abort.reason === "cancelled";
    const message = unfinishedMessage(abort.message, kept.draft);
    const unfinished = { ...end, ...kept, message, reason: isCancelled ? null : abort.reason };
    await journal.setStatus(isCancelled ? "cancelled" : "failed", unfinished);
  }
  if (hasCheckpoints && journal.isStored) {
    await removeCheckpoints(record, services).catch(report("A run's checkpoints are left for the collector"));
  }
}
