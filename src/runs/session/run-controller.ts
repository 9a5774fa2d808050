import { setMaxListeners } from "node:events";
import { DISK_FULL, isDiskFull, messageOf, Refusal, RunAbort } from "../../platform/errors.ts";
import { isConnectionFault } from "../../platform/store/database.ts";
import { LeaseLost } from "../record/lease.ts";
import type { RunTrace } from "../record/run-trace.ts";

/** Stops all of a run's work. Until the run has its outcome, the signal's reason is a `RunAbort`. */
export class RunController {
  readonly #controller = new AbortController();
  readonly signal = this.#controller.signal;
  readonly #trace: RunTrace;

  constructor(trace: RunTrace) {
    this.#trace = trace;
    setMaxListeners(0, this.signal);
  }

  abort(reason: RunAbort): void {
    this.#controller.abort(reason);
  }

  /** Ends the run, for a fault that no change of the agent's could mend. */
  fail(error: unknown): void {
    if (error instanceof RunAbort) {
      this.abort(error);
    } else if (error instanceof Refusal) {
      // The project is what was refused, before any agent could hear of it.
      this.abort(new RunAbort("not_possible", error.message));
    } else if (!this.signal.aborted || error !== this.signal.reason) {
      this.#trace.logError("The run failed", error);
      const message = isDiskFull(error) ? DISK_FULL : `The service failed: ${messageOf(error)}.`;
      // The store's trouble is not the run's. It is taken up again as if this process had died.
      this.abort(isConnectionFault(error) ? new LeaseLost() : new RunAbort("internal_error", message));
    }
  }

  /** The run has its outcome, so whatever still works for it can stop. */
  release(): void {
    this.#controller.abort(new Error("The run is over."));
  }
}
