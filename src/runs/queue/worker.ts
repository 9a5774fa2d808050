import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { hasEnded } from "../../api/events.ts";
import { RunAbort, undefinedIfMissing } from "../../platform/errors.ts";
import type { JobQueue } from "../../platform/store/job-queue.ts";
import { Turns } from "../../platform/store/turns.ts";
import { loadCheckpoint } from "../life/checkpoints.ts";
import { LiveRun } from "../life/live-run.ts";
import { announce } from "../record/announce.ts";
import { HandOver, INTERRUPTED, LeaseLost } from "../record/lease.ts";
import type { RunServices } from "../run-services.ts";
import { recover } from "./recovery.ts";

const DRAIN_POLL_MS = 100;
// A drain doesn't wait for an external agent that has made no call for this long.
const DRAIN_IDLE_MS = 3000;

/** This node's share of the runs: it takes them from the queue, and gives them back when it stops. */
export class Worker {
  readonly #services: RunServices;
  readonly #queue: JobQueue;
  readonly #live = new Map<string, LiveRun>();
  /** Whatever claims a run takes turns, so that a claim of this node's always has its run in `#live`. */
  readonly #turns = new Turns();

  constructor(services: RunServices, queue: JobQueue) {
    this.#services = services;
    this.#queue = queue;
  }

  async start(): Promise<void> {
    const { records, isShared } = this.#services;
    const active = await records.active();
    const cutOff = await this.#queue.open(active.map(({ id, accountId }) => ({ id, owner: accountId })));
    // Among several nodes, a dead one's runs come back through the queue when its leases end.
    if (!isShared) {
      for (const id of new Set([
        ...active.filter(({ status }) => status !== "queued").map((run) => run.id),
        ...cutOff,
      ])) {
        // One run's trouble must not keep the service from starting, or cost it its stage.
        await this.#recoverAtStart(id).catch((error) => this.#report(id, error));
      }
      await this.clearStages();
    }
    this.#queue.work((id, lease) => this.#work(id, lease));
  }

  get count(): number {
    return this.#live.size;
  }

  /** The run, while this node is working on it. */
  live(id: string): LiveRun | undefined {
    const run = this.#live.get(id);
    return run && !hasEnded(run.parts.journal.record.status) ? run : undefined;
  }

  /** Ends a run from here, whoever had it. One that has ended stays as it is. */
  end(id: string, abort: RunAbort): Promise<void> {
    return this.#turns.take(id, async () => {
      await this.#letGo(id, abort);
      const claim = await this.#claim(id);
      if (claim && hasEnded((await recover(claim.record, claim.project, this.#services, abort)).status)) {
        await this.#queue.remove(id);
      }
    });
  }

  /** Takes no more runs, and gives those in hand this long to end. The rest go back to the queue if they can. */
  drain(seconds: number): Promise<void> {
    const { isShared } = this.#services;
    return this.#stop(seconds, ({ parts }) => {
      const { agent } = parts.journal.record.spec;
      return agent === "builtin" || (agent === "external" && isShared);
    });
  }

  /** On one machine, running runs end as interrupted, with their drafts. Queued ones wait for the next start. */
  stop(): Promise<void> {
    return this.#services.isShared ? this.drain(0) : this.#stop(0, () => false);
  }

  /** Removes the stages that no run can use any more. */
  async clearStages(): Promise<void> {
    const { stagesDir, records } = this.#services;
    for (const id of (await readdir(stagesDir).catch(undefinedIfMissing)) ?? []) {
      await this.#turns.take(id, async () => {
        const status = (await records.find(id))?.status;
        if (!this.#live.has(id) && status !== "running" && status !== "waiting") {
          await rm(join(stagesDir, id), { recursive: true, force: true }).catch(console.error);
        }
      });
    }
  }

  async #stop(seconds: number, canMove: (run: LiveRun) => boolean): Promise<void> {
    const deadline = performance.now() + seconds * 1000;
    const stopped = this.#queue.stop().then(() => true);
    do {
      for (const run of this.#live.values()) {
        if (performance.now() >= deadline || run.idleMs > DRAIN_IDLE_MS) {
          run.abort(canMove(run) ? new HandOver() : new RunAbort("interrupted", INTERRUPTED));
        }
      }
    } while (!(await Promise.race([stopped, sleep(DRAIN_POLL_MS)])));
  }

  async #recoverAtStart(id: string): Promise<void> {
    const record = await this.#services.records.find(id);
    if (record && hasEnded(record.status)) {
      await announce(record, this.#services);
    }
    const claim = record?.status === "queued" ? undefined : await this.#claim(id);
    if (claim) {
      await recover(claim.record, claim.project, this.#services);
    }
  }

  async #work(id: string, lease: AbortSignal): Promise<"done" | "again"> {
    const run = await this.#turns.take(id, () => this.#begin(id)).catch((error) => this.#report(id, error));
    if (run) {
      const stepDown = () => run.abort(new LeaseLost());
      lease.addEventListener("abort", stepDown);
      if (lease.aborted) {
        stepDown();
      }
      await run.ended;
    }
    const record = await this.#services.records.find(id);
    if (record && !hasEnded(record.status)) {
      return "again";
    }
    // A process may have died between a run's last status and its webhook.
    if (record) {
      await announce(record, this.#services);
    }
    return "done";
  }

  async #begin(id: string): Promise<LiveRun | undefined> {
    await this.#letGo(id, new LeaseLost());
    const claim = await this.#claim(id);
    if (!claim) {
      return undefined;
    }
    const { project } = claim;
    const profile = this.#services.profiles.get(claim.record.spec.profile);
    const isReady = claim.record.status === "queued" && profile;
    const record = isReady ? claim.record : await recover(claim.record, project, this.#services);
    if (record.status !== "queued" || !profile) {
      return undefined;
    }
    const secrets = await this.#services.secretsOf(project).load();
    const checkpoint = await loadCheckpoint(record, project, this.#services);
    const run = new LiveRun({ record, project, profile, secrets, checkpoint }, this.#services);
    this.#live.set(id, run);
    void run.ended.then(() => this.#live.delete(id));
    return run;
  }

  async #letGo(id: string, abort: RunAbort): Promise<void> {
    const run = this.#live.get(id);
    run?.abort(abort);
    await run?.ended;
  }

  /** The project is looked up first: the operator may have removed its template. */
  async #claim(id: string) {
    const { records, projects, nodes } = this.#services;
    const seen = await records.find(id);
    const project = seen && !hasEnded(seen.status) && (await projects.get(seen.projectId));
    const record = project && (await records.claim(id, nodes.ownId));
    return project && record ? { record, project } : undefined;
  }

  #report(runId: string, error: unknown): undefined {
    this.#services.telemetry.failed("A run could not be taken up, and is tried again", error, { runId });
  }
}
