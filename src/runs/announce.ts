import { hasEnded } from "../api/events.ts";
import { persistently } from "../platform/store/database.ts";
import { presentRun } from "./present-run.ts";
import type { RunRecord } from "./records.ts";
import type { RunServices } from "./run-services.ts";

/** Tells the owner's product if the run waits or has ended. Repeating it sends nothing twice. */
export async function announce(
  record: RunRecord,
  { webhooks, addresses }: Pick<RunServices, "webhooks" | "addresses">,
): Promise<void> {
  const { id, accountId, status, progress } = record;
  if (!accountId || (status !== "waiting" && !hasEnded(status))) {
    return;
  }
  const notice = {
    type: hasEnded(status) ? ("run.ended" as const) : ("run.waiting" as const),
    timestamp: new Date().toISOString(),
    accountId,
    data: presentRun(record, addresses),
  };
  await persistently(() => webhooks.send(progress.pending?.id ?? id, notice));
}
