/** Keeps work on one key from overlapping, among all who share the store. */
export interface Locks {
  take<Result>(key: string, work: () => Promise<Result>): Promise<Result>;
}

/** Runs work one at a time for each key, in this process and in the order of arrival. */
export class Turns implements Locks {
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
