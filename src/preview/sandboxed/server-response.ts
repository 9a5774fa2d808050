import type { IncomingMessage } from "node:http";
import { PreviewError } from "../../platform/errors.ts";
import { BACKEND_PATH } from "../serve.ts";
import { withoutHopHeaders } from "./backend-gateway.ts";

const MAX_RESPONSE_BYTES = 32 * 2 ** 20;

export async function* bounded(response: IncomingMessage): AsyncGenerator<Buffer> {
  let bytes = 0;
  for await (const chunk of response) {
    bytes += chunk.length;
    if (bytes > MAX_RESPONSE_BYTES) {
      throw new PreviewError(`A response may have ${MAX_RESPONSE_BYTES} bytes at most.`);
    }
    yield chunk;
  }
}

export function headersOf({ headersDistinct }: IncomingMessage): Headers {
  const entries = Object.entries(headersDistinct).flatMap(([name, values = []]) =>
    values.map((value): [string, string] => [name, value]),
  );
  return withoutHopHeaders(new Headers(entries));
}

export function bodyStream(body: AsyncGenerator<Buffer>, response: IncomingMessage): ReadableStream {
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await body.next();
      return done ? controller.close() : controller.enqueue(value);
    },
    cancel: () => void response.destroy(),
  });
}

/** The embedded backend's address for whoever sent the request. */
export function publicBackendUrl(request: Request): string {
  const { protocol, host } = new URL(request.url);
  return `${request.headers.get("x-forwarded-proto") === "https" ? "https:" : protocol}//${host}${BACKEND_PATH}`;
}
