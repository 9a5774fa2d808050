import { type ListTasksRequest, type ListTasksResponse, type Task, TaskState } from "@a2a-js/sdk";
import { RequestMalformedError } from "@a2a-js/sdk/errors";
import { z } from "zod";

const DEFAULT_PAGE_SIZE = 50;

/** A task's place in the list, which has the latest status first. */
type Place = { timestamp: string; id: string };

export type TaskFilter = {
  contextId?: string;
  state?: TaskState;
  since?: Date;
  after?: Place;
  limit: number;
};

export type TaskPage = { tasks: Task[]; total: number };

export const contextIdSchema = z
  .string()
  .max(256)
  .regex(/^\P{C}*$/u, "Use printable characters");

const placeSchema = z.object({ timestamp: z.iso.datetime(), id: z.uuid() });

const requestSchema = z.object({
  contextId: contextIdSchema,
  status: z.enum(TaskState).refine((state) => state !== TaskState.UNRECOGNIZED, "Name a task state"),
  pageSize: z.int().min(1).max(100).default(DEFAULT_PAGE_SIZE),
  historyLength: z.int().min(0).optional(),
  statusTimestampAfter: z.iso.datetime({ offset: true }).optional(),
  pageToken: z
    .string()
    .transform((token) => {
      const [timestamp, id] = Buffer.from(token, "base64url").toString().split(" ");
      return token === "" ? undefined : { timestamp, id };
    })
    .pipe(placeSchema.optional()),
});

function placeOf({ id, status }: Task): Place {
  return { timestamp: status?.timestamp ?? "", id };
}

function keyOf({ timestamp, id }: Place): string {
  return `${timestamp} ${id}`;
}

function pageOf(tasks: Task[], { contextId, state, since, after }: TaskFilter): TaskPage {
  const matching = tasks.filter(
    (task) =>
      (!contextId || task.contextId === contextId) &&
      (!state || task.status?.state === state) &&
      (!since || new Date(placeOf(task).timestamp) >= since),
  );
  const rest = matching.filter((task) => !after || keyOf(placeOf(task)) < keyOf(after));
  return { tasks: rest, total: matching.length };
}

/** A2A's ListTasks, over the tasks that are in memory and those that are stored. */
export async function listTasks(
  request: ListTasksRequest,
  inMemory: Task[],
  listStored: (filter: TaskFilter) => Promise<TaskPage> | undefined,
): Promise<ListTasksResponse> {
  const parsed = requestSchema.safeParse(request);
  if (!parsed.success) {
    throw new RequestMalformedError(z.prettifyError(parsed.error));
  }
  const { contextId, status, pageSize, pageToken, statusTimestampAfter } = parsed.data;
  const filter: TaskFilter = {
    contextId: contextId || undefined,
    state: status || undefined,
    since: statusTimestampAfter ? new Date(statusTimestampAfter) : undefined,
    after: pageToken,
    limit: pageSize + 1,
  };
  const pages = [pageOf(inMemory, filter), (await listStored(filter)) ?? { tasks: [], total: 0 }];
  const found = pages
    .flatMap(({ tasks }) => tasks)
    .sort((a, b) => (keyOf(placeOf(a)) < keyOf(placeOf(b)) ? 1 : -1));
  const last = found.length > pageSize ? found[pageSize - 1] : undefined;
  return {
    tasks: found
      .slice(0, pageSize)
      .map((task) => (request.includeArtifacts ? task : { ...task, artifacts: [] })),
    nextPageToken: last ? Buffer.from(keyOf(placeOf(last))).toString("base64url") : "",
    pageSize,
    totalSize: pages.reduce((sum, { total }) => sum + total, 0),
  };
}
