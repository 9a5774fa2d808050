import type { PgBoss } from "pg-boss";
import type { Policy } from "../policy/policy.ts";

export const WEBHOOK_QUEUE = "webhooks";

const PAGE_SIZE = 1000;
const UNDELIVERED = ["created", "retry", "active"];

// The body is kept as text, because the signature covers its exact bytes.
export type Delivery = { accountId: string; body: string };
export type QueuedWebhook = { id: string; data: Delivery };

export function openWebhookQueue(boss: PgBoss): Promise<void> {
  return boss.createQueue(WEBHOOK_QUEUE, { expireInSeconds: 60, deleteAfterSeconds: 86_400 });
}

export async function queueWebhook(
  boss: PgBoss,
  { id, data }: QueuedWebhook,
  policy: Policy["accounts"],
): Promise<void> {
  await boss.send(WEBHOOK_QUEUE, data, {
    id,
    retryLimit: policy.webhookRetries,
    retryDelay: policy.webhookFirstRetrySeconds,
    retryBackoff: true,
  });
}

/** Includes those that are being sent, which may yet fail. */
export async function undeliveredWebhooks(boss: PgBoss): Promise<QueuedWebhook[]> {
  if (!(await boss.getQueue(WEBHOOK_QUEUE))) {
    return [];
  }
  const found: QueuedWebhook[] = [];
  let after: string | undefined;
  do {
    const page = await boss.findJobs<Delivery>(WEBHOOK_QUEUE, { limit: PAGE_SIZE, after });
    found.push(
      ...page.filter(({ state }) => UNDELIVERED.includes(state)).map(({ id, data }) => ({ id, data })),
    );
    after = page[PAGE_SIZE - 1]?.id;
  } while (after);
  return found;
}
