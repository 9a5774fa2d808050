import type { Fence } from "./database.ts";

/** A lock can be lost while its work runs. Then the signal aborts, and the fence refuses writes. */
export type Lock = { signal: AbortSignal; fence: Fence };

/** Keeps work on one key from overlapping, among all who share the store. */
export interface Locks {
  take<Result>(key: string, work: (lock: Lock) => Promise<Result>): Promise<Result>;
}

/** Within one process no lock is ever lost. */
export function localLocks(): Locks {
  const turns = new Turns();
  return {
    take: (key, work) =>
      turns.take(key, () => work({ signal: new AbortController().signal, fence: async () => {} })),
  };
}

/** Runs work one at a time for each key, in this process and in the order of arrival. */
export class Turns {
  readonly #lines = new Map<string, { last: Promise<unknown>; length: number }>();

  waiting(key: string): number {
    return this.#lines.get(key)?.length ?? 0;
  }

  take<Result>(key: string, work: () => Promise<Result>): Promise<Result> {
    const line = this.#lines.get(key) ?? { last: Promise.resolve(), length: 0 };
    this.#lines.set(key, line);
    line.length += 1;
    const result = line.last.then(work).finally(() => {
      line.length -= 1;
      if (line.length === 0) {
        this.#lines.delete(key);
      }
    });
    line.last = Promise.allSettled([result]);
    return result;
  }

  async idle(): Promise<void> {
    await Promise.all([...this.#lines.values()].map(({ last }) => last));
  }
}
