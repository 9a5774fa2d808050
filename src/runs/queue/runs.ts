import { setTimeout as sleep } from "node:timers/promises";
import type { Server } from "@modelcontextprotocol/sdk/server/index.js";
import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import type { TimelineSpan } from "../../api/capabilities.ts";
import { hasEnded } from "../../api/events.ts";
import type { Answer, Run } from "../../api/runs.ts";
import { RunAbort } from "../../platform/errors.ts";
import { NodeGone, undefinedIfGone } from "../../platform/nodes/nodes.ts";
import type { Database } from "../../platform/store/database.ts";
import type { JobQueue } from "../../platform/store/job-queue.ts";
import type { Project } from "../../projects/projects.ts";
import { lateResult } from "../life/external-notes.ts";
import { EventLog } from "../record/event-log.ts";
import { cutOffResult } from "../record/lease.ts";
import { outOfTime } from "../record/outcome.ts";
import { presentRun } from "../record/present-run.ts";
import { type RunRecord, RunRecords } from "../record/records.ts";
import { storedTimeline } from "../record/run-trace.ts";
import type { RunServices } from "../run-services.ts";
import { runHasEnded, withMessage } from "../session/inbox.ts";
import { nothingPending } from "../session/questions.ts";
import { runEndedResult } from "../session/tool-dispatcher.ts";
import { Toolset, type ToolsetServices } from "../session/toolset.ts";
import type { Worker } from "./worker.ts";

const TELL_AGAIN_MS = 200;
const OVERDUE_POLL_MS = 1000;

type Services = ToolsetServices &
  Pick<
    RunServices,
    "redact" | "nodes" | "records" | "events" | "blobs" | "projects" | "profiles" | "addresses" | "telemetry"
  >;

type Call = { id: string; name: string; input: unknown };

function holderOf({ status, nodeId }: RunRecord): string | null {
  return status === "running" || status === "waiting" ? nodeId : null;
}

/** The ways to start, watch, drive, answer and stop a run, from any node. */
export class Runs {
  readonly #services: Services;
  readonly #queue: JobQueue;
  readonly #worker: Worker;
  readonly #callOn;
  readonly #answerOn;
  readonly #tellOn;
  readonly #cancelOn;
  readonly #timelineOn;
  #poll: NodeJS.Timeout | undefined;
  #tending: Promise<void> | undefined;

  constructor(services: Services, queue: JobQueue, worker: Worker) {
    const { nodes } = services;
    this.#services = services;
    this.#queue = queue;
    this.#worker = worker;
    this.#callOn = nodes.procedure("call a tool", async ({ id, name, input }: Call) => {
      const run = worker.live(id);
      return run && !run.isEnding ? run.call(name, input) : undefined;
    });
    this.#answerOn = nodes.procedure(
      "answer",
      ([id, answer, author]: [string, Answer, string?]) =>
        worker.live(id)?.parts.questions.answer(answer, author) ?? Promise.reject(nothingPending()),
    );
    this.#tellOn = nodes.procedure("tell", async ([id, text, author]: [string, string, string?]) => {
      const run = worker.live(id);
      return run && !run.isEnding ? run.parts.inbox.add(text, author).then(() => true) : false;
    });
    this.#cancelOn = nodes.procedure("cancel", (id: string) =>
      worker.end(id, new RunAbort("cancelled", "The run was cancelled.")),
    );
    this.#timelineOn = nodes.procedure(
      "timeline",
      async (id: string) => worker.live(id)?.parts.trace.root.timeline,
    );
  }

  start(): void {
    const look = () => {
      this.#tending ??= this.#tendQueue().finally(() => {
        this.#tending = undefined;
      });
    };
    this.#poll = setInterval(look, OVERDUE_POLL_MS).unref();
  }

  async stop(): Promise<void> {
    clearInterval(this.#poll);
    await this.#tending;
  }

  /** `insert` stores the run, in the transaction that queues it. */
  enqueue(
    { accountId, awaitsTurn }: { accountId: string | null; awaitsTurn: boolean },
    insert: (transaction: Database) => Promise<RunRecord>,
  ): Promise<RunRecord> {
    const store = async (transaction: Database) => {
      const record = await insert(transaction);
      await EventLog.begin(transaction, record);
      return record;
    };
    return awaitsTurn ? this.#queue.addLater(store) : this.#queue.add(accountId, store);
  }

  async get(id: string): Promise<Run> {
    return this.present(await this.#services.records.get(id));
  }

  present(record: RunRecord): Run {
    return presentRun(record, this.#services.addresses);
  }

  async ofProject(project: Project, limit: number, before?: string): Promise<Run[]> {
    return (await this.#services.records.ofProject(project.id, limit, before)).map((record) =>
      this.present(record),
    );
  }

  async timeline(id: string): Promise<TimelineSpan[]> {
    const { records, blobs } = this.#services;
    const record = await records.get(id);
    const holder = holderOf(record);
    const live = holder && (await this.#timelineOn(holder, id).catch(undefinedIfGone));
    return live || storedTimeline(record, blobs);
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

  async answer(id: string, answer: Answer, author?: string): Promise<Run> {
    const holder = holderOf(await this.#services.records.get(id));
    if (!holder) {
      throw nothingPending();
    }
    await this.#answerOn(holder, [id, answer, author]);
    return this.get(id);
  }

  /** A run that is between two nodes is waited for. */
  async tell(id: string, text: string, signal: AbortSignal, author?: string): Promise<Run> {
    const { records, redact } = this.#services;
    for (;;) {
      const record = await records.get(id);
      if (hasEnded(record.status)) {
        throw runHasEnded();
      }
      const holder = holderOf(record);
      const isStored = holder
        ? await this.#tellOn(holder, [id, text, author]).catch(undefinedIfGone)
        : await records.setMessages(record, withMessage(record.progress.messages, redact(text)));
      if (isStored) {
        return this.get(id);
      }
      await sleep(TELL_AGAIN_MS, undefined, { signal });
    }
  }

  /** Cancelling a run that has ended changes nothing. One whose node doesn't answer is ended from here. */
  async cancel(id: string): Promise<Run> {
    const { records, nodes } = this.#services;
    let record: RunRecord;
    do {
      await this.#cancelOn(holderOf(await records.get(id)) ?? nodes.ownId, id).catch((error) =>
        error instanceof NodeGone ? this.#cancelOn(nodes.ownId, id) : Promise.reject(error),
      );
      record = await records.get(id);
      // A worker that claimed it in the same moment has it now.
    } while (!hasEnded(record.status));
    return this.present(record);
  }

  /** The record of an external run. One that has ended answers every call with how it did. */
  async external(id: string): Promise<RunRecord | undefined> {
    const record = this.#worker.live(id)?.parts.journal.record ?? (await this.#services.records.find(id));
    return record?.spec.agent === "external" ? record : undefined;
  }

  /** An external agent's server. Its calls go to the node that has the run, once one does. */
  async mcpServer(record: RunRecord, signal: AbortSignal): Promise<Server | undefined> {
    const services = this.#services;
    const profile = services.profiles.get(record.spec.profile);
    const project =
      this.#worker.live(record.id)?.parts.project ?? (await services.projects.get(record.projectId));
    const toolset = profile && new Toolset({ record, project, profile }, services);
    return toolset?.mcpServer((name, input) => this.#call({ id: record.id, name, input }, signal));
  }

  async #call(call: Call, signal: AbortSignal): Promise<CallToolResult> {
    const { events, records, profiles } = this.#services;
    for await (const _ of events.changes(call.id, signal)) {
      const record = this.#worker.live(call.id)?.parts.journal.record ?? (await records.get(call.id));
      if (hasEnded(record.status)) {
        const tool = profiles.get(record.spec.profile)?.tools.find(({ name }) => name === call.name);
        return lateResult(record, tool?.effect === "finishes");
      }
      const holder = holderOf(record);
      const result =
        holder &&
        (await this.#callOn(holder, call).catch((error) => undefinedIfGone(error) ?? cutOffResult()));
      if (result) {
        return result;
      }
    }
    return runEndedResult();
  }

  async #tendQueue(): Promise<void> {
    try {
      for (const record of await this.#services.records.overdue()) {
        await this.#worker.end(record.id, outOfTime(record));
      }
      // Two nodes may both do this: a job is added once for its id.
      for (const record of await this.#services.records.nextInTurn()) {
        await this.#queue.add(record.accountId, (transaction) => RunRecords.giveTurn(transaction, record));
      }
    } catch (error) {
      this.#services.telemetry.failed("Queued runs were not ended or given their turn yet", error);
    }
  }
}
