import type { TimelineSpan } from "../api/capabilities.ts";
import { hasEnded } from "../api/events.ts";
import type { Answer, Run, RunStatus } from "../api/runs.ts";
import { RunAbort } from "../errors.ts";
import { stageVersion } from "../preview/addresses.ts";
import type { Project } from "../projects/projects.ts";
import type { JobQueue, QueuedJob } from "../store/job-queue.ts";
import type { Profile } from "../tools/catalog.ts";
import { LiveRun } from "./live-run.ts";
import { nothingPending } from "./questions.ts";
import type { RunRecord } from "./records.ts";
import { recoverRuns } from "./recovery.ts";
import type { RunServices } from "./run-services.ts";
import { storedTimeline } from "./run-trace.ts";

/** The runs of this process: their queue, and the ways to watch, answer and stop them. */
export class Runs {
  readonly #services: RunServices;
  readonly #queue: JobQueue;
  readonly #live = new Map<string, LiveRun>();

  constructor(services: RunServices, queue: JobQueue) {
    this.#services = services;
    this.#queue = queue;
    services.events.onStatus = (id, status) => this.#announce(id, status);
  }

  async start(): Promise<void> {
    const queued = await recoverRuns(this.#services);
    const jobs: QueuedJob[] = [];
    for (const record of queued) {
      const { project } = this.#adopt(record, await this.#services.projects.get(record.projectId));
      jobs.push({ id: record.id, owner: project.accountId });
    }
    await this.#queue.start(jobs, async (id) => {
      const run = this.#live.get(id);
      run?.start();
      await run?.ended;
    });
  }

  /** Running runs end as interrupted, with their drafts. Queued ones wait for the next start. */
  async stop(): Promise<void> {
    const stopped = this.#queue.stop();
    await Promise.all([stopped, ...[...this.#live.values()].map((run) => run.interrupt())]);
  }

  async enqueue(record: RunRecord, project: Project): Promise<void> {
    await this.#adopt(record, project).journal.setStatus("queued");
    await this.#queue.add({ id: record.id, owner: project.accountId });
  }

  /** The run, until it has ended. */
  live(id: string): LiveRun | undefined {
    const run = this.#live.get(id);
    return run && !hasEnded(run.journal.record.status) ? run : undefined;
  }

  activeIn(project: Project): LiveRun | undefined {
    return [...this.#live.values()].findLast(
      (run) => run.project.id === project.id && this.live(run.journal.record.id),
    );
  }

  async get(id: string): Promise<Run> {
    return this.present(await this.#services.records.get(id));
  }

  /** One account's runs that haven't ended, or everyone's. */
  activeCount(accountId?: string): number {
    return [...this.#live].filter(
      ([id, { project }]) => this.live(id) && (!accountId || project.accountId === accountId),
    ).length;
  }

  /** Tells the owner's product that a run waits or has ended. */
  async #announce(id: string, status: RunStatus): Promise<void> {
    if (status !== "waiting" && !hasEnded(status)) {
      return;
    }
    const { records, projects, webhooks } = this.#services;
    const record = await records.get(id);
    const project = await projects.get(record.projectId);
    if (project.accountId) {
      const type = status === "waiting" ? "run.waiting" : "run.ended";
      await webhooks.send({
        type,
        timestamp: new Date().toISOString(),
        accountId: project.accountId,
        data: await this.present(record, project),
      });
    }
  }

  async timeline(id: string): Promise<TimelineSpan[]> {
    const { records, blobs } = this.#services;
    return this.live(id)?.trace.root.timeline ?? storedTimeline(await records.get(id), blobs);
  }

  async ofProject(project: Project, limit: number): Promise<Run[]> {
    const records = await this.#services.records.ofProject(project.id, limit);
    return Promise.all(records.map((record) => this.present(record, project)));
  }

  /** The run, as soon as it is waiting or has ended, or as it stands when the signal aborts. */
  async waitFor(id: string, signal: AbortSignal): Promise<Run> {
    for await (const _ of this.#services.events.changes(id, signal)) {
      const record = await this.#services.records.get(id);
      if (record.status === "waiting" || hasEnded(record.status)) {
        return this.present(record);
      }
    }
    return this.get(id);
  }

  async answer(id: string, answer: Answer): Promise<Run> {
    await this.#services.records.get(id);
    const run = this.live(id);
    if (!run) {
      throw nothingPending();
    }
    await run.questions.answer(answer);
    return this.get(id);
  }

  /** Cancelling a run that has ended changes nothing. */
  async cancel(id: string): Promise<Run> {
    const run = this.#live.get(id);
    run?.abort(new RunAbort("cancelled", "The run was cancelled."));
    await run?.ended;
    return this.get(id);
  }

  async present(record: RunRecord, known?: Project): Promise<Run> {
    const { addresses, projects } = this.#services;
    const { name } = known ?? (await projects.get(record.projectId));
    const { id, projectId, status } = record;
    const { firstRole, ...spec } = record.spec;
    const { base, ...progress } = record.progress;
    const hasApp = status === "succeeded" && (progress.commit ?? base) !== null;
    return {
      id,
      projectId,
      status,
      ...spec,
      ...progress,
      role: progress.role ?? firstRole,
      previewUrl: hasApp ? addresses.url(name) : null,
      stageUrl: hasEnded(status) ? null : addresses.url(name, stageVersion(id)),
      createdAt: record.createdAt.toISOString(),
    };
  }

  #adopt(record: RunRecord, project: Project): LiveRun {
    const profile = this.#services.profiles.get(record.spec.profile) as Profile;
    const run = new LiveRun(record, project, profile, this.#services);
    this.#live.set(record.id, run);
    void run.ended.then(() => this.#live.delete(record.id));
    return run;
  }
}
