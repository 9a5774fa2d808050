import { createHash } from "node:crypto";
import { type Expression, sql } from "kysely";
import pRetry from "p-retry";
import { fromKysely, type Job } from "pg-boss";
import type { Database } from "./database.ts";
import type { Store } from "./store.ts";

const CURRENT_ROUND = "";

const JOB_OPTIONS = {
  // pg-boss's longest. A job's real limit is its own clock, which pauses while a person is asked.
  expireInSeconds: 23 * 60 * 60,
  retryLimit: 100_000,
  retryDelay: 1,
  retryBackoff: true,
  retryDelayMax: 30,
};

/** Jobs of one owner keep their order. */
export type QueuedJob = { id: string; owner?: string | null };

/** `lease` aborts if the job has gone to another node. Anything but `done` puts it back in the queue. */
export type JobHandler = (id: string, lease: AbortSignal) => Promise<"done" | "again">;

type Options = { name: string; concurrency: number; report(what: string, error: unknown): void };
type Payload = { id: string; round: number };
type Held = { job: Job<Payload>; lease: AbortController; ended: Promise<void> };

/** The same for the same id, so that adding a job twice adds it once. */
function jobIdOf(id: string): string {
  const hex = createHash("sha256").update(id).digest("hex");
  return hex.replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, "$1-$2-$3-$4-$5");
}

/**
 * A queue of ids on pg-boss, of which this node works off at most `concurrency` at once. Owners take
 * turns: each gets one job into a round, so one owner's backlog can't hold up another.
 */
export class JobQueue {
  readonly #store: Store;
  readonly #name: string;
  readonly #concurrency: number;
  readonly #report: (error: unknown) => void;
  readonly #held = new Set<Held>();
  readonly #cleanups: (() => void)[] = [];
  #handle: JobHandler | undefined;
  #fetching = Promise.resolve();
  #isFetchDue = false;

  constructor(store: Store, { name, concurrency, report }: Options) {
    this.#store = store;
    this.#name = name;
    this.#concurrency = concurrency;
    this.#report = (error) => report(`The queue of ${name} will try again`, error);
  }

  /**
   * Makes sure that `unfinished` are queued. On one machine they become the whole queue, and the ids
   * that a dead process was working on are given back.
   */
  async open(unfinished: QueuedJob[]): Promise<string[]> {
    const { boss, database, shared, locks } = this.#store;
    await locks.take("schema", () => boss.createQueue(this.#name));
    // This also fills pg-boss's cache of queues, which it would otherwise ask for outside `add`'s transaction.
    const earlier = await boss.findJobs<Payload>(this.#name, shared && { limit: 1 });
    if (!shared) {
      await boss.deleteAllJobs(this.#name);
    }
    // An owner whose last round is past is no different from a new one.
    await sql`delete from queue_rounds where queue = ${this.#name}
      and round < (select round from queue_rounds where queue = ${this.#name} and owner = ${CURRENT_ROUND})`.execute(
      database,
    );
    for (const job of unfinished) {
      await this.#send(job, database);
    }
    return earlier.filter(({ state }) => state === "active" && !shared).map(({ data }) => data.id);
  }

  work(handle: JobHandler): void {
    const { shared, notices } = this.#store;
    this.#handle = handle;
    // No notice tells of a job that comes back for another try.
    const poll = setInterval(() => this.#wake(), shared ? 1000 : 5000).unref();
    this.#cleanups.push(
      () => clearInterval(poll),
      notices.on(this.#topic, () => this.#wake()),
    );
    if (shared) {
      const pulse = setInterval(() => this.#renewLeases(), (shared.leaseSeconds * 1000) / 5).unref();
      this.#cleanups.push(() => clearInterval(pulse));
    }
    this.#wake();
  }

  /** Stores the job and what it is about in one transaction, so that neither exists without the other. */
  async add<Row extends { id: string }>(
    owner: QueuedJob["owner"],
    insert: (transaction: Database) => Promise<Row>,
  ): Promise<Row> {
    const row = await this.#store.database.transaction().execute(async (transaction) => {
      const inserted = await insert(transaction);
      await this.#send({ id: inserted.id, owner }, transaction);
      return inserted;
    });
    this.#store.notices.send(this.#topic);
    return row;
  }

  /** Stores what a job will be about, for a later `add`. */
  addLater<Row>(insert: (transaction: Database) => Promise<Row>): Promise<Row> {
    return this.#store.database.transaction().execute(insert);
  }

  /** A node that holds the job loses its lease. */
  async remove(id: string): Promise<void> {
    await this.#store.boss.deleteJob(this.#name, jobIdOf(id));
  }

  /** Takes no more jobs, and resolves when those in hand have ended. */
  async stop(): Promise<void> {
    this.#handle = undefined;
    await this.#fetching;
    await Promise.all([...this.#held].map(({ ended }) => ended));
    for (const cleanUp of this.#cleanups.splice(0)) {
      cleanUp();
    }
  }

  get #topic(): string {
    return `queue ${this.#name}`;
  }

  async #send({ id, owner }: QueuedJob, database: Database): Promise<void> {
    const key = owner ?? "admin";
    const next = sql<number>`(select coalesce(max(round), 0) + 1 from queue_rounds
      where queue = ${this.#name} and owner in (${key}, ${CURRENT_ROUND}))`;
    const round = await this.#raiseRound(database, key, next);
    await this.#store.boss.send(
      this.#name,
      { id, round },
      {
        ...JOB_OPTIONS,
        ...(this.#store.shared && { heartbeatSeconds: this.#store.shared.leaseSeconds }),
        id: jobIdOf(id),
        priority: -round,
        db: fromKysely(database),
      },
    );
  }

  async #raiseRound(database: Database, owner: string, round: number | Expression<number>) {
    const highest = sql<number>`greatest(queue_rounds.round, excluded.round)`;
    const row = await database
      .insertInto("queue_rounds")
      .values({ queue: this.#name, owner, round })
      .onConflict((conflict) => conflict.columns(["queue", "owner"]).doUpdateSet({ round: highest }))
      .returning("round")
      .executeTakeFirstOrThrow();
    return row.round;
  }

  // pg-boss's own workers take a batch and finish all of it before the next, and poll at most twice a second.
  #wake(): void {
    if (!this.#isFetchDue) {
      this.#isFetchDue = true;
      this.#fetching = this.#fetching.then(() => this.#fillFreeSlots()).catch((error) => this.#report(error));
    }
  }

  async #fillFreeSlots(): Promise<void> {
    this.#isFetchDue = false;
    const batchSize = this.#concurrency - this.#held.size;
    if (!this.#handle || batchSize <= 0) {
      return;
    }
    const jobs = await this.#store.boss.fetch<Payload>(this.#name, { batchSize });
    for (const job of jobs) {
      const lease = new AbortController();
      const ended = this.#workOff(job, lease.signal).finally(() => {
        this.#held.delete(held);
        this.#wake();
      });
      const held: Held = { job, lease, ended };
      this.#held.add(held);
    }
    if (jobs.length > 0) {
      await this.#raiseRound(
        this.#store.database,
        CURRENT_ROUND,
        Math.max(...jobs.map(({ data }) => data.round)),
      );
    }
  }

  async #workOff({ id, retryCount, data }: Job<Payload>, lease: AbortSignal): Promise<void> {
    const { boss } = this.#store;
    const outcome = await this.#handle?.(data.id, lease).catch((error) => this.#report(error));
    const attempt = { id, retryCount };
    const settle = () =>
      outcome === "done" ? boss.deleteJob(this.#name, attempt) : boss.fail(this.#name, attempt);
    // On one machine no lease runs out, so a job that isn't given back now would wait for the next start.
    await pRetry(settle, {
      retries: Number.POSITIVE_INFINITY,
      minTimeout: 100,
      maxTimeout: 2000,
      shouldRetry: () => this.#handle !== undefined,
    }).catch((error) => this.#report(error));
  }

  async #renewLeases(): Promise<void> {
    const held = [...this.#held];
    const attempts = held.map(({ job: { id, retryCount } }) => ({ id, retryCount }));
    // Without an answer the work goes on: if the job has moved, its writes are refused.
    const answer =
      held.length > 0 && (await this.#store.boss.touch(this.#name, attempts).catch(() => undefined));
    for (const { job, lease } of held) {
      if (answer && !answer.settled?.includes(job.id)) {
        lease.abort();
      }
    }
  }
}
