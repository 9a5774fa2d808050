type Waiter = { owner: string; start(): void };

/** A fixed number of slots. A free one goes to the waiting owner that holds the fewest, then to the first come. */
export class FairSlots {
  readonly #size: number;
  readonly #holders: string[] = [];
  readonly #waiting: Waiter[] = [];
  /** Counts the slots that each owner has had while others waited, so that a long line of one can't go first. */
  readonly #served = new Map<string, number>();

  constructor(size: number) {
    this.#size = size;
  }

  get taken(): number {
    return this.#holders.length;
  }

  /** Gives the function that frees the slot. Calling that again does nothing. */
  async take(owner: string, signal?: AbortSignal): Promise<() => void> {
    signal?.throwIfAborted();
    const { promise, resolve, reject } = Promise.withResolvers<void>();
    const leave = () => {
      this.#waiting.splice(this.#waiting.indexOf(waiter), 1);
      reject(signal?.reason);
    };
    const waiter: Waiter = {
      owner,
      start() {
        signal?.removeEventListener("abort", leave);
        resolve();
      },
    };
    signal?.addEventListener("abort", leave, { once: true });
    this.#waiting.push(waiter);
    this.#startNext();
    await promise;
    let isFreed = false;
    return () => {
      if (!isFreed) {
        isFreed = true;
        this.#holders.splice(this.#holders.indexOf(owner), 1);
        this.#startNext();
      }
    };
  }

  #startNext(): void {
    const held = ({ owner }: Waiter) => this.#holders.filter((holder) => holder === owner).length;
    const served = ({ owner }: Waiter) => this.#served.get(owner) ?? 0;
    const [next] =
      this.taken < this.#size
        ? this.#waiting.toSorted((a, b) => held(a) - held(b) || served(a) - served(b))
        : [];
    if (next) {
      this.#waiting.splice(this.#waiting.indexOf(next), 1);
      this.#holders.push(next.owner);
      this.#served.set(next.owner, served(next) + 1);
      next.start();
    }
    if (this.#waiting.length === 0) {
      this.#served.clear();
    }
  }
}
