import { setMaxListeners } from "node:events";
import { join } from "node:path";
import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import { taskMessage } from "../agents/briefing.ts";
import { messageOf, RunAbort } from "../errors.ts";
import type { Project } from "../projects/projects.ts";
import type { ProjectSecrets } from "../projects/secrets.ts";
import type { Tree } from "../projects/tree.ts";
import { WorkingCopy } from "../stage/working-copy.ts";
import type { Profile } from "../tools/catalog.ts";
import { untilAborted } from "../until-aborted.ts";
import { loadImages } from "./attachments.ts";
import { Budget } from "./budget.ts";
import { Clock } from "./clock.ts";
import { Crew } from "./crew.ts";
import { Door, type RunContext, runEndedResult } from "./door.ts";
import { inheritedDraft, saveDraft, unfinishedMessage } from "./drafts.ts";
import { Journal } from "./journal.ts";
import { liveOutput } from "./live-output.ts";
import { Questions } from "./questions.ts";
import type { RunRecord } from "./records.ts";
import { INTERRUPTED } from "./recovery.ts";
import type { Redact } from "./redaction.ts";
import type { RunServices } from "./run-services.ts";
import { RunTrace } from "./run-trace.ts";
import { situationOf } from "./situation.ts";
import { Workspace } from "./workspace.ts";

/** A run from the moment it is accepted until it has ended. `#live` is its whole life. */
export class LiveRun {
  readonly project: Project;
  readonly journal: Journal;
  readonly questions: Questions;
  readonly crew: Crew;
  readonly trace: RunTrace;
  /** Resolves when the final status is stored and the stage is gone. Never rejects. */
  readonly ended: Promise<void>;
  readonly #services: RunServices;
  readonly #profile: Profile;
  readonly #secrets: ProjectSecrets;
  readonly #redact: Redact;
  readonly #controller = new AbortController();
  readonly #clock: Clock;
  readonly #budget: Budget;
  readonly #slot = Promise.withResolvers<void>();
  readonly #opened = Promise.withResolvers<Door | undefined>();
  #workspace: Workspace | undefined;
  #context: RunContext | undefined;

  constructor(record: RunRecord, project: Project, profile: Profile, services: RunServices) {
    const { signal } = this.#controller;
    const { agent, limits } = record.spec;
    const { caps } = services.toolServices.policy;
    setMaxListeners(0, signal);
    this.project = project;
    this.#services = services;
    this.#profile = profile;
    const secrets = services.secretsOf(project);
    this.#secrets = secrets;
    this.#redact = (text) => services.redact(secrets.mask(text));
    const journal = new Journal(record, services.events, this.#redact, (error) => this.#fail(error));
    this.journal = journal;
    const trace = new RunTrace(record, services.telemetry, this.#redact);
    this.trace = trace;

    // An external agent's time runs from the 202, queued or not.
    const spentMs = agent === "external" ? Date.now() - record.createdAt.getTime() : 0;
    this.#clock = new Clock(limits.seconds * 1000 - spentMs, () => {
      this.abort(new RunAbort("time_cap", `The run reached its limit of ${limits.seconds} seconds.`));
    });
    if (agent === "external") {
      this.#clock.start();
    }
    this.#budget = new Budget(journal, this.#controller, caps.externalCallsPerTurn, trace);
    const maxQuestions = profile.questionsPerRun ?? caps.questionsPerRun;
    this.questions = new Questions({ journal, clock: this.#clock, signal, maxQuestions, secrets });
    this.crew = new Crew({
      services,
      project,
      profile,
      journal,
      signal,
      budget: this.#budget,
      trace,
      call: (name, input) => this.#call(name, input),
      openSideDoor: (role, offered) =>
        new Door({
          profile,
          journal,
          trace,
          context: this.#context as RunContext,
          caller: () => ({ role, offered, known: offered }),
        }),
    });
    this.ended = this.#live().catch(console.error);
  }

  get stageTree(): Tree | undefined {
    return this.#workspace?.stage.tree;
  }

  /** Lets the run out of the queue. */
  start(): void {
    this.#slot.resolve();
  }

  abort(reason: RunAbort): void {
    this.#controller.abort(reason);
  }

  /** For a service that is stopping. A run that is still queued stays so. */
  async interrupt(): Promise<void> {
    if (this.journal.record.status === "queued") {
      this.#clock.pause();
      return;
    }
    this.abort(new RunAbort("interrupted", INTERRUPTED));
    await this.ended;
  }

  async #live(): Promise<void> {
    const { signal } = this.#controller;
    try {
      await untilAborted(this.#slot.promise, signal);
      this.#clock.start();
      await this.journal.setStatus("running", { startedAt: new Date().toISOString() });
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
    await this.#conclude(signal.reason);
  }

  async #openWorkspace(): Promise<Workspace> {
    const { records, stagesDir, addresses, toolServices } = this.#services;
    const { project, journal } = this;
    const { id, spec } = journal.record;
    await this.#secrets.load();
    const parts = {
      project,
      journal,
      dir: join(stagesDir, id),
      redact: this.#redact,
      controller: this.#controller,
    };
    const continued = spec.continues ? await records.get(spec.continues) : undefined;
    this.#workspace = await Workspace.open({ ...parts, previewUrl: addresses.url(project.name) }, continued);
    if (spec.mode === "build") {
      toolServices.previews.warm(project.template, this.#controller.signal);
    }
    return this.#workspace;
  }

  #openDoor(workspace: Workspace): Door {
    const { project, journal, crew } = this;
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
      team: crew,
      secrets: this.#secrets,
      commands: { copy },
      redact: this.#redact,
      liveOutput: () => liveOutput(journal),
      reportGate(result) {
        const others = journal.record.progress.gates.filter(({ gate }) => gate !== result.gate);
        void journal.emit({ type: "gate", ...result }, { gates: [...others, result] });
      },
      reportMigrations: (migrations) => journal.update({ migrations }),
    };
    const caller = () => ({ role: crew.role, offered: crew.offeredTools(), known: crew.knownTools });
    return new Door({ profile: this.#profile, context: this.#context, journal, trace: this.trace, caller });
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
    await this.crew.work(driver, { task, images: await loadImages(blobs, record) });
  }

  async #call(name: string, input: unknown): Promise<CallToolResult> {
    const door = await this.#opened.promise;
    if (this.journal.record.spec.agent === "external") {
      this.#budget.countExternalCall();
    }
    const result = (await door?.call(name, input)) ?? runEndedResult();
    if (this.#hasSucceeded || this.crew.verdict) {
      this.#controller.abort(this.crew.verdict);
    }
    // The caller may ask for the run next, and must find it ended.
    if (this.#controller.signal.aborted) {
      await this.ended;
    }
    return result;
  }

  #fail(error: unknown): void {
    if (!(error instanceof RunAbort) && error !== this.#controller.signal.reason) {
      this.trace.logError("The run failed", error);
    }
    this.abort(
      error instanceof RunAbort
        ? error
        : new RunAbort("internal_error", `The service failed: ${messageOf(error)}.`),
    );
  }

  async #conclude(abort: RunAbort): Promise<void> {
    const { journal, project, stageTree } = this;
    const [migrations] = await Promise.all([
      this.#services.toolServices.databases.settle(project, journal.record.id),
      this.trace.end(this.#hasSucceeded ? undefined : abort.reason, this.#services.blobs),
    ]);
    const end = { migrations, pending: null, endedAt: new Date().toISOString() };
    if (this.#hasSucceeded) {
      await journal.setStatus("succeeded", end);
    } else {
      const saving = stageTree && saveDraft(project, journal.record, stageTree, this.#redact);
      const draft = await saving?.catch((error) => this.trace.logError("A draft could not be saved", error));
      const kept = draft ? { draft } : await inheritedDraft(journal.record, this.#services.records);
      const isCancelled = abort.reason === "cancelled";
      const message = unfinishedMessage(abort.message, kept.draft, migrations);
      const outcome = { ...end, ...kept, message, reason: isCancelled ? null : abort.reason };
      await journal.setStatus(isCancelled ? "cancelled" : "failed", outcome);
    }
    await this.#workspace?.stage.remove();
  }

  get #hasSucceeded(): boolean {
    return this.journal.record.progress.message !== null;
  }
}
