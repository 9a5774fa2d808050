import { availableParallelism } from "node:os";
import pLimit from "p-limit";
import { PreviewError } from "../errors.ts";
import { untilAborted } from "../until-aborted.ts";
import {
  type JobOptions as DeadlineOptions,
  JobLost,
  JobProcess,
  type ProcessOptions,
} from "./job-process.ts";
import type { Input, Jobs, Output } from "./jobs.ts";

const SIZE = Math.min(4, Math.max(2, Math.floor(availableParallelism() / 2)));

type PoolOptions = ProcessOptions & { idleMs: number };
type JobOptions = DeadlineOptions & { signal?: AbortSignal };

/**
 * A few child processes, started on demand and stopped when idle. Native parsers can crash or spin on
 * hostile input, so a job that overruns its deadline or is aborted takes its process with it.
 */
export class ProcessPool<J extends Jobs> {
  readonly #options: PoolOptions;
  readonly #limit = pLimit(SIZE);
  readonly #all = new Set<JobProcess>();
  readonly #idle = new Map<JobProcess, NodeJS.Timeout>();
  readonly #closing = new AbortController();
  #warming: Promise<unknown> = Promise.resolve();

  constructor(options: PoolOptions) {
    this.#options = options;
  }

  run<Name extends keyof J & string>(
    name: Name,
    input: Input<J, Name>,
    options: JobOptions,
  ): Promise<Output<J, Name>> {
    const signal = AbortSignal.any([this.#closing.signal, ...(options.signal ? [options.signal] : [])]);
    // Waiting for the process that is warming up beats starting a cold one beside it.
    const result = this.#warming.then(() =>
      this.#limit(() => this.#runNow(name, input, { ...options, signal })),
    );
    return untilAborted(result, signal) as Promise<Output<J, Name>>;
  }

  /** Has a process ready: keeps a running one awake, or starts one with this job. */
  async warm<Name extends keyof J & string>(
    name: Name,
    input: Input<J, Name>,
    options: JobOptions,
  ): Promise<void> {
    if ([...this.#all].some((worker) => worker.alive)) {
      [...this.#idle.values()].at(-1)?.refresh();
    } else {
      const job = this.#runNow(name, input, { ...options, signal: this.#closing.signal });
      this.#warming = Promise.allSettled([job]);
    }
    await this.#warming;
  }

  async close(): Promise<void> {
    this.#closing.abort(new PreviewError("The service is shutting down."));
    await Promise.all([...this.#all].map((worker) => worker.stop()));
  }

  async #runNow(
    name: string,
    input: unknown,
    options: JobOptions & { signal: AbortSignal },
  ): Promise<unknown> {
    options.signal.throwIfAborted();
    const worker = this.#take();
    const { signal } = options;
    try {
      return await untilAborted(worker.run(name, input, options), signal);
    } catch (error) {
      // After a failure that it didn't expect, a process can't be trusted with the next job.
      if (signal.aborted || error instanceof JobLost || !(error instanceof PreviewError)) {
        void worker.stop();
      }
      throw error;
    } finally {
      if (worker.isWorn) {
        void worker.stop();
      } else if (worker.alive) {
        this.#idle.set(worker, setTimeout(() => void worker.stop(), this.#options.idleMs).unref());
      }
    }
  }

  /** The most recently used process is the warmest, and leaves the others to time out. */
  #take(): JobProcess {
    const warmest = [...this.#idle.keys()].findLast((worker) => worker.alive);
    if (warmest) {
      this.#leaveIdle(warmest);
      return warmest;
    }
    const worker = new JobProcess(this.#options);
    this.#all.add(worker);
    void worker.exited.then(() => {
      this.#all.delete(worker);
      this.#leaveIdle(worker);
    });
    return worker;
  }

  #leaveIdle(worker: JobProcess): void {
    clearTimeout(this.#idle.get(worker));
    this.#idle.delete(worker);
  }
}
