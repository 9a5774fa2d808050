/** A countdown that can be paused. */
export class Clock {
  readonly #onExpiry: () => void;
  #remainingMs: number;
  #running: { since: number; timer: NodeJS.Timeout } | undefined;

  constructor(milliseconds: number, onExpiry: () => void) {
    this.#remainingMs = milliseconds;
    this.#onExpiry = onExpiry;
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
      this.#remainingMs -= performance.now() - this.#running.since;
      this.#running = undefined;
    }
  }
}
