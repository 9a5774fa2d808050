import type { Attributes } from "@opentelemetry/api";
import { Counter, Gauge, Histogram, Registry } from "prom-client";
import type { CapabilityStats, TimelineSpan } from "../../api/capabilities.ts";
import { messageOf } from "../errors.ts";
import type { Tracing } from "./otlp.ts";
import { Span, type SpanStart } from "./span.ts";

const SECONDS_BUCKETS = [0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120, 480];

type Options = { tracing: Tracing; logsActivity?: boolean; redact?(text: string): string };

/** Spans, Prometheus metrics and JSON logs, all made from the same records. */
export class Telemetry {
  readonly registry = new Registry();
  readonly #options: Options;
  readonly #totals = new Map<string, { calls: number; failures: number; milliseconds: number }>();
  readonly #durations = new Histogram({
    name: "stagewright_duration_seconds",
    help: "Time taken by runs, turns, model calls, tools, gates and bridge calls",
    labelNames: ["kind", "name", "outcome"],
    buckets: SECONDS_BUCKETS,
    registers: [this.registry],
  });
  readonly #tokens = new Counter({
    name: "stagewright_tokens_total",
    help: "Model tokens. Input includes those read from and written to the cache",
    labelNames: ["type"],
    registers: [this.registry],
  });

  constructor(options: Options) {
    this.#options = options;
  }

  start(start: SpanStart): Span {
    return new Span(
      { tracer: this.#options.tracing.tracer, finished: (...record) => this.#finished(...record) },
      start,
    );
  }

  gauge(name: string, help: string, read: () => number | Promise<number>): void {
    const gauge: Gauge = new Gauge({
      name,
      help,
      registers: [this.registry],
      collect: async () => gauge.set(await read()),
    });
  }

  /** One line of JSON on standard error. Errors are written even when activity is not. */
  log(level: "info" | "error", message: string, fields: Record<string, unknown> = {}): void {
    const { logsActivity, redact = String } = this.#options;
    if (level === "error" || logsActivity) {
      const line = { time: new Date().toISOString(), level, message, ...fields };
      // Before quoting, which would change a secret that holds a quote or a backslash.
      console.error(JSON.stringify(line, (_, value) => (typeof value === "string" ? redact(value) : value)));
    }
  }

  failed(message: string, error: unknown, fields: Record<string, unknown> = {}): void {
    this.log("error", message, { ...fields, error: messageOf(error) });
  }

  /** Every tool and capability that was called since the start. */
  stats(): CapabilityStats[] {
    return [...this.#totals]
      .map(([name, { calls, failures, milliseconds }]) => ({
        name,
        calls,
        failures,
        meanMilliseconds: milliseconds / calls,
      }))
      .sort((a, b) => b.calls - a.calls);
  }

  close(): Promise<void> {
    return this.#options.tracing.close();
  }

  #finished({ kind, subject }: SpanStart, span: TimelineSpan, attributes: Attributes): void {
    const milliseconds = span.milliseconds ?? 0;
    const outcome = span.error ?? "ok";
    this.#durations.observe({ kind, name: subject, outcome }, milliseconds / 1000);
    if (kind === "model") {
      this.#tokens.inc({ type: "input" }, Number(attributes["gen_ai.usage.input_tokens"] ?? 0));
      this.#tokens.inc({ type: "output" }, Number(attributes["gen_ai.usage.output_tokens"] ?? 0));
    }
    if (kind === "tool") {
      const totals = this.#totals.get(subject) ?? { calls: 0, failures: 0, milliseconds: 0 };
      totals.calls += 1;
      totals.failures += span.error ? 1 : 0;
      totals.milliseconds += milliseconds;
      this.#totals.set(subject, totals);
    }
    if (kind !== "turn") {
      this.log("info", span.name, {
        runId: attributes["stagewright.run.id"],
        kind,
        outcome,
        milliseconds: Math.round(milliseconds),
      });
    }
  }
}

/** A tool call, as the GenAI conventions name it. */
export function toolSpan(name: string, callId?: string): SpanStart {
  const attributes = {
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": name,
    "gen_ai.tool.call.id": callId,
  };
  return { kind: "tool", subject: name, name: `execute_tool ${name}`, attributes };
}
