import { randomUUID } from "node:crypto";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { BackendProcess } from "./backend-process.ts";
import type { Clusters } from "./clusters.ts";

const IDLE_MS = 120_000;

/** `process` may write `dir`, which doesn't exist yet. It has seen no app's data. */
export type Started = { dir: string; process: BackendProcess };

/** A process that has run Postgres once opens a folder in a third of the time. This keeps one for whoever waits for a copy. */
export class SpareProcess {
  readonly #root: string;
  readonly #clusters: Clusters;
  #started: Promise<Started | undefined> | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(root: string, clusters: Clusters) {
    this.#root = root;
    this.#clusters = clusters;
  }

  keep(): void {
    // What fails here fails again for the copy, which reports it.
    this.#started ??= this.#start().catch(() => undefined);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.stop(), IDLE_MS).unref();
  }

  async take(): Promise<Started | undefined> {
    const started = this.#started;
    this.#started = undefined;
    clearTimeout(this.#timer);
    return started;
  }

  async stop(): Promise<void> {
    await (await this.take())?.process.kill();
  }

  async #start(): Promise<Started> {
    const dir = join(this.#root, randomUUID());
    try {
      await this.#clusters.copyEmpty(dir);
      const process = new BackendProcess(dir);
      await process.run("open", { isDurable: false });
      await process.run("close", null);
      return { dir, process };
    } finally {
      await rm(dir, { recursive: true, force: true });
    }
  }
}
