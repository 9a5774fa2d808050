import type { RunEvent } from "../../api/events.ts";
import { readFact, writeFact } from "../../platform/store/facts.ts";
import type { Store } from "../../platform/store/store.ts";
import { screenshotKey } from "../../runs/record/gate-pictures.ts";

const DAY_MS = 24 * 60 * 60_000;
const RUNS_AT_ONCE = 20;
/** Nearly all of a run's bytes. What is left still says what was asked, checked and committed. */
const STEP_EVENTS: RunEvent["type"][] = ["text", "writing", "tool_call", "tool_result", "output"];

/** Removes the steps and pictures of runs that are older than `days`, and gives how many events that was. */
export async function removeOldEvents(
  { database, blobs }: Store,
  days: number,
  signal: AbortSignal,
): Promise<number> {
  const cutoff = new Date(Date.now() - days * DAY_MS);
  let position = Number((await readFact(database, "events removed up to run")) ?? 0);
  let removed = 0;
  while (!signal.aborted) {
    const runs = await database
      .selectFrom("runs")
      .select(["id", "position", "project_id as projectId"])
      .where("position", ">", position)
      .where("created_at", "<", cutoff)
      .where("status", "in", ["succeeded", "failed", "cancelled"])
      .orderBy("position")
      .limit(RUNS_AT_ONCE)
      .execute();
    if (runs.length === 0) {
      break;
    }
    const ids = runs.map(({ id }) => id);
    const { numDeletedRows } = await database
      .deleteFrom("events")
      .where("run_id", "in", ids)
      .where("type", "in", STEP_EVENTS)
      .executeTakeFirstOrThrow();
    await Promise.all(runs.map((run) => blobs.removeAll(screenshotKey(run))));
    removed += Number(numDeletedRows);
    position = Number(runs.at(-1)?.position);
    await writeFact(database, "events removed up to run", String(position));
  }
  return removed;
}
