import type { Build } from "./builder.ts";

const SUPERSEDED: Build = {
  outline: { importFaults: [], symbols: new Map(), routes: [] },
  faults: [{ message: "A newer version is being built." }],
  isTooDeep: false,
  isProvisional: true,
  entries: [],
};

type Lane = { newest: string; running?: { key: string; controller: AbortController; build: Promise<Build> } };

/**
 * Builds of work in progress, which changes faster than a framework builds. Each project gets one at a
 * time, and of those that wait only the newest.
 */
export class Drafts {
  readonly #lanes = new Map<string, Lane>();

  async build(
    projectId: string,
    key: string,
    start: (signal: AbortSignal) => Promise<Build>,
  ): Promise<Build> {
    const lane = this.#lanes.get(projectId) ?? { newest: key };
    lane.newest = key;
    while (lane.running && lane.running.key !== key) {
      await Promise.allSettled([lane.running.build]);
      if (lane.newest !== key) {
        return SUPERSEDED;
      }
    }
    if (!lane.running) {
      const controller = new AbortController();
      const build = start(controller.signal)
        .catch((error: unknown) => (controller.signal.aborted ? SUPERSEDED : Promise.reject(error)))
        .finally(() => {
          lane.running = undefined;
          if (lane.newest === key || controller.signal.aborted) {
            this.#lanes.delete(projectId);
          }
        });
      lane.running = { key, controller, build };
      this.#lanes.set(projectId, lane);
    }
    return lane.running.build;
  }

  /** Drops the project's drafts of any other version. */
  yieldTo(projectId: string, key: string): void {
    const lane = this.#lanes.get(projectId);
    if (lane) {
      lane.newest = key;
      if (lane.running?.key !== key) {
        lane.running?.controller.abort();
      }
    }
  }
}
