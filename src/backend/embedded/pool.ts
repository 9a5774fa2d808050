import { rm } from "node:fs/promises";
import pLimit, { type LimitFunction } from "p-limit";
import { RequestError } from "../../platform/errors.ts";
import { Turns } from "../../platform/store/turns.ts";
import type { Clusters } from "./clusters.ts";
import type { Replica } from "./database-storage.ts";
import { Instance } from "./instance.ts";
import type { Keys } from "./messages.ts";

const MAX_WAITING = 200;

/** A database by its folder. The copy of a replica is deleted when it stops. */
export type Place = Keys & { dir: string; replica?: Replica };
export type PoolOptions = { maxRunning: number; idleMs: number };

type Running = { place: Place; instance: Instance };

/** Starts databases on demand, gives each one job at a time, and stops those that are idle or in the way. */
export class Pool {
  readonly #clusters: Clusters;
  readonly #options: PoolOptions;
  readonly #turns = new Turns();
  readonly #slots: LimitFunction;
  /** Running and not at work, least recently used first. */
  readonly #idle = new Map<string, Running & { idleTimer: NodeJS.Timeout }>();
  readonly #stopping = new Map<string, Promise<void>>();
  #isClosed = false;

  constructor(clusters: Clusters, options: PoolOptions) {
    this.#clusters = clusters;
    this.#options = options;
    this.#slots = pLimit(options.maxRunning);
  }

  async use<Result>(place: Place, work: (instance: Instance) => Promise<Result>): Promise<Result> {
    if (this.#turns.waiting(place.dir) >= MAX_WAITING) {
      throw new RequestError(
        429,
        "backend_busy",
        `${MAX_WAITING} requests are waiting for this database. Send fewer.`,
      );
    }
    return this.#turns.take(place.dir, () =>
      this.#slots(async () => {
        const running = await this.#take(place);
        try {
          return await work(running.instance);
        } finally {
          await this.#putBack(running);
        }
      }),
    );
  }

  /** Runs `work` while no process has the folder open. */
  whileStopped<Result>(dir: string, work: () => Promise<Result>): Promise<Result> {
    return this.#turns.take(dir, async () => {
      await this.#stop(dir);
      return work();
    });
  }

  remove(dir: string): Promise<void> {
    return this.whileStopped(dir, async () => {
      await Promise.all([dir, `${dir}.partial`].map((path) => rm(path, { recursive: true, force: true })));
    });
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#turns.idle();
    await Promise.all([...this.#idle.keys(), ...this.#stopping.keys()].map((dir) => this.#stop(dir)));
  }

  async #take(place: Place): Promise<Running> {
    if (this.#isClosed) {
      throw new RequestError(503, "stopping", "The service is stopping. Try again when it is back.");
    }
    const isCurrent = (await this.#idle.get(place.dir)?.place.replica?.isCurrent()) ?? true;
    const running = this.#idle.get(place.dir);
    if (isCurrent && running?.instance.isAlive) {
      clearTimeout(running.idleTimer);
      this.#idle.delete(place.dir);
      return running;
    }
    await this.#stop(place.dir);
    for (const dir of this.#idle.keys()) {
      if (this.#idle.size + this.#slots.activeCount > this.#options.maxRunning) {
        await this.#stop(dir);
      }
    }
    await place.replica?.fetch();
    await this.#clusters.ensure(place.dir);
    const keys = { jwtSecret: place.jwtSecret, anonKey: place.anonKey, secretKey: place.secretKey };
    return { place, instance: await Instance.open(place.dir, keys) };
  }

  async #putBack({ place, instance }: Running): Promise<void> {
    try {
      await place.replica?.save();
    } catch (error) {
      // It holds a write that is not stored, which no later request may see.
      await instance.close();
      throw error;
    } finally {
      const idleTimer = setTimeout(() => this.#stop(place.dir), this.#options.idleMs).unref();
      this.#idle.set(place.dir, { place, instance, idleTimer });
    }
  }

  /** Resolves when no process has the folder open, unless one is at work. */
  async #stop(dir: string): Promise<void> {
    const running = this.#idle.get(dir);
    if (running) {
      clearTimeout(running.idleTimer);
      this.#idle.delete(dir);
      const stopped = running.instance
        .close()
        .then(() => (running.place.replica ? rm(dir, { recursive: true, force: true }) : undefined))
        .catch(console.error)
        .finally(() => this.#stopping.delete(dir));
      this.#stopping.set(dir, stopped);
    }
    await this.#stopping.get(dir);
  }
}
