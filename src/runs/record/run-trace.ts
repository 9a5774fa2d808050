import type { TimelineSpan } from "../../api/capabilities.ts";
import type { Model } from "../../models/model.ts";
import type { Blobs } from "../../platform/store/blobs.ts";
import type { Span } from "../../platform/telemetry/span.ts";
import type { Telemetry } from "../../platform/telemetry/telemetry.ts";
import { blobKey } from "../../projects/projects.ts";
import type { ModelCallOutcome } from "../agents/driver.ts";
import type { RunRecord } from "./records.ts";
import type { Redact } from "./redaction.ts";

function timelineKey({ projectId, id }: RunRecord): string {
  return blobKey(projectId, "timelines", id);
}

/** Empty for a run whose process died. */
export async function storedTimeline(run: RunRecord, blobs: Blobs): Promise<TimelineSpan[]> {
  return JSON.parse((await blobs.get(timelineKey(run)))?.toString() ?? "[]");
}

/** A run's spans, named by OpenTelemetry's GenAI conventions: run, then turn, then model call or tool. */
export class RunTrace {
  readonly root: Span;
  readonly #run: RunRecord;
  readonly #telemetry: Telemetry;
  readonly #redact: Redact;
  #turn: Span | undefined;

  constructor(run: RunRecord, telemetry: Telemetry, redact: Redact) {
    const { profile, kind } = run.spec;
    this.#run = run;
    this.#telemetry = telemetry;
    this.#redact = redact;
    const attributes = {
      "gen_ai.operation.name": "invoke_agent",
      "gen_ai.agent.name": profile,
      "gen_ai.conversation.id": run.projectId,
      "stagewright.run.id": run.id,
      "stagewright.run.kind": kind,
    };
    this.root = telemetry.start({ kind: "run", subject: kind, name: `invoke_agent ${profile}`, attributes });
  }

  get current(): Span {
    return this.#turn ?? this.root;
  }

  beginTurn(number: number): void {
    this.#turn?.end();
    this.#turn = this.root.child({
      kind: "turn",
      subject: "turn",
      name: "turn",
      attributes: { "stagewright.turn": number },
    });
  }

  modelCall({ provider, name: model }: Model): (outcome: ModelCallOutcome) => void {
    const attributes = {
      "gen_ai.operation.name": "chat",
      "gen_ai.provider.name": provider === "google" ? "gcp.gemini" : provider,
      "gen_ai.request.model": model,
    };
    const span = this.current.child({ kind: "model", subject: model, name: `chat ${model}`, attributes });
    return ({ usage, stopReason, errorType }) =>
      span.end(errorType, {
        "gen_ai.response.finish_reasons": stopReason ? [stopReason] : undefined,
        // The conventions count cached tokens as input, and Anthropic doesn't.
        "gen_ai.usage.input_tokens":
          usage && usage.inputTokens + usage.cacheReadTokens + usage.cacheWriteTokens,
        "gen_ai.usage.output_tokens": usage?.outputTokens,
        "gen_ai.usage.cache_read.input_tokens": usage?.cacheReadTokens,
        "gen_ai.usage.cache_write.input_tokens": usage?.cacheWriteTokens,
      });
  }

  logError(message: string, error: unknown): void {
    const cause = this.#redact(String(error instanceof Error ? error.stack : error));
    this.#telemetry.log("error", message, { runId: this.#run.id, error: cause });
  }

  /** With `blobs`, the timeline is kept. */
  async end(reason: string | undefined, blobs?: Blobs): Promise<void> {
    this.#turn?.end();
    this.root.end(reason);
    await blobs
      ?.put(timelineKey(this.#run), Buffer.from(JSON.stringify(this.root.timeline)))
      .catch((error) => this.logError("The timeline could not be saved", error));
  }
}
