import {
  type Attributes,
  type Span as OtelSpan,
  ROOT_CONTEXT,
  SpanKind,
  SpanStatusCode,
  type Tracer,
  trace,
} from "@opentelemetry/api";
import type { TimelineSpan } from "../../api/capabilities.ts";

const MAX_TIMELINE_SPANS = 5000;

export type SpanStart = {
  kind: TimelineSpan["kind"];
  /** What it is about, such as a tool's name. A metric's label, so it must come from a small set. */
  subject: string;
  name: string;
  /** Names, counts and ids. Never a prompt, an argument or a result. */
  attributes?: Attributes;
  /** For work that is recorded after the fact. */
  millisecondsAgo?: number;
};

export type Recorder = {
  tracer: Tracer;
  finished(start: SpanStart, span: TimelineSpan, attributes: Attributes): void;
};

function now(): number {
  return performance.timeOrigin + performance.now();
}

/** One timed piece of work. It feeds OpenTelemetry, the metrics, the log and its run's timeline. */
export class Span {
  /** This span's root and everything under it, in the order they began. */
  readonly timeline: TimelineSpan[];
  readonly #recorder: Recorder;
  readonly #start: SpanStart;
  readonly #entry: TimelineSpan;
  readonly #otel: OtelSpan;
  readonly #attributes: Attributes;

  constructor(recorder: Recorder, start: SpanStart, parent?: Span) {
    const { kind, name, millisecondsAgo = 0 } = start;
    const startedAt = now() - millisecondsAgo;
    const runId = parent ? parent.#attributes["stagewright.run.id"] : undefined;
    this.#recorder = recorder;
    this.#start = start;
    this.#attributes = { ...(runId && { "stagewright.run.id": runId }), ...start.attributes };
    this.#otel = recorder.tracer.startSpan(
      name,
      {
        kind: kind === "model" || kind === "bridge" ? SpanKind.CLIENT : SpanKind.INTERNAL,
        startTime: new Date(startedAt),
      },
      parent ? trace.setSpan(ROOT_CONTEXT, parent.#otel) : ROOT_CONTEXT,
    );
    this.timeline = parent?.timeline ?? [];
    const depth = parent ? parent.#entry.depth + 1 : 0;
    this.#entry = {
      kind,
      name,
      id: String(this.timeline.length),
      depth,
      startedAt,
      milliseconds: null,
      error: null,
    };
    if (this.timeline.length < MAX_TIMELINE_SPANS) {
      this.timeline.push(this.#entry);
    }
  }

  child(start: SpanStart): Span {
    return new Span(this.#recorder, start, this);
  }

  /** `errorType` is a short class such as `refused`. A message could quote what a user wrote. */
  end(errorType?: string, more: Attributes = {}): void {
    if (this.#entry.milliseconds !== null) {
      return;
    }
    const attributes = { ...this.#attributes, ...more, ...(errorType && { "error.type": errorType }) };
    this.#entry.milliseconds = now() - this.#entry.startedAt;
    this.#entry.error = errorType ?? null;
    this.#otel
      .setAttributes(attributes)
      .setStatus({ code: errorType ? SpanStatusCode.ERROR : SpanStatusCode.UNSET });
    this.#otel.end(new Date(now()));
    this.#recorder.finished(this.#start, this.#entry, attributes);
  }
}
