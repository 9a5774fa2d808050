import { hash } from "node:crypto";
import { CompiledQuery } from "kysely";
import { type RateLimiterAbstract, RateLimiterMemory, RateLimiterPostgres } from "rate-limiter-flexible";
import type { Store } from "../../platform/store/store.ts";

/** Counts events in windows of time: in memory on one machine, and in the store for several. */
export class Rates {
  readonly #store: Store;
  readonly #byWindow = new Map<number, RateLimiterAbstract>();

  constructor(store: Store) {
    this.#store = store;
  }

  /** Gives the count so far. A negative amount gives some back. */
  async add(key: string, seconds: number, amount: number): Promise<number> {
    return (await this.#limiter(seconds).penalty(hash("sha256", key), amount)).consumedPoints;
  }

  async count(key: string, seconds: number): Promise<number> {
    return (await this.#limiter(seconds).get(hash("sha256", key)))?.consumedPoints ?? 0;
  }

  #limiter(duration: number): RateLimiterAbstract {
    const limiter = this.#byWindow.get(duration) ?? this.#make(duration);
    this.#byWindow.set(duration, limiter);
    return limiter;
  }

  #make(duration: number): RateLimiterAbstract {
    const { shared, database } = this.#store;
    const options = { duration, points: 0, keyPrefix: String(duration) };
    const query = async ({ text, values = [] }: { text: string; values?: unknown[] }) => {
      const { rows } = await database.executeQuery(CompiledQuery.raw(text, values));
      return { rows, rowCount: rows.length };
    };
    return shared
      ? new RateLimiterPostgres({
          ...options,
          storeClient: { query },
          storeType: "pool",
          tableName: "app_rates",
          tableCreated: true,
        })
      : new RateLimiterMemory(options);
  }
}
