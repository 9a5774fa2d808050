import { sql } from "kysely";
import type { Database } from "../../platform/store/database.ts";
import type { Repository } from "../../projects/repository.ts";
import { DRAFT_NOTE, DRAFTS } from "../../runs/record/drafts.ts";
import type { RunRecords } from "../../runs/record/records.ts";

export async function projectsWithManyUnfinishedRuns(database: Database, most: number): Promise<string[]> {
  const rows = await database
    .selectFrom("runs")
    .select("project_id")
    .where("status", "in", ["failed", "cancelled"])
    .groupBy("project_id")
    .having(sql<number>`count(*)`, ">", most)
    .execute();
  return rows.map((row) => row.project_id);
}

/** Keeps a project's newest drafts, and gives how many it removed. */
export async function removeOldDrafts(
  records: RunRecords,
  projectId: string,
  repository: Repository,
  most: number,
): Promise<number> {
  const drafts = Object.entries(await repository.refs()).filter(([ref]) => ref.startsWith(DRAFTS));
  if (drafts.length <= most || (await records.activeIn(projectId))) {
    return 0;
  }
  const runs = (await records.ofProject(projectId, 2 ** 31 - 1)).filter(({ progress }) => progress.draft);
  const kept = new Set([...new Set(runs.map(({ progress }) => progress.draft))].slice(0, most));
  for (const run of runs.filter(({ progress }) => !kept.has(progress.draft))) {
    const message = run.progress.message?.replace(
      DRAFT_NOTE,
      " Its draft was removed to make room for newer ones.",
    );
    await records.amend(run, { draft: null, message });
  }
  // A run that began meanwhile may have read its draft before it was forgotten.
  if (await records.activeIn(projectId)) {
    return 0;
  }
  const old = drafts.filter(([, commit]) => !kept.has(commit));
  for (const [ref] of old) {
    await repository.removeRef(ref);
  }
  await repository.prune();
  return old.length;
}
