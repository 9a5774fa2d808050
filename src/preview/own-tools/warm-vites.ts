import type { WarmVite } from "./warm-vite.ts";

const MAX_KEPT = 3;

type Slot = { setUp: string; vite: Promise<WarmVite>; timer: NodeJS.Timeout };

/** A running Vite for each of the few projects that were built last. No project gets another's. */
export class WarmVites {
  /** Least recently used first. */
  readonly #slots = new Map<string, Slot>();
  readonly #idleMs: number;

  constructor(idleMs: number) {
    this.#idleMs = idleMs;
  }

  /** `setUp` stands for what a running Vite has read once and for all: its packages and configs. */
  async take(
    projectId: string,
    setUp: string,
    start: () => Promise<WarmVite>,
  ): Promise<{ vite: WarmVite; isNew: boolean }> {
    const known = this.#slots.get(projectId);
    const running = await known?.vite.catch(() => undefined);
    if (this.#slots.get(projectId) !== known) {
      return this.take(projectId, setUp, start);
    }
    if (known && running?.isAlive && known.setUp === setUp) {
      known.timer.refresh();
      this.#slots.delete(projectId);
      this.#slots.set(projectId, known);
      return { vite: running, isNew: false };
    }
    void this.#retire(projectId);
    const timer = setTimeout(() => this.#whenIdle(projectId), this.#idleMs).unref();
    const vite = start();
    this.#slots.set(projectId, { setUp, vite, timer });
    for (const oldest of [...this.#slots.keys()].slice(0, -MAX_KEPT)) {
      void this.#retire(oldest);
    }
    return { vite: await vite, isNew: true };
  }

  async close(): Promise<void> {
    await Promise.all([...this.#slots.keys()].map((projectId) => this.#retire(projectId)));
  }

  async #whenIdle(projectId: string): Promise<void> {
    const slot = this.#slots.get(projectId);
    const vite = await slot?.vite.catch(() => undefined);
    await (vite?.isBusy ? slot?.timer.refresh() : this.#retire(projectId));
  }

  async #retire(projectId: string): Promise<void> {
    const slot = this.#slots.get(projectId);
    this.#slots.delete(projectId);
    clearTimeout(slot?.timer);
    await (await slot?.vite.catch(() => undefined))?.retire();
  }
}
