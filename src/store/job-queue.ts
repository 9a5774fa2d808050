import type { Job, PgBoss } from "pg-boss";

const POLL_MS = 5_000;
// pg-boss's longest. A job's real limit is its own clock, which pauses while a person is asked.
const EXPIRE_SECONDS = 23 * 60 * 60;

/** Jobs of one owner keep their order. */
export type QueuedJob = { id: string; owner?: string | null };

type Payload = { id: string; round: number };

/**
 * A queue of ids on pg-boss, worked off by at most `concurrency` handlers. Owners take turns: each
 * gets one job into a round, so one owner's backlog can't hold up another.
 */
export class JobQueue {
  readonly #boss: PgBoss;
  readonly #name: string;
  readonly #concurrency: number;
  readonly #active = new Set<Promise<void>>();
  #handle: ((id: string) => Promise<void>) | undefined;
  readonly #lastRounds = new Map<QueuedJob["owner"], number>();
  #currentRound = 0;
  #fetching = Promise.resolve();
  #poll: NodeJS.Timeout | undefined;

  constructor(boss: PgBoss, name: string, concurrency: number) {
    this.#boss = boss;
    this.#name = name;
    this.#concurrency = concurrency;
  }

  /** Starts work with exactly `waiting` in the queue, which drops the jobs of a process that died. */
  async start(waiting: QueuedJob[], handle: (id: string) => Promise<void>): Promise<void> {
    await this.#boss.createQueue(this.#name, { retryLimit: 0, expireInSeconds: EXPIRE_SECONDS });
    await this.#boss.deleteAllJobs(this.#name);
    for (const job of waiting) {
      await this.add(job);
    }
    this.#handle = handle;
    this.#poll = setInterval(() => this.#wake(), POLL_MS).unref();
    this.#wake();
  }

  async add({ id, owner }: QueuedJob): Promise<void> {
    const round = Math.max(this.#currentRound, this.#lastRounds.get(owner) ?? 0) + 1;
    this.#lastRounds.set(owner, round);
    await this.#boss.send(this.#name, { id, round }, { priority: -round });
    this.#wake();
  }

  /** Takes no more jobs, and resolves when the active ones have ended. */
  async stop(): Promise<void> {
    this.#handle = undefined;
    clearInterval(this.#poll);
    await this.#fetching;
    await Promise.all(this.#active);
  }

  // pg-boss's own workers poll at most twice a second, which a caller would feel on every run.
  #wake(): void {
    this.#fetching = this.#fetching.then(() => this.#fillFreeSlots()).catch(console.error);
  }

  async #fillFreeSlots(): Promise<void> {
    const batchSize = this.#concurrency - this.#active.size;
    if (!this.#handle || batchSize === 0) {
      return;
    }
    for (const fetched of await this.#boss.fetch<Payload>(this.#name, { batchSize })) {
      const job: Promise<void> = this.#work(fetched)
        .catch(console.error)
        .finally(() => {
          this.#active.delete(job);
          this.#wake();
        });
      this.#active.add(job);
    }
  }

  async #work(job: Job<Payload>): Promise<void> {
    this.#currentRound = Math.max(this.#currentRound, job.data.round);
    await this.#handle?.(job.data.id);
    await this.#boss.deleteJob(this.#name, job.id);
  }
}
