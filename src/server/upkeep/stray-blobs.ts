import { SNAPSHOTS } from "../../backend/environments/snapshots.ts";
import type { Database } from "../../platform/store/database.ts";
import type { Store } from "../../platform/store/store.ts";
import { IS_ACTIVE, isUuid } from "../../platform/store/tables.ts";
import { PACKS } from "../../projects/repository-record.ts";
import { CHECKPOINTS } from "../../runs/life/checkpoints.ts";

// A blob is stored before the row that names it, so a young one may be about to be named.
const GRACE_MS = 6 * 60 * 60_000;

/** By folder, what a project still needs there. Nothing for a project that the database doesn't know. */
async function neededBy(database: Database, id: string): Promise<Map<string, string[]> | undefined> {
  const row = await database
    .selectFrom("projects")
    .leftJoin("repositories", "repositories.project_id", "projects.id")
    .select("packs")
    .select((query) =>
      query
        .selectFrom("runs")
        .select("id")
        .where("project_id", "=", id)
        .where(IS_ACTIVE)
        .where("awaits_turn", "=", false)
        .as("runId"),
    )
    .where("projects.id", "=", id)
    .executeTakeFirst();
  const snapshots = await database
    .selectFrom("database_snapshots")
    .select("id")
    .where("project_id", "=", id)
    .execute();
  return (
    row &&
    new Map([
      [PACKS, (row.packs ?? []) as string[]],
      [SNAPSHOTS, snapshots.map((snapshot) => snapshot.id)],
      [CHECKPOINTS, row.runId ? [row.runId] : []],
    ])
  );
}

/**
 * Removes what a process stored and then died before naming or removing, and gives the count. An unknown
 * project's blobs stay: they may be all that is left after the database was lost.
 */
export async function removeStrayBlobs(
  { database, blobs }: Store,
  signal: AbortSignal,
  graceMs = GRACE_MS,
): Promise<number> {
  const storedBefore = Date.now() - graceMs;
  let project: { id: string; needed?: Map<string, string[]> } | undefined;
  let removed = 0;
  for await (const { key, storedAt } of blobs.list("projects")) {
    signal.throwIfAborted();
    const [, id = "", folder = "", name = ""] = key.split("/");
    if (storedAt.getTime() > storedBefore || !isUuid(id)) {
      continue;
    }
    project = project?.id === id ? project : { id, needed: await neededBy(database, id) };
    if (project.needed?.get(folder)?.includes(name) === false) {
      await blobs.remove(key);
      removed += 1;
    }
  }
  return removed;
}
