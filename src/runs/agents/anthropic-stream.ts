import { setTimeout as sleep } from "node:timers/promises";
import Anthropic from "@anthropic-ai/sdk";
import type { Usage } from "../../api/runs.ts";
import { messageOf, RunAbort } from "../../platform/errors.ts";
import type { AgentSession } from "./driver.ts";

const FIRST_DELAY_MS = 500;
const LONGEST_DELAY_MS = 15_000;
const LONGEST_RETRY_AFTER_MS = 86_400_000;
const MAX_OTHER_RETRIES = 3;

function isBusy(error: unknown): boolean {
  // An overload can also arrive as an event in a stream that began with 200.
  return (
    error instanceof Anthropic.APIError &&
    (error.status === 429 ||
      error.status === 529 ||
      error.type === "overloaded_error" ||
      error.type === "rate_limit_error")
  );
}

function statusOf(error: unknown): number | undefined {
  return error instanceof Anthropic.APIError ? error.status : undefined;
}

function delayAfter(error: unknown, attempt: number): number {
  const asked = error instanceof Anthropic.APIError ? Number(error.headers?.get("retry-after")) * 1000 : 0;
  const backoff = Math.min(FIRST_DELAY_MS * 2 ** attempt, LONGEST_DELAY_MS) * (1 - Math.random() / 4);
  return asked > 0 ? Math.min(asked, LONGEST_RETRY_AFTER_MS) : backoff;
}

function modelError(error: unknown): RunAbort {
  const fixes: Record<number, string> = {
    401: "Check ANTHROPIC_API_KEY.",
    403: "Check what ANTHROPIC_API_KEY is allowed to use.",
    404: "Check STAGEWRIGHT_MODEL and ANTHROPIC_BASE_URL.",
  };
  const isUnreachable = error instanceof Anthropic.APIConnectionError;
  const fix = isUnreachable ? "Check the network and ANTHROPIC_BASE_URL." : fixes[statusOf(error) ?? 0];
  return new RunAbort("model_error", `The model call failed: ${messageOf(error)} ${fix ?? ""}`.trim());
}

async function streamOnce(
  anthropic: Anthropic,
  request: Anthropic.MessageStreamParams,
  session: AgentSession,
): Promise<Anthropic.Message> {
  const endCall = session.beginModelCall(request.model);
  const stream = anthropic.messages.stream(request, { signal: session.signal });
  // Kept as it arrives, because a stream that breaks off is billed too.
  let usage: Usage | undefined;
  stream.on("text", (text) => session.say(text));
  stream.on("streamEvent", (_event, soFar) => {
    usage = {
      inputTokens: soFar.usage.input_tokens,
      outputTokens: soFar.usage.output_tokens,
      cacheReadTokens: soFar.usage.cache_read_input_tokens ?? 0,
      cacheWriteTokens: soFar.usage.cache_creation_input_tokens ?? 0,
    };
  });
  try {
    const reply = await stream.finalMessage();
    endCall({ usage, stopReason: reply.stop_reason ?? undefined });
    return reply;
  } catch (error) {
    endCall({
      usage,
      errorType: String(statusOf(error) ?? (session.signal.aborted ? "cancelled" : "stream_failed")),
    });
    throw error;
  }
}

/** One whole reply. A busy API is retried for as long as the run lasts, a passing fault a few times. */
export async function streamReply(
  anthropic: Anthropic,
  request: Anthropic.MessageStreamParams,
  session: AgentSession,
): Promise<Anthropic.Message> {
  let otherRetries = 0;
  for (let attempt = 0; ; attempt += 1) {
    try {
      return await streamOnce(anthropic, request, session);
    } catch (error) {
      session.signal.throwIfAborted();
      if (!isBusy(error)) {
        const status = statusOf(error) ?? 500;
        otherRetries += 1;
        if ((status < 500 && status !== 408) || otherRetries > MAX_OTHER_RETRIES) {
          throw modelError(error);
        }
      }
      await sleep(delayAfter(error, attempt), undefined, { signal: session.signal });
    }
  }
}
