import { setTimeout as sleep } from "node:timers/promises";
import { labelOf } from "../../backend/environments/environments.ts";
import { readFact, writeFact } from "../../platform/store/facts.ts";
import type { Telemetry } from "../../platform/telemetry/telemetry.ts";
import { untilAborted } from "../../platform/until-aborted.ts";
import type { Previews } from "../../preview/previews.ts";
import type { Worker } from "../../runs/queue/worker.ts";
import type { RunRecords } from "../../runs/record/records.ts";
import type { Installation } from "./backup-format.ts";
import { finishDeletions } from "./deleted-projects.ts";
import { projectsWithManyUnfinishedRuns, removeOldDrafts } from "./old-drafts.ts";
import { removeOldEvents } from "./old-events.ts";
import { removeStrayBlobs } from "./stray-blobs.ts";
import { tend } from "./tend-apps.ts";

// Soon enough for a service that never stays up for a whole interval.
const FIRST_ROUND_MS = 5 * 60_000;

type Parts = Installation & {
  records: RunRecords;
  worker: Worker;
  previews: Previews;
  telemetry: Telemetry;
};

/** Keeps what is stored within the budget in `storage.json`. */
export class Collector {
  readonly #parts: Parts;
  readonly #stopping = new AbortController();
  #rounds: Promise<void> | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  start(): void {
    this.#rounds = this.#goRound();
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#rounds;
  }

  async #goRound(): Promise<void> {
    const { policy, store, worker, projects, databases, previews } = this.#parts;
    const { signal } = this.#stopping;
    const everyMs = policy.storage.collectEverySeconds * 1000;
    const rest = (ms: number) => sleep(ms, true, { signal, ref: false }).catch(() => false);
    for (let ms = Math.min(everyMs, FIRST_ROUND_MS); await rest(ms); ms = everyMs) {
      await this.#step("stages", () => worker.clearStages());
      // Measuring the cache can take a minute, and it is safe to leave at any point.
      await this.#step(
        "cache",
        async () => (await untilAborted(previews.collect(policy.storage.cacheBytes), signal)).removed,
      );
      await this.#step("repository copies", () => projects.removeIdleCopies());
      await this.#step("shared data", async () => {
        if (await this.#isOurTurn(everyMs)) {
          for (const place of await databases.usage.dueForTending()) {
            await this.#step(`the day's work for ${labelOf(place)}`, () => tend(place, this.#parts));
          }
          await this.#step("stray databases", () => databases.databases.removeStrays());
          await this.#collectDrafts();
          await this.#step("old events", () => removeOldEvents(store, policy.storage.eventDays, signal));
          await this.#step("deleted projects", () => finishDeletions(this.#parts));
          await this.#step("stray blobs", () => removeStrayBlobs(store, signal));
        }
      });
    }
  }

  /** What all nodes share is collected by the first to find it due. */
  #isOurTurn(everyMs: number): Promise<boolean> {
    const { database, locks } = this.#parts.store;
    return locks.take("collector", async () => {
      const isDue = Date.now() - Number((await readFact(database, "collected at")) ?? 0) >= everyMs * 0.9;
      if (isDue) {
        await writeFact(database, "collected at", String(Date.now()));
      }
      return isDue;
    });
  }

  async #collectDrafts(): Promise<void> {
    const { policy, store, records, projects } = this.#parts;
    const most = policy.storage.draftsPerProject;
    for (const id of await projectsWithManyUnfinishedRuns(store.database, most)) {
      await this.#step(`drafts of ${id}`, () => removeOldDrafts(records, id, projects.repository(id), most));
    }
  }

  /** One step's trouble holds up no other. */
  async #step(what: string, collect: () => Promise<number> | Promise<void>): Promise<void> {
    const { telemetry } = this.#parts;
    const { signal } = this.#stopping;
    try {
      const removed = !signal.aborted && (await collect());
      if (removed) {
        telemetry.log("info", "Collected", { what, removed });
      }
    } catch (error) {
      if (!signal.aborted) {
        telemetry.failed("The collector tries again next time", error, { what });
      }
    }
  }
}
