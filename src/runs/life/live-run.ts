import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import { describeReport } from "../../gates/describe-report.ts";
import { Refusal, RunAbort } from "../../platform/errors.ts";
import { untilAborted } from "../../platform/until-aborted.ts";
import type { App } from "../../preview/app.ts";
import type { Tree } from "../../projects/tree.ts";
import { cutOffResult, HandOver, LeaseLost } from "../record/lease.ts";
import { type Outcome, progressOf, type Success } from "../record/outcome.ts";
import type { RunServices } from "../run-services.ts";
import { createRunParts, type RunParts, type RunStart } from "../session/run-parts.ts";
import { type FinishCall, runEndedResult } from "../session/tool-dispatcher.ts";
import { conclude } from "./conclusion.ts";
import { drive } from "./drive.ts";
import { briefingFor, endingNotes, withNotes } from "./external-notes.ts";
import { type OpenRun, openTools, openWorkspace } from "./open-run.ts";
import { landWithMigrations, renewMigrations } from "./own-migrations.ts";
import { verify } from "./verify.ts";
import type { Workspace } from "./workspace.ts";

const GIVING_UP = {
  not_possible: "The agent says this can't be done",
  needs_input: "The agent needs more from you",
};

/** The outcome, and what the agent is told of it. */
type Finish = { outcome: Outcome; reply: string };

function checkNoNews({ inbox, journal }: OpenRun): void {
  if (inbox.hasNews && journal.record.spec.agent !== "replay") {
    throw new Refusal("Not finished: the user has written meanwhile. Deal with their message, then finish.");
  }
}

/** A run for as long as this node has it: open, drive, verify, commit, conclude. */
export class LiveRun {
  readonly parts: RunParts;
  /** Resolves when the run has ended or left this node, and its stage is gone. Never rejects. */
  readonly ended: Promise<void>;
  readonly #services: RunServices;
  /** Gives nothing if the run could not be opened. */
  readonly #opened = Promise.withResolvers<OpenRun | undefined>();
  #workspace: Workspace | undefined;
  #externalCalls = { open: 0, lastEndedAt: performance.now() };

  constructor(start: RunStart, services: RunServices) {
    this.parts = createRunParts(start, services);
    this.#services = services;
    this.ended = this.#live().catch((error) =>
      this.parts.trace.logError("The run's end could not be stored", error),
    );
  }

  async #live(): Promise<void> {
    const { controller } = this.parts;
    let outcome: Outcome;
    try {
      const run = await this.#open();
      outcome = await this.#drive(run);
    } catch (error) {
      controller.fail(error);
      outcome = { kind: "stopped", abort: controller.signal.reason };
    }
    await this.#conclude(outcome);
  }

  /** Starts the clock, and makes the stage and the tools. */
  async #open(): Promise<OpenRun> {
    const { clock, journal, checkpoint } = this.parts;
    const { turns = 0, role = null } = checkpoint?.state ?? {};
    const startedAt = journal.record.progress.startedAt ?? new Date().toISOString();
    const queued = journal.record.progress.messages;
    clock.start();
    await journal.setStatus("running", { startedAt, turns, role });
    // These came while it was queued.
    for (const text of journal.record.attempt === 1 ? queued : []) {
      void journal.emit({ type: "message", text });
    }
    this.#workspace = await openWorkspace(this.parts, this.#services);
    const run = await openTools(this.parts, this.#workspace, this.#services);
    this.#opened.resolve(run);
    return run;
  }

  /** Lets the agent work until one of its calls to finish is accepted. Throws if the run is aborted first. */
  async #drive(run: OpenRun): Promise<Outcome> {
    const { controller, dispatcher, journal } = run;
    const answered = Promise.withResolvers<string>();
    if (journal.record.spec.agent !== "external") {
      const incomplete = new RunAbort(
        "incomplete",
        "The agent stopped before its work had passed the gates.",
      );
      untilAborted(drive(run, this.#services), controller.signal).then(
        (answer) => (answer ? answered.resolve(answer) : controller.abort(incomplete)),
        (error) => controller.fail(error),
      );
    }
    for (;;) {
      const call = await untilAborted(
        Promise.race([dispatcher.nextFinishCall(), answered.promise]),
        controller.signal,
      );
      if (typeof call === "string") {
        controller.release();
        return this.#withoutCommit({ kind: "unchanged", summary: call }, "").outcome;
      }
      try {
        const { outcome, reply } = await run.clock.pausedDuring(() => this.#finish(call, run));
        controller.release();
        call.accept(reply);
        return outcome;
      } catch (error) {
        run.inbox.isClosed = false;
        call.refuse(error);
      }
    }
  }

  async #finish(call: FinishCall, run: OpenRun): Promise<Finish> {
    const { status, summary, lastingWish } = call.request;
    checkNoNews(run);
    if (lastingWish) {
      void run.journal.update({ lastingWish: run.journal.redact(lastingWish) });
    }
    if (status !== "done") {
      const abort = new RunAbort(status, `${GIVING_UP[status]}: ${summary}`);
      return { outcome: { kind: "stopped", abort }, reply: "The user has your summary. The run is over." };
    }
    if (run.journal.record.spec.mode === "plan") {
      return this.#withoutCommit({ kind: "planned", plan: summary }, "The plan was delivered.");
    }
    return this.#verifyAndCommit(call, run);
  }

  /** An abort cuts the gates short, but not the commit. */
  async #verifyAndCommit(call: FinishCall, run: OpenRun): Promise<Finish> {
    const { summary } = call.request;
    const { workspace } = run;
    const { signal } = run.controller;
    // Main may move while the gates run, and what is committed must be what was checked.
    for (;;) {
      const candidate = await untilAborted(
        workspace.catchUp().then((caught) => renewMigrations(caught, run)),
        signal,
      );
      if (candidate.base && candidate.tree.changesSince(candidate.base).length === 0) {
        return this.#withoutCommit({ kind: "unchanged", summary }, "Nothing changed, so there is no commit.");
      }
      const report = await untilAborted(verify(candidate, call, run, this.#services.toolServices), signal);
      checkNoNews(run);
      run.inbox.isClosed = true;
      const outcome = await workspace.commit(candidate.tree, summary, report, (commit) =>
        landWithMigrations(run, this.#services.databases, commit),
      );
      if (outcome) {
        // The run's own record has the verdict too, and without the map the next check is only slower.
        await this.#services.toolServices.commitChecks
          .keep(run.project.id, outcome.commit, report)
          .catch((error) => run.trace.logError("The commit's check could not be stored", error));
        return {
          outcome,
          reply: `${describeReport(report)}\nCommitted as ${outcome.commit}. The run is over.`,
        };
      }
    }
  }

  #withoutCommit(outcome: Success, reply: string): Finish {
    void this.parts.journal.update(progressOf(outcome));
    return { outcome, reply: `${reply} The run is over.` };
  }

  /** Waits for what is under way. Then stores the outcome, unless the run is to go on elsewhere. */
  async #conclude(outcome: Outcome): Promise<void> {
    const { journal, project, trace, clock } = this.parts;
    clock.stop();
    this.#opened.resolve(undefined);
    const run = await this.#opened.promise;
    await run?.dispatcher.close();
    await run?.workspace.settled();
    await run?.checkpoints.settled();
    await run?.ownDatabase.close();

    const abort = outcome.kind === "stopped" ? outcome.abort : undefined;
    const isLost = abort instanceof LeaseLost || !(await journal.isHeld());
    await trace.end(abort?.reason, isLost ? undefined : this.#services.blobs);
    // An external agent knows of no turns, so its run moves only with the stage exactly as it is.
    const canMove = () => !run || !this.#isExternal || run.checkpoints.save();
    if (isLost) {
      journal.isLost = true;
    } else if (abort instanceof HandOver && (await canMove())) {
      await journal.setStatus("queued", { pending: null });
    } else {
      await conclude({ journal, project, outcome, tree: this.stageTree }, this.#services);
    }
    // An end that couldn't be stored is tried again, from the stage.
    if (isLost || journal.isStored) {
      await this.#workspace?.stage.remove();
    }
  }

  /** A tool call of an external agent. */
  async call(name: string, input: unknown): Promise<CallToolResult> {
    const { journal } = this.parts;
    this.#externalCalls.open += 1;
    const result = await this.#dispatch(name, input).finally(() => {
      this.#externalCalls = { open: this.#externalCalls.open - 1, lastEndedAt: performance.now() };
    });
    if (!this.isEnding) {
      return result;
    }
    // The caller may ask for the run next, and must find it ended.
    await this.ended;
    const hasMoved = journal.isLost || (journal.record.status === "queued" && result.isError);
    return hasMoved ? cutOffResult() : withNotes(result, endingNotes(journal.record));
  }

  async #dispatch(name: string, input: unknown): Promise<CallToolResult> {
    const run = await this.#opened.promise;
    if (!run) {
      return runEndedResult();
    }
    // A client whose own timeout is shorter than the check calls again. That costs it nothing.
    const joined = run.dispatcher.runningCheck(name, input);
    if (joined) {
      return withNotes(await joined, this.isEnding ? [] : run.inbox.take());
    }
    const briefing = run.budget.externalCalls === 0 ? briefingFor(run, this.#services.records) : undefined;
    run.budget.countExternalCall();
    const before = this.stageTree;
    const [result, told] = await Promise.all([run.dispatcher.call(name, input), briefing]);
    // On one machine the stage's folder outlives the process. Among several, the disk may not.
    if (this.#services.isShared && this.stageTree !== before && !this.isEnding) {
      await run.checkpoints.save();
    }
    return this.isEnding ? result : withNotes(result, [...(told ? [told] : []), ...run.inbox.take()]);
  }

  abort(reason: RunAbort): void {
    this.parts.controller.abort(reason);
  }

  get stageTree(): Tree | undefined {
    return this.#workspace?.stage.tree;
  }

  /** A version of the stage, on the run's own database once it has one. Nothing before the run is open. */
  async stageApp(tree?: Tree): Promise<App | undefined> {
    const run = await this.#opened.promise;
    return run?.ownDatabase.appFor(await run.workspace.work(), tree);
  }

  get isEnding(): boolean {
    return this.parts.controller.signal.aborted;
  }

  /** How long an external agent has left the run alone. */
  get idleMs(): number {
    const { open, lastEndedAt } = this.#externalCalls;
    return this.#isExternal && open === 0 ? performance.now() - lastEndedAt : 0;
  }

  get #isExternal(): boolean {
    return this.parts.journal.record.spec.agent === "external";
  }
}
