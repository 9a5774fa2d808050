import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { LocalDatabase } from "./local-database.ts";

export type PoolOptions = { maxRunning: number; idleMs: number; liveIdleMs: number; tidyEveryMs: number };

const CHECKPOINT_EVERY_MS = 60_000;
const WAIT_MS = 50;

type Entry = {
  database: LocalDatabase;
  isLive: boolean;
  isStarting: boolean;
  tidiedAt: number;
  checkpointedAt: number;
};

/** Keeps the number of running databases within a limit, stops those that are idle, and tidies those that are used. */
export class Pool {
  readonly #options: PoolOptions;
  readonly #entries = new Map<string, Entry>();
  readonly #makingRoom = { live: pLimit(1), preview: pLimit(1) };
  readonly #timer: NodeJS.Timeout;
  #isLooking = false;

  constructor(options: PoolOptions) {
    this.#options = options;
    this.#timer = setInterval(() => this.#lookRound(), options.tidyEveryMs).unref();
  }

  open(dir: string, isLive = false): LocalDatabase {
    const entry: Entry = this.#entries.get(dir) ?? {
      database: new LocalDatabase(dir, { isDurable: true, beforeStart: () => this.#makeRoom(entry) }),
      isLive,
      isStarting: false,
      tidiedAt: 0,
      checkpointedAt: Date.now(),
    };
    entry.isLive ||= isLive;
    this.#entries.set(dir, entry);
    return entry.database;
  }

  /** Work that is waiting for it is done first. */
  async forget(dir: string): Promise<void> {
    await this.#entries.get(dir)?.database.close();
    this.#entries.delete(dir);
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    await Promise.all([...this.#entries.values()].map(({ database }) => database.close()));
  }

  /**
   * A preview gives way to anyone, and a live database only to another. So that building can always go on, one
   * preview may run even when live databases fill the pool.
   */
  #makeRoom(wanting: Entry): Promise<void> {
    return this.#makingRoom[wanting.isLive ? "live" : "preview"](async () => {
      for (;;) {
        const others = [...this.#entries.values()].filter(
          (entry) =>
            entry !== wanting && (entry.database.isRunning || (entry.isStarting && entry.database.isBusy)),
        );
        const rivals = others.filter(({ isLive }) => wanting.isLive || !isLive);
        if (others.length < this.#options.maxRunning || rivals.length === 0) {
          wanting.isStarting = true;
          return;
        }
        const [oldest] = rivals.toSorted(
          (a, b) => Number(a.isLive) - Number(b.isLive) || a.database.usedAt - b.database.usedAt,
        );
        await (oldest?.database.isRunning ? this.#stop(oldest) : sleep(WAIT_MS));
      }
    });
  }

  #stop(entry: Entry): Promise<void> {
    entry.isStarting = false;
    return entry.database.stop();
  }

  async #lookRound(): Promise<void> {
    if (this.#isLooking) {
      return;
    }
    this.#isLooking = true;
    for (const entry of [...this.#entries.values()].filter(({ database }) => database.isRunning)) {
      // What fails here fails the next request too, which reports it.
      await this.#look(entry).catch(() => {});
    }
    this.#isLooking = false;
  }

  async #look(entry: Entry): Promise<void> {
    const { database, isLive } = entry;
    const now = Date.now();
    entry.isStarting = false;
    if (database.usedAt >= entry.tidiedAt) {
      const checkpoint = now - entry.checkpointedAt > CHECKPOINT_EVERY_MS;
      entry.tidiedAt = now;
      entry.checkpointedAt = checkpoint ? now : entry.checkpointedAt;
      await database.tidy({ checkpoint });
    } else if (!database.isBusy && now - database.usedAt > this.#options[isLive ? "liveIdleMs" : "idleMs"]) {
      await this.#stop(entry);
    }
  }
}
