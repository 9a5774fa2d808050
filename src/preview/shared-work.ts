import { untilAborted } from "../platform/until-aborted.ts";

type Running<T> = { result: Promise<T>; controller: AbortController; waiting: number };

/** Lets callers that want the same thing wait for one job, which is aborted when the last of them leaves. */
export class SharedWork<T> {
  readonly #running = new Map<string, Running<T>>();

  async join(
    key: string,
    signal: AbortSignal | undefined,
    start: (signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    signal?.throwIfAborted();
    let job = this.#running.get(key);
    if (!job) {
      const controller = new AbortController();
      job = { result: start(controller.signal), controller, waiting: 0 };
      this.#running.set(key, job);
    }
    job.waiting += 1;
    try {
      return await untilAborted(job.result, signal);
    } finally {
      job.waiting -= 1;
      if (job.waiting === 0) {
        this.#running.delete(key);
        job.controller.abort();
      }
    }
  }

  abortAll(): void {
    for (const job of this.#running.values()) {
      job.controller.abort();
    }
  }
}
