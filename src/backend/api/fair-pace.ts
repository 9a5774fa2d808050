import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";

/** A request that takes longer is waiting for its database, and costs the others nothing. */
const SLICE_MS = 2;
const IN_USE_MS = 1000;

export type Pace = <Outcome>(work: () => Promise<Outcome>) => Promise<Outcome>;

/** All apps share this node's one thread. While others are in use, an app gets it for one request at a time. */
export class FairPace {
  #latest: { app: object; at: number } | undefined;
  /** When an app other than the latest last asked. */
  #othersAt = Number.NEGATIVE_INFINITY;

  forApp(): Pace {
    const turn = pLimit(1);
    return (work) => {
      const at = performance.now();
      if (this.#latest && this.#latest.app !== turn) {
        this.#othersAt = this.#latest.at;
      }
      this.#latest = { app: turn, at };
      if (at - this.#othersAt > IN_USE_MS) {
        return work();
      }
      return new Promise((resolve, reject) => {
        void turn(() => Promise.race([work().then(resolve, reject), sleep(SLICE_MS)]));
      });
    };
  }
}
