import { once } from "node:events";
import { request as httpRequest, type IncomingMessage, type RequestOptions } from "node:http";
import { pipeline, Readable } from "node:stream";
import type { ReadableStream as NodeReadableStream } from "node:stream/web";

const FOR_ONE_HOP = ["connection", "transfer-encoding"];

/** Passes a request on as it is, streaming both ways. `fetch` would change its Host, unzip the answer and time out. */
export async function forwardRequest(
  request: Request,
  options: RequestOptions,
  addedHeaders: Record<string, string> = {},
): Promise<Response> {
  const { pathname, search } = new URL(request.url);
  const outgoing = httpRequest({
    method: request.method,
    path: pathname + search,
    signal: request.signal,
    ...options,
    headers: { ...Object.fromEntries(request.headers), ...addedHeaders, connection: "close" },
  });
  // A failure here also rejects the wait for the response.
  pipeline(
    request.body ? Readable.fromWeb(request.body as NodeReadableStream) : Readable.from([]),
    outgoing,
    () => {},
  );
  const [answer] = (await once(outgoing, "response")) as [IncomingMessage];
  const headers = Object.entries(answer.headersDistinct)
    .filter(([name]) => !FOR_ONE_HOP.includes(name))
    .flatMap(([name, values = []]) => values.map((value): [string, string] => [name, value]));
  const hasBody = ![204, 205, 304].includes(answer.statusCode ?? 0);
  return new Response(hasBody ? (Readable.toWeb(answer) as ReadableStream) : null, {
    status: answer.statusCode,
    headers,
  });
}
