import { hasEnded } from "../../api/events.ts";
import type { Webhooks } from "../../platform/accounts/webhooks.ts";
import { persistently } from "../../platform/store/database.ts";
import type { PreviewAddresses } from "../../preview/addresses.ts";
import { presentRun } from "./present-run.ts";
import type { RunRecord } from "./records.ts";

export type AnnounceServices = { webhooks: Webhooks; addresses: PreviewAddresses };

/** Tells the owner's product if the run waits or has ended. Repeating it sends nothing twice. */
export async function announce(record: RunRecord, { webhooks, addresses }: AnnounceServices): Promise<void> {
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
