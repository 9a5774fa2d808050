import type { IncomingMessage } from "node:http";
import { rewritten } from "../../preview/sandboxed/rewrite.ts";
import { bodyStream, bounded, headersOf, publicBackendUrl } from "../../preview/sandboxed/server-response.ts";

const BODILESS = [204, 205, 304];

/** A function's answer, streamed. Links to the backend get the address that the caller can reach. */
export function functionResponse(response: IncomingMessage, request: Request, backendUrl: string): Response {
  const status = Math.min(599, Math.max(200, response.statusCode ?? 502));
  const headers = headersOf(response);
  headers.delete("set-cookie");
  // As on Supabase, a function serves no page. Here it would run on the app's origin.
  headers.set("content-security-policy", "sandbox");
  headers.set("x-content-type-options", "nosniff");
  if (request.method === "HEAD" || BODILESS.includes(status)) {
    response.resume();
    return new Response(null, { status, headers });
  }
  let body = bounded(response);
  if (
    /^text\/(?!event-stream)|json/.test(headers.get("content-type") ?? "") &&
    !headers.has("content-encoding")
  ) {
    body = rewritten(body, { from: backendUrl, to: publicBackendUrl(request), isScript: false });
    headers.delete("content-length");
  }
  return new Response(bodyStream(body, response), { status, headers });
}
