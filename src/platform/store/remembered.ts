import { LRUCache } from "lru-cache";
import type { Notices } from "./notices.ts";

/** A notice can be lost, so nothing is trusted for longer. */
const TRUSTED_MS = 5000;

/** What was read from the store, kept until a node says that it may have changed. */
export class Remembered<Value> {
  readonly #known = new LRUCache<string, Promise<Value>>({ max: 5000, ttl: TRUSTED_MS });

  constructor(notices: Notices, topic: string) {
    notices.on(topic, () => this.#known.clear());
  }

  get(key: string, read: () => Promise<Value>): Promise<Value> {
    const known = this.#known.get(key);
    if (known) {
      return known;
    }
    const reading = read();
    this.#known.set(key, reading);
    reading.catch(() => this.#known.delete(key));
    return reading;
  }
}
