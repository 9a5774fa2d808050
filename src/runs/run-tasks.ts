import { type Artifact, type StreamResponse, type Task, TaskState, type TaskStatus } from "@a2a-js/sdk";
import { RequestMalformedError } from "@a2a-js/sdk/errors";
import { z } from "zod";
import { hasEnded } from "../api/events.ts";
import { editRequestSchema, imageTypeSchema, type Run, scaffoldRequestSchema } from "../api/runs.ts";
import type { LongTasks } from "../integrations/bridge/a2a-handler.ts";
import { type Ask, artifact, dataPart, part, status, textPart } from "../integrations/bridge/a2a-parts.ts";
import { RequestError } from "../platform/errors.ts";
import type { Intake } from "./intake.ts";
import type { RunServices } from "./run-services.ts";
import type { Runs } from "./runs.ts";

type Services = Pick<RunServices, "projects" | "records" | "events">;

const STATES: Record<Run["status"], TaskState> = {
  queued: TaskState.TASK_STATE_SUBMITTED,
  running: TaskState.TASK_STATE_WORKING,
  waiting: TaskState.TASK_STATE_INPUT_REQUIRED,
  succeeded: TaskState.TASK_STATE_COMPLETED,
  failed: TaskState.TASK_STATE_FAILED,
  cancelled: TaskState.TASK_STATE_CANCELED,
};

function statusOf({ id, projectId, status: state, pending, message, summary }: Run): TaskStatus {
  const asked =
    pending && (pending.kind === "question" ? pending.question : `Allow ${pending.tool}? Answer yes or no.`);
  const texts = [asked, summary, message].flatMap((text) => (text ? [textPart(text)] : []));
  return status({ id, contextId: projectId }, STATES[state], pending ? [...texts, dataPart(pending)] : texts);
}

function artifactsOf({ projectId, commit, previewUrl, plan }: Run): Artifact[] {
  return [
    commit && artifact("commit", [dataPart({ projectId, sha: commit })]),
    previewUrl && artifact("preview", [part({ $case: "url", value: previewUrl }, "text/html")]),
    plan && artifact("plan", [textPart(plan)]),
  ].filter((made): made is Artifact => Boolean(made));
}

function taskOf(run: Run): Task {
  const metadata = { reason: run.reason };
  return {
    id: run.id,
    contextId: run.projectId,
    status: statusOf(run),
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

/** Runs as A2A tasks. A task's id is its run's, and its context is the project. */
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
      const named =
        typeof projectId === "string"
          ? projectId
          : (await this.#services.projects.find(message.contextId))?.id;
      const isEdit = skill ? skill === "edit" : named !== undefined;
      const started = isEdit
        ? this.#intake.edit(named ?? "", editRequestSchema.parse(request))
        : this.#intake.scaffold(scaffoldRequestSchema.parse(request));
      return (await started).id;
    });
  }

  reply(id: string, { text, data }: Ask): Promise<void> {
    return asA2a(async () => {
      const { pending } = await this.#runs.get(id);
      const approve =
        typeof data.approve === "boolean" ? data.approve : /^(y|yes|approve)\W*$/i.test(text.trim());
      await this.#runs.answer(id, { id: String(data.id ?? pending?.id), text: text || undefined, approve });
    });
  }

  find(id: string): Promise<Task | undefined> {
    return this.#runs
      .get(id)
      .then(taskOf, (error) => (error instanceof RequestError ? undefined : Promise.reject(error)));
  }

  async cancel(id: string): Promise<void> {
    await this.#runs.cancel(id);
  }

  async *follow(id: string): AsyncGenerator<StreamResponse, void, undefined> {
    const { events } = this.#services;
    const seen = await events.lastId(id);
    const first = await this.#runs.get(id);
    yield { payload: { $case: "task", value: taskOf(first) } };
    if (first.status === "waiting" || hasEnded(first.status)) {
      return;
    }
    const about = { taskId: id, contextId: first.projectId, metadata: undefined };
    const update = (now: TaskStatus): StreamResponse => ({
      payload: { $case: "statusUpdate", value: { ...about, status: now } },
    });
    const working = (said: Parameters<typeof status>[2]) =>
      update(status({ id, contextId: first.projectId }, STATES.running, said));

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
        yield update(statusOf(run));
        return;
      }
      yield working([]);
    }
  }
}
