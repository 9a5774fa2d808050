import { type Tracer, trace } from "@opentelemetry/api";
import { VERSION } from "../package-info.ts";

export type Tracing = { tracer: Tracer; close(): Promise<void> };

function tracesUrl(env: NodeJS.ProcessEnv): string | undefined {
  const isOff = env.OTEL_SDK_DISABLED === "true" || env.OTEL_TRACES_EXPORTER === "none";
  const base = env.OTEL_EXPORTER_OTLP_ENDPOINT?.replace(/\/+$/, "");
  return isOff ? undefined : env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT || (base && `${base}/v1/traces`);
}

/** Exports over OTLP when the standard variables say where. Otherwise spans go to the host program's provider, if any. */
export async function startTracing(env: NodeJS.ProcessEnv): Promise<Tracing> {
  const url = tracesUrl(env);
  if (!url) {
    return { tracer: trace.getTracer("stagewright", VERSION), close: async () => {} };
  }
  const protocol =
    env.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL || env.OTEL_EXPORTER_OTLP_PROTOCOL || "http/protobuf";
  if (protocol !== "http/protobuf" && protocol !== "http/json") {
    throw new Error(
      `OTEL_EXPORTER_OTLP_PROTOCOL is ${protocol}. Use http/protobuf or http/json, and the collector's HTTP port.`,
    );
  }
  const { BasicTracerProvider, BatchSpanProcessor } = await import("@opentelemetry/sdk-trace-base");
  const { detectResources, envDetector, resourceFromAttributes } = await import("@opentelemetry/resources");
  const { OTLPTraceExporter } = await (protocol === "http/json"
    ? import("@opentelemetry/exporter-trace-otlp-http")
    : import("@opentelemetry/exporter-trace-otlp-proto"));

  const own = resourceFromAttributes({ "service.name": "stagewright", "service.version": VERSION });
  const provider = new BasicTracerProvider({
    resource: own.merge(detectResources({ detectors: [envDetector] })),
    spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter({ url }))],
  });
  return { tracer: provider.getTracer("stagewright", VERSION), close: () => provider.shutdown() };
}
