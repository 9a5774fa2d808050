import type { Usage } from "../../api/runs.ts";
import { RunAbort } from "../../platform/errors.ts";
import type { Journal } from "../record/journal.ts";
import { addedUsage } from "../record/project-usage.ts";
import type { RunTrace } from "../record/run-trace.ts";
import type { RunController } from "./run-controller.ts";

/** The turns and tokens of a run. All of its agents draw on this one. */
export class Budget {
  externalCalls = 0;
  /** What keeps the model from answering, if anything. */
  trouble: string | undefined;
  readonly #journal: Journal;
  readonly #controller: RunController;
  readonly #callsPerTurn: number;
  readonly #trace: RunTrace;

  constructor(journal: Journal, controller: RunController, callsPerTurn: number, trace: RunTrace) {
    this.#trace = trace;
    this.#journal = journal;
    this.#controller = controller;
    this.#callsPerTurn = callsPerTurn;
  }

  /** Ends the run if it has no turn or token left. */
  countTurn(): void {
    const { progress, spec } = this.#journal.record;
    if (progress.turns >= spec.limits.turns) {
      this.#controller.abort(
        new RunAbort("turn_cap", `The run reached its limit of ${spec.limits.turns} turns.`),
      );
    } else if (
      Object.values(progress.usage).reduce((sum, count) => sum + count) >= (spec.limits.tokens ?? Infinity)
    ) {
      this.#controller.abort(
        new RunAbort("token_cap", `The run reached its budget of ${spec.limits.tokens} tokens.`),
      );
    } else if (!this.#controller.signal.aborted) {
      this.#trace.beginTurn(progress.turns + 1);
      void this.#journal.update({ turns: progress.turns + 1 });
    }
  }

  /** An external agent's turns can't be seen, so its calls are counted instead. */
  countExternalCall(): void {
    if (this.externalCalls % this.#callsPerTurn === 0) {
      this.countTurn();
    }
    this.externalCalls += 1;
  }

  addUsage(added: Usage, price: number | undefined): void {
    const earlier = this.#journal.record.progress.cost;
    const usage = addedUsage(this.#journal.record.progress.usage, added);
    void this.#journal.update({ usage, cost: price === undefined ? earlier : (earlier ?? 0) + price });
  }
}
