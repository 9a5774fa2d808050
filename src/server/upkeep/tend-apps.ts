import { hasDatabase } from "../../backend/environments/app-databases.ts";
import type { Place } from "../../backend/environments/environments.ts";
import type { Installation } from "./backup-format.ts";

/** The daily work for one environment that was written to: live's snapshot, and the removal of unused files. */
export function tend(
  place: Place,
  { databases: { environments, databases, snapshots, usage } }: Pick<Installation, "databases">,
): Promise<number> {
  return environments.withLock(place.projectId, async () => {
    const environment = await environments.of(place.projectId, place.kind);
    await databases.finishReplacing(place);
    if (place.kind === "live" && environment.connection.mode === "embedded" && hasDatabase(environment)) {
      await databases.snapshot(environment, { before: "daily", isDaily: true });
      await snapshots.prune(place);
    }
    const removed = await databases.sweepFiles(place.projectId);
    await usage.tended(place);
    return removed;
  });
}
