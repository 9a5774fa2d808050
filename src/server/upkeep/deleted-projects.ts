import { sql } from "kysely";
import type { Databases } from "../../backend/databases.ts";
import { labelOf } from "../../backend/environments/environments.ts";
import type { Project, Projects } from "../../projects/projects.ts";
import type { Installation } from "./backup-format.ts";

/** The row goes before the databases, so that no request can make one again. */
export function removeProject(
  project: Project,
  projects: Projects,
  { environments, accounts, functions, databases, scratch }: Databases,
): Promise<void> {
  return environments.withLock(project.id, async () => {
    await accounts.disconnect(project.id);
    await projects.remove(project);
    environments.changed();
    for (const kind of ["preview", "live"] as const) {
      await functions.stop(labelOf({ projectId: project.id, kind }));
    }
    await Promise.all([databases.removeAll(project.id), scratch.remove(project.id)]);
  });
}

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
      await databases.databases.removeAll(id);
    }
    await database.deleteFrom("deleted_projects").where("id", "=", id).execute();
  }
}
