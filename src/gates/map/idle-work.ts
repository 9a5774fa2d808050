type Job = (signal: AbortSignal) => Promise<void>;

/** Work that may use the browser only while nobody waits for it. One job runs at a time, and gives way at once. */
export class IdleWork {
  readonly #quietMs: number;
  readonly #jobs: Job[] = [];
  #busy = 0;
  #timer: NodeJS.Timeout | undefined;
  #running: { stop: AbortController; ended: Promise<void> } | undefined;

  /** `quietMs` is how long nothing else must have happened before a job starts. */
  constructor(quietMs: number) {
    this.#quietMs = quietMs;
  }

  /** A job that is cut short starts over later. One that fails doesn't. */
  add(job: Job): void {
    this.#jobs.push(job);
    this.#startLater(this.#quietMs);
  }

  async givingWayTo<Result>(work: () => Promise<Result>): Promise<Result> {
    this.#busy += 1;
    this.#running?.stop.abort();
    try {
      return await work();
    } finally {
      this.#busy -= 1;
      this.#startLater(this.#quietMs);
    }
  }

  async close(): Promise<void> {
    this.#busy = Number.POSITIVE_INFINITY;
    clearTimeout(this.#timer);
    this.#running?.stop.abort();
    await this.#running?.ended;
  }

  #startLater(delayMs: number): void {
    clearTimeout(this.#timer);
    this.#timer = this.#jobs.length > 0 ? setTimeout(() => this.#start(), delayMs).unref() : undefined;
  }

  #start(): void {
    const job = this.#busy > 0 || this.#running ? undefined : this.#jobs.shift();
    if (job) {
      const stop = new AbortController();
      const ended = Promise.allSettled([job(stop.signal)]).then(() => {
        this.#running = undefined;
        this.#jobs.push(...(stop.signal.aborted ? [job] : []));
        this.#startLater(stop.signal.aborted ? this.#quietMs : 0);
      });
      this.#running = { stop, ended };
    }
  }
}
