import { sql } from "kysely";
import type { Installation } from "./backup-format.ts";

/** Removes the files of deleted and half-made projects, for a process that died halfway or wrote late. */
export async function finishDeletions({
  store: { database },
  projects,
  databases,
}: Installation): Promise<void> {
  const deleted = await database
    .selectFrom("deleted_projects")
    .leftJoin("projects", "projects.id", "deleted_projects.id")
    .select(["deleted_projects.id", "projects.id as restoredId"])
    .where("not_before", "<=", sql<Date>`now()`)
    .execute();
  for (const { id, restoredId } of deleted) {
    if (!restoredId) {
      await projects.removeFiles(id);
      await databases.embedded.remove({ id });
    }
    await database.deleteFrom("deleted_projects").where("id", "=", id).execute();
  }
}
