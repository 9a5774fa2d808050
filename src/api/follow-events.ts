import { EventSourceParserStream } from "eventsource-parser/stream";
import { hasEnded, type RunEvent } from "./events.ts";
import type { Run } from "./runs.ts";
import { ApiError, route, type Transport } from "./transport.ts";

const RETRY_MS = 1000;
const MAX_RETRIES = 60;

export type FollowOptions = { after?: number; signal?: AbortSignal };

async function* readEvents(response: Response): AsyncGenerator<RunEvent> {
  const messages = response.body
    ?.pipeThrough(new TextDecoderStream())
    .pipeThrough(new EventSourceParserStream());
  // A reader rather than `for await`, which not every browser offers on streams.
  const reader = messages?.getReader();
  try {
    for (let next = await reader?.read(); next && !next.done; next = await reader?.read()) {
      yield JSON.parse(next.value.data);
    }
  } finally {
    // Cancelling a stream that broke repeats the error that is already on its way.
    await reader?.cancel().catch(() => {});
  }
}

function pause(): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, RETRY_MS));
}

/** Each event once and in order, across dropped connections and a restart of the service. */
export async function* followEvents(
  transport: Transport,
  runId: string,
  options: FollowOptions,
): AsyncGenerator<RunEvent> {
  const { signal } = options;
  let lastId = options.after ?? 0;
  let retries = 0;
  let isOver = false;
  for (;;) {
    try {
      const headers = { "last-event-id": String(lastId) };
      const response = await transport.send("GET", route`/v1/runs/${runId}/events`, { headers, signal });
      let isEmpty = true;
      for await (const event of readEvents(response)) {
        lastId = event.eventId;
        retries = 0;
        isEmpty = false;
        yield event;
        if (event.type === "status" && hasEnded(event.status)) {
          return;
        }
      }
      if (!isEmpty) {
        continue;
      }
      if (isOver) {
        return;
      }
      // A proxy also closes a quiet stream, so only one that was opened after the run's end is the last.
      const run = await transport.json<Run>("GET", route`/v1/runs/${runId}`, { signal });
      isOver = hasEnded(run.status);
      if (!isOver) {
        await pause();
      }
    } catch (error) {
      retries += 1;
      if (signal?.aborted || retries > MAX_RETRIES || (error instanceof ApiError && error.status < 500)) {
        throw error;
      }
      await pause();
    }
  }
}
