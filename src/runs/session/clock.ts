/** The time that a run's agent has left. It stands still while the run waits for the user or for the service. */
export class Clock {
  readonly #onExpiry: () => void;
  #remainingMs: number;
  #isStarted = false;
  #holds = 0;
  #running: { since: number; timer: NodeJS.Timeout } | undefined;

  constructor(milliseconds: number, onExpiry: () => void) {
    this.#remainingMs = milliseconds;
    this.#onExpiry = onExpiry;
  }

  get remainingMs(): number {
    return this.#remainingMs - (this.#running ? performance.now() - this.#running.since : 0);
  }

  start(): void {
    this.#isStarted = true;
    this.#update();
  }

  stop(): void {
    this.#isStarted = false;
    this.#update();
  }

  /** Such spells may overlap: the clock goes on when the last has ended. The work needs a limit of its own. */
  async pausedDuring<Result>(work: () => Promise<Result>): Promise<Result> {
    this.#holds += 1;
    this.#update();
    try {
      return await work();
    } finally {
      this.#holds -= 1;
      this.#update();
    }
  }

  #update(): void {
    this.#remainingMs = this.remainingMs;
    clearTimeout(this.#running?.timer);
    this.#running =
      this.#isStarted && this.#holds === 0
        ? { since: performance.now(), timer: setTimeout(this.#onExpiry, Math.max(0, this.#remainingMs)) }
        : undefined;
  }
}
