import { setMaxListeners } from "node:events";
import { join } from "node:path";
import type { Server } from "@modelcontextprotocol/sdk/server/index.js";
import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import { systemPrompt, taskMessage } from "../agents/briefing.ts";
import type { RunMigration } from "../api/database.ts";
import type { Usage } from "../api/runs.ts";
import { messageOf, RunAbort } from "../errors.ts";
import type { GateResult } from "../gates/report.ts";
import type { Project } from "../projects/projects.ts";
import type { Tree } from "../projects/tree.ts";
import { loadImages } from "./attachments.ts";
import { Clock } from "./clock.ts";
import { Door, offeredTools, runEndedResult } from "./door.ts";
import { saveDraft, unfinishedMessage } from "./drafts.ts";
import { Journal } from "./journal.ts";
import { connectInMemory, describeTool, mcpServer } from "./mcp-server.ts";
import { Questions } from "./questions.ts";
import type { RunRecord } from "./records.ts";
import { INTERRUPTED } from "./recovery.ts";
import type { RunServices } from "./run-services.ts";
import { situationOf } from "./situation.ts";
import { untilAborted } from "./until-aborted.ts";
import { Workspace } from "./workspace.ts";

/** A run from the moment it is accepted until it has ended. `#live` is its whole life. */
export class LiveRun {
  readonly project: Project;
  readonly journal: Journal;
  readonly questions: Questions;
  /** Resolves when the final status is stored and the stage is gone. Never rejects. */
  readonly ended: Promise<void>;
  readonly #services: RunServices;
  readonly #controller = new AbortController();
  readonly #clock: Clock;
  readonly #slot = Promise.withResolvers<void>();
  readonly #opened = Promise.withResolvers<Door | undefined>();
  #workspace: Workspace | undefined;
  #externalCalls = 0;

  constructor(record: RunRecord, project: Project, services: RunServices) {
    const { signal } = this.#controller;
    const { agent, limits } = record.spec;
    setMaxListeners(0, signal);
    this.project = project;
    this.#services = services;
    this.journal = new Journal(record, services.events, services.redact, (error) => this.#fail(error));

    // An external agent's time runs from the 202, queued or not.
    const spentMs = agent === "external" ? Date.now() - record.createdAt.getTime() : 0;
    this.#clock = new Clock(limits.seconds * 1000 - spentMs, () => {
      this.abort(new RunAbort("time_cap", `The run reached its limit of ${limits.seconds} seconds.`));
    });
    if (agent === "external") {
      this.#clock.start();
    }
    const maxQuestions = services.toolServices.policy.caps.questionsPerRun;
    this.questions = new Questions({ journal: this.journal, clock: this.#clock, signal, maxQuestions });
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

  mcpServer(): Server {
    const { mode, agent, prompt } = this.journal.record.spec;
    const system = systemPrompt(this.project.template.agentNotes, mode);
    return mcpServer({
      instructions: agent === "external" ? `${system}\n# The user's request\n\n${prompt}` : system,
      tools: offeredTools(this.#tools, mode).map(describeTool),
      call: (name, input) => this.#call(name, input),
    });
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
      this.abort(new RunAbort("incomplete", "The agent stopped without a passing builder_done."));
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
    const { records, stagesDir, addresses, redact, toolServices } = this.#services;
    const { project, journal } = this;
    const { id, spec } = journal.record;
    const dir = join(stagesDir, id);
    const parts = { project, journal, dir, redact, controller: this.#controller };
    const continued = spec.continues ? await records.get(spec.continues) : undefined;
    this.#workspace = await Workspace.open({ ...parts, previewUrl: addresses.url(project.name) }, continued);
    if (spec.mode === "build") {
      toolServices.previews.warm(project.template);
    }
    return this.#workspace;
  }

  #openDoor(workspace: Workspace): Door {
    const { project, journal, questions } = this;
    const context = {
      ...this.#services.toolServices,
      runId: journal.record.id,
      signal: this.#controller.signal,
      mode: journal.record.spec.mode,
      project,
      stage: workspace.stage,
      landing: workspace,
      ask: (question: string, choices?: string[]) => questions.ask(question, choices),
      reportGate: (result: GateResult) => {
        const others = journal.record.progress.gates.filter(({ gate }) => gate !== result.gate);
        void journal.emit({ type: "gate", ...result }, { gates: [...others, result] });
      },
      reportMigrations: (migrations: RunMigration[]) => journal.update({ migrations }),
    };
    return new Door({ tools: this.#tools, context, journal, questions, redact: this.#services.redact });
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
    await driver({
      client: await connectInMemory(this.mcpServer()),
      task: taskMessage(await situationOf(record, workspace, records)),
      images: await loadImages(blobs, record),
      signal: this.#controller.signal,
      beginTurn: () => {
        this.#countTurn();
        this.#controller.signal.throwIfAborted();
      },
      say: (text) => this.journal.say(text),
      addUsage: (usage) => this.#addUsage(usage),
    });
  }

  async #call(name: string, input: unknown): Promise<CallToolResult> {
    const door = await this.#opened.promise;
    if (this.journal.record.spec.agent === "external") {
      if (this.#externalCalls % this.#services.toolServices.policy.caps.externalCallsPerTurn === 0) {
        this.#countTurn();
      }
      this.#externalCalls += 1;
    }
    const result = (await door?.call(name, input)) ?? runEndedResult();
    if (this.#hasSucceeded) {
      this.#controller.abort();
    }
    // The caller may ask for the run next, and must find it ended.
    if (this.#controller.signal.aborted) {
      await this.ended;
    }
    return result;
  }

  #countTurn(): void {
    const { progress, spec } = this.journal.record;
    if (progress.turns >= spec.limits.turns) {
      this.abort(new RunAbort("turn_cap", `The run reached its limit of ${spec.limits.turns} turns.`));
    } else if (!this.#controller.signal.aborted) {
      void this.journal.update({ turns: progress.turns + 1 });
    }
  }

  #addUsage(added: Usage): void {
    const usage = { ...this.journal.record.progress.usage };
    for (const kind of Object.keys(usage) as (keyof Usage)[]) {
      usage[kind] += added[kind];
    }
    void this.journal.update({ usage });
  }

  #fail(error: unknown): void {
    if (!(error instanceof RunAbort) && error !== this.#controller.signal.reason) {
      console.error(
        this.#services.redact(
          `Run ${this.journal.record.id}: ${error instanceof Error ? error.stack : error}`,
        ),
      );
    }
    this.abort(
      error instanceof RunAbort
        ? error
        : new RunAbort("internal_error", `The service failed: ${messageOf(error)}.`),
    );
  }

  async #conclude(abort: RunAbort): Promise<void> {
    const { journal, project, stageTree } = this;
    const migrations = await this.#services.toolServices.databases.settle(project, journal.record.id);
    const end = { migrations, pending: null, endedAt: new Date().toISOString() };
    if (this.#hasSucceeded) {
      await journal.setStatus("succeeded", end);
    } else {
      const saving = stageTree && saveDraft(project, journal.record, stageTree, this.#services.redact);
      const draft =
        (await saving?.catch((error) => console.error("A draft could not be saved:", error))) ?? null;
      const isCancelled = abort.reason === "cancelled";
      const message = unfinishedMessage(abort.message, draft, migrations);
      const outcome = { ...end, draft, message, reason: isCancelled ? null : abort.reason };
      await journal.setStatus(isCancelled ? "cancelled" : "failed", outcome);
    }
    await this.#workspace?.stage.remove();
  }

  get #hasSucceeded(): boolean {
    return this.journal.record.progress.message !== null;
  }

  get #tools() {
    return this.#services.toolsByProfile.get(this.journal.record.spec.profile) ?? [];
  }
}
