import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { RequestError } from "../../platform/errors.ts";
import { applyPart } from "../../platform/store/folder-parts.ts";
import { load } from "../sql/dump.ts";
import type { Copy, Image } from "../sql/engine.ts";
import type { Clusters } from "./clusters.ts";
import { LocalDatabase } from "./local-database.ts";
import { SpareProcess, type Started } from "./spare-process.ts";

type Fill = (dir: string) => Promise<void>;

/** Throwaway databases: a check's, a run's, a rehearsal's. They share no slot or queue with those that visitors use. */
export class Copies {
  readonly dir: string;
  readonly #clusters: Clusters;
  readonly #spare: SpareProcess;
  readonly #open = new Set<Copy>();
  #isClosed = false;

  constructor(dir: string, clusters: Clusters) {
    this.dir = dir;
    this.#clusters = clusters;
    this.#spare = new SpareProcess(dir, clusters);
    rmSync(dir, { recursive: true, force: true });
  }

  /** Someone may soon wait for a copy of an app's database. */
  expect(): void {
    if (!this.#isClosed) {
      this.#spare.keep();
    }
  }

  /** For a copy that is opened at once. */
  async makeToOpen(fill: Fill): Promise<Copy> {
    return this.make(fill, await this.#spare.take());
  }

  /** `fill` makes the folder. */
  async make(fill: Fill, started?: Started): Promise<Copy> {
    const dir = started?.dir ?? join(this.dir, randomUUID());
    const database = new LocalDatabase(dir, { isDurable: false, started: started?.process });
    const copy: Copy = {
      dir,
      database,
      stop: () => database.close(),
      remove: async () => {
        this.#open.delete(copy);
        await database.kill();
        await rm(dir, { recursive: true, force: true });
      },
    };
    try {
      await fill(dir);
      if (this.#isClosed) {
        throw new RequestError(503, "stopping", "The service is stopping. Try again when it is back.");
      }
    } catch (error) {
      await copy.remove();
      throw error;
    }
    this.#open.add(copy);
    return copy;
  }

  empty(): Promise<Copy> {
    return this.make((dir) => this.#clusters.copyEmpty(dir));
  }

  async of({ format, parts }: Image): Promise<Copy> {
    if (format === "folder") {
      return this.makeToOpen(async (dir) => {
        for await (const part of parts) {
          await applyPart(dir, part);
        }
      });
    }
    const made: Copy[] = [];
    try {
      await load(parts, async () => {
        made.unshift(await this.makeToOpen((dir) => this.#clusters.copyEmpty(dir)));
        return (made[0] as Copy).database;
      });
      return made.shift() as Copy;
    } finally {
      await Promise.all(made.map((copy) => copy.remove()));
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all([this.#spare.stop(), ...[...this.#open].map((copy) => copy.remove())]);
  }
}

/** Removes the copy after `work`, however that ends. */
export async function using<Outcome>(
  making: Promise<Copy>,
  work: (copy: Copy) => Promise<Outcome>,
): Promise<Outcome> {
  const copy = await making;
  try {
    return await work(copy);
  } finally {
    await copy.remove();
  }
}
