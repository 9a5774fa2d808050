/** A countdown that can be paused. */
export class Clock {
  readonly #onExpiry: () => void;
  #remainingMs: number;
  #running: { since: number; timer: NodeJS.Timeout } | undefined;

  constructor(milliseconds: number, onExpiry: () => void) {
    this.#remainingMs = milliseconds;
    this.#onExpiry = onExpiry;
  }

  get remainingMs(): number {
    return this.#remainingMs - (this.#running ? performance.now() - this.#running.since : 0);
  }

  start(): void {
    this.#running ??= {
      since: performance.now(),
      timer: setTimeout(this.#onExpiry, Math.max(0, this.#remainingMs)),
    };
  }

  pause(): void {
    if (this.#running) {
      clearTimeout(this.#running.timer);
      this.#remainingMs = this.remainingMs;
      this.#running = undefined;
    }
  }
}
