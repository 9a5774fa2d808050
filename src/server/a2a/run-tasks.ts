import { type Artifact, type StreamResponse, type Task, TaskState, type TaskStatus } from "@a2a-js/sdk";
import { RequestMalformedError } from "@a2a-js/sdk/errors";
import { z } from "zod";
import { hasEnded } from "../../api/events.ts";
import { editRequestSchema, imageTypeSchema, type Run, scaffoldRequestSchema } from "../../api/runs.ts";
import type { LongTasks } from "../../integrations/bridge/a2a-handler.ts";
import type { TaskFilter, TaskPage } from "../../integrations/bridge/a2a-listing.ts";
import { type Ask, artifact, dataPart, part, status, textPart } from "../../integrations/bridge/a2a-parts.ts";
import { RequestError } from "../../platform/errors.ts";
import type { Intake } from "../../runs/queue/intake.ts";
import type { Runs } from "../../runs/queue/runs.ts";
import type { RunServices } from "../../runs/run-services.ts";
import type { TaskRecord, TaskRecords } from "./task-records.ts";

type Services = Pick<RunServices, "projects" | "events"> & { tasks: TaskRecords };

const STATES: Record<Run["status"], TaskState> = {
  queued: TaskState.TASK_STATE_SUBMITTED,
  running: TaskState.TASK_STATE_WORKING,
  waiting: TaskState.TASK_STATE_INPUT_REQUIRED,
  succeeded: TaskState.TASK_STATE_COMPLETED,
  failed: TaskState.TASK_STATE_FAILED,
  cancelled: TaskState.TASK_STATE_CANCELED,
};

function statusOf({ status: state, pending, message, summary }: Run, task: TaskRecord): TaskStatus {
  const asked =
    pending && (pending.kind === "question" ? pending.question : `Allow ${pending.tool}? Answer yes or no.`);
  const texts = [asked, summary, message].flatMap((text) => (text ? [textPart(text)] : []));
  const parts = pending ? [...texts, dataPart(pending)] : texts;
  return { ...status(task, STATES[state], parts), timestamp: task.statusAt.toISOString() };
}

function artifactsOf({ projectId, commit, previewUrl, plan }: Run): Artifact[] {
  return [
    commit && artifact("commit", [dataPart({ projectId, sha: commit })]),
    previewUrl && artifact("preview", [part({ $case: "url", value: previewUrl }, "text/html")]),
    plan && artifact("plan", [textPart(plan)]),
  ].filter((made): made is Artifact => Boolean(made));
}

function taskOf(run: Run, task: TaskRecord): Task {
  const metadata = { reason: run.reason };
  return {
    id: run.id,
    contextId: task.contextId,
    status: statusOf(run, task),
    artifacts: artifactsOf(run),
    history: [],
    metadata,
  };
}

async function asA2a<Result>(work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof RequestError || error instanceof z.ZodError) {
      throw new RequestMalformedError(error instanceof z.ZodError ? z.prettifyError(error) : error.message);
    }
    throw error;
  }
}

/** Runs as A2A tasks. A task's id is its run's, and its context is the one that the client named, or else the project. */
export class RunTasks implements LongTasks {
  readonly skills = [
    {
      name: "scaffold",
      description:
        "Build a new web app from the message's text. The artifacts are a verified commit and a live preview.",
    },
    {
      name: "edit",
      description:
        "Change an app as the message's text says. Name it by `projectId` in a data part, or by the context id.",
    },
  ];
  readonly #services: Services;
  readonly #intake: Intake;
  readonly #runs: Runs;

  constructor(services: Services, intake: Intake, runs: Runs) {
    this.#services = services;
    this.#intake = intake;
    this.#runs = runs;
  }

  start({ skill, text, data: { projectId, ...options }, message }: Ask): Promise<string> {
    return asA2a(async () => {
      const images = message.parts.flatMap(({ content, mediaType }) =>
        content?.$case === "raw"
          ? [
              {
                mediaType: imageTypeSchema.parse(mediaType),
                data: Buffer.from(content.value).toString("base64"),
              },
            ]
          : [],
      );
      const request = { prompt: text, images, ...options, agent: "builtin" };
      const named = typeof projectId === "string" ? projectId : await this.#projectOf(message.contextId);
      const caller = { a2aContext: message.contextId };
      const isEdit = skill ? skill === "edit" : named !== undefined;
      const started = isEdit
        ? this.#intake.edit(named ?? "", editRequestSchema.parse(request), caller)
        : this.#intake.scaffold(scaffoldRequestSchema.parse(request), caller);
      return (await started).id;
    });
  }

  async #projectOf(contextId: string): Promise<string | undefined> {
    const { projects, tasks } = this.#services;
    return contextId
      ? ((await tasks.projectOf(contextId)) ?? (await projects.find(contextId))?.id)
      : undefined;
  }

  reply(id: string, { text, data }: Ask): Promise<void> {
    return asA2a(async () => {
      const { pending } = await this.#runs.get(id);
      const approve =
        typeof data.approve === "boolean" ? data.approve : /^(y|yes|approve)\W*$/i.test(text.trim());
      await this.#runs.answer(id, { id: String(data.id ?? pending?.id), text: text || undefined, approve });
    });
  }

  async find(id: string): Promise<Task | undefined> {
    const run = await this.#findRun(id);
    return run && taskOf(run, await this.#services.tasks.get(id));
  }

  async list(filter: TaskFilter): Promise<TaskPage> {
    const status = (Object.keys(STATES) as Run["status"][]).find((name) => STATES[name] === filter.state);
    if (filter.state && !status) {
      return { tasks: [], total: 0 };
    }
    const { records, total } = await this.#services.tasks.list(filter, status);
    const runs = await Promise.all(records.map(({ id }) => this.#findRun(id)));
    return {
      tasks: runs.flatMap((run, index) => (run ? [taskOf(run, records[index] as TaskRecord)] : [])),
      total,
    };
  }

  #findRun(id: string): Promise<Run | undefined> {
    return this.#runs
      .get(id)
      .catch((error) => (error instanceof RequestError ? undefined : Promise.reject(error)));
  }

  async cancel(id: string): Promise<void> {
    await this.#runs.cancel(id);
  }

  async *follow(id: string): AsyncGenerator<StreamResponse, void, undefined> {
    const { events, tasks } = this.#services;
    const seen = await events.lastId(id);
    const first = await this.#runs.get(id);
    const task = await tasks.get(id);
    yield { payload: { $case: "task", value: taskOf(first, task) } };
    if (first.status === "waiting" || hasEnded(first.status)) {
      return;
    }
    const about = { taskId: id, contextId: task.contextId, metadata: undefined };
    const update = (now: TaskStatus): StreamResponse => ({
      payload: { $case: "statusUpdate", value: { ...about, status: now } },
    });
    const working = (said: Parameters<typeof status>[2]) => update(status(task, STATES.running, said));

    for await (const event of events.follow(id, seen, new AbortController().signal)) {
      if (event.type !== "status") {
        yield working([event.type === "text" ? textPart(event.text) : dataPart(event)]);
        continue;
      }
      const run = await this.#runs.get(id);
      if (hasEnded(event.status) || (event.status === "waiting" && run.status === "waiting")) {
        for (const made of artifactsOf(run)) {
          yield {
            payload: {
              $case: "artifactUpdate",
              value: { ...about, artifact: made, append: false, lastChunk: true },
            },
          };
        }
        yield update(statusOf(run, await tasks.get(id)));
        return;
      }
      yield working([]);
    }
  }
}
