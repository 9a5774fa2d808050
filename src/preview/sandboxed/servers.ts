import { PreviewError } from "../../platform/errors.ts";
import type { AppServer } from "./app-server.ts";

type Owner = object | string;
type Slot = { server: Promise<AppServer>; users: number; idleTimer?: NodeJS.Timeout };
export type Lease = { server: AppServer; release(): void };

/** Starts servers on demand, keeps their number bounded, and stops those that go unused. */
export class Servers {
  /** Least recently used first. */
  readonly #slots = new Map<Owner, Slot>();
  readonly #max: number;
  readonly #idleMs: number;

  constructor({ max, idleMs }: { max: number; idleMs: number }) {
    this.#max = max;
    this.#idleMs = idleMs;
  }

  async lease(owner: Owner, start: () => Promise<AppServer>): Promise<Lease> {
    const slot = this.#slots.get(owner) ?? this.#open(owner, start);
    this.#slots.delete(owner);
    this.#slots.set(owner, slot);
    clearTimeout(slot.idleTimer);
    slot.users += 1;
    const release = () => {
      slot.users -= 1;
      if (slot.users === 0 && this.#slots.get(owner) === slot) {
        slot.idleTimer = setTimeout(() => this.stop(owner), this.#idleMs).unref();
      }
    };
    return { server: await slot.server, release };
  }

  async stop(owner: Owner): Promise<void> {
    const slot = this.#slots.get(owner);
    this.#forget(owner, slot);
    const server = await slot?.server.catch(() => undefined);
    await server?.stop();
  }

  async close(): Promise<void> {
    await Promise.all([...this.#slots.keys()].map((owner) => this.stop(owner)));
  }

  #open(owner: Owner, start: () => Promise<AppServer>): Slot {
    const isFull = this.#slots.size >= this.#max;
    const [idle] = [...this.#slots].find(([, { users }]) => users === 0) ?? [];
    if (isFull && !idle) {
      throw new PreviewError(`All ${this.#max} preview servers are busy. Try again in a moment.`);
    }
    const room = isFull && idle ? this.stop(idle) : Promise.resolve();
    const slot: Slot = { server: room.then(start), users: 0 };
    const forget = () => this.#forget(owner, slot);
    slot.server.then((server) => server.ended).then(forget, forget);
    return slot;
  }

  #forget(owner: Owner, slot: Slot | undefined): void {
    clearTimeout(slot?.idleTimer);
    if (this.#slots.get(owner) === slot) {
      this.#slots.delete(owner);
    }
  }
}
