import { setMaxListeners } from "node:events";
import { join } from "node:path";
import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import { DISK_FULL, isDiskFull, messageOf, RunAbort } from "../platform/errors.ts";
import { isConnectionFault } from "../platform/store/database.ts";
import { untilAborted } from "../platform/until-aborted.ts";
import type { Project } from "../projects/projects.ts";
import type { ProjectSecrets } from "../projects/secrets.ts";
import { WorkingCopy } from "../projects/stage/working-copy.ts";
import type { Tree } from "../projects/tree.ts";
import { taskMessage } from "./agents/briefing.ts";
import { loadImages } from "./attachments.ts";
import { Budget } from "./budget.ts";
import { type Checkpoint, Checkpoints } from "./checkpoints.ts";
import { Clock } from "./clock.ts";
import { conclude, outOfTime } from "./conclusion.ts";
import { Crew } from "./crew.ts";
import { Door, type RunContext, runEndedResult } from "./door.ts";
import { Journal } from "./journal.ts";
import { cutOffResult, HandOver, LeaseLost } from "./lease.ts";
import { liveOutput } from "./live-output.ts";
import { Offer } from "./offer.ts";
import { Questions } from "./questions.ts";
import type { RunRecord } from "./records.ts";
import { redactorFor } from "./redaction.ts";
import type { RunServices } from "./run-services.ts";
import { RunTrace } from "./run-trace.ts";
import { situationOf } from "./situation.ts";
import type { Profile } from "./tools/catalog.ts";
import { Workspace } from "./workspace.ts";

type Start = {
  record: RunRecord;
  project: Project;
  profile: Profile;
  secrets: ProjectSecrets;
  checkpoint?: Checkpoint;
};

/** A run for as long as this node has it. `#live` is that whole time. */
export class LiveRun {
  readonly project: Project;
  readonly journal: Journal;
  readonly questions: Questions;
  readonly trace: RunTrace;
  /** Resolves when the run has ended or left this node, and its stage is gone. Never rejects. */
  readonly ended: Promise<void>;
  readonly #services: RunServices;
  readonly #start: Start;
  readonly #offer: Offer;
  readonly #crew: Crew;
  readonly #checkpoints: Checkpoints;
  readonly #controller = new AbortController();
  readonly #clock: Clock;
  readonly #budget: Budget;
  readonly #opened = Promise.withResolvers<Door | undefined>();
  #workspace: Workspace | undefined;
  #context: RunContext | undefined;
  #calls = { open: 0, lastEndedAt: performance.now() };

  constructor(start: Start, services: RunServices) {
    const { record, project, profile, secrets, checkpoint } = start;
    const { signal } = this.#controller;
    const { agent, limits } = record.spec;
    const { caps } = services.toolServices.policy;
    const earlier = checkpoint?.state;
    setMaxListeners(0, signal);
    this.project = project;
    this.#services = services;
    this.#start = start;
    const redact = redactorFor(secrets, services.redact);
    const journal = new Journal(record, services, redact, (error) => this.#fail(error));
    this.journal = journal;
    const trace = new RunTrace(record, services.telemetry, redact);
    this.trace = trace;
    this.#checkpoints = new Checkpoints(journal, project, services, checkpoint);

    // An external agent's time runs from the 202, queued or not.
    const spentMs = agent === "external" ? Date.now() - record.createdAt.getTime() : 0;
    this.#clock = new Clock(earlier?.remainingMs ?? limits.seconds * 1000 - spentMs, () =>
      this.abort(outOfTime(record)),
    );
    this.#budget = new Budget(journal, this.#controller, caps.externalCallsPerTurn, trace);
    this.#budget.externalCalls = earlier?.externalCalls ?? 0;
    const maxQuestions = profile.questionsPerRun ?? caps.questionsPerRun;
    this.questions = new Questions({
      journal,
      clock: this.#clock,
      signal,
      maxQuestions,
      secrets,
      earlier: earlier?.answered,
    });
    this.#offer = new Offer({ record: journal.record, project, profile, services });
    this.#crew = new Crew({
      services,
      offer: this.#offer,
      profile,
      journal,
      signal,
      budget: this.#budget,
      trace,
      earlier: checkpoint && { conversation: checkpoint.conversation, handOffs: checkpoint.state.handOffs },
      call: (name, input) => this.call(name, input),
      endTurn: async () => signal.aborted || this.#checkpoint(),
      openSideDoor: (role, offered) =>
        new Door({
          profile,
          journal,
          trace,
          context: this.#context as RunContext,
          fail: (error) => this.#fail(error),
          caller: () => ({ role, offered, known: offered }),
        }),
    });
    this.ended = this.#live().catch((error) => trace.logError("The run's end could not be stored", error));
  }

  get stageTree(): Tree | undefined {
    return this.#workspace?.stage.tree;
  }

  get isEnding(): boolean {
    return this.#controller.signal.aborted;
  }

  /** How long an external agent has left the run alone. */
  get idleMs(): number {
    const isBusy = this.journal.record.spec.agent !== "external" || this.#calls.open > 0;
    return isBusy ? 0 : performance.now() - this.#calls.lastEndedAt;
  }

  abort(reason: RunAbort): void {
    this.#controller.abort(reason);
  }

  async call(name: string, input: unknown): Promise<CallToolResult> {
    this.#calls.open += 1;
    const result = await this.#passDoor(name, input).finally(() => {
      this.#calls = { open: this.#calls.open - 1, lastEndedAt: performance.now() };
    });
    if (this.#hasSucceeded || this.#crew.verdict) {
      this.#controller.abort(this.#crew.verdict);
    }
    if (!this.isEnding) {
      return result;
    }
    // The caller may ask for the run next, and must find it ended.
    await this.ended;
    const hasMoved = this.journal.isLost || this.journal.record.status === "queued";
    return hasMoved && (result.isError || this.journal.isLost) ? cutOffResult() : result;
  }

  async #live(): Promise<void> {
    const { signal } = this.#controller;
    const { startedAt } = this.journal.record.progress;
    const { turns = 0, role = null } = this.#start.checkpoint?.state ?? {};
    try {
      this.#clock.start();
      await this.journal.setStatus("running", {
        startedAt: startedAt ?? new Date().toISOString(),
        turns,
        role,
      });
      const workspace = await this.#openWorkspace();
      this.#opened.resolve(this.#openDoor(workspace));
      await untilAborted(this.#drive(workspace), signal);
      this.abort(new RunAbort("incomplete", "The agent stopped before its work had passed the gates."));
    } catch (error) {
      this.#fail(error);
    }
    this.#clock.pause();
    this.#opened.resolve(undefined);
    await (await this.#opened.promise)?.settled();
    await this.#workspace?.settled();
    await this.#checkpoints.settled();
    await this.#leave(signal.reason);
  }

  async #openWorkspace(): Promise<Workspace> {
    const { records, stagesDir, addresses, toolServices } = this.#services;
    const { project, journal } = this;
    const { id, spec } = journal.record;
    const parts = {
      project,
      journal,
      dir: join(stagesDir, id),
      previewUrl: addresses.url(project.name),
      controller: this.#controller,
    };
    const { checkpoint } = this.#start;
    this.#workspace = await (checkpoint
      ? Workspace.reopen(parts, checkpoint)
      : Workspace.open(parts, spec.continues ? await records.get(spec.continues) : undefined));
    if (journal.record.attempt > 1) {
      // The turn that was cut off may have applied a migration, which no checkpoint has.
      await this.#workspace.stage.writeAsService(await toolServices.databases.owed(project));
    }
    if (spec.mode === "build") {
      toolServices.previews.warm(project.template, this.#controller.signal);
    }
    return this.#workspace;
  }

  #openDoor(workspace: Workspace): Door {
    const { project, journal } = this;
    const { profile, secrets } = this.#start;
    const offer = this.#offer;
    const { toolServices, stagesDir } = this.#services;
    const { id, spec } = journal.record;
    const copy = new WorkingCopy(
      join(stagesDir, id, "commands"),
      project.policy,
      toolServices.policy.commands.scratchFolders,
    );
    this.#context = {
      ...toolServices,
      runId: id,
      signal: this.#controller.signal,
      spec,
      project,
      stage: workspace.stage,
      landing: workspace,
      user: this.questions,
      team: this.#crew,
      secrets,
      commands: { copy },
      redact: journal.redact,
      liveOutput: () => liveOutput(journal),
      reportGate(result) {
        const others = journal.record.progress.gates.filter(({ gate }) => gate !== result.gate);
        void journal.emit({ type: "gate", ...result }, { gates: [...others, result] });
      },
      reportMigrations: (migrations) => journal.update({ migrations }),
    };
    const caller = () => ({ role: offer.role, offered: offer.tools(), known: offer.knownTools });
    return new Door({
      profile,
      context: this.#context,
      journal,
      trace: this.trace,
      caller,
      fail: (error) => this.#fail(error),
    });
  }

  async #drive(workspace: Workspace): Promise<void> {
    const { drivers, records, blobs } = this.#services;
    const { record } = this.journal;
    if (record.spec.agent === "external") {
      return new Promise(() => {});
    }
    const driver = drivers[record.spec.agent];
    if (!driver) {
      throw new RunAbort("model_error", "The service restarted without ANTHROPIC_API_KEY. Set it again.");
    }
    const task = taskMessage(await situationOf(record, workspace, records));
    await this.#crew.work(driver, { task, images: await loadImages(blobs, record) });
  }

  async #passDoor(name: string, input: unknown): Promise<CallToolResult> {
    const door = await this.#opened.promise;
    const isExternal = this.journal.record.spec.agent === "external";
    if (isExternal) {
      this.#budget.countExternalCall();
    }
    const before = this.stageTree;
    const result = (await door?.call(name, input)) ?? runEndedResult();
    // On one machine the stage's folder outlives the process. Among several, the disk may not.
    if (
      isExternal &&
      this.#services.isShared &&
      this.stageTree !== before &&
      !this.isEnding &&
      !this.#hasSucceeded
    ) {
      await this.#checkpoint();
    }
    return result;
  }

  /** An external agent knows of no turns, so its run moves only with the stage exactly as it is. */
  async #canMove(): Promise<boolean> {
    return !this.#workspace || this.journal.record.spec.agent !== "external" || this.#checkpoint();
  }

  /** Says whether it was saved. If not, the run goes on, and would resume from an earlier turn. */
  async #checkpoint(): Promise<boolean> {
    const { base, turns, role } = this.journal.record.progress;
    const { conversation, handOffs } = this.#crew;
    const { stage, draft } = this.#workspace as Workspace;
    const state = {
      base,
      turns,
      role,
      draft,
      handOffs: [...handOffs],
      externalCalls: this.#budget.externalCalls,
      remainingMs: this.#clock.remainingMs,
      answered: this.questions.answered,
    };
    try {
      await this.#checkpoints.save({ tree: stage.tree, conversation, state });
      return true;
    } catch (error) {
      this.trace.logError("A checkpoint could not be saved", error);
      return false;
    }
  }

  #fail(error: unknown): void {
    if (error instanceof RunAbort) {
      this.abort(error);
    } else if (!this.isEnding || error !== this.#controller.signal.reason) {
      this.trace.logError("The run failed", error);
      const failure = new RunAbort(
        "internal_error",
        isDiskFull(error) ? DISK_FULL : `The service failed: ${messageOf(error)}.`,
      );
      // The store's trouble is not the run's. It is taken up again as if this process had died.
      this.abort(isConnectionFault(error) ? new LeaseLost() : failure);
    }
  }

  async #leave(abort: RunAbort): Promise<void> {
    const { journal, project, trace } = this;
    const isLost = (abort instanceof LeaseLost && !this.#hasSucceeded) || !(await journal.isHeld());
    await trace.end(this.#hasSucceeded ? undefined : abort.reason, isLost ? undefined : this.#services.blobs);
    if (isLost) {
      journal.isLost = true;
    } else if (abort instanceof HandOver && !this.#hasSucceeded && (await this.#canMove())) {
      await journal.setStatus("queued", { pending: null });
    } else {
      await conclude({ journal, project, abort, tree: this.stageTree }, this.#services);
    }
    // An end that couldn't be stored is tried again, from the stage.
    if (isLost || journal.isStored) {
      await this.#workspace?.stage.remove();
    }
  }

  get #hasSucceeded(): boolean {
    return this.journal.record.progress.message !== null;
  }
}
