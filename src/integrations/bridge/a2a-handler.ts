import { randomUUID } from "node:crypto";
import {
  AgentCard,
  type ListTasksRequest,
  type ListTasksResponse,
  type SendMessageRequest,
  type StreamResponse,
  type Task,
  TaskState,
} from "@a2a-js/sdk";
import {
  ExtendedAgentCardNotConfiguredError,
  PushNotificationNotSupportedError,
  RequestMalformedError,
  TaskNotCancelableError,
  TaskNotFoundError,
  UnsupportedOperationError,
} from "@a2a-js/sdk/errors";
import type { A2ARequestHandler } from "@a2a-js/sdk/server";
import { LRUCache } from "lru-cache";
import { messageOf } from "../../platform/errors.ts";
import { VERSION } from "../../platform/package-info.ts";
import { type Telemetry, toolSpan } from "../../platform/telemetry/telemetry.ts";
import { contextIdSchema, listTasks, type TaskFilter, type TaskPage } from "./a2a-listing.ts";
import { type Ask, artifact, askOf, partsOf, status, textPart } from "./a2a-parts.ts";
import type { Capabilities, Capability } from "./capabilities.ts";

const CANCELABLE = [
  TaskState.TASK_STATE_SUBMITTED,
  TaskState.TASK_STATE_WORKING,
  TaskState.TASK_STATE_INPUT_REQUIRED,
  // Cancelling twice is no error.
  TaskState.TASK_STATE_CANCELED,
];

/** Skills whose tasks last, ask questions and can be cancelled. Whoever offers them keeps their state. */
export interface LongTasks {
  skills: { name: string; description: string }[];
  /** Gives the new task's id. */
  start(ask: Ask): Promise<string>;
  reply(id: string, ask: Ask): Promise<void>;
  find(id: string): Promise<Task | undefined>;
  list(filter: TaskFilter): Promise<TaskPage>;
  /** The task, and then its updates until it ends or needs input. */
  follow(id: string): AsyncGenerator<StreamResponse, void, undefined>;
  cancel(id: string): Promise<void>;
}

export type Publication = {
  name: string;
  description: string;
  /** The JSON-RPC endpoint. */
  url: string;
  capabilities: Capabilities;
  telemetry: Telemetry;
  longTasks?: LongTasks;
};

/** Text stands for a capability's one required argument, if that wasn't given. */
function inputFor({ inputSchema }: Capability, { text, data }: Ask): Record<string, unknown> {
  const [only, ...others] = inputSchema.required ?? [];
  return only && others.length === 0 && text ? { [only]: text, ...data } : data;
}

function noPushNotifications(): Promise<never> {
  return Promise.reject(new PushNotificationNotSupportedError());
}

/** The A2A protocol's operations. The SDK's default handler would keep a second copy of each run's state. */
export class A2aHandler implements A2ARequestHandler {
  readonly #publication: Publication;
  readonly #finishedCalls = new LRUCache<string, Task>({ max: 100, ttl: 600_000 });

  createTaskPushNotificationConfig = noPushNotifications;
  getTaskPushNotificationConfig = noPushNotifications;
  listTaskPushNotificationConfigs = noPushNotifications;
  deleteTaskPushNotificationConfig = noPushNotifications;

  constructor(publication: Publication) {
    this.#publication = publication;
  }

  async getAgentCard(): Promise<AgentCard> {
    const { name, description, url, capabilities, longTasks } = this.#publication;
    const skills = [...(longTasks?.skills ?? []), ...capabilities.all];
    return AgentCard.fromJSON({
      name,
      description,
      version: VERSION,
      supportedInterfaces: ["1.0", "0.3"].map((protocolVersion) => ({
        url,
        protocolBinding: "JSONRPC",
        protocolVersion,
      })),
      capabilities: { streaming: true, pushNotifications: false },
      securitySchemes: { token: { httpAuthSecurityScheme: { scheme: "Bearer" } } },
      securityRequirements: [{ schemes: { token: { list: [] } } }],
      defaultInputModes: ["text/plain", "application/json"],
      defaultOutputModes: ["text/plain", "application/json"],
      skills: skills.map((skill) => ({
        id: skill.name,
        name: skill.name,
        description: skill.description,
        tags: [("server" in skill && skill.server) || name],
      })),
    });
  }

  async getAuthenticatedExtendedAgentCard(): Promise<never> {
    throw new ExtendedAgentCardNotConfiguredError();
  }

  listTasks(request: ListTasksRequest): Promise<ListTasksResponse> {
    const { longTasks } = this.#publication;
    return listTasks(request, [...this.#finishedCalls.values()], (filter) => longTasks?.list(filter));
  }

  async sendMessage(request: SendMessageRequest): Promise<Task> {
    const id = await this.#accept(request);
    if (!request.configuration?.returnImmediately) {
      await Array.fromAsync(this.resubscribe({ id }), () => {});
    }
    return this.getTask({ id });
  }

  async *sendMessageStream(request: SendMessageRequest): AsyncGenerator<StreamResponse, void, undefined> {
    yield* this.resubscribe({ id: await this.#accept(request) });
  }

  async *resubscribe({ id }: { id: string }): AsyncGenerator<StreamResponse, void, undefined> {
    const task = await this.getTask({ id });
    const isCall = this.#finishedCalls.has(id);
    yield* (!isCall && this.#publication.longTasks?.follow(id)) || [
      { payload: { $case: "task" as const, value: task } },
    ];
  }

  async getTask({ id }: { id: string }): Promise<Task> {
    const task = this.#finishedCalls.get(id) ?? (await this.#publication.longTasks?.find(id));
    if (!task) {
      throw new TaskNotFoundError(`There is no task "${id}".`);
    }
    return task;
  }

  async cancelTask({ id }: { id: string }): Promise<Task> {
    const task = await this.getTask({ id });
    if (!task.status || !CANCELABLE.includes(task.status.state)) {
      throw new TaskNotCancelableError("The task has ended.");
    }
    await this.#publication.longTasks?.cancel(id);
    return this.getTask({ id });
  }

  /** Starts or answers a task, and gives its id. */
  async #accept({ message, metadata }: SendMessageRequest): Promise<string> {
    const { capabilities, longTasks } = this.#publication;
    if (!message) {
      throw new RequestMalformedError("Send a `message`.");
    }
    if (!contextIdSchema.safeParse(message.contextId ?? "").success) {
      throw new RequestMalformedError("A `contextId` takes at most 256 printable characters.");
    }
    const ask = askOf(message, metadata);
    if (message.taskId) {
      const task = await this.getTask({ id: message.taskId });
      if (message.contextId && message.contextId !== task.contextId) {
        throw new RequestMalformedError(
          `That task is in the context "${task.contextId}". Send that one, or none.`,
        );
      }
      if (task.status?.state !== TaskState.TASK_STATE_INPUT_REQUIRED) {
        throw new UnsupportedOperationError(
          "The task isn't waiting for input. Send a message without its id.",
        );
      }
      await longTasks?.reply(message.taskId, ask);
      return message.taskId;
    }
    const capability = capabilities.all.find(({ name }) => name === ask.skill);
    if (capability) {
      return this.#call(capability, ask);
    }
    if (longTasks && (!ask.skill || longTasks.skills.some(({ name }) => name === ask.skill))) {
      return longTasks.start(ask);
    }
    throw new RequestMalformedError(
      "Name one of the agent card's skills as `skill`, in the metadata or in a data part.",
    );
  }

  async #call(capability: Capability, ask: Ask): Promise<string> {
    const ids = { id: randomUUID(), contextId: ask.message.contextId || randomUUID() };
    const span = this.#publication.telemetry.start(toolSpan(capability.name, ids.id));
    const { parts, isError } = await capability.call(inputFor(capability, ask), { span }).then(
      (result) => ({ parts: partsOf(result), isError: result.isError }),
      (error) => ({ parts: [textPart(messageOf(error))], isError: true }),
    );
    span.end(isError ? "tool_error" : undefined);
    this.#finishedCalls.set(ids.id, {
      ...ids,
      status: isError
        ? status(ids, TaskState.TASK_STATE_FAILED, parts)
        : status(ids, TaskState.TASK_STATE_COMPLETED),
      artifacts: isError ? [] : [artifact("result", parts)],
      history: [],
      metadata: undefined,
    });
    return ids.id;
  }
}
