import type { App } from "../preview/app.ts";
import type { Site } from "../preview/builder.ts";
import { serveApp } from "../preview/serve.ts";
import type { WireRequest, WireResponse } from "./observations.ts";

const STREAM_MS = 1000;

/** A stream of events may never end, so the page gets its beginning. */
async function bodyOf(response: Response): Promise<Uint8Array> {
  if (!response.body || !response.headers.get("content-type")?.startsWith("text/event-stream")) {
    return new Uint8Array(await response.arrayBuffer());
  }
  const chunks: Uint8Array[] = [];
  const collector = new WritableStream<Uint8Array>({ write: (chunk) => void chunks.push(chunk) });
  await Promise.allSettled([response.body.pipeTo(collector, { signal: AbortSignal.timeout(STREAM_MS) })]);
  return Buffer.concat(chunks);
}

/** Answers the check's browser as a person's would be answered. */
export async function answerPage(
  app: App,
  site: Site,
  { url, body, ...init }: WireRequest,
  signal?: AbortSignal,
): Promise<WireResponse> {
  const request = new Request(url, {
    ...init,
    body: body as BodyInit | undefined,
    signal,
    redirect: "manual",
  });
  const response = await serveApp(app, request, { build: async () => ({ site, faults: [] }) });
  const headers = new Headers(response.headers);
  // A tab sees one version of one app, so it needn't ask twice for a file.
  if (/^\/(_stagewright|assets)\/|^\/favicon/.test(new URL(url).pathname) && response.ok) {
    headers.set("cache-control", "max-age=600");
  }
  return { status: response.status, headers: [...headers], body: await bodyOf(response) };
}
