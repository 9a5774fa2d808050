import { createHmac } from "node:crypto";
import type { Job, PgBoss } from "pg-boss";
import type { Account, RunNotice } from "../../api/accounts.ts";
import { withBasicAuth } from "../basic-auth.ts";
import { RequestError } from "../errors.ts";
import type { Policy } from "../policy/policy.ts";
import { deriveKey } from "../store/cipher.ts";
import type { Accounts } from "./accounts.ts";
import { type Delivery, openWebhookQueue, queueWebhook, WEBHOOK_QUEUE } from "./webhook-queue.ts";

const TIMEOUT_MS = 10_000;
const BATCH_SIZE = 20;

type Parts = { boss: PgBoss; accounts: Accounts; serviceKey: string; policy: Policy["accounts"] };

/** Tells an account's product when a run waits or ends, in the Standard Webhooks form. */
export class Webhooks {
  readonly #parts: Parts;
  readonly #stopping = new AbortController();
  #worker = "";

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async start(): Promise<void> {
    const { boss } = this.#parts;
    await openWebhookQueue(boss);
    const options = { batchSize: BATCH_SIZE, perJobResults: true, burstWhenBatchFull: true } as const;
    this.#worker = await boss.work(WEBHOOK_QUEUE, options, (jobs: Job<Delivery>[]) =>
      Promise.all(
        jobs.map(async (job) => ({
          id: job.id,
          status: (await this.#deliver(job)) ? ("completed" as const) : ("failed" as const),
        })),
      ),
    );
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#parts.boss.offWork(WEBHOOK_QUEUE, { wait: true });
  }

  /** Derived from the URL too, so a new URL gets a new secret and nothing needs storing. */
  secretOf(account: Account): string {
    return `whsec_${this.#keyOf(account).toString("base64")}`;
  }

  /** `id` is a uuid. A notice that is sent again under it within a day is delivered once. */
  async send(id: string, notice: RunNotice): Promise<void> {
    const { boss, accounts, policy } = this.#parts;
    if ((await accounts.get(notice.accountId)).webhookUrl) {
      const data = { accountId: notice.accountId, body: JSON.stringify(notice) };
      await queueWebhook(boss, { id, data }, policy);
      boss.notifyWorker(this.#worker);
    }
  }

  #keyOf({ id, webhookUrl }: Account): Buffer {
    return createHmac("sha256", deriveKey(this.#parts.serviceKey, "webhooks"))
      .update(`${id} ${webhookUrl}`)
      .digest();
  }

  /** Whether there is nothing left to do. */
  async #deliver({ id, data: { accountId, body } }: Job<Delivery>): Promise<boolean> {
    const account = await this.#parts.accounts
      .get(accountId)
      .catch((error) => (error instanceof RequestError ? undefined : Promise.reject(error)));
    if (!account?.webhookUrl) {
      return true;
    }
    const timestamp = String(Math.floor(Date.now() / 1000));
    const signature = createHmac("sha256", this.#keyOf(account))
      .update(`${id}.${timestamp}.${body}`)
      .digest("base64");
    const endpoint = withBasicAuth(account.webhookUrl);
    const headers = {
      ...endpoint.headers,
      "content-type": "application/json",
      "webhook-id": id,
      "webhook-timestamp": timestamp,
      "webhook-signature": `v1,${signature}`,
    };
    const deadline = AbortSignal.timeout(TIMEOUT_MS);
    const signal = AbortSignal.any([deadline, this.#stopping.signal]);
    try {
      const response = await fetch(endpoint.url, {
        method: "POST",
        body,
        headers,
        signal,
        redirect: "error",
      });
      await response.body?.cancel();
      return response.ok;
    } catch (error) {
      console.error(
        `A webhook of account ${accountId} ${deadline.aborted ? "timed out" : `failed (${error})`}.`,
      );
      return false;
    }
  }
}
